//! Questions about streams that another library in the process owns.

use crate::{Error, Runtime};

impl Runtime {
    /// The flags that a stream was created with.
    ///
    /// # Safety
    /// `stream` must be a live `hipStream_t`, or null.
    pub unsafe fn flags_of_stream(&self, stream: u64) -> Result<u32, Error> {
        let mut flags = 0;
        // SAFETY: the caller's promise. The null stream has the defaults.
        if stream == 0 { Ok(0) } else { unsafe { self.stream_flags(stream, &mut flags) }.map(|()| flags) }
    }

    /// A stream's priority.
    ///
    /// # Safety
    /// `stream` must be a live `hipStream_t`, or null.
    pub unsafe fn priority_of_stream(&self, stream: u64) -> Result<i32, Error> {
        let mut priority = 0;
        // SAFETY: as above.
        if stream == 0 { Ok(0) } else { unsafe { self.stream_priority(stream, &mut priority) }.map(|()| priority) }
    }
}
