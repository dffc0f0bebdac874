//! Detours on the system's exported functions. None is ever taken back.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

use minhook::{MH_STATUS, MinHook};
use windows::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};
use windows::core::PCSTR;

use crate::LOG;

/// One function's detour.
pub struct Detour {
    module: &'static CStr,
    export: &'static CStr,
    original: AtomicPtr<c_void>,
}

impl Detour {
    pub const fn new(module: &'static CStr, export: &'static CStr) -> Self {
        Self { module, export, original: AtomicPtr::new(std::ptr::null_mut()) }
    }

    /// What the function did before, which may be another mod's hook.
    ///
    /// # Safety
    /// The detour is installed, and `F` is the function's pointer type.
    pub unsafe fn original<F>(&self) -> F {
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute_copy(&self.original.load(Ordering::Acquire)) }
    }

    unsafe fn queue(&self, replacement: *const ()) -> Result<(), MH_STATUS> {
        let name = |text: &CStr| PCSTR(text.as_ptr().cast());
        // SAFETY: the names are terminated, and the caller vouches for the type.
        unsafe {
            let module = GetModuleHandleA(name(self.module)).map_err(|_| MH_STATUS::MH_ERROR_MODULE_NOT_FOUND)?;
            let function = GetProcAddress(module, name(self.export)).ok_or(MH_STATUS::MH_ERROR_FUNCTION_NOT_FOUND)?;
            let original = MinHook::create_hook(function as *mut c_void, replacement.cast_mut().cast())?;
            self.original.store(original, Ordering::Release);
            MinHook::queue_enable_hook(function as *mut c_void)
        }
    }
}

/// Sends each function to its replacement. One that cannot be hooked is logged, and stays as it is.
///
/// # Safety
/// Each replacement has its function's type, and this DLL is pinned.
pub unsafe fn install(detours: impl IntoIterator<Item = (&'static Detour, *const ())>) {
    for (detour, replacement) in detours {
        // SAFETY: the caller's promise.
        match unsafe { detour.queue(replacement) } {
            // One module may forward its export to another's.
            Ok(()) | Err(MH_STATUS::MH_ERROR_ALREADY_CREATED) => {}
            Err(status) => LOG.line(format!("warning: cannot hook {:?}: {status:?}", detour.export)),
        }
    }
    // SAFETY: every queued hook has its original stored.
    if let Err(status) = unsafe { MinHook::apply_queued() } {
        LOG.line(format!("warning: cannot hook the system's functions: {status:?}"));
    }
}
