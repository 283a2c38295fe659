// Listing the cells that a soup starts with. A warp does so together.
#pragma once
#include "soup.cuh"

// Each returns the number of cells, which passes MAX_CELLS if the soup does not fit.

__device__ inline u32 sow_hash(const Sowing& sowing, u32 number) {
    u32 count = 0;
    for (u32 first = 0; first < sowing.placement_count && count <= MAX_CELLS; first += WARP_SIZE) {
        const u32 place = first + lane_index();
        const Placement placement = sowing.placements[min(place, sowing.placement_count - 1)];
        const u32 word = sowing.hashes[8 * number + placement.bit / 32];
        const bool is_alive = place < sowing.placement_count && word << placement.bit % 32 >> 31;
        const u32 alive = __ballot_sync(ALL_LANES, is_alive);
        if (is_alive && count + rank_in(alive) < MAX_CELLS)
            soup.cells[count + rank_in(alive)] = placement.cell;
        count += __popc(alive);
    }
    return count;
}

// Whether one of the first `count` listed cells is in the place of `cell`.
__device__ inline bool is_taken(Cell cell, u32 count) {
    bool is_found = false;
    for (u32 i = 0; i < count; i++)
        is_found |= (soup.cells[i] ^ cell) >> STATE_BITS == 0;
    return is_found;
}

// The first cell goes to the middle of the coordinates. Only the host joins cells of several states
// that lie in one place.
__device__ inline u32 sow_union(const Sowing& sowing, u32 number) {
    u64 rest = sowing.first + number;
    u32 count = 0;
    OwnCell first = {};
    bool fits = true;
#pragma unroll 1
    for (u32 later = sowing.list_count; later > 0; later--) {
        const List list = sowing.lists[later - 1];
        const u32* start = sowing.starts + list.first_start + rest % list.patterns;
        const OwnCell* cells = sowing.cells + list.first_cell + start[0];
        const u32 own_count = start[1] - start[0];
        rest /= list.patterns;
        if (count + own_count > MAX_CELLS)
            return NONE;
        if (count == 0 && own_count > 0)
            first = cells[0];
        for (u32 i = lane_index(); i < own_count; i += WARP_SIZE) {
            const u32 x = cells[i].x - first.x + COORDINATES / 2;
            const u32 y = cells[i].y - first.y + COORDINATES / 2;
            const Cell cell = cell_at(x, y) + cells[i].state;
            fits &= (x | y) < COORDINATES && !(PLANES > 1 && is_taken(cell, count));
            soup.cells[count + i] = cell;
        }
        count += own_count;
        __syncwarp();
    }
    return __all_sync(ALL_LANES, fits) ? count : NONE;
}

__device__ inline void sow(const Sowing& sowing, u32 number) {
    const u32 count = sowing.list_count == 0 ? sow_hash(sowing, number) : sow_union(sowing, number);
    if (lane_index() == 0) {
        soup.number = number;
        soup.generation = 0;
        soup.cell_count = count;
        soup.ship_count = 0;
    }
}
