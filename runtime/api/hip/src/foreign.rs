//! Calls on streams that another library in the process owns.

use std::ffi::c_void;

use crate::{Error, Runtime};

/// The null, the legacy and the per-thread stream have the defaults. HIP would follow their handles as pointers.
fn is_built_in(stream: u64) -> bool {
    stream <= 2
}

impl Runtime {
    /// The flags that a stream was created with.
    ///
    /// # Safety
    /// `stream` must be a live `hipStream_t`, or a built-in one.
    pub unsafe fn flags_of_stream(&self, stream: u64) -> Result<u32, Error> {
        let mut flags = 0;
        // SAFETY: the caller's promise.
        if is_built_in(stream) { Ok(0) } else { unsafe { self.stream_flags(stream, &mut flags) }.map(|()| flags) }
    }

    /// A stream's priority.
    ///
    /// # Safety
    /// `stream` must be a live `hipStream_t`, or a built-in one.
    pub unsafe fn priority_of_stream(&self, stream: u64) -> Result<i32, Error> {
        let mut priority = 0;
        if !is_built_in(stream) {
            // SAFETY: as above.
            unsafe { self.stream_priority(stream, &mut priority) }?;
        }
        Ok(priority)
    }

    /// Has `function(data)` called on the host, once the stream's work so far is done.
    ///
    /// # Safety
    /// `stream` must be as above, and `function` a `hipHostFn_t` that may get `data` on any thread.
    pub unsafe fn call_after(&self, stream: u64, function: *const c_void, data: *const c_void) -> Result<(), Error> {
        // SAFETY: the caller's promise. The legacy stream is the null stream, and orders more than a thread's own.
        unsafe { self.launch_on_host(if is_built_in(stream) { 0 } else { stream }, function, data) }
    }
}
