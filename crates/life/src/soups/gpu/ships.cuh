// Taking ships out of the cells, and the fence that keeps the rest away from them.
#pragma once
#include "clusters.cuh"

// Cells this many steps apart have no neighbour in common.
constexpr i32 APART = 3;
// The generations between two looks at the fence, and so the cells by which it may be passed.
constexpr i32 PASS = 4;

// The live cells that lie furthest left, up, right and down. There must be some.
struct Outermost {
    Cell cells[4];

    __device__ Rect bounds() const {
        return {{column_of(cells[0]), row_of(cells[1])}, {column_of(cells[2]), row_of(cells[3])}};
    }
};

__device__ inline u32 halves_swapped(u32 word) {
    return __funnelshift_l(word, word, 16);
}

__device__ inline Outermost find_outermost() {
    u32 least[2] = {NONE, NONE};
    u32 most[2] = {0, 0};
    for (u32 i = lane_index(); i < soup.cell_count; i += WARP_SIZE) {
        const u32 keys[2] = {halves_swapped(soup.cells[i]), soup.cells[i]};
        for (u32 axis = 0; axis < 2; axis++) {
            least[axis] = min(least[axis], keys[axis]);
            most[axis] = max(most[axis], keys[axis]);
        }
    }
    return {{halves_swapped(warp_min(least[0])), warp_min(least[1]),
             halves_swapped(warp_max(most[0])), warp_max(most[1])}};
}

// Where the ship's hull starts now, times SCALE.
__device__ inline i32 low_end(const Ship& ship, u32 axis) {
    return ship.low[axis] + ship.velocity[axis] * i32(soup.generation);
}

__device__ inline u32 entry_now(const Ship& ship) {
    return ship.first_entry + (ship.phase + soup.generation) % ship.period;
}

// Whether along some axis `ship` is beyond `other`, and at least as fast.
__device__ inline bool outruns(const Ship& ship, const Ship& other) {
    bool does = false;
    for (u32 axis = 0; axis < 2; axis++) {
        const i32 lead = low_end(ship, axis) - low_end(other, axis) - other.extent[axis];
        does |= lead >= APART * SCALE && ship.velocity[axis] >= other.velocity[axis];
    }
    return does;
}

// Takes out the cluster of `seed`, if it is a known ship that no other ship will ever meet.
__device__ inline bool take_ship(const Evolution& job, Cell seed) {
    Cluster cluster;
    if (soup.ship_count == MAX_SHIPS || !find_cluster(seed, 1, cluster))
        return false;
    const Shape shape = shape_of(cluster);
    const u32 found = look_up(job, shape.row);
    if (found == NONE || job.entries[found].period == 0)
        return false;
    const Entry entry = job.entries[found];
    Ship ship;
    for (u32 axis = 0; axis < 2; axis++) {
        const i32 travelled = entry.velocity[axis] * i32(soup.generation);
        ship.low[axis] = shape.corner[axis] * SCALE - entry.inset[axis] - travelled;
        ship.velocity[axis] = entry.velocity[axis];
        ship.extent[axis] = entry.extent[axis];
    }
    ship.first_entry = found - entry.phase;
    ship.period = entry.period;
    ship.phase = entry.phase + entry.period - soup.generation % entry.period;
    bool may_meet = false;
    for (u32 i = lane_index(); i < soup.ship_count; i += WARP_SIZE)
        may_meet |= !outruns(ship, soup.ships[i]) && !outruns(soup.ships[i], ship);
    if (__any_sync(ALL_LANES, may_meet))
        return false;
    remove_cluster(cluster);
    publish(soup.ships[soup.ship_count], ship);
    publish(soup.ship_count, soup.ship_count + 1);
    return true;
}

// Takes out the ships on the outside of the cells, from the outside in.
__device__ inline void take_ships(const Evolution& job) {
    Outermost outermost = find_outermost();
#pragma unroll 1
    for (u32 side = 0; side < 4 && soup.cell_count > 0;) {
        const Cell(&cells)[4] = outermost.cells;
        // An index that is not a constant would put them in memory.
        const Cell seed = side == 0   ? cells[0]
                          : side == 1 ? cells[1]
                          : side == 2 ? cells[2]
                                      : cells[3];
        if (take_ship(job, seed))
            outermost = find_outermost();
        else
            side++;
    }
}

// Lists the cells that are the set bits of `word`, from `first` on and `stride` columns apart.
__device__ inline void list_cells(u32 word, Cell first, u32 stride) {
    if (word == 0)
        return;
    u32 place = atomicAdd(&soup.cell_count, __popc(word));
    if (place + __popc(word) > MAX_CELLS)
        return;
#pragma unroll 1
    do {
        const u32 bit = 31 - __clz(word);
        soup.cells[place++] = first + bit * cell_at(stride, 0);
        word ^= 1u << bit;
    } while (word != 0);
}

__device__ inline void put_back(const Evolution& job, u32 number) {
    const Ship ship = soup.ships[number];
    const u32 entry = entry_now(ship);
    const i32 x = (low_end(ship, 0) + job.entries[entry].inset[0]) / SCALE;
    const i32 y = (low_end(ship, 1) + job.entries[entry].inset[1]) / SCALE;
    __syncwarp();
    list_cells(row_of_entry(job, entry), cell_at(x, y + lane_index()), 1);
    publish(soup.ships[number], soup.ships[soup.ship_count - 1]);
    publish(soup.ship_count, soup.ship_count - 1);
}

// Moves in one side of `fence`, so that the ship never meets what passes it by no more than PASS.
// Of the sides that the ship does not move away from, it takes the one that leaves most room around
// `bounds`, and returns that room.
__device__ inline i32 fence_off(const Ship& ship, const Rect& bounds, Rect& fence) {
    const Rect open = fence;
    i32 room = -1;
#pragma unroll
    for (u32 axis = 0; axis < 2; axis++) {
        const i32 before = (low_end(ship, axis) + SCALE - 1) / SCALE - APART - PASS;
        if (ship.velocity[axis] >= 0 && before - bounds.high[axis] > room) {
            room = before - bounds.high[axis];
            fence = open;
            fence.high[axis] = min(open.high[axis], before);
        }
        const i32 after = (low_end(ship, axis) + ship.extent[axis]) / SCALE + APART + PASS;
        if (ship.velocity[axis] <= 0 && bounds.low[axis] - after > room) {
            room = bounds.low[axis] - after;
            fence = open;
            fence.low[axis] = max(open.low[axis], after);
        }
    }
    return room;
}

// Narrows `fence` for all ships. Returns one that is too near `bounds` for that, or NONE.
__device__ inline u32 fence_off_ships(const Rect& bounds, Rect& fence) {
    u32 too_near = NONE;
    for (u32 i = lane_index(); i < soup.ship_count; i += WARP_SIZE) {
        if (fence_off(soup.ships[i], bounds, fence) < 1)
            too_near = i;
    }
    for (u32 axis = 0; axis < 2; axis++) {
        fence.low[axis] = warp_max(fence.low[axis]);
        fence.high[axis] = warp_min(fence.high[axis]);
    }
    return warp_min(too_near);
}
