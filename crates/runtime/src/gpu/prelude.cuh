// The names that every kernel uses. NVRTC has no standard headers.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

constexpr u32 WARP_SIZE = 32;
constexpr u32 ALL_LANES = 0xffffffffu;

__device__ inline u32 lane_index() {
    return threadIdx.x % WARP_SIZE;
}

__device__ inline u64 thread_index() {
    return u64(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ inline u64 thread_count() {
    return u64(gridDim.x) * blockDim.x;
}

// The number of lanes before this one that are set in a ballot.
__device__ inline u32 rank_in(u32 ballot) {
    return __popc(ballot & ((1u << lane_index()) - 1));
}
