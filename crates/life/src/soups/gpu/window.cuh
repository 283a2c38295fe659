// A square of the plane in the registers of a block, a few whole rows in each thread.
//
// It is exact as long as its cells stay within a fence, which is PASS cells from its edges or more.
#pragma once
#include "ships.cuh"
#include "stage.cuh"

// Where the window lies on the plane, and the fence on the plane.
struct Frame {
    i32 corner[2];
    Rect fence;
};

__shared__ Frame frame;
// An earlier generation, which each thread keeps of its own rows.
__shared__ Row snapshot[ROWS][THREADS];
// The first and last row of each warp, for even and odd generations.
__shared__ Row seams[2][WARPS][2];
__shared__ u32 warp_sums[WARPS];

__device__ inline bool any_thread(bool vote) {
    return WARPS == 1 ? __any_sync(ALL_LANES, vote) : __syncthreads_or(vote);
}

__device__ inline u32 block_sum(u32 value) {
    value = warp_sum(value);
    if (WARPS == 1)
        return value;
    __syncthreads();
    publish(warp_sums[threadIdx.x / WARP_SIZE], value);
    __syncthreads();
    value = 0;
    for (u32 warp = 0; warp < WARPS; warp++)
        value += warp_sums[warp];
    return value;
}

struct Window {
    Row rows[ROWS];
    // The columns beyond the fence, and a bit for each of this thread's rows that is.
    Row outer_columns;
    u32 outer_rows;

    // Takes in the listed cells, which also become the snapshot.
    __device__ void load() {
#pragma unroll
        for (u32 row = 0; row < ROWS; row++)
            snapshot[row][threadIdx.x] = filled_row(0);
        __syncthreads();
        for (u32 i = threadIdx.x; i < soup.cell_count; i += THREADS) {
            const u32 x = column_of(soup.cells[i]) - frame.corner[0];
            const u32 y = row_of(soup.cells[i]) - frame.corner[1];
            atomicOr(&snapshot[y % ROWS][y / ROWS].words[x % WORDS], 1u << x / WORDS);
        }
        __syncthreads();
        outer_rows = 0;
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            rows[row] = snapshot[row][threadIdx.x];
            const i32 y = frame.corner[1] + ROWS * threadIdx.x + row;
            outer_rows |= u32(y < frame.fence.low[1] || y > frame.fence.high[1]) << row;
        }
        const u32 left = frame.fence.low[0] - frame.corner[0];
        const u32 right = frame.fence.high[0] - frame.corner[0];
#pragma unroll
        for (u32 i = 0; i < WORDS; i++)
            outer_columns.words[i] =
                ~(~0u << (left + WORDS - 1 - i) / WORDS) | ~1u << (right - i) / WORDS;
    }

    // The first and the last row of the window see each other, and are empty whenever that matters.
    __device__ void step(u32 parity) {
        Row above = row_of_lane(rows[ROWS - 1], lane_index() - 1);
        Row below = row_of_lane(rows[0], lane_index() + 1);
        if (WARPS > 1) {
            const u32 warp = threadIdx.x / WARP_SIZE;
            if (lane_index() == 0)
                seams[parity][warp][0] = rows[0];
            if (lane_index() == WARP_SIZE - 1)
                seams[parity][warp][1] = rows[ROWS - 1];
            __syncthreads();
            if (lane_index() == 0)
                above = seams[parity][(warp + WARPS - 1) % WARPS][1];
            if (lane_index() == WARP_SIZE - 1)
                below = seams[parity][(warp + 1) % WARPS][0];
        }
        Stage stage;
        Row passing[1] = {above};
        stage.prime(passing, 0);
        passing[0] = rows[0];
        stage.prime(passing, 0);
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            passing[0] = row + 1 < ROWS ? rows[row + 1] : below;
            stage.advance(passing, 0);
            rows[row] = passing[0];
        }
    }

    __device__ bool has_passed_fence() const {
        u32 outside = 0;
#pragma unroll
        for (u32 i = 0; i < WORDS; i++) {
            u32 column = 0;
#pragma unroll
            for (u32 row = 0; row < ROWS; row++)
                column |= rows[row].words[i];
            outside |= column & outer_columns.words[i];
        }
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            u32 cells = 0;
#pragma unroll
            for (u32 i = 0; i < WORDS; i++)
                cells |= rows[row].words[i];
            outside |= cells * (outer_rows >> row & 1);
        }
        return any_thread(outside != 0);
    }

    __device__ u32 population() const {
        u32 count = 0;
#pragma unroll
        for (u32 i = 0; i < ROWS * WORDS; i++)
            count += __popc(rows[i / WORDS].words[i % WORDS]);
        return block_sum(count);
    }

    __device__ void take_snapshot() const {
#pragma unroll
        for (u32 row = 0; row < ROWS; row++)
            snapshot[row][threadIdx.x] = rows[row];
    }

    __device__ bool differs_from_snapshot() const {
        u32 differences = 0;
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            const Row old = snapshot[row][threadIdx.x];
#pragma unroll
            for (u32 i = 0; i < WORDS; i++)
                differences |= rows[row].words[i] ^ old.words[i];
        }
        return any_thread(differences != 0);
    }

    // Adds the live cells to the list. As cells of another phase, only those that the snapshot
    // lacks.
    __device__ void list(bool is_other_phase) const {
        const Cell first =
            cell_at(frame.corner[0], frame.corner[1] + ROWS * threadIdx.x) + is_other_phase;
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            const Row known = is_other_phase ? snapshot[row][threadIdx.x] : filled_row(0);
#pragma unroll
            for (u32 i = 0; i < WORDS; i++)
                list_cells(rows[row].words[i] & ~known.words[i], first + cell_at(i, row), WORDS);
        }
    }
};
