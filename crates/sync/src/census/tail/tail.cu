// Filling in the second letter of a tail's automata, a state in each launch and a partial letter
// in each thread. cpu.rs has the same rules.
#include "maps.cuh"

constexpr u32 BLOCK_SIZE = 64;
// A node is a partial second letter, with the place of its first letter above it.
constexpr u32 FIRST_SHIFT = 48;

struct FirstLetter {
    u64 map;
    u32 cyclic; // more than any letter has, if no second letter could make it slow
    u32 first_renaming, end_renaming, padding;
};

struct Arguments {
    const FirstLetter* firsts;
    const Renaming* renamings;
    const u64* parents; // null for the nodes of the indices themselves
    u64* survivors;
    u32* survivor_count;
    u64 first_index;
    u32 count, defined;
};

// The threads' words are interleaved, so that each has a bank to itself.
struct BlockMemory {
    u32 visited[BITMAP_WORDS][BLOCK_SIZE];
    u16 queue[NODE_QUEUE][BLOCK_SIZE];
};

// Both letters at once: the first's images in the low half, and the second's in the high one.
class PartialAutomaton {
    u32 state_images[STATES];

  public:
    __device__ PartialAutomaton(u64 first, u64 second, u32 defined) {
#pragma unroll
        for (u32 state = 0; state < STATES; state++)
            state_images[state] = 1u << target_of(first, state) |
                                  (state < defined ? 0x10000u << target_of(second, state) : 0);
    }

    __device__ u32 images_of(u32 set) const {
        return union_of(state_images, set);
    }

    __device__ bool has_sink() const {
        bool found = false;
#pragma unroll
        for (u32 state = 0; state < STATES; state++)
            found |= state_images[state] == 0x10001u << state;
        return found;
    }
};

__device__ inline u64 node_of_index(u64 index) {
    u64 node = index % FIRST_LETTERS << FIRST_SHIFT;
    u32 digits = index / FIRST_LETTERS;
#pragma unroll
    for (u32 state = 0; state + 1 <= GIVEN_TARGETS; state++, digits /= STATES)
        node |= u64(digits % STATES) << 4 * state;
    return node;
}

// Whether `renaming` makes the targets so far less.
__device__ inline bool is_lessened(Renaming renaming, u64 second, u32 defined) {
    for (u32 state = 0; state < defined && target_of(renaming.backward, state) < defined; state++)
        if (const i32 order = renamed_target(renaming, second, state) - target_of(second, state))
            return order < 0;
    return false;
}

// The states that the second letter has on its cycles, and the longest path into each that it
// lacks.
__device__ inline u32 most_cyclic(const PartialAutomaton& automaton, u32 defined) {
    u32 set = ALL_STATES, on_paths = 0;
    for (u32 image; (image = automaton.images_of(set) >> 16) != set; set = image)
        on_paths += __popc(set >> defined);
    return on_paths + __popc(set);
}

// Breadth-first search through the words that use only defined transitions. It drops the sets that
// its queue has no room for, and then leaves a complete automaton to the host.
__device__ inline bool may_be_slow(BlockMemory& memory, const PartialAutomaton& automaton,
                                   u32 defined) {
#pragma unroll
    for (u32 word = 0; word < BITMAP_WORDS; word++)
        memory.visited[word][threadIdx.x] = 0;
    memory.queue[0][threadIdx.x] = ALL_STATES;
    u32 head = 0, tail = 1, level_end = 1, length = 1;
    bool has_dropped = false;
    while (head < tail) {
        const u32 set = memory.queue[head++ % NODE_QUEUE][threadIdx.x];
        const u32 images = automaton.images_of(set);
        // Where the second letter is not defined, the first is simply tried again.
        const u32 both[] = {images & 0xffff, set >> defined == 0 ? images >> 16 : images & 0xffff};
        const u32 least = min(__popc(both[0]), __popc(both[1]));
        if (length < (DEADLINES >> 8 * min(least - 1, 7u) & 255))
            return false;
        if (least == 1)
            return true;
        const bool has_room = tail - head <= NODE_QUEUE - 2;
        has_dropped |= !has_room;
#pragma unroll
        for (u32 letter = 0; letter < 2 && has_room; letter++) {
            u32& word = memory.visited[both[letter] / 32][threadIdx.x];
            const u32 before = word, bit = 1u << both[letter] % 32;
            word = before | bit;
            memory.queue[tail % NODE_QUEUE][threadIdx.x] = both[letter];
            tail += (before & bit) == 0;
        }
        if (head == level_end) {
            level_end = tail;
            length++;
        }
    }
    return defined < STATES || has_dropped;
}

__device__ inline bool survives(BlockMemory& memory, const Arguments& job, u64 node) {
    const FirstLetter first = job.firsts[node >> FIRST_SHIFT];
    const PartialAutomaton automaton(first.map, node, job.defined);
    if (RULES_OUT_SINKS && automaton.has_sink())
        return false;
    if (most_cyclic(automaton, job.defined) < first.cyclic)
        return false;
    for (u32 place = first.first_renaming; place < first.end_renaming; place++)
        if (is_lessened(job.renamings[place], node, job.defined))
            return false;
    return may_be_slow(memory, automaton, job.defined);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) prune(const Arguments job) {
    __shared__ BlockMemory memory;
    const u32 offset = thread_index();
    u64 node = 0;
    if (offset < job.count && job.parents == nullptr)
        node = node_of_index(job.first_index + offset);
    else if (offset < job.count)
        node = job.parents[offset / STATES] | u64(offset % STATES) << 4 * (job.defined - 1);
    const bool is_kept = offset < job.count && survives(memory, job, node);
    const u32 kept = __ballot_sync(ALL_LANES, is_kept);
    const u32 start =
        lane_index() == 0 && kept != 0 ? atomicAdd(job.survivor_count, __popc(kept)) : 0;
    const u32 place = __shfl_sync(ALL_LANES, start, 0) + rank_in(kept);
    if (is_kept)
        job.survivors[place] = node;
}
