// A whole row of the window, and the gates that a rule's `Stage` applies to it.
#pragma once
#include "config.cuh"

// Bit j of word i is cell WORDS * j + i. So a cell's neighbour is the same bit of the next word,
// and only the outer words need a shift.
struct alignas(WORDS % 4 == 0 ? 16 : 8) Row {
    u32 words[WORDS];
};

// Each cell becomes bit 4a + 2b + c of TABLE.
template <u32 TABLE>
__device__ inline Row gate(const Row& a, const Row& b, const Row& c) {
    Row result;
#pragma unroll
    for (u32 i = 0; i < WORDS; i++)
        result.words[i] = lop3<TABLE>(a.words[i], b.words[i], c.words[i]);
    return result;
}

__device__ inline Row filled_row(u32 word) {
    Row row;
#pragma unroll
    for (u32 i = 0; i < WORDS; i++)
        row.words[i] = word;
    return row;
}

// Each cell becomes the one DX to its right. Beyond the window all are dead.
template <i32 DX>
__device__ inline Row shifted(const Row& row) {
    static_assert(DX == 1 || DX == -1, "whole rows are for a range of 1");
    Row result;
#pragma unroll
    for (i32 i = 0; i < i32(WORDS); i++)
        result.words[i] = row.words[(i + i32(WORDS) + DX) % WORDS];
    if (DX == 1)
        result.words[WORDS - 1] >>= 1;
    else
        result.words[0] <<= 1;
    return result;
}

__device__ inline Row row_of_lane(const Row& row, u32 lane) {
    Row result;
#pragma unroll
    for (u32 i = 0; i < WORDS; i++)
        result.words[i] = __shfl_sync(ALL_LANES, row.words[i], lane % WARP_SIZE);
    return result;
}
