//! A stand-in for NVIDIA's `_nvngx.dll`, and a maker of stand-ins for `nvngx_dlss.dll`. **It is not DLSS.**
//!
//! It uses CUDA and NVAPI as DLSS has been seen to: by name, through `cuGetProcAddress`, with fatbins from the DLSS
//! file, and asking each image what it is. It launches a frame's K or M layers, on generated weights. Its picture
//! follows the rule in [`picture`], which shows every input and upscales nothing.
//!
//! | Variable, read at each call | Meaning |
//! |---|---|
//! | `STANDIN_NGX_FAIL` | as `standin-faults` says, with names such as `CreateFeature` |
//! | `STANDIN_NGX_FAULT` | the same, or: `refuse:NAME`, `unavailable`, `outdated`, or a picture that is `nan`, `flat`, `no-blue`, or has a `drift` with each `Init` |
//! | | `waits`: an evaluation waits five times for the context, as DLSS's does |
//! | `STANDIN_NGX_MILLISECONDS` | when set, an evaluation takes that long and does nothing |
//! | `STANDIN_NGX_FORM` | `sdk` if `Init` has the SDK's form, and not the driver's |
//!
//! It writes what it is told to `standin_ngx.log` in its data folder.

#[cfg(windows)]
mod cuda;
#[cfg(windows)]
mod exports;
#[cfg(windows)]
mod feature;
pub mod library;
pub mod picture;
