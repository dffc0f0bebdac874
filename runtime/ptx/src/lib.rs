//! CUDA modules on their way to stock ZLUDA. `docs/contributors/ptx.md` is the manual.
//!
//! A load goes [`image::extent`], [`image::unpack`], [`Identity::of`], [`Outline::parse`], [`rewrite`].

#![forbid(unsafe_code)]

mod identity;
pub mod image;
mod outline;
mod rewrite;
pub mod surface;
mod syntax;

pub use identity::{Identity, KernelList, ListError};
pub use outline::{Entry, Outline, Parameter};
pub use rewrite::{Finding, Options, Rewritten, rewrite};
pub use syntax::SyntaxError;
