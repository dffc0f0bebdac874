//! Pitched copies, copies within the device, and fills.

use std::{ptr, slice};

use crate::machine::{Handle, Machine, call};
use crate::status::{INVALID_HANDLE, INVALID_VALUE, explained};

/// Half of a `hip_Memcpy2D`.
#[repr(C)]
struct Side {
    x: u64,
    y: u64,
    kind: u32,
    host: u64,
    device: u64,
    array: Handle,
    pitch: u64,
}

/// `hip_Memcpy2D`.
#[repr(C)]
pub struct Copy2d {
    from: Side,
    to: Side,
    width: u64,
    height: u64,
}

struct Rows {
    is_host: bool,
    first: u64,
    pitch: u64,
}

/// HIP numbers arrays 10, where CUDA has 3.
fn rows(machine: &Machine, side: &Side, copy: &Copy2d) -> Result<Rows, i32> {
    let (start, pitch, height) = match side.kind {
        1 => (side.host, side.pitch, u64::MAX),
        2 | 11 => (side.device, side.pitch, u64::MAX),
        10 => machine.images.arrays.get(&side.array).map(|a| (a.address, a.pitch, a.rows)).ok_or(INVALID_HANDLE)?,
        _ => return Err(INVALID_VALUE),
    };
    if start == 0 || side.x.saturating_add(copy.width) > pitch || side.y.saturating_add(copy.height) > height {
        return Err(INVALID_VALUE);
    }
    Ok(Rows { is_host: side.kind == 1, first: start + side.y * pitch + side.x, pitch })
}

/// Copies a rectangle between any two of the host, the device and an array.
///
/// # Safety
/// A host side must have the rows that it describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyParam2D(copy: Option<&Copy2d>) -> i32 {
    call("hipMemcpyParam2D", |machine| {
        machine.wait()?;
        let copy = copy.ok_or(INVALID_VALUE)?;
        let (from, to, width) = (rows(machine, &copy.from, copy)?, rows(machine, &copy.to, copy)?, copy.width as usize);
        let host = |address: u64| ptr::with_exposed_provenance_mut::<u8>(address as usize);
        let copy_row = |row: u64| {
            let (source, target) = (from.first + row * from.pitch, to.first + row * to.pitch);
            // SAFETY: the caller's promise.
            unsafe {
                match (from.is_host, to.is_host) {
                    (true, true) => ptr::copy(host(source), host(target), width),
                    (true, false) => machine.device.write(target, slice::from_raw_parts(host(source), width))?,
                    (false, true) => machine.device.read(source, slice::from_raw_parts_mut(host(target), width))?,
                    (false, false) => machine.device.copy(target, source, width)?,
                }
            }
            Ok(())
        };
        (0..copy.height).try_for_each(copy_row).map_err(explained(INVALID_VALUE))
    })
}

/// Copies within the device.
#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyDtoD(to: u64, from: u64, size: usize) -> i32 {
    call("hipMemcpyDtoD", |machine| {
        machine.wait()?;
        machine.device.copy(to, from, size).map_err(explained(INVALID_VALUE))
    })
}

/// Sets bytes.
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD8(to: u64, value: u8, count: usize) -> i32 {
    call("hipMemsetD8", |machine| machine.device.fill(to, count, value).map_err(explained(INVALID_VALUE)))
}

/// Sets 32-bit words.
#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD32(to: u64, value: u32, count: usize) -> i32 {
    call("hipMemsetD32", |machine| {
        machine.device.write(to, &value.to_le_bytes().repeat(count)).map_err(explained(INVALID_VALUE))
    })
}
