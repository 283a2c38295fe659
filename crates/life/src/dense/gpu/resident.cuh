// A generation of cells that stay in a block's registers, a few whole rows in each thread.
#pragma once
#include "stage.cuh"

// The first and last row of each warp, for even and odd generations.
__shared__ Row seams[2][WARPS][2][PLANES];

__device__ inline void copy_row(Row (&target)[PLANES], const Row (&source)[PLANES]) {
#pragma unroll
    for (u32 plane = 0; plane < PLANES; plane++)
        target[plane] = source[plane];
}

// The block's first and last row see each other. Two steps of one parity need a barrier between.
__device__ inline void step_rows(Row (&rows)[ROWS][PLANES], u32 parity) {
    Row passing[PLANES];
    Row below[PLANES];
#pragma unroll
    for (u32 plane = 0; plane < PLANES; plane++) {
        passing[plane] = row_of_lane(rows[ROWS - 1][plane], lane_index() - 1);
        below[plane] = row_of_lane(rows[0][plane], lane_index() + 1);
    }
    if (WARPS > 1) {
        const u32 warp = threadIdx.x / WARP_SIZE;
        if (lane_index() == 0)
            copy_row(seams[parity][warp][0], rows[0]);
        if (lane_index() == WARP_SIZE - 1)
            copy_row(seams[parity][warp][1], rows[ROWS - 1]);
        __syncthreads();
        if (lane_index() == 0)
            copy_row(passing, seams[parity][(warp + WARPS - 1) % WARPS][1]);
        if (lane_index() == WARP_SIZE - 1)
            copy_row(below, seams[parity][(warp + 1) % WARPS][0]);
    }
    Stage stage;
    stage.prime(passing, parity);
    copy_row(passing, rows[0]);
    stage.prime(passing, parity);
#pragma unroll
    for (u32 row = 0; row < ROWS; row++) {
        copy_row(passing, row + 1 < ROWS ? rows[row + 1] : below);
        stage.advance(passing, parity);
        copy_row(rows[row], passing);
    }
}
