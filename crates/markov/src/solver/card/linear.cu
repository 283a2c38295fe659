// The sweeps, residuals and sums of vectors of BiCGSTAB on a chain. krylov/mod.rs has the method.
// Some neighbouring lanes share a row, so that a warp reads the matrix in long pieces.
#include "card.cuh"
#include "reduce.cuh"

struct Sweep {
    RowPointers rows;
    const u8* flags;     // null in a closed class, where ticks are units of time
    const double* gains; // or null
    const double* before;
    double* after; // the states from `end` on have their new values
    double* pairs;
    u64 first, end;
    double earned, timed, of_hit, laziness;
    double error; // of any term of a residual
    u64 lanes_per_row;
};

struct Combination {
    double* vector;
    const double* first_term; // these three may be null
    const double* second_term;
    const double* other;
    double* pairs;
    u64 length;
    double own, first_factor, second_factor;
};

// Sums over the entries of a row that lead to other states.
struct Row {
    double leaving, sum, size;
};

__device__ inline double sum_of_lanes(double own, u32 lanes) {
    for (u32 flipped = 1; flipped < lanes; flipped *= 2)
        own += __shfl_xor_sync(ALL_LANES, own, flipped);
    return own;
}

// Every lane of the warp must call it.
template <class Value>
__device__ inline Row weigh(const Sweep& job, u64 state, bool is_open, Value value) {
    const RowPointers& rows = job.rows;
    const u32 lanes = job.lanes_per_row;
    Row row = {0, 0, 0};
    const u64 end = is_open ? rows.starts[state + 1] : 0;
    for (u64 entry = is_open ? rows.starts[state] + (threadIdx.x & (lanes - 1)) : 0; entry < end;
         entry += lanes) {
        const u32 to = rows.targets[entry];
        const double weight = to == state ? 0 : rows.weights[entry];
        const double term = weight * value(to);
        row = {row.leaving + weight, row.sum + term, row.size + fabs(term)};
    }
    return {sum_of_lanes(row.leaving, lanes), sum_of_lanes(row.sum, lanes), row.size};
}

__device__ inline u64 row_of(const Sweep& job, u64 thread) {
    return job.first + (thread >> (__ffs(u32(job.lanes_per_row)) - 1));
}

__device__ inline bool is_open(const Sweep& job, u64 state) {
    return state < job.end && (!job.flags || job.flags[state] == EITHER);
}

__device__ inline double gain_of(const Sweep& job, u64 state) {
    return job.gains && job.earned != 0 ? job.earned * job.gains[state] : 0;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) sweep(const Sweep job) {
    const u64 state = row_of(job, thread_index());
    const bool open = is_open(job, state);
    const Row row = weigh(job, state, open,
                          [&](u32 to) { return to >= job.end ? job.after[to] : job.before[to]; });
    if (state >= job.end || (threadIdx.x & (job.lanes_per_row - 1)) != 0)
        return;
    if (!open) {
        job.after[state] = job.flags[state] == MAY_HIT ? job.earned * job.of_hit : 0;
        return;
    }
    const double ticks = job.flags ? row.leaving : 1;
    const double moved = (gain_of(job, state) + job.timed * ticks + row.sum) / row.leaving;
    job.after[state] =
        job.laziness == 0 ? moved : moved + job.laziness * (job.before[state] - moved);
}

// Those of `before`: the least and the greatest of each block, rounding included.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) residuals(const Sweep job) {
    const double endless = __longlong_as_double(0x7ff0000000000000);
    const auto widest = [](Pair a, Pair b) {
        return Pair{fmin(a.first, b.first), fmax(a.second, b.second)};
    };
    Pair bounds = {endless, -endless};
    for (u64 first = u64(blockIdx.x) * BLOCK_SIZE; row_of(job, first) < job.end;
         first += thread_count()) {
        const u64 state = row_of(job, first + threadIdx.x);
        const bool open = is_open(job, state);
        const double own = open ? job.before[state] : 0;
        const Row row = weigh(job, state, open, [&](u32 to) { return job.before[to] - own; });
        const double terms = sum_of_lanes(row.size, job.lanes_per_row);
        if (!open)
            continue;
        const double ticks = job.flags ? row.leaving : 1, gain = gain_of(job, state);
        const double residual = (gain + row.sum) / ticks + job.timed;
        const double margin =
            job.error * ((fabs(gain) + terms + 1e-290) / ticks + fabs(job.timed)) + 1e-300;
        bounds = widest(bounds, margin < endless ? Pair{residual - margin, residual + margin}
                                                 : Pair{-endless, endless});
    }
    write_pair(bounds, widest, job.pairs);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) combine(const Combination job) {
    Pair products = {0, 0};
    for (u64 place = thread_index(); place < job.length; place += thread_count()) {
        double entry = job.own == 0 ? 0 : job.own * job.vector[place];
        if (job.first_term)
            entry += job.first_factor * job.first_term[place];
        if (job.second_term)
            entry += job.second_factor * job.second_term[place];
        products.first += entry * entry;
        products.second += job.other ? entry * job.other[place] : 0;
        job.vector[place] = entry;
    }
    const auto add = [](Pair a, Pair b) { return Pair{a.first + b.first, a.second + b.second}; };
    write_pair(products, add, job.pairs);
}
