// A square of the plane in the registers of a block, a few whole rows in each thread.
//
// It is exact as long as its cells stay within a fence, which is PASS cells from its edges or more.
#pragma once
#include "resident.cuh"
#include "ships.cuh"

// Where the window lies on the plane, and the fence on the plane.
struct Frame {
    i32 corner[2];
    Rect fence;
};

__shared__ Frame frame;
// An earlier generation, which each thread keeps of its own rows.
using Snapshot = Row[PLANES][ROWS][THREADS];
__shared__ Row shared_snapshot[IS_SNAPSHOT_SHARED ? sizeof(Snapshot) / sizeof(Row) : 1];
__shared__ u32 warp_sums[WARPS];

__device__ inline Snapshot& snapshot_of(const Evolution& job) {
    return IS_SNAPSHOT_SHARED ? *reinterpret_cast<Snapshot*>(shared_snapshot)
                              : reinterpret_cast<Snapshot*>(job.snapshots)[blockIdx.x];
}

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
    Snapshot& snapshot;
    Row rows[ROWS][PLANES];
    // The columns beyond the fence, and a bit for each of this thread's rows that is.
    Row outer_columns;
    u32 outer_rows;

    __device__ explicit Window(Snapshot& room) : snapshot(room) {}

    // Takes in the listed cells.
    __device__ void load() {
#pragma unroll
        for (u32 i = 0; i < PLANES * ROWS; i++)
            snapshot[i / ROWS][i % ROWS][threadIdx.x] = filled_row(0);
        __syncthreads();
        for (u32 i = threadIdx.x; i < soup.cell_count; i += THREADS) {
            const Cell cell = soup.cells[i];
            const u32 x = column_of(cell) - frame.corner[0];
            const u32 y = row_of(cell) - frame.corner[1];
#pragma unroll
            for (u32 plane = 0; plane < PLANES; plane++) {
                if (PLANES == 1 || cell >> plane & 1)
                    atomicOr(&snapshot[plane][y % ROWS][y / ROWS].words[x % WORDS],
                             1u << x / WORDS);
            }
        }
        __syncthreads();
        outer_rows = 0;
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
#pragma unroll
            for (u32 plane = 0; plane < PLANES; plane++)
                rows[row][plane] = snapshot[plane][row][threadIdx.x];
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
        step_rows(rows, parity);
    }

    __device__ States states(u32 row, u32 word) const {
        States cells;
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
            cells.planes[plane] = rows[row][plane].words[word];
        return cells;
    }

    __device__ bool has_passed_fence() const {
        u32 outside = 0;
#pragma unroll
        for (u32 i = 0; i < WORDS; i++) {
            u32 column = 0;
#pragma unroll
            for (u32 row = 0; row < ROWS; row++)
                column |= states(row, i).live();
            outside |= column & outer_columns.words[i];
        }
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            u32 cells = 0;
#pragma unroll
            for (u32 i = 0; i < WORDS; i++)
                cells |= states(row, i).live();
            outside |= cells * (outer_rows >> row & 1);
        }
        return any_thread(outside != 0);
    }

    __device__ u32 population() const {
        u32 count = 0;
#pragma unroll
        for (u32 i = 0; i < ROWS * WORDS; i++)
            count += __popc(states(i / WORDS, i % WORDS).live());
        return block_sum(count);
    }

    // Equal at two times if the cells are.
    __device__ u32 fingerprint() const {
        u32 mixed = 0;
#pragma unroll
        for (u32 i = 0; i < PLANES * ROWS * WORDS; i++)
            mixed = mixed * 0x9e3779b1 + rows[i / WORDS % ROWS][i / WORDS / ROWS].words[i % WORDS];
        return block_sum((mixed ^ mixed >> 15) * (2 * threadIdx.x + 1));
    }

    __device__ void take_snapshot() const {
#pragma unroll
        for (u32 i = 0; i < PLANES * ROWS; i++)
            snapshot[i / ROWS][i % ROWS][threadIdx.x] = rows[i % ROWS][i / ROWS];
    }

    __device__ bool differs_from_snapshot() const {
        u32 differences = 0;
#pragma unroll
        for (u32 i = 0; i < PLANES * ROWS; i++) {
            const Row old = snapshot[i / ROWS][i % ROWS][threadIdx.x];
#pragma unroll
            for (u32 word = 0; word < WORDS; word++)
                differences |= rows[i % ROWS][i / ROWS].words[word] ^ old.words[word];
        }
        return any_thread(differences != 0);
    }

    // Adds the live cells to the first plane of the snapshot, which must have been of one phase.
    __device__ void trace() const {
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            Row traced = snapshot[0][row][threadIdx.x];
#pragma unroll
            for (u32 i = 0; i < WORDS; i++)
                traced.words[i] |= states(row, i).live();
            snapshot[0][row][threadIdx.x] = traced;
        }
    }

    // Adds the live cells to the list, and those that were traced if it `has_traced`.
    __device__ void list(bool has_traced) const {
        const Cell first = cell_at(frame.corner[0], frame.corner[1] + ROWS * threadIdx.x);
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            const Row traced = has_traced ? snapshot[0][row][threadIdx.x] : filled_row(0);
#pragma unroll
            for (u32 i = 0; i < WORDS; i++) {
                const States now = states(row, i);
                list_cells(now.live() | traced.words[i], now, first + cell_at(i, row), WORDS);
            }
        }
    }
};
