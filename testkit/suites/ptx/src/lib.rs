//! The evidence for `d4r-ptx`'s rewrites. [`cases`] has a kernel for each form. The tests hand their rewrites to
//! `ptxas`, and the program `ptx-proof` runs each beside its original on an NVIDIA GPU. [`translated`] counts and times them.

mod arithmetic_cases;
mod case;
pub mod compare;
mod driver;
mod image;
mod image_cases;
mod inputs;
pub mod ir;
pub mod matrix;
mod run;
pub mod translated;

pub use case::{Case, module};
pub use driver::Gpu;
pub use image::with_standin_library;
pub use inputs::{Inputs, Registers};

/// Every form that has a rewrite, and again amid `.ftz` arithmetic where that changes the rewrite.
pub fn cases() -> Vec<Case> {
    let mut cases = arithmetic_cases::all();
    cases.extend(image_cases::all());
    let flushing: Vec<_> = cases.iter().filter_map(Case::flushing).collect();
    [cases, flushing].concat()
}
