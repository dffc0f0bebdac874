//! What the layer remembers about the caller's objects. Nothing here calls the backend or knows a handler.

mod images;
mod kernels;
mod registry;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use d4r_cuda_api::abi::Handle;
use d4r_hip::Stream;

pub use self::images::{Array, Block, Surface, SurfaceParts, Texture};
pub use self::kernels::{Function, Module, Native};
pub use self::registry::{Own, Registry, lock};

/// All that the layer remembers.
#[derive(Default)]
pub struct Records {
    pub arrays: Registry<Array>,
    pub textures: Registry<Texture>,
    pub surfaces: Registry<Surface>,
    /// In front of NVIDIA's driver: whether each of its handles is a `texture` or a `surface`.
    pub foreign_images: Registry<&'static str>,
    pub modules: Registry<Module>,
    pub functions: Registry<Arc<Function>>,
    /// Each created context's flags.
    pub contexts: Registry<u32>,
    /// Each context's stream for writing blocks, while it has a block.
    pub uploads: Registry<Weak<Stream>>,
    /// The caller's streams, if waits may become stream order.
    pub streams: Registry<()>,
    /// Each device's primary context, once it has been retained.
    pub primaries: Mutex<BTreeMap<i32, Handle>>,
    pub waits: Mutex<Waits>,
    pub captures: Mutex<Captures>,
}

impl Records {
    /// This frees our blocks and native kernels. The backend's own objects are the backend's to free.
    pub fn forget_context(&self, context: Handle) {
        self.functions.forget_context(context);
        self.modules.forget_context(context);
        self.surfaces.forget_context(context);
        self.textures.forget_context(context);
        self.foreign_images.forget_context(context);
        self.arrays.forget_context(context);
        self.streams.forget_context(context);
        self.uploads.forget_context(context);
        self.contexts.forget_context(context);
    }
}

/// What has happened since the host last waited for the device, if waits may become stream order.
#[derive(Default)]
pub struct Waits {
    /// The caller believes that it has waited.
    pub is_owed: bool,
    /// Queued work uses the caller's host memory.
    pub uses_host: bool,
    /// Any kernel might. This is never taken back.
    pub has_mapped_host: bool,
    /// Our copies of the sources of queued uploads.
    pub staged: Vec<Vec<u8>>,
}

/// The launches that have been saved.
#[derive(Default)]
pub struct Captures {
    /// By the kernel's name.
    pub taken: BTreeMap<String, u32>,
    pub next_number: u32,
}
