//! `nvcuda.dll`: the CUDA driver as DLSS needs it, in front of stock ZLUDA. `docs/contributors/cuda.md` is the manual.
//!
//! `table` lists every entry point, and both `backend` and `exports` are made from it. An export either forwards to the
//! backend or runs one of the `handlers`, which gets the `layer` and the caller's arguments. The layer holds the
//! `records`, which know nothing of it. The caller's promises travel in the types of `pointers`, so most handlers are
//! safe code.
//!
//! Handles stay the backend's own wherever it has one, so that calls which we do not know keep working. The
//! exceptions are textures, surfaces, native kernels, and modules that were never translated.

mod backend;
mod error;
mod exports;
mod handlers;
mod layer;
mod location;
mod log;
mod pointers;
mod records;
mod settings;
mod table;

pub use d4r_cuda_api::abi;
pub use exports::ENTRY_POINTS;
pub use handlers::lookup::{SUPERSEDED, is_withheld};
pub use table::EntryPoint;

/// See [`d4r_dll::Start`]. The card needs no saying here, since a caller names its device.
#[cfg(windows)]
#[unsafe(no_mangle)]
unsafe extern "C" fn d4r_start(installation: *const u16, _card: i32) {
    // SAFETY: the export's contract.
    d4r_dll::start(unsafe { d4r_loader::path_at(installation) });
}
