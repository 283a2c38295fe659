// Breadth-first search of one automaton by one lane, a set at a time, with a short queue.
#pragma once
#include "automaton.cuh"

// Stands in for the length when the queue has run out of room.
constexpr u32 QUEUE_FULL = NO_RESET_WORD + 1;
constexpr u32 STILL_SEARCHING = QUEUE_FULL + 1;

// The lanes' words are interleaved, so that each lane has a bank to itself.
struct alignas(16) LaneMemory {
    u32 visited[BITMAP_WORDS][WARP_SIZE];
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
        constexpr u32 ALL_STATES = SET_COUNT - 1;
#pragma unroll
        for (u32 word = 0; word < BITMAP_WORDS; word++)
            memory.visited[word][lane_index()] =
                word == ALL_STATES / 32 ? 1u << ALL_STATES % 32 : 0;
        memory.queue[0][lane_index()] = ALL_STATES;
        head = 0;
        tail = level_end = length = 1;
    }

    // Maps the next set. Returns the length, or one of the values that stand in for it.
    __device__ u32 advance() {
        const u32 set = memory.queue[head++ % LANE_QUEUE][lane_index()];
        // Two chains of dependent instructions are half as long as one.
        u32 halves[2] = {};
#pragma unroll
        for (u32 state = 0; state < STATES; state++)
            if (set >> state & 1)
                halves[state % 2] |= state_images[state];
        const u32 images = halves[0] | halves[1];
        enqueue_if_new(images & 0xffff);
        enqueue_if_new(images >> 16);

        u32 outcome = tail - head >= LANE_QUEUE - 1 ? QUEUE_FULL : STILL_SEARCHING;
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
    __device__ void enqueue_if_new(u32 set) {
        u32& word = memory.visited[set / 32][lane_index()];
        const u32 before = word, after = before | 1u << set % 32;
        word = after;
        memory.queue[tail % LANE_QUEUE][lane_index()] = set;
        tail += after != before;
    }
};
