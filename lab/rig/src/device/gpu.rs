//! A card, through HIP. All work goes to one stream.

use std::rc::Rc;

use d4r_hip::{DevicePtr, Event, Geometry, Memory, Module, Runtime, Stream};

use super::{Allocation, Device, Program};
use crate::Result;

/// The most that a kernel's arguments can take.
const MAX_ARGUMENT_BYTES: usize = 4096;

/// The card that DLSS would run on. A clone shares its stream.
#[derive(Clone, Debug)]
pub struct Gpu {
    runtime: Runtime,
    identity: d4r_hip::Device,
    stream: Rc<Stream>,
}

impl Gpu {
    /// Loads the HIP that the environment names, and selects its card for DLSS for this thread.
    pub fn open() -> Result<Self> {
        let runtime = Runtime::load(&d4r_hip::root_from_env()?)?;
        let identity = runtime.dlss_device()?;
        Self::on(runtime, identity)
    }

    /// Selects any device of a loaded runtime for this thread.
    pub fn on(runtime: Runtime, identity: d4r_hip::Device) -> Result<Self> {
        runtime.select(&identity)?;
        Ok(Self { stream: Stream::new(&runtime)?.into(), runtime, identity })
    }

    /// Which card this is.
    pub fn identity(&self) -> &d4r_hip::Device {
        &self.identity
    }

    /// An event behind all launches so far.
    pub fn mark(&self) -> Result<Event> {
        let event = Event::new(&self.runtime)?;
        event.record(&self.stream)?;
        Ok(event)
    }
}

/// A handle of HIP's, with the stream whose work may still use it.
struct OnStream<T> {
    handle: T,
    stream: Rc<Stream>,
}

impl<T> Drop for OnStream<T> {
    fn drop(&mut self) {
        // A failure here is one that an earlier copy has reported, or that nobody waits for.
        let _ = self.stream.synchronize();
    }
}

impl Device for Gpu {
    fn allocate(&self, size: usize) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(OnStream { handle: Memory::new(&self.runtime, size)?, stream: self.stream.clone() }))
    }

    fn load(&self, image: Vec<u8>) -> Result<Box<dyn Program>> {
        Ok(Box::new(OnStream { handle: Module::load(&self.runtime, image)?, stream: self.stream.clone() }))
    }

    fn checks_bounds(&self) -> bool {
        false
    }

    fn has_inexact_sums(&self) -> bool {
        self.identity.target().is_some_and(|target| target.family() == 11)
    }
}

impl Allocation for OnStream<Memory> {
    fn address(&self) -> DevicePtr {
        self.handle.address()
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.stream.synchronize()?;
        Ok(self.handle.write(offset, bytes)?)
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.stream.synchronize()?;
        Ok(self.handle.read(offset, bytes)?)
    }
}

impl Program for OnStream<Module> {
    fn has_kernel(&self, name: &str) -> Result<bool> {
        Ok(self.handle.kernel(name)?.is_some())
    }

    fn global(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.stream.synchronize()?;
        Ok(self.handle.global(name)?)
    }

    fn launch(&self, name: &str, geometry: Geometry, arguments: &[u8]) -> Result<()> {
        let kernel = self.handle.kernel(name)?.ok_or_else(|| d4r_hip::Error::NoKernel(name.into()))?;
        // HIP reads as many bytes as the kernel declares, which may be more than were given.
        let mut padded = arguments.to_vec();
        padded.resize(arguments.len().max(MAX_ARGUMENT_BYTES), 0);
        // SAFETY: the user named this kernel to be run. Memory and modules wait for the stream before they go.
        Ok(unsafe { kernel.launch(geometry, &self.stream, &padded[..arguments.len()]) }?)
    }
}
