// Breadth-first search of one automaton by a whole warp. It has room for every set of states.
#pragma once
#include "automaton.cuh"

// Most searches fit in this much of the queue, which is in shared memory.
constexpr u32 NEAR_QUEUE = SET_COUNT < 512 ? SET_COUNT : 512;

struct alignas(16) WarpMemory {
    u32 visited[BITMAP_WORDS < 4 ? 4 : BITMAP_WORDS];
    u16 queue[NEAR_QUEUE];
};

// An origin is the place in the queue of a set's parent times the number of letters, plus the
// letter.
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

    template <class Automaton>
    __device__ Found run(const Automaton& automaton) {
        if (automaton.states == 1)
            return {0, 0};
        begin((1u << automaton.states) - 1);
        const u32 letters = automaton.letters;
        u32 head = 0, tail = 1;
        for (u32 length = 1; head < tail; length++) {
            // A lane takes one set of the level under one letter.
            const u32 end = tail * letters;
            u32 first = head * letters;
            for (head = tail; first < end; first += WARP_SIZE) {
                const u32 origin = first + lane_index();
                const bool active = origin < end;
                const u32 image =
                    automaton.image_of(active ? load(origin / letters) : 0, origin % letters);
                if (const u32 singles = __ballot_sync(ALL_LANES, active && is_single_state(image)))
                    return {length, first + __ffs(singles) - 1};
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
