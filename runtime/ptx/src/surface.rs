//! What a texture or surface handle points at. The CUDA layer writes this block, and rewritten PTX reads it.
//!
//! HIP lacks CUDA's normalised and packed formats, but the card has them all. So an array is stored as integers of
//! the same size, and the block's descriptor names the real format: the image unit then converts for free. The
//! fields' places and their codes are those of the `resource_*.h` headers in AMD's ROCr 6.4.3.

/// The bytes of an AMD image descriptor, with which HIP's texture and surface objects begin.
pub const DESCRIPTOR_SIZE: usize = 48;
/// The bytes of a block.
pub const BLOCK_SIZE: usize = 96;
/// The bytes of HIP's texture object that the card reads: the descriptor, then the sampler.
pub const TEXTURE_SIZE: usize = 64;

/// In a surface's block: log2 of a pixel's bytes, in a word that the device library does not read.
pub(crate) const PIXEL_LOG_AT: usize = 44;
/// In a surface's block: the card's part of the descriptor again, as unsigned words of the pixel's size.
pub(crate) const RAW_VIEW_AT: usize = 64;
/// In a texture's block: the sampler again, with a linear filter. Under a point filter AMD's library floors a gather's
/// coordinates, and CUDA does not.
pub(crate) const GATHER_SAMPLER_AT: usize = 64;

/// CUDA's number for UNORM 10:10:10:2.
const PACKED: u32 = 80;
/// UNORM8, UNORM16, SNORM8 and SNORM16 follow each other from here, each with 1, 2 and 4 channels.
const FIRST_NORMALISED: u32 = 192;
/// The byte at which the descriptor's word with the format starts.
const FORMAT_AT: usize = 4;
/// An integer format's code is that of its fractions plus this.
const FROM_FRACTIONS: u32 = 4;

/// How a family of cards writes a format.
struct Family {
    /// The field's place in its word.
    shift: u32,
    /// Unsigned channels of 1, 2 and 4 bytes, with 1, 2 and 4 of them. Signed ones and floats follow each.
    unsigned: [[u32; 3]; 3],
    packed: u32,
}

const RDNA4: Family = Family { shift: 17, unsigned: [[5, 18, 46], [11, 27, 55], [20, 48, 61]], packed: 36 };
const RDNA3: Family = Family { shift: 20, ..RDNA4 };
const RDNA2: Family = Family { shift: 20, unsigned: [[5, 18, 60], [11, 27, 69], [20, 62, 75]], packed: 50 };

/// The `CUarray_format` and the channel count in which HIP stores an array.
pub fn storage(format: u32, channels: u32) -> (u32, u32) {
    let place = format.wrapping_sub(FIRST_NORMALISED);
    match [1, 2, 8, 9].get(place as usize / 3) {
        Some(&integer) => (integer, 1 << (place % 3)),
        None if format == PACKED => (1, 4),
        None => (format, channels),
    }
}

/// An array's format in one family's codes.
struct Codes {
    shift: u32,
    stored: u32,
    meant: u32,
    raw: u32,
    pixel_log: u32,
}

impl Codes {
    /// For each family. `None` if the layer has no such arrays.
    fn all(format: u32, channels: u32) -> Option<[Self; 3]> {
        let (element, channels) = storage(format, channels);
        let channel_log = [1, 2, 4].iter().position(|&count| count == channels)?;
        let (size_log, kind) = match element {
            1..=3 => (element as usize - 1, 0),
            8..=10 => (element as usize - 8, 1),
            16 => (1, 2),
            32 => (2, 2),
            _ => return None,
        };
        let pixel_log = size_log + channel_log;
        Some([RDNA4, RDNA3, RDNA2].map(|Family { shift, unsigned, packed }| {
            let stored = unsigned[size_log][channel_log] + kind;
            let meant = match format {
                PACKED => packed,
                FIRST_NORMALISED.. => stored - FROM_FRACTIONS,
                _ => stored,
            };
            let raw = unsigned[pixel_log.min(2)][pixel_log.saturating_sub(2)];
            Self { shift, stored, meant, raw, pixel_log: pixel_log as u32 }
        }))
    }

    /// Where two families would both find their code for one array, they agree on all of its codes.
    fn found_in(&self, descriptor: &[u8]) -> u32 {
        word(descriptor, FORMAT_AT) >> self.shift & 0xFF
    }

    fn fits(&self, descriptor: &[u8]) -> bool {
        self.found_in(descriptor) == self.stored
    }

    fn set(&self, descriptor: &mut [u8], code: u32) {
        set_field(descriptor, FORMAT_AT, self.shift, 0xFF, code);
    }
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|index| bytes[at + index]))
}

fn set_field(bytes: &mut [u8], at: usize, shift: u32, mask: u32, value: u32) {
    let changed = word(bytes, at) & !(mask << shift) | value << shift;
    bytes[at..at + 4].copy_from_slice(&changed.to_le_bytes());
}

/// Whether the descriptor is an RDNA card's for such an array. Any other gets a [`block`] that shows the array as it is
/// stored, and drops raw stores.
pub fn is_understood(descriptor: &[u8; DESCRIPTOR_SIZE], format: u32, channels: u32) -> bool {
    Codes::all(format, channels).into_iter().flatten().any(|codes| codes.fits(descriptor))
}

/// The block for an array that the program created with this `CUarray_format` and channel count, given the first
/// bytes of HIP's surface object for its [`storage`]. `None` if the layer has no such arrays.
pub fn block(descriptor: &[u8; DESCRIPTOR_SIZE], format: u32, channels: u32) -> Option<[u8; BLOCK_SIZE]> {
    let mut block = [0; BLOCK_SIZE];
    block[..DESCRIPTOR_SIZE].copy_from_slice(descriptor);
    if let Some(codes) = Codes::all(format, channels)?.iter().find(|codes| codes.fits(descriptor)) {
        block.copy_within(..BLOCK_SIZE - RAW_VIEW_AT, RAW_VIEW_AT);
        codes.set(&mut block, codes.meant);
        codes.set(&mut block[RAW_VIEW_AT..], codes.raw);
        set_field(&mut block, PIXEL_LOG_AT, 0, u32::MAX, codes.pixel_log);
    }
    Some(block)
}

/// The block for a texture of this `CUarray_format`, given the first bytes of HIP's object, and each axis's
/// `CUaddress_mode`. `None` if it is 10:10:10:2 and the descriptor is not an RDNA card's for an image.
pub fn texture_block(object: &[u8; TEXTURE_SIZE], format: u32, modes: [u32; 3]) -> Option<[u8; BLOCK_SIZE]> {
    let mut block = [0; BLOCK_SIZE];
    block[..TEXTURE_SIZE].copy_from_slice(object);
    if format == PACKED {
        // HIP shows four bytes as integers or as fractions, by the texture's flags.
        let fits = |codes: &Codes| codes.fits(object) || codes.found_in(object) + FROM_FRACTIONS == codes.stored;
        let codes = Codes::all(format, 4)?.into_iter().find(fits)?;
        codes.set(&mut block, codes.meant);
    }
    // HIP gives the first axis's mode to all. Coordinates in texels neither wrap nor mirror.
    let in_texels = word(object, DESCRIPTOR_SIZE) & 0x8000 != 0;
    for (shift, mode) in [(3, modes[1]), (6, modes[2])].into_iter().filter(|&(_, mode)| mode != modes[0]) {
        let code = match mode {
            0 if !in_texels => 0,
            2 if !in_texels => 1,
            3 => 6,
            _ => 2,
        };
        set_field(&mut block, DESCRIPTOR_SIZE, shift, 7, code);
    }
    block.copy_within(DESCRIPTOR_SIZE..TEXTURE_SIZE, GATHER_SAMPLER_AT);
    // Coordinates are not truncated, and both filters are linear.
    set_field(&mut block, GATHER_SAMPLER_AT, 27, 1, 0);
    set_field(&mut block, GATHER_SAMPLER_AT + 8, 20, 15, 0b0101);
    Some(block)
}
