//! The tables, the shipped kernels against the reference, and the reference against D3D12.

#[cfg(windows)]
mod d3d12;
mod images;
#[cfg(target_os = "linux")]
mod kernels;
#[cfg(target_os = "linux")]
mod simulator;
mod tables;
