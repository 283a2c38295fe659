// What NVRTC knows without any header, in plain C++. Add an intrinsic when a kernel needs it.
#pragma once
#include "lanes.h"
#include "maths.h"

#define __host__
#define __device__
#define __global__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) alignas(bytes)
#define __builtin_assume(fact) ((fact) ? void() : emulator::fault("assumes what is false"))
// A block runs on one thread of the host. The driver fills these with garbage before it starts.
#define __shared__ thread_local

#define threadIdx (emulator::place.thread)
#define blockIdx (emulator::place.block)
#define blockDim (emulator::place.block_size)
#define gridDim (emulator::place.grid_size)

using size_t = unsigned long;
extern "C" void* memcpy(void*, const void*, size_t);
extern "C" void* memset(void*, int, size_t);
extern "C" int printf(const char*, ...);

#define EMULATOR_VECTORS(name, T)                                                                  \
    struct alignas(2 * sizeof(T)) name##2 {                                                        \
        T x, y;                                                                                    \
    };                                                                                             \
    struct alignas(16) name##4 {                                                                   \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    inline name##2 make_##name##2(T x, T y) {                                                      \
        return {x, y};                                                                             \
    }                                                                                              \
    inline name##4 make_##name##4(T x, T y, T z, T w) {                                            \
        return {x, y, z, w};                                                                       \
    }
EMULATOR_VECTORS(int, int)
EMULATOR_VECTORS(uint, unsigned)
EMULATOR_VECTORS(ulonglong, unsigned long long)
EMULATOR_VECTORS(float, float)
EMULATOR_VECTORS(double, double)

// Kernels, as the driver sees them.

namespace emulator {

template <size_t... PLACES>
struct Call {
    template <class... Parameters>
    static void with(void (*kernel)(Parameters...), void** arguments) {
        if constexpr (sizeof...(PLACES) < sizeof...(Parameters))
            Call<PLACES..., sizeof...(PLACES)>::with(kernel, arguments);
        else
            kernel(*static_cast<Parameters*>(arguments[PLACES])...);
    }
};

template <class First, class... Others>
constexpr size_t parameter_bytes(void (*)(First, Others...)) {
    return sizeof(First);
}

constexpr unsigned block_size(unsigned most_threads, unsigned fewest_blocks = 0) {
    return most_threads;
}

} // namespace emulator

#define EMULATOR_EXPORT(file, kernel, ...)                                                         \
    extern "C" [[gnu::visibility("default")]] const emulator::Kernel emulated_##kernel = {         \
        file " " #kernel, emulator::block_size(__VA_ARGS__), emulator::parameter_bytes(kernel),    \
        [](void** arguments) { emulator::Call<>::with(kernel, arguments); }};

[[gnu::visibility("default")]] __shared__ char emulated_shared_memory;

// Lanes together.

inline void __syncthreads() {
    emulator::barrier(false);
}

inline int __syncthreads_count(bool vote) {
    return emulator::barrier(vote);
}

inline int __syncthreads_or(bool vote) {
    return emulator::barrier(vote) > 0;
}

inline int __syncthreads_and(bool vote) {
    return emulator::barrier(!vote) == 0;
}

[[gnu::always_inline]] inline unsigned __activemask() {
    return emulator::converged_lanes();
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
    return emulator::exchange(emulator::Exchange::Ballot, mask, vote);
}

inline void __syncwarp(unsigned mask = ~0u) {
    __ballot_sync(mask, false);
}

inline int __any_sync(unsigned mask, bool vote) {
    return __ballot_sync(mask, vote) != 0;
}

inline int __all_sync(unsigned mask, bool vote) {
    return __ballot_sync(mask, !vote) == 0;
}

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
    const auto bits = emulator::reinterpret<unsigned long long>(value);
    return emulator::exchange(emulator::Exchange::Match, mask, bits);
}

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned source, unsigned width = 32) {
    const unsigned lane = threadIdx.x % 32 / width * width + source % width;
    const auto bits = emulator::reinterpret<unsigned long long>(value);
    return emulator::reinterpret<T>(
        emulator::exchange(emulator::Exchange::Shuffle, mask, bits, lane));
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, unsigned width = 32) {
    const unsigned own = threadIdx.x % width;
    return __shfl_sync(mask, value, own >= distance ? own - distance : own, width);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance, unsigned width = 32) {
    const unsigned own = threadIdx.x % width;
    return __shfl_sync(mask, value, own + distance < width ? own + distance : own, width);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned flipped) {
    return __shfl_sync(mask, value, threadIdx.x ^ flipped);
}

// Memory. Only one lane runs at a time, so every update is atomic.

inline void __threadfence() {}
inline void __threadfence_block() {}

inline void __trap() {
    emulator::fault("traps");
}

template <class T>
T __ldg(const T* address) {
    return *address;
}

#define EMULATOR_ATOMIC(name, updated)                                                             \
    template <class T>                                                                             \
    T name(T* address, decltype(T()) value) {                                                      \
        const T old = *address;                                                                    \
        *address = updated;                                                                        \
        return old;                                                                                \
    }
EMULATOR_ATOMIC(atomicAdd, old + value)
EMULATOR_ATOMIC(atomicSub, old - value)
EMULATOR_ATOMIC(atomicAnd, (old & value))
EMULATOR_ATOMIC(atomicOr, old | value)
EMULATOR_ATOMIC(atomicXor, old ^ value)
EMULATOR_ATOMIC(atomicMin, min(old, value))
EMULATOR_ATOMIC(atomicMax, max(old, value))
EMULATOR_ATOMIC(atomicExch, value)

template <class T>
T atomicCAS(T* address, decltype(T()) expected, decltype(T()) value) {
    return atomicExch(address, *address == expected ? value : *address);
}

// Bits.

#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffs __builtin_ffs
#define __ffsll __builtin_ffsll

inline int __clz(unsigned word) {
    return word != 0 ? __builtin_clz(word) : 32;
}

inline int __clzll(unsigned long long word) {
    return word != 0 ? __builtin_clzll(word) : 64;
}

inline unsigned long long __brevll(unsigned long long word) {
    word = (word & 0x5555555555555555) << 1 | (word >> 1 & 0x5555555555555555);
    word = (word & 0x3333333333333333) << 2 | (word >> 2 & 0x3333333333333333);
    word = (word & 0x0f0f0f0f0f0f0f0f) << 4 | (word >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(word);
}

inline unsigned __brev(unsigned word) {
    return __brevll(word) >> 32;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return (size_t(high) << 32 | low) >> shift % 32;
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return (size_t(high) << 32 | low) << shift % 32 >> 32;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    unsigned result = 0;
    for (unsigned i = 0; i < 4; i++)
        result |= ((size_t(high) << 32 | low) >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

inline unsigned __umulhi(unsigned a, unsigned b) {
    return size_t(a) * b >> 32;
}

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return static_cast<unsigned __int128>(a) * b >> 64;
}
