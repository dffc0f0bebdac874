// K's weight image, read as DLSS stores it. So there is no preparation kernel, and no copy that could go stale.
//
// Arguments count tiles of 16; `k` is the input index and `n` the output index.
#pragma once

#include "layers.h"

namespace d4r::k {

constexpr u32 TILE_BYTES = 2 * TILE * TILE;

// Where a tile keeps an element: the sum of a part for its line and one for its k.
constexpr u32 matrix_line(u32 n) { return n % 8 * 64 + n / 8 * 8; }
constexpr u32 matrix_k(u32 k) { return (k & 6) * 8 + k / 8 * 4; }
constexpr u32 table_line(u32 query) { return query % 8 * 64 + query / 8 * 4; }
constexpr u32 table_k(u32 key) { return (key & 6) * 8 + key / 8 * 8; }

// The tiles of one `n` of a matrix, in rising `k`.
struct Column {
    Source base;
    u32 pair_tiles; // from one pair of them to the next

    // Without its first `k` tiles, which must be an even number.
    D4R_DEVICE Column from(u32 k) const { return {base + k / 2 * pair_tiles * TILE_BYTES, pair_tiles}; }
};

// Matrices are loaded as `M`, and tables as `T`: a `Tile` or `Factors`.
template <const Layer& L, typename M, typename T> class Image {
    static constexpr u32 C = L.channels / TILE;
    static constexpr Rows<Region> REGIONS = regions(L);

    const Source base;
    const Lines::Loader<Tile, dense_offset> load_vector{};
    const Lines::Loader<M, matrix_k> load_matrix{matrix_line(Lines::line())};
    const Lines::Loader<T, table_k> load_table{table_line(Lines::line())};

    template <Part part> D4R_DEVICE Source at(u32 head = 0) const {
        constexpr u32 first = REGIONS.start(part), stride = REGIONS.start(part, 1) - first;
        return base + first + head * stride;
    }

  public:
    static constexpr u32 QUERIES = 0, KEYS = HEAD_TILES, VALUES = 2 * HEAD_TILES; // their first `n` in `qkv`

    D4R_DEVICE explicit Image(Source base) : base(base) {}

    // The same 16 values in every line.
    template <Part part> D4R_DEVICE Tile vector(u32 n) const { return load_vector(at<part>() + n * 2 * TILE); }

    template <Part part> D4R_DEVICE Column column(u32 n) const {
        if constexpr (part == ProjW || part == Fc2W)
            return {at<part>() + n * 2 * TILE_BYTES, 2 * C};
        constexpr u32 rows = REGIONS.find(part).rows / TILE;
        return {at<part>() + n * rows * TILE_BYTES, 2};
    }

    D4R_DEVICE Column qkv(u32 head, u32 n) const { return {at<Qkv>(head) + n * 2 * TILE_BYTES, 2 * 3 * HEAD_TILES}; }

    // Its lines are output indices.
    D4R_DEVICE M tile(Column column, u32 k) const { return load_matrix(column.from(k).base + k % 2 * TILE_BYTES); }

    // Its lines are queries.
    D4R_DEVICE T table(u32 head, u32 queries, u32 keys) const {
        return load_table(at<Table>(head) + (queries + keys * TOKEN_TILES) * TILE_BYTES);
    }
};

} // namespace d4r::k
