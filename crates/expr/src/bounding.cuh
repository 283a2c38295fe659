// The operators of interval arithmetic in doubles, as bounding.rs defines and explains them.
#pragma once
#include "operators.cuh"

namespace bounding {

enum Side { LOW, HIGH };

__device__ inline double infinity() {
    return from_bits<double>(0x7ffull << 52);
}

template <Side SIDE>
__device__ inline bool is_outward(double number) {
    return (i64(to_bits(number)) < 0) == (SIDE == LOW);
}

template <Side SIDE>
__device__ inline double end(double nearest, double excess, bool is_exact) {
    const bool is_within = SIDE == LOW ? excess >= 0 : excess <= 0;
    const bool grows = is_outward<SIDE>(nearest);
    const bool is_stuck = grows ? isinf(nearest) : nearest == 0;
    if (is_exact || is_within || is_stuck || isnan(nearest))
        return nearest;
    return from_bits<double>(to_bits(nearest) + (grows ? 1 : -1));
}

__device__ inline bool is_special(double number) {
    return number == 0 || isinf(number);
}

__device__ inline double unless_tiny(double number, double excess) {
    return fabs(number) < from_bits<double>(UNDERFLOW_BITS) ? from_bits<double>(DOUBLE_NAN)
                                                            : excess;
}

template <Side SIDE>
__device__ inline double sum(double a, double b) {
    const double nearest = add(a, b);
    const double of_b = subtract(nearest, a);
    const double excess = add(subtract(a, subtract(nearest, of_b)), subtract(b, of_b));
    return end<SIDE>(nearest, excess, isinf(a) || isinf(b));
}

template <Side SIDE>
__device__ inline double product(double a, double b) {
    const double nearest = multiply(a, b);
    const double excess = unless_tiny(nearest, fma(a, b, -nearest));
    return end<SIDE>(nearest, excess, is_special(a) || is_special(b));
}

template <Side SIDE>
__device__ inline double quotient(double a, double b) {
    const double nearest = divide(a, b);
    const double remainder = fma(-nearest, b, a);
    const double excess = unless_tiny(a, unless_tiny(nearest, b < 0 ? -remainder : remainder));
    return end<SIDE>(nearest, excess, is_special(a) || is_special(b));
}

template <Side SIDE>
__device__ inline double root(double a) {
    const double nearest = sqrt(a);
    return end<SIDE>(nearest, unless_tiny(a, fma(-nearest, nearest, a)), is_special(a));
}

template <Side SIDE>
__device__ inline double library(double result, double least, double greatest) {
    const double error = from_bits<double>(LIBRARY_ERROR_BITS);
    const double underflow = from_bits<double>(UNDERFLOW_BITS);
    const double size = isinf(result) ? 0x1.fffffffffffffp1023 : fabs(result);
    if (is_outward<SIDE>(result)) {
        const double outer = add(multiply(size, 1 + error), underflow);
        return copysign(outer > greatest ? greatest : outer, result);
    }
    const double inner = subtract(multiply(size, 1 - error), underflow);
    return copysign(inner < least ? least : inner, result);
}

template <Side SIDE>
__device__ inline double inside(double low, double high) {
    const double end = SIDE == LOW ? add(low, 0.0) : -subtract(0.0, high);
    return low < high ? from_bits<double>((to_bits(end) - is_outward<SIDE>(end)) | 1) : low;
}

__device__ inline double is_void(double low, double high) {
    const bool is_everything = low == -infinity() && high == infinity();
    return low > high || isnan(low) != isnan(high) || is_everything;
}

} // namespace bounding
