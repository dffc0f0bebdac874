// M's weight image, read as DLSS stores it. So there is no preparation kernel, and no copy that could go stale.
#pragma once

#include "field.h"

namespace d4r::m {

constexpr u32 STORED_TILE = 512;

// Where an output channel is stored in its group of 32.
constexpr u32 stored(u32 c) { return 16 * bit(c, 1) + 8 * bit(c, 4) + 4 * bit(c, 3) + 2 * bit(c, 2) + bit(c, 0); }

// Where a matrix keeps an input and an output. Half of the outputs are in a second stored tile, `span` tiles on.
constexpr u32 matrix_k(u32 k) { return 4 * (k & 12) + 4 * bit(k, 4) + k % 4; }
constexpr u32 matrix_line(u32 c, u32 span) {
    const u32 n = stored(c);
    return span * STORED_TILE * bit(n, 4) + 64 * (n % 8) + 8 * bit(n, 3);
}

// The matrices of 32x32 weights that a stage takes in turn.
class Run {
    const Source base;
    const u32 stride;
    const LaneOffset own;

    // The word that has four elements of the lane's line in a tile of outputs.
    static constexpr u32 place(u32 tile, u32 element) {
        return matrix_line(tile * TILE, 0) + matrix_k(plane_k(0, element));
    }

  public:
    // In stored tiles: from a matrix to the next, and between a matrix's own two.
    D4R_DEVICE Run(Source base, u32 stride, u32 span)
        : base(base), stride(stride * STORED_TILE), own(matrix_line(token(), span) + matrix_k(plane_k(part(), 0))) {}

    D4R_DEVICE Matrix operator()(u32 index) const {
        const auto words = own.load<Vector<u32, 8>>(base + index * stride,
                                                    [](u32 word) { return place(word / 4, coded_element(word % 4)); });
        return {{narrow(words.lo), narrow(words.hi)}};
    }

    // 16 inputs by 16 outputs, as a plane's first tile. The lower bit of `index` chooses the inputs.
    D4R_DEVICE Codes quarter(u32 matrix, u32 index) const {
        const Source start = base + matrix * stride + place(index / 2, index % 2 * ELEMENTS);
        return own.load<Vector<u32, 2>>(start, [](u32 word) { return place(0, 4 * word); }).xxyy;
    }
};

// The runs of one head or one chunk, which every wave of the work-group needs.
#if D4R_MULTIPLIES_E4M3
// Each wave reads them as they are. One that has registers to spare fetches a whole run `ahead` of its use.
template <u32 PLANES, bool ahead> struct SharedRuns {
    template <u32 count> D4R_DEVICE void fill(u32, const Run (&)[count]) {}

    D4R_DEVICE auto run(u32, const Run& stored) const {
        if constexpr (ahead) {
            Matrix matrices[PLANES];
            D4R_EACH(index, PLANES)
                matrices[index] = stored(index);
            finish_step();
            return [=](u32 index) { return matrices[index]; };
        } else {
            return [&](u32 index) { return stored(index); };
        }
    }
};
#else
// Each of the four waves widens a quarter of every matrix, for all of them.
template <u32 PLANES, bool> struct SharedRuns {
    SharedLines<> tiles[3][PLANES][4];

    template <u32 count> D4R_DEVICE void fill(u32 wave, const Run (&runs)[count]) {
        Codes codes[count][PLANES];
        D4R_EACH(run, count)
            D4R_EACH(index, PLANES)
                codes[run][index] = runs[run].quarter(index, wave);
        lds_barrier();
        D4R_EACH(run, count)
            D4R_EACH(index, PLANES)
                tiles[run][index][wave].at() = decode(codes[run][index]).lo;
        lds_barrier();
    }

    D4R_DEVICE auto run(u32 run, const Run&) const {
        return [matrices = tiles[run]](u32 index) {
            const auto tile = [&](u32 quarter) { return matrices[index][quarter].factors(); };
            return Matrix{{{tile(0), tile(1)}, {tile(2), tile(3)}}};
        };
    }
};
#endif

constexpr u32 vector_k(u32 c) { return 2 * stored(c); }

// The score bias of the attending token `i`, and of the attended one.
constexpr u32 bias_line(u32 i) { return 64 * (i % 8) + 4 * bit(i, 3); }
constexpr u32 bias_k(u32 k) {
    const u32 j = window_index(k);
    return 8 * (j & 6) + 8 * bit(j, 3) + 2 * bit(j, 0);
}

template <const Layer& L> class Image {
    static constexpr Rows<Region> REGIONS = regions(L);

    const Source base;
    const HalvesLoader<vector_k> load_vector{};
    const PlaneLines::Loader<Tile, bias_k> load_bias{bias_line(window_index(token()))};

  public:
    D4R_DEVICE explicit Image(Source base) : base(base) {}

    // One f16 for each channel of a plane. `index` is the head or the chunk.
    template <Part part> D4R_DEVICE Halves vector(u32 plane, u32 index = 0) const {
        return load_vector(at<part>(index) + 2 * PLANE * plane);
    }

    template <Part part> D4R_DEVICE Run run(u32 index) const {
        return part == W1 ? Run{at<part>(index), 1, L.planes()} : Run{at<part>(index), 2, 1};
    }

    // The steps that give one plane of the expansion or of the merge.
    template <Part part> D4R_DEVICE Run steps(u32 plane) const {
        constexpr u32 count = REGIONS.find(part).rows / PLANE;
        return {at<part>(0) + 2 * count * STORED_TILE * plane, 1, count};
    }

    // Its lines are the attending tokens, and its k runs over the attended ones.
    D4R_DEVICE Tile score_bias(u32 head) const { return load_bias(at<B>(head)); }

  private:
    // From the second on, a part's regions are evenly spaced.
    template <Part part> D4R_DEVICE Source at(u32 index) const {
        constexpr u32 first = REGIONS.start(part), second = REGIONS.start(part, 1);
        constexpr u32 stride =
            part == W1 || part == B1 || part == W2 ? REGIONS.start(part, 2) - second : second - first;
        return base + first + (index * stride + (index ? second - first - stride : 0));
    }
};

} // namespace d4r::m
