//! Device memory that is freed with its owner.

use std::mem::ManuallyDrop;

use crate::{Error, Runtime, Stream};

/// An address in device memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct DevicePtr(pub u64);

/// One allocation. Copies block, and wait for all streams but the non-blocking ones.
#[derive(Debug)]
pub struct Memory {
    runtime: Runtime,
    address: DevicePtr,
    size: usize,
}

impl Memory {
    /// Allocates `size` bytes, which hold anything.
    pub fn new(runtime: &Runtime, size: usize) -> Result<Self, Error> {
        let mut address = DevicePtr::default();
        // SAFETY: `address` is writable. HIP answers a size of 0 with a null pointer, so ask for at least 1.
        unsafe { runtime.malloc(&mut address, size.max(1)) }?;
        Ok(Self { runtime: runtime.clone(), address, size })
    }

    /// The first byte's address.
    pub fn address(&self) -> DevicePtr {
        self.address
    }

    /// The number of bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Copies `bytes` to `offset`.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: both ranges are valid for that length.
        unsafe { self.runtime.copy_to_device(self.range(offset, bytes.len())?, bytes.as_ptr(), bytes.len()) }
    }

    /// Copies `bytes` to `offset` on a stream, and waits for that stream alone.
    pub fn write_through(&self, stream: &Stream, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let to = self.range(offset, bytes.len())?;
        // HIP may read the source until the stream has passed the copy. If the wait fails, ours must stay for good.
        let source = ManuallyDrop::new(bytes.to_vec());
        // SAFETY: both ranges are valid for that length.
        unsafe { self.runtime.queue_copy_to_device(to, source.as_ptr(), source.len(), stream.as_raw()) }?;
        stream.synchronize().map(|()| drop(ManuallyDrop::into_inner(source)))
    }

    /// Fills `bytes` from `offset`.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        // SAFETY: both ranges are valid for that length.
        unsafe { self.runtime.copy_to_host(bytes.as_mut_ptr(), self.range(offset, bytes.len())?, bytes.len()) }
    }

    fn range(&self, offset: usize, bytes: usize) -> Result<DevicePtr, Error> {
        match offset.checked_add(bytes) {
            Some(end) if end <= self.size => Ok(DevicePtr(self.address.0 + offset as u64)),
            _ => Err(Error::Range { offset, bytes, size: self.size }),
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and HIP waits for work in flight. A failure leaves nothing to do.
        let _ = unsafe { self.runtime.free(self.address) };
    }
}
