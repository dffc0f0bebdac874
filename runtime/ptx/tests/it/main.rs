//! Tests of d4r-ptx, against NVIDIA's own tools where they can judge.

mod checker;
#[cfg(target_os = "linux")]
mod images;
mod modules;
mod rewrites;
