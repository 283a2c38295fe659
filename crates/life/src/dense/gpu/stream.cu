// Several generations in one pass over memory. A lane goes down a band of rows, and each row passes
// through a pipeline of stages, which keep the earlier rows that they need in registers.
//
// Bands are laid end to end and dealt out to the lanes, so warps are full whatever the width: what
// one band leaks into the next, or the warp's outer lanes into the others, stays in the margins.
#include "layout.cuh"
#include "reorder.cuh"
#include "stage.cuh"

constexpr u32 OWNING_LANES = WARP_SIZE - 2;

// The bits of a lane's Row that lie between the side walls. Only the words that hold a cell within
// RANGE of a wall need masking.
__device__ inline Row between_walls(u32 column, u64 width) {
    Row inside = filled_row(~0u);
#pragma unroll
    for (u32 i = 0; i < WORDS; i++) {
        // The number of this word's bits that stand for columns left of `x`.
        const auto bits_before = [first = i64(column) * LANE_CELLS + i](i64 x) {
            return min(max(x - first + WORDS - 1, 0ll) / WORDS, 32ll);
        };
        const u32 mask = (1ull << bits_before(MARGIN + width)) - (1ull << bits_before(MARGIN));
        // The shuffle keeps the compiler from working the mask out again for every row.
        if (WALL_WORDS >> i & 1)
            inside.words[i] = __shfl_sync(ALL_LANES, mask, lane_index());
    }
    return inside;
}

// The bands, laid end to end, as this warp sees them.
struct Bands {
    u32 columns, rows, band_rows;

    // A closed row has a copy of its last column before it, and of its first after it.
    __device__ u32 lanes() const {
        return CLOSES_ROWS ? columns + 2 : columns;
    }

    __device__ i32 wanted_place(u32 lane) const {
        return blockIdx.x * OWNING_LANES + lane - 1;
    }

    __device__ i32 place(u32 lane) const {
        return min(max(wanted_place(lane), 0),
                   i32((rows + band_rows - 1) / band_rows * lanes() - 1));
    }

    __device__ u32 column(u32 lane) const {
        return (place(lane) % lanes() + (CLOSES_ROWS ? columns - 1 : 0)) % columns;
    }

    __device__ u32 top(u32 lane) const {
        return place(lane) / lanes() * band_rows;
    }

    __device__ u32 height(u32 lane) const {
        return min(band_rows, rows - top(lane));
    }

    __device__ bool owns(u32 lane) const {
        const bool is_copy = CLOSES_ROWS && place(lane) % lanes() - 1 >= columns;
        return place(lane) == wanted_place(lane) && lane - 1 < OWNING_LANES && !is_copy;
    }
};

struct Pass {
    const Piece* source;
    Piece* target;
    u64 width;
    Bands bands;
    u32 parity;
};

// No branch skips a stage: the compiler would move the stages from registers to local memory.
template <i32 STAGES>
class Pipeline {
    static constexpr u32 DELAY = 2 * RANGE * STAGES;

    Stage stages[STAGES];
    Row incoming[PLANES];
    const Column<const Piece> source;
    const Column<Piece> target;
    const Row inside;
    const u32 rows, parity, top, output_rows;
    // These count the rows that enter, and are the same for the whole warp.
    const u32 steps, steps_above_wall;
    u32 step = 0;
    u32 fetched_row; // wrapped into the grid

  public:
    __device__ Pipeline(const Piece* source, Piece* target, Bands bands, u64 width, u32 parity)
        : source(source, bands.columns, bands.column(lane_index())),
          target(target, bands.columns, bands.column(lane_index())),
          inside(between_walls(bands.column(lane_index()), width)), rows(bands.rows),
          parity(parity), top(bands.top(lane_index())),
          output_rows(bands.owns(lane_index()) ? bands.height(lane_index()) : 0),
          steps(bands.height(0) + DELAY),
          steps_above_wall(rows - bands.top(WARP_SIZE - 1) + DELAY / 2) {
        const i32 row = top - DELAY / 2;
        fetched_row = row >= 0 ? row : rows - 1 - (-row - 1) % rows;
        fetch();
    }

    __device__ void run() {
        fill<0>();
        // Unrolled by the length of the stages' memory, the rows that they keep never have to move.
#pragma unroll 1
        while (step + UNROLL <= (END_WALLS ? min(steps, steps_above_wall) : steps)) {
#pragma unroll
            for (u32 offset = 0; offset < UNROLL; offset++)
                advance<STAGES, false>();
        }
#pragma unroll 1
        while (step < steps)
            advance<STAGES, END_WALLS>();
    }

  private:
    // A stage has to see 2 * RANGE rows before it has one for the next stage.
    template <i32 READY>
    __device__ void fill() {
#pragma unroll 1
        for (u32 row = 0; row < 2 * RANGE; row++)
            advance<READY, END_WALLS>();
        if constexpr (READY + 1 < STAGES)
            fill<READY + 1>();
    }

    // Takes in the next row, for the first READY stages and for the one that is being filled.
    template <i32 READY, bool MINDS_ENDS>
    __device__ void advance() {
        Row planes[PLANES];
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
            planes[plane] = incoming[plane];
        fetch();
#pragma unroll
        for (i32 stage = 0; stage < (READY < STAGES ? READY + 1 : STAGES); stage++) {
            const u32 row = top + step - DELAY / 2 - stage * RANGE;
            clear_walls(planes, MINDS_ENDS && row >= rows);
            if (stage < READY)
                stages[stage].advance(planes, (parity + stage) % 2);
            else
                stages[stage].prime(planes, (parity + stage) % 2);
        }
        if (READY == STAGES && step - DELAY < output_rows) {
#pragma unroll
            for (u32 plane = 0; plane < PLANES; plane++)
                target.store(top + step - DELAY, plane, planes[plane]);
        }
        step++;
    }

    __device__ void fetch() {
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
            incoming[plane] = source.load(fetched_row, plane);
        source.prefetch(min(fetched_row + PREFETCH_ROWS, rows - 1));
        fetched_row = fetched_row + 1 == rows ? 0 : fetched_row + 1;
    }

    __device__ void clear_walls(Row (&planes)[PLANES], bool is_beyond_end) const {
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
#pragma unroll
            for (u32 i = 0; i < WORDS; i++)
                planes[plane].words[i] &= inside.words[i] & (is_beyond_end ? 0 : ~0u);
    }
};

template <i32 STAGES>
__device__ inline void run(const Pass& job) {
    const Piece* __restrict__ source = job.source;
    Piece* __restrict__ target = job.target;
    Pipeline<STAGES>(source, target, job.bands, job.width, job.parity).run();
}

extern "C" __global__ void __launch_bounds__(WARP_SIZE) stream(const Pass job) {
    run<DEPTH>(job);
}

// For the generations that are left when fewer than DEPTH are.
extern "C" __global__ void __launch_bounds__(WARP_SIZE) stream_once(const Pass job) {
    run<1>(job);
}
