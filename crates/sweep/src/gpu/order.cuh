// Which input each index stands for, as tally/avalanche.rs defines it.
#pragma once
#include "prelude.cuh"

struct Order {
    u32 rotation;
    u32 index_bits;
    u32 mask;

    __device__ u32 input(u32 index) const {
        const u64 moved = u64(index) << rotation;
        return u32(moved | moved >> index_bits) & mask;
    }
};
