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

use windows::Win32::System::Diagnostics::Debug::*;
use windows::Win32::System::Threading::GetCurrentThreadId;
use windows::core::BOOL;

use super::runner::DUMP;
use super::system_function;
use crate::{Result, files};

/// A crashed gate writes three words here: its thread, its `EXCEPTION_POINTERS` and the exception's code.
const NOTE: &str = "crash.note";

/// `MiniDumpWriteDump`.
type WriteDump = unsafe extern "system" fn(
    RawHandle,
    u32,
    RawHandle,
    MINIDUMP_TYPE,
    Option<&MINIDUMP_EXCEPTION_INFORMATION>,
    *const c_void,
    *const c_void,
) -> BOOL;

static NOTE_FILE: OnceLock<File> = OnceLock::new();

/// Allocates nothing, since the heap may be what is broken. It waits to be killed.
unsafe extern "system" fn note_crash(pointers: *const EXCEPTION_POINTERS) -> i32 {
    // SAFETY: Windows passes a whole record.
    let (thread, code) = unsafe { (GetCurrentThreadId(), (*(*pointers).ExceptionRecord).ExceptionCode) };
    let words = [thread.into(), pointers.addr() as u64, code.0.cast_unsigned().into()];
    if NOTE_FILE.get().is_some_and(|mut file| file.write_all(words.map(u64::to_le_bytes).as_flattened()).is_ok()) {
        thread::sleep(Duration::from_secs(60));
    }
    EXCEPTION_EXECUTE_HANDLER
}

/// In a gate's process: leaves a note at a crash, and shows no dialogue that waits for a click.
pub fn arm(folder: &Path) -> Result<()> {
    let path = folder.join(NOTE);
    let _ = NOTE_FILE.set(File::create(&path).map_err(files::failed("create", &path))?);
    // SAFETY: the filter has that type.
    unsafe {
        SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
        SetUnhandledExceptionFilter(Some(note_crash));
    }
    Ok(())
}

/// In the runner: writes a dump if the gate has crashed or `is_late`. Returns a crash's code.
pub fn take(child: &Child, folder: &Path, is_late: bool) -> Option<u32> {
    let note = fs::read(folder.join(NOTE)).unwrap_or_default();
    let crash = note.as_chunks().0.first_chunk().map(|words| words.map(u64::from_le_bytes));
    if crash.is_some() || is_late {
        let exception = crash.map(|[thread, pointers, _]| MINIDUMP_EXCEPTION_INFORMATION {
            ThreadId: thread as u32,
            ExceptionPointers: ptr::without_provenance_mut(pointers as usize),
            ClientPointers: true.into(),
        });
        if write(child, &folder.join(DUMP), exception.as_ref()).is_none() {
            let _ = fs::remove_file(folder.join(DUMP));
        }
    }
    crash.map(|[_, _, code]| code as u32)
}

/// The smallest kind: stacks and the list of modules, with no heap.
fn write(child: &Child, path: &Path, exception: Option<&MINIDUMP_EXCEPTION_INFORMATION>) -> Option<()> {
    let file = File::create(path).ok()?;
    // SAFETY: that is the function's type, and both handles are open.
    let written = unsafe {
        let write = system_function::<WriteDump>("dbghelp.dll", c"MiniDumpWriteDump").ok()?;
        write(
            child.as_raw_handle(),
            child.id(),
            file.as_raw_handle(),
            MiniDumpNormal,
            exception,
            ptr::null(),
            ptr::null(),
        )
    };
    written.as_bool().then_some(())
}
