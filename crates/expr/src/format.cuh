// Floating-point formats and rounding to them, as format.rs defines and explains them.
#pragma once
#include "operators.cuh"

constexpr u32 FLOAT_FRACTION_BITS = 23;
constexpr u32 FLOAT_INFINITY = 0x7f800000;

// `GREATEST` is the bits of a float.
template <u32 WIDTH, u32 FRACTION_BITS, u32 BIAS, u32 GREATEST, bool HAS_INFINITY>
struct Format {
    static constexpr u32 DROPPED = FLOAT_FRACTION_BITS - FRACTION_BITS;
    static constexpr u32 LEAST_NORMAL = (128 - BIAS) << FLOAT_FRACTION_BITS;
    static constexpr bool HAS_FLOAT_EXPONENTS = BIAS == 127;

    __device__ static float narrow(float number) {
        const u32 size = to_bits(number) & ~SIGN_BIT<float>;
        const u32 raised = size + (1 << (DROPPED - 1)) - 1 + (size >> DROPPED & 1);
        u32 rounded = raised >> DROPPED << DROPPED;
        if constexpr (!HAS_FLOAT_EXPONENTS) {
            const float offset = from_bits<float>(LEAST_NORMAL) * (1 << DROPPED);
            if (size < LEAST_NORMAL)
                rounded = to_bits(subtract(add(from_bits<float>(size), offset), offset));
            if (rounded > GREATEST)
                rounded = HAS_INFINITY ? FLOAT_INFINITY : FLOAT_NAN;
        }
        const u32 sign = to_bits(number) & SIGN_BIT<float>;
        return isnan(number) ? number : from_bits<float>(rounded | sign);
    }

    __device__ static u32 widen(u32 bits) {
        if constexpr (HAS_FLOAT_EXPONENTS)
            return bits << DROPPED;
        const u32 size = bits & ((1 << (WIDTH - 1)) - 1);
        u32 widened = (size << DROPPED) + ((127 - BIAS) << FLOAT_FRACTION_BITS);
        if (size >> FRACTION_BITS == 0)
            widened = to_bits(size * (from_bits<float>(LEAST_NORMAL) / (1 << FRACTION_BITS)));
        else if (widened > GREATEST)
            widened = size << DROPPED | FLOAT_INFINITY;
        return widened | (bits << (32 - WIDTH) & SIGN_BIT<float>);
    }
};

enum Rounding { NEAREST, UP, DOWN, TOWARD_ZERO };

struct Grid {
    double least_binade;
    double greatest_binade;
    double epsilon;
    double greatest;
    double overflow;
    double zero;

    __device__ bool is_of_doubles() const {
        return epsilon == 0x1p-52;
    }

    __device__ double gap(double number) const {
        // A binade is all in the upper word.
        const u32 binade = to_bits(number) >> 32 & 0x7ff00000;
        const u32 raised = max(binade, u32(to_bits(least_binade) >> 32));
        const u32 kept = min(raised, u32(to_bits(greatest_binade) >> 32));
        return multiply(from_bits<double>(u64(kept) << 32), epsilon);
    }

    __device__ double density(double number) const {
        return from_bits<double>((2046ull << 52) - to_bits(gap(number)));
    }

    __device__ bool reaches(double number) const {
        return subtract(fabs(number), greatest) < greatest_binade * epsilon;
    }

    __device__ double round(double number, Rounding rounding) const {
        if (is_of_doubles())
            return number;
        if (rounding == NEAREST && epsilon == 0x1p-23)
            return float(number);
        const double gaps = multiply(number, density(number));
        const double whole = rounding == NEAREST ? rint(gaps)
                             : rounding == UP    ? ceil(gaps)
                             : rounding == DOWN  ? floor(gaps)
                                                 : trunc(gaps);
        const bool is_inward = rounding == TOWARD_ZERO || (rounding == UP && number < 0) ||
                               (rounding == DOWN && number > 0);
        const double rounded = add(multiply(whole, gap(number)), zero);
        const double past = is_inward && isfinite(number) ? greatest : overflow;
        return fabs(rounded) > greatest ? copysign(past, number) : rounded;
    }

    __device__ bool rounds_alike(double low, double high, Rounding rounding) const {
        const double from_low = round(low, rounding);
        const double from_high = round(high, rounding);
        const bool agree = from_low == from_high || (isnan(from_low) && isnan(from_high));
        return agree && i64(to_bits(low) ^ to_bits(high)) >= 0;
    }
};
