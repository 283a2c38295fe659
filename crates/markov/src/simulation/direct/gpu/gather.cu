// Adds up what direct.cu has recorded of one measure. This file is the same for every model.
#include "config.cuh"
#include "exact_sum.cuh"
#include "tally.cuh"

constexpr u32 BLOCK_SIZE = 128;

// What is not wanted is null.
struct Counts {
    const u64 *endings, *steps, *visits;
    Tally* total;
    u64* step_bins;
    u64 first_trial, trial_count;
};

struct Reals {
    const u64 *endings, *values;
    u64* sums; // the digits of the hits' sum, and then those of their squares
    u64* bins;
    u64 trial_count;
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) add_counts(const Counts records) {
    Tally tally;
    for (u64 place = thread_index(); place < records.trial_count; place += thread_count()) {
        const Ending ending = Ending(records.endings[place]);
        const u64 steps = records.steps[place];
        tally.add(records.first_trial + place, ending, steps);
        if (records.visits)
            tally.visits.add(records.visits[place]);
        if (records.step_bins && ending == Ending::Hit)
            atomicAdd(&records.step_bins[bin_of<BIN_BITS>(steps)], 1);
    }
    tally.add_warp_to(*records.total);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) add_reals(const Reals records) {
    ExactSum sum, squares;
    for (u64 place = thread_index(); place < records.trial_count; place += thread_count()) {
        if (Ending(records.endings[place]) != Ending::Hit)
            continue;
        const u64 bits = records.values[place];
        const double value = __longlong_as_double(bits);
        sum.add(value);
        squares.add(value * value);
        if (records.bins)
            atomicAdd(&records.bins[bits << 1 >> 1 >> TIME_BIN_SHIFT], 1);
    }
    sum.add_atomically_to(records.sums);
    squares.add_atomically_to(records.sums + ExactSum::DIGITS);
}
