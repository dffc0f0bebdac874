//! The DLL's exports: pointers in, result codes out.
//!
//! | Module | Job |
//! |---|---|
//! | `ngx`, `own` | NGX's functions, and d4r's |
//! | `lifecycle`, `monitor` | which session is current; what happens to it with no call of the game's |
//! | `objects` | the parameter objects that the shim hands out |

mod lifecycle;
mod monitor;
mod ngx;
mod objects;
mod own;

use std::ffi::c_void;

use d4r_ngx::{Handle, ParametersRef, Status};
use windows::Win32::Graphics::Direct3D12::ID3D12DeviceChild;
use windows::core::Interface;

use crate::LOG;
use crate::d3d12::frames::Evaluation;
use crate::d3d12::lists::{self, contained};
use crate::engine::statistics;
use crate::failure::{Failure, Result};

type Raw = *mut c_void;

/// Runs an export's body. A failure or a panic is logged, and becomes the result code.
///
/// Once the process is ending, the other threads have died with their locks held, so the body does not run.
fn answer(name: &str, body: impl FnOnce() -> Result<()>) -> Status {
    if d4r_loader::is_ending() {
        return Status::PLATFORM_ERROR;
    }
    let run = || match body() {
        Ok(()) => {
            LOG.success(name);
            Status::SUCCESS
        }
        Err(failure) => {
            LOG.line(format!("{name}: {failure}"));
            if failure.is_fatal {
                lifecycle::leave_removed_device();
            }
            failure.status
        }
    };
    contained(name, run).unwrap_or(Status::PLATFORM_ERROR)
}

/// [`answer`] for an export that frees something, which the end of the process does as well.
fn answer_freeing(name: &str, body: impl FnOnce() -> Result<()>) -> Status {
    if d4r_loader::is_ending() { Status::SUCCESS } else { answer(name, body) }
}

/// A counted reference to an argument, which must be null or a COM object.
unsafe fn com<T: Interface>(what: &str, object: Raw) -> Result<T> {
    // SAFETY: the caller's promise.
    unsafe { lists::com(object) }.ok_or_else(|| Failure::invalid(format!("the {what} is null or of the wrong kind")))
}

/// An argument that must be null or a parameter object, which lives until the export returns.
unsafe fn parameters<'a>(object: Raw) -> Result<ParametersRef<'a>> {
    // SAFETY: the caller's promise.
    unsafe { ParametersRef::from_raw(object) }.ok_or_else(|| Failure::invalid("the parameter object is null"))
}

fn id_of(handle: Option<&Handle>) -> Result<u32> {
    handle.map(|handle| handle.id).ok_or_else(|| Failure::invalid("the handle is null"))
}

/// The frame that an export is asked for, on the device of this list or queue. One that is refused counts as failed.
unsafe fn evaluation(on: &ID3D12DeviceChild, handle: Option<&Handle>, object: Raw) -> Result<Option<Evaluation>> {
    let take = || {
        // SAFETY: the caller's promise.
        let (id, parameters, session) = (id_of(handle)?, unsafe { parameters(object) }?, lifecycle::current()?);
        let feature = session.check().and_then(|()| session.feature(id))?;
        session.check_adapter(&lists::device_of(on)?)?;
        // SAFETY: the caller's promise.
        unsafe { Evaluation::take(feature, parameters) }
    };
    take().inspect_err(|_| statistics::count(false))
}
