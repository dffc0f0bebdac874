//! Device memory. Its addresses are the simulator's, so a host that uses one directly crashes.

use std::slice;

use crate::machine::call;
use crate::status::{INVALID_VALUE, ORDERS, OUT_OF_MEMORY, explained};

/// Allocates memory that counts as uninitialised. A size of 0 gives a null pointer.
#[unsafe(no_mangle)]
pub extern "C" fn hipMalloc(address: Option<&mut u64>, size: usize) -> i32 {
    call("hipMalloc", |machine| {
        let address = address.ok_or(INVALID_VALUE)?;
        *address = if size == 0 { 0 } else { machine.device.allocate(size).map_err(explained(OUT_OF_MEMORY))? };
        Ok(())
    })
}

/// Frees an allocation, or does nothing for a null pointer.
#[unsafe(no_mangle)]
pub extern "C" fn hipFree(address: u64) -> i32 {
    call("hipFree", |machine| match address {
        0 => Ok(()),
        #[cfg(windows)]
        _ if machine.imports.unmap(address) && ORDERS.has("leak") => {
            crate::sharing::leak_handle();
            Ok(())
        }
        _ => machine.device.free(address).map_err(explained(INVALID_VALUE)),
    })
}

/// Copies to the device.
///
/// # Safety
/// `from` must have `size` readable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyHtoD(to: u64, from: *const u8, size: usize) -> i32 {
    call("hipMemcpyHtoD", |machine| {
        machine.wait()?;
        // SAFETY: the caller's promise.
        let bytes = (!from.is_null()).then(|| unsafe { slice::from_raw_parts(from, size) });
        machine.device.write(to, bytes.ok_or(INVALID_VALUE)?).map_err(explained(INVALID_VALUE))
    })
}

/// Copies to the host.
///
/// # Safety
/// `to` must have `size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyDtoH(to: *mut u8, from: u64, size: usize) -> i32 {
    call("hipMemcpyDtoH", |machine| {
        machine.wait()?;
        // SAFETY: the caller's promise.
        let bytes = (!to.is_null()).then(|| unsafe { slice::from_raw_parts_mut(to, size) });
        let bytes = bytes.ok_or(INVALID_VALUE)?;
        machine.device.read(from, bytes).map_err(explained(INVALID_VALUE))?;
        if ORDERS.has(&format!("flip:{size}")) {
            bytes[0] ^= 1;
        }
        Ok(())
    })
}
