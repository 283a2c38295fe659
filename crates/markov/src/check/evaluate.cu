// The value of an expression in states, or in the rows of a decision process.
#include "config.cuh"
#include "value.cuh"

struct Evaluation {
    const u64* valuations;
    const u8* truths; // column after column, each with a place for every state
    const u64* tables;
    const u32* states;  // those that are wanted, or null for all
    const u32* choices; // null, unless each row is wanted
    const u32* actions;
    u8* results;
    u64 state_count, count;
};

extern "C" __global__ void __launch_bounds__(256) evaluate_states(const Evaluation job) {
    const u64 place = thread_index();
    if (place >= job.count)
        return;
    const u64 state = job.states ? job.states[place] : place;
    const u64 end = job.choices ? job.choices[state + 1] : place + 1;
    for (u64 row = job.choices ? job.choices[state] : place; row < end; ++row)
        reinterpret_cast<Value*>(job.results)[row] =
            value_of(job.valuations + state * WORDS, job.truths + state, job.state_count,
                     job.choices ? job.actions[row] : 0, job.tables);
}
