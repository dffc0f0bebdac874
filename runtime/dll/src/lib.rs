//! What d4r's DLLs share: the log, their settings, and the guard that keeps a panic from a caller.

#![forbid(unsafe_code)]

mod log;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use d4r_settings::{Layout, Settings};
pub use log::Log;

/// The export by which the shim starts a layer, before any other call to it.
pub const START: &str = "d4r_start";

/// The type of [`START`]. It takes the installation's folder in UTF-16, or null, and HIP's number for the game's card.
pub type Start = unsafe extern "C" fn(installation: *const u16, card: i32);

static INSTALLATION: OnceLock<Layout> = OnceLock::new();

/// Tells this DLL which installation it is part of, if any.
pub fn start(installation: Option<PathBuf>) {
    if let Some(folder) = installation {
        INSTALLATION.get_or_init(|| Layout { folder });
    }
}

/// The settings, and lines for a log about what was ignored. Without [`start`], only the environment counts.
pub fn settings() -> (Settings, Vec<String>) {
    Settings::load(INSTALLATION.get(), setting)
}

/// An environment variable; an empty one counts as unset.
pub fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// An environment variable that is off at `0` and on at any other value. `None` if it is unset.
pub fn switch(name: &str) -> Option<bool> {
    setting(name).map(|value| value != "0")
}
