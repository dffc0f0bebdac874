// Where a work-group's tokens lie: in their windows, in the activation buffers, and in LDS.
#pragma once

#include "layers.h"

namespace d4r::m {

// The index in its window of a plane's token. This order makes the softmax's tree the same as the norm's.
constexpr u32 window_index(u32 t) { return bit(t, 0) + 8 * bit(t, 1) + 2 * bit(t, 2) + 4 * bit(t, 3); }

// A position in a field, which may be outside it.
struct Place {
    int x, y;
};

struct Field {
    int width, height;

    D4R_DEVICE bool holds(Place at) const { return (u32)at.x < (u32)width && (u32)at.y < (u32)height; }

    // Outside positions read the field's mirror image.
    D4R_DEVICE Codes load(Source buffer, u32 plane, Place at) const {
        return load_codes(buffer + start(plane), offset({reflect(at.x, width), reflect(at.y, height)}));
    }

    D4R_DEVICE void store(Target buffer, u32 plane, Place at, Codes codes) const {
        if (holds(at))
            store_codes(buffer + start(plane), offset(at), codes);
    }

  private:
    D4R_DEVICE u64 start(u32 plane) const { return u64{plane * PLANE} * (u32)(width * height); }
    D4R_DEVICE u32 offset(Place at) const { return PLANE * (at.y * width + at.x); }
};

// This lane's part in its work-group. The 16 cells of 2x2 tokens, numbered window by window, are a plane's tokens at
// half resolution.
struct Group {
    Field full, half;
    Place origin;
    u32 wave;

    D4R_DEVICE explicit Group(const Parameters& p)
        : full{p.width, p.height}, half{p.width >> 1, p.height >> 1},
          origin{(int)(GROUP_SIDE * __builtin_amdgcn_workgroup_id_x()) - p.sx,
                 (int)(GROUP_SIDE * __builtin_amdgcn_workgroup_id_y()) - p.sy},
          wave(wave_id()) {}

    D4R_DEVICE Place token_place(u32 window) const {
        const u32 i = window_index(token());
        return {origin.x + (int)(window % 2 * 4 + i % 4), origin.y + (int)(window / 2 * 4 + i / 4)};
    }

    D4R_DEVICE Place cell_place() const {
        const u32 cell = slot();
        return {(origin.x >> 1) + (int)(2 * bit(cell, 2) + bit(cell, 0)),
                (origin.y >> 1) + (int)(2 * bit(cell, 3) + bit(cell, 1))};
    }
};

// The work-group's tokens in LDS, where the expansion and the merge regroup them between cells and windows.
template <u32 PLANES> struct Patches {
    SharedPatches<Codes> planes[PLANES];

    // Plane `index` of a cell's four tokens, joined end to end.
    D4R_DEVICE Codes& of_cells(u32 index) { return planes[index % PLANES].at(corner_slot(slot(), index / PLANES)); }

    D4R_DEVICE Codes& of_window(u32 window, u32 plane) {
        const u32 i = window_index(token());
        return planes[plane].at(corner_slot(4 * window + 2 * bit(i, 3) + bit(i, 1), 2 * bit(i, 2) + bit(i, 0)));
    }
};

} // namespace d4r::m
