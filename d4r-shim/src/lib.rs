//! `d4r_nvngx.dll`: turns a D3D12 game's DLSS call into a CUDA evaluation in the same frame.
//!
//! `recording` decides how an open command list is split, and `commands` is its COM edge. `ngx` answers the game's
//! calls: it takes a `request`, and has the `worker` run it through NVIDIA's core. Loading the DLL starts nothing.
//! `docs/contributors/shim.md` is the manual.

#[cfg(windows)]
pub mod commands;
pub mod failure;
#[cfg(windows)]
mod ngx;
pub mod recording;
pub mod request;
pub mod settings;
pub mod worker;

use std::sync::LazyLock;

use d4r_dll::Log;

/// The shim's log, `d4r_nvngx.log`. Its first use reads `d4r.ini`, which says where the log goes.
pub static LOG: LazyLock<Log> = LazyLock::new(settings::open_log);
