//! HIP's end: a stream that follows the shared fence and runs the pixel kernels.

use std::ffi::CStr;
use std::sync::Arc;

use d4r_hip::external::ExternalSemaphore;
use d4r_hip::{Geometry, Kernel, Memory, Module, Runtime, Stream};
use d4r_pixel::{Findings, Launch, Surface};
use windows::Win32::Foundation::HANDLE;
use windows::core::Owned;

use crate::buffer::share;
use crate::{Error, Fence, Result};

/// The loaded `pixel.hsaco`.
#[derive(Debug)]
pub struct PixelKernels {
    convert: Kernel,
    scan: Kernel,
}

impl PixelKernels {
    /// Loads the code object on the selected device.
    pub fn load(runtime: &Runtime, code_object: Vec<u8>) -> Result<Self> {
        let module = Module::load(runtime, code_object)?;
        let kernel = |name: &CStr| {
            let name = name.to_string_lossy();
            module.kernel(&name)?.ok_or_else(|| Error::NoKernel(name.into_owned()))
        };
        Ok(Self { convert: kernel(Launch::CONVERT)?, scan: kernel(Launch::SCAN)? })
    }
}

/// The fence as HIP sees it, and a stream. Use it on a thread that has selected the fence's device.
#[derive(Debug)]
pub struct Bridge {
    runtime: Runtime,
    kernels: PixelKernels,
    findings: Memory,
    stream: Stream,
    semaphore: ExternalSemaphore,
    _handle: Owned<HANDLE>,
    fence: Arc<Fence>,
}

impl Bridge {
    /// Imports `fence` on the selected device.
    pub fn new(runtime: &Runtime, fence: Arc<Fence>, kernels: PixelKernels) -> Result<Self> {
        let handle = share(&fence.device, &fence.raw)?;
        // SAFETY: the handle is a fence's, and is closed after the import is gone.
        let semaphore = unsafe { ExternalSemaphore::import(runtime, handle.0 as usize) }?;
        let (findings, stream) = (Memory::new(runtime, Findings::BYTES)?, Stream::non_blocking(runtime)?);
        Ok(Self { runtime: runtime.clone(), kernels, findings, stream, semaphore, _handle: handle, fence })
    }

    /// HIP.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The fence as D3D12 sees it.
    pub fn fence(&self) -> &Arc<Fence> {
        &self.fence
    }

    /// Takes over what a queue wrote before it set `value`.
    ///
    /// The host waits first. HIP's wait alone did not order the work of other streams on AMD's driver, and it has no
    /// limit.
    pub fn acquire(&self, value: u64) -> Result<()> {
        self.fence.wait(value)?;
        Ok(self.semaphore.wait(&self.stream, value)?)
    }

    /// Sets the next value after the stream's work so far, and returns that value.
    pub fn release(&self) -> Result<u64> {
        self.fence.promise(|value| Ok(self.semaphore.signal(&self.stream, value)?))
    }

    /// Waits for the stream, so that other streams see its work.
    pub fn finish(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    /// Converts an image on the stream.
    ///
    /// # Safety
    /// Both surfaces hold an image of that size until the stream has run.
    pub unsafe fn convert(&self, from: Surface, to: Surface, width: u32, height: u32) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch(&self.kernels.convert, &Launch::convert(from, to, width, height)?) }
    }

    /// Counts an image's pixels that are not finite. Only the two counts reach the CPU.
    ///
    /// # Safety
    /// The surface holds an image of that size.
    pub unsafe fn scan(&mut self, image: Surface, width: u32, height: u32) -> Result<Findings> {
        let mut counts = [0; Findings::BYTES];
        self.findings.write(0, &counts)?;
        // SAFETY: the caller's promise, and the counts are ours.
        unsafe { self.launch(&self.kernels.scan, &Launch::scan(image, self.findings.address().0, width, height)?) }?;
        self.finish()?;
        self.findings.read(0, &mut counts)?;
        Ok(Findings::from_bytes(counts))
    }

    unsafe fn launch(&self, kernel: &Kernel, launch: &Launch) -> Result<()> {
        // SAFETY: `Launch` lays out the kernel's arguments, and the caller vouches for the memory.
        Ok(unsafe { kernel.launch(Geometry::new(launch.grid, launch.block), &self.stream, &launch.arguments) }?)
    }
}
