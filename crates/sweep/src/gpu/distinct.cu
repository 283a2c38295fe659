// Notes values in a table, and counts the new ones. histogram/distinct.rs explains the tables.
#include "functions.cuh"

struct Totals {
    u64 count, overflowed;
};

__device__ inline u64 mix(u64 bits) {
    for (u32 round = 0; round < 2; round++)
        bits = (bits ^ bits >> 32) * MIXER;
    return bits ^ bits >> 32;
}

__device__ inline bool set_bit(u32* words, u32 value) {
    const u32 mask = 1u << value % 32;
    return !(words[value / 32] & mask) && !(atomicOr(&words[value / 32], mask) & mask);
}

// Whether `hash` is new. Zero marks a free slot, so it has the word after the slots to itself.
__device__ inline bool insert(u64* words, u64 slots, u64 hash, Totals* totals) {
    if (hash == 0)
        return atomicExch(&words[slots], 1) == 0;
    if (*static_cast<volatile u64*>(&totals->overflowed))
        return false;
    for (u32 probe = 0; probe < MAX_PROBES; probe++) {
        u64* const slot = &words[(hash + probe) & (slots - 1)];
        const u64 seen = *slot, held = seen != 0 ? seen : atomicCAS(slot, 0, hash);
        if (held == 0 || held == hash)
            return held == 0;
    }
    totals->overflowed = 1;
    return false;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    distinct(SWEEP_PARAMETERS, u64* words, u64 slots, u32 slice_bits, u64 prefix, Totals* totals) {
    const Functions functions = SWEEP_FUNCTIONS;
    u32 count = 0;
    functions.for_each_input(first_input, [&](u32 x) {
        const Bits<First> bits = canonical_bits(functions.first(x));
        // Of the lanes that are here with one value, the first speaks for all.
        if (rank_in(__match_any_sync(__activemask(), bits)) > 0)
            return true;
        if constexpr (sizeof(First) == 4)
            count += set_bit(reinterpret_cast<u32*>(words), bits);
        else if (mix(bits) >> 1 >> (63 - slice_bits) == prefix)
            count += insert(words, slots, mix(bits), totals);
        return true;
    });
    const u64 sum = warp_sum(count);
    if (lane_index() == 0)
        atomicAdd(&totals->count, sum);
}
