// A census for one first letter. `sieve` lists the second letters that pass, as in sieve.rs, and
// the searches then count them.
#include "population.cuh"
#include "schedule.cuh"

constexpr u32 BLOCK_SIZE = 256;
// An entry of the list is a map with two flags above it.
constexpr u32 BOTH_ORDERS_BIT = 4 * STATES, SYMMETRIC_BIT = BOTH_ORDERS_BIT + 1;

struct Notes {
    u32 passed, greatest_length, slow;
};

// The map whose targets are the digits of `number` in base STATES, state 0's the highest.
__device__ inline u64 numbered_map(u64 number) {
    // The lowest digits are taken off first, so that all the rest fit a word.
    constexpr u32 LOW_DIGITS = STATES < 4 ? 0 : 4,
                  LOW_MAPS = STATES < 4 ? 1 : STATES * STATES * STATES * STATES;
    u32 digits = number % LOW_MAPS;
    u64 map = 0;
#pragma unroll
    for (u32 digit = 0; digit < STATES; digit++) {
        if (digit == LOW_DIGITS)
            digits = number / LOW_MAPS;
        map = map << 4 | digits % STATES;
        digits /= STATES;
    }
    return map;
}

__device__ inline u32 rank_of(u64 map) {
    return __popc(image_of(map, ALL_STATES));
}

// Negative if `renaming` makes `map` less, and 0 if it leaves it as it is.
__device__ inline i32 compare_renamed(Renaming renaming, u64 map) {
#pragma unroll
    for (u32 state = 0; state < STATES; state++) {
        const u32 renamed = renamed_target(renaming, map, state);
        if (renamed != target_of(map, state))
            return renamed - target_of(map, state);
    }
    return 0;
}

// The renamings that leave the automaton as it is, or 0 if one makes it less. The first few weed
// out nearly all. A lane that outlasts them gets the whole warp's help with the rest.
__device__ inline u32 count_symmetries(bool is_alive, u64 map,
                                       const Renaming* __restrict__ renamings, u32 count) {
    constexpr u32 ALONE = 64;
    u32 symmetries = is_alive;
    for (u32 place = 1; place < min(count, ALONE) && symmetries > 0; place++) {
        const i32 order = compare_renamed(renamings[place], map);
        symmetries = order < 0 ? 0 : symmetries + (order == 0);
    }
    u32 lanes = __ballot_sync(ALL_LANES, symmetries > 0 && count > ALONE);
    for (; lanes != 0; lanes &= lanes - 1) {
        const u32 lane = __ffs(lanes) - 1;
        const u64 shared_map = __shfl_sync(ALL_LANES, map, lane);
        u32 total = __shfl_sync(ALL_LANES, symmetries, lane);
        for (u32 first = ALONE; first < count && total > 0; first += WARP_SIZE) {
            const i32 order = first + lane_index() < count
                                  ? compare_renamed(renamings[first + lane_index()], shared_map)
                                  : 1;
            const u32 equal = __popc(__ballot_sync(ALL_LANES, order == 0));
            total = __any_sync(ALL_LANES, order < 0) ? 0 : total + equal;
        }
        if (lane == lane_index())
            symmetries = total;
    }
    return symmetries;
}

struct SieveArguments {
    u64 first, first_number;
    const Renaming* renamings;
    u64* seconds;
    u32* symmetries;
    Notes* notes;
    u32 count, renaming_count;
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) sieve(const SieveArguments job) {
    // All warps would queue at the one counter, so a block takes its places in the list together.
    __shared__ u32 block_passed, block_start;
    if (threadIdx.x == 0)
        block_passed = 0;
    __syncthreads();
    const u64 second = numbered_map(job.first_number + thread_index());
    const u32 rank = rank_of(second), first_rank = rank_of(job.first);
    const u32 own = count_symmetries(thread_index() < job.count && rank <= first_rank, second,
                                     job.renamings, job.renaming_count);
    const bool passes = own > 0 && is_admitted({job.first, second});
    const u32 passing = __ballot_sync(ALL_LANES, passes);
    const u32 in_block = take_tickets(&block_passed, __popc(passing)) + rank_in(passing);
    __syncthreads();
    if (threadIdx.x == 0 && block_passed > 0)
        block_start = atomicAdd(&job.notes->passed, block_passed);
    __syncthreads();
    if (passes) {
        job.seconds[block_start + in_block] =
            second | u64(rank < first_rank) << BOTH_ORDERS_BIT | u64(own > 1) << SYMMETRIC_BIT;
        if (own > 1)
            job.symmetries[block_start + in_block] = own;
    }
}

struct PassingAutomata {
    u64 first;
    const u64* seconds;
    const u32* symmetries;
    Notes* notes;
    u64* slow; // maps, with their lengths above them
    u64* symmetric_tables;
    u32 known_length; // some automaton before these has it

    __device__ u32 size() const {
        return notes->passed;
    }

    template <class Visit>
    __device__ void draw(u32 offset, Visit visit) const {
        const u64 second = seconds[offset];
#pragma unroll
        for (u32 state = 0; state < STATES; state++)
            visit(state, target_of(first, state), target_of(second, state));
    }

    __device__ void record(u32 offset, u32 length, const Counts& counts) const {
        const u64 entry = seconds[offset];
        const u32 orders = 1 + (entry >> BOTH_ORDERS_BIT & 1);
        if (TABLES_EACH > 0 && entry >> SYMMETRIC_BIT & 1)
            atomicAdd(&symmetric_tables[length], orders * (TABLES_EACH / symmetries[offset]));
        else
            counts.add(length, orders);
        if (length >= known_length && length != NO_RESET_WORD &&
            atomicMax(&notes->greatest_length, length) <= length)
            slow[atomicAdd(&notes->slow, 1)] =
                entry % (1ull << BOTH_ORDERS_BIT) | u64(length) << LENGTH_SHIFT;
    }
};

extern "C" __global__ void __launch_bounds__(WARP_SIZE)
    census_by_lanes(const Scheduled<PassingAutomata> job) {
    search_by_lanes(job.supply, job.lists);
}

extern "C" __global__ void __launch_bounds__(WARP_SIZE)
    census_by_warps(const Scheduled<PassingAutomata> job) {
    search_by_warps(job.supply, job.lists);
}
