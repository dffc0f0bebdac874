//! The simulator against real code objects: the dist's, and those that Clang builds here from `testkit/suites/sim-kernels`.
#![cfg(target_os = "linux")]

mod captures;
mod decoder;
mod fixture;
mod host;
mod machine;
mod matrix;
mod probe;
mod sanitizer;
mod semantics;
mod time;
