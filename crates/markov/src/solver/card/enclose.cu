// Value iteration from 0 on two vectors at once, in place. enclose.rs says why they become bounds.
#include "card.cuh"
#include "config.cuh"

// Below this a lower bound is 0, and an upper bound gains it in each sweep. That covers
// underflow...
constexpr double NEGLIGIBLE = 1e-200;
// ...in rows that weigh at least this.
constexpr double LIGHTEST_ROW = 1e-100;

struct alignas(16) Bounds {
    double low, high;
};

struct Enclosure {
    RowPointers rows;
    const u8* flags;
    const double* gains; // for each row, or null
    double* bounds;      // two for each state
    u32* has_risen;
    u64 first, end;
    double of_hit, of_miss; // the values of the states that the graph has settled
    double low_factor, high_factor;
    double calm_factor; // an upper bound that grows by no more has not risen
    u32 is_max;
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) settle(const Enclosure job) {
    const u64 state = thread_index();
    if (state >= job.end || job.flags[state] == EITHER)
        return;
    const double value = job.flags[state] == MAY_HIT ? job.of_hit : job.of_miss;
    reinterpret_cast<Bounds*>(job.bounds)[state] = {value, value};
}

// A row's loop to its own state is divided out, and a row that only loops is never taken.
__device__ inline Bounds best_row(const Enclosure& job, u64 state, const Bounds* bounds) {
    const RowPointers& rows = job.rows;
    const double endless = __longlong_as_double(0x7ff0000000000000);
    Bounds best = job.is_max ? Bounds{0, 0} : Bounds{endless, endless};
    for (u64 row = first_row(rows, state); row < first_row(rows, state + 1); ++row) {
        const double gain = job.gains ? job.gains[row] : 0;
        Bounds sum = {gain, gain};
        double leaving = 0;
        for (u64 entry = rows.starts[row]; entry < rows.starts[row + 1]; ++entry) {
            const u32 to = rows.targets[entry];
            const double weight = rows.weights[entry];
            if (to == state || weight == 0)
                continue;
            const Bounds theirs = bounds[to];
            sum = {fma(weight, theirs.low, sum.low), fma(weight, theirs.high, sum.high)};
            leaving += weight;
        }
        if (leaving == 0)
            continue;
        if (leaving < LIGHTEST_ROW)
            return {0, endless};
        sum = {sum.low / leaving, sum.high / leaving};
        best = job.is_max ? Bounds{fmax(best.low, sum.low), fmax(best.high, sum.high)}
                          : Bounds{fmin(best.low, sum.low), fmin(best.high, sum.high)};
    }
    return best;
}

// Later states come first, since values mostly flow from them.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) enclose(const Enclosure job) {
    if (thread_index() >= job.end - job.first)
        return;
    const u64 state = job.end - 1 - thread_index();
    if (job.flags[state] != EITHER)
        return;
    Bounds* const bounds = reinterpret_cast<Bounds*>(job.bounds);
    const Bounds best = best_row(job, state, bounds);
    const double high = fma(best.high, job.high_factor, NEGLIGIBLE);
    if (high > bounds[state].high * job.calm_factor)
        *job.has_risen = 1;
    // A lower bound that has overflowed would be none.
    const double low = best.low < NEGLIGIBLE ? 0 : fmin(best.low * job.low_factor, 1 / NEGLIGIBLE);
    bounds[state] = {low, high};
}
