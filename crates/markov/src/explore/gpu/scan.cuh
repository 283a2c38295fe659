// Prefix sums over a grid, in two kernels: each block sums its span, and then adds up those before
// it.
#pragma once
#include "config.cuh"

struct Sums {
    u64 before, all;
};

// The part of some items that a block takes. It goes through them in whole steps of BLOCK_SIZE.
struct Span {
    u64 first, end;

    __device__ explicit Span(u64 items) {
        const u64 step = u64(gridDim.x) * BLOCK_SIZE;
        const u64 size = (items + step - 1) / step * BLOCK_SIZE;
        first = min(items, blockIdx.x * size);
        end = min(items, first + size);
    }
};

// Over the threads of a block, all of which must call it.
__device__ inline Sums scan_threads(u64 own) {
    __shared__ u64 of_warps[BLOCK_SIZE / WARP_SIZE];
    u64 sum = own;
    for (u32 distance = 1; distance < WARP_SIZE; distance *= 2) {
        const u64 earlier = __shfl_up_sync(ALL_LANES, sum, distance);
        sum += lane_index() >= distance ? earlier : 0;
    }
    if (lane_index() == WARP_SIZE - 1)
        of_warps[threadIdx.x / WARP_SIZE] = sum;
    __syncthreads();
    Sums sums = {sum - own, 0};
    for (u32 warp = 0; warp < BLOCK_SIZE / WARP_SIZE; ++warp) {
        sums.before += warp < threadIdx.x / WARP_SIZE ? of_warps[warp] : 0;
        sums.all += of_warps[warp];
    }
    __syncthreads();
    return sums;
}

__device__ inline void write_sum(u64 own, u64* of_blocks) {
    const u64 all = scan_threads(own).all;
    if (threadIdx.x == 0)
        of_blocks[blockIdx.x] = all;
}

// Over the blocks of the grid, from what each has written.
__device__ inline Sums scan_blocks(const u64* of_blocks) {
    if (gridDim.x == 1)
        return {0, of_blocks[0]};
    Sums own = {0, 0};
    for (u32 block = threadIdx.x; block < gridDim.x; block += BLOCK_SIZE) {
        own.before += block < blockIdx.x ? of_blocks[block] : 0;
        own.all += of_blocks[block];
    }
    return {scan_threads(own.before).all, scan_threads(own.all).all};
}

// The place of a thread's first item, given that of its block's, which moves on.
__device__ inline u64 take_places(u64 own, u64& next) {
    const Sums sums = scan_threads(own);
    next += sums.all;
    return next - sums.all + sums.before;
}
