//! Checks that a code object is whole. HIP is given no length, so it would read past the end of a cut-off file.

use crate::Error;

const HEADER_BYTES: usize = 64;
const MACHINE_AMDGPU: u64 = 224;
const SECTION_WITHOUT_BYTES: u64 = 8;

/// A little-endian field of a header whose size was checked.
fn field(header: &[u8], offset: usize, bytes: usize) -> u64 {
    header[offset..][..bytes].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub(crate) fn check(image: &[u8]) -> Result<(), Error> {
    if image.len() < HEADER_BYTES || !image.starts_with(b"\x7fELF\x02\x01") {
        return Err(Error::Image("it has no 64-bit ELF header"));
    }
    if field(image, 18, 2) != MACHINE_AMDGPU {
        return Err(Error::Image("it is for another machine"));
    }
    let part = |offset: u64, bytes: u64| {
        let part = image.get(offset as usize..).and_then(|rest| rest.get(..bytes as usize));
        part.ok_or(Error::Image("the file is cut short"))
    };
    for segment in part(field(image, 32, 8), 56 * field(image, 56, 2))?.chunks(56) {
        part(field(segment, 8, 8), field(segment, 32, 8))?;
    }
    for section in part(field(image, 40, 8), 64 * field(image, 60, 2))?.chunks(64) {
        if field(section, 4, 4) != SECTION_WITHOUT_BYTES {
            part(field(section, 24, 8), field(section, 32, 8))?;
        }
    }
    Ok(())
}
