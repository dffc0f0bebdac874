//! Device memory. Its addresses are the simulator's, so a host that uses one directly crashes.

use crate::machine::call;
use crate::status::{INVALID_VALUE, OUT_OF_MEMORY, explained};

/// Allocates memory that counts as uninitialised. A size of 0 gives a null pointer.
#[unsafe(no_mangle)]
pub extern "C" fn hipMalloc(address: Option<&mut u64>, size: usize) -> i32 {
    call("hipMalloc", |machine| {
        let address = address.ok_or(INVALID_VALUE)?;
        *address = if size == 0 { 0 } else { machine.device.allocate(size).map_err(explained(OUT_OF_MEMORY))? };
        Ok(())
    })
}

/// Waits for every stream and frees an allocation, or does nothing for a null pointer.
#[unsafe(no_mangle)]
pub extern "C" fn hipFree(address: u64) -> i32 {
    call("hipFree", |machine| {
        if address == 0 {
            return Ok(());
        }
        _ = machine.wait();
        #[cfg(windows)]
        if machine.imports.unmap(address) && crate::status::ORDERS.has("leak") {
            crate::sharing::leak_handle();
            return Ok(());
        }
        machine.device.free(address).map_err(explained(INVALID_VALUE))
    })
}
