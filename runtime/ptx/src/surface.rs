//! What a surface handle points at. The CUDA layer writes this block, and rewritten PTX reads it.

/// The bytes of an AMD image descriptor, with which HIP's texture and surface objects begin.
pub const DESCRIPTOR_SIZE: usize = 48;
/// The bytes of a block.
pub const BLOCK_SIZE: usize = 96;

/// Where the four words that describe the array start.
pub(crate) const FACTS_AT: usize = 80;
/// The second word. In HIP's texture object it is the upper half of a host pointer, which never has this value.
pub(crate) const TAG: u32 = 0xD4D4_D4D4;
pub(crate) const SIGNED: u32 = 1 << 16;
pub(crate) const FLOAT: u32 = 1 << 17;
/// UNORM 10:10:10:2, which is stored as four floats.
pub(crate) const PACKED: u32 = 1 << 18;

/// The block for an array that the program created with this `CUarray_format` and channel count, given the first
/// bytes of HIP's surface object for it. `None` if the layer has no such arrays.
pub fn block(descriptor: &[u8; DESCRIPTOR_SIZE], format: u32, channels: u32) -> Option<[u8; BLOCK_SIZE]> {
    let (channel_bytes, kind, scale): (u32, u32, f32) = match format {
        1..=3 => (1 << (format - 1), 0, 0.0),
        8..=10 => (1 << (format - 8), SIGNED, 0.0),
        16 => (2, FLOAT, 0.0),
        32 => (4, FLOAT, 0.0),
        80 => (1, FLOAT | PACKED, 0.0),
        192..=194 => (1, 0, 255.0),
        195..=197 => (2, 0, 65535.0),
        198..=200 => (1, SIGNED, 127.0),
        201..=203 => (2, SIGNED, 32767.0),
        _ => return None,
    };
    let channels = match format {
        80 => 4,
        192.. => 1 << ((format - 192) % 3),
        _ => Some(channels).filter(|channels| matches!(channels, 1 | 2 | 4))?,
    };
    let layout = channel_bytes.ilog2() | (channel_bytes * channels).ilog2() << 8 | kind;
    let facts = [if format >= 80 { format } else { 0 }, TAG, scale.to_bits(), layout];

    let mut block = [0; BLOCK_SIZE];
    block[..DESCRIPTOR_SIZE].copy_from_slice(descriptor);
    block[FACTS_AT..].copy_from_slice(facts.map(u32::to_le_bytes).as_flattened());
    Some(block)
}
