// Finding a cluster in the list of cells, and its entry in the catalogue. A warp does each
// together, with one row of a 32x32 patch in each lane.
#pragma once
#include "soup.cuh"

// The cells of other phases, and then each bit of the states.
__shared__ u32 patch[1 + PLANES][WARP_SIZE];

struct Cluster {
    // The corner of its patch.
    i32 corner[2];
    // This lane's row: its own cells of all phases, and all that are alive in the patch.
    u32 cells;
    States alive;
};

// Live cells, moved to the corner of a patch from where they were.
struct Shape {
    i32 corner[2];
    States row;
};

__device__ inline void fill_patch(const i32 (&corner)[2]) {
    __syncwarp();
#pragma unroll
    for (u32 layer = 0; layer <= PLANES; layer++)
        patch[layer][lane_index()] = 0;
    __syncwarp();
    for (u32 i = lane_index(); i < soup.cell_count; i += WARP_SIZE) {
        const Cell cell = soup.cells[i];
        const u32 x = column_of(cell) - corner[0];
        const u32 y = row_of(cell) - corner[1];
        if ((x | y) >= 32)
            continue;
        u32 state = state_of(cell);
        do {
            atomicOr(&patch[PLANES == 1 ? state : __ffs(state)][y], 1u << x);
            state &= state - 1;
        } while (PLANES > 1 && state != 0);
    }
    __syncwarp();
}

// The cells within some steps of those in the lanes' rows.
__device__ inline u32 widened(u32 row, u32 steps) {
    for (u32 step = 0; step < steps; step++) {
        row |= row << 1 | row >> 1;
        row |= __shfl_up_sync(ALL_LANES, row, 1) | __shfl_down_sync(ALL_LANES, row, 1);
    }
    return row;
}

// The cells of `all` that a chain of leaps of up to `steps` cells leads to from `reached`.
__device__ inline u32 flood(u32 reached, u32 all, u32 steps) {
    for (u32 before = 0; __any_sync(ALL_LANES, reached != before);) {
        before = reached;
        reached = widened(reached, steps) & all;
    }
    return reached;
}

// The lanes' rows in a patch whose corner is at (x, y) in theirs.
__device__ inline u32 seen_from(u32 row, i32 x, i32 y) {
    const u32 lane = y + lane_index();
    const u32 there = __shfl_sync(ALL_LANES, row, lane % WARP_SIZE);
    return lane >= WARP_SIZE || x >= 32 || x <= -32 ? 0 : x >= 0 ? there >> x : there << -x;
}

__device__ inline i32 middle_of(u32 bits) {
    return (__ffs(bits) + 31 - __clz(bits)) / 2;
}

// Finds the cluster of `seed`, and says whether a patch holds it all. Each further attempt has
// what the last one found in its middle.
__device__ inline bool find_cluster(Cell seed, u32 attempts, Cluster& cluster) {
    constexpr u32 RIM = 0xc0000003;
    cluster.corner[0] = column_of(seed) - 16;
    cluster.corner[1] = row_of(seed) - 16;
#pragma unroll 1
    for (; attempts > 0; attempts--) {
        fill_patch(cluster.corner);
        const bool has_seed = i32(lane_index()) == row_of(seed) - cluster.corner[1];
        const u32 start = u32(has_seed) << (column_of(seed) - cluster.corner[0]);
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
            cluster.alive.planes[plane] = patch[1 + plane][lane_index()];
        cluster.cells = flood(start, patch[0][lane_index()] | cluster.alive.live(), 2);
        const u32 columns = warp_or(cluster.cells);
        const u32 rows = __ballot_sync(ALL_LANES, cluster.cells != 0);
        if (((columns | rows) & RIM) == 0)
            return true;
        cluster.corner[0] += middle_of(columns) - 16;
        cluster.corner[1] += middle_of(rows) - 16;
    }
    return false;
}

__device__ inline void remove_cluster(const Cluster& cluster) {
    u32 kept = 0;
    const u32 count = soup.cell_count;
    for (u32 first = 0; first < count; first += WARP_SIZE) {
        const bool exists = first + lane_index() < count;
        const Cell cell = exists ? soup.cells[first + lane_index()] : 0;
        const u32 x = column_of(cell) - cluster.corner[0];
        const u32 y = row_of(cell) - cluster.corner[1];
        const u32 row = __shfl_sync(ALL_LANES, cluster.cells, y % WARP_SIZE);
        const bool stays = exists && !((x | y) < 32 && (row >> x & 1));
        const u32 staying = __ballot_sync(ALL_LANES, stays);
        __syncwarp();
        if (stays)
            soup.cells[kept + rank_in(staying)] = cell;
        kept += __popc(staying);
    }
    publish(soup.cell_count, kept);
}

__device__ inline Shape shape_of(const Cluster& cluster) {
    const u32 alive = cluster.cells & cluster.alive.live();
    const i32 left = __ffs(warp_or(alive)) - 1;
    const i32 top = __ffs(__ballot_sync(ALL_LANES, alive != 0)) - 1;
    Shape shape = {{cluster.corner[0] + left, cluster.corner[1] + top}, {}};
#pragma unroll
    for (u32 plane = 0; plane < PLANES; plane++) {
        const u32 row = (alive & cluster.alive.planes[plane]) >> left;
        // The rows that wrap around are empty.
        shape.row.planes[plane] = __shfl_sync(ALL_LANES, row, (lane_index() + top) % WARP_SIZE);
    }
    return shape;
}

__device__ inline States row_of_entry(const Evolution& job, u32 entry) {
    return job.shapes[WARP_SIZE * entry + lane_index()];
}

// The entry that has exactly these rows, or NONE. `first_slot` in catalogue.rs has the same hash.
__device__ inline u32 look_up(const Evolution& job, const States& row) {
    u32 sum = 0;
#pragma unroll
    for (u32 plane = 0; plane < PLANES; plane++) {
        const u32 mixed = row.planes[plane] * 0x9e3779b1;
        sum += (mixed ^ mixed >> 15) * (2 * (PLANES * lane_index() + plane) + 1);
    }
    for (u32 slot = warp_sum(sum) * 0x85ebca6b >> (32 - SLOT_BITS);;
         slot = (slot + 1) % (1 << SLOT_BITS)) {
        const u32 entry = job.slots[slot];
        if (entry == NONE)
            return NONE;
        States difference = row_of_entry(job, entry);
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
            difference.planes[plane] ^= row.planes[plane];
        if (__all_sync(ALL_LANES, difference.live() == 0))
            return entry;
    }
}
