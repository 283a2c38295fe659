// Notes values in a table, and counts the new ones. tally/distinct.rs explains the tables.
#include "functions.cuh"

struct Totals {
    u64 count;
    // Inverted, so that it can start as zero.
    u64 least_repeated;
    u64 overflowed;
};

struct Arguments {
    Functions functions;
    u64* words;
    u64 slots;
    u32 slice_bits;
    u64 slice_prefix;
    Totals* totals;
};

__device__ inline Bits<First> distinct_bits(const Functions& functions, u32 x) {
    return canonical_bits(functions.first(x)) & Bits<First>(MASK);
}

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
        const u64 seen = *slot;
        const u64 held = seen != 0 ? seen : atomicCAS(slot, 0, hash);
        if (held == 0 || held == hash)
            return held == 0;
    }
    totals->overflowed = 1;
    return false;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) distinct(const Arguments job) {
    u32 count = 0;
    u64 least_repeated = ~0ull;
    job.functions.for_each_input([&](u32 x) {
        const Bits<First> bits = distinct_bits(job.functions, x);
        // Of the lanes that are here with one value, the first speaks for all.
        bool is_new = rank_in(__match_any_sync(__activemask(), bits)) == 0;
        if constexpr (sizeof(First) == 4)
            is_new = is_new && set_bit(reinterpret_cast<u32*>(job.words), bits);
        else if (mix(bits) >> 1 >> (63 - job.slice_bits) == job.slice_prefix)
            is_new = is_new && insert(job.words, job.slots, mix(bits), job.totals);
        else
            return true;
        count += is_new;
        if (!is_new)
            least_repeated = min(least_repeated, u64(bits));
        return true;
    });
    const u64 sum = warp_sum(count);
    const u64 inverted = warp_max(~least_repeated);
    if (lane_index() == 0) {
        atomicAdd(&job.totals->count, sum);
        atomicMax(&job.totals->least_repeated, inverted);
    }
}

struct Search {
    Functions functions;
    u64 bits;
    u64* total;
};

// Marks the first input whose value has the bits.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) find(const Search job) {
    Marked found;
    job.functions.for_each_input([&](u32 x) {
        found.note(distinct_bits(job.functions, x) == job.bits, x);
        return found.count == 0;
    });
    found.add_to(job.total);
}
