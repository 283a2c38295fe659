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

// Inline PTX always has a twin in C++, which the emulator runs.

// Each bit of the result is bit 4a + 2b + c of TABLE.
template <u32 TABLE>
__device__ inline u32 lop3(u32 a, u32 b, u32 c) {
#ifdef __CUDA_ARCH__
    u32 result;
    asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(a), "r"(b), "r"(c), "n"(TABLE));
    return result;
#else
    const auto of_c = [c](u32 table) { return (table & 2 ? c : 0) | (table & 1 ? ~c : 0); };
    const auto of_b = [&](u32 table) { return (b & of_c(table >> 2)) | (~b & of_c(table)); };
    return (a & of_b(TABLE >> 4)) | (~a & of_b(TABLE));
#endif
}

// An early kernel may touch global memory only after this. None of its pointers may be
// `__restrict__`, since that lets the compiler move loads ahead.
__device__ inline void await_earlier_kernels() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ inline void prefetch_to_l2(const void* address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}
