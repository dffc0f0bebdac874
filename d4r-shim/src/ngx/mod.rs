//! The DLL's exports, and the runtime behind them.
//!
//! | Module | Thread | Job |
//! |---|---|---|
//! | `exports`, `own_exports` | the game's | NGX's functions and d4r's: pointers in, result codes out |
//! | `identity`, `objects` | the game's | who calls `Init`; the parameter objects that the shim hands out |
//! | `session` | the game's | what lives from `Init` to `Shutdown`, and the features |
//! | `evaluation` | the game's | a frame's snapshot, and its copies on the game's queue |
//! | `engine`, `instance` | the worker | HIP, CUDA and the core; one feature's images |
//! | `core` | the worker | the calls to NVIDIA's core |

mod core;
mod engine;
mod evaluation;
mod exports;
mod identity;
mod instance;
mod objects;
mod own_exports;
mod session;

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

use d4r_ngx::{Parameters, Status};
use windows::core::{IUnknown, Interface};

use crate::LOG;
use crate::commands::contained;
use crate::failure::{Failure, Result};

type Raw = *mut c_void;

/// Runs an export's body. A failure or a panic is logged, and becomes the result code.
fn answer(name: &str, body: impl FnOnce() -> Result<()>) -> Status {
    let run = || match body() {
        Ok(()) => {
            LOG.success(name);
            Status::SUCCESS
        }
        Err(failure) => {
            LOG.line(format!("{name}: {failure}"));
            if failure.is_fatal {
                session::Session::leave_removed_device();
            }
            failure.status
        }
    };
    contained(name, run).unwrap_or(Status::PLATFORM_ERROR)
}

/// A counted reference to an argument, which must be null or a COM object.
unsafe fn com<T: Interface>(what: &str, object: Raw) -> Result<T> {
    // SAFETY: the caller's promise.
    let object = unsafe { IUnknown::from_raw_borrowed(&object) }.and_then(|object| object.cast().ok());
    object.ok_or_else(|| Failure::invalid(format!("the {what} is null or of the wrong kind")))
}

/// An argument that must be null or a parameter object.
unsafe fn parameters(object: Raw) -> Result<Parameters> {
    // SAFETY: the caller's promise.
    unsafe { Parameters::from_raw(object) }.ok_or_else(|| Failure::invalid("the parameter object is null"))
}

/// A panic is reported where it happens, and leaves nothing half written under these locks.
fn locked<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().unwrap_or_else(PoisonError::into_inner)
}
