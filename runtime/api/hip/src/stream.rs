//! Streams, and the events that mark and time places in them.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::time::Duration;

use crate::runtime::Handle;
use crate::{Error, Runtime};

/// A queue of work that runs in order.
#[derive(Debug)]
pub struct Stream {
    runtime: Runtime,
    handle: Handle,
}

impl Stream {
    /// A stream that takes turns with the null stream, and so with [`crate::Memory`]'s copies.
    pub fn new(runtime: &Runtime) -> Result<Self, Error> {
        Self::with_flags(runtime, 0)
    }

    /// A stream that neither waits for the null stream nor holds it up.
    pub fn non_blocking(runtime: &Runtime) -> Result<Self, Error> {
        Self::with_flags(runtime, 1)
    }

    /// The null stream, on which CUDA's plain copies and launches run too.
    pub fn null(runtime: &Runtime) -> Self {
        Self { runtime: runtime.clone(), handle: Handle::default() }
    }

    fn with_flags(runtime: &Runtime, flags: u32) -> Result<Self, Error> {
        let mut handle = Handle::default();
        // SAFETY: `handle` is writable.
        unsafe { runtime.stream_create(&mut handle, flags) }?;
        Ok(Self { runtime: runtime.clone(), handle })
    }

    /// The `hipStream_t`, which stays this stream's.
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.0.map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    /// Waits for all work so far. This is where a kernel's fault shows.
    pub fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: the stream is alive.
        unsafe { self.runtime.stream_synchronize(self.handle) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.handle.0.is_some() {
            // SAFETY: this is the only owner. A failure leaves nothing to do.
            let _ = unsafe { self.runtime.stream_destroy(self.handle) };
        }
    }
}

/// A place in a stream, with the time at which the device reached it.
#[derive(Debug)]
pub struct Event {
    runtime: Runtime,
    handle: Handle,
}

impl Event {
    /// An event that marks nothing yet.
    pub fn new(runtime: &Runtime) -> Result<Self, Error> {
        let mut handle = Handle::default();
        // SAFETY: `handle` is writable.
        unsafe { runtime.event_create(&mut handle) }?;
        Ok(Self { runtime: runtime.clone(), handle })
    }

    /// Marks the present end of `stream`.
    pub fn record(&self, stream: &Stream) -> Result<(), Error> {
        // SAFETY: both handles are alive.
        unsafe { self.runtime.event_record(self.handle, stream.handle) }
    }

    /// Waits until the device has reached the mark.
    pub fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: the event is alive.
        unsafe { self.runtime.event_synchronize(self.handle) }
    }

    /// Waits for this event, and gives the device's time from `start` to it.
    pub fn since(&self, start: &Self) -> Result<Duration, Error> {
        self.synchronize()?;
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and `milliseconds` is writable.
        unsafe { self.runtime.event_elapsed(&mut milliseconds, start.handle, self.handle) }?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1000.0).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the only owner. A failure leaves nothing to do.
        let _ = unsafe { self.runtime.event_destroy(self.handle) };
    }
}
