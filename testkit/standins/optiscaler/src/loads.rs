//! The hooks on loads, which answer any NGX core and any NVAPI with OptiScaler itself, and those on file access.

use std::cell::RefCell;
use std::ffi::c_void;
use std::path::Path;

use windows::Win32::Foundation::{ERROR_FILE_NOT_FOUND, HMODULE, SetLastError, UNICODE_STRING};
use windows::Win32::System::LibraryLoader::LoadLibraryW;
use windows::core::{HSTRING, PCSTR, PCWSTR};

use crate::config::{config, file_of, note};
use crate::detour::Original;
use crate::devices;

type Raw = *mut c_void;

thread_local! {
    /// The name that this thread is loading past the hooks.
    static OWN_LOAD: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Loads a file past the hooks. Its own folder is not searched for its imports.
pub fn load(path: &Path) -> Option<HMODULE> {
    let outer = OWN_LOAD.replace(path.to_string_lossy().into());
    // SAFETY: the player put the file there to be run.
    let module = unsafe { LoadLibraryW(&HSTRING::from(path)) };
    OWN_LOAD.set(outer);
    module.ok()
}

/// The real one loads a core even with DLSS off, and so would start a stray one under the loader lock.
pub fn load_ngx_library() {
    let folders =
        config().text("Libraries.NvngxPath").map(Path::new).into_iter().chain([&*config().home, Path::new("")]);
    let mut files = folders.flat_map(|folder| ["_nvngx.dll", "nvngx.dll"].map(|name| folder.join(name)));
    if let Some(module) = files.find_map(|file| load(&file)) {
        note(format_args!("loaded the NGX library {}", file_of(module).display()));
    }
}

/// The test is on the end of the whole string.
fn names(text: &str, library: &str) -> bool {
    let text = text.to_lowercase();
    text.strip_suffix(".dll").unwrap_or(&text).ends_with(library)
}

fn is_redirected(name: &str) -> bool {
    let config = config();
    // Only the folder's case is lowered, and not the string's.
    let is_spared = config.switch("Hooks.HookOriginalNvngxOnly", false)
        && name.contains(&config.game.to_string_lossy().to_lowercase());
    names(name, "nvngx") && config.switch("Inputs.EnableDlssInputs", true) && !is_spared
        || names(name, "nvapi64") && config.switch("fakenvapi.UseFakenvapi", true)
}

/// What every hook does. `redirect` gives the caller a module, and `pass` makes its own load.
fn loading<T>(name: &str, redirect: impl FnOnce(HMODULE) -> T, pass: impl FnOnce() -> T) -> T {
    if is_redirected(name) && OWN_LOAD.try_with(|own| *own.borrow() != name).unwrap_or(true) {
        note(format_args!("answered {name} with OptiScaler"));
        return redirect(config().module());
    }
    let result = pass();
    if names(name, "d3d12") {
        devices::hook();
    }
    result
}

trait Name: Copy {
    /// # Safety
    /// It is null or terminated.
    unsafe fn text(self) -> String;
}

impl Name for PCSTR {
    unsafe fn text(self) -> String {
        // SAFETY: the caller's promise.
        if self.is_null() { String::new() } else { String::from_utf8_lossy(unsafe { self.as_bytes() }).into() }
    }
}

impl Name for PCWSTR {
    unsafe fn text(self) -> String {
        // SAFETY: the caller's promise.
        if self.is_null() { String::new() } else { String::from_utf16_lossy(unsafe { self.as_wide() }) }
    }
}

/// Hooks an export whose first argument is a name. `$body` gets that as text, and a closure that makes the real call.
macro_rules! hook_named {
    ($library:literal, $export:literal, fn($name:ty $(, $argument:ident: $type:ty)*) -> $result:ty, $body:expr) => {{
        static ORIGINAL: Original<unsafe extern "system" fn($name $(, $type)*) -> $result> = Original::new();
        unsafe extern "system" fn ours(name: $name $(, $argument: $type)*) -> $result {
            // SAFETY: the arguments are the caller's own.
            unsafe { $body(&name.text(), || ORIGINAL.get()(name $(, $argument)*)) }
        }
        // SAFETY: that is the export's type.
        unsafe { ORIGINAL.hook_export($library, $export, ours) }
    }};
}

fn load_library(name: &str, pass: impl FnOnce() -> HMODULE) -> HMODULE {
    loading(name, |module| module, pass)
}

/// A file that is named as the game's NGX library seems not to be there. Both functions fail with -1.
fn access_file<T: From<i8>>(path: &str, pass: impl FnOnce() -> T) -> T {
    let path = path.to_lowercase();
    if path.contains("nvngx.dll") && !path.contains("_nvngx.dll") && !path.contains(r":\windows\") {
        // SAFETY: it only stores the number.
        unsafe { SetLastError(ERROR_FILE_NOT_FOUND) };
        return T::from(-1);
    }
    pass()
}

static LDR_LOAD_DLL: Original<unsafe extern "system" fn(Raw, Raw, &UNICODE_STRING, &mut HMODULE) -> i32> =
    Original::new();

unsafe extern "system" fn ldr_load_dll(search: Raw, flags: Raw, name: &UNICODE_STRING, out: &mut HMODULE) -> i32 {
    let out = std::ptr::from_mut(out);
    // SAFETY: the arguments are the caller's own.
    unsafe {
        let text = String::from_utf16_lossy(std::slice::from_raw_parts(name.Buffer.0, usize::from(name.Length) / 2));
        let redirect = |module| {
            out.write(module);
            0
        };
        loading(&text, redirect, || LDR_LOAD_DLL.get()(search, flags, name, &mut *out))
    }
}

pub fn hook() {
    if config().switch("Hooks.UseNtdllHooks", true) {
        // SAFETY: that is the export's type.
        unsafe { LDR_LOAD_DLL.hook_export("ntdll.dll", c"LdrLoadDll", ldr_load_dll) };
    } else {
        hook_named!("kernel32.dll", c"LoadLibraryA", fn(PCSTR) -> HMODULE, load_library);
        hook_named!("kernel32.dll", c"LoadLibraryW", fn(PCWSTR) -> HMODULE, load_library);
        hook_named!("kernel32.dll", c"LoadLibraryExA", fn(PCSTR, file: Raw, flags: u32) -> HMODULE, load_library);
        hook_named!("kernel32.dll", c"LoadLibraryExW", fn(PCWSTR, file: Raw, flags: u32) -> HMODULE, load_library);
        hook_named!("kernelbase.dll", c"LoadLibraryExW", fn(PCWSTR, file: Raw, flags: u32) -> HMODULE, load_library);
    }
    hook_named!("kernel32.dll", c"GetFileAttributesW", fn(PCWSTR) -> i32, access_file);
    hook_named!(
        "kernel32.dll",
        c"CreateFileW",
        fn(PCWSTR, access: u32, share: u32, security: Raw, how: u32, flags: u32, template: Raw) -> isize,
        access_file
    );
}
