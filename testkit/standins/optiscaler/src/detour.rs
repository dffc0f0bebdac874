//! Inline hooks. The real one uses Detours.

use std::ffi::{CStr, c_void};
use std::mem::transmute_copy;
use std::sync::OnceLock;

use minhook::MinHook;
use windows::Win32::Foundation::HMODULE;
use windows::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows::core::{HSTRING, PCSTR};

/// The export of this name.
///
/// # Safety
/// `F` is its pointer type.
pub unsafe fn export<F>(module: HMODULE, name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise.
    unsafe { GetProcAddress(module, PCSTR(name.as_ptr().cast())).map(|function| transmute_copy(&function)) }
}

pub fn loaded(library: &str) -> Option<HMODULE> {
    // SAFETY: the name is terminated.
    unsafe { GetModuleHandleW(&HSTRING::from(library)) }.ok()
}

/// The way to a function that has been hooked.
pub struct Original<F>(OnceLock<F>);

impl<F: Copy> Original<F> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn get(&self) -> F {
        *self.0.get().expect("a hook is enabled only after this is set")
    }

    /// # Safety
    /// `F` is the target's pointer type.
    pub unsafe fn hook(&self, target: *mut c_void, ours: F) {
        // SAFETY: the caller's promise.
        unsafe {
            let trampoline = MinHook::create_hook(target, transmute_copy(&ours)).expect("the function can be hooked");
            self.0.get_or_init(|| transmute_copy(&trampoline));
            MinHook::enable_hook(target).expect("the function can be hooked");
        }
    }

    /// # Safety
    /// `F` is the export's pointer type.
    pub unsafe fn hook_export(&self, library: &str, name: &CStr, ours: F) {
        // SAFETY: the caller's promise.
        unsafe { self.hook(export(loaded(library).expect("it is loaded"), name).expect("it is exported"), ours) }
    }
}
