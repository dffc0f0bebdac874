//! The pixel formats that d4r accepts, and the launches of the kernels that convert them.
//!
//! The DLLs and the CPU reference share this crate, so it has no dependencies and converts nothing itself.
//! `docs/contributors/pixel.md` has the rules.

#![forbid(unsafe_code)]

mod format;
mod launch;
mod plane;

pub use format::Format;
pub use launch::{BadSurface, CODE_OBJECT, Findings, Launch, Surface};
pub use plane::{DXGI_FORMATS, DxgiFormat, Plane, Unsupported};
