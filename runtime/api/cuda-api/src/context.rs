//! Contexts.

use crate::abi::Handle;
use crate::{Device, Driver, Error};

/// A context, current on the thread that made it.
#[derive(Debug)]
pub struct Context {
    pub(crate) driver: Driver,
    handle: Handle,
    /// The device whose primary context this is.
    primary_of: Option<i32>,
}

impl Context {
    /// Retains the device's primary context.
    pub fn primary(driver: &Driver, device: &Device) -> Result<Self, Error> {
        let mut handle = Handle::NULL;
        // SAFETY: `handle` is writable, and the driver checks the device.
        unsafe { driver.primary_retain(&mut handle, device.id) }?;
        let context = Self { driver: driver.clone(), handle, primary_of: Some(device.id) };
        context.make_current().map(|()| context)
    }

    /// Creates a context of its own on the device.
    pub fn created(driver: &Driver, device: &Device) -> Result<Self, Error> {
        let mut handle = Handle::NULL;
        // SAFETY: as above.
        unsafe { driver.context_create(&mut handle, 0, device.id) }?;
        Ok(Self { driver: driver.clone(), handle, primary_of: None })
    }

    /// The driver that it belongs to.
    pub fn driver(&self) -> &Driver {
        &self.driver
    }

    /// Makes it this thread's context.
    pub fn make_current(&self) -> Result<(), Error> {
        // SAFETY: the context is live.
        unsafe { self.driver.context_set(self.handle) }
    }

    /// Waits for all its work.
    pub fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: the function has no arguments.
        unsafe { self.driver.context_synchronize() }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the context, or this reference to it, is ours.
        let _ = unsafe {
            match self.primary_of {
                Some(device) => self.driver.primary_release(device),
                None => self.driver.context_destroy(self.handle),
            }
        };
    }
}
