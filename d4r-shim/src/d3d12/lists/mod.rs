//! Splits a game's open command list at an evaluation. This is the COM edge of [`crate::d3d12::recording`].
//!
//! The game's own list becomes the prefix. Its methods are hooked, so after a split its calls go on to a suffix, and
//! the queue's hook submits the pieces around the evaluation. `docs/contributors/command-lists.md` is the manual.
//!
//! | Module | Job |
//! |---|---|
//! | `hook`, `install` | detours, and finding the functions that need them |
//! | `methods`, `arguments`, `replay` | the table of list methods; their arguments into and out of a recording |
//! | `list` | a list's creation, reset, close and split |
//! | `tracked`, `suffix`, `targets` | what is kept for one list |
//! | `queue`, `ledger`, `boundary` | submission, the textures' states, and what an evaluation sees |
//! | `proxy` | the list behind another mod's |
//! | `signature`, `watch` | command signatures; learning that an object is destroyed |

mod arguments;
mod boundary;
mod hook;
mod install;
mod ledger;
mod list;
mod methods;
mod proxy;
mod queue;
mod replay;
mod signature;
mod suffix;
mod targets;
mod tracked;
mod watch;

use std::ffi::c_void;

use windows::Win32::Graphics::Direct3D12::*;
use windows::core::{IUnknown, Interface};

pub(crate) use boundary::Afterwards;
pub use boundary::{Direction, Located, Submission, Use};
pub(crate) use hook::{contained, unobserved};
pub use install::install;
pub(crate) use ledger::initial_state;
pub(crate) use proxy::unwrapped;

use crate::LOG;
use crate::d3d12::recording::Refusal;
use crate::failure::Failure;

/// A COM object's pointer, as a vtable's function receives it.
type Raw = *mut c_void;

/// Why a device cannot be hooked, or a list cannot be split. The text is fit for the log.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user has turned splitting off.
    #[error("the command backend is off, because {} is 0", d4r_settings::variable::D3D12_COMMAND_BACKEND)]
    Off,
    /// The list's calls do not pass through the hooks.
    #[error("not a direct or compute list of a device that the command backend has hooked")]
    Untracked,
    /// The list cannot be split at this point.
    #[error("cannot split the command list: {0}")]
    Refused(#[from] Refusal),
    /// A texture cannot be moved to a copy state on this queue.
    #[error("a texture is in the state {0:#x}, which a compute queue cannot leave or restore")]
    GraphicsState(u32),
    /// Nor can a texture in an enhanced layout.
    #[error(
        "a texture is in the layout {layout} with the access {access:#x}, which a compute queue cannot leave or restore"
    )]
    GraphicsLayout {
        /// Its `D3D12_BARRIER_LAYOUT`.
        layout: u32,
        /// Its `D3D12_BARRIER_ACCESS`.
        access: u32,
    },
    /// A method cannot be hooked.
    #[error("cannot hook {0}: {1}")]
    Hook(&'static str, String),
    /// A D3D12 call failed.
    #[error("{0}: {1}")]
    Call(&'static str, windows::core::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::platform(error)
    }
}

/// A counted reference to an object that has this interface. `object` must be null or a COM object.
pub(crate) unsafe fn com<T: Interface>(object: Raw) -> Option<T> {
    // SAFETY: the caller's promise.
    unsafe { IUnknown::from_raw_borrowed(&object) }?.cast().ok()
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
/// fails or panics, that is logged, and the rest of the batch is submitted all the same.
///
/// `evaluate` and `uses` are dropped when the list is reset or destroyed, which may be before the GPU has finished.
pub fn split(
    list: &ID3D12GraphicsCommandList,
    uses: Vec<Use>,
    mut evaluate: impl FnMut(&Submission) -> Result<(), String> + Send + 'static,
) -> Result<(), Error> {
    split_with(list, uses, move |at, _| {
        if let Err(reason) = at.map_err(|error| error.to_string()).and_then(|at| evaluate(&at)) {
            LOG.line(format!("an evaluation failed: {reason}"));
        }
    })
}

/// [`split`], for a caller that handles every failure itself, and has steps to take after the batch.
pub(crate) fn split_with(
    list: &ID3D12GraphicsCommandList,
    uses: Vec<Use>,
    callback: impl FnMut(Result<Submission, Error>, &mut Afterwards) + Send + 'static,
) -> Result<(), Error> {
    list::split(&followed(list)?, uses, Box::new(callback))
}

/// The list that this one's calls arrive at, which is followed from now on if it was opened before the hooks.
pub(crate) fn followed(list: &ID3D12GraphicsCommandList) -> Result<ID3D12GraphicsCommandList, Error> {
    install::check()?;
    let inner = if tracked::is_followed(list) { list.clone() } else { unwrapped(list) };
    if tracked::is_followed(&inner) {
        return Ok(inner);
    }
    proxy::hooked_behind(&inner).inspect(list::adopt).ok_or(Error::Untracked)
}

/// The same view for a caller that has submitted all producers itself. Without [`install`], states are the fallbacks.
pub fn submitted<'a>(queue: &'a ID3D12CommandQueue, uses: &'a [Use]) -> Result<Submission<'a>, Error> {
    Ok(Submission { queue, resources: ledger::locate(uses)? })
}

/// How many lists are tracked, the shim's own included, and how many suffixes of destroyed lists are still running.
pub fn live_recordings() -> u64 {
    (tracked::count() + suffix::sweep()) as u64
}
