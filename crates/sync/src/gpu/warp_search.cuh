// Breadth-first search of one automaton by a whole warp. It has room for every set of states.
#pragma once
#include "automaton.cuh"

// Most searches fit in this much of the queue, which is in shared memory.
constexpr u32 NEAR_QUEUE = SET_COUNT < 512 ? SET_COUNT : 512;

struct alignas(16) WarpMemory {
    u32 visited[BITMAP_WORDS < 4 ? 4 : BITMAP_WORDS];
    u16 queue[NEAR_QUEUE];
};

// The images of any set, by looking up five of its bits at a time in the lanes' registers.
class ImageTable {
    static constexpr u32 PARTS = (STATES + 4) / 5;
    u32 parts[PARTS] = {};

  public:
    __device__ explicit ImageTable(const Automaton& automaton) {
        const u32 own = automaton.images_of(lane_index() % 16);
#pragma unroll
        for (u32 state = 0; state < STATES; state++) {
            const u32 images = __shfl_sync(ALL_LANES, own, state);
            if (lane_index() >> state % 5 & 1)
                parts[state / 5] |= images;
        }
    }

    __device__ u32 images_of(u32 set) const {
        u32 images = 0;
#pragma unroll
        for (u32 part = 0; part < PARTS; part++)
            images |= __shfl_sync(ALL_LANES, parts[part], set >> 5 * part);
        return images;
    }
};

// An origin is twice the place in the queue of a set's parent, plus the letter.
struct Found {
    u32 length;
    u32 origin;
};

// With IN_ORDER the queue is in the dictionary order of the sets' words, and `origins` is filled.
template <bool IN_ORDER>
struct WarpSearch {
    WarpMemory& memory;
    u16* far_queue; // SET_COUNT entries
    u32* origins;   // SET_COUNT entries

    __device__ Found run(const Automaton& automaton) {
        if (automaton.states == 1)
            return {0, 0};
        const ImageTable table(automaton);
        begin(automaton.all_states());
        u32 head = 0, tail = 1;
        for (u32 length = 1; head < tail; length++) {
            // A pair of lanes takes each set of the level, one for each letter.
            for (const u32 level_end = tail; head < level_end; head = min(head + 16, level_end)) {
                const u32 origin = 2 * head + lane_index();
                const bool active = origin / 2 < level_end;
                const u32 images = table.images_of(active ? load(origin / 2) : 0);
                const u32 image = origin % 2 ? images >> 16 : images & 0xffff;
                if (const u32 singles = __ballot_sync(ALL_LANES, active && is_single_state(image)))
                    return {length, 2 * head + __ffs(singles) - 1};
                tail += enqueue_if_new(active, image, origin, tail);
            }
        }
        return {NO_RESET_WORD, 0};
    }

  private:
    __device__ void begin(u32 all_states) {
        __syncwarp();
        uint4* const quads = reinterpret_cast<uint4*>(memory.visited);
#pragma unroll
        for (u32 first = 0; first < sizeof memory.visited / sizeof(uint4); first += WARP_SIZE)
            if (first + lane_index() < sizeof memory.visited / sizeof(uint4))
                quads[first + lane_index()] = {};
        __syncwarp();
        if (lane_index() == 0) {
            memory.visited[all_states / 32] = 1u << all_states % 32;
            memory.queue[0] = all_states;
        }
        __syncwarp();
    }

    __device__ u32 load(u32 place) const {
        return place < NEAR_QUEUE ? memory.queue[place] : far_queue[place];
    }

    // Returns how many sets the warp added.
    __device__ u32 enqueue_if_new(bool active, u32 image, u32 origin, u32 tail) {
        // Of the lanes that hold the same image, the lowest has the first word.
        if (IN_ORDER)
            active &= rank_in(__match_any_sync(ALL_LANES, image)) == 0;
        const u32 bit = 1u << image % 32;
        const bool is_new = active && !(atomicOr(&memory.visited[image / 32], bit) & bit);
        const u32 new_lanes = __ballot_sync(ALL_LANES, is_new);
        const u32 place = tail + rank_in(new_lanes);
        if (is_new) {
            if (place < NEAR_QUEUE)
                memory.queue[place] = image;
            else
                far_queue[place] = image;
            if (IN_ORDER)
                origins[place] = origin;
        }
        __syncwarp();
        return __popc(new_lanes);
    }
};
