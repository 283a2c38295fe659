// Many generations of a grid that fits on the chip. Each block keeps a patch of it in registers,
// with a margin that goes stale by a cell in each generation. Blocks only meet between two
// launches.
#include "resident.cuh"

// It is a word at either side.
constexpr u32 MARGIN = 32;
constexpr u32 THREADS = WARPS * WARP_SIZE;
constexpr u32 OWN_WORDS = WORDS - 2;
constexpr u32 OWN_ROWS = ROWS * THREADS - 2 * MARGIN;
// So many lanes' rows are read or written at once, a word to a lane.
constexpr u32 ROWS_AT_ONCE = WARP_SIZE / WORDS;

// The cells are in the plain order, and there are fewer than 2^31 of them.
struct Patches {
    const u32* source;
    u32* target;
    u32 width, height, plane_words, patches_across, generations, parity;
};

// Where a warp's rows wait between memory and its lanes. The spare word keeps them in different
// banks.
__shared__ u32 waiting[WARPS][WARP_SIZE][WORDS + 1];

// Swaps a bit of a cell's place in its word with a bit of the word's place in the row.
__device__ inline void swap_places(Row& row, u32 bit, u32 word_bit) {
    const u32 shift = 1 << bit;
    const u32 low = ~0u / ((1u << shift) + 1);
#pragma unroll
    for (u32 i = 0; i < WORDS; i++) {
        if ((i >> word_bit & 1) == 0) {
            u32& first = row.words[i];
            u32& second = row.words[i | 1 << word_bit];
            const u32 merged = lop3<0xca>(low, first, second << shift);
            second = lop3<0xca>(low, first >> shift, second);
            first = merged;
        }
    }
}

// The bit of the word's place that holds `bit` of a cell's column, after it has been swapped there.
__device__ constexpr u32 word_bit_of(u32 bit) {
    return (bit + 5 * (WORD_BITS - 1)) % WORD_BITS;
}

// Where the swaps leave word `i` of a Row.
__device__ constexpr u32 swapped_place(u32 i) {
    return (i << word_bit_of(0) | i >> (WORD_BITS - word_bit_of(0))) % WORDS;
}

// From words of 32 cells side by side to the order of a Row, and back.
__device__ inline Row interleaved(Row plain) {
#pragma unroll
    for (u32 bit = 5; bit > 0; bit--)
        swap_places(plain, bit - 1, word_bit_of(bit - 1));
    Row row;
#pragma unroll
    for (u32 i = 0; i < WORDS; i++)
        row.words[i] = plain.words[swapped_place(i)];
    return row;
}

__device__ inline Row deinterleaved(const Row& row) {
    Row plain;
#pragma unroll
    for (u32 i = 0; i < WORDS; i++)
        plain.words[swapped_place(i)] = row.words[i];
#pragma unroll
    for (u32 bit = 0; bit < 5; bit++)
        swap_places(plain, bit, word_bit_of(bit));
    return plain;
}

// The lowest `count` bits, for any count.
__device__ inline u32 lowest_bits(i32 count) {
    return count >= 32 ? ~0u : (1u << max(count, 0)) - 1;
}

class Patch {
    const Patches& job;
    // The first cell of the margin, and the first row of this warp.
    const i32 left, top, warp_top;
    u32 (&staged)[WARP_SIZE][WORDS + 1];
    Row rows[ROWS][PLANES];

  public:
    __device__ explicit Patch(const Patches& job)
        : job(job), left(blockIdx.x % job.patches_across * 32 * OWN_WORDS - MARGIN),
          top(blockIdx.x / job.patches_across * OWN_ROWS - MARGIN),
          warp_top(top + threadIdx.x / WARP_SIZE * WARP_SIZE * ROWS),
          staged(waiting[threadIdx.x / WARP_SIZE]) {}

    __device__ void load() {
        // All loads are under way before the first is needed.
#pragma unroll
        for (u32 i = 0; i < ROWS * PLANES; i++) {
            const u32* plane = job.source + i % PLANES * job.plane_words;
#pragma unroll
            for (u32 turn = 0; turn < WORDS; turn++)
                rows[i / PLANES][i % PLANES].words[turn] = read(plane, row_at(turn, i / PLANES));
        }
#pragma unroll
        for (u32 i = 0; i < ROWS * PLANES; i++) {
            Row& row = rows[i / PLANES][i % PLANES];
#pragma unroll
            for (u32 turn = 0; turn < WORDS; turn++)
                staged[lane_at(turn)][own_word()] = row.words[turn];
            __syncwarp();
#pragma unroll
            for (u32 word = 0; word < WORDS; word++)
                row.words[word] = staged[lane_index()][word];
            __syncwarp();
            row = interleaved(row);
        }
    }

    __device__ void run() {
        const bool is_inside = left >= 0 && left + 32 * WORDS <= job.width && top >= 0 &&
                               top + ROWS * THREADS <= job.height;
        if (HAS_WALLS && !is_inside)
            return run_between_walls();
#pragma unroll UNROLL
        for (u32 generation = 0; generation < job.generations; generation++)
            step_rows(rows, (job.parity + generation) % 2);
    }

    __device__ void store() {
#pragma unroll
        for (u32 i = 0; i < ROWS * PLANES; i++) {
            const Row plain = deinterleaved(rows[i / PLANES][i % PLANES]);
#pragma unroll
            for (u32 word = 0; word < WORDS; word++)
                staged[lane_index()][word] = plain.words[word];
            __syncwarp();
#pragma unroll
            for (u32 turn = 0; turn < WORDS; turn++)
                write(job.target + i % PLANES * job.plane_words, row_at(turn, i / PLANES),
                      staged[lane_at(turn)]);
            __syncwarp();
        }
    }

  private:
    // In each turn, a lane reads or writes one word of a row of another lane.
    __device__ static u32 own_word() {
        return lane_index() % WORDS;
    }

    __device__ static u32 lane_at(u32 turn) {
        return turn * ROWS_AT_ONCE + lane_index() / WORDS;
    }

    __device__ i32 row_at(u32 turn, u32 row) const {
        return warp_top + ROWS * lane_at(turn) + row;
    }

    // The first column of this lane's word.
    __device__ i32 column() const {
        return left + 32 * own_word();
    }

    // 32 cells from `bit` on.
    __device__ u32 cells_at(const u32* plane, u32 bit) const {
        const u32 low = plane[bit / 32];
        return HAS_WHOLE_WORDS
                   ? low
                   : __funnelshift_r(low, plane[min(bit / 32 + 1, job.plane_words - 1)], bit);
    }

    // This lane's word of row `y`. Further than a margin from the grid it may be anything.
    __device__ u32 read(const u32* plane, i32 y) const {
        const u32 x = (column() + job.width) % job.width;
        const u32 wrapped = y < 0 ? y + job.height : u32(y) >= job.height ? y - job.height : y;
        const u32 start = min(wrapped, job.height - 1) * job.width;
        const u32 before_end = lowest_bits(job.width - x);
        u32 cells = cells_at(plane, start + x) & before_end;
        if (HAS_WALLS)
            return u32(column()) < job.width && u32(y) < job.height ? cells : 0;
        if (!HAS_WHOLE_WORDS && before_end != ~0u)
            cells |= cells_at(plane, start) << (job.width - x);
        return cells;
    }

    // Writes the word of memory in which this lane's word of row `y` starts, if the patch owns a
    // part of that. Other patches may own the rest.
    __device__ void write(u32* plane, i32 y, const u32 (&row)[WORDS + 1]) const {
        if (u32(y - top) - MARGIN >= OWN_ROWS || u32(y) >= job.height || own_word() == 0)
            return;
        const u32 bit = y * job.width + column();
        const i32 shift = HAS_WHOLE_WORDS ? 0 : bit % 32;
        const i32 end = min(left + i32(MARGIN + 32 * OWN_WORDS), i32(job.width));
        const u32 owned =
            lowest_bits(end - column() + shift) & ~0u << (own_word() == 1 ? shift : 0);
        const u32 cells = __funnelshift_l(row[own_word() - 1], row[own_word()], shift);
        if (owned == ~0u) {
            plane[bit / 32] = cells;
        } else if (!HAS_WHOLE_WORDS && owned != 0) {
            atomicAnd(&plane[bit / 32], ~owned);
            atomicOr(&plane[bit / 32], cells & owned);
        }
    }

    __device__ void run_between_walls() {
        Row columns;
#pragma unroll
        for (u32 word = 0; word < WORDS; word++) {
            const i32 x = left + 32 * word;
            columns.words[word] = x < 0 ? 0 : lowest_bits(job.width - x);
        }
        columns = interleaved(columns);
#pragma unroll 1
        for (u32 generation = 0; generation < job.generations; generation++) {
            step_rows(rows, (job.parity + generation) % 2);
#pragma unroll
            for (u32 i = 0; i < ROWS * PLANES; i++) {
                const bool is_inside = top + ROWS * threadIdx.x + i / PLANES < job.height;
                Row& row = rows[i / PLANES][i % PLANES];
                row = gate<0x80>(row, columns, filled_row(is_inside ? ~0u : 0));
            }
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) step_patches(const Patches job) {
    Patch patch(job);
    await_earlier_kernels();
    patch.load();
    patch.run();
    patch.store();
}
