// The worst errors of the first function against the second, as reference.rs defines them.
#include "functions.cuh"

enum Measure { ULP, RELATIVE, ABSOLUTE, MEASURE_COUNT };
enum Fault { MISROUNDED, NAN_MISMATCH, INFINITY_MISMATCH, FAULT_COUNT };

// A warp takes this many aligned inputs at a time, which are floats of one exponent.
constexpr u32 TILE = 4096;
constexpr u32 BINADES = 1 << (32 - FRACTION_BITS);
constexpr u64 EXPONENT_BITS = 0x7ffull << 52;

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
    const u64 binade = min(max(to_bits(reference) & EXPONENT_BITS, LEAST_BINADE), GREATEST_BINADE);
    if constexpr (IS_FLOAT<First> && sizeof(First) == 4) // then the gap has a reciprocal
        return absolute * from_bits<double>((2046ull + FRACTION_BITS << 52) - binade);
    return absolute / (from_bits<double>(binade) * from_bits<double>(EPSILON));
}

struct Meter {
    Worst worst[MEASURE_COUNT];
    Marked faults[FAULT_COUNT];

    // Returns the error in ULP, or -1.
    __device__ double measure(First result, double reference, u32 x) {
        using Rounded = Real<IS_FLOAT<First> && sizeof(First) == 4>;
        const Rounded value = result,
                      rounded = IS_FLOAT<First> ? reference : add(rint(reference), 0.0);
        const bool differs = to_bits(value) != to_bits(rounded);
        if (!isfinite(value) || !isfinite(rounded)) {
            const bool has_nan = isnan(value) || isnan(rounded),
                       one_nan = isnan(value) != isnan(rounded);
            faults[MISROUNDED].note(has_nan ? one_nan : differs, x);
            faults[NAN_MISMATCH].note(one_nan, x);
            faults[INFINITY_MISMATCH].note(differs && !has_nan, x);
            return -1;
        }
        faults[MISROUNDED].note(differs, x);
        const double absolute = abs(subtract(double(value), reference)),
                     ulps = in_ulps(absolute, reference);
        worst[ABSOLUTE].note(absolute, x);
        worst[ULP].note(ulps, x);
        // Dividing is slow, and rarely gives a new worst. The product is rounded down, so none is
        // missed.
        if (!(absolute <= __dmul_rd(worst[RELATIVE].error, abs(reference))) ||
            worst[RELATIVE].error < 0)
            worst[RELATIVE].note(absolute == 0 ? 0 : absolute / abs(reference), x);
        return ulps;
    }
};

// `totals` has the faults, the key of each binade's worst error, and each warp's worst errors.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) measure(SWEEP_PARAMETERS, u64* totals) {
    const Functions functions = SWEEP_FUNCTIONS;
    u64* const by_binade = totals + 2 * FAULT_COUNT;
    const u32 warp = thread_index() / WARP_SIZE, warps = thread_count() / WARP_SIZE;
    Meter meter;
    for (u64 tile = first_input / TILE + warp; tile * TILE < end_input; tile += warps) {
        const u32 start = max(tile * TILE, first_input),
                  count = min(tile * TILE + TILE, end_input) - start;
        double worst_in_tile = -1;
        for (u32 offset = lane_index(); offset < count; offset += WARP_SIZE) {
            const u32 x = start + offset;
            worst_in_tile =
                max(worst_in_tile, meter.measure(functions.first(x), functions.second(x), x));
        }
        const u64 key = key_of(warp_max(worst_in_tile));
        if (lane_index() == 0)
            atomicMax(&by_binade[start >> FRACTION_BITS], key);
    }
    for (u32 fault = 0; fault < FAULT_COUNT; fault++)
        meter.faults[fault].add_to(totals + 2 * fault);
    for (u32 measure = 0; measure < MEASURE_COUNT; measure++)
        meter.worst[measure].write_for_warp(by_binade + BINADES +
                                            2 * (warp * MEASURE_COUNT + measure));
}
