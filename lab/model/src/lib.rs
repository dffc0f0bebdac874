//! Plain CPU references for everything that d4r's kernels compute.
//!
//! A [`Layer`] of the K or M [`Network`] gives the strict result of a launch. A [`Case`] generates a launch's inputs
//! from a seed, a [`Vector`] is a case whose result another model computed, and a [`Comparison`] judges a result.
//!
//! ```
//! use d4r_model::{Case, Comparison, Network, Profile, Role, Shape};
//!
//! let case = Case::new(Network::M.layer("dec1")?, Shape::new(10, 8, 2, 0), Profile::Typical, 7)?;
//! let expected = case.reference();
//! let mut found = expected.clone();
//! found.get_mut(&Role::Output).unwrap()[32] ^= 1;
//! let comparison = Comparison::new(case.layer(), case.shape(), &expected, &found)?;
//! assert_eq!(comparison.first_mismatch.unwrap().token, [1, 0]);
//! # Ok::<(), d4r_model::Error>(())
//! ```

#![forbid(unsafe_code)]

mod case;
mod compare;
mod e4m3;
mod error;
mod f16;
mod field;
mod frame;
pub mod k;
mod layer;
pub mod m;
mod matrix;
mod parameters;
pub mod pixel;
mod random;
mod rows;
mod stages;
mod vectors;
mod window;

pub use case::{Case, Profile};
pub use compare::{Comparison, Mismatch};
pub use e4m3::E4m3;
pub use error::Error;
pub use f16::F16;
pub use field::{Buffers, Field, Role};
pub use frame::{Source, Step};
pub use layer::{Layer, Network};
pub use matrix::Matrix;
pub use parameters::TubeFlags;
pub use random::SplitMix64;
pub use stages::{Trace, gelu};
pub use vectors::Vector;
pub use window::Shape;
