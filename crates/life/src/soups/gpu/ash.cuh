// Counting what a soup has left, and showing the host what it must name or have a sample of.
#pragma once
#include "clusters.cuh"

// Takes room for `items` of this soup. Returns the first, or NONE if there is too little.
__device__ inline u32 take_room(const Shown& shown, u32 items) {
    const u64 first = reserve(shown.count, u64(items));
    for (u64 i = first + lane_index(); i < min(first + items, shown.capacity); i += WARP_SIZE)
        shown.soups[i] = soup.number;
    return first + items <= shown.capacity ? first : NONE;
}

// Cuts a cluster into the parts whose cells of all phases touch. If each is a known island, and
// alone would not leave those cells, then it evolves alone as it does here, and so is an object.
// Returns how many they are, with one's entry in each lane, or else 0.
__device__ inline u32 look_up_islands(const Evolution& job, const Cluster& cluster,
                                      u32& own_entry) {
    Cluster part = cluster;
    u32 left = cluster.cells;
#pragma unroll 1
    for (u32 count = 0; count < WARP_SIZE; count++) {
        const u32 rows = __ballot_sync(ALL_LANES, left != 0);
        if (rows == 0)
            return count;
        part.cells = flood(lane_index() + 1 == __ffs(rows) ? left & -left : 0, left, 1);
        left &= ~part.cells;
        if (!__any_sync(ALL_LANES, part.cells & part.alive.live()))
            return 0;
        const Shape shape = shape_of(part);
        const u32 entry = look_up(job, shape.row);
        if (entry == NONE)
            return 0;
        const u32 alone = job.envelopes[WARP_SIZE * entry + lane_index()];
        const u32 here = seen_from(part.cells, shape.corner[0] - part.corner[0] - ENVELOPE_MARGIN,
                                   shape.corner[1] - part.corner[1] - ENVELOPE_MARGIN);
        if (!__any_sync(ALL_LANES, alone) || __any_sync(ALL_LANES, alone & ~here))
            return 0;
        if (lane_index() == count)
            own_entry = entry;
    }
    return 0;
}

// The entries of a soup's common clusters. They are only counted when nothing can fail any more.
struct Bag {
    u32* entries;
    u32 capacity;
    u32 count;

    // Each says whether there was room.

    __device__ bool add_entry(const Evolution& job, u32 entry) {
        const bool is_counted = job.is_common[entry] && count < capacity;
        const u32 place = is_counted ? count++ : take_room(job.rare_entries, 1);
        if (place != NONE && lane_index() == 0)
            (is_counted ? entries : job.rare_entries.words)[place] = entry;
        return place != NONE;
    }

    __device__ bool add_cluster(const Evolution& job, const Cluster& cluster) {
        const States row = shape_of(cluster).row;
        u32 own_entry = look_up(job, row);
        const u32 entries = own_entry != NONE ? 1 : look_up_islands(job, cluster, own_entry);
#pragma unroll 1
        for (u32 lane = 0; lane < entries; lane++) {
            if (!add_entry(job, __shfl_sync(ALL_LANES, own_entry, lane)))
                return false;
        }
        if (entries > 0)
            return true;
        const u32 place = take_room(job.new_shapes, 1);
        if (place != NONE)
            reinterpret_cast<States*>(job.new_shapes.words)[WARP_SIZE * place + lane_index()] = row;
        return place != NONE;
    }

    __device__ bool add_listed_cells(const Evolution& job) {
        const u32 first = take_room(job.left_cells, soup.cell_count);
        for (u32 i = lane_index(); i < soup.cell_count && first != NONE; i += WARP_SIZE)
            job.left_cells.words[first + i] = soup.cells[i];
        return first != NONE;
    }
};

// The host drops what it was shown of a soup whose end is not set.
__device__ inline void count_ash(const Evolution& job, u32* scratch, u32 scratch_words) {
    Bag bag = {scratch, scratch_words, 0};
    Cluster cluster;
#pragma unroll 1
    while (soup.cell_count > 0 && find_cluster(soup.cells[0], 3, cluster)) {
        if (!bag.add_cluster(job, cluster))
            return;
        remove_cluster(cluster);
    }
    if (soup.cell_count > 0 && !bag.add_listed_cells(job))
        return;
#pragma unroll 1
    for (u32 i = 0; i < soup.ship_count; i++) {
        if (!bag.add_entry(job, soup.ships[i].first_entry))
            return;
    }
    __syncwarp();
    for (u32 i = lane_index(); i < bag.count; i += WARP_SIZE)
        atomicAdd(&job.counts[bag.entries[i]], 1u);
    if (lane_index() == 0)
        job.ends[soup.number] = soup.generation + 1;
}
