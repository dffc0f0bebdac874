//! Finds the bytes of a module image, which the caller passes with no length.

use std::ffi::CStr;
use std::{ptr, slice};

use d4r_ptx::image::{Extent, ImageError, extent};

use crate::pointers::Opaque;

/// The fatbin or the text that `image` is or wraps. Of machine code only the first bytes are given.
pub fn bytes_of<'a>(image: Opaque<'a>) -> Result<&'a [u8], ImageError> {
    let (mut start, mut known, mut is_unwrapped) = (image.cast::<u8>(), 0, false);
    loop {
        // SAFETY: the caller passed a whole image, and `extent` asks only for bytes that a whole image has.
        let head = unsafe { slice::from_raw_parts(start, known) };
        match extent(head)? {
            Extent::Need(bytes) => known = bytes,
            Extent::Wrapper { .. } if is_unwrapped => return Err(ImageError::Wrapper),
            Extent::Wrapper { fatbin, .. } => {
                (start, known, is_unwrapped) = (ptr::with_exposed_provenance(fatbin as usize), 0, true);
            }
            // SAFETY: a whole fatbin is as long as its header says.
            Extent::Fatbin(size) => return Ok(unsafe { slice::from_raw_parts(start, size) }),
            // SAFETY: whole text ends with a NUL.
            Extent::Text => return Ok(unsafe { CStr::from_ptr(start.cast()) }.to_bytes_with_nul()),
            Extent::Elf => return Ok(head),
        }
    }
}
