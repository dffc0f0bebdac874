//! The pixel kernels, on a stream.

use std::ffi::CStr;

use d4r_hip::{Geometry, Kernel, Memory, Module, Runtime, Stream};
use d4r_pixel::{Findings, Launch, Surface};

use crate::{Error, Result};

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

/// Converts and scans images. Use it on a thread that has selected the kernels' device.
#[derive(Debug)]
pub struct Converter {
    runtime: Runtime,
    kernels: PixelKernels,
    findings: Memory,
    stream: Stream,
}

impl Converter {
    /// Runs `kernels` on `stream`.
    pub fn new(runtime: &Runtime, kernels: PixelKernels, stream: Stream) -> Result<Self> {
        Ok(Self { runtime: runtime.clone(), kernels, findings: Memory::new(runtime, Findings::BYTES)?, stream })
    }

    /// HIP.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The stream.
    pub fn stream(&self) -> &Stream {
        &self.stream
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
