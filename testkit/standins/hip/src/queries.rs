//! Questions about allocations, streams and kernels, and the wait for the whole device.

use crate::machine::{Handle, call};
use crate::status::{INVALID_HANDLE, INVALID_VALUE, NOT_FOUND};

/// Waits for every stream.
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSynchronize() -> i32 {
    call("hipDeviceSynchronize", |machine| machine.wait())
}

/// The allocation that holds an address.
#[unsafe(no_mangle)]
pub extern "C" fn hipMemGetAddressRange(base: Option<&mut u64>, size: Option<&mut u64>, address: u64) -> i32 {
    call("hipMemGetAddressRange", |machine| {
        let (base, size) = base.zip(size).ok_or(INVALID_VALUE)?;
        let allocation = machine.device.allocation_at(address).ok_or(NOT_FOUND)?;
        (*base, *size) = (allocation.address, allocation.size);
        Ok(())
    })
}

/// The flags that a stream was created with. The legacy stream's handle is followed as a pointer.
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetFlags(stream: Handle, flags: Option<&mut u32>) -> i32 {
    call("hipStreamGetFlags", |machine| {
        assert_ne!(stream, 1, "stand-in HIP: the legacy stream is no object");
        *flags.ok_or(INVALID_VALUE)? = *machine.streams.get(&stream).ok_or(INVALID_HANDLE)?;
        Ok(())
    })
}

/// Every stream has the default priority.
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetPriority(stream: Handle, priority: Option<&mut i32>) -> i32 {
    call("hipStreamGetPriority", |machine| {
        *priority.ok_or(INVALID_VALUE)? = 0;
        machine.check_stream(stream)
    })
}

/// Knows only attribute 0, the largest block, and answers 1024.
#[unsafe(no_mangle)]
pub extern "C" fn hipFuncGetAttribute(value: Option<&mut i32>, attribute: u32, function: Handle) -> i32 {
    call("hipFuncGetAttribute", |machine| {
        *value.filter(|_| attribute == 0).ok_or(INVALID_VALUE)? = 1024;
        machine.functions.get(&function).map(drop).ok_or(INVALID_HANDLE)
    })
}

/// As if a compute unit held 2048 threads of any kernel.
#[unsafe(no_mangle)]
pub extern "C" fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Option<&mut i32>,
    function: Handle,
    threads: i32,
    _shared_bytes: usize,
) -> i32 {
    call("hipModuleOccupancyMaxActiveBlocksPerMultiprocessor", |machine| {
        *blocks.ok_or(INVALID_VALUE)? = 2048_i32.checked_div(threads).ok_or(INVALID_VALUE)?;
        machine.functions.get(&function).map(drop).ok_or(INVALID_HANDLE)
    })
}

/// As if the card had 16 GiB.
#[unsafe(no_mangle)]
pub extern "C" fn hipMemGetInfo(free: Option<&mut u64>, total: Option<&mut u64>) -> i32 {
    call("hipMemGetInfo", |machine| {
        let (free, total) = free.zip(total).ok_or(INVALID_VALUE)?;
        *total = 16 << 30;
        *free = *total - machine.device.allocations().map(|allocation| allocation.size).sum::<u64>();
        Ok(())
    })
}
