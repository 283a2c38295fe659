// Exact sums over trials, kept by each lane and added to the totals once a launch.
#pragma once
#include "prelude.cuh"

enum class Ending { Hit, Miss, Censored };

__device__ inline void atomic_add_if_any(u64* total, u64 amount) {
    if (amount != 0)
        atomicAdd(total, amount);
}

// A bin holds the numbers that share their leading BITS.
template <u32 BITS>
__device__ inline u32 dropped_bits(u64 number) {
    return max(64 - __clzll(number) - i32(BITS), 0);
}

template <u32 BITS>
__device__ inline u32 bin_of(u64 number) {
    const u32 dropped = dropped_bits<BITS>(number);
    return (dropped << (BITS - 1)) + (number >> dropped);
}

struct Moments {
    u64 count = 0, sum = 0, squares_low = 0, squares_high = 0, least = ~0ull, greatest = 0;

    __device__ void add_squares(u64 low, u64 high) {
        squares_low += low;
        squares_high += high + (squares_low < low);
    }

    __device__ void add(u64 value) {
        count++;
        sum += value;
        add_squares(value * value, __umul64hi(value, value));
        least = min(least, value);
        greatest = max(greatest, value);
    }

    __device__ void absorb_lane(u32 distance) {
        const auto other = [=](u64 value) { return __shfl_xor_sync(ALL_LANES, value, distance); };
        count += other(count);
        sum += other(sum);
        add_squares(other(squares_low), other(squares_high));
        least = min(least, other(least));
        greatest = max(greatest, other(greatest));
    }

    __device__ void add_atomically_to(Moments& total) const {
        if (count == 0)
            return;
        atomicAdd(&total.count, count);
        atomicAdd(&total.sum, sum);
        const u64 low_before = atomicAdd(&total.squares_low, squares_low);
        atomic_add_if_any(&total.squares_high,
                          squares_high + (low_before + squares_low < low_before));
        atomicMin(&total.least, least);
        atomicMax(&total.greatest, greatest);
    }
};

struct Tally {
    Moments hit_steps, visits;
    u64 censored = 0, total_steps = 0, first_not_missed = ~0ull, ended = 0;

    __device__ void add(u64 trial, Ending ending, u64 steps) {
        ended++;
        total_steps += steps;
        censored += ending == Ending::Censored;
        if (ending == Ending::Hit)
            hit_steps.add(steps);
        if (ending != Ending::Miss)
            first_not_missed = min(first_not_missed, trial);
    }

    // All lanes of the warp must call this together.
    __device__ void add_warp_to(Tally& total) {
        for (u32 distance = WARP_SIZE / 2; distance > 0; distance /= 2) {
            const auto other = [=](u64 own) { return __shfl_xor_sync(ALL_LANES, own, distance); };
            hit_steps.absorb_lane(distance);
            visits.absorb_lane(distance);
            censored += other(censored);
            total_steps += other(total_steps);
            first_not_missed = min(first_not_missed, other(first_not_missed));
            ended += other(ended);
        }
        if (lane_index() != 0)
            return;
        hit_steps.add_atomically_to(total.hit_steps);
        visits.add_atomically_to(total.visits);
        atomic_add_if_any(&total.censored, censored);
        atomic_add_if_any(&total.total_steps, total_steps);
        atomicMin(&total.first_not_missed, first_not_missed);
        atomic_add_if_any(&total.ended, ended);
    }
};
