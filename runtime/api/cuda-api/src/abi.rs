//! The driver API's structures, with `cuda.h`'s members in its order. A test compares them with that header and HIP's.
#![expect(missing_docs, reason = "cuda.h documents each member")]

use std::fmt;

use d4r_hip::DevicePtr;

/// A context, stream, module, function, array, texture or surface. The layer never looks behind one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(pub u64);

impl Handle {
    pub const NULL: Self = Self(0);
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// `CUDA_ARRAY_DESCRIPTOR`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct ArrayDescriptor {
    pub width: usize,
    pub height: usize,
    pub format: u32,
    pub channels: u32,
}

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Array3dDescriptor {
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}

/// `CUDA_RESOURCE_DESC`. `format` and `channels` count only for linear and pitched memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct ResourceDescriptor {
    pub kind: u32,
    /// Named, like `tail`, so that all 144 bytes are kept.
    pub padding: u32,
    /// The array, or the memory's address.
    pub handle: Handle,
    pub format: u32,
    pub channels: u32,
    pub rest: [u64; 14],
    pub flags: u32,
    pub tail: u32,
}

impl ResourceDescriptor {
    pub const ARRAY: u32 = 0;
    pub const LINEAR: u32 = 2;
    pub const PITCHED: u32 = 3;
}

/// `CUDA_TEXTURE_DESC`, which the layer only remembers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct TextureDescriptor(pub [u32; 26]);

/// The source or the destination of a [`Copy2d`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Side {
    /// In bytes.
    pub x: usize,
    pub y: usize,
    pub kind: u32,
    pub host: usize,
    pub device: DevicePtr,
    pub array: Handle,
    pub pitch: usize,
}

impl Side {
    pub const HOST: u32 = 1;
    pub const DEVICE: u32 = 2;
    pub const ARRAY: u32 = 3;
}

/// `CUDA_MEMCPY2D`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Copy2d {
    pub from: Side,
    pub to: Side,
    /// In bytes.
    pub width: usize,
    pub height: usize,
}

/// The source or the destination of a [`Copy3d`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Side3d {
    pub origin: [usize; 4],
    pub kind: u32,
    pub addresses: [u64; 2],
    pub array: Handle,
    pub rest: [usize; 3],
}

/// `CUDA_MEMCPY3D`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Copy3d {
    pub from: Side3d,
    pub to: Side3d,
    pub extent: [usize; 3],
}

/// `CUlaunchConfig`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: Handle,
    pub attributes: usize,
    pub attribute_count: u32,
}

/// What `d4r_cuda_launch_counts` writes: the launches that have succeeded, preparations not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct LaunchCounts {
    pub native: u64,
    pub translated: u64,
}
