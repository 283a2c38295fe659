// Sparse rows in a GPU's memory. A row may list a target several times, and in any order.
#pragma once
#include "prelude.cuh"

struct RowPointers {
    const u32* choices; // where each state's rows start, or null in a chain
    const u64* starts;
    const u32* targets;
    const double* weights;
};

// The rows of a state end where those of the next one start.
__device__ inline u64 first_row(const RowPointers& rows, u64 state) {
    return rows.choices ? rows.choices[state] : state;
}
