// Filling and measuring a grid whose cells are in their plain order.
#include "philox.cuh"
#include "window.cuh"

constexpr u32 BLOCK_SIZE = 256;

// A cell is alive if its random fraction is below `threshold`. soup.rs is the same on the CPU.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    soup(const Window* window, u32* plane, u64 seed, u64 threshold, u32 is_full) {
    const u64 cells = window->size[0] * window->size[1];
    for (u64 group = thread_index(); 128 * group < cells; group += thread_count()) {
        u32 alive[4] = {}, undecided[4] = {~0u, ~0u, ~0u, ~0u};
        for (u64 rest = threshold, digit = 0; rest != 0; rest <<= 1, digit++) {
            const uint4 block = random_block(Stream::Cells, seed, group, digit);
            const u32 own[4] = {block.x, block.y, block.z, block.w}, limit = i64(rest) >> 63;
            for (u32 word = 0; word < 4; word++) {
                alive[word] |= undecided[word] & ~own[word] & limit;
                undecided[word] &= ~(own[word] ^ limit);
            }
            if ((undecided[0] | undecided[1] | undecided[2] | undecided[3]) == 0)
                break;
        }
        for (u32 word = 0; word < 4; word++) {
            const u64 first = 128 * group + 32 * word;
            if (first < cells)
                plane[first / 32] =
                    (is_full ? ~0u : alive[word]) & u32((1ull << min(cells - first, 32ull)) - 1);
        }
    }
}

// `totals` starts as zeros: the population, then the greatest of ~x, ~y, x and y.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    census(const Window* window, const u32* planes, u32 plane_count, u64* totals) {
    const u64 width = window->size[0], words = window->plane_words;
    u64 population = 0, extremes[4] = {};
    for (u64 word = thread_index(); word < words; word += thread_count()) {
        u32 cells = 0;
        for (u32 plane = 0; plane < plane_count; plane++)
            cells |= planes[plane * words + word];
        population += __popc(cells);
        // A word may hold parts of several rows.
        while (cells != 0) {
            const u32 first = __ffs(cells) - 1;
            const u64 y = (32 * word + first) / width, x = 32 * word + first - y * width;
            const u32 in_row = cells & u32((1ull << min(first + width - x, 32ull)) - 1);
            const u64 found[4] = {~x, ~y, x + (31 - __clz(in_row) - first), y};
            for (u32 side = 0; side < 4; side++)
                extremes[side] = max(extremes[side], found[side]);
            cells ^= in_row;
        }
    }
    for (u32 distance = WARP_SIZE / 2; distance > 0; distance /= 2) {
        population += __shfl_xor_sync(ALL_LANES, population, distance);
        for (u32 side = 0; side < 4; side++)
            extremes[side] =
                max(extremes[side], __shfl_xor_sync(ALL_LANES, extremes[side], distance));
    }
    if (lane_index() == 0 && population > 0) {
        atomicAdd(&totals[0], population);
        for (u32 side = 0; side < 4; side++)
            atomicMax(&totals[1 + side], extremes[side]);
    }
}
