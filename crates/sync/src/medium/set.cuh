// A set of states in one or two words.
#pragma once
#include "config.cuh"

constexpr u32 WORDS = (STATES + 63) / 64;

// No index into the words is left for run time, so that they stay in registers.
struct alignas(8 * WORDS) Set {
    u64 words[WORDS];

    template <class Word>
    __device__ static Set of(Word word) {
        Set set;
#pragma unroll
        for (u32 place = 0; place < WORDS; place++)
            set.words[place] = word(place);
        return set;
    }

    __device__ static Set all() {
        return of(
            [](u32 place) { return place + 1 < WORDS ? ~0ull : ~0ull >> (64 * WORDS - STATES); });
    }

    // The states from `first` on that `bits` has. They lie in one word.
    __device__ static Set at(u32 first, u64 bits = 1) {
        return of([&](u32 place) { return first / 64 == place ? bits << first % 64 : 0; });
    }

    __device__ Set operator|(Set other) const {
        return of([&](u32 place) { return words[place] | other.words[place]; });
    }

    __device__ Set operator&(Set other) const {
        return of([&](u32 place) { return words[place] & other.words[place]; });
    }

    __device__ Set operator~() const {
        return of([&](u32 place) { return ~words[place]; });
    }

    __device__ bool operator==(Set other) const {
        return words[0] == other.words[0] && words[WORDS - 1] == other.words[WORDS - 1];
    }

    __device__ bool is_empty() const {
        return (words[0] | words[WORDS - 1]) == 0;
    }

    __device__ u32 has(u32 state) const {
        return (state < 64 ? words[0] : words[WORDS - 1]) >> state % 64 & 1;
    }

    __device__ u32 size() const {
        return __popcll(words[0]) + (WORDS > 1 ? __popcll(words[WORDS - 1]) : 0);
    }

    // Removes the lowest member, which it must have.
    __device__ u32 take() {
        const bool is_low = WORDS == 1 || words[0] != 0;
        const u64 word = is_low ? words[0] : words[WORDS - 1], rest = word & (word - 1);
        words[WORDS - 1] = is_low ? words[WORDS - 1] : rest;
        words[0] = is_low ? rest : words[0];
        return __ffsll(word) - 1 + (is_low ? 0 : 64);
    }

    __device__ u64 hash() const {
        const u64 mixed = words[0] * 0x9e3779b97f4a7c15ull;
        return WORDS == 1 ? mixed : (mixed ^ words[WORDS - 1]) * 0x9e3779b97f4a7c15ull;
    }
};
