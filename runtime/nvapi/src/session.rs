//! Whether NVAPI is initialised. Only `Initialize` takes the lock; every other call reads a value that is set once.

#![forbid(unsafe_code)]

use std::sync::{Mutex, OnceLock, PoisonError};

use d4r_hip::Device;

use crate::abi::{Answer, Failure};
use crate::gpu::Gpu;

pub struct Session {
    gpu: OnceLock<Gpu>,
    searching: Mutex<()>,
}

impl Session {
    pub const fn new() -> Self {
        Self { gpu: OnceLock::new(), searching: Mutex::new(()) }
    }

    /// Runs one `search` at a time until one succeeds. A failure is not remembered, so a caller may try again.
    pub fn initialize<E>(&self, search: impl FnOnce() -> Result<Device, E>) -> Result<(), E> {
        let _turn = self.searching.lock().unwrap_or_else(PoisonError::into_inner);
        if self.gpu.get().is_none() {
            let device = search()?;
            self.gpu.get_or_init(|| Gpu(device));
        }
        Ok(())
    }

    pub fn gpu(&self) -> Answer<&Gpu> {
        self.gpu.get().ok_or(Failure::NotInitialized)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicI32, Ordering};
    use std::{panic, thread, time::Duration};

    use super::*;

    #[test]
    fn racing_callers_search_once_and_all_see_the_result() {
        let (session, searches) = (Session::new(), AtomicI32::new(0));
        let search = || {
            let ordinal = searches.fetch_add(1, Ordering::SeqCst);
            thread::sleep(Duration::from_millis(20));
            Ok::<_, ()>(Device { ordinal, ..Device::default() })
        };
        thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(|| {
                    session.initialize(search).unwrap();
                    assert_eq!(session.gpu().unwrap().0.ordinal, 0);
                });
            }
        });
        assert_eq!(searches.into_inner(), 1);
    }

    #[test]
    fn neither_a_failure_nor_a_panic_is_final() {
        let session = Session::new();
        assert_eq!(session.initialize(|| Err("no card")), Err("no card"));
        assert!(panic::catch_unwind(|| session.initialize::<()>(|| panic!("a bug"))).is_err());
        assert_eq!(session.gpu().err(), Some(Failure::NotInitialized));
        assert_eq!(session.initialize::<()>(|| Ok(Device::default())), Ok(()));
        assert!(session.gpu().is_ok());
    }
}
