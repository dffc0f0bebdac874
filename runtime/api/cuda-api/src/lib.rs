//! The CUDA driver API's structures, and a client of the few calls that the shim and the doctor make.
//!
//! The driver is loaded at run time, by absolute path. Each object belongs to the [`Context`] that was current when it
//! was made, and must be used and dropped while that context is current.

pub mod abi;
mod context;
mod driver;
mod image;
mod memory;
mod module;

pub use context::Context;
pub use driver::{Device, Driver, Error};
pub use image::{Access, Element, Image, Shape};
pub use memory::Memory;
pub use module::{Function, Module};
