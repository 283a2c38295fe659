// A kernel's arguments, and the soup that a block is working on.
#pragma once
#include "config.cuh"

constexpr u32 THREADS = WARP_SIZE * WARPS;
constexpr i32 WIDTH = 32 * WORDS;
constexpr i32 HEIGHT = ROWS * THREADS;
constexpr u32 NONE = ~0u;

// From its top bit down, a cell has its row, its column and its state. One in state 0 is dead now,
// but alive in another phase.
using Cell = u32;
constexpr u32 STATE_BITS = 32 - 2 * COORDINATE_BITS;
constexpr i32 COORDINATES = 1 << COORDINATE_BITS;

__device__ inline Cell cell_at(i32 x, i32 y) {
    return (u32(y) << COORDINATE_BITS | u32(x)) << STATE_BITS;
}

__device__ inline i32 column_of(Cell cell) {
    return (cell >> STATE_BITS) % COORDINATES;
}

__device__ inline i32 row_of(Cell cell) {
    return cell >> (STATE_BITS + COORDINATE_BITS);
}

__device__ inline u32 state_of(Cell cell) {
    return cell % (1 << STATE_BITS);
}

// The states of 32 cells, a word for each of their bits.
struct States {
    u32 planes[PLANES];

    // The cells that are not in state 0.
    __device__ u32 live() const {
        u32 cells = 0;
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
            cells |= planes[plane];
        return cells;
    }

    __device__ u32 at(u32 bit) const {
        u32 state = 0;
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
            state |= (planes[plane] >> bit & 1) << plane;
        return state;
    }
};

// A rectangle by its first and last cell.
struct Rect {
    i32 low[2];
    i32 high[2];
};

// Lengths and speeds are in cells times SCALE.
struct Entry {
    // It is 0 unless the entry is a phase of a ship, whose other phases lie around it in order.
    u32 period;
    u32 phase;
    i32 velocity[2];
    // The size of a hull that glides at that velocity, and where in it this phase's corner is.
    i32 extent[2];
    i32 inset[2];
};

// A ship that was taken out of the cells, as it would have been at generation 0.
struct Ship {
    i32 low[2];
    i32 velocity[2];
    i32 extent[2];
    u32 first_entry;
    u16 period;
    u16 phase;
};

// A cell that a bit of the hash brings to life.
struct Placement {
    u32 bit;
    Cell cell;
};

// A cell of one of the user's patterns.
struct OwnCell {
    i32 x;
    i32 y;
    u32 state;
};

// A list of patterns: their number, where its starts are among all, and where its cells are.
struct List {
    u64 patterns;
    u64 first_start;
    u64 first_cell;
};

// What the soups are made of: hashes and placements, or else a pattern of each list.
struct Sowing {
    const u32* hashes;
    const Placement* placements;
    const List* lists;
    const u32* starts;
    const OwnCell* cells;
    // The index of soup 0.
    u64 first;
    u32 placement_count;
    u32 list_count;
};

// What the host is shown: items of some words each, with the soup of each.
struct Shown {
    u64* count;
    u32* soups;
    u32* words;
    u64 capacity;
};

// A soup, and where its state is among the words. With NONE it has none yet.
struct Waiting {
    u32 number;
    u32 start;
};

struct Progress {
    u64 words_used;
    u32 added;
    u32 taken;
};

// The soups for one size of window. Without `waiting`, they are all those of the launch.
struct Queue {
    Progress* progress;
    Waiting* waiting;
    u32* words;
};

// Soups are numbered from 0 in each launch.
struct Evolution {
    Queue source;
    // Where a soup goes that outgrows this window. The host takes it if there is no `waiting`.
    Queue larger;
    Sowing sowing;
    // The catalogue: a hash table of entries, and for each its 32 rows and what it is.
    const u32* slots;
    const States* shapes;
    const Entry* entries;
    // For an entry that is one island, the 32 rows of the cells of all its phases, with the corner
    // of its shape at (ENVELOPE_MARGIN, ENVELOPE_MARGIN). For any other they are empty.
    const u32* envelopes;
    // Whether the host has all the samples that it wants of an entry, so that a count will do.
    const u8* is_common;
    u32* counts;
    // The other entries, the 32 rows of each cluster that has none, and the cells that are left of
    // a soup when one of its clusters is larger than that.
    Shown rare_entries;
    Shown new_shapes;
    Shown left_cells;
    // For each soup that is counted, one more than the generation at which it had settled.
    u32* ends;
    // The soups that are left to the host, for each `Verdict` that does so.
    u32* given_up;
    // Room for the snapshot of each block, unless that is in shared memory.
    u32* snapshots;
    u32 soups;
    u32 queue_words;
    u32 max_generation;
};

struct Soup {
    u32 number;
    u32 generation;
    // It passes MAX_CELLS if some found no room.
    u32 cell_count;
    u32 ship_count;
    Ship ships[MAX_SHIPS];
    // The live cells in any order, while they are not in the window.
    Cell cells[MAX_CELLS];
};

// Only the first warp works on its lists.
__shared__ Soup soup;

__device__ inline bool is_first_warp() {
    return WARPS == 1 || threadIdx.x < WARP_SIZE;
}

// All lanes of a warp set a shared value, which any of them may have been reading.
template <class T>
__device__ inline void publish(T& target, T value) {
    __syncwarp();
    if (lane_index() == 0)
        target = value;
    __syncwarp();
}

// Defines a function that combines one value from each lane.
#if __CUDA_ARCH__ >= 800
#define WARP_REDUCTION(name, instruction, combined)                                                \
    __device__ inline u32 name(u32 value) {                                                        \
        return instruction(ALL_LANES, value);                                                      \
    }
#else
#define WARP_REDUCTION(name, instruction, combined)                                                \
    __device__ inline u32 name(u32 value) {                                                        \
        for (u32 distance = 1; distance < WARP_SIZE; distance *= 2) {                              \
            const u32 other = __shfl_xor_sync(ALL_LANES, value, distance);                         \
            value = combined;                                                                      \
        }                                                                                          \
        return value;                                                                              \
    }
#endif
WARP_REDUCTION(warp_sum, __reduce_add_sync, value + other)
WARP_REDUCTION(warp_or, __reduce_or_sync, value | other)
WARP_REDUCTION(warp_min, __reduce_min_sync, min(value, other))
WARP_REDUCTION(warp_max, __reduce_max_sync, max(value, other))

// Adds to a counter once for the warp, and returns what it was.
template <class T>
__device__ inline T reserve(T* counter, T amount) {
    T before = 0;
    if (lane_index() == 0)
        before = atomicAdd(counter, amount);
    return __shfl_sync(ALL_LANES, before, 0);
}
