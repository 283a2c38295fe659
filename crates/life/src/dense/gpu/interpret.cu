// The passes of a circuit's program, one launch each, for rules too wide to stream through
// registers. circuit/program.rs describes the tile.
#include "window.cuh"

constexpr u32 BLOCK_SIZE = 256;

// One plane of the grid, and its tile, whose first bit is the cell (-side, top).
struct Transfer {
    Window window;
    u32* plane;
    u32* tile;
    u64 stride; // in words of 32 bits
    u64 side;
    i64 top;
    u64 rows;

    __device__ bool has_word() const {
        return thread_index() < rows * stride;
    }

    __device__ i64 left() const {
        return 32 * (thread_index() % stride) - side;
    }

    __device__ i64 y() const {
        return top + thread_index() / stride;
    }
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) load_tile(const Transfer job) {
    if (!job.has_word())
        return;
    const Window& window = job.window;
    const i64 left = job.left();
    const i64 y = job.y();
    const bool is_inside = !window.is_outside(1, y);
    u32 word = is_inside ? read_cells(window, job.plane, left, y) : 0;
    for (u32 rest = is_inside ? ~inside_mask(window, left) : ~0u; rest != 0; rest &= rest - 1) {
        const u32 bit = __ffs(rest) - 1;
        i64 source_x = left + bit;
        i64 source_y = y;
        if (window.source_of(source_x, source_y))
            word |= (read_cells(window, job.plane, source_x, source_y) & 1) << bit;
    }
    job.tile[thread_index()] = word;
}

// The plane must have been cleared.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) store_tile(const Transfer job) {
    if (job.has_word())
        add_cells(job.window, job.plane, job.left(), job.y(), job.tile[thread_index()]);
}

struct Operation {
    u64* result;
    const u64* inputs[3];
    u64 count;
    u64 detail; // a gate's table, or the bits of a shift
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) gate(const Operation job) {
    const u64 word = thread_index();
    if (word >= job.count)
        return;
    const u64 a = job.inputs[0][word];
    const u64 b = job.inputs[1][word];
    const u64 c = job.inputs[2][word];
    u64 value = 0;
#pragma unroll
    for (u32 row = 0; row < 8; row++)
        if (job.detail >> row & 1)
            value |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    job.result[word] = value;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) shift(const Operation job) {
    const u64 word = thread_index();
    if (word >= job.count)
        return;
    const u64* const source = job.inputs[0] + word;
    job.result[word] = source[0] >> job.detail | source[1] << (64 - job.detail);
}
