// Whole pixels: where each format keeps its channels. docs/contributors/pixel.md has the rules.
#pragma once

#include "channel.h"
#include "srgb.h"

namespace d4r::pixel {

// In the order of `Format` in runtime/pixel.
enum class Format : u32 {
    Rgba32Float,
    Rgba16Float,
    Rgba16Unorm,
    Rgb10A2Unorm,
    Rg11B10Float,
    Rgba8Unorm,
    Rgba8Srgb,
    Bgra8Unorm,
    Bgra8Srgb,
    Rg32Float,
    Rg16Float,
    Rg16Unorm,
    Rg16Snorm,
    R32Float,
    R24Unorm,
    R16Float,
    R16Unorm,
    R8Unorm,
    Rgb9E5Float,
    Rgba8Snorm,
};

struct Surface {
    u64 address;
    u32 pitch;
    Format format;
};

using Rgba = Vector<f32, 4>;
using Words2 = Vector<u32, 2>;
using Words4 = Vector<u32, 4>;
template <typename T> using Global = __attribute__((address_space(1))) T;

// One pixel's place, read or written whole as a T.
struct Place {
    u64 row;
    u32 x;

    template <typename T> D4R_DEVICE Global<T>& as() const { return reinterpret_cast<Global<T>*>(row)[x]; }
};

D4R_DEVICE Place place(Surface surface, u32 x, u32 y) { return {surface.address + u64{y} * surface.pitch, x}; }

using Decoder = f32(u32);
using Encoder = u32(f32);

// A channel that a format lacks reads as 0, and alpha as 1.
D4R_DEVICE Rgba red(f32 r) { return {r, 0, 0, 1}; }

template <Decoder from> D4R_DEVICE Rgba from_2x16(u32 word) { return {from(word), from(word >> 16), 0, 1}; }
template <Encoder to> D4R_DEVICE u32 to_2x16(f32 low, f32 high) { return to(low) | to(high) << 16; }

template <Decoder from> D4R_DEVICE Rgba from_4x16(Words2 words) {
    return {from(words.x), from(words.x >> 16), from(words.y), from(words.y >> 16)};
}
template <Encoder to> D4R_DEVICE Words2 to_4x16(Rgba c) { return {to_2x16<to>(c.r, c.g), to_2x16<to>(c.b, c.a)}; }

// Alpha is linear in the sRGB formats too.
template <Decoder from> D4R_DEVICE Rgba from_4x8(u32 word) {
    return {from(word), from(word >> 8), from(word >> 16), from_unorm<8>(word >> 24)};
}
template <Encoder to> D4R_DEVICE u32 to_4x8(Rgba c) {
    return to(c.r) | to(c.g) << 8 | to(c.b) << 16 | to_unorm<8>(c.a) << 24;
}

D4R_DEVICE Rgba from_2x32(Words2 words) { return {from_f32(words.x), from_f32(words.y), 0, 1}; }

D4R_DEVICE Rgba from_rgb10a2(u32 word) {
    return {from_unorm<10>(word), from_unorm<10>(word >> 10), from_unorm<10>(word >> 20), from_unorm<2>(word >> 30)};
}
D4R_DEVICE u32 to_rgb10a2(Rgba c) {
    return to_unorm<10>(c.r) | to_unorm<10>(c.g) << 10 | to_unorm<10>(c.b) << 20 | to_unorm<2>(c.a) << 30;
}

D4R_DEVICE Rgba from_rg11b10(u32 word) {
    return {from_ufloat<11>(word), from_ufloat<11>(word >> 11), from_ufloat<10>(word >> 22), 1};
}
D4R_DEVICE u32 to_rg11b10(Rgba c) { return to_ufloat<11>(c.r) | to_ufloat<11>(c.g) << 11 | to_ufloat<10>(c.b) << 22; }

D4R_DEVICE Rgba from_4x8_snorm(u32 word) {
    return {from_snorm<8>(word), from_snorm<8>(word >> 8), from_snorm<8>(word >> 16), from_snorm<8>(word >> 24)};
}
D4R_DEVICE u32 to_4x8_snorm(Rgba c) {
    return to_snorm<8>(c.r) | to_snorm<8>(c.g) << 8 | to_snorm<8>(c.b) << 16 | to_snorm<8>(c.a) << 24;
}

D4R_DEVICE f32 power_of_two(int exponent) { return from_f32((exponent + 127) << 23); }

// Each channel is its mantissa times 2^(exponent - 24).
D4R_DEVICE Rgba from_rgb9e5(u32 word) {
    const f32 step = power_of_two(static_cast<int>(word >> 27) - 24);
    return {(word & ONES<9>)*step, (word >> 9 & ONES<9>)*step, (word >> 18 & ONES<9>)*step, 1};
}

D4R_DEVICE u32 to_rgb9e5(Rgba c) {
    constexpr f32 LARGEST = 65408, SMALLEST = 0x1p-16f;
    const auto limited = [](f32 x) { return x > 0 ? (x < LARGEST ? x : LARGEST) : 0; };
    const auto larger = [](f32 x, f32 y) { return x > y ? x : y; };
    const f32 r = limited(c.r), g = limited(c.g), b = limited(c.b);
    // Half of the ninth bit is added, so that a mantissa which rounds up to 512 carries into the exponent.
    const u32 exponent = ((__builtin_bit_cast(u32, larger(larger(r, g), larger(b, SMALLEST))) + 0x4000) >> 23) - 111;
    const f32 halves = power_of_two(25 - static_cast<int>(exponent));
    const auto mantissa = [halves](f32 x) { return (static_cast<u32>(x * halves) + 1) >> 1; };
    return mantissa(r) | mantissa(g) << 9 | mantissa(b) << 18 | exponent << 27;
}

// clang-format off
D4R_DEVICE Rgba load(Surface surface, u32 x, u32 y) {
    const Place at = place(surface, x, y);
    switch (surface.format) {
    case Format::Rgba32Float:  return at.as<Rgba>();
    case Format::Rgba16Float:  return from_4x16<from_f16>(at.as<Words2>());
    case Format::Rgba16Unorm:  return from_4x16<from_unorm<16>>(at.as<Words2>());
    case Format::Rgb10A2Unorm: return from_rgb10a2(at.as<u32>());
    case Format::Rg11B10Float: return from_rg11b10(at.as<u32>());
    case Format::Rgba8Unorm:   return from_4x8<from_unorm<8>>(at.as<u32>());
    case Format::Rgba8Srgb:    return from_4x8<from_srgb>(at.as<u32>());
    case Format::Bgra8Unorm:   return from_4x8<from_unorm<8>>(at.as<u32>()).bgra;
    case Format::Bgra8Srgb:    return from_4x8<from_srgb>(at.as<u32>()).bgra;
    case Format::Rg32Float:    return from_2x32(at.as<Words2>());
    case Format::Rg16Float:    return from_2x16<from_f16>(at.as<u32>());
    case Format::Rg16Unorm:    return from_2x16<from_unorm<16>>(at.as<u32>());
    case Format::Rg16Snorm:    return from_2x16<from_snorm<16>>(at.as<u32>());
    case Format::R32Float:     return red(at.as<f32>());
    case Format::R24Unorm:     return red(from_unorm<24>(at.as<u32>()));
    case Format::R16Float:     return red(from_f16(at.as<u16>()));
    case Format::R16Unorm:     return red(from_unorm<16>(at.as<u16>()));
    case Format::R8Unorm:      return red(from_unorm<8>(at.as<u8>()));
    case Format::Rgb9E5Float:  return from_rgb9e5(at.as<u32>());
    case Format::Rgba8Snorm:   return from_4x8_snorm(at.as<u32>());
    }
    return red(0);
}

D4R_DEVICE void store(Surface surface, u32 x, u32 y, Rgba c) {
    const Place at = place(surface, x, y);
    switch (surface.format) {
    case Format::Rgba32Float:  at.as<Words4>() = Words4{to_f32(c.r), to_f32(c.g), to_f32(c.b), to_f32(c.a)}; break;
    case Format::Rgba16Float:  at.as<Words2>() = to_4x16<to_f16>(c); break;
    case Format::Rgba16Unorm:  at.as<Words2>() = to_4x16<to_unorm<16>>(c); break;
    case Format::Rgb10A2Unorm: at.as<u32>() = to_rgb10a2(c); break;
    case Format::Rg11B10Float: at.as<u32>() = to_rg11b10(c); break;
    case Format::Rgba8Unorm:   at.as<u32>() = to_4x8<to_unorm<8>>(c); break;
    case Format::Rgba8Srgb:    at.as<u32>() = to_4x8<to_srgb>(c); break;
    case Format::Bgra8Unorm:   at.as<u32>() = to_4x8<to_unorm<8>>(c.bgra); break;
    case Format::Bgra8Srgb:    at.as<u32>() = to_4x8<to_srgb>(c.bgra); break;
    case Format::Rg32Float:    at.as<Words2>() = Words2{to_f32(c.r), to_f32(c.g)}; break;
    case Format::Rg16Float:    at.as<u32>() = to_2x16<to_f16>(c.r, c.g); break;
    case Format::Rg16Unorm:    at.as<u32>() = to_2x16<to_unorm<16>>(c.r, c.g); break;
    case Format::Rg16Snorm:    at.as<u32>() = to_2x16<to_snorm<16>>(c.r, c.g); break;
    case Format::R32Float:     at.as<u32>() = to_f32(c.r); break;
    case Format::R24Unorm:     at.as<u32>() = to_unorm<24>(c.r); break;
    case Format::R16Float:     at.as<u16>() = to_f16(c.r); break;
    case Format::R16Unorm:     at.as<u16>() = to_unorm<16>(c.r); break;
    case Format::R8Unorm:      at.as<u8>() = to_unorm<8>(c.r); break;
    case Format::Rgb9E5Float:  at.as<u32>() = to_rgb9e5(c); break;
    case Format::Rgba8Snorm:   at.as<u32>() = to_4x8_snorm(c); break;
    }
}
// clang-format on

} // namespace d4r::pixel
