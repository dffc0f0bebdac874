//! Runs a gfx11 or gfx12 code object on the CPU, checks it for faults that a card would hide, and counts what ran.
//!
//! ```no_run
//! use d4r_sim::{Arguments, CodeObject, Device, Options};
//!
//! let object = CodeObject::read("dist/runtime/kernels/gfx1201/probe.hsaco")?;
//! let mut device = Device::new();
//! let module = device.load(&object)?;
//! let out = device.allocate(4000)?;
//! let arguments = Arguments::new().pointer(out).u32(1000).u32(7);
//! let counts = device.launch(&module, "probe_pattern", [4, 1, 1], [256, 1, 1], &arguments, &Options::default())?;
//! println!("{} cycles gave {:?}", counts.pipes().busiest(), device.download(out, 4000)?);
//! # Ok::<(), d4r_sim::Error>(())
//! ```
//!
//! `isa` turns machine code into ready operations once, from tables with a row for each instruction. `exec` runs them
//! on one wave, `group` interleaves a work-group's waves, and `launch` spreads work-groups over threads.
//! [`time`] estimates how long a launch takes on a card.
//! `docs/contributors/simulator.md` says what is modelled and what is not.

mod block;
pub mod captures;
mod chip;
mod code_object;
mod counts;
mod cpu;
mod device;
mod error;
mod exec;
mod float;
mod group;
mod isa;
mod kernel;
mod launch;
mod matrix;
mod mode;
mod options;
pub mod time;

pub use chip::{Chip, Family};
pub use code_object::{CodeObject, Global};
pub use counts::{Class, Counts, Pipes};
pub use device::{Allocation, Device, Module};
pub use error::{Error, Fault, FaultKind, Result};
pub use isa::{Listing, Register, decode, mnemonics};
pub use kernel::{Argument, Arguments, Kernel};
pub use options::{Checks, MatrixMode, Options};
