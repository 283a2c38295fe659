// Breadth-first search. A slice of the states that wait goes through six phases:
//
//     count    the rows and outcomes of each state
//     expand   write them, each at the place that a prefix sum gives
//     claim    look each outcome up; the first that reaches a new state gets its slot
//     tally    count those firsts
//     number   give them numbers by a prefix sum, just as one thread would
//     resolve  give the other outcomes those numbers
//
// Each phase is a kernel. For narrow levels, one block runs many slices in one launch.
#include "commands.cuh"
#include "scan.cuh"

// The target of an outcome whose state has no number yet.
constexpr u32 PENDING = 0xffffffffu;
// A state with more outcomes fits no memory, and their sums must not overflow.
constexpr double MOST_OUTCOMES = 1e12;

struct Cursor {
    u64 done; // the states that have their rows
    u64 states, rows, entries;
};

struct Report {
    Cursor next;
    u64 rows, outcomes; // what the last slice has or needs
    u64 has_run;        // whether there was room for it, and it had no fault
    u64 fresh;          // its new states
    u64 slices;         // those of this launch
    u64 faulty;         // the complement of the first state with a fault, or 0
    u64 transitions, widest, deadlocks;
};

struct Search {
    Model model;
    Cursor cursor;
    u64 most_in_slice;
    u64 open_states; // the later ones are cut off
    u64 state_room, row_room, entry_room, outcome_room;
    u64* valuations;
    u8* is_deadlock;
    u32* choices;
    u32* actions;
    u64* starts;
    u32* targets;
    double* weights;
    u32* table; // 0, or 1 more than a state, or than the number of states and an outcome
    u64 slot_mask;
    u64* counts;   // the rows and the outcomes of each state in the slice
    u64* outcomes; // their valuations
    u32* slots;    // where the pending ones are in the table
    u64* sums;     // two for each block
    u64* ends;     // of the slices of this launch
    Report* report;
};

__device__ inline u64 slice_of(const Search& job) {
    return min(job.cursor.states - job.cursor.done, job.most_in_slice);
}

__device__ inline Choices choices_of(const Search& job, u64 state) {
    return Choices(job.model, job.valuations + state * WORDS, state < job.open_states);
}

__device__ inline u64 first_slot(const Search& job, const u64* state) {
    u64 hash = 0;
    for (u32 word = 0; word < WORDS; ++word) {
        hash = (hash ^ state[word]) * 0x9e3779b97f4a7c15u;
        hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93u;
        hash ^= hash >> 32;
    }
    return hash & job.slot_mask;
}

__device__ inline bool are_equal(const u64* one, const u64* other) {
    u64 difference = 0;
    for (u32 word = 0; word < WORDS; ++word)
        difference |= one[word] ^ other[word];
    return difference == 0;
}

__device__ inline u32 claim_of(const Search& job, u64 outcome) {
    return job.cursor.states + outcome + 1;
}

// A number that replaces a claim is below every claim that has lost to it.
__device__ inline bool is_first(const Search& job, u64 outcome) {
    return job.targets[job.cursor.entries + outcome] == PENDING &&
           job.table[job.slots[outcome]] == claim_of(job, outcome);
}

__device__ inline void count_slice(const Search& job) {
    const Span span(slice_of(job));
    u64 all_rows = 0, all_outcomes = 0;
    for (u64 place = span.first + threadIdx.x; place < span.end; place += BLOCK_SIZE) {
        const u64 state = job.cursor.done + place;
        Choices choices = choices_of(job, state);
        double rows = 0, outcomes = 0;
        choices.for_each_group([&](u32 group, double ways) {
            rows += ways;
            outcomes += choices.count_outcomes(group);
        });
        if (choices.is_faulty)
            atomicMax(&job.report->faulty, ~state);
        job.is_deadlock[state] = outcomes == 0;
        all_rows += job.counts[2 * place] = IS_PROCESS ? fmin(fmax(rows, 1.0), MOST_OUTCOMES) : 1;
        all_outcomes += job.counts[2 * place + 1] = fmin(fmax(outcomes, 1.0), MOST_OUTCOMES);
    }
    write_sum(all_rows, job.sums);
    write_sum(all_outcomes, job.sums + gridDim.x);
}

__device__ inline void write_rows(const Search& job, u64 state, u64 row, u64 outcome) {
    Choices choices = choices_of(job, state);
    const auto room = [&] {
        return Outcomes{job.outcomes + outcome * WORDS, job.weights + job.cursor.entries + outcome};
    };
    const auto end_row = [&](u32 action) {
        if (IS_PROCESS)
            job.actions[row] = action;
        job.starts[++row] = job.cursor.entries + outcome;
    };
    if (job.is_deadlock[state]) {
        Outcomes only = room();
        choices.stay(1, only);
        ++outcome;
        end_row(NO_ACTION);
        job.report->deadlocks = 1;
    } else if (IS_PROCESS) {
        choices.for_each_group([&](u32 group, double ways) {
            for (u64 number = 0; number < u64(ways); ++number) {
                outcome += choices.write(group, &number, 1, room());
                end_row(job.model.commands[group].action);
            }
        });
    } else {
        double all_ways = IS_CONTINUOUS;
        if (!IS_CONTINUOUS)
            choices.for_each_group([&](u32, double ways) { all_ways += ways; });
        choices.for_each_group([&](u32 group, double) {
            if (!IS_CONTINUOUS || choices.count_outcomes(group) > 0)
                outcome += choices.write(group, nullptr, 1 / all_ways, room());
        });
        end_row(NO_ACTION);
    }
    if (IS_PROCESS)
        job.choices[state + 1] = row;
}

__device__ inline void expand_slice(const Search& job) {
    const Cursor& cursor = job.cursor;
    Sums rows = scan_blocks(job.sums), outcomes = scan_blocks(job.sums + gridDim.x);
    const bool runs = job.report->faulty == 0 && outcomes.all <= job.outcome_room &&
                      cursor.states + outcomes.all <= job.state_room &&
                      cursor.rows + rows.all <= job.row_room &&
                      cursor.entries + outcomes.all <= job.entry_room;
    if (thread_index() == 0) {
        job.report->rows = rows.all;
        job.report->outcomes = outcomes.all;
        job.report->has_run = runs;
    }
    const Span span(runs ? slice_of(job) : 0);
    for (u64 first = span.first; first < span.end; first += BLOCK_SIZE) {
        const u64 place = first + threadIdx.x;
        const bool has_state = place < span.end;
        const u64 row =
            IS_PROCESS ? take_places(has_state ? job.counts[2 * place] : 0, rows.before) : place;
        const u64 outcome = take_places(has_state ? job.counts[2 * place + 1] : 0, outcomes.before);
        if (has_state)
            write_rows(job, cursor.done + place, cursor.rows + row, outcome);
    }
}

__device__ inline u64 outcomes_of(const Search& job) {
    return job.report->has_run ? job.report->outcomes : 0;
}

// Returns the outcome's target, if that has a number.
__device__ inline u32 look_up(const Search& job, u64 outcome) {
    const u64* const own = job.outcomes + outcome * WORDS;
    const u32 claim = claim_of(job, outcome);
    u64 slot = first_slot(job, own);
    for (;; slot = (slot + 1) & job.slot_mask) {
        // A slot never changes its state, so an old look at it is only wrong if it is 0.
        u32 holder = job.table[slot];
        if (holder == 0 && (holder = atomicCAS(job.table + slot, 0u, claim)) == 0)
            break;
        if (holder <= job.cursor.states) {
            if (are_equal(own, job.valuations + u64(holder - 1) * WORDS))
                return holder - 1;
        } else if (are_equal(own, job.outcomes + u64(holder - claim_of(job, 0)) * WORDS)) {
            if (claim < holder)
                atomicMin(job.table + slot, claim);
            break;
        }
    }
    job.slots[outcome] = slot;
    return PENDING;
}

__device__ inline void claim_slice(const Search& job) {
    const u64 outcomes = outcomes_of(job);
    for (u64 outcome = thread_index(); outcome < outcomes; outcome += thread_count())
        job.targets[job.cursor.entries + outcome] = look_up(job, outcome);
}

__device__ inline void tally_slice(const Search& job) {
    const Span span(outcomes_of(job));
    u64 firsts = 0;
    for (u64 outcome = span.first + threadIdx.x; outcome < span.end; outcome += BLOCK_SIZE)
        firsts += is_first(job, outcome);
    write_sum(firsts, job.sums);
}

__device__ inline void number_slice(const Search& job) {
    const Span span(outcomes_of(job));
    Sums firsts = scan_blocks(job.sums);
    if (thread_index() == 0)
        job.report->fresh = firsts.all;
    for (u64 first = span.first; first < span.end; first += BLOCK_SIZE) {
        const u64 outcome = first + threadIdx.x;
        const bool is_new = outcome < span.end && is_first(job, outcome);
        const u64 state = job.cursor.states + take_places(is_new, firsts.before);
        if (!is_new)
            continue;
        job.table[job.slots[outcome]] = state + 1;
        for (u32 word = 0; word < WORDS; ++word)
            job.valuations[state * WORDS + word] = job.outcomes[outcome * WORDS + word];
    }
}

// How many of a row's targets differ. A long row uses a `set` of twice its length.
__device__ inline u64 count_distinct(const u32* targets, u64 length, u32* set) {
    u64 distinct = 0;
    if (length <= 24) {
        for (u32 entry = 0; entry < length; ++entry) {
            bool is_new = true;
            for (u32 earlier = 0; earlier < entry; ++earlier)
                is_new &= targets[earlier] != targets[entry];
            distinct += is_new;
        }
        return distinct;
    }
    for (u64 slot = 0; slot < 2 * length; ++slot)
        set[slot] = PENDING;
    for (u64 entry = 0; entry < length; ++entry) {
        u64 slot = (targets[entry] * 0x9e3779b1u) * (2 * length) >> 32;
        while (set[slot] != PENDING && set[slot] != targets[entry])
            slot = slot + 1 < 2 * length ? slot + 1 : 0;
        distinct += set[slot] == PENDING;
        set[slot] = targets[entry];
    }
    return distinct;
}

__device__ inline void resolve_slice(const Search& job) {
    const Cursor& cursor = job.cursor;
    Report& report = *job.report;
    if (!report.has_run)
        return;
    u64 transitions = 0, widest = 0;
    for (u64 place = thread_index(); place < report.rows; place += thread_count()) {
        const u64 start = job.starts[cursor.rows + place];
        const u64 length = job.starts[cursor.rows + place + 1] - start;
        const u64 first = start - cursor.entries;
        u32* const targets = job.targets + start;
        for (u64 entry = 0; entry < length; ++entry)
            if (targets[entry] == PENDING)
                targets[entry] = job.table[job.slots[first + entry]] - 1;
        // The valuations of the outcomes have served.
        transitions += count_distinct(targets, length, (u32*)(job.outcomes + first * WORDS));
        widest = max(widest, length);
    }
    if (widest > report.widest)
        atomicMax(&report.widest, widest);
    transitions = scan_threads(transitions).all;
    if (threadIdx.x == 0)
        atomicAdd(&report.transitions, transitions);
    if (thread_index() == 0)
        report.next = {cursor.done + slice_of(job), cursor.states + report.fresh,
                       cursor.rows + report.rows, cursor.entries + report.outcomes};
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) count_outcomes(const Search job) {
    count_slice(job);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) expand_states(const Search job) {
    expand_slice(job);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) claim_slots(const Search job) {
    claim_slice(job);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) tally_firsts(const Search job) {
    tally_slice(job);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) number_states(const Search job) {
    number_slice(job);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) resolve_targets(const Search job) {
    resolve_slice(job);
}

// One block takes slices for as long as they are narrow.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) explore_narrow(const Search first) {
    Search job = first;
    u64 slices = 0;
    while (slices < SLICES_PER_LAUNCH && slice_of(job) > 0 && slice_of(job) <= NARROW_SLICE) {
        count_slice(job);
        __syncthreads();
        expand_slice(job);
        __syncthreads();
        if (!job.report->has_run)
            break;
        claim_slice(job);
        __syncthreads();
        tally_slice(job);
        __syncthreads();
        number_slice(job);
        __syncthreads();
        resolve_slice(job);
        __syncthreads();
        job.cursor = job.report->next;
        if (threadIdx.x == 0)
            job.ends[slices] = job.cursor.done;
        ++slices;
    }
    if (threadIdx.x == 0)
        job.report->slices = slices;
}

// Puts the states into an empty table.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) fill_table(const Search job) {
    for (u64 state = thread_index(); state < job.cursor.states; state += thread_count()) {
        u64 slot = first_slot(job, job.valuations + state * WORDS);
        while (atomicCAS(job.table + slot, 0u, u32(state + 1)) != 0)
            slot = (slot + 1) & job.slot_mask;
    }
}
