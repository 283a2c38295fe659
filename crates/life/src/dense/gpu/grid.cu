// Filling and measuring a grid whose cells are in their plain order.
#include "philox.cuh"
#include "window.cuh"

constexpr u32 BLOCK_SIZE = 256;

struct Soup {
    u32* plane;
    u64 cells, seed, threshold, is_full;
};

// A cell is alive if its random fraction is below `threshold`. soup.rs is the same on the CPU.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) soup(const Soup job) {
    for (u64 group = thread_index(); 128 * group < job.cells; group += thread_count()) {
        u32 alive[4] = {};
        u32 undecided[4] = {~0u, ~0u, ~0u, ~0u};
        for (u64 rest = job.threshold, digit = 0; rest != 0; rest <<= 1, digit++) {
            const uint4 block = random_block(Stream::Cells, job.seed, group, digit);
            const u32 own[4] = {block.x, block.y, block.z, block.w};
            const u32 limit = i64(rest) >> 63;
            for (u32 word = 0; word < 4; word++) {
                alive[word] |= undecided[word] & ~own[word] & limit;
                undecided[word] &= ~(own[word] ^ limit);
            }
            if ((undecided[0] | undecided[1] | undecided[2] | undecided[3]) == 0)
                break;
        }
        for (u32 word = 0; word < 4; word++) {
            const u64 first = 128 * group + 32 * word;
            if (first < job.cells)
                job.plane[first / 32] = (job.is_full ? ~0u : alive[word]) &
                                        u32((1ull << min(job.cells - first, 32ull)) - 1);
        }
    }
}

struct Measure {
    Window window;
    const u32* planes;
    u64* totals; // zeros at first; then the population, and the greatest of ~x, ~y, x and y
    u64 plane_count;
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) measure(const Measure job) {
    const u64 width = job.window.size[0];
    const u64 words = job.window.plane_words;
    u64 population = 0;
    u64 extremes[4] = {};
    for (u64 word = thread_index(); word < words; word += thread_count()) {
        u32 cells = 0;
        for (u32 plane = 0; plane < job.plane_count; plane++)
            cells |= job.planes[plane * words + word];
        population += __popc(cells);
        // A word may hold parts of several rows.
        while (cells != 0) {
            const u32 first = __ffs(cells) - 1;
            const u64 y = (32 * word + first) / width;
            const u64 x = 32 * word + first - y * width;
            const u32 in_row = cells & u32((1ull << min(first + width - x, 32ull)) - 1);
            const u64 found[4] = {~x, ~y, x + (31 - __clz(in_row) - first), y};
            for (u32 side = 0; side < 4; side++)
                extremes[side] = max(extremes[side], found[side]);
            cells ^= in_row;
        }
    }
    for (u32 distance = WARP_SIZE / 2; distance > 0; distance /= 2) {
        population += __shfl_xor_sync(ALL_LANES, population, distance);
        for (u32 side = 0; side < 4; side++)
            extremes[side] =
                max(extremes[side], __shfl_xor_sync(ALL_LANES, extremes[side], distance));
    }
    if (lane_index() == 0 && population > 0) {
        atomicAdd(&job.totals[0], population);
        for (u32 side = 0; side < 4; side++)
            atomicMax(&job.totals[1 + side], extremes[side]);
    }
}
