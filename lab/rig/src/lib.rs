//! Runs native kernels in the simulator or on a card, by one code path.
//!
//! | To | Use |
//! |---|---|
//! | run a seeded case against the reference | [`Rig::compare`] |
//! | run a layer on inputs of one's own | [`Rig::run`] |
//! | launch again on the same buffers, or with tube flags | [`Operands`], [`Buffer`], [`Launch`], [`Rig::launch`] |
//! | run a frame's launches on shared buffers | [`compare_chain`] |
//! | estimate a launch's time on a card | [`estimate::LayerTrace`] |
//! | run any other kernel | [`device::Device`] |
//!
//! ```no_run
//! use d4r_model::{Case, Network, Profile, Shape};
//! use d4r_rig::Rig;
//! use d4r_rig::device::{MatrixMode, Simulator};
//!
//! let simulator = Simulator::new(MatrixMode::Exact, 1);
//! let mut rig = Rig::new(&simulator, "dist/runtime/kernels/gfx1201".as_ref());
//! let comparison = rig.compare(&Case::new(Network::K.layer("enc2")?, Shape::new(18, 10, 6, 2), Profile::Hot, 7)?)?;
//! assert!(comparison.is_acceptable(), "{comparison}");
//! # Ok::<(), d4r_rig::Error>(())
//! ```

pub mod bench;
mod buffer;
pub mod capture;
mod chain;
pub mod check;
pub mod cost;
pub mod device;
mod error;
pub mod estimate;
mod native;
mod rig;

pub use buffer::{Buffer, poison};
pub use chain::{ChainedResult, compare_chain};
pub use error::{Error, Result, read_file};
pub use native::NativeKernel;
pub use rig::{Launch, Operands, Rig};
