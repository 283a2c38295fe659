// The worst errors of the first function against the second, as reference.rs defines them.
#include "functions.cuh"

#include "grid.cuh"

enum Measure { ULP, RELATIVE, ABSOLUTE, MEASURE_COUNT };
enum Fault { MISROUNDED, NAN_MISMATCH, INFINITY_MISMATCH, FAULT_COUNT };

constexpr bool IS_SINGLE = IS_FLOAT<First> && sizeof(First) == 4;

struct Totals {
    u64 undecided;
    u64 faults[FAULT_COUNT][2];
    // The key of each binade's worst error.
    u64 by_binade[BINADES];
};

struct Undecided {
    u64 input;
    double value;
};

struct Arguments {
    Functions functions;
    Totals* totals;
    // The key and the input of each warp's worst errors.
    u64* by_warp;
    Undecided* undecided;
};

// One more than an error's bits, so that zero can stand for none.
__device__ inline u64 key_of(double error) {
    return error < 0 ? 0 : to_bits(error) + 1;
}

struct Worst {
    double error = -1;
    u32 input = 0;

    __device__ void note(double candidate, u32 x) {
        if (candidate > error)
            *this = {candidate, x};
    }

    __device__ void write_for_warp(u64* key_and_input) const {
        const double greatest = warp_max(error);
        const u32 first = ~warp_max(error == greatest ? ~input : 0);
        if (lane_index() == 0) {
            key_and_input[0] = key_of(greatest);
            key_and_input[1] = first;
        }
    }
};

__device__ inline double in_ulps(double absolute, double reference) {
    if (IS_OF_DOUBLES)
        return absolute / gap(reference);
    return multiply(absolute, density(reference));
}

__device__ inline bool rounds_alike(double low, double high) {
    const double from_low = round_to_grid(low);
    const double from_high = round_to_grid(high);
    const bool agree = from_low == from_high || (isnan(from_low) && isnan(from_high));
    return agree && i64(to_bits(low) ^ to_bits(high)) >= 0;
}

struct Meter {
    Worst worst[MEASURE_COUNT];
    Marked faults[FAULT_COUNT];

    // Each of these returns the error in ULP, or -1.
    __device__ double measure(const Arguments&, First value, double reference, u32 x) {
        return note(value, reference, 0, round_to_grid(reference), x);
    }

    __device__ double measure(const Arguments& job, First value, Bounds bounds, u32 x) {
        if (rounds_alike(bounds.low, bounds.high))
            return note(value, bounds.nearby, bounds.rest, round_to_grid(bounds.low), x);
        const u64 place = atomicAdd(&job.totals->undecided, 1);
        if (place < MOST_UNDECIDED)
            job.undecided[place] = {x, double(value)};
        return -1;
    }

    __device__ double note(Real<IS_SINGLE> value, double reference, double rest,
                           Real<IS_SINGLE> rounded, u32 x) {
        const bool differs = to_bits(value) != to_bits(rounded);
        if (!isfinite(value) || !isfinite(rounded)) {
            const bool has_nan = isnan(value) || isnan(rounded);
            const bool one_nan = isnan(value) != isnan(rounded);
            faults[MISROUNDED].note(has_nan ? one_nan : differs, x);
            faults[NAN_MISMATCH].note(one_nan, x);
            faults[INFINITY_MISMATCH].note(differs && !has_nan, x);
            return -1;
        }
        faults[MISROUNDED].note(differs, x);
        if (SATURATES && !reaches(reference))
            return -1;
        const double difference = subtract(double(value), reference);
        if (HAS_REST) {
            const bool is_inward = rest != 0 && i64(to_bits(rest) ^ to_bits(reference)) < 0;
            const double unit = gap(from_bits<double>(to_bits(reference) - is_inward));
            const double ulps = abs(subtract(divide(difference, unit), rest));
            const double absolute = abs(subtract(difference, multiply(rest, unit)));
            return note_errors(ulps, absolute, ulps, add(divide(reference, unit), rest), x);
        }
        return note_errors(in_ulps(abs(difference), reference), abs(difference), abs(difference),
                           reference, x);
    }

    // The relative error is `part` of the `whole`.
    __device__ double note_errors(double ulps, double absolute, double part, double whole, u32 x) {
        worst[ABSOLUTE].note(absolute, x);
        worst[ULP].note(ulps, x);
        // Dividing is slow, and rarely gives a new worst. The product is rounded down, so none is
        // missed.
        if (!(part <= __dmul_rd(worst[RELATIVE].error, abs(whole))) || worst[RELATIVE].error < 0)
            worst[RELATIVE].note(part == 0 ? 0 : part / abs(whole), x);
        return ulps;
    }
};

// A warp takes a tile of aligned inputs at a time, which have one sign and exponent unless they are
// a sample.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) measure(const Arguments job) {
    const Functions functions = job.functions;
    const u32 warp = thread_index() / WARP_SIZE;
    const u32 warps = thread_count() / WARP_SIZE;
    Meter meter;
    for (u64 tile = functions.first_input / TILE + warp; tile * TILE < functions.end_input;
         tile += warps) {
        const u32 start = max(tile * TILE, functions.first_input);
        const u32 count = min(tile * TILE + TILE, functions.end_input) - start;
        double worst_in_tile = -1;
        for (u32 offset = lane_index(); offset < count; offset += WARP_SIZE) {
            const u32 x = start + offset;
            const double ulps = meter.measure(job, functions.first(x), functions.second(x), x);
            worst_in_tile = max(worst_in_tile, ulps);
            if (IS_SAMPLED) {
                u64* const worst = &job.totals->by_binade[functions.place(x).binade];
                if (key_of(ulps) > *static_cast<volatile u64*>(worst))
                    atomicMax(worst, key_of(ulps));
            }
        }
        const u64 key = key_of(warp_max(worst_in_tile));
        if (lane_index() == 0 && !IS_SAMPLED)
            atomicMax(&job.totals->by_binade[u64(start) >> BINADE_SHIFT], key);
    }
    for (u32 fault = 0; fault < FAULT_COUNT; fault++)
        meter.faults[fault].add_to(job.totals->faults[fault]);
    for (u32 measure = 0; measure < MEASURE_COUNT; measure++)
        meter.worst[measure].write_for_warp(job.by_warp + 2 * (warp * MEASURE_COUNT + measure));
}
