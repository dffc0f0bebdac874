//! CUDA modules on their way to stock ZLUDA. `docs/contributors/ptx.md` is the manual.
//!
//! A load goes [`image::extent`], [`image::unpack`], [`Identity::of`], [`Outline::parse`], [`rewrite`]. The last ends
//! with [`check`], which knows ZLUDA's rules.

#![forbid(unsafe_code)]

mod identity;
pub mod image;
mod outline;
mod rewrite;
pub mod surface;
mod syntax;
mod zluda;

pub use identity::{Identity, KernelList, ListError};
pub use outline::{Entry, Outline, Parameter};
pub use rewrite::{Options, Rewritten, rewrite};
pub use syntax::SyntaxError;
pub use zluda::{Finding, Report, check};
