// The passes of a circuit's program, one launch each, for rules too wide to stream through
// registers. circuit/program.rs describes the tile. Places are words of one scratch buffer.
#include "window.cuh"

constexpr u32 BLOCK_SIZE = 256;

// The tile's first bit is the cell (-side, top), and its rows are `stride` words of 32 bits.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    load_tile(const Window* window, const u32* grid, u32 plane, u64* scratch, u64 place, u64 stride,
              u64 side, i64 top, u64 rows) {
    if (thread_index() >= rows * stride)
        return;
    const u32* const cells = grid + plane * window->plane_words;
    const i64 left = 32 * (thread_index() % stride) - side, y = top + thread_index() / stride;
    const bool is_inside = !window->is_outside(1, y);
    u32 word = is_inside ? read_cells(*window, cells, left, y) : 0;
    for (u32 rest = is_inside ? ~inside_mask(*window, left) : ~0u; rest != 0; rest &= rest - 1) {
        const u32 bit = __ffs(rest) - 1;
        i64 source_x = left + bit, source_y = y;
        if (window->source_of(source_x, source_y))
            word |= (read_cells(*window, cells, source_x, source_y) & 1) << bit;
    }
    reinterpret_cast<u32*>(scratch + place)[thread_index()] = word;
}

// `grid` must have been cleared.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    store_tile(const Window* window, u32* grid, u32 plane, const u64* scratch, u64 place,
               u64 stride, u64 side, i64 top, u64 rows) {
    if (thread_index() < rows * stride)
        add_cells(*window, grid + plane * window->plane_words,
                  32 * (thread_index() % stride) - side, top + thread_index() / stride,
                  reinterpret_cast<const u32*>(scratch + place)[thread_index()]);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    gate(u64* scratch, u64 result, u64 count, u32 table, u64 first, u64 second, u64 third) {
    const u64 word = thread_index();
    if (word >= count)
        return;
    const u64 a = scratch[first + word], b = scratch[second + word], c = scratch[third + word];
    u64 value = 0;
#pragma unroll
    for (u32 row = 0; row < 8; row++)
        if (table >> row & 1)
            value |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    scratch[result + word] = value;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    shift(u64* scratch, u64 result, u64 count, u32 bits, u64 source) {
    const u64 word = thread_index();
    if (word < count)
        scratch[result + word] = scratch[source + word] >> bits | scratch[source + word + 1]
                                                                      << (64 - bits);
}
