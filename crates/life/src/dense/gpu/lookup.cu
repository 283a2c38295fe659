// A generation by look-ups, on the tile of interpret.cu. circuit/lookup.rs describes the entries.
//
// For each level, PLACES has in four bits its cell's place in the 3x3 block, and LAST_OF_STAGE in
// one bit whether a look-up follows it.
#include "config.cuh"

constexpr u32 BLOCK_SIZE = 128;
constexpr u32 LOW_BIT_OF_BYTES = 0x01010101;

struct LookUp {
    const u32* current;
    u32* next;
    const u32* entries;
    u64 count;
    // In words of 32 bits, from one plane and from one row to the next.
    i64 plane_stride, row_stride;
};

// A word of each plane, with the words on either side of it.
struct Row {
    u32 words[PLANES][3];

    // The states of the cells `first`, `first + 8`, `first + 16` and `first + 24`, a byte each.
    __device__ u32 states(i32 first) const {
        u32 bytes = 0;
#pragma unroll
        for (i32 plane = 0; plane < i32(PLANES); plane++) {
            const u32(&own)[3] = words[plane];
            const i32 shift = first - plane;
            const u32 moved = shift < 0 ? __funnelshift_r(own[0], own[1], 32 + shift)
                                        : __funnelshift_r(own[1], own[2], shift);
            bytes |= moved & LOW_BIT_OF_BYTES << plane;
        }
        return bytes;
    }
};

// The next state of the cell `first + 8 * byte`.
__device__ inline u32 walk(const u32* entries, const Row (&rows)[3], i32 first, u32 byte) {
    u32 place = 0;
    u32 shift = 0;
#pragma unroll
    for (u32 level = 0; level < LEVELS; level++) {
        const i32 cell = PLACES >> 4 * level & 15;
        place += __byte_perm(rows[cell / 3].states(first + cell % 3 - 1), 0, 0x4440 + byte)
                 << shift;
        shift += PLANES;
        if (LAST_OF_STAGE >> level & 1) {
            place = __ldg(entries + place);
            shift = 0;
        }
    }
    return place;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) look_up(const LookUp job) {
    const i64 word = thread_index();
    if (u64(word) >= job.count)
        return;
    Row rows[3];
#pragma unroll
    for (i32 row = 0; row < 3; row++)
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
#pragma unroll
            for (i32 side = 0; side < 3; side++)
                rows[row].words[plane][side] =
                    job.current[plane * job.plane_stride + (row - 1) * job.row_stride + word +
                                side - 1];
    u32 next[PLANES] = {};
#pragma unroll
    for (i32 first = 0; first < 8; first++) {
        u32 bytes = 0;
#pragma unroll
        for (u32 byte = 0; byte < 4; byte++)
            bytes += walk(job.entries, rows, first, byte) << 8 * byte;
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
            next[plane] |= (bytes >> plane & LOW_BIT_OF_BYTES) << first;
    }
#pragma unroll
    for (u32 plane = 0; plane < PLANES; plane++)
        job.next[plane * job.plane_stride + word] = next[plane];
}
