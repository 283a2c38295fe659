// Automata with any number of letters. A block takes a segment of a row, and a thread one last
// letter at a time. catalogue.rs and cpu.rs are the same on the CPU.
#include "population.cuh"

constexpr u32 LAST = LETTERS - 1;
// No reset word of seven states is this long, so its slot stands for none.
constexpr u32 SLOTS = 64, NONE = SLOTS - 1;

struct Entry {
    u32 shape, map, to_first;
};

struct Segment {
    u32 first_last, end_last, first_symmetry, end_symmetry;
    Entry letters[LETTERS]; // the last is not used
};

struct Notes {
    u32 listed, greatest_length;
};

struct Arguments {
    const Entry* entries;
    const u32* symmetries;
    const Segment* segments;
    u64* usual_counts; // of the automata that have the usual weight
    u64* other_weights;
    Notes* notes;
    u64* listed;          // each with its segment, its last letter's place and its length
    u32 shortest_counted; // 0 counts those without a word too, and any other is one more
    u32 shortest_listed;
    u32 known_length; // some automaton before these has it
};

// A bit for each set of states.
struct Level {
    u64 low, high;

    __device__ void add(u32 set) {
        low |= STATES < 7 || set < 64 ? 1ull << set % 64 : 0;
        high |= STATES < 7 || set < 64 ? 0 : 1ull << set % 64;
    }

    __device__ bool is_empty() const {
        return low == 0 && (STATES < 7 || high == 0);
    }

    __device__ bool has_single_state() const {
        return (low & 0x100010116ull) != 0 || (STATES == 7 && (high & 1) != 0);
    }

    __device__ u32 take() {
        const bool is_low = STATES < 7 || low != 0;
        const u32 set = is_low ? __ffsll(low) - 1 : __ffsll(high) + 63;
        high &= is_low ? high : high - 1;
        low &= low - 1;
        return set;
    }
};

__device__ inline u32 reset_length(const Level* successors, u32 last) {
    u32 state_images[STATES];
#pragma unroll
    for (u32 state = 0; state < STATES; state++)
        state_images[state] = 1u << target_of(last, state);
    Level level{}, next{}, visited{};
    level.add(ALL_STATES);
    if (STATES == 1)
        return 0;
    // One loop for all levels, so that lanes do not wait for each other at the end of each.
    for (u32 length = 1;;) {
        const u32 set = level.take();
        next.add(union_of(state_images, set));
        next = {next.low | successors[set].low, STATES < 7 ? 0 : next.high | successors[set].high};
        if (next.has_single_state())
            return length;
        if (level.is_empty()) {
            level = {next.low & ~visited.low, next.high & ~visited.high};
            visited = next;
            length++;
            if (level.is_empty())
                return NONE;
        }
    }
}

// `map` with each state called as the permutation `names` says.
__device__ inline u32 renamed(u32 map, u32 names) {
    u32 result = 0;
#pragma unroll
    for (u32 state = 0; state < STATES; state++)
        result |= target_of(names, target_of(map, state)) << 4 * target_of(names, state);
    return result;
}

__device__ inline u32 composed(u32 first, u32 then) {
    u32 result = 0;
#pragma unroll
    for (u32 state = 0; state < STATES; state++)
        result |= target_of(then, target_of(first, state)) << 4 * state;
    return result;
}

struct Symmetries {
    u32 of_set, of_each;
};

// Negative if `names` make the sorted tuple less. Otherwise they are counted if they keep it.
__device__ inline i32 compare_renamed(const Entry (&letters)[LETTERS], u32 names,
                                      Symmetries& found) {
    u64 keys[LETTERS];
    bool keeps_each = true;
#pragma unroll
    for (u32 letter = 0; letter < LETTERS; letter++) {
        const u32 map = renamed(letters[letter].map, names);
        keeps_each &= map == letters[letter].map;
        keys[letter] = u64(letters[letter].shape) << 32 | map;
#pragma unroll
        for (u32 place = letter; place > 0; place--) {
            const u64 lesser = min(keys[place - 1], keys[place]);
            keys[place] = max(keys[place - 1], keys[place]);
            keys[place - 1] = lesser;
        }
    }
    // Sorting leaves each shape where it was.
    i32 order = 0;
#pragma unroll
    for (u32 letter = 0; letter < LETTERS; letter++)
        order = order != 0 ? order : i32(keys[letter]) - i32(letters[letter].map);
    found.of_set += order == 0;
    found.of_each += keeps_each;
    return order;
}

// The symmetries of the tuple, or none at all if a renaming makes it a lesser one.
__device__ inline Symmetries symmetries_if_least(const Entry (&letters)[LETTERS], const u32* first,
                                                 const u32* end) {
    // The first of the first letter's symmetries is the identity.
    Symmetries found{1, 1};
#pragma unroll
    for (u32 leader = 0; leader < LETTERS; leader++) {
        const bool is_repeated =
            leader > 0 && letters[leader].map == letters[max(leader, 1u) - 1].map;
        if (letters[leader].shape != letters[0].shape || is_repeated)
            continue;
        for (const u32* symmetry = first + (leader == 0); symmetry < end; symmetry++)
            if (compare_renamed(letters, composed(letters[leader].to_first, *symmetry), found) < 0)
                return {0, 0};
    }
    return found;
}

// The ways to exchange equal letters.
__device__ inline u32 repeats_of(const Letters& maps) {
    u32 repeats = 1, run = 1;
#pragma unroll
    for (u32 letter = 1; letter < LETTERS; letter++) {
        run = maps[letter] == maps[letter - 1] ? run + 1 : 1;
        repeats *= run;
    }
    return repeats;
}

__device__ inline void count(const Arguments& job, u32* usual_counts, u32 length, u32 repeats,
                             Symmetries symmetries) {
    const u32 kept = COUNTS_TABLES ? 1 : symmetries.of_each;
    if (COUNTS_CLASSES || (repeats == 1 && symmetries.of_set == kept))
        atomicAdd(&usual_counts[length], 1u);
    else
        atomicAdd(&job.other_weights[length == NONE ? NO_RESET_WORD : length],
                  USUAL_WEIGHT / repeats * kept / symmetries.of_set);
}

__device__ inline void list_if_slow(const Arguments& job, u32 last, u32 length) {
    const bool is_slowest =
        length >= job.known_length && atomicMax(&job.notes->greatest_length, length) <= length;
    if (is_slowest || length >= job.shortest_listed)
        job.listed[atomicAdd(&job.notes->listed, 1u)] = u64(blockIdx.x) << 32 | last << 8 | length;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) count_tuples(const Arguments job) {
    __shared__ Level successors[SET_COUNT];
    __shared__ u32 usual_counts[SLOTS];
    Segment segment = job.segments[blockIdx.x];
    for (u32 set = threadIdx.x; set < SET_COUNT; set += BLOCK_SIZE) {
        Level images{};
#pragma unroll
        for (u32 letter = 0; letter + 1 < LETTERS; letter++)
            images.add(image_of(segment.letters[letter].map, set));
        successors[set] = images;
    }
    for (u32 slot = threadIdx.x; slot < SLOTS; slot += BLOCK_SIZE)
        usual_counts[slot] = 0;
    __syncthreads();
    for (u32 last = segment.first_last + threadIdx.x; last < segment.end_last; last += BLOCK_SIZE) {
        segment.letters[LAST] = job.entries[last];
        const u32 length = reset_length(successors, segment.letters[LAST].map);
        if ((length + 1) % SLOTS < job.shortest_counted)
            continue;
        Letters maps;
#pragma unroll
        for (u32 letter = 0; letter < LETTERS; letter++)
            maps[letter] = segment.letters[letter].map;
        const Symmetries symmetries =
            symmetries_if_least(segment.letters, job.symmetries + segment.first_symmetry,
                                job.symmetries + segment.end_symmetry);
        if (symmetries.of_set == 0 || !is_admitted(maps))
            continue;
        count(job, usual_counts, length, repeats_of(maps), symmetries);
        if (length != NONE)
            list_if_slow(job, last, length);
    }
    __syncthreads();
    for (u32 slot = threadIdx.x; slot < SLOTS; slot += BLOCK_SIZE)
        if (usual_counts[slot] > 0)
            atomicAdd(&job.usual_counts[slot == NONE ? NO_RESET_WORD : slot],
                      u64(usual_counts[slot]));
}
