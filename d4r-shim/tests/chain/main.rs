//! The whole chain with no GPU, under Wine: a game's calls, the shipped DLLs and kernels, and stand-ins for NVIDIA's
//! core, ZLUDA and HIP.
#![cfg(windows)]

mod failures;
mod frames;
mod game;
mod scene;
mod start;
mod states;
