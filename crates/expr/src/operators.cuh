// The operators of expressions, as reference.rs defines them: nothing is undefined or fused.
#pragma once
#include "config.cuh"

template <class T>
constexpr bool IS_FLOAT = T(0.5) != T(0);

template <class T>
constexpr bool IS_SIGNED = T(-1) < T(0);

template <u32 SIZE>
struct Unsigned {
    using Type = u32;
};

template <>
struct Unsigned<8> {
    using Type = u64;
};

template <class T>
using Bits = typename Unsigned<sizeof(T)>::Type;

template <class T>
constexpr Bits<T> SIGN_BIT = Bits<T>(1) << (8 * sizeof(T) - 1);

template <class T>
__device__ inline T from_bits(Bits<T> bits) {
    T value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T>
__device__ inline Bits<T> to_bits(T value) {
    Bits<T> bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

template <class T>
__device__ inline Bits<T> canonical_bits(T value) {
    return value == value ? to_bits(value) : Bits<T>(sizeof(T) == 4 ? FLOAT_NAN : DOUBLE_NAN);
}

// Integers wrap. The rounding intrinsics are never contracted into a fused multiply-add.
#define STATEMILL_OPERATOR(name, symbol, float_intrinsic, double_intrinsic)                        \
    template <class T>                                                                             \
    __device__ inline T name(T a, T b) {                                                           \
        if constexpr (!IS_FLOAT<T>)                                                                \
            return Bits<T>(a) symbol Bits<T>(b);                                                   \
        else if constexpr (sizeof(T) == 4)                                                         \
            return float_intrinsic(a, b);                                                          \
        else                                                                                       \
            return double_intrinsic(a, b);                                                         \
    }
STATEMILL_OPERATOR(add, +, __fadd_rn, __dadd_rn)
STATEMILL_OPERATOR(subtract, -, __fsub_rn, __dsub_rn)
STATEMILL_OPERATOR(multiply, *, __fmul_rn, __dmul_rn)
#undef STATEMILL_OPERATOR

template <class T>
__device__ inline T divide(T a, T b) {
    if constexpr (!IS_FLOAT<T>)
        return b == 0 ? T(-1) : IS_SIGNED<T> && b == T(-1) ? subtract(T(0), a) : a / b;
    else if constexpr (sizeof(T) == 4)
        return __fdiv_rn(a, b);
    else
        return __ddiv_rn(a, b);
}

template <class T>
__device__ inline T modulo(T a, T b) {
    return b == 0 ? a : IS_SIGNED<T> && b == T(-1) ? T(0) : a % b;
}

template <class T>
__device__ inline T shift_left(T a, T count) {
    return Bits<T>(a) << (count & (8 * sizeof(T) - 1));
}

template <class T>
__device__ inline T shift_right(T a, T count) {
    return a >> (count & (8 * sizeof(T) - 1));
}

template <class T>
__device__ inline T population_count(T a) {
    return sizeof(T) == 4 ? __popc(a) : __popcll(a);
}

template <class T>
__device__ inline T leading_zeros(T a) {
    return sizeof(T) == 4 ? __clz(a) : __clzll(a);
}

template <class T>
__device__ inline T trailing_zeros(T a) {
    return population_count(~a & (a - 1));
}

// The hardware saturates too, but the compiler may assume that a plain cast never has to.
template <class To, class From>
__device__ inline To convert(From value) {
    if constexpr (IS_FLOAT<From> && !IS_FLOAT<To>) {
        constexpr To LEAST = IS_SIGNED<To> ? To(SIGN_BIT<To>) : To(0), GREATEST = ~LEAST;
        constexpr From PAST_GREATEST = From(SIGN_BIT<To>) * (IS_SIGNED<To> ? 1 : 2);
        if (value >= PAST_GREATEST)
            return GREATEST;
        if (!(value > From(LEAST)))
            return value == value ? LEAST : To(0);
    }
    return To(value);
}
