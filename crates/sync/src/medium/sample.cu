// The reset lengths of random automata, a block to an automaton. cpu.rs is the same search, and
// series.rs draws the same automata.
#include "config.cuh"
#include "philox.cuh"

constexpr u32 NIBBLES = (STATES + 3) / 4;
constexpr u64 ALL_STATES = ~0ull >> (64 - STATES);
constexpr u32 NO_RESET_WORD = MAX_LENGTH + 1, GAVE_UP = MAX_LENGTH + 2;
enum Direction : u32 { FORWARD, BACKWARD };

struct Arguments {
    u64 seed, first_index;
    u64* levels; // three for each block
    u64* totals;
    u32* tickets;
    u32* deferred; // their number, and then the offsets of those that it gave up on
    u32 count;
};

struct BlockMemory {
    // For each four states, where a letter takes their sixteen subsets.
    u64 tables[2][LETTERS][NIBBLES][16];
    u64 remembered[2][REMEMBERED_SETS];
    u64 partners[STATES];
    u8 targets[LETTERS][STATES];
    u32 offset, count, extreme_size;
};

struct Level {
    u64* sets;
    u32 count;
    u32 extreme_size; // of the least image, or of the greatest preimage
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
    for (u32 entry = threadIdx.x; entry < LETTERS * NIBBLES * 16; entry += BLOCK_SIZE) {
        const u32 letter = entry / 16 / NIBBLES, nibble = entry / 16 % NIBBLES;
        const u64 set = u64(entry % 16) << 4 * nibble & ALL_STATES;
        u64 image = 0, preimage = 0;
#pragma unroll
        for (u32 state = 0; state < STATES; state++) {
            const u32 target = memory.targets[letter][state];
            image |= (set >> state & 1) << target;
            preimage |= (set >> target & 1) << state;
        }
        memory.tables[FORWARD][letter][nibble][entry % 16] = image;
        memory.tables[BACKWARD][letter][nibble][entry % 16] = preimage;
    }
    for (u32 slot = threadIdx.x; slot < REMEMBERED_SETS; slot += BLOCK_SIZE)
        memory.remembered[FORWARD][slot] = memory.remembered[BACKWARD][slot] = 0;
}

__device__ inline u64 look_up(const BlockMemory& memory, Direction direction, u32 letter, u64 set) {
    u64 image = 0;
#pragma unroll
    for (u32 nibble = 0; nibble < NIBBLES; nibble++)
        image |= memory.tables[direction][letter][nibble][set >> 4 * nibble & 15];
    return image;
}

// Moves `level` on by one letter. It takes the `spare` memory, and leaves its own there.
template <Direction DIRECTION>
__device__ inline void grow(BlockMemory& memory, Level& level, u64*& spare) {
    if (threadIdx.x == 0) {
        memory.count = 0;
        memory.extreme_size = DIRECTION == FORWARD ? STATES : 0;
    }
    __syncthreads();
    for (u32 task = threadIdx.x; task < level.count * LETTERS; task += BLOCK_SIZE) {
        const u64 set = look_up(memory, DIRECTION, task % LETTERS, level.sets[task / LETTERS]);
        const u32 size = __popcll(set);
        const u32 slot = __umulhi(u32(set * 0x9e3779b97f4a7c15ull >> 32), REMEMBERED_SETS);
        // All single states were there at the start of the backward side.
        if (size <= DIRECTION || atomicExch(&memory.remembered[DIRECTION][slot], set) == set)
            continue;
        spare[atomicAdd(&memory.count, 1)] = set;
        if (DIRECTION == FORWARD)
            atomicMin(&memory.extreme_size, size);
        else
            atomicMax(&memory.extreme_size, size);
    }
    __syncthreads();
    u64* const earlier = level.sets;
    level = {spare, memory.count, memory.extreme_size};
    spare = earlier;
}

// Whether an image lies inside a preimage.
__device__ inline bool meet(const Level& images, const Level& preimages) {
    // A thread holds several preimages, so that it loads each image once for them all.
    constexpr u32 HELD = STATES > 40 ? 8 : 1;
    bool is_inside = false;
    const bool may_fit = images.extreme_size <= preimages.extreme_size;
    for (u32 first = threadIdx.x; may_fit && first < preimages.count; first += HELD * BLOCK_SIZE) {
        u64 outside[HELD];
#pragma unroll
        for (u32 held = 0; held < HELD; held++) {
            const u32 place = first + held * BLOCK_SIZE;
            outside[held] = place < preimages.count ? ~preimages.sets[place] : ALL_STATES;
        }
        for (u32 place = 0; place < images.count; place++) {
            const u64 image = images.sets[place];
            if (__popcll(image) <= preimages.extreme_size)
#pragma unroll
                for (u32 held = 0; held < HELD; held++)
                    is_inside |= (image & outside[held]) == 0;
        }
    }
    return __syncthreads_or(is_inside);
}

// Two states merge if a letter takes them to two that do.
__device__ inline bool merges_all_pairs(BlockMemory& memory) {
    constexpr u32 ROUNDS = (STATES + BLOCK_SIZE - 1) / BLOCK_SIZE;
    for (u32 state = threadIdx.x; state < STATES; state += BLOCK_SIZE)
        memory.partners[state] = 1ull << state;
    bool has_grown = true, has_all = true;
    while (__syncthreads_or(has_grown)) {
        has_grown = false;
        has_all = true;
        for (u32 round = 0; round < ROUNDS; round++) {
            const u32 state = round * BLOCK_SIZE + threadIdx.x;
            u64 partners = 0;
            for (u32 letter = 0; letter < LETTERS && state < STATES; letter++)
                partners |= look_up(memory, BACKWARD, letter,
                                    memory.partners[memory.targets[letter][state]]);
            __syncthreads();
            if (state < STATES) {
                has_grown |= partners != memory.partners[state];
                has_all &= partners == ALL_STATES;
                memory.partners[state] = partners;
            }
            __syncthreads();
        }
    }
    return __syncthreads_and(has_all);
}

// Returns the length, or one of the values that stand in for it.
__device__ inline u32 search(BlockMemory& memory, u64* levels) {
    Level images{levels, 1, STATES}, preimages{levels + WIDEST_LEVEL, STATES, 1};
    u64* spare = levels + 2 * WIDEST_LEVEL;
    if (threadIdx.x == 0)
        images.sets[0] = ALL_STATES;
    for (u32 state = threadIdx.x; state < STATES; state += BLOCK_SIZE)
        preimages.sets[state] = 1ull << state;
    __syncthreads();
    bool may_be_impossible = true;
    for (u32 length = 0; length <= LONGEST_WORD; length++) {
        if (meet(images, preimages))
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
        if (preimages.count < images.count)
            grow<BACKWARD>(memory, preimages, spare);
        else
            grow<FORWARD>(memory, images, spare);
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
