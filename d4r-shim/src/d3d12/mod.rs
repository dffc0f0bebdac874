//! The front: all that runs on the game's threads and knows D3D12.
//!
//! [`recording`] decides how an open command list is split, with no Windows types, and `lists` is its COM edge.
//! `frames` puts a frame on the game's queue, between the two halves, and hands it to the engine.

#[cfg(windows)]
pub(crate) mod frames;
#[cfg(windows)]
pub mod lists;
pub mod recording;
mod stated;
