// A sum of doubles as one long fixed-point number. exact_sum.rs is the same on the CPU.
#pragma once
#include "prelude.cuh"

// It takes up to 2^30 terms.
struct ExactSum {
    static constexpr u32 DIGITS = 68;
    i64 digits[DIGITS] = {};

    __device__ void add(double term) {
        const u64 bits = __double_as_longlong(term);
        const u32 exponent = bits >> 52 & 0x7ff, place = max(exponent, 1) - 1;
        const u64 significand = bits << 12 >> 12 | u64(exponent > 0) << 52;
        const u64 upper = significand >> (32 - place % 32);
        const i64 sign = term < 0 ? -1 : 1;
        digits[place / 32] += sign * u32(significand << place % 32);
        digits[place / 32 + 1] += sign * u32(upper);
        digits[place / 32 + 2] += sign * u32(upper >> 32);
    }

    // Carries first, so that the total has room for all threads.
    __device__ void add_atomically_to(u64* total) const {
        i64 carry = 0;
#pragma unroll 1
        for (u32 place = 0; place < DIGITS; place++) {
            const i64 sum = digits[place] + carry, digit = i32(sum);
            carry = (sum - digit) >> 32;
            if (digit != 0)
                atomicAdd(&total[place], u64(digit));
        }
    }
};
