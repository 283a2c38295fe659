// The grid's size and edges, and its cells in their plain order. topology/mod.rs is the same.
#pragma once
#include "config.cuh"

struct Seam {
    i64 twisted, shift;
};

struct Window {
    i64 size[2];
    i64 walls[2];
    i64 is_sphere;
    Seam seams[2];
    i64 plane_words; // of 32 bits, in the plain order

    __device__ bool is_outside(u32 axis, i64 coordinate) const {
        return coordinate < 0 || coordinate >= size[axis];
    }

    // Moves a point, which may be outside, to the cell that stands there. False if none does.
    __device__ bool source_of(i64& x, i64& y) const {
        const bool outside_x = is_outside(0, x), outside_y = is_outside(1, y);
        if (!outside_x && !outside_y)
            return true;
        if ((outside_x && walls[0]) || (outside_y && walls[1]))
            return false;
        if (is_sphere) {
            const i64 near_x = min(max(x, 0ll), size[0] - 1),
                      near_y = min(max(y, 0ll), size[0] - 1);
            x = outside_x && outside_y ? near_x : near_y;
            y = outside_x && outside_y ? near_y : near_x;
            return true;
        }
        const i64 source_x = across_seam(0, x, y);
        y = across_seam(1, y, x);
        x = source_x;
        return true;
    }

  private:
    // Rounds down. Points are nearly always within one copy of the grid, which needs no division.
    __device__ i64 copies_away(u32 axis, i64 coordinate) const {
        if (coordinate >= -size[axis] && coordinate < 2 * size[axis])
            return i64(coordinate >= size[axis]) - i64(coordinate < 0);
        return coordinate / size[axis] - (coordinate % size[axis] < 0);
    }

    __device__ i64 across_seam(u32 axis, i64 own, i64 other) const {
        const i64 crossings = copies_away(1 - axis, other), shift = seams[axis].shift;
        if (!seams[axis].twisted)
            own += crossings * shift;
        else if (crossings % 2 != 0)
            own = -1 - shift - own;
        return own - copies_away(axis, own) * size[axis];
    }
};

// The mask of the bits, of 32 for the cells from column `x` on, that lie in the grid.
__device__ inline u32 inside_mask(const Window& window, i64 x) {
    const u64 before = min(max(-x, 0ll), 32ll),
              before_end = min(max(window.size[0] - x, 0ll), 32ll);
    return u32((1ull << before_end) - 1) & ~u32((1ull << before) - 1);
}

// The 32 cells from (x, y) rightwards, for a row in the grid. Those outside it read as dead.
__device__ inline u32 read_cells(const Window& window, const u32* plane, i64 x, i64 y) {
    const u32 mask = inside_mask(window, x);
    if (mask == 0)
        return 0;
    const i64 bit = y * window.size[0] + x, word = bit >> 5;
    const u32 low = word >= 0 ? plane[word] : 0;
    const u32 high = word + 1 < window.plane_words ? plane[word + 1] : 0;
    return __funnelshift_r(low, high, u32(bit)) & mask;
}

// Adds the 32 cells from (x, y) rightwards to a cleared plane, except those outside the grid.
__device__ inline void add_cells(const Window& window, u32* plane, i64 x, i64 y, u32 cells) {
    const i64 bit = y * window.size[0] + x;
    const u64 spread = u64(cells & inside_mask(window, x)) << (bit & 31);
    if (u32(spread) != 0)
        atomicOr(&plane[bit >> 5], u32(spread));
    if (spread >> 32 != 0)
        atomicOr(&plane[(bit >> 5) + 1], u32(spread >> 32));
}
