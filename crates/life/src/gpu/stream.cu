// Several generations in one pass over memory. A lane goes down a band of rows, and each row passes
// through DEPTH stages, which keep the earlier rows that they need in registers.
//
// The stored grid has MARGIN spare columns on either side, and spare rows unless rows simply wrap.
// Bands are laid end to end and dealt out to the lanes, so warps are full whatever the width: what
// one band leaks into the next, or the warp's outer lanes into the others, stays in the margins.
#include "stage.cuh"
#include "window.cuh"

constexpr u32 MARGIN = DEPTH * RANGE;
constexpr u32 OWNING_LANES = WARP_SIZE - 2;
constexpr u32 BLOCK_SIZE = 256;

// A plane is `rows` rows of `columns` Rows.
struct Layout {
    u32 columns, rows;

    __device__ u64 plane_size() const {
        return u64(columns) * rows;
    }
};

class Pipeline {
    Stage stages[DEPTH] = {};
    Row inside; // the cells between the side walls
    Row incoming[PLANES];
    const Row* source;
    Row* target;
    Layout layout;
    Multipliers by;
    u32 depth, parity;
    u32 fetched_row; // wrapped into the grid
    i32 row;         // the one that enters next, not wrapped
    u32 first_output, output_rows;

  public:
    __device__ Pipeline(const Row* source, Row* target, Layout layout, u64 width, u32 band_rows,
                        u32 depth, u32 parity, Multipliers by)
        : layout(layout), by(by), depth(depth), parity(parity) {
        const i64 places = i64((layout.rows + band_rows - 1) / band_rows) * layout.columns;
        const i64 wanted = i64(thread_index() / WARP_SIZE) * OWNING_LANES + lane_index() - 1;
        const i64 place = min(max(wanted, 0ll), places - 1);
        const u32 column = place % layout.columns;
        const bool owns = place == wanted && lane_index() - 1 < OWNING_LANES;
        this->source = source + column;
        this->target = target + column;
        first_output = place / layout.columns * band_rows;
        output_rows = owns ? min(band_rows, layout.rows - first_output) : 0;
        row = first_output - depth * RANGE;
        fetched_row = row >= 0 ? row : layout.rows - 1 - (-row - 1) % layout.rows;
#pragma unroll
        for (u32 i = 0; i < WORDS; i++) {
            // The number of this word's bits that stand for columns left of `x`.
            const auto bits_before = [&](i64 x) {
                return min(max(x - i64(column) * LANE_CELLS - i + WORDS - 1, 0ll) / WORDS, 32ll);
            };
            inside.words[i] =
                u32((1ull << bits_before(MARGIN + width)) - (1ull << bits_before(MARGIN)));
        }
        fetch();
    }

    // How many more rows can enter before any lane's reach the bottom wall.
    __device__ u32 rows_clear_of_walls() const {
        return END_WALLS ? max(i32(layout.rows) - __shfl_sync(ALL_LANES, row, WARP_SIZE - 1), 0)
                         : ~0u;
    }

    // Takes in the band's row number `step`. Without CAREFUL all DEPTH stages must have work.
    template <bool CAREFUL>
    __device__ void advance(u32 step) {
        Row planes[PLANES];
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
            planes[plane] = incoming[plane];
        fetch();
#pragma unroll
        for (u32 stage = 0; stage < DEPTH; stage++) {
            if (CAREFUL && stage >= depth)
                break;
            clear_walls(planes, CAREFUL && END_WALLS && u32(row - stage * RANGE) >= layout.rows);
            const u32 is_odd = (parity + stage) % 2;
            if (CAREFUL && step < 2 * RANGE * (stage + 1)) {
                stages[stage].prime(planes, is_odd, by);
                break;
            }
            stages[stage].advance(planes, is_odd, by);
        }
        const u32 output = step - 2 * RANGE * (CAREFUL ? depth : DEPTH);
        if (output < output_rows) {
#pragma unroll
            for (u32 plane = 0; plane < PLANES; plane++)
                target[plane * layout.plane_size() + u64(first_output + output) * layout.columns] =
                    planes[plane];
        }
        row++;
    }

  private:
    __device__ void fetch() {
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
            incoming[plane] =
                source[plane * layout.plane_size() + u64(fetched_row) * layout.columns];
        fetched_row = fetched_row + 1 == layout.rows ? 0 : fetched_row + 1;
    }

    // Only the words that hold a cell within RANGE of a side wall need masking.
    __device__ void clear_walls(Row (&planes)[PLANES], bool is_beyond_end) const {
#pragma unroll
        for (u32 plane = 0; plane < PLANES; plane++)
#pragma unroll
            for (u32 i = 0; i < WORDS; i++)
                planes[plane].words[i] &=
                    (WALL_WORDS >> i & 1 ? inside.words[i] : ~0u) & (is_beyond_end ? 0 : ~0u);
    }
};

extern "C" __global__ void __launch_bounds__(WARP_SIZE, MIN_BLOCKS)
    stream(const Row* __restrict__ source, Row* __restrict__ target, u32 columns, u32 rows,
           u64 width, u32 band_rows, u32 depth, u32 parity, u32 two, u32 half) {
    Pipeline pipeline(source, target, {columns, rows}, width, band_rows, depth, parity,
                      {two, half});
    const u32 steps = band_rows + 2 * RANGE * depth;
    const u32 quick_end =
        depth == DEPTH ? min(steps + UNROLL - 1, pipeline.rows_clear_of_walls()) : 0;
    for (u32 step = 0; step < steps;) {
        // Unrolled by the length of the stages' memory, the rows that they keep never have to move.
        for (; step >= 2 * MARGIN && step + UNROLL <= quick_end; step += UNROLL)
#pragma unroll
            for (u32 offset = 0; offset < UNROLL; offset++)
                pipeline.advance<false>(step + offset);
        if (step < steps)
            pipeline.advance<true>(step++);
    }
}

// The cell of the grid that is the first of a stored Row.
__device__ inline void cell_of(u64 place, Layout layout, i64& x, i64& y) {
    x = i64(place % layout.columns) * LANE_CELLS - MARGIN;
    y = i64(place / layout.columns) - SPARE_ROWS;
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    interleave(const Window* window, const u32* plain, Row* stored, u32 columns, u32 rows) {
    const Layout layout{columns, rows};
    i64 x, y;
    cell_of(thread_index(), layout, x, y);
    if (window->is_outside(1, y))
        return;
    for (u32 plane = 0; plane < PLANES; plane++) {
        Row row = {};
#pragma unroll
        for (u32 part = 0; part < WORDS; part++) {
            const u32 cells =
                read_cells(*window, plain + plane * window->plane_words, x + 32 * part, y);
#pragma unroll
            for (u32 bit = 0; bit < 32; bit++)
                row.words[bit % WORDS] |= (cells >> bit & 1) << (32 * part + bit) / WORDS;
        }
        stored[plane * layout.plane_size() + thread_index()] = row;
    }
}

// `plain` must have been cleared.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    deinterleave(const Window* window, u32* plain, const Row* stored, u32 columns, u32 rows) {
    const Layout layout{columns, rows};
    i64 x, y;
    cell_of(thread_index(), layout, x, y);
    if (window->is_outside(1, y))
        return;
    for (u32 plane = 0; plane < PLANES; plane++) {
        const Row row = stored[plane * layout.plane_size() + thread_index()];
#pragma unroll
        for (u32 part = 0; part < WORDS; part++) {
            u32 cells = 0;
#pragma unroll
            for (u32 bit = 0; bit < 32; bit++)
                cells |= (row.words[bit % WORDS] >> (32 * part + bit) / WORDS & 1) << bit;
            add_cells(*window, plain + plane * window->plane_words, x + 32 * part, y, cells);
        }
    }
}

// A thread for each cell of the margins: first those beside each row, then the spare rows.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
    fill_margins(const Window* window, u32* stored, u32 columns, u32 rows) {
    const i64 width = window->size[0], height = window->size[1], beside = 2ll * MARGIN * rows;
    const i64 index = thread_index();
    i64 x, y;
    if (index < beside) {
        x = index % (2 * MARGIN) - MARGIN;
        x += x < 0 ? 0 : width;
        y = index / (2 * MARGIN) - SPARE_ROWS;
    } else if (index - beside < 2 * SPARE_ROWS * width) {
        x = (index - beside) % width;
        y = (index - beside) / width - SPARE_ROWS;
        y += y < 0 ? 0 : height;
    } else {
        return;
    }
    const auto word_of = [&](i64 x, i64 y) {
        return ((y + SPARE_ROWS) * columns + u64(x + MARGIN) / LANE_CELLS) * WORDS +
               u64(x + MARGIN) % WORDS;
    };
    const auto bit_of = [](i64 x) { return u64(x + MARGIN) % LANE_CELLS / WORDS; };
    const u64 word = word_of(x, y), bit = bit_of(x);
    if (!window->source_of(x, y))
        return;
    for (u32 plane = 0; plane < PLANES; plane++) {
        u32* const words = stored + plane * Layout{columns, rows}.plane_size() * WORDS;
        // Other threads change other bits of both words, but never these two.
        if ((words[word_of(x, y)] >> bit_of(x) ^ words[word] >> bit) & 1)
            atomicXor(&words[word], 1u << bit);
    }
}
