// One trial a lane, several steps to a block of random bits. A lane whose trial ends takes the
// next. walk_table.rs explains slots, cursors and the ladders that ended trials walk down.
#include "config.cuh"
#include "exact_sum.cuh"
#include "philox.cuh"
#include "tally.cuh"

constexpr u32 BLOCK_SIZE = 256;
// The draws that equal a threshold in their leading bits are at most this far above it.
constexpr u32 TIE_SPAN = STEPS_PER_BLOCK == 8 ? 0xffff : 0;
// Lanes would queue at the ticket counter, so while plenty of trials are left they take several.
constexpr u64 MAX_TRIALS_PER_TICKET = 256;
constexpr u64 TRIALS_LEFT_PER_EXTRA_TRIAL = 1 << 21;
// A whole warp waits while a lane records its trial, so those that end in a round do it together.
constexpr u32 BLOCKS_PER_ROUND = 8;

struct Slot {
    u32 threshold;
    u32 successors[2];
};

// A lane's place. All zeros is a lane that has yet to take a ticket.
struct Walker {
    u64 trial, blocks_done, visits;
    double reward;
    u32 cursor;
    u32 trials_in_hand; // consecutive ones, the current trial first
};

struct Totals {
    Tally tally;
    u64 tickets;
    u64 rewards[2][ExactSum::DIGITS];
};

struct Batch {
    const Slot* slots;
    const u64* threshold_tails;
    const double* rewards;
    Walker* walkers;
    Totals* totals;
    u64* step_bins;
    u64 max_steps, whole_blocks, first_trial, trial_count;
    RoundKeys seed;
    u32 slot_count, start, round_budget;
};

struct Table {
    const Slot* __restrict__ slots;
    const u64* __restrict__ threshold_tails;
    const double* __restrict__ rewards;
    u64 max_steps;
    const RoundKeys& seed;
};

__device__ inline u32 slot_index(u32 cursor, u32 draw) {
    return (cursor >> OFFSET_SHIFT) + __funnelshift_r(draw, 0, cursor);
}

__device__ inline u32 visits_at(u32 cursor) {
    return COUNTS_VISITS && (cursor & VISIT_FLAG);
}

// A word that starts with the leading bits of the draw for step `step` of a block.
__device__ inline u32 leading(uint4 block, u32 step) {
    constexpr u32 PER_WORD = STEPS_PER_BLOCK / 4;
    const u32 word = step / PER_WORD;
    return (word == 0   ? block.x
            : word == 1 ? block.y
            : word == 2 ? block.z
                        : block.w)
           << 16 * (step % PER_WORD);
}

// Takes a block of steps by the draws' leading bits, unless one of them ties with a threshold.
__device__ inline bool take_block(const Table& table, uint4 block, Walker& walker) {
    u32 cursor = walker.cursor, visits = 0, closest = ~0u;
    double reward = walker.reward;
#pragma unroll
    for (u32 step = 0; step < STEPS_PER_BLOCK; step++) {
        const u32 draw = leading(block, step), index = slot_index(cursor, draw);
        const Slot& slot = table.slots[index];
        closest = min(closest, draw - slot.threshold);
        cursor = slot.successors[draw > slot.threshold];
        visits += visits_at(cursor);
        if (HAS_REWARDS)
            reward += table.rewards[index];
    }
    if (closest <= TIE_SPAN)
        return false;
    walker.cursor = cursor;
    walker.visits += visits;
    walker.reward = reward;
    return true;
}

// Breaks ties by the draws' tails, and stops at the step limit.
__device__ inline void take_block_carefully(const Table& table, uint4 block, Walker& walker) {
    const u64 first = walker.blocks_done * STEPS_PER_BLOCK;
#pragma unroll 1
    for (u64 step = first; step < min(first + STEPS_PER_BLOCK, table.max_steps); step++) {
        const u32 draw = leading(block, step % STEPS_PER_BLOCK) & ~TIE_SPAN;
        const u32 index = slot_index(walker.cursor, draw);
        const Slot& slot = table.slots[index];
        bool second = draw > slot.threshold;
        if (draw == slot.threshold) {
            const uint4 tail = random_block(Stream::StepTails, table.seed, walker.trial, step);
            second = (u64(tail.x) << 32 | tail.y) >= table.threshold_tails[index];
        }
        walker.cursor = slot.successors[second];
        walker.visits += visits_at(walker.cursor);
        if (HAS_REWARDS)
            walker.reward += table.rewards[index];
    }
}

// Takes the next block. Returns whether the trial is over.
__device__ inline bool advance(const Table& table, u64 whole_blocks, Walker& walker) {
    const uint4 block = random_block(Stream::Steps, table.seed, walker.trial, walker.blocks_done);
    const bool at_limit = walker.blocks_done >= whole_blocks;
    if (at_limit || !take_block(table, block, walker))
        take_block_carefully(table, block, walker);
    walker.blocks_done++;
    return at_limit || walker.cursor < FIRST_LIVE_CURSOR;
}

__device__ inline void record(const Table& table, u32 start, const Walker& walker, Tally& tally,
                              ExactSum (&rewards)[2], u64* step_bins) {
    // A trial that starts on a ladder has walked off its end.
    const bool ended_at_start = start < FIRST_LIVE_CURSOR;
    const u32 cursor = ended_at_start ? start : walker.cursor;
    const u32 rung = (cursor >> OFFSET_SHIFT) / 2;
    const Ending ending = cursor >= FIRST_LIVE_CURSOR ? Ending::Censored
                          : rung < RUNGS              ? Ending::Hit
                                                      : Ending::Miss;
    u64 steps = ended_at_start ? 0 : min(walker.blocks_done * STEPS_PER_BLOCK, table.max_steps);
    steps -= ending == Ending::Censored ? 0 : rung % RUNGS;
    tally.add(walker.trial, ending, steps);
    if (COUNTS_VISITS)
        tally.visits.add(walker.visits);
    if (BINS_STEPS && ending == Ending::Hit)
        atomicAdd(&step_bins[bin_of<BIN_BITS>(steps)], 1);
    if (HAS_REWARDS && ending == Ending::Hit) {
        rewards[0].add(walker.reward);
        rewards[1].add(walker.reward * walker.reward);
    }
}

// Gives the walker its next trial. It is left with none in hand when all have been taken.
__device__ inline void begin_next(const Batch& batch, Walker& walker) {
    const u64 first_trial = batch.first_trial, trial_count = batch.trial_count;
    if (walker.trials_in_hand > 1) {
        walker.trials_in_hand--;
        walker.trial++;
    } else {
        const u64 left = walker.trials_in_hand == 0 ? 0 : first_trial + trial_count - walker.trial;
        const u64 wanted = min(1 + left / TRIALS_LEFT_PER_EXTRA_TRIAL, MAX_TRIALS_PER_TICKET);
        const u64 ticket = min(atomicAdd(&batch.totals->tickets, wanted), trial_count);
        walker.trials_in_hand = min(wanted, trial_count - ticket);
        walker.trial = first_trial + ticket;
    }
    walker.blocks_done = 0;
    walker.cursor = batch.start;
    walker.visits = visits_at(batch.start);
    walker.reward = 0;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) walk(const __grid_constant__ Batch batch) {
    __shared__ Slot shared_slots[SHARED_SLOTS > 0 ? SHARED_SLOTS : 1];
    if (SHARED_SLOTS > 0) {
        for (u32 index = threadIdx.x; index < batch.slot_count; index += BLOCK_SIZE)
            shared_slots[index] = batch.slots[index];
        __syncthreads();
    }
    const Table table{SHARED_SLOTS > 0 ? shared_slots : batch.slots, batch.threshold_tails,
                      batch.rewards, batch.max_steps, batch.seed};

    Tally tally;
    ExactSum reward_sums[2];
    Walker walker = batch.walkers[thread_index()];
    if (walker.trials_in_hand == 0)
        begin_next(batch, walker);
    for (u32 budget = batch.round_budget; walker.trials_in_hand > 0 && budget > 0; budget--) {
        bool is_over = false;
#pragma unroll 1
        for (u32 block = 0; block < BLOCKS_PER_ROUND && !is_over; block++)
            is_over = advance(table, batch.whole_blocks, walker);
        if (is_over) {
            record(table, batch.start, walker, tally, reward_sums, batch.step_bins);
            begin_next(batch, walker);
        }
    }
    batch.walkers[thread_index()] = walker;
    tally.add_warp_to(batch.totals->tally);
    if (HAS_REWARDS) {
        reward_sums[0].add_atomically_to(batch.totals->rewards[0]);
        reward_sums[1].add_atomically_to(batch.totals->rewards[1]);
    }
}
