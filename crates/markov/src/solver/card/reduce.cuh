// Two numbers from each block, which the host then puts together.
#pragma once
#include "config.cuh"

struct Pair {
    double first, second;
};

// Every thread of the block must call it.
template <class Join>
__device__ inline void write_pair(Pair own, Join join, double* pairs) {
    __shared__ Pair of_warps[BLOCK_SIZE / WARP_SIZE];
    for (u32 flipped = 1; flipped < WARP_SIZE; flipped *= 2)
        own = join(own, Pair{__shfl_xor_sync(ALL_LANES, own.first, flipped),
                             __shfl_xor_sync(ALL_LANES, own.second, flipped)});
    if (lane_index() == 0)
        of_warps[threadIdx.x / WARP_SIZE] = own;
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    for (u32 warp = 1; warp < BLOCK_SIZE / WARP_SIZE; ++warp)
        own = join(own, of_warps[warp]);
    pairs[2 * blockIdx.x] = own.first;
    pairs[2 * blockIdx.x + 1] = own.second;
}
