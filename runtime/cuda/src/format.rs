//! The array formats that HIP lacks, and how they are stored instead.

/// UNORM 10:10:10:2, with red in the low bits. It is stored as four floats.
pub const PACKED: u32 = 80;
pub const PACKED_BYTES: usize = 4;
pub const WIDE_BYTES: usize = 16;

const FLOAT: u32 = 32;
/// UNORM8, UNORM16, SNORM8 and SNORM16 follow each other from here, each with 1, 2 and 4 channels.
const FIRST_NORMALISED: u32 = 192;
const NORMALISED_STORAGE: [u32; 4] = [1, 2, 8, 9];
/// Each packed channel's shift and largest value.
const CHANNELS: [(u32, u32); 4] = [(0, 1023), (10, 1023), (20, 1023), (30, 3)];

/// The format and channel count that HIP is asked for.
pub fn storage(format: u32, channels: u32) -> (u32, u32) {
    let place = format.wrapping_sub(FIRST_NORMALISED);
    match NORMALISED_STORAGE.get(place as usize / 3) {
        Some(&integer) => (integer, 1 << (place % 3)),
        None if format == PACKED => (FLOAT, 4),
        None => (format, channels),
    }
}

pub fn widen(pixel: u32) -> [f32; 4] {
    CHANNELS.map(|(shift, largest)| (pixel >> shift & largest) as f32 / largest as f32)
}

/// Clamps, and rounds half away from zero. The cast turns NaN into 0.
pub fn narrow(pixel: [f32; 4]) -> u32 {
    let code =
        |(value, (shift, largest)): (f32, (u32, u32))| ((value * largest as f32).round() as u32).min(largest) << shift;
    pixel.into_iter().zip(CHANNELS).map(code).sum()
}
