// A kernel's arguments, and the soup that a block is working on.
#pragma once
#include "config.cuh"

constexpr u32 THREADS = WARP_SIZE * WARPS;
constexpr i32 WIDTH = 32 * WORDS;
constexpr i32 HEIGHT = ROWS * THREADS;
constexpr u32 NONE = ~0u;

// A cell is its row in the upper half of a word, and twice its column in the lower half. The
// lowest bit marks one that is dead now, but alive in another phase.
using Cell = u32;
constexpr Cell OTHER_PHASE = 1;

__device__ inline Cell cell_at(i32 x, i32 y) {
    return u32(y) << 16 | u32(x) << 1;
}

__device__ inline i32 column_of(Cell cell) {
    return (cell & 0xffff) >> 1;
}

__device__ inline i32 row_of(Cell cell) {
    return cell >> 16;
}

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
    const u32* hashes;
    const Placement* placements;
    // The catalogue: a hash table of entries, and for each its 32 rows and what it is.
    const u32* slots;
    const u32* shapes;
    const Entry* entries;
    // Whether the host has all the samples that it wants of an entry, so that a count will do.
    const u8* is_common;
    u32* counts;
    // The other clusters: their number, and each one's soup and 32 rows.
    u32* sightings;
    u32* sighted_soups;
    u32* sighted_shapes;
    // For each soup that is counted, one more than the generation at which it had settled.
    u32* ends;
    u32 soups;
    u32 placement_count;
    u32 queue_words;
    u32 max_sightings;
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
