//! A disk that fails when it is told to, for `LD_PRELOAD` on x86-64 Linux.
//!
//! `STANDIN_DISK` is `kill N PARENT` or `full N PARENT`. In a child of the process `PARENT`, the Nth call that changes
//! a file then kills it; or each call that needs room, from the Nth such on, fails with `ENOSPC`, and standard error
//! says so. Its own children are spared. A call that would change nothing is not counted: a kill there leaves just what
//! one at the next call does.
#![cfg(target_os = "linux")]

use std::ffi::{CStr, OsStr, c_char, c_int, c_long, c_void};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

const ENOSPC: c_int = 28;
const O_CREAT: usize = 0o100;
const O_TRUNC: usize = 0o1000;
const RTLD_NEXT: isize = -1;
const SEEK_CUR: c_int = 1;
const SIGKILL: c_int = 9;

unsafe extern "C" {
    fn dlsym(handle: isize, name: *const c_char) -> *const c_void;
    safe fn __errno_location() -> *mut c_int;
    safe fn lseek(file: c_int, offset: c_long, whence: c_int) -> c_long;
    safe fn raise(signal: c_int) -> c_int;
}

/// Whether to kill, at which call, and in whose child.
static ORDER: LazyLock<Option<(bool, u32, u32)>> = LazyLock::new(|| {
    let order = std::env::var("STANDIN_DISK").ok()?;
    let [mode, call, parent] = order.split(' ').collect::<Vec<_>>()[..] else { return None };
    Some((mode == "kill", call.parse().ok()?, parent.parse().ok()?))
});

/// Counts one change, and says whether it fails for lack of room.
fn is_refused(needs_room: bool) -> bool {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let is_counted = |&(kills, _, parent): &_| (kills || needs_room) && parent == std::os::unix::process::parent_id();
    let Some((kills, due, _)) = ORDER.filter(is_counted) else { return false };
    let call = CALLS.fetch_add(1, Ordering::SeqCst) + 1;
    if call >= due && kills {
        raise(SIGKILL);
    } else if call == due {
        eprintln!("standin-disk: full");
    }
    call >= due
}

/// Not a pipe or a socket, and not standard error.
fn is_file(descriptor: usize) -> bool {
    descriptor as c_int > 2 && lseek(descriptor as c_int, 0, SEEK_CUR) >= 0
}

/// What is at a path that the caller has passed, without following a link.
fn look(path: usize) -> (&'static Path, Option<Metadata>) {
    // SAFETY: it is a C string, and is used only during the caller's call.
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path as *const c_char) }.to_bytes()));
    (path, path.symlink_metadata().ok())
}

/// Whether nothing is at the path yet, and its folder is there.
fn is_new(path: usize) -> bool {
    let (path, found) = look(path);
    found.is_none() && path.parent().is_none_or(|folder| folder.as_os_str().is_empty() || folder.is_dir())
}

/// Opening a file that is there changes nothing, unless that empties it.
fn creates(path: usize, flags: usize) -> bool {
    flags & O_CREAT != 0 && (flags & O_TRUNC != 0 || look(path).1.is_none_or(|found| !found.is_file()))
}

/// Each function, whether a call with these arguments changes a file, and whether that needs room.
macro_rules! interpose {
    ($($name:ident: |$a:pat_param, $b:pat_param| $changes:expr, $needs_room:expr;)*) => {$(
        /// # Safety
        ///
        /// As for the C library's function, whose arguments are all passed in these registers.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> isize {
            type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> isize;
            let ($a, $b) = (a, b);
            let fails = $changes && is_refused($needs_room);
            // SAFETY: `errno` is this thread's, and the C library's function gets the caller's arguments.
            unsafe {
                if fails {
                    *__errno_location() = ENOSPC;
                    return -1;
                }
                let real = dlsym(RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr().cast());
                std::mem::transmute::<*const c_void, Function>(real)(a, b, c, d, e, f)
            }
        }
    )*};
}

interpose! {
    open: |path, flags| creates(path, flags), true;
    open64: |path, flags| creates(path, flags), true;
    write: |file, _| is_file(file), true;
    copy_file_range: |_, _| true, true;
    mkdir: |path, _| is_new(path), true;
    linkat: |_, _| true, true;
    symlink: |_, _| true, true;
    rename: |_, _| true, false;
    rmdir: |path, _| look(path).1.is_some(), false;
    unlink: |path, _| look(path).1.is_some(), false;
    unlinkat: |_, _| true, false;
}
