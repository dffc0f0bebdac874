//! Tests of d4r-ptx, against NVIDIA's own tools where they can judge.

#[cfg(target_os = "linux")]
mod checker;
mod images;
mod modules;
mod rewrites;
