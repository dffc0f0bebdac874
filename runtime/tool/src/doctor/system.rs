//! Functions of Windows' that are not imported: those that a system may lack, and those of `dbghelp.dll`, which is also
//! one of OptiScaler's names.

use std::ffi::CStr;

use windows::Win32::System::LibraryLoader::{GetProcAddress, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW};
use windows::core::{Error, HSTRING, PCSTR, Result};

/// A function of a library in the system's own folder, which stays loaded.
///
/// # Safety
/// `F` is that function's pointer type.
pub unsafe fn system_function<F>(library: &str, name: &CStr) -> Result<F> {
    // SAFETY: the names are terminated, and the caller vouches for the type.
    unsafe {
        let module = LoadLibraryExW(&HSTRING::from(library), None, LOAD_LIBRARY_SEARCH_SYSTEM32)?;
        Ok(std::mem::transmute_copy(
            &GetProcAddress(module, PCSTR(name.as_ptr().cast())).ok_or_else(Error::from_thread)?,
        ))
    }
}
