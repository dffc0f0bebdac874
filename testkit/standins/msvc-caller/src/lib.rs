//! `caller.cpp` as a DLL for the MSVC ABI, which games and OptiScaler are built for. Empty on other systems.
#![cfg(windows)]

/// The DLL's bytes.
pub const DLL: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/caller.dll"));
