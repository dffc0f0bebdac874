//! A stand-in for stock ZLUDA, over the HIP that is loaded, or else the one that the environment names.
//! It has the real one's gaps and faults:
//!
//! - Unversioned names, surfaces, descriptor queries and more are stubs that answer 801, and its lookup finds them.
//! - `cuCtxSetCurrent` pushes, and a destroyed context stays current and keeps its modules.
//! - A launch with `extra` answers 801, arrays have only HIP's formats, and `cuMemsetD2D32` fills bytes.
//! - A module is held to `d4r_ptx::check`: a kernel is dropped silently, or the whole load answers 999.
//! - A function handle of another's ends the process.
//!
//! It translates nothing: a launch is recorded, and runs only if a code object stands in for the translation.
//!
//! | Variable, read at each call | Meaning |
//! |---|---|
//! | `STANDIN_ZLUDA_FAIL`, `STANDIN_ZLUDA_FAULT` | as `standin-faults` says; a failure is 999 |
//! | `STANDIN_ZLUDA_CHOKES` | a module that holds this text fails, as if by a rule that the checker lacks |
//! | `STANDIN_ZLUDA_PATCHED` | when set, `d4r_zluda_set_bitcode` accepts bitcode, as d4r's patched ZLUDA does |
//! | `STANDIN_ZLUDA_KERNELS` | a folder, whose `NAME.hsaco` runs through HIP when the kernel `NAME` is launched |
//!
//! The exports in `probes` tell a test what happened.
#![allow(non_snake_case, reason = "CUDA's own names")]

mod contexts;
mod exports;
mod hip;
mod memory;
mod modules;
mod probes;
mod state;
