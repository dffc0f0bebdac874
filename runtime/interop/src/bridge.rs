//! HIP's end of a [`Fence`]: a [`Converter`] whose stream follows it.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use d4r_hip::{Runtime, Stream};

use crate::{Converter, Fence, PixelKernels, Result, Semaphore};

/// The fence as HIP sees it, and a stream. Use it on a thread that has selected the fence's device.
#[derive(Debug)]
pub struct Bridge {
    converter: Converter,
    semaphore: Semaphore,
    fence: Arc<Fence>,
}

impl Bridge {
    /// Imports `fence` on the selected device. It works on the null stream, as the shim does.
    pub fn new(runtime: &Runtime, fence: Arc<Fence>, kernels: PixelKernels) -> Result<Self> {
        let semaphore = Semaphore::import(runtime, fence.timeline.share()?)?;
        Ok(Self { converter: Converter::new(runtime, kernels, Stream::null(runtime))?, semaphore, fence })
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
        Ok(self.semaphore.wait(self.stream(), value)?)
    }

    /// Sets the next value after the stream's work so far, and returns that value.
    pub fn release(&self) -> Result<u64> {
        self.fence.promise(|value| Ok(self.semaphore.signal(self.stream(), value)?))
    }
}

impl Deref for Bridge {
    type Target = Converter;

    fn deref(&self) -> &Converter {
        &self.converter
    }
}

impl DerefMut for Bridge {
    fn deref_mut(&mut self) -> &mut Converter {
        &mut self.converter
    }
}
