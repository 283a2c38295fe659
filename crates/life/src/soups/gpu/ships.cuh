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

// A cell with its column in the top bits, and the way back.
__device__ inline u32 column_first(Cell cell) {
    return __funnelshift_l(cell, cell, COORDINATE_BITS);
}

__device__ inline Cell row_first(u32 key) {
    return __funnelshift_r(key, key, COORDINATE_BITS);
}

__device__ inline Outermost find_outermost() {
    u32 least[2] = {NONE, NONE};
    u32 most[2] = {0, 0};
    for (u32 i = lane_index(); i < soup.cell_count; i += WARP_SIZE) {
        const u32 keys[2] = {column_first(soup.cells[i]), soup.cells[i]};
        for (u32 axis = 0; axis < 2; axis++) {
            least[axis] = min(least[axis], keys[axis]);
            most[axis] = max(most[axis], keys[axis]);
        }
    }
    return {{row_first(warp_min(least[0])), warp_min(least[1]), row_first(warp_max(most[0])),
             warp_max(most[1])}};
}

// Where the ship's hull starts now, times SCALE.
__device__ inline i32 low_end(const Ship& ship, u32 axis) {
    return ship.low[axis] + ship.velocity[axis] * i32(soup.generation);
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

// Where the corner of the ship's live cells is at `generation`, and its entry then.
__device__ inline u32 locate(const Evolution& job, const Ship& ship, u32 generation,
                             i32 (&corner)[2]) {
    const u32 entry = ship.first_entry + (ship.phase + generation) % ship.period;
    for (u32 axis = 0; axis < 2; axis++) {
        const i32 low = ship.low[axis] + ship.velocity[axis] * i32(generation);
        corner[axis] = (low + job.entries[entry].inset[axis]) / SCALE;
    }
    return entry;
}

__device__ inline bool fly_alike(const Ship& ship, const Ship& other) {
    return ship.velocity[0] == other.velocity[0] && ship.velocity[1] == other.velocity[1] &&
           ship.period == other.period;
}

// Whether two ships fly side by side, and no cells of theirs ever have a neighbour in common.
__device__ inline bool fly_apart(const Evolution& job, const Ship& ship, const Ship& other) {
    if (!fly_alike(ship, other))
        return false;
#pragma unroll 1
    for (u32 later = 0; later < ship.period; later++) {
        i32 own[2];
        i32 beside[2];
        const u32 own_entry = locate(job, ship, soup.generation + later, own);
        const u32 other_entry = locate(job, other, soup.generation + later, beside);
        // A ship is at most 28 cells wide and high, so its surroundings fit in a patch.
        const u32 near = widened(seen_from(row_of_entry(job, own_entry).live(), -2, -2), 2);
        const u32 seen = seen_from(near, beside[0] - own[0] + 2, beside[1] - own[1] + 2);
        if (__any_sync(ALL_LANES, seen & row_of_entry(job, other_entry).live()))
            return false;
    }
    return true;
}

// Lists the set bits of `word` as cells in `states`, from `first` on and `stride` columns apart.
__device__ inline void list_cells(u32 word, const States& states, Cell first, u32 stride) {
    if (word == 0)
        return;
    u32 place = atomicAdd(&soup.cell_count, __popc(word));
    if (place + __popc(word) > MAX_CELLS)
        return;
#pragma unroll 1
    do {
        const u32 bit = 31 - __clz(word);
        soup.cells[place++] = first + bit * cell_at(stride, 0) + states.at(bit);
        word ^= 1u << bit;
    } while (word != 0);
}

__device__ inline void put_back(const Evolution& job, u32 number) {
    i32 corner[2];
    const u32 entry = locate(job, soup.ships[number], soup.generation, corner);
    __syncwarp();
    const States row = row_of_entry(job, entry);
    list_cells(row.live(), row, cell_at(corner[0], corner[1] + lane_index()), 1);
    publish(soup.ships[number], soup.ships[soup.ship_count - 1]);
    publish(soup.ship_count, soup.ship_count - 1);
}

// Takes out `cluster`, if it is a known ship that no other ship will ever meet. If one that flies
// close beside it is why not, `rival` becomes its number.
__device__ inline bool take_ship(const Evolution& job, const Cluster& cluster, u32& rival) {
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
#pragma unroll 1
    for (u32 first = 0; first < soup.ship_count; first += WARP_SIZE) {
        const u32 i = first + lane_index();
        const bool may_meet =
            i < soup.ship_count && !outruns(ship, soup.ships[i]) && !outruns(soup.ships[i], ship);
        for (u32 near = __ballot_sync(ALL_LANES, may_meet); near != 0; near &= near - 1) {
            const u32 other = first + __ffs(near) - 1;
            if (!fly_apart(job, ship, soup.ships[other])) {
                rival = fly_alike(ship, soup.ships[other]) ? other : NONE;
                return false;
            }
        }
    }
    remove_cluster(cluster);
    publish(soup.ships[soup.ship_count], ship);
    publish(soup.ship_count, soup.ship_count + 1);
    return true;
}

// Takes out the ship that `seed` is a cell of. Two that fly close together may be known as one.
__device__ inline bool take_ship_at(const Evolution& job, Cell seed) {
#pragma unroll 1
    for (u32 attempt = 0;
         attempt < 2 && soup.ship_count < MAX_SHIPS && soup.cell_count <= MAX_CELLS; attempt++) {
        Cluster cluster;
        if (!find_cluster(seed, 1, cluster))
            return false;
        if (attempt > 0)
            cluster.cells = flood(cluster.cells, cluster.alive.live(), 2 * APART);
        // What lies outside the patch is fenced off like any other cells.
        u32 rival = NONE;
        if (take_ship(job, cluster, rival))
            return true;
        if (rival == NONE)
            return false;
        put_back(job, rival);
    }
    return false;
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
        if (take_ship_at(job, seed))
            outermost = find_outermost();
        else
            side++;
    }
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
