// One trial a lane, with the model's variables in registers, or for a large network in memory. A
// lane whose trial ends leaves a record for gather.cu, and takes the next.
#include "config.cuh"
#include "expression.cuh"
#include "philox.cuh"
#include "tally.cuh"

// A long step needs so many registers that large blocks would leave some unused.
constexpr u32 BLOCK_SIZE = IS_SHORT ? 256 : 128;
constexpr u32 STEPS_PER_BLOCK = DRAWS_PER_STEP == 1 ? 2 : 1;
constexpr u32 UNROLLED_STEPS = IS_SHORT ? STEPS_PER_BLOCK : 1;

// As in draws.rs.
__device__ inline double uniform(u32 high, u32 low) {
    return subtract(__hiloint2double(high & 0xfffff | 0x3ff00000, low), 1 - 0x1p-53);
}

// The draws of one step.
struct Draws {
    const RoundKeys& seed;
    u64 trial, first_block;
    uint4 first;

    __device__ Draws(const RoundKeys& seed, u64 trial, u64 step)
        : seed(seed), trial(trial), first_block(step * DRAWS_PER_STEP / 2), first(block(0)) {}

    __device__ uint4 block(u32 number) const {
        return random_block(Stream::Direct, seed, trial, first_block + number);
    }

    __device__ double operator[](u32 number) const {
        const uint4 bits = number < 2 ? first : block(number / 2);
        return number % 2 == 0 ? uniform(bits.x, bits.y) : uniform(bits.z, bits.w);
    }

    // For the second of two steps that share a block.
    __device__ void shift() {
        first.x = first.z;
        first.y = first.w;
    }
};

// What a network says of a state and of its next step.
struct Prospect {
    const i32* counts;
    double total;
    i32 entry, can_move;
};

// Defines `Registers`, `Step`, `first_registers`, `steps_of`, `take_step` and `write_record`, and
// for a network `rate_of` and `assign`.
#include "step.cuh"

#include "network.cuh"

// All zeros is a lane that has yet to take a ticket.
struct Lane {
    Registers registers;
    double next_time;   // of the trace
    u32 point;          // that time's number
    u32 place;          // of the trial in the batch
    u32 trials_in_hand; // consecutive ones, the current trial first
    u32 movers;         // of a network
};
static_assert(sizeof(Lane) <= 8 * LANE_WORDS);

struct Totals {
    u64 ended, steps, first_faulty, tickets;
};

struct Batch {
    const u64* tables;
    Lane* lanes;
    Totals* totals;
    u64* records;
    const double* times; // and then infinity
    const i64* origins;  // where each traced value has its bin for 0
    u64* samples;
    i32* paths; // of the first trials of the batch, each after the number of its points
    u64 words_per_point, words_per_path, path_count, first_trial;
    NetworkTables network;
    RoundKeys seed;
    u32 trial_count, trials_per_ticket, block_budget;
};

// Gives the lane its next trial. It is left with none in hand when all have been taken.
__device__ inline void begin_next(const Batch& batch, Lane& lane) {
    if (lane.trials_in_hand > 1) {
        lane.trials_in_hand--;
        lane.place++;
    } else {
        const u64 ticket = atomicAdd(&batch.totals->tickets, u64(batch.trials_per_ticket));
        lane.place = min(ticket, u64(batch.trial_count));
        lane.trials_in_hand = min(batch.trials_per_ticket, batch.trial_count - lane.place);
    }
    lane.registers = first_registers();
    lane.point = 0;
    lane.next_time = 0;
    if (IS_NETWORK && lane.trials_in_hand > 0)
        Mixture(batch.network, lane.movers).reset();
}

// A point starts with three sums for each value: of what its bin leaves out, and of the low and the
// high halves of what that leaves out of its square.
__device__ inline void add_sample(u64* point, u32 number, i64 origin, i32 value) {
    const i64 sign = value < 0 ? -1 : 1;
    const u64 size = sign * value;
    const u32 dropped = dropped_bits<VALUE_BITS>(size);
    const u64 kept = size >> dropped << dropped;
    atomicAdd(&point[origin + sign * bin_of<VALUE_BITS>(size)], 1);
    if (kept == size)
        return;
    const u64 excess = size * size - kept * kept;
    atomicAdd(&point[3 * number], sign * (size - kept));
    atomicAdd(&point[3 * number + 1], u32(excess));
    atomic_add_if_any(&point[3 * number + 2], excess >> 32);
}

__device__ inline void keep_point(i32* path, u32 point, const Step& step) {
    path[0] = point + 1;
#pragma unroll
    for (i32 number = 0; number < TRACED_VALUES; number++)
        path[1 + point * TRACED_VALUES + number] = step.traced[number];
}

__device__ inline void trace(const Batch& batch, const Step& step, Lane& lane) {
    while (lane.next_time < step.leaves) {
        u64* point = batch.samples + lane.point * batch.words_per_point;
#pragma unroll
        for (i32 number = 0; number < TRACED_VALUES; number++)
            add_sample(point, number, batch.origins[number], step.traced[number]);
        if (lane.place < batch.path_count)
            keep_point(batch.paths + lane.place * batch.words_per_path, lane.point, step);
        lane.next_time = batch.times[++lane.point];
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    run_trials(const __grid_constant__ Batch batch) {
    Lane lane = batch.lanes[thread_index()];
    u32 ended = 0;
    u64 steps = 0;
    if (lane.trials_in_hand == 0)
        begin_next(batch, lane);
    for (u32 budget = batch.block_budget; lane.trials_in_hand > 0 && budget > 0; budget--) {
        Draws draws(batch.seed, batch.first_trial + lane.place, steps_of(lane.registers));
#pragma unroll UNROLLED_STEPS
        for (u32 half = 0; half < STEPS_PER_BLOCK; half++) {
            Mixture mixture(batch.network, lane.movers);
            const Prospect prospect = IS_NETWORK ? mixture.look(draws[0]) : Prospect{};
            Step step = take_step(lane.registers, draws, prospect, batch.tables);
            if (TRACED_VALUES > 0)
                trace(batch, step, lane);
            if (IS_NETWORK && step.status == GOES_ON && !mixture.fire(step.next.r0, draws))
                step.status = IS_FAULTY;
            if (step.status != GOES_ON) {
                if (step.status == IS_FAULTY)
                    atomicMin(&batch.totals->first_faulty, draws.trial);
                write_record(step, batch.records + lane.place, batch.trial_count);
                ended++;
                steps += steps_of(lane.registers);
                begin_next(batch, lane);
                break;
            }
            lane.registers = step.next;
            draws.shift();
        }
    }
    batch.lanes[thread_index()] = lane;
    atomic_add_if_any(&batch.totals->ended, ended);
    atomic_add_if_any(&batch.totals->steps, steps);
}
