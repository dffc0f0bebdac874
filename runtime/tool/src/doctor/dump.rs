//! Minidumps. The runner writes them, because a process that has crashed or hangs cannot be trusted to.

use std::ffi::c_void;
use std::fs::{self, File};
use std::io::Write;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::path::Path;
use std::process::Child;
use std::sync::OnceLock;
use std::time::Duration;
use std::{ptr, thread};

use d4r_hip::library::Library;
use windows::Win32::System::Threading::GetCurrentThreadId;

use super::runner::DUMP;
use crate::{Result, files};

/// A crashed gate writes three words here: its thread, its `EXCEPTION_POINTERS` and the exception's code.
const NOTE: &str = "crash.note";

/// `MINIDUMP_EXCEPTION_INFORMATION`.
#[repr(C, packed(4))]
struct Exception {
    thread: u32,
    pointers: u64,
    is_in_the_child: i32,
}

type Filter = unsafe extern "system" fn(*const *const u32) -> i32;
type WriteDump =
    unsafe extern "system" fn(RawHandle, u32, RawHandle, u32, *const Exception, *const c_void, *const c_void) -> i32;

unsafe extern "system" {
    fn SetUnhandledExceptionFilter(filter: Filter) -> *const c_void;
    fn SetErrorMode(mode: u32) -> u32;
}

static NOTE_FILE: OnceLock<File> = OnceLock::new();

/// Allocates nothing, since the heap may be what is broken. It waits to be killed.
unsafe extern "system" fn note_crash(pointers: *const *const u32) -> i32 {
    // SAFETY: the structure starts with the record's address, and the record with the code.
    let words = unsafe { [GetCurrentThreadId().into(), pointers.addr() as u64, (**pointers).into()] };
    if NOTE_FILE.get().is_some_and(|mut file| file.write_all(words.map(u64::to_le_bytes).as_flattened()).is_ok()) {
        thread::sleep(Duration::from_secs(60));
    }
    1
}

/// In a gate's process: leaves a note at a crash, and shows no dialogue that waits for a click.
pub fn arm(folder: &Path) -> Result<()> {
    const NO_DIALOGUES: u32 = 0x8003;
    let path = folder.join(NOTE);
    let _ = NOTE_FILE.set(File::create(&path).map_err(files::failed("create", &path))?);
    // SAFETY: the filter has that type.
    unsafe {
        SetErrorMode(NO_DIALOGUES);
        SetUnhandledExceptionFilter(note_crash);
    }
    Ok(())
}

/// In the runner: writes a dump if the gate has crashed or `is_late`. Returns a crash's code.
pub fn take(child: &Child, folder: &Path, is_late: bool) -> Option<u32> {
    let note = fs::read(folder.join(NOTE)).unwrap_or_default();
    let crash = note.as_chunks().0.first_chunk().map(|words| words.map(u64::from_le_bytes));
    if crash.is_some() || is_late {
        let exception =
            crash.map(|[thread, pointers, _]| Exception { thread: thread as u32, pointers, is_in_the_child: 1 });
        if write(child, &folder.join(DUMP), exception.as_ref()).is_none() {
            let _ = fs::remove_file(folder.join(DUMP));
        }
    }
    crash.map(|[_, _, code]| code as u32)
}

/// The smallest kind: stacks and the list of modules, with no heap.
fn write(child: &Child, path: &Path, exception: Option<&Exception>) -> Option<()> {
    let library = Library::load(&Path::new(&std::env::var_os("SystemRoot")?).join(r"System32\dbghelp.dll")).ok()?;
    let (file, exception) = (File::create(path).ok()?, exception.map_or(ptr::null(), ptr::from_ref));
    // SAFETY: that is the function's type, and both handles are open.
    let written = unsafe {
        let write = library.function::<WriteDump>("MiniDumpWriteDump").ok()?;
        write(child.as_raw_handle(), child.id(), file.as_raw_handle(), 0, exception, ptr::null(), ptr::null())
    };
    (written != 0).then_some(())
}
