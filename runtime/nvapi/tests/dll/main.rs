//! `dist/runtime/bin/nvapi64.dll` as it ships, called the way a C program calls it, over the stand-in HIP.
//!
//! The ids, version words and offsets are written out here again, and structures are plain bytes with guards behind
//! them. Every test has a process of its own.
#![cfg(windows)]

mod answers;
mod client;
mod start_up;
mod unknown_ids;
