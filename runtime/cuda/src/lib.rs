//! `nvcuda.dll`: the CUDA driver as DLSS needs it, in front of stock ZLUDA. `docs/contributors/cuda.md` is the manual.
//!
//! `table` lists every entry point. A row either forwards to the backend or names a handler, which gets the [`layer`]
//! and the caller's arguments. The caller's promises travel in the types of `pointers`, so most handlers are safe code.
//!
//! Handles stay the backend's own wherever it has one, so that calls which we do not know keep working. The
//! exceptions are surfaces, native kernels, and modules that were never translated.

mod arguments;
mod arrays;
mod bitcode;
mod capture;
mod context;
mod copies;
mod error;
mod exports;
mod format;
mod functions;
mod gaps;
mod launch;
mod layer;
mod location;
mod lookup;
mod modules;
mod native;
mod objects;
mod pointers;
mod registry;
mod settings;
mod source;
mod table;

use std::sync::LazyLock;

use d4r_dll::Log;

pub use d4r_cuda_api::abi;
pub use exports::EntryPoint;
pub use lookup::{SUPERSEDED, is_withheld};
pub use table::ENTRY_POINTS;

static LOG: LazyLock<Log> = LazyLock::new(|| Log::from_env("cuda"));

/// See [`d4r_dll::Start`]. The card needs no saying here, since a caller names its device.
#[cfg(windows)]
#[unsafe(no_mangle)]
unsafe extern "C" fn d4r_start(installation: *const u16, _card: i32) {
    // SAFETY: the export's contract.
    d4r_dll::start(unsafe { d4r_loader::path_at(installation) });
}
