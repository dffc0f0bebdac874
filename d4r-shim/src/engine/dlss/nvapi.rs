//! Gives the core our NVAPI, while the game keeps the one that it has.
//!
//! The core asks for `nvapi64.dll` by name. OptiScaler answers that with itself, and Windows with whichever module of
//! that name came first. So the functions that find a module are hooked, and answer with ours on the worker alone.

use std::ffi::c_void;
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::SeqCst};

use d4r_loader::Library;
use windows::Win32::Foundation::HMODULE;
use windows::Win32::System::LibraryLoader::*;
use windows::Win32::System::Threading::GetCurrentThreadId;
use windows::core::{BOOL, PCSTR, PCWSTR, w};

use crate::LOG;
use crate::detour::{self, Detour};
use crate::failure::{Failure, Result};

type Raw = *mut c_void;

static MODULE: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
static THREAD: AtomicU32 = AtomicU32::new(0);

/// The functions that take the name first, and then those that take flags first. In each pair the second takes UTF-16.
/// kernel32's lead to kernelbase's, but OptiScaler may have hooked them on the way.
static DETOURS: [Detour; 12] = [
    Detour::new(c"kernel32.dll", c"LoadLibraryA"),
    Detour::new(c"kernel32.dll", c"LoadLibraryW"),
    Detour::new(c"kernel32.dll", c"LoadLibraryExA"),
    Detour::new(c"kernel32.dll", c"LoadLibraryExW"),
    Detour::new(c"kernelbase.dll", c"LoadLibraryExA"),
    Detour::new(c"kernelbase.dll", c"LoadLibraryExW"),
    Detour::new(c"kernel32.dll", c"GetModuleHandleA"),
    Detour::new(c"kernel32.dll", c"GetModuleHandleW"),
    Detour::new(c"kernelbase.dll", c"GetModuleHandleA"),
    Detour::new(c"kernelbase.dll", c"GetModuleHandleW"),
    Detour::new(c"kernel32.dll", c"GetModuleHandleExA"),
    Detour::new(c"kernel32.dll", c"GetModuleHandleExW"),
];

/// Ours, if this is the worker and the name that the detour `index` was given is NVAPI's.
unsafe fn ours(index: usize, name: Raw) -> Option<Raw> {
    // SAFETY: a name that is not null has a terminator.
    let name = unsafe {
        if name.is_null() || GetCurrentThreadId() != THREAD.load(SeqCst) {
            return None;
        }
        match index % 2 {
            0 => String::from_utf8_lossy(PCSTR(name.cast()).as_bytes()).into(),
            _ => String::from_utf16_lossy(PCWSTR(name.cast()).as_wide()),
        }
    };
    let file = Path::new(&name).file_name()?;
    ["nvapi64", "nvapi64.dll"].iter().any(|known| file.eq_ignore_ascii_case(known)).then(|| MODULE.load(SeqCst))
}

/// The first arguments travel in registers, so this one type fits those that take fewer.
unsafe extern "system" fn by_name<const INDEX: usize>(name: Raw, file: Raw, flags: u32) -> Raw {
    type Function = unsafe extern "system" fn(Raw, Raw, u32) -> Raw;
    // SAFETY: the function's own contract.
    unsafe { ours(INDEX, name).unwrap_or_else(|| DETOURS[INDEX].original::<Function>()(name, file, flags)) }
}

unsafe extern "system" fn by_flags<const INDEX: usize>(flags: u32, name: Raw, out: *mut Raw) -> BOOL {
    type Function = unsafe extern "system" fn(u32, Raw, *mut Raw) -> BOOL;
    // SAFETY: the function's own contract, by which `name` is no text with this flag.
    unsafe {
        if flags & GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS == 0
            && let Some((module, out)) = ours(INDEX, name).zip(out.as_mut())
        {
            *out = module;
            return true.into();
        }
        DETOURS[INDEX].original::<Function>()(flags, name, out)
    }
}

/// From now on, this thread's requests for NVAPI get `nvapi`.
pub fn reserve_for_this_thread(nvapi: &Library) -> Result<()> {
    static HOOKED: Once = Once::new();
    macro_rules! replacements {
        ($($function:ident $($index:literal)*;)*) => { [$($($function::<$index> as *const ()),*),*] };
    }
    let replacements: [_; DETOURS.len()] = replacements!(by_name 0 1 2 3 4 5 6 7 8 9; by_flags 10 11;);
    let mut module = HMODULE::default();
    // SAFETY: the export is not called, the replacements have their functions' types, and the worker pins this DLL.
    let found = unsafe {
        // Pinned, since the handles that the hooks give out are not counted.
        let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
        GetModuleHandleExW(flags, PCWSTR(nvapi.function("nvapi_QueryInterface")?), &mut module)
            .map_err(Failure::platform)?;
        MODULE.store(module.0, SeqCst);
        THREAD.store(GetCurrentThreadId(), SeqCst);
        HOOKED.call_once(|| detour::install(DETOURS.iter().zip(replacements)));
        LoadLibraryExW(w!("nvapi64.dll"), None, LOAD_LIBRARY_SEARCH_SYSTEM32)
    };
    if found != Ok(module) {
        LOG.line("warning: the core will get another mod's NVAPI, and may refuse it".into());
    }
    Ok(())
}
