// A two-letter automaton with at most STATES states. packed.rs is the same on the CPU.
#pragma once
#include "config.cuh"
#include "philox.cuh"

// Stands in for the length of an automaton that has no reset word.
constexpr u32 NO_RESET_WORD = MAX_LENGTH + 1;
constexpr u32 SET_COUNT = 1u << STATES;
constexpr u32 BITMAP_WORDS = (SET_COUNT + 31) / 32;

struct Automaton {
    u64 targets[2]; // for each letter, four bits a state
    u64 states;

    __device__ u32 all_states() const {
        return (1u << states) - 1;
    }

    // Where `state` goes, as a set: under letter 0 in the low half, under letter 1 in the high one.
    __device__ u32 images_of(u32 state) const {
        return 1u << (targets[0] >> 4 * state & 15) | 0x10000u << (targets[1] >> 4 * state & 15);
    }
};

__device__ inline bool is_single_state(u32 set) {
    return (set & (set - 1)) == 0;
}

// The next digit of a binary fraction that is written in base STATES.
__device__ inline u64 take_digit(u32& high, u32& low) {
    const u64 low_product = u64(low) * STATES;
    const u64 product = u64(high) * STATES + (low_product >> 32);
    low = u32(low_product);
    high = u32(product);
    return product >> 32;
}

// Calls `visit(state, target under letter 0, target under letter 1)` for a random automaton.
template <class Visit>
__device__ inline void draw_transitions(u64 seed, u64 index, Visit visit) {
    constexpr u32 TARGETS_PER_DRAW = 8;
    uint4 block;
#pragma unroll
    for (u32 state = 0; state < STATES; state++) {
        if (state % TARGETS_PER_DRAW == 0)
            block = random_block(Stream::Automata, seed, index, state / TARGETS_PER_DRAW);
        visit(state, take_digit(block.x, block.y), take_digit(block.z, block.w));
    }
}

__device__ inline Automaton random_automaton(u64 seed, u64 index) {
    Automaton automaton{{0, 0}, STATES};
    draw_transitions(seed, index, [&](u32 state, u64 first, u64 second) {
        automaton.targets[0] |= first << 4 * state;
        automaton.targets[1] |= second << 4 * state;
    });
    return automaton;
}
