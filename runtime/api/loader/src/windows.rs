//! Windows' loader, which other mods hook.

use std::ffi::{OsString, c_void};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
use windows::Win32::Foundation::{HMODULE, NTSTATUS, UNICODE_STRING};
use windows::Win32::System::LibraryLoader::*;
use windows::Win32::System::Threading::{CRITICAL_SECTION, GetCurrentThreadId};
use windows::core::{HSTRING, PCWSTR, PWSTR};

/// What ntdll exports and Microsoft's metadata leaves out.
mod ntdll {
    use super::*;

    windows::core::link!("ntdll.dll" "system" fn RtlDllShutdownInProgress() -> bool);
    windows::core::link!("ntdll.dll" "system" fn RtlGetCurrentPeb() -> *const c_void);
    windows::core::link!("ntdll.dll" "system" fn LdrLoadDll(
        search: PCWSTR, flags: *const u32, name: *const UNICODE_STRING, module: *mut HMODULE
    ) -> NTSTATUS);
}

pub fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the user named this library to be run, and that includes its initialisers.
    unsafe { Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH) }.map(Into::into)
}

/// OptiScaler tests the end of the name, in one of three places that its settings choose. `LdrLoadDll` lies below its
/// hooks on kernel32; it spares a lower-case path below the game; and a final dot, which Windows drops, matches none
/// of its names.
pub fn open_exactly(path: &Path) -> Result<libloading::Library, String> {
    let (plain, mut dotted) = (path.as_os_str(), path.as_os_str().to_owned());
    dotted.push(".");
    let mut given = None;
    for spelling in [plain.into(), plain.to_string_lossy().to_lowercase().into(), dotted] {
        let module = match load_natively(spelling) {
            Ok(module) => module,
            Err(error) if given.is_none() => return Err(error.to_string()),
            Err(_) => continue,
        };
        // A module that a hook has given in its place may not be counted, so it is not freed.
        let file = file_of(module).unwrap_or_default();
        if is_same_file(&file, path) {
            // SAFETY: the load has counted a reference.
            return Ok(unsafe { Library::from_raw(module.0 as isize) }.into());
        }
        given = Some(file);
    }
    Err(format!(
        "another mod gave {} in its place; in OptiScaler.ini, set UseNtdllHooks=false under [Hooks]",
        given.unwrap_or_default().display()
    ))
}

fn load_natively(name: OsString) -> windows::core::Result<HMODULE> {
    let mut units: Vec<u16> = name.encode_wide().chain([0]).collect();
    let bytes = u16::try_from(2 * units.len())?;
    let name = UNICODE_STRING { Length: bytes - 2, MaximumLength: bytes, Buffer: PWSTR(units.as_mut_ptr()) };
    let mut module = HMODULE::default();
    // SAFETY: the name is whole, and the user named this library to be run.
    unsafe { ntdll::LdrLoadDll(PCWSTR::null(), std::ptr::null(), &name, &mut module) }.ok().map(|()| module)
}

/// The names are compared first, since OptiScaler lets no file named `nvngx.dll` be opened.
fn is_same_file(one: &Path, other: &Path) -> bool {
    let folded = |path: &Path| path.to_string_lossy().trim_end_matches('.').to_lowercase();
    folded(one) == folded(other) || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|it| it == one))
}

fn file_of(module: HMODULE) -> Option<PathBuf> {
    let mut name = vec![0; 1 << 15];
    // SAFETY: the buffer is writable, and as long as a path can be.
    let length = unsafe { GetModuleFileNameW(Some(module), &mut name) };
    (length != 0).then(|| OsString::from_wide(&name[..length as usize]).into())
}

/// The file of the loaded module that has this name.
pub fn loaded_file(name: &str) -> Option<PathBuf> {
    // SAFETY: the name is terminated.
    file_of(unsafe { GetModuleHandleW(&HSTRING::from(name)) }.ok()?)
}

fn own_module(flags: u32) -> windows::core::Result<HMODULE> {
    static HERE: u16 = 0;
    let mut module = HMODULE::default();
    // SAFETY: with this flag the address is not read, and the output is writable.
    unsafe { GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, PCWSTR(&HERE), &mut module) }?;
    Ok(module)
}

/// The file of the DLL or program that this code is linked into.
pub fn own_file() -> Option<PathBuf> {
    file_of(own_module(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT).ok()?)
}

/// Makes the DLL that this code is linked into outlast any `FreeLibrary`, as its hooks and threads need.
pub fn pin() -> windows::core::Result<()> {
    own_module(GET_MODULE_HANDLE_EX_FLAG_PIN).map(drop)
}

/// Whether the process is telling its DLLs that it ends. All other threads are dead by then, with their locks held.
pub fn is_ending() -> bool {
    // SAFETY: it takes nothing.
    unsafe { ntdll::RtlDllShutdownInProgress() }
}

/// Whether this thread is inside some DLL's `DllMain`, where no other thread can start or load a library.
pub fn holds_loader_lock() -> bool {
    /// `PEB::LoaderLock` on x64, where it has been since Windows XP.
    const OFFSET: usize = 0x110;
    // SAFETY: the block and the lock last as long as the process. Only this thread ever writes its own id there.
    unsafe {
        let lock = ntdll::RtlGetCurrentPeb().byte_add(OFFSET).cast::<*const CRITICAL_SECTION>().read();
        (&raw const (*lock).OwningThread).read_volatile().0.addr() == GetCurrentThreadId() as usize
    }
}

/// The path in a caller's UTF-16 string, unless that is null or empty.
///
/// # Safety
/// `text` is null or has a terminator.
pub unsafe fn path_at(text: *const u16) -> Option<PathBuf> {
    let text = PCWSTR(text);
    // SAFETY: the caller's promise.
    let path = (!text.is_null()).then(|| OsString::from_wide(unsafe { text.as_wide() }));
    path.filter(|path| !path.is_empty()).map(PathBuf::from)
}
