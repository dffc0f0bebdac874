//! What `cuModuleLoadData` is handed: a wrapper, a fatbin, or text. No length in a header is trusted.

use std::borrow::Cow;
use std::io::Read;

/// The most bytes that one module's text may have, once decompressed.
pub const MAX_TEXT: usize = 256 << 20;
/// The most bytes that one fatbin may have.
pub const MAX_FATBIN: usize = 1 << 30;

pub(crate) const FATBIN_MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
const WRAPPER_MAGIC: [u8; 4] = 0x4662_43B1_u32.to_le_bytes();
const ELF_MAGIC: [u8; 4] = *b"\x7FELF";

const WRAPPER_SIZE: usize = 24;
const HEADER_SIZE: usize = 16;
const ENTRY_HEADER_SIZE: usize = 64;
const KIND_PTX: u16 = 1;
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTANDARD: u64 = 0x8000;
/// DLSS's kernels are known in their form for this target.
const WANTED_SM: u32 = 89;

/// Why an image gives no text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ImageError {
    /// A wrapper or fatbin of a version that we do not know.
    #[error("the {0} has the unknown version {1}")]
    Version(&'static str, u32),
    /// A length that points outside what holds it, or the like.
    #[error("the image is damaged at byte {offset}: {what}")]
    Damaged {
        /// Where the header with the fault starts.
        offset: usize,
        /// The fault.
        what: &'static str,
    },
    /// Beyond [`MAX_TEXT`] or [`MAX_FATBIN`].
    #[error("the image claims {size} bytes, and the limit is {limit}")]
    TooLarge {
        /// What the header says.
        size: u64,
        /// What is allowed.
        limit: usize,
    },
    /// Only NVIDIA's machine code is there.
    #[error("the image holds only machine code for NVIDIA's GPUs, and no PTX")]
    NoPtx,
    /// [`unpack`] cannot follow a pointer.
    #[error("the image is a wrapper, which only points at a fatbin")]
    Wrapper,
    /// ZLUDA reads only UTF-8 without NULs.
    #[error("the module is not text at byte {0}")]
    NotText(usize),
}

/// How far an image reaches, as far as its first bytes tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Ask again with this many bytes from the start. A well-formed image has them.
    Need(usize),
    /// The image is elsewhere: start again at `fatbin`.
    Wrapper {
        /// The fatbin's address, which is not null.
        fatbin: u64,
        /// The address of a null-terminated array of further fatbins' addresses, from which `fatbin` was linked.
        prelinked: Option<u64>,
    },
    /// A fatbin of this many bytes.
    Fatbin(usize),
    /// Text, up to the first NUL.
    Text,
    /// NVIDIA's machine code.
    Elf,
}

fn field<const N: usize>(header: &[u8], offset: usize) -> u64 {
    let mut bytes = [0; 8];
    bytes[..N].copy_from_slice(&header[offset..offset + N]);
    u64::from_le_bytes(bytes)
}

fn limited(size: u64, limit: usize) -> Result<usize, ImageError> {
    usize::try_from(size).ok().filter(|&size| size <= limit).ok_or(ImageError::TooLarge { size, limit })
}

/// Measures an image that came without a length. Start with no bytes; it never asks for one beyond a text's NUL.
///
/// ```
/// use d4r_ptx::image::{Extent, extent};
///
/// let memory = b".version 8.0\0";
/// let mut known = 0;
/// while let Extent::Need(bytes) = extent(&memory[..known])? {
///     known = bytes;
/// }
/// assert_eq!(extent(&memory[..known])?, Extent::Text);
/// # Ok::<(), d4r_ptx::image::ImageError>(())
/// ```
pub fn extent(head: &[u8]) -> Result<Extent, ImageError> {
    let damaged = |what| ImageError::Damaged { offset: 0, what };
    let Some(&magic) = head.first_chunk::<4>() else {
        let undecided = [FATBIN_MAGIC, WRAPPER_MAGIC, ELF_MAGIC].iter().any(|magic| magic.starts_with(head));
        return Ok(if undecided { Extent::Need(head.len() + 1) } else { Extent::Text });
    };
    match magic {
        WRAPPER_MAGIC if head.len() < WRAPPER_SIZE => Ok(Extent::Need(WRAPPER_SIZE)),
        WRAPPER_MAGIC => match (field::<4>(head, 4), field::<8>(head, 8), field::<8>(head, 16)) {
            (1 | 2, 0, _) => Err(damaged("the wrapper's pointer is null")),
            (1, fatbin, _) | (2, fatbin, 0) => Ok(Extent::Wrapper { fatbin, prelinked: None }),
            (2, fatbin, list) => Ok(Extent::Wrapper { fatbin, prelinked: Some(list) }),
            (version, ..) => Err(ImageError::Version("wrapper", version as u32)),
        },
        FATBIN_MAGIC if head.len() < HEADER_SIZE => Ok(Extent::Need(HEADER_SIZE)),
        FATBIN_MAGIC => match (field::<2>(head, 4), field::<2>(head, 6), field::<8>(head, 8)) {
            (1, header, _) if header < HEADER_SIZE as u64 => Err(damaged("the header is too short")),
            (1, header, entries) => limited(header.saturating_add(entries), MAX_FATBIN).map(Extent::Fatbin),
            (version, ..) => Err(ImageError::Version("fatbin", version as u32)),
        },
        ELF_MAGIC => Ok(Extent::Elf),
        _ => Ok(Extent::Text),
    }
}

/// The PTX of a fatbin or of plain text, without trailing NULs or a byte order mark.
///
/// Of several PTX entries this takes the newest target up to sm_89, or else the oldest above it.
/// Among equals it takes the last.
pub fn unpack(image: &[u8]) -> Result<Cow<'_, str>, ImageError> {
    let cut_short = ImageError::Damaged { offset: 0, what: "it is cut short" };
    match extent(image)? {
        Extent::Text => {
            limited(image.len() as u64, MAX_TEXT)?;
            text(Cow::Borrowed(image.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(image)))
        }
        Extent::Fatbin(size) => {
            let entries = ptx_entries(image.get(..size).ok_or(cut_short)?)?;
            let rank = |entry: &&PtxEntry| (entry.sm <= WANTED_SM, u32::MAX - entry.sm.abs_diff(WANTED_SM));
            text(entries.iter().max_by_key(rank).ok_or(ImageError::NoPtx)?.decompress()?)
        }
        Extent::Need(_) => Err(cut_short),
        Extent::Wrapper { .. } => Err(ImageError::Wrapper),
        Extent::Elf => Err(ImageError::NoPtx),
    }
}

/// Each fatbin in a library's file, with its offset. One whose header is sound may still fail to [`unpack`].
pub fn fatbins(library: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut end = 0;
    memchr::memmem::find_iter(library, &FATBIN_MAGIC).filter_map(move |offset| {
        let Ok(Extent::Fatbin(size)) = extent(&library[offset..]) else { return None };
        let fatbin = library[offset..].get(..size).filter(|_| offset >= end)?;
        end = offset + size;
        Some((offset, fatbin))
    })
}

fn text(bytes: Cow<'_, [u8]>) -> Result<Cow<'_, str>, ImageError> {
    let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    if let Some(offset) = memchr::memchr(0, &bytes[..length]) {
        return Err(ImageError::NotText(offset));
    }
    match bytes {
        Cow::Borrowed(bytes) => str::from_utf8(&bytes[..length]).map(Cow::Borrowed),
        Cow::Owned(mut bytes) => {
            bytes.truncate(length);
            String::from_utf8(bytes).map(Cow::Owned).map_err(|error| error.utf8_error())
        }
    }
    .map_err(|error| ImageError::NotText(error.valid_up_to()))
}

struct PtxEntry<'a> {
    offset: usize,
    sm: u32,
    header: &'a [u8],
    payload: &'a [u8],
}

fn ptx_entries(fatbin: &[u8]) -> Result<Vec<PtxEntry<'_>>, ImageError> {
    let mut entries = Vec::new();
    let mut offset = field::<2>(fatbin, 6) as usize;
    while offset < fatbin.len() {
        let damaged = |what| ImageError::Damaged { offset, what };
        let rest = &fatbin[offset..];
        let header = rest.get(..ENTRY_HEADER_SIZE).ok_or(damaged("an entry's header is cut short"))?;
        let start = field::<4>(header, 4) as usize;
        if start < ENTRY_HEADER_SIZE {
            return Err(damaged("an entry's header is too short"));
        }
        let payload = usize::try_from(field::<8>(header, 8)).ok().and_then(|size| rest.get(start..)?.get(..size));
        let payload = payload.ok_or(damaged("an entry reaches beyond the fatbin"))?;
        if field::<2>(header, 0) == u64::from(KIND_PTX) {
            entries.push(PtxEntry { offset, sm: field::<4>(header, 28) as u32, header, payload });
        }
        offset += start + payload.len();
    }
    Ok(entries)
}

impl<'a> PtxEntry<'a> {
    fn decompress(&self) -> Result<Cow<'a, [u8]>, ImageError> {
        let damaged = |what| ImageError::Damaged { offset: self.offset, what };
        let flags = field::<8>(self.header, 40);
        if flags & (FLAG_LZ4 | FLAG_ZSTANDARD) == 0 {
            limited(self.payload.len() as u64, MAX_TEXT)?;
            return Ok(Cow::Borrowed(self.payload));
        }
        let size = limited(field::<8>(self.header, 56), MAX_TEXT)?;
        let packed = self.payload.get(..field::<4>(self.header, 16) as usize);
        let packed = packed.ok_or(damaged("the compressed data reaches beyond its entry"))?;
        let bytes = if flags & FLAG_LZ4 != 0 {
            lz4_flex::block::decompress(packed, size).ok()
        } else {
            // One byte more than promised is enough to show a lie.
            ruzstd::decoding::StreamingDecoder::new(packed).ok().and_then(|decoder| {
                let mut bytes = Vec::new();
                decoder.take(size as u64 + 1).read_to_end(&mut bytes).ok().map(|_| bytes)
            })
        };
        let bytes = bytes.filter(|bytes| bytes.len() == size);
        bytes.map(Cow::Owned).ok_or(damaged("an entry does not decompress to its stated size"))
    }
}
