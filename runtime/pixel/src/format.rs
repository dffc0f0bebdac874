//! How a pixel is stored.

macro_rules! formats {
    ($($name:ident $bytes:literal $doc:literal,)*) => {
        /// A pixel's layout in memory. Channels are named from the lowest bit up.
        ///
        /// The kernels know a format by its place in this list, which `kernels/pixel/format.h` repeats.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u32)]
        pub enum Format {
            $(#[doc = $doc] $name,)*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The size of one pixel.
            pub const fn bytes(self) -> u32 {
                match self {
                    $(Self::$name => $bytes,)*
                }
            }
        }
    };
}

formats! {
    Rgba32Float 16 "Four f32.",
    Rgba16Float 8 "Four f16: NGX's colour and output.",
    Rgba16Unorm 8 "Four 16-bit fractions of one.",
    Rgb10A2Unorm 4 "Three 10-bit fractions, and one of 2 bits.",
    Rg11B10Float 4 "Floats of 11, 11 and 10 bits, with no sign.",
    Rgba8Unorm 4 "Four 8-bit fractions.",
    Rgba8Srgb 4 "Three sRGB bytes and a linear alpha.",
    Bgra8Unorm 4 "Four 8-bit fractions, blue first.",
    Bgra8Srgb 4 "Three sRGB bytes, blue first, and a linear alpha.",
    Rg32Float 8 "Two f32.",
    Rg16Float 4 "Two f16: NGX's motion vectors.",
    Rg16Unorm 4 "Two 16-bit fractions.",
    Rg16Snorm 4 "Two signed 16-bit fractions.",
    R32Float 4 "One f32: NGX's depth, exposure and masks.",
    R24Unorm 4 "A 24-bit fraction below a byte that is ignored, and written as zero.",
    R16Float 2 "One f16.",
    R16Unorm 2 "One 16-bit fraction.",
    R8Unorm 1 "One 8-bit fraction.",
    Rgb9E5Float 4 "Three 9-bit mantissas, and the 5-bit exponent that they share.",
    Rgba8Snorm 4 "Four signed 8-bit fractions.",
}
