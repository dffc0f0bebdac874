//! `d4r_nvngx.dll`: turns a D3D12 game's DLSS call into a CUDA evaluation in the same frame.
//!
//! `exports` answers the game's calls. The [`d3d12`] front splits its lists and puts each frame on its queue, and the
//! [`engine`] runs the frames beside it. Imports point that way. Loading the DLL starts nothing.
//! `docs/contributors/shim.md` is the manual.
//!
//! # The order of locks
//!
//! A thread that holds one of these takes only those further down. No lock is held while a release waits for a queue,
//! but for the first at a shutdown, and none is taken once the process is ending.
//!
//! | Lock | Held | By the worker |
//! |---|---|---|
//! | a list's evaluation | through its submission | never |
//! | `lifecycle`'s change | through a start or a shutdown | never |
//! | a feature's traffic | while a frame is queued; in the synchronous order, until it has run | never |
//! | the worker's desk | to choose a task or wait for one; an asynchronous frame with a free seat does not take it | between jobs |
//! | the logged tally | while it is written | after a first frame |
//! | all others, such as the ledger and a feature's health | for a moment, with no other lock taken | health and the log |

pub mod d3d12;
#[cfg(windows)]
mod detour;
pub mod engine;
#[cfg(windows)]
mod exports;
pub mod failure;
pub mod request;
pub mod settings;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

#[cfg(windows)]
pub use d3d12::lists as commands;
pub use d3d12::recording;
use d4r_dll::Log;
pub use engine::worker;

/// The shim's log, `d4r_nvngx.log`.
pub static LOG: LazyLock<Log> = LazyLock::new(|| Log::of("nvngx", &settings::load().0));

/// A panic is reported where it happens, and leaves nothing half written under our locks.
fn locked<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().unwrap_or_else(PoisonError::into_inner)
}
