// Sets of at most STATES states, and the automata that a warp can map them by.
#pragma once
#include "config.cuh"

// Stands in for the length of an automaton that has no reset word.
constexpr u32 NO_RESET_WORD = MAX_LENGTH + 1;
constexpr u32 SET_COUNT = 1u << STATES;
constexpr u32 BITMAP_WORDS = (SET_COUNT + 31) / 32;

__device__ inline bool is_single_state(u32 set) {
    return (set & (set - 1)) == 0;
}

// A map has four bits a state.
__device__ inline u32 target_of(u64 map, u32 state) {
    return map >> 4 * state & 15;
}

// The union of what `state_images` has for the states of `set`.
__device__ inline u32 union_of(const u32 (&state_images)[STATES], u32 set) {
    // Two chains of dependent instructions are half as long as one.
    u32 halves[2] = {};
#pragma unroll
    for (u32 state = 0; state < STATES; state++) {
#ifdef __CUDA_ARCH__
        // One instruction then makes seven predicates. Left alone, the compiler builds a mask for
        // each state with two shifts.
        asm("{ .reg .pred member; setp.ne.u32 member, %1, 0; @member or.b32 %0, %0, %2; }"
            : "+r"(halves[state % 2])
            : "r"(set & 1u << state), "r"(state_images[state]));
#else
        halves[state % 2] |= set >> state & 1 ? state_images[state] : 0;
#endif
    }
    return halves[0] | halves[1];
}

// It looks up five of a set's bits at a time in the lanes' registers, so all lanes must ask
// together.
class TwoLetters {
    static constexpr u32 PARTS = (STATES + 4) / 5;
    u32 parts[PARTS] = {}; // under letter 0 in the low half, under letter 1 in the high one

  public:
    static constexpr u32 letters = 2, states = STATES;

    __device__ TwoLetters(u64 first, u64 second) {
        const u32 own = 1u << target_of(first, lane_index() % 16) |
                        0x10000u << target_of(second, lane_index() % 16);
#pragma unroll
        for (u32 state = 0; state < STATES; state++) {
            const u32 images = __shfl_sync(ALL_LANES, own, state);
            if (lane_index() >> state % 5 & 1)
                parts[state / 5] |= images;
        }
    }

    __device__ u32 image_of(u32 set, u32 letter) const {
        u32 images = 0;
#pragma unroll
        for (u32 part = 0; part < PARTS; part++)
            images |= __shfl_sync(ALL_LANES, parts[part], set >> 5 * part);
        return letter ? images >> 16 : images & 0xffff;
    }
};

struct ManyLetters {
    const u64* maps;
    u32 letters, states;

    __device__ u32 image_of(u32 set, u32 letter) const {
        const u64 map = maps[letter];
        u32 image = 0;
#pragma unroll
        for (u32 state = 0; state < STATES; state++)
            image |= (set >> state & 1) << target_of(map, state);
        return image;
    }
};
