//! The `d4r` command and its library, on the simulator and over the stand-in HIP.
//!
//! The kernels are compiled from `testkit/standins/hip/kernels` as the tests run, which takes Linux's Clang.
#![cfg(target_os = "linux")]

mod bench;
mod check;
mod cost;
mod fixture;
mod modules;
mod replay;
mod rig;
mod vectors;
