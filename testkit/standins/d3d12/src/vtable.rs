//! Changes to the vtables that all of Wine's objects of a class share.

use d4r_direct3d::windows::Win32::System::Memory::{PAGE_EXECUTE_READWRITE, VirtualProtect};

/// Puts a function into a slot.
///
/// # Safety
///
/// The slot is one of a live vtable, and the function has its type.
pub unsafe fn replace<F>(slot: *const F, function: *const ()) {
    // SAFETY: the slot is made writable, and the caller vouches for the type.
    unsafe {
        VirtualProtect(slot.cast(), size_of::<usize>(), PAGE_EXECUTE_READWRITE, &mut Default::default())
            .expect("a vtable");
        slot.cast::<*const ()>().cast_mut().write_volatile(function);
    }
}
