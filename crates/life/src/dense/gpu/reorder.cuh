// The kernels that put cells into the stored order, fill its margins, and take them out again.
#pragma once
#include "layout.cuh"
#include "window.cuh"

constexpr u32 BLOCK_SIZE = 256;

// The same cells in both orders. `fill_margins` has no use for the plain one.
struct Orders {
    Window window;
    u32* plain;
    Piece* stored;
    u32 columns, rows;
};

// The cell of the grid that is the first of a stored Row.
__device__ inline void cell_of(u64 place, u32 columns, i64& x, i64& y) {
    x = i64(place % columns) * LANE_CELLS - MARGIN;
    y = i64(place / columns) - SPARE_ROWS;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) interleave(const Orders job) {
    i64 x, y;
    cell_of(thread_index(), job.columns, x, y);
    if (job.window.is_outside(1, y))
        return;
    for (u32 plane = 0; plane < PLANES; plane++) {
        Row row = {};
#pragma unroll
        for (u32 part = 0; part < WORDS; part++) {
            const u32 cells = read_cells(job.window, job.plain + plane * job.window.plane_words,
                                         x + 32 * part, y);
#pragma unroll
            for (u32 bit = 0; bit < 32; bit++)
                row.words[bit % WORDS] |= (cells >> bit & 1) << (32 * part + bit) / WORDS;
        }
        Column(job.stored, job.columns, thread_index() % job.columns)
            .store(y + SPARE_ROWS, plane, row);
    }
}

// The plain order must have been cleared.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) deinterleave(const Orders job) {
    i64 x, y;
    cell_of(thread_index(), job.columns, x, y);
    if (job.window.is_outside(1, y))
        return;
    for (u32 plane = 0; plane < PLANES; plane++) {
        const Row row = Column(job.stored, job.columns, thread_index() % job.columns)
                            .load(y + SPARE_ROWS, plane);
#pragma unroll
        for (u32 part = 0; part < WORDS; part++) {
            u32 cells = 0;
#pragma unroll
            for (u32 bit = 0; bit < 32; bit++)
                cells |= (row.words[bit % WORDS] >> (32 * part + bit) / WORDS & 1) << bit;
            add_cells(job.window, job.plain + plane * job.window.plane_words, x + 32 * part, y,
                      cells);
        }
    }
}

// A thread for each cell of the margins: first those beside each row, then the spare rows.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) fill_margins(const Orders job) {
    const i64 width = job.window.size[0];
    const i64 height = job.window.size[1];
    const i64 beside = 2ll * MARGIN * job.rows;
    const i64 index = thread_index();
    i64 x, y;
    constexpr u32 PER_ROW = CLOSES_ROWS ? 1 : 2 * MARGIN;
    if (index < beside) {
        x = index % PER_ROW - MARGIN;
        x += x < 0 ? 0 : width;
        y = index / PER_ROW - SPARE_ROWS;
    } else if (index - beside < 2 * SPARE_ROWS * width) {
        x = (index - beside) % width;
        y = (index - beside) / width - SPARE_ROWS;
        y += y < 0 ? 0 : height;
    } else {
        return;
    }
    const auto word_of = [&](i64 x, i64 y, u32 plane) -> u32& {
        const u32 column = u64(x + MARGIN) / LANE_CELLS;
        const u32 word = u64(x + MARGIN) % WORDS;
        return Column(job.stored, job.columns, column)
            .at(y + SPARE_ROWS, plane, word / PIECE_WORDS)
            .words[word % PIECE_WORDS];
    };
    const auto bit_of = [](i64 x) { return u64(x + MARGIN) % LANE_CELLS / WORDS; };
    i64 source_x = x;
    i64 source_y = y;
    if (!job.window.source_of(source_x, source_y))
        return;
    for (u32 plane = 0; plane < PLANES; plane++) {
        // Other threads change other bits of both words, but never these two.
        u32& word = word_of(x, y, plane);
        if ((word_of(source_x, source_y, plane) >> bit_of(source_x) ^ word >> bit_of(x)) & 1)
            atomicXor(&word, 1u << bit_of(x));
    }
}
