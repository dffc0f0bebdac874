//! Arrays, and the textures and surfaces over them.

use std::sync::{Arc, Mutex, Weak};

use d4r_cuda_api::abi::{Array3dDescriptor, Handle, ResourceDescriptor, TextureDescriptor};
use d4r_hip::{Memory, Stream};

use crate::error::Result;

pub struct Array {
    /// As the caller asked for it.
    pub descriptor: Array3dDescriptor,
    /// What its destroyed surfaces left. Freeing would wait for the device, and the next surface needs the same.
    pub spare: Arc<Mutex<Vec<SurfaceParts>>>,
}

/// Device memory with a descriptor, whose address is a texture's or a surface's handle. HIP's own objects lie in host
/// memory, from which every wave would have to fetch them.
pub struct Block {
    memory: Memory,
    _uploads: Arc<Stream>,
}

impl Block {
    /// `uploads` is a stream that has no other work and takes no turns, so nothing here waits for a kernel.
    pub fn new(hip: &d4r_hip::Runtime, uploads: Arc<Stream>, bytes: &[u8]) -> Result<Self> {
        let memory = Memory::new(hip, bytes.len())?;
        memory.write_through(&uploads, 0, bytes)?;
        Ok(Self { memory, _uploads: uploads })
    }

    pub fn handle(&self) -> Handle {
        Handle(self.memory.address().0)
    }
}

pub struct Texture {
    pub resource: ResourceDescriptor,
    pub sampling: TextureDescriptor,
    /// The backend's own, which keeps the view and the sampler alive.
    pub object: Handle,
    pub _block: Block,
}

pub struct Surface {
    pub resource: ResourceDescriptor,
    pub parts: SurfaceParts,
    /// Its array's. A new array may get a dead one's handle, so that would not do.
    pub spare: Weak<Mutex<Vec<SurfaceParts>>>,
}

pub struct SurfaceParts {
    pub block: Block,
    pub _object: d4r_hip::Surface,
}
