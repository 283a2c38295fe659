// Maps of the states into themselves, four bits a state. maps.rs is the same on the CPU.
#pragma once
#include "automaton.cuh"

constexpr u32 ALL_STATES = SET_COUNT - 1;

struct Renaming {
    u64 forward, backward;
};

__device__ inline u32 image_of(u64 map, u32 set) {
    u32 image = 0;
#pragma unroll
    for (u32 state = 0; state < STATES; state++)
        image |= (set >> state & 1) << target_of(map, state);
    return image;
}

// Where `map`, with its states renamed, sends `state`.
__device__ inline u32 renamed_target(Renaming renaming, u64 map, u32 state) {
    return target_of(renaming.forward, target_of(map, target_of(renaming.backward, state)));
}
