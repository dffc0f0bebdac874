//! A stand-in for ZLUDA's `nvapi64.dll`, with answers that cannot be mistaken for our own.
//!
//! Unlike the real one it also answers OptiScaler's marker and a function of ours, to show that neither is forwarded.

use std::ffi::c_void;
use std::sync::atomic::{AtomicI32, Ordering};

static INITIALIZE_CALLS: AtomicI32 = AtomicI32::new(0);

extern "C" fn initialize() -> i32 {
    INITIALIZE_CALLS.fetch_add(1, Ordering::SeqCst);
    0
}

extern "C" fn signature() -> i32 {
    7000 + INITIALIZE_CALLS.load(Ordering::SeqCst)
}

/// Answers `Initialize`, and three more ids with a function that returns 7000 plus the number of `Initialize` calls.
#[unsafe(no_mangle)]
pub extern "C" fn nvapi_QueryInterface(id: u32) -> *const c_void {
    match id {
        0x0150_E828 => initialize as *const c_void,
        0x36E3_9E6B | 0x2138_2138 | 0xD22B_DD7E => signature as *const c_void,
        _ => std::ptr::null(),
    }
}
