// The reset lengths of random automata, a block to an automaton. cpu.rs is the same search, and
// series.rs draws the same automata.
#include "meeting.cuh"
#include "philox.cuh"

// A set of one word is looked up four states at a time. A larger one is sparse, and goes by its
// members.
constexpr u32 GROUP = WORDS == 1 ? 4 : 1, SUBSETS = WORDS == 1 ? 16 : 1;
constexpr u32 GROUPS = (STATES + GROUP - 1) / GROUP;
constexpr u32 NO_RESET_WORD = MAX_LENGTH + 1, GAVE_UP = MAX_LENGTH + 2;
enum Direction : u32 { FORWARD, BACKWARD };

struct Arguments {
    u64 seed, first_index;
    Set* levels; // three for each block
    u64* totals;
    u32* tickets;
    u32* deferred; // their number, and then the offsets of those that it gave up on
    u32 count;
};

struct BlockMemory {
    // For each group of states, where a letter takes its subsets.
    Set tables[2][LETTERS][GROUPS][SUBSETS];
    Set partners[STATES];
    u64 remembered[2][WORDS == 1 ? REMEMBERED_SETS : 1];
    MeetingMemory meeting;
    u8 targets[LETTERS][STATES];
    u32 offset, count, extreme_size;
};

__device__ inline void draw(BlockMemory& memory, u64 seed, u64 index) {
    constexpr u32 DRAWS = (STATES + TARGETS_PER_DRAW - 1) / TARGETS_PER_DRAW;
    for (u32 task = threadIdx.x; task < LETTERS * DRAWS; task += BLOCK_SIZE) {
        const u32 letter = task / DRAWS, first = task % DRAWS * TARGETS_PER_DRAW;
        const u64 position = u64(letter / 2) << 32 | task % DRAWS;
        const uint4 block = random_block(Stream::Automata, seed, index, position);
        u64 fraction = letter % 2 ? u64(block.z) << 32 | block.w : u64(block.x) << 32 | block.y;
        for (u32 state = first; state < min(STATES, first + TARGETS_PER_DRAW); state++) {
            memory.targets[letter][state] = __umul64hi(fraction, STATES);
            fraction *= STATES;
        }
    }
}

__device__ inline void fill_tables(BlockMemory& memory) {
    for (u32 entry = threadIdx.x; entry < LETTERS * GROUPS * SUBSETS; entry += BLOCK_SIZE) {
        const u32 letter = entry / SUBSETS / GROUPS, group = entry / SUBSETS % GROUPS;
        const Set set = Set::at(GROUP * group, WORDS == 1 ? entry % SUBSETS : 1) & Set::all();
        Set image{}, preimage{};
#pragma unroll
        for (u32 state = 0; state < STATES; state++) {
            const u32 target = memory.targets[letter][state];
            image = image | Set::at(target, set.has(state));
            preimage = preimage | Set::at(state, set.has(target));
        }
        memory.tables[FORWARD][letter][group][entry % SUBSETS] = image;
        memory.tables[BACKWARD][letter][group][entry % SUBSETS] = preimage;
    }
    for (u32 slot = threadIdx.x; WORDS == 1 && slot < REMEMBERED_SETS; slot += BLOCK_SIZE)
        memory.remembered[FORWARD][slot] = memory.remembered[BACKWARD][slot] = 0;
}

__device__ inline Set look_up(const BlockMemory& memory, Direction direction, u32 letter, Set set) {
    Set image{};
    if constexpr (WORDS == 1) {
#pragma unroll
        for (u32 group = 0; group < GROUPS; group++)
            image = image | memory.tables[direction][letter][group][set.words[0] >> 4 * group & 15];
    } else {
        while (!set.is_empty())
            image = image | memory.tables[direction][letter][set.take()][0];
    }
    return image;
}

// Two words cannot be exchanged at once. So there a slot names the task that made its set, under
// some bits of the hash. The slots last for one level, and borrow the memory of the slices.
constexpr u32 TASK_SLOTS = STATES * WARP_SIZE, TASK_MASK = WIDEST_LEVEL - 1, NO_TASK = ~0u;

// Whether `set`, which `successor` makes of `task`, is known to have been met.
template <class Successor>
__device__ inline bool is_repeated(BlockMemory& memory, Direction direction, Set set, u32 task,
                                   Successor successor) {
    const u32 hash = set.hash() >> 32;
    if constexpr (WORDS == 1) {
        u64* const slot = &memory.remembered[direction][__umulhi(hash, REMEMBERED_SETS)];
        return atomicExch(slot, set.words[0]) == set.words[0];
    } else {
        const u32 slot = __umulhi(hash, TASK_SLOTS), tag = hash * WIDEST_LEVEL >> 1 & ~TASK_MASK;
        const u32 earlier =
            atomicExch(&memory.meeting.slices[slot / WARP_SIZE][slot % WARP_SIZE], tag | task);
        return (earlier & ~TASK_MASK) == tag && successor(earlier & TASK_MASK) == set;
    }
}

// Moves `level` on by one letter, and keeps only the states `within` these. It takes the `spare`
// memory, and leaves its own there.
template <Direction DIRECTION>
__device__ inline void grow(BlockMemory& memory, Level& level, Set within, Set*& spare) {
    if (threadIdx.x == 0) {
        memory.count = 0;
        memory.extreme_size = DIRECTION == FORWARD ? STATES : 0;
    }
    for (u32 slot = threadIdx.x; WORDS > 1 && slot < TASK_SLOTS; slot += BLOCK_SIZE)
        memory.meeting.slices[slot / WARP_SIZE][slot % WARP_SIZE] = NO_TASK;
    __syncthreads();
    const auto successor = [&](u32 task) {
        return look_up(memory, DIRECTION, task % LETTERS, level.sets[task / LETTERS]) & within;
    };
    for (u32 task = threadIdx.x; task < level.count * LETTERS; task += BLOCK_SIZE) {
        const Set set = successor(task);
        const u32 size = set.size();
        // All single states were there at the start of the backward side.
        if (size <= DIRECTION || is_repeated(memory, DIRECTION, set, task, successor))
            continue;
        spare[atomicAdd(&memory.count, 1)] = set;
        if (DIRECTION == FORWARD)
            atomicMin(&memory.extreme_size, size);
        else
            atomicMax(&memory.extreme_size, size);
    }
    __syncthreads();
    Set* const earlier = level.sets;
    level = {spare, memory.count, memory.extreme_size};
    spare = earlier;
}

// Two states merge if a letter takes them to two that do.
__device__ inline bool merges_all_pairs(BlockMemory& memory) {
    constexpr u32 ROUNDS = (STATES + BLOCK_SIZE - 1) / BLOCK_SIZE;
    for (u32 state = threadIdx.x; state < STATES; state += BLOCK_SIZE)
        memory.partners[state] = Set::at(state);
    bool has_grown = true, has_all = true;
    while (__syncthreads_or(has_grown)) {
        has_grown = false;
        has_all = true;
        for (u32 round = 0; round < ROUNDS; round++) {
            const u32 state = round * BLOCK_SIZE + threadIdx.x;
            Set partners{};
            for (u32 letter = 0; letter < LETTERS && state < STATES; letter++)
                partners = partners | look_up(memory, BACKWARD, letter,
                                              memory.partners[memory.targets[letter][state]]);
            __syncthreads();
            if (state < STATES) {
                has_grown |= !(partners == memory.partners[state]);
                has_all &= partners == Set::all();
                memory.partners[state] = partners;
            }
            __syncthreads();
        }
    }
    return __syncthreads_and(has_all);
}

// Returns the length, or one of the values that stand in for it.
__device__ inline u32 search(BlockMemory& memory, Set* levels) {
    Level images{levels, 1, STATES}, preimages{levels + WIDEST_LEVEL, STATES, 1};
    Set* spare = levels + 2 * WIDEST_LEVEL;
    if (threadIdx.x == 0)
        images.sets[0] = Set::all();
    for (u32 state = threadIdx.x; state < STATES; state += BLOCK_SIZE)
        preimages.sets[state] = Set::at(state);
    __syncthreads();
    // The states that some image still holds. No others matter in a preimage.
    Set occupied = Set::all();
    bool is_shrinking = true, may_be_impossible = true;
    for (u32 length = 0; length <= LONGEST_WORD; length++) {
        if (meet(memory.meeting, images, preimages, spare))
            return length;
        const u32 narrower = min(images.count, preimages.count);
        if (narrower == 0)
            return NO_RESET_WORD;
        if (may_be_impossible && 4 * narrower > STATES * STATES) {
            if (!merges_all_pairs(memory))
                return NO_RESET_WORD;
            may_be_impossible = false;
        }
        if (narrower * LETTERS > WIDEST_LEVEL)
            break;
        if (preimages.count < images.count) {
            grow<BACKWARD>(memory, preimages, occupied, spare);
            continue;
        }
        grow<FORWARD>(memory, images, Set::all(), spare);
        if (is_shrinking) {
            Set later{};
            for (u32 letter = 0; letter < LETTERS; letter++)
                later = later | look_up(memory, FORWARD, letter, occupied);
            is_shrinking = !(later == occupied);
            occupied = later;
        }
    }
    return merges_all_pairs(memory) ? GAVE_UP : NO_RESET_WORD;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) sample_by_blocks(const Arguments job) {
    __shared__ BlockMemory memory;
    while (true) {
        if (threadIdx.x == 0)
            memory.offset = atomicAdd(job.tickets, 1);
        __syncthreads();
        const u32 offset = memory.offset;
        if (offset >= job.count)
            return;
        draw(memory, job.seed, job.first_index + offset);
        __syncthreads();
        fill_tables(memory);
        const u32 length = search(memory, job.levels + u64(blockIdx.x) * 3 * WIDEST_LEVEL);
        if (threadIdx.x == 0 && length == GAVE_UP)
            job.deferred[1 + atomicAdd(job.deferred, 1)] = offset;
        else if (threadIdx.x == 0)
            atomicAdd(&job.totals[length], 1ull);
    }
}
