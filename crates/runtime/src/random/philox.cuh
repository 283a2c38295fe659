// Philox4x32-10 and the layout of its counters. mod.rs is the same on the CPU.
#pragma once
#include "prelude.cuh"

enum class Stream : u64 { Cells = 0, Steps = 1, StepTails = 2, Automata = 3, Direct = 4 };

constexpr u32 PHILOX_ROUNDS = 10;

// A kernel that is short of registers takes these as a parameter.
struct RoundKeys {
    u32 words[PHILOX_ROUNDS][2];

    __device__ RoundKeys(u64 key) {
#pragma unroll
        for (u32 round = 0; round < PHILOX_ROUNDS; round++) {
            words[round][0] = u32(key) + round * 0x9E3779B9u;
            words[round][1] = u32(key >> 32) + round * 0xBB67AE85u;
        }
    }
};

// A product of `u64`s, even small ones, costs two more instructions.
__device__ inline void multiply_wide(u32 a, u32 b, u32& high, u32& low) {
#ifdef __CUDA_ARCH__
    asm("{ .reg .b64 product; mul.wide.u32 product, %2, %3; mov.b64 {%0, %1}, product; }"
        : "=r"(low), "=r"(high)
        : "r"(a), "r"(b));
#else
    low = a * b;
    high = __umulhi(a, b);
#endif
}

__device__ inline uint4 philox(uint4 counter, const RoundKeys& keys) {
#pragma unroll
    for (u32 round = 0; round < PHILOX_ROUNDS; round++) {
        uint4 next;
        multiply_wide(counter.x, 0xD2511F53u, next.z, next.w);
        multiply_wide(counter.z, 0xCD9E8D57u, next.x, next.y);
        next.x ^= counter.y ^ keys.words[round][0];
        next.z ^= counter.w ^ keys.words[round][1];
        counter = next;
    }
    return counter;
}

// The 128 random bits at `position` in the stream of the item numbered `index`.
__device__ inline uint4 random_block(Stream stream, const RoundKeys& seed, u64 index,
                                     u64 position) {
    const u64 place = u64(stream) << 56 | position;
    return philox({u32(place), u32(place >> 32), u32(index), u32(index >> 32)}, seed);
}
