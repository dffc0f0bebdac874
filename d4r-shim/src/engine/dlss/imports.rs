//! HIP's ends of the front's buffers and fences. Each is imported when a frame first names it.

use std::sync::Arc;

use d4r_hip::{DevicePtr, Runtime};
use d4r_interop::{Mapping, Semaphore, Share};

use crate::LOG;
use crate::failure::Result;

#[derive(Default)]
pub struct Imports {
    buffers: Vec<Mapping>,
    fences: Vec<Semaphore>,
}

impl Imports {
    pub fn buffer(&mut self, runtime: &Runtime, share: &Arc<Share>) -> Result<DevicePtr> {
        Ok(match self.buffers.iter().find(|mapping| Arc::ptr_eq(mapping.share(), share)) {
            Some(mapping) => mapping.address(),
            None => self.buffers.push_mut(Mapping::import(runtime, share.clone())?).address(),
        })
    }

    pub fn fence(&mut self, runtime: &Runtime, share: &Arc<Share>) -> Result<&Semaphore> {
        Ok(match self.fences.iter().position(|semaphore| Arc::ptr_eq(semaphore.share(), share)) {
            Some(index) => &self.fences[index],
            None => self.fences.push_mut(Semaphore::import(runtime, share.clone())?),
        })
    }

    /// Frees the imports of what nobody else holds any more.
    pub fn sweep(&mut self) {
        self.buffers.retain(|mapping| Arc::strong_count(mapping.share()) > 1);
        self.fences.retain(|semaphore| Arc::strong_count(semaphore.share()) > 1);
    }
}

/// Whether HIP keeps the memory of a buffer that it has mapped, going by a trial with a few that `buffer` makes.
pub fn leaks(runtime: &Runtime, buffer: impl Fn(u64) -> Result<Arc<Share>>) -> Result<bool> {
    const BYTES: usize = 4 << 20;
    let free_after = |cycles| -> Result<usize> {
        for _ in 0..cycles {
            Mapping::import(runtime, buffer(BYTES as u64)?)?;
        }
        Ok(runtime.free_memory()?)
    };
    // The first cycle fills the driver's pools.
    let leaks = free_after(1)?.saturating_sub(free_after(2)?) >= 2 * BYTES;
    if leaks {
        LOG.line("warning: this HIP seems to leak each shared buffer, so d4r keeps them and uses them again".into());
    }
    Ok(leaks)
}
