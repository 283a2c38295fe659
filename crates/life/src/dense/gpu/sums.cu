// A generation by running sums, on the tile of interpret.cu. circuit/sums.rs describes the method.
// The sums lie as the tile's bits do, so a neighbour is always at the same distance.
#include "config.cuh"

constexpr u32 BLOCK_SIZE = 128;
// So many loads are in flight before a running sum takes the first.
constexpr u32 BATCH = 8;

struct Planes {
    u32* words;
    u64 stride, count;

    __device__ u32 state(u64 cell) const {
        u32 state = 0;
        for (u32 plane = 0; plane < count; plane++)
            state |= (words[plane * stride + cell / 32] >> cell % 32 & 1) << plane;
        return state;
    }
};

struct Weigh {
    Planes planes;
    const u8* values;
    u32* sums;
    u64 cells;
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) weigh(const Weigh job) {
    for (u64 cell = thread_index(); cell < job.cells; cell += thread_count())
        job.sums[cell] = job.values[job.planes.state(cell)];
}

// Each value gains the finished one that lies `step` before it.
struct Sum {
    u32* sums;
    u64 cells, row_cells, step;
};

// For a step of 1 or 2. A warp takes a row, which is a whole number of warps long.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) sum_along(const Sum job) {
    const u64 start = thread_index() / WARP_SIZE * job.row_cells;
    const u64 end = min(start + job.row_cells, job.cells);
    const u32 step = job.step;
    u32 running = 0;
    for (u64 first = start + lane_index(); first < end; first += BATCH * WARP_SIZE) {
        u32 values[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; i++)
            values[i] = first + i * WARP_SIZE < end ? job.sums[first + i * WARP_SIZE] : 0;
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
#pragma unroll
            for (u32 distance = 1; distance < WARP_SIZE; distance *= 2) {
                const u32 behind = __shfl_up_sync(ALL_LANES, values[i], distance);
                values[i] += distance >= step && lane_index() >= distance ? behind : 0;
            }
            if (first + i * WARP_SIZE < end)
                job.sums[first + i * WARP_SIZE] = running + values[i];
            running +=
                __shfl_sync(ALL_LANES, values[i], WARP_SIZE - step + (lane_index() & (step - 1)));
        }
    }
}

// For a step of about a row or two. A thread goes down the whole tile.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) sum_down(const Sum job) {
    constexpr u32 DEEP_BATCH = 4 * BATCH;
    if (thread_index() >= job.step)
        return;
    u32 running = 0;
    for (u64 first = thread_index(); first < job.cells; first += DEEP_BATCH * job.step) {
        u32 values[DEEP_BATCH];
#pragma unroll
        for (u32 i = 0; i < DEEP_BATCH; i++)
            values[i] = first + i * job.step < job.cells ? job.sums[first + i * job.step] : 0;
#pragma unroll
        for (u32 i = 0; i < DEEP_BATCH; i++) {
            running += values[i];
            if (first + i * job.step < job.cells)
                job.sums[first + i * job.step] = running;
        }
    }
}

struct Tap {
    i32 dx, dy, weight;
};

struct Range {
    u32 least, more;
};

template <class T>
struct List {
    const T* items;
    u64 count;
};

struct Decide {
    Planes current, next;
    const u32* sums;
    List<Tap> taps[2];       // for even and for odd cells
    List<Range> accepted[2]; // for birth and for survival
    u64 row_cells, blocks_per_row, states, parity;
    // The taps of a cell this near to the end of a row would lie in another.
    u64 side;
};

__device__ inline u32 next_state(const Decide& job, u64 x, u64 y) {
    const u64 cell = y * job.row_cells + x;
    const u32 state = job.current.state(cell);
    if (state <= 1 && x >= job.side && x + job.side < job.row_cells) {
        const List<Tap> taps = (x + y + job.parity) % 2 == 0 ? job.taps[0] : job.taps[1];
        u32 total = 0;
        for (u32 i = 0; i < taps.count; i++) {
            const Tap tap = taps.items[i];
            total += tap.weight * job.sums[i64(cell) + tap.dy * i64(job.row_cells) + tap.dx];
        }
        const List<Range> accepted = state == 0 ? job.accepted[0] : job.accepted[1];
        for (u32 i = 0; i < accepted.count; i++)
            if (total - accepted.items[i].least <= accepted.items[i].more)
                return 1;
    }
    return state == 0 || state + 1 == job.states ? 0 : state + 1;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) decide(const Decide job) {
    const u64 y = blockIdx.x / u32(job.blocks_per_row);
    const u64 x = (blockIdx.x - y * job.blocks_per_row) * BLOCK_SIZE + threadIdx.x;
    if (x >= job.row_cells)
        return;
    const u32 state = next_state(job, x, y);
    for (u32 plane = 0; plane < job.next.count; plane++) {
        const u32 word = __ballot_sync(ALL_LANES, state >> plane & 1);
        if (lane_index() == 0)
            job.next.words[plane * job.next.stride + (y * job.row_cells + x) / 32] = word;
    }
}
