//! Loaded code objects, their kernels and globals, and launches.

use std::ffi::{CString, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use crate::runtime::Handle;
use crate::{DevicePtr, Error, Runtime, Stream, image};

const HIP_ERROR_NOT_FOUND: i32 = 500;

/// The markers of a launch's `extra` list. CUDA's end marker differs: it is 0.
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;
const END: usize = 3;

/// The size of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// Work-groups along x, y and z.
    pub grid: [u32; 3],
    /// Work-items in each.
    pub block: [u32; 3],
    /// Dynamic LDS for each work-group.
    pub shared_bytes: u32,
}

impl Geometry {
    /// A launch with no dynamic LDS.
    pub const fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid, block, shared_bytes: 0 }
    }
}

/// A code object on the device. It is unloaded when it and all its kernels are gone.
#[derive(Clone, Debug)]
pub struct Module(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    runtime: Runtime,
    handle: Handle,
    /// HIP may read the image at any time until the module is unloaded.
    _image: Vec<u8>,
}

impl Module {
    /// Loads the bytes of a `.hsaco` file.
    pub fn load(runtime: &Runtime, image: Vec<u8>) -> Result<Self, Error> {
        image::check(&image)?;
        let mut handle = Handle::default();
        // SAFETY: the image is as long as its headers say, and outlives the module.
        unsafe { runtime.module_load(&mut handle, image.as_ptr()) }?;
        Ok(Self(Arc::new(Loaded { runtime: runtime.clone(), handle, _image: image })))
    }

    /// The kernel `name`, if there is one.
    pub fn kernel(&self, name: &str) -> Result<Option<Kernel>, Error> {
        let Ok(name) = CString::new(name) else { return Ok(None) };
        let mut handle = Handle::default();
        // SAFETY: the module is alive, and `handle` is writable.
        let found = found(unsafe { self.0.runtime.module_function(&mut handle, self.0.handle, name.as_ptr()) })?;
        Ok(found.then(|| Kernel { module: self.clone(), handle }))
    }

    /// The present bytes of the device variable `name`, if there is one.
    pub fn global(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let Ok(name) = CString::new(name) else { return Ok(None) };
        let (runtime, mut address, mut size) = (&self.0.runtime, DevicePtr::default(), 0);
        // SAFETY: the module is alive, and both results are writable.
        if !found(unsafe { runtime.module_global(&mut address, &mut size, self.0.handle, name.as_ptr()) })? {
            return Ok(None);
        }
        let mut bytes = vec![0; size];
        // SAFETY: both sides have `size` bytes.
        unsafe { runtime.copy_to_host(bytes.as_mut_ptr(), address, size) }?;
        Ok(Some(bytes))
    }
}

fn found(result: Result<(), Error>) -> Result<bool, Error> {
    match result {
        Err(Error::Call { code: HIP_ERROR_NOT_FOUND, .. }) => Ok(false),
        other => other.map(|()| true),
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: no kernel of the module is left. A failure leaves nothing to do.
        let _ = unsafe { self.runtime.module_unload(self.handle) };
    }
}

/// A kernel, which keeps its module loaded.
#[derive(Clone, Debug)]
pub struct Kernel {
    module: Module,
    handle: Handle,
}

impl Kernel {
    /// A `hipFunction_attribute`. They have CUDA's numbers.
    pub fn attribute(&self, attribute: u32) -> Result<i32, Error> {
        let mut value = 0;
        // SAFETY: the kernel is alive, and `value` is writable.
        unsafe { self.module.0.runtime.function_attribute(&mut value, attribute, self.handle) }.map(|()| value)
    }

    /// How many work-groups of this size fit one compute unit.
    pub fn resident_blocks(&self, threads: i32, shared_bytes: usize) -> Result<i32, Error> {
        let mut blocks = 0;
        // SAFETY: the kernel is alive, and `blocks` is writable.
        unsafe { self.module.0.runtime.occupancy(&mut blocks, self.handle, threads, shared_bytes) }.map(|()| blocks)
    }

    /// Queues the kernel with its arguments as one block, laid out as the kernel expects them.
    ///
    /// # Safety
    /// The block must be whole. What the kernel reaches through it must be device memory that lives until it ends.
    pub unsafe fn launch(&self, geometry: Geometry, stream: &Stream, arguments: &[u8]) -> Result<(), Error> {
        // SAFETY: the stream is alive; the rest is the caller's.
        unsafe { self.launch_on_foreign(geometry, stream.as_raw().expose_provenance() as u64, arguments) }
    }

    /// [`Kernel::launch`] on another library's `hipStream_t`.
    ///
    /// # Safety
    /// As for [`Kernel::launch`], and the stream must be alive or null.
    pub unsafe fn launch_on_foreign(&self, geometry: Geometry, stream: u64, arguments: &[u8]) -> Result<(), Error> {
        let stream = ptr::with_exposed_provenance_mut(stream as usize);
        let (marker, mut size) = (ptr::without_provenance_mut::<c_void>, arguments.len());
        let block = arguments.as_ptr().cast_mut().cast();
        let mut extra = [marker(BUFFER_POINTER), block, marker(BUFFER_SIZE), (&raw mut size).cast(), marker(END)];
        // SAFETY: HIP copies the block before it returns; the rest is the caller's.
        unsafe { self.launch_raw(geometry, stream, ptr::null_mut(), extra.as_mut_ptr()) }
    }

    /// Queues the kernel with another program's stream and arguments.
    ///
    /// # Safety
    /// As for [`Kernel::launch`], and the three pointers must be what `hipModuleLaunchKernel` takes.
    pub unsafe fn launch_raw(
        &self,
        geometry: Geometry,
        stream: *mut c_void,
        parameters: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> Result<(), Error> {
        let Geometry { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes } = geometry;
        let (runtime, stream) = (&self.module.0.runtime, Handle(NonNull::new(stream)));
        // SAFETY: the kernel is alive; the rest is the caller's.
        unsafe { runtime.launch(self.handle, gx, gy, gz, bx, by, bz, shared_bytes, stream, parameters, extra) }
    }
}
