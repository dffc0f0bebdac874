//! The library behind the `d4r` command: tests a player's machine, installs into a game, and reads DLSS's files.
//!
//! The commands that run kernels are thin layers over `d4r-rig`, whose items are also at their released paths here.

pub mod cli;
pub mod dist;
mod doctor;
mod files;
pub mod install;
mod library;
pub mod scan;
pub mod supplies;

pub use d4r_rig::{
    Buffer, ChainedResult, Error, Launch, NativeKernel, Operands, Result, Rig, bench, capture, check, compare_chain,
    cost, device, estimate, poison,
};
