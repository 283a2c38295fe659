// Which inner sets lie inside which outer sets. trie.rs is the same on the CPU.
//
// A block of threads takes 1024 outer sets in one view, 32 to a lane, and its warps share the roots
// of the trie. All lanes of a warp are at the same node, so they never part.
#include "prelude.cuh"

constexpr u32 BLOCK_SIZE = 512;
// The lanes that hold one of the CPU's blocks of outer sets.
constexpr u32 LANES_PER_BLOCK = 16;
// The trie's first states have their slices in shared memory. They are those that rule out most.
constexpr u32 CACHED = 368;

struct Node {
    u32 start, end; // its children, or a leaf's sets
    u16 state, is_leaf;
};

struct Arguments {
    const u32* roots;
    const Node* nodes;
    const uint4* tails;
    const u64* sets;
    const u32* slices;
    const u32* views;
    const u32* own; // each inner set's place among the outer ones
    u8* marks;
    u32* hit; // the least of block * view_count + view
    u32 root_count, words, states, view_count, blocks;
    u32 shares; // the blocks of threads for each task
    u32 first_task, marks_inner;
};

struct BlockMemory {
    // The last row is full, and stands in for all later states.
    u32 slices[CACHED + 1][WARP_SIZE];
    u32 tickets;
};

// A lane's outer sets, as one view shows them.
struct Outer {
    const Arguments& job;
    BlockMemory& memory;
    u32 block, view;

    __device__ Outer(const Arguments& job, BlockMemory& memory) : job(job), memory(memory) {
        const u32 task = job.first_task + blockIdx.x / job.shares;
        block = task / job.view_count * 2 + lane_index() / LANES_PER_BLOCK;
        view = task % job.view_count;
    }

    __device__ u32 holding(u32 state) const {
        const u64 slice = u64(block) * (64 * job.words + 1) + job.views[view * job.states + state];
        return block < job.blocks
                   ? job.slices[slice * LANES_PER_BLOCK + lane_index() % LANES_PER_BLOCK]
                   : 0;
    }

    __device__ u32 perhaps_holding(u32 state) const {
        return memory.slices[min(state, CACHED)][lane_index()];
    }

    __device__ void cache() const {
        for (u32 state = threadIdx.x / WARP_SIZE; state < min(job.states, CACHED);
             state += BLOCK_SIZE / WARP_SIZE)
            memory.slices[state][lane_index()] = holding(state);
        if (threadIdx.x < WARP_SIZE)
            memory.slices[CACHED][threadIdx.x] = ~0u;
        if (threadIdx.x == 0)
            memory.tickets = 0;
        __syncthreads();
    }

    // The place of the lane's first set.
    __device__ u32 first() const {
        return (block * LANES_PER_BLOCK + lane_index() % LANES_PER_BLOCK) * 32;
    }
};

// Those of `mask` that hold all members of the inner set from the state `first` on.
__device__ inline u32 holding_rest(const Outer& outer, u32 mask, u32 inner, u32 first) {
    const u64* set = outer.job.sets + u64(inner) * outer.job.words;
    for (u32 word = first / 64; word < outer.job.words && mask != 0; word++) {
        u64 bits = word == first / 64 ? set[word] >> first % 64 << first % 64 : set[word];
        for (; bits != 0 && mask != 0; bits &= bits - 1) {
            const u32 state = 64 * word + __ffsll(bits) - 1;
            mask &= state < CACHED ? outer.perhaps_holding(state) : outer.holding(state);
        }
    }
    return mask;
}

template <class Found>
__device__ inline void test_leaf(const Outer& outer, Node leaf, u32 on_the_way, Found found) {
    for (u32 inner = leaf.start; inner < leaf.end; inner++) {
        const uint4 tail = outer.job.tails[inner];
        const auto both = [&](u32 pair) {
            return outer.perhaps_holding(pair & 0xffff) & outer.perhaps_holding(pair >> 16);
        };
        u32 mask = on_the_way & both(tail.x) & both(tail.y) & both(tail.z) & both(tail.w);
        if (mask != 0)
            mask = holding_rest(outer, mask, inner, min((tail.w >> 16) + 1, CACHED));
        if (mask != 0)
            found(inner, mask);
    }
}

// Depth first. Lane d remembers the children that are left at depth d.
template <class Found>
__device__ inline void walk(const Outer& outer, Node root, Found found) {
    u32 masks[WARP_SIZE];
    u32 mask = ~0u, next = root.start, end = root.end, depth = 0, kept_next = 0, kept_end = 0;
    while (next < end || depth > 0) {
        if (next == end) {
            depth--;
            mask = masks[depth];
            next = __shfl_sync(ALL_LANES, kept_next, depth);
            end = __shfl_sync(ALL_LANES, kept_end, depth);
            continue;
        }
        const Node child = outer.job.nodes[next++];
        const u32 narrowed = mask & outer.perhaps_holding(child.state);
        if (!__any_sync(ALL_LANES, narrowed != 0))
            continue;
        if (child.is_leaf) {
            test_leaf(outer, child, narrowed, found);
            continue;
        }
        kept_next = lane_index() == depth ? next : kept_next;
        kept_end = lane_index() == depth ? end : kept_end;
        masks[depth++] = mask;
        mask = narrowed;
        next = child.start;
        end = child.end;
    }
}

// Calls `found` with each inner set, and the mask of the lane's outer sets that hold it.
template <class Found>
__device__ inline void walk_roots(const Outer& outer, Found found) {
    const Arguments& job = outer.job;
    outer.cache();
    while (true) {
        const u32 ticket = lane_index() == 0 ? atomicAdd(&outer.memory.tickets, 1) : 0;
        const u32 root = __shfl_sync(ALL_LANES, ticket, 0) * job.shares + blockIdx.x % job.shares;
        if (root >= job.root_count)
            return;
        walk(outer, job.nodes[job.roots[root]], found);
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, 3) find_hit(const Arguments job) {
    __shared__ BlockMemory memory;
    const Outer outer(job, memory);
    const u32 own = outer.block * job.view_count + outer.view;
    if (__syncthreads_and(*job.hit < own))
        return;
    walk_roots(outer, [&](u32, u32) { atomicMin(job.hit, own); });
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, 3) mark_outdone(const Arguments job) {
    __shared__ BlockMemory memory;
    const Outer outer(job, memory);
    walk_roots(outer, [&](u32 inner, u32 mask) {
        const u32 own = job.own[inner] - outer.first();
        mask &= own < 32 ? ~(1u << own) : ~0u;
        if (job.marks_inner && mask != 0)
            job.marks[inner] = 1;
        for (; !job.marks_inner && mask != 0; mask &= mask - 1)
            job.marks[outer.first() + __ffs(mask) - 1] = 1;
    });
}
