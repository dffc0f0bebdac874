//! Splits a game's open command list at an evaluation. This is the COM edge of [`crate::recording`].
//!
//! The game's own list becomes the prefix. Its methods are hooked, so after a split its calls go on to a suffix, and
//! the queue's hook submits the pieces around the evaluation. `docs/contributors/command-lists.md` is the manual.
//!
//! | Module | Job |
//! |---|---|
//! | `hook`, `install` | detours, and finding the functions that need them |
//! | `methods`, `arguments`, `replay` | the table of list methods; their arguments into and out of a recording |
//! | `list`, `suffix`, `targets` | what is kept for one list |
//! | `queue`, `boundary` | submission, and what an evaluation sees |
//! | `signature`, `watch` | command signatures; learning that an object is destroyed |

mod arguments;
mod boundary;
mod hook;
mod install;
mod list;
mod methods;
mod queue;
mod replay;
mod signature;
mod suffix;
mod targets;
mod watch;

use std::ffi::c_void;

use windows::Win32::Graphics::Direct3D12::*;

pub use boundary::{Direction, Located, Submission, Use};
pub(crate) use hook::{contained, unobserved};
pub use install::install;
pub(crate) use install::pin;

use crate::recording::Refusal;

/// A COM object's pointer, as a vtable's function receives it.
type Raw = *mut c_void;

/// Why a device cannot be hooked, or a list cannot be split. The text is fit for the log.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user has turned splitting off.
    #[error("the command backend is off, because D4R_D3D12_COMMAND_BACKEND is 0")]
    Off,
    /// The list's creation or last reset was not seen.
    #[error("not a direct or compute list that was created or reset after the command backend was installed")]
    Untracked,
    /// The list cannot be split at this point.
    #[error("cannot split the command list: {0}")]
    Refused(#[from] Refusal),
    /// A texture cannot be moved to a copy state on this queue.
    #[error("a texture is in the state {0:#x}, which a compute queue cannot leave or restore")]
    GraphicsState(u32),
    /// A method cannot be hooked.
    #[error("cannot hook {0}: {1}")]
    Hook(&'static str, String),
    /// A D3D12 call failed.
    #[error("{0}: {1}")]
    Call(&'static str, windows::core::Error),
}

/// Labels a failed D3D12 call.
fn failed(call: &'static str) -> impl FnOnce(windows::core::Error) -> Error {
    move |error| Error::Call(call, error)
}

/// The device of a list or a queue.
pub(crate) fn device_of(child: &ID3D12DeviceChild) -> Result<ID3D12Device, Error> {
    let mut device = None;
    // SAFETY: the object is live, and the output is valid for the call.
    unsafe { child.GetDevice(&mut device) }.map_err(failed("GetDevice"))?;
    device.ok_or_else(|| Error::Call("GetDevice", windows::core::Error::empty()))
}

/// Ends the open list's prefix here; what the game records later goes to a suffix. A refused list is unchanged.
///
/// `evaluate` runs inside the game's `ExecuteCommandLists`, each time the list is submitted, with no lock held. The
/// prefix is then submitted but may not have run. What `evaluate` puts on the queue runs before the suffix. If it
/// fails or panics, that is logged, and neither the suffix nor the batch's later lists are submitted.
///
/// `evaluate` and `uses` are dropped when the list is reset or destroyed, which may be before the GPU has finished.
pub fn split(
    list: &ID3D12GraphicsCommandList,
    uses: Vec<Use>,
    evaluate: impl FnMut(&Submission) -> Result<(), String> + Send + 'static,
) -> Result<(), Error> {
    install::check()?;
    list::split(list, uses, Box::new(evaluate))
}

/// The same view for a caller that has submitted all producers itself. Without [`install`], states are the fallbacks.
pub fn submitted<'a>(queue: &'a ID3D12CommandQueue, uses: &'a [Use]) -> Result<Submission<'a>, Error> {
    Ok(Submission { queue, resources: uses.iter().map(queue::locate).collect::<Result<_, _>>()? })
}

/// How many lists are tracked, the shim's own included, and how many suffixes of destroyed lists are still running.
pub fn live_recordings() -> u64 {
    (list::count() + suffix::sweep()) as u64
}
