//! What d4r's DLLs share: the log, settings from the environment, and the guard that keeps a panic from a caller.

#![forbid(unsafe_code)]

mod log;

use std::ffi::OsString;

pub use log::Log;

/// An environment variable; an empty one counts as unset.
pub fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// An environment variable that is off at `0` and on at any other value. `None` if it is unset.
pub fn switch(name: &str) -> Option<bool> {
    setting(name).map(|value| value != "0")
}
