// Philox4x32-10 and the layout of its counters. mod.rs is the same on the CPU.
#pragma once
#include "prelude.cuh"

enum class Stream : u64 { Cells = 0, Steps = 1, StepTails = 2, Automata = 3 };

__device__ inline uint4 philox(uint4 counter, u64 key) {
    u32 key_low = u32(key), key_high = u32(key >> 32);
#pragma unroll
    for (int round = 0; round < 10; round++) {
        const u64 first = 0xD2511F53ull * counter.x;
        const u64 second = 0xCD9E8D57ull * counter.z;
        counter = {u32(second >> 32) ^ counter.y ^ key_low, u32(second),
                   u32(first >> 32) ^ counter.w ^ key_high, u32(first)};
        key_low += 0x9E3779B9u;
        key_high += 0xBB67AE85u;
    }
    return counter;
}

// The 128 random bits at `position` in the stream of the item numbered `index`.
__device__ inline uint4 random_block(Stream stream, u64 seed, u64 index, u64 position) {
    const u64 place = u64(stream) << 56 | position;
    return philox({u32(place), u32(place >> 32), u32(index), u32(index >> 32)}, seed);
}
