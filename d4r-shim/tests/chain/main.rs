//! The whole chain with no GPU, under Wine: a game's calls, the shipped DLLs and kernels, and stand-ins for NVIDIA's
//! core, ZLUDA and HIP.
#![cfg(windows)]

mod bursts;
mod exit;
mod failures;
mod frames;
mod game;
mod games;
mod pacer;
mod provider;
mod scene;
mod shared_exponent;
mod soak;
mod start;
mod states;
