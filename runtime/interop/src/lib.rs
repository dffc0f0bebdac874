//! Moves images between D3D12 and HIP, through shared buffers and one fence. It is empty on other systems than Windows.
//!
//! No pixel passes through the CPU. A queue copies a texture into a [`Stage`]'s buffer and signals the [`Fence`]; the
//! [`Bridge`] then waits for it, converts the pixels, and later signals back. `docs/contributors/shim.md` has the order of a frame.
#![cfg(windows)]

mod adapter;
mod bridge;
mod buffer;
mod fence;
mod stage;

use std::time::Duration;

pub use adapter::{adapter_of, device_of, luid_of};
pub use bridge::{Bridge, PixelKernels};
pub use buffer::SharedBuffer;
pub use fence::Fence;
pub use stage::{Form, Stage, Transfer};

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
