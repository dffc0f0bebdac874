//! Moves images between D3D12 and HIP, through shared buffers and fences. It is empty on other systems than Windows.
//!
//! No pixel passes through the CPU. Each shared thing has an end in D3D12, a [`Share`], and an end in HIP, so that two
//! threads can own them:
//!
//! | D3D12's end | HIP's end | Both, for a caller with one thread |
//! |---|---|---|
//! | [`ExportedBuffer`] | [`Mapping`] | [`SharedBuffer`] |
//! | [`Timeline`] | [`Semaphore`] | [`Fence`] and [`Bridge`] |
//! | [`Form`], [`Transfer`] | [`Rows`], [`Converter`] | [`Stage`] |
#![cfg(windows)]

mod adapter;
mod bridge;
mod buffer;
mod converter;
mod fence;
mod form;
mod share;
mod stage;
mod timeline;

use std::time::Duration;

pub use adapter::{adapter_of, device_of, luid_of};
pub use bridge::Bridge;
pub use buffer::{ExportedBuffer, SharedBuffer};
pub use converter::{Converter, PixelKernels};
pub use fence::Fence;
pub use form::{Form, Rows, Transfer};
pub use share::{Mapping, Semaphore, Share};
pub use stage::Stage;
pub use timeline::{Event, Timeline};

/// Why an image did not cross. The text is fit for the log.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A D3D12 call failed.
    #[error(transparent)]
    Direct3d(#[from] d4r_direct3d::Error),
    /// A HIP call failed.
    #[error(transparent)]
    Hip(#[from] d4r_hip::Error),
    /// The plane cannot have this format.
    #[error(transparent)]
    Format(#[from] d4r_pixel::Unsupported),
    /// The pixel kernels cannot address the image.
    #[error(transparent)]
    Surface(#[from] d4r_pixel::BadSurface),
    /// The texture is not of a kind that can be copied.
    #[error("{0}")]
    Texture(String),
    /// The code object is not the pixel kernels'.
    #[error("the pixel kernels' code object has no kernel {0}")]
    NoKernel(String),
    /// The fence did not move.
    #[error("the shared fence was still at {reached} and not at {value} after {} s", limit.as_secs_f32())]
    Timeout {
        /// What was waited for.
        value: u64,
        /// Where the fence stood.
        reached: u64,
        /// How long.
        limit: Duration,
    },
    /// The device is gone.
    #[error("the D3D12 device was removed: {0}")]
    Removed(windows::core::Error),
}

impl Error {
    /// Whether work may still be on the GPU, or the GPU is gone: then nothing that the work uses may be freed.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Timeout { .. } | Self::Removed(_))
    }
}

/// The result of this crate's functions.
pub type Result<T> = std::result::Result<T, Error>;
