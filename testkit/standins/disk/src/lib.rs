//! A disk that fails when it is told to, for `LD_PRELOAD` on x86-64 Linux.
//!
//! `STANDIN_DISK` is `kill N PARENT` or `full N PARENT`. In a child of the process `PARENT`, the Nth call that changes
//! a file then kills it; or each call that needs room, from the Nth such on, fails with `ENOSPC`, and standard error
//! says so. Its own children are spared.
#![cfg(target_os = "linux")]

use std::ffi::{c_char, c_int, c_long, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

const ENOSPC: c_int = 28;
const O_CREAT: usize = 0o100;
const RTLD_NEXT: isize = -1;
const SEEK_CUR: c_int = 1;
const SIGKILL: c_int = 9;

unsafe extern "C" {
    fn dlsym(handle: isize, name: *const c_char) -> *const c_void;
    fn access(path: *const c_char, mode: c_int) -> c_int;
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

/// Asking for a folder that is there changes nothing.
fn is_absent(path: usize) -> bool {
    // SAFETY: it is the path that the caller has passed.
    unsafe { access(path as *const c_char, 0) != 0 }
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
    open: |_, flags| flags & O_CREAT != 0, true;
    open64: |_, flags| flags & O_CREAT != 0, true;
    write: |file, _| is_file(file), true;
    copy_file_range: |_, _| true, true;
    mkdir: |path, _| is_absent(path), true;
    linkat: |_, _| true, true;
    symlink: |_, _| true, true;
    rename: |_, _| true, false;
    rmdir: |_, _| true, false;
    unlink: |_, _| true, false;
    unlinkat: |_, _| true, false;
}
