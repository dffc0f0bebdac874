//! A failed call, with its name.

use std::time::Duration;

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// What D3D12 refused or left undone.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A call failed.
    #[error("{call} failed: {reason}")]
    Call {
        /// Its name.
        call: &'static str,
        /// Its code.
        reason: windows::core::Error,
    },
    /// A shader or a root signature does not compile.
    #[error("{call} failed: {reason}: {messages}")]
    Compile {
        /// The compiler's function.
        call: &'static str,
        /// Its code.
        reason: windows::core::Error,
        /// What it said.
        messages: String,
    },
    /// A queue's work did not end.
    #[error("the D3D12 queue did not finish within {} s", .0.as_secs())]
    Timeout(Duration),
    /// The driver has reset the card, or lost it.
    #[error("the D3D12 device was removed: {0}")]
    Removed(windows::core::Error),
}

/// Gives the result of a raw call its name.
pub trait Named<T> {
    /// The same result, whose error names `call`.
    fn named(self, call: &'static str) -> Result<T>;
}

impl<T> Named<T> for windows::core::Result<T> {
    fn named(self, call: &'static str) -> Result<T> {
        self.map_err(|reason| Error::Call { call, reason })
    }
}
