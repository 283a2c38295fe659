// Which automata a census counts. population.rs is the same on the CPU.
#pragma once
#include "maps.cuh"

using Letters = u64[LETTERS];

__device__ inline bool is_basic(const Letters& letters) {
    constexpr u64 IDENTITY = 0xfedcba9876543210ull & ~0ull >> (64 - 4 * STATES);
    bool holds = true;
#pragma unroll
    for (u32 letter = 0; letter < LETTERS; letter++) {
        holds &= letters[letter] != IDENTITY;
#pragma unroll
        for (u32 later = letter + 1; later < LETTERS; later++)
            holds &= letters[letter] != letters[later];
    }
    return holds;
}

__device__ inline bool is_strongly_connected(const Letters& letters) {
    // The states that state 0 leads to, and those that lead to it.
    u32 reached = 1, reaching = 1, before;
    do {
        before = reached + reaching;
#pragma unroll
        for (u32 state = 0; state < STATES; state++) {
            u32 targets = 0;
#pragma unroll
            for (u32 letter = 0; letter < LETTERS; letter++)
                targets |= 1u << target_of(letters[letter], state);
            reached |= reached >> state & 1 ? targets : 0;
            reaching |= reaching & targets ? 1u << state : 0;
        }
    } while (reached + reaching != before);
    return (reached & reaching) == ALL_STATES;
}

__device__ inline bool resets_without(u32 dropped, const Letters& letters) {
    if constexpr (LETTERS == 2) {
        u32 set = ALL_STATES;
        for (u32 step = 1; step < STATES; step++)
            set = image_of(dropped == 0 ? letters[1] : letters[0], set);
        return is_single_state(set);
    } else {
        // A byte for each state, with those that it merges with. Two merge if their targets do.
        static_assert(LETTERS <= 2 || STATES <= 8);
        u64 partners = 0x8040201008040201ull, before;
        do {
            before = partners;
#pragma unroll
            for (u32 letter = 0; letter < LETTERS; letter++)
                for (u32 one = 0; one < STATES && letter != dropped; one++) {
                    const u32 of_target = partners >> 8 * target_of(letters[letter], one);
#pragma unroll
                    for (u32 other = 0; other < STATES; other++)
                        partners |= u64(of_target >> target_of(letters[letter], other) & 1)
                                    << (8 * one + other);
                }
        } while (partners != before);
        return __popcll(partners) == STATES * STATES + 8 - STATES;
    }
}

// Whether the automaton with these letters counts, whatever its length.
__device__ inline bool is_admitted(const Letters& letters) {
    if ((BASIC && !is_basic(letters)) || (STRONGLY_CONNECTED && !is_strongly_connected(letters)))
        return false;
    for (u32 dropped = 0; IRREDUCIBLE && dropped < LETTERS; dropped++)
        if (resets_without(dropped, letters))
            return false;
    return true;
}
