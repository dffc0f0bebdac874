//! The rewrites, as NVIDIA's assembler, LLVM and the simulator see them.
#![cfg(target_os = "linux")]

mod assembler;
mod costs;
mod host;
mod llvm;
