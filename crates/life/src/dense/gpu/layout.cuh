// How the streaming kernel's grid is stored. It has MARGIN spare columns on either side, and
// SPARE_ROWS above and below. Rows that close on themselves after whole lanes need no columns.
#pragma once
#include "row.cuh"

constexpr u32 MARGIN = CLOSES_ROWS ? 0 : DEPTH * RANGE;

// A Row is stored in pieces of up to 16 bytes, so that a warp's loads and stores leave no gaps.
constexpr u32 PIECE_WORDS = WORDS < 4 ? WORDS : 4;
constexpr u32 PIECES = WORDS / PIECE_WORDS;

struct alignas(4 * PIECE_WORDS) Piece {
    u32 words[PIECE_WORDS];
};

// A row holds groups of GROUP_COLUMNS columns. The order within a group is plane, piece, column, so
// all of a lane's pieces lie at constant distances from its first.
__device__ inline u32 row_bytes(u32 columns) {
    return (columns + GROUP_COLUMNS - 1) / GROUP_COLUMNS * GROUP_COLUMNS * PLANES * sizeof(Row);
}

// One lane's cells in every row. P is Piece or const Piece.
template <class P>
class Column {
    P* top;
    u32 stride;

  public:
    __device__ Column(P* grid, u32 columns, u32 column)
        : top(grid + column / GROUP_COLUMNS * GROUP_COLUMNS * PLANES * PIECES +
              column % GROUP_COLUMNS),
          stride(row_bytes(columns)) {}

    __device__ P& at(u32 row, u32 plane, u32 piece) const {
        // A stride in bytes makes the address one multiplication, on a unit that the gates leave
        // idle.
        return ((P*)((char*)top + u64(row) * stride))[(plane * PIECES + piece) * GROUP_COLUMNS];
    }

    __device__ Row load(u32 row, u32 plane) const {
        Row cells;
#pragma unroll
        for (u32 piece = 0; piece < PIECES; piece++) {
            const Piece loaded = at(row, plane, piece);
#pragma unroll
            for (u32 i = 0; i < PIECE_WORDS; i++)
                cells.words[piece * PIECE_WORDS + i] = loaded.words[i];
        }
        return cells;
    }

    // Asks for the row to be brought into the second-level cache. Two pieces share a line there.
    __device__ void prefetch(u32 row) const {
#pragma unroll
        for (u32 piece = 0; piece < PLANES * PIECES; piece += 2)
            prefetch_to_l2(&at(row, 0, piece));
    }

    __device__ void store(u32 row, u32 plane, const Row& cells) const {
#pragma unroll
        for (u32 piece = 0; piece < PIECES; piece++) {
            Piece stored;
#pragma unroll
            for (u32 i = 0; i < PIECE_WORDS; i++)
                stored.words[i] = cells.words[piece * PIECE_WORDS + i];
            at(row, plane, piece) = stored;
        }
    }
};
