// Finding a cluster in the list of cells, and its entry in the catalogue. A warp does each
// together, with one row of a 32x32 patch in each lane.
#pragma once
#include "soup.cuh"

// The cells that are alive, and those of other phases.
__shared__ u32 patch[2][WARP_SIZE];

struct Cluster {
    // The corner of its patch.
    i32 corner[2];
    // This lane's row: the cells of all phases, and those that are alive.
    u32 cells;
    u32 alive;
};

// Live cells, moved to the corner of a patch from where they were.
struct Shape {
    i32 corner[2];
    u32 row;
};

__device__ inline void fill_patch(const i32 (&corner)[2]) {
    __syncwarp();
    patch[0][lane_index()] = 0;
    patch[1][lane_index()] = 0;
    __syncwarp();
    for (u32 i = lane_index(); i < soup.cell_count; i += WARP_SIZE) {
        const Cell cell = soup.cells[i];
        const u32 x = column_of(cell) - corner[0];
        const u32 y = row_of(cell) - corner[1];
        if ((x | y) < 32)
            atomicOr(&patch[cell & OTHER_PHASE][y], 1u << x);
    }
    __syncwarp();
}

// The cells of `all` that a chain of steps of up to two cells leads to from `reached`.
__device__ inline u32 flood(u32 reached, u32 all) {
    for (u32 before = 0; __any_sync(ALL_LANES, reached != before);) {
        before = reached;
        for (u32 step = 0; step < 2; step++) {
            reached |= reached << 1 | reached >> 1;
            reached |=
                __shfl_up_sync(ALL_LANES, reached, 1) | __shfl_down_sync(ALL_LANES, reached, 1);
        }
        reached &= all;
    }
    return reached;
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
        cluster.cells = flood(start, patch[0][lane_index()] | patch[1][lane_index()]);
        cluster.alive = cluster.cells & patch[0][lane_index()];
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
    const i32 left = __ffs(warp_or(cluster.alive)) - 1;
    const i32 top = __ffs(__ballot_sync(ALL_LANES, cluster.alive != 0)) - 1;
    // The rows that wrap around are empty.
    const u32 row = __shfl_sync(ALL_LANES, cluster.alive, (lane_index() + top) % WARP_SIZE);
    return {{cluster.corner[0] + left, cluster.corner[1] + top}, row >> left};
}

__device__ inline u32 row_of_entry(const Evolution& job, u32 entry) {
    return job.shapes[WARP_SIZE * entry + lane_index()];
}

// The entry that has exactly these rows, or NONE. `first_slot` in catalogue.rs has the same hash.
__device__ inline u32 look_up(const Evolution& job, u32 row) {
    const u32 mixed = row * 0x9e3779b1;
    u32 slot =
        warp_sum((mixed ^ mixed >> 15) * (2 * lane_index() + 1)) * 0x85ebca6b >> (32 - SLOT_BITS);
    for (;; slot = (slot + 1) % (1 << SLOT_BITS)) {
        const u32 entry = job.slots[slot];
        if (entry == NONE || __all_sync(ALL_LANES, row_of_entry(job, entry) == row))
            return entry;
    }
}
