// The one or two functions of a sweep, and the inputs of a launch.
#pragma once
#include "expression.cuh"

// An exact reference: a double near its value, and the ends for `rounds_alike`. Where doubles are
// judged, `rest` is what the value exceeds that one by, in ULP.
struct Bounds {
    double nearby;
    double low;
    double high;
    double rest;
};

// The sign and exponent of a sample's first argument, and the first and the last column.
struct Place {
    u32 binade;
    u64 columns[2];
};

template <class T>
__device__ inline T nearby(T value) {
    return value;
}

__device__ inline double nearby(Bounds bounds) {
    return bounds.nearby;
}

#include "definitions.cuh"

constexpr u32 BLOCK_SIZE = 256;

template <bool IS_SINGLE>
struct RealType {
    using Type = double;
};

template <>
struct RealType<true> {
    using Type = float;
};

template <bool IS_SINGLE>
using Real = typename RealType<IS_SINGLE>::Type;

struct Functions {
    u64 first_input;
    u64 end_input;
    u64 first_stored;
    const First* first_values;
    const Second* second_values;
    const u64* first_tables;
    const u64* second_tables;
    const u64* place_tables;
    u64 parameters[SLOTS];

    // The input is the start of a run and a place in it, or else all in `high`.
    __device__ First first(u32 high, u32 low = 0) const {
        return evaluate_First(high, low, first_values, first_stored, parameters, first_tables);
    }

    __device__ Second second(u32 x) const {
        return evaluate_Second(x, 0, second_values, first_stored, parameters, second_tables);
    }

    __device__ Place place(u32 x) const {
        return evaluate_Place(x, 0, nullptr, 0, parameters, place_tables);
    }

    // Gives this thread its share of the inputs, in rising order, while `visit` is true.
    template <class Visit>
    __device__ void for_each_input(Visit visit) const {
        const u64 own = first_input + thread_index();
        const u32 stride = thread_count();
        u32 left = own < end_input ? (end_input - own + stride - 1) / stride : 0;
        for (u32 x = own; left > 0 && visit(x); left--)
            x += stride;
    }
};

// Combines `value` over the warp, whose lanes must all be here.
template <class T, class Combine>
__device__ inline T across_warp(T value, Combine combine) {
    for (u32 distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

__device__ inline u64 warp_sum(u64 value) {
    return across_warp(value, [](u64 a, u64 b) { return a + b; });
}

template <class T>
__device__ inline T warp_max(T value) {
    return across_warp(value, [](T a, T b) { return a > b ? a : b; });
}

// How many inputs have some property, and the first. A thread must see its inputs in rising order.
struct Marked {
    u32 count = 0;
    u32 first = 0;

    __device__ void note(bool applies, u32 input, u32 amount = 1) {
        if (count == 0)
            first = input;
        if (applies)
            count += amount;
    }

    // The first input is inverted there, so that `total` can start as zeros.
    __device__ void add_to(u64* total) const {
        const u64 sum = warp_sum(count);
        const u64 inverted_first = warp_max(count > 0 ? ~first : 0);
        if (lane_index() == 0 && sum > 0) {
            atomicAdd(&total[0], sum);
            atomicMax(&total[1], inverted_first);
        }
    }
};

struct Probed {
    Functions functions;
    u64* bits;
    u32 input;
};

extern "C" __global__ void __launch_bounds__(1) probe(const Probed job) {
    job.bits[0] = to_bits(job.functions.first(job.input));
    job.bits[1] = to_bits(nearby(job.functions.second(job.input)));
}
