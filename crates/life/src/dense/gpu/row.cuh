// A lane's share of one row of one plane, and the gates that work on it.
#pragma once
#include "config.cuh"

constexpr u32 LANE_CELLS = 32 * WORDS;

// Bit j of word i is cell WORDS * j + i. So a cell's neighbour is the same bit of the next word,
// and only the outer words need a shift and the next lane's help.
struct Row {
    u32 words[WORDS];
};

__device__ inline Row filled_row(u32 word) {
    Row row;
#pragma unroll
    for (u32 i = 0; i < WORDS; i++)
        row.words[i] = word;
    return row;
}

// Each cell becomes bit 4a + 2b + c of TABLE.
template <u32 TABLE>
__device__ inline Row gate(const Row& a, const Row& b, const Row& c) {
    Row result;
#pragma unroll
    for (u32 i = 0; i < WORDS; i++)
        result.words[i] = lop3<TABLE>(a.words[i], b.words[i], c.words[i]);
    return result;
}

// Each cell becomes the one DX to its right. The warp's first and last lanes get some nonsense.
template <i32 DX>
__device__ inline Row shifted(const Row& row) {
    Row result;
#pragma unroll
    for (i32 i = 0; i < i32(WORDS); i++) {
        const i32 bits = (i + DX + i32(LANE_CELLS)) / i32(WORDS) - 32;
        const u32 own = row.words[i + DX - bits * i32(WORDS)];
        if (bits > 0)
            result.words[i] = __funnelshift_r(own, __shfl_down_sync(ALL_LANES, own, 1), bits);
        else if (bits < 0)
            result.words[i] = __funnelshift_l(__shfl_up_sync(ALL_LANES, own, 1), own, -bits);
        else
            result.words[i] = own;
    }
    return result;
}
