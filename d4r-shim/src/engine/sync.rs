//! What the worker is built from. In this crate's unit tests on Linux it is shuttle's, and time moves only by order.

#[cfg(not(all(test, not(windows))))]
pub use std::{sync::*, thread};

#[cfg(all(test, not(windows)))]
pub use shuttle::{sync::*, thread};

#[cfg(all(test, not(windows)))]
pub use super::model::now;

#[cfg(not(all(test, not(windows))))]
pub fn now() -> std::time::Instant {
    std::time::Instant::now()
}

/// Wakes the worker. On Windows it is an event, so that a fence can ring it too.
#[cfg(windows)]
pub use d4r_interop::Event as Bell;

/// Wakes the worker.
#[cfg(not(windows))]
#[derive(Default)]
pub struct Bell(Mutex<bool>, Condvar);

#[cfg(not(windows))]
impl Bell {
    /// A bell that has not rung.
    pub fn new() -> crate::failure::Result<Self> {
        Ok(Self::default())
    }

    /// Ends the present wait, or else the next.
    pub fn set(&self) {
        *self.0.lock().expect("nothing panics under this lock") = true;
        self.1.notify_one();
    }

    /// Waits for [`Self::set`], for at most `limit`.
    pub fn wait(&self, limit: std::time::Duration) {
        let mut has_rung = self.0.lock().expect("nothing panics under this lock");
        if !*has_rung {
            has_rung = self.1.wait_timeout(has_rung, limit).expect("nothing panics under this lock").0;
        }
        *has_rung = false;
    }
}
