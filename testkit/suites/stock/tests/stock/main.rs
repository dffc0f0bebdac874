//! The whole stock route under Wine: the dist's `d4r.exe` installs from a folder of downloads, and a game plays through
//! the stand-in OptiScaler, the dist's DLLs and kernels, and the stand-ins for NVIDIA's core, ZLUDA and the driver's HIP.
//!
//! The game is a copy of this program. It runs the test that started it, as far as that test's `as_the_game`.
#![cfg(windows)]

mod frames;
mod game;
mod lifetime;
mod pc;
mod rdna3;
mod scene;
mod start;
