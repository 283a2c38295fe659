// Breadth-first search of one automaton by one lane, a set at a time, with a short queue.
#pragma once
#include "automaton.cuh"

// Stands in for the length when the search is too large for a lane.
constexpr u32 GAVE_UP = NO_RESET_WORD + 1;
constexpr u32 STILL_SEARCHING = GAVE_UP + 1;

// With many states a lane only remembers some of its sets, a byte each. A set that it has forgotten
// is searched again, which costs time but no letter.
constexpr bool FORGETS = SET_COUNT > 8 * REMEMBERED_SETS;
constexpr u32 VISITED_WORDS = FORGETS ? REMEMBERED_SETS / 4 : BITMAP_WORDS;
// Such a search could go round in circles, so it is given up at this length.
constexpr u32 LONGEST_IF_FORGETFUL = 2 * STATES;

// The lanes' words are interleaved, so that each lane has a bank to itself.
struct alignas(16) LaneMemory {
    u32 visited[VISITED_WORDS][WARP_SIZE];
    u16 queue[LANE_QUEUE][WARP_SIZE]; // a ring of the sets that are still to be mapped
};

class LaneSearch {
    LaneMemory& memory;
    u32 state_images[STATES];
    u32 head, tail, level_end, length;

  public:
    __device__ explicit LaneSearch(LaneMemory& memory) : memory(memory) {}

    template <class Supply>
    __device__ void begin(const Supply& supply, u32 offset) {
        supply.draw(offset, [&](u32 state, u32 first, u32 second) {
            state_images[state] = 1u << first | 0x10000u << second;
        });
#pragma unroll
        for (u32 word = 0; word < VISITED_WORDS; word++)
            memory.visited[word][lane_index()] = 0;
        visit(SET_COUNT - 1);
        memory.queue[0][lane_index()] = SET_COUNT - 1;
        head = 0;
        tail = level_end = length = 1;
    }

    // Maps the next set. Returns the length, or one of the values that stand in for it.
    __device__ u32 advance() {
        const u32 set = memory.queue[head++ % LANE_QUEUE][lane_index()];
        const u32 images = union_of(state_images, set);
        enqueue_if_new(images & 0xffff);
        enqueue_if_new(images >> 16);

        const bool is_too_large =
            tail - head >= LANE_QUEUE - 1 || (FORGETS && length >= LONGEST_IF_FORGETFUL);
        u32 outcome = is_too_large ? GAVE_UP : STILL_SEARCHING;
        if (head == tail)
            outcome = NO_RESET_WORD;
        if (is_single_state(images & 0xffff) || is_single_state(images >> 16))
            outcome = STATES == 1 ? 0 : length;
        if (head == level_end) {
            level_end = tail;
            length++;
        }
        return outcome;
    }

  private:
    // Returns whether the set seems new.
    __device__ bool visit(u32 set) {
        if constexpr (FORGETS) {
            // The slot and the byte together tell the set.
            const u32 byte = set / REMEMBERED_SETS + 1;
            const u32 slot = (set + byte * 37) % REMEMBERED_SETS;
            u8& known = reinterpret_cast<u8*>(&memory.visited[slot / 4][lane_index()])[slot % 4];
            const bool is_new = known != byte;
            known = byte;
            return is_new;
        } else {
            u32& word = memory.visited[set / 32][lane_index()];
            const u32 before = word;
            word = before | 1u << set % 32;
            return (before >> set % 32 & 1) == 0;
        }
    }

    __device__ void enqueue_if_new(u32 set) {
        const bool is_new = visit(set);
        memory.queue[tail % LANE_QUEUE][lane_index()] = set;
        tail += is_new;
    }
};
