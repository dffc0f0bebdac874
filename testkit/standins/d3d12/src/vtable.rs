//! Changes to the vtables that all of Wine's objects of a class share.

use std::ffi::c_void;

/// Puts a function into a slot.
///
/// # Safety
///
/// The slot is one of a live vtable, and the function has its type.
pub unsafe fn replace<F>(slot: *const F, function: *const ()) {
    unsafe extern "system" {
        fn VirtualProtect(address: *const c_void, size: usize, new: u32, old: *mut u32) -> i32;
    }
    const EXECUTE_READ_WRITE: u32 = 0x40;
    // SAFETY: the slot is made writable, and the caller vouches for the type.
    unsafe {
        assert_ne!(VirtualProtect(slot.cast(), size_of::<usize>(), EXECUTE_READ_WRITE, &mut 0), 0);
        slot.cast::<*const ()>().cast_mut().write_volatile(function);
    }
}
