// One trial a lane, four steps to a block of random bits. A lane whose trial ends takes the next.
// walk_table.rs explains slots, cursors and the ladders that ended trials walk down.
#include "config.cuh"
#include "philox.cuh"
#include "tally.cuh"

constexpr u32 BLOCK_SIZE = 256;
constexpr u32 STEPS_PER_BLOCK = 4;
// Lanes would queue at the ticket counter, so while plenty of trials are left they take several.
constexpr u64 MAX_TRIALS_PER_TICKET = 256;
constexpr u64 TRIALS_LEFT_PER_EXTRA_TRIAL = 1 << 21;

struct Slot {
    u32 threshold;
    u32 successors[2];
};

// A lane's place. All zeros is a lane that has yet to take a ticket.
struct Walker {
    u64 trial, blocks_done, visits;
    u32 cursor;
    u32 trials_in_hand; // consecutive ones, the current trial first
};

struct Totals {
    Tally tally;
    u64 tickets;
};

struct Table {
    const Slot* slots;
    const u64* threshold_tails;
    u64 max_steps, seed;
};

__device__ inline u32 slot_index(u32 cursor, u32 draw) {
    return (cursor >> OFFSET_SHIFT) + __funnelshift_r(draw, 0, cursor);
}

__device__ inline u32 visits_at(u32 cursor) {
    return COUNTS_VISITS && (cursor & VISIT_FLAG);
}

// Takes four steps by the draws' leading words, unless one of them ties with a threshold.
__device__ inline bool take_block(const Table& table, const u32 (&draws)[4], Walker& walker) {
    u32 cursor = walker.cursor, visits = 0;
    bool tied = false;
#pragma unroll
    for (const u32 draw : draws) {
        const Slot& slot = table.slots[slot_index(cursor, draw)];
        tied |= draw == slot.threshold;
        cursor = slot.successors[draw > slot.threshold];
        visits += visits_at(cursor);
    }
    if (!tied) {
        walker.cursor = cursor;
        walker.visits += visits;
    }
    return !tied;
}

// Breaks ties by the draws' tails, and stops at the step limit.
__device__ inline void take_block_carefully(const Table& table, uint4 draws, Walker& walker) {
    const u64 first = walker.blocks_done * STEPS_PER_BLOCK;
#pragma unroll 1
    for (u64 step = first; step < min(first + STEPS_PER_BLOCK, table.max_steps); step++) {
        const u32 draw = draws.x, index = slot_index(walker.cursor, draw);
        const Slot& slot = table.slots[index];
        bool second = draw > slot.threshold;
        if (draw == slot.threshold) {
            const uint4 tail = random_block(Stream::StepTails, table.seed, walker.trial, step);
            second = (u64(tail.x) << 32 | tail.y) >= table.threshold_tails[index];
        }
        walker.cursor = slot.successors[second];
        walker.visits += visits_at(walker.cursor);
        draws = {draws.y, draws.z, draws.w, 0};
    }
}

// Takes the next block. Returns whether the trial is over.
__device__ inline bool advance(const Table& table, u64 whole_blocks, Walker& walker) {
    const uint4 draws = random_block(Stream::Steps, table.seed, walker.trial, walker.blocks_done);
    const bool at_limit = walker.blocks_done >= whole_blocks;
    if (at_limit || !take_block(table, {draws.x, draws.y, draws.z, draws.w}, walker))
        take_block_carefully(table, draws, walker);
    walker.blocks_done++;
    return at_limit || walker.cursor < FIRST_LIVE_CURSOR;
}

__device__ inline void record(const Table& table, u32 start, const Walker& walker, Tally& tally) {
    // A trial that starts on a ladder has walked off its end.
    const bool ended_at_start = start < FIRST_LIVE_CURSOR;
    const u32 cursor = ended_at_start ? start : walker.cursor;
    const u32 rung = (cursor >> OFFSET_SHIFT) / 2;
    const u64 steps =
        ended_at_start ? 0 : min(walker.blocks_done * STEPS_PER_BLOCK, table.max_steps);
    const bool censored = cursor >= FIRST_LIVE_CURSOR;
    const Ending ending = rung < STEPS_PER_BLOCK ? Ending::Hit : Ending::Miss;
    tally.add(walker.trial, censored ? Ending::Censored : ending,
              censored ? steps : steps - rung % STEPS_PER_BLOCK);
    if (COUNTS_VISITS)
        tally.visits.add(walker.visits);
}

// Gives the walker its next trial. It is left with none in hand when all have been taken.
__device__ inline void begin_next(u32 start, u64 first_trial, u64 trial_count, u64* tickets,
                                  Walker& walker) {
    if (walker.trials_in_hand > 1) {
        walker.trials_in_hand--;
        walker.trial++;
    } else {
        const u64 left = walker.trials_in_hand == 0 ? 0 : first_trial + trial_count - walker.trial;
        const u64 wanted = min(1 + left / TRIALS_LEFT_PER_EXTRA_TRIAL, MAX_TRIALS_PER_TICKET);
        const u64 ticket = min(atomicAdd(tickets, wanted), trial_count);
        walker.trials_in_hand = min(wanted, trial_count - ticket);
        walker.trial = first_trial + ticket;
    }
    walker.blocks_done = 0;
    walker.cursor = start;
    walker.visits = visits_at(start);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    walk(const Slot* __restrict__ slots, const u64* __restrict__ threshold_tails, u32 slot_count,
         u32 start, u64 max_steps, u64 seed, u64 first_trial, u64 trial_count, u32 block_budget,
         Walker* walkers, Totals* totals) {
    __shared__ Slot shared_slots[SHARED_SLOTS > 0 ? SHARED_SLOTS : 1];
    if (SHARED_SLOTS > 0) {
        for (u32 index = threadIdx.x; index < slot_count; index += BLOCK_SIZE)
            shared_slots[index] = slots[index];
        __syncthreads();
    }
    const Table table{SHARED_SLOTS > 0 ? shared_slots : slots, threshold_tails, max_steps, seed};
    const u64 whole_blocks = (max(max_steps, 1ull) - 1) / STEPS_PER_BLOCK;

    Tally tally;
    Walker walker = walkers[thread_index()];
    if (walker.trials_in_hand == 0)
        begin_next(start, first_trial, trial_count, &totals->tickets, walker);
    for (; walker.trials_in_hand > 0 && block_budget > 0; block_budget--) {
        if (advance(table, whole_blocks, walker)) {
            record(table, start, walker, tally);
            begin_next(start, first_trial, trial_count, &totals->tickets, walker);
        }
    }
    walkers[thread_index()] = walker;
    tally.add_warp_to(totals->tally);
}
