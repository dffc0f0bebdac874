//! The engine: runs frames and calls on one thread, beside the game. It has no D3D12 types.
//!
//! | Module | Job |
//! |---|---|
//! | [`worker`], `desk` | the queue of frames: their order, their limits, and that each one's queue is released |
//! | [`health`] | what a feature's failed frames mean for its next ones |
//! | [`statistics`] | the count of frames, and where their time goes |
//! | `dlss` | what the worker owns: HIP, CUDA, NVIDIA's core and the features |
//! | `sync`, `model` | the primitives, which the tests replace with a model checker's; those tests |

mod desk;
#[cfg(windows)]
pub(crate) mod dlss;
pub mod health;
#[cfg(all(test, not(windows)))]
mod model;
pub mod statistics;
mod sync;
pub mod worker;
