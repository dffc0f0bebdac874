//! Copies and fills. A plain one that has a side on the host waits for the null stream. Any other is only queued, and
//! touches the host's memory as late as it runs.

use std::{ptr, slice};

use crate::machine::{Handle, Machine, call, is_weightless};
use crate::schedule::NULL_STREAM;
use crate::status::{INVALID_HANDLE, INVALID_VALUE, ORDERS, explained};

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

#[derive(Clone, Copy)]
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
    let rows = Rows { is_host: side.kind == 1, first: start + side.y * pitch + side.x, pitch };
    let bytes = copy.height.checked_sub(1).map_or(0, |last| last * pitch + copy.width);
    if rows.is_host { Ok(rows) } else { machine.check_range(rows.first, bytes as usize).map(|()| rows) }
}

/// A host side must have its rows until the copy has run.
unsafe fn copy_rows(machine: &Machine, from: Rows, to: Rows, width: usize, height: u64) -> Result<(), i32> {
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
    (0..height).try_for_each(copy_row).map_err(explained(INVALID_VALUE))
}

/// A host side must have its rows until the copy has run. A plain copy has no stream.
unsafe fn copy(
    machine: &mut Machine,
    stream: Option<Handle>,
    [from, to]: [Rows; 2],
    width: usize,
    height: u64,
) -> Result<(), i32> {
    let has_host = from.is_host || to.is_host;
    if has_host && stream.is_none() {
        machine.wait_for_stream(NULL_STREAM)?;
        // SAFETY: the caller's promise.
        return unsafe { copy_rows(machine, from, to, width, height) };
    }
    let (stream, height) = (stream.unwrap_or(NULL_STREAM), if is_weightless() && !has_host { 0 } else { height });
    // SAFETY: the caller's promise.
    machine
        .check_card()
        .and(machine.enqueue(stream, move |it| unsafe { copy_rows(it, from, to, width, height) }))
        .map(drop)
}

/// Copies a rectangle between any two of the host, the device and an array.
///
/// # Safety
/// A host side must have the rows that it describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyParam2D(given: Option<&Copy2d>) -> i32 {
    call("hipMemcpyParam2D", |machine| {
        let given = given.ok_or(INVALID_VALUE)?;
        let sides = [rows(machine, &given.from, given)?, rows(machine, &given.to, given)?];
        // SAFETY: the caller's promise.
        unsafe { copy(machine, None, sides, given.width as usize, given.height) }
    })
}

/// Each side is whether it is the host's, and its address. A host side must have `size` bytes.
unsafe fn copy_bytes(
    machine: &mut Machine,
    stream: Option<Handle>,
    sides: [(bool, u64); 2],
    size: usize,
) -> Result<(), i32> {
    for (is_host, address) in sides {
        if is_host { (address != 0).then_some(()).ok_or(INVALID_VALUE) } else { machine.check_range(address, size) }?;
    }
    // SAFETY: the caller's promise.
    unsafe {
        copy(machine, stream, sides.map(|(is_host, first)| Rows { is_host, first, pitch: 0 }), size, 1)?;
        if let ([_, (true, to)], None) = (sides, stream)
            && ORDERS.has(&format!("flip:{size}"))
        {
            *ptr::with_exposed_provenance_mut::<u8>(to as usize) ^= 1;
        }
    }
    Ok(())
}

fn fill(machine: &mut Machine, stream: Option<Handle>, to: u64, pattern: Vec<u8>, count: usize) -> Result<(), i32> {
    machine.check_range(to, pattern.len() * count)?;
    let work = move |machine: &mut Machine| match pattern[..] {
        [byte] => machine.device.fill(to, count, byte),
        _ => machine.device.write(to, &pattern.repeat(count)),
    };
    machine
        .enqueue(stream.unwrap_or(NULL_STREAM), move |machine| work(machine).map_err(explained(INVALID_VALUE)))
        .map(drop)
}

/// Exports each function for the null stream, and again with a stream as its last argument.
macro_rules! on_any_stream {
    ($($plain:ident, $queued:ident($($argument:ident: $type:ty),*) = |$machine:ident, $stream:ident| $body:expr;)*) => {$(
        on_any_stream!(@export $plain($($argument: $type),*), $machine, { let $stream = None; $body });
        on_any_stream!(@export $queued($($argument: $type,)* stream: Handle), $machine, {
            let $stream = Some(stream);
            $body
        });
    )*};
    (@export $name:ident($($argument:ident: $type:ty),*), $machine:ident, $body:expr) => {
        /// HIP's function of this name.
        ///
        /// # Safety
        /// A side on the host must have that many bytes.
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> i32 {
            // SAFETY: the caller's promise.
            call(stringify!($name), |$machine| unsafe { $body })
        }
    };
}

on_any_stream! {
    hipMemcpyHtoD, hipMemcpyHtoDAsync(to: u64, from: u64, size: usize) =
        |machine, stream| copy_bytes(machine, stream, [(true, from), (false, to)], size);
    hipMemcpyDtoH, hipMemcpyDtoHAsync(to: u64, from: u64, size: usize) =
        |machine, stream| copy_bytes(machine, stream, [(false, from), (true, to)], size);
    hipMemcpyDtoD, hipMemcpyDtoDAsync(to: u64, from: u64, size: usize) =
        |machine, stream| copy_bytes(machine, stream, [(false, from), (false, to)], size);
    hipMemsetD8, hipMemsetD8Async(to: u64, value: u8, count: usize) =
        |machine, stream| fill(machine, stream, to, vec![value], count);
    hipMemcpy, hipMemcpyAsync(to: u64, from: u64, size: usize, _kind: u32) = |machine, stream| {
        let sides = [from, to].map(|address| (machine.device.allocation_at(address).is_none(), address));
        copy_bytes(machine, stream, sides, size)
    };
    hipMemsetD16, hipMemsetD16Async(to: u64, value: u16, count: usize) =
        |machine, stream| fill(machine, stream, to, value.to_le_bytes().into(), count);
    hipMemsetD32, hipMemsetD32Async(to: u64, value: u32, count: usize) =
        |machine, stream| fill(machine, stream, to, value.to_le_bytes().into(), count);
}
