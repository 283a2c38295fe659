// One look at some states: each joins an attractor if its choices lead there. qualitative.rs has
// the rules.
#include "card.cuh"
#include "config.cuh"

struct Attraction {
    RowPointers rows;
    const u8* open;
    const u8* safe;      // if it is there, only rows that stay in these states count
    const double* gains; // if it is there, only rows that earn nothing count
    u8* inside;
    u32* has_grown;
    u64 first, end;
    u32 needs_every; // whether every row that counts must lead inside, and not just one
    u32 skips_loops; // whether a row that only stays where it is does not count
};

__device__ inline bool joins(const Attraction& job, u64 state) {
    const RowPointers& rows = job.rows;
    for (u64 row = first_row(rows, state); row < first_row(rows, state + 1); ++row) {
        bool counts = !job.gains || job.gains[row] == 0;
        bool leads_inside = false, is_loop = job.skips_loops;
        for (u64 entry = rows.starts[row]; counts && entry < rows.starts[row + 1]; ++entry) {
            const u32 to = rows.targets[entry];
            leads_inside |= job.inside[to];
            is_loop &= to == state;
            counts = !job.safe || job.safe[to];
        }
        if (counts && !is_loop && leads_inside != bool(job.needs_every))
            return leads_inside;
    }
    return job.needs_every;
}

// A state may or may not see those that join beside it. Either way the last pass ends with the
// same.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) attract(const Attraction job) {
    const u64 state = job.first + thread_index();
    if (state < job.end && job.open[state] && !job.inside[state] && joins(job, state)) {
        job.inside[state] = 1;
        *job.has_grown = 1;
    }
}
