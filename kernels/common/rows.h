// The tables in the `.def` files, which describe the networks. Each is one expression that is both C++ and Rust;
// lab/model/src/rows.rs is this header's twin.
#pragma once

#include "device.h"

namespace d4r {

template <typename Row> struct Rows {
    Row all[80] = {};
    u32 count = 0;

    constexpr Rows& row(Row row) { return all[count++] = row, *this; }

    constexpr Rows& repeat(u32 times, const Rows& more) {
        for (u32 index = 0; index < times * more.count; ++index)
            row(more.all[index % more.count]);
        return *this;
    }

    // The layer with this name. For any other, the call is not a constant, and so does not compile.
    constexpr Row named(const char* name) const {
        u32 index = 0;
        while (__builtin_strcmp(all[index].name, name) != 0)
            ++index;
        return all[index];
    }

    // Likewise, the first region that holds `part`.
    template <typename Part> constexpr Row find(Part part) const {
        u32 index = 0;
        while (all[index].part != part)
            ++index;
        return all[index];
    }

    // The first byte of the `index`th region that holds `part`, or the image's size if there is none.
    template <typename Part> constexpr u32 start(Part part, u32 index = 0) const {
        u32 bytes = 0;
        for (u32 row = 0; row < count && (all[row].part != part || index-- != 0); ++row)
            bytes += all[row].bytes();
        return bytes;
    }
};

} // namespace d4r
