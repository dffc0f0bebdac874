//! Linear memory on the device.

use d4r_hip::DevicePtr;

use crate::{Context, Driver, Error};

/// An allocation.
#[derive(Debug)]
pub struct Memory {
    driver: Driver,
    address: DevicePtr,
    size: usize,
}

impl Memory {
    /// Allocates `size` bytes, whose content is undefined.
    pub fn new(context: &Context, size: usize) -> Result<Self, Error> {
        let mut address = DevicePtr(0);
        // SAFETY: `address` is writable.
        unsafe { context.driver.allocate(&mut address, size) }?;
        Ok(Self { driver: context.driver.clone(), address, size })
    }

    /// Allocates a copy of `bytes`.
    pub fn with(context: &Context, bytes: &[u8]) -> Result<Self, Error> {
        let memory = Self::new(context, bytes.len())?;
        // SAFETY: both sides have that many bytes.
        unsafe { context.driver.copy_to_device(memory.address, bytes.as_ptr(), bytes.len()) }?;
        Ok(memory)
    }

    /// Its address on the device.
    pub fn address(&self) -> DevicePtr {
        self.address
    }

    /// All its bytes.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; self.size];
        // SAFETY: both sides have that many bytes.
        unsafe { self.driver.copy_to_host(bytes.as_mut_ptr(), self.address, self.size) }?;
        Ok(bytes)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours.
        let _ = unsafe { self.driver.free(self.address) };
    }
}
