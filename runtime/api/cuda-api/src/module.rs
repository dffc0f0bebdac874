//! Modules of PTX, and launches of their kernels.

use std::ffi::CStr;
use std::ptr;

use crate::abi::Handle;
use crate::{Context, Driver, Error};

/// A loaded module.
#[derive(Debug)]
pub struct Module {
    driver: Driver,
    handle: Handle,
}

impl Module {
    /// Has the driver compile `ptx`.
    pub fn from_ptx(context: &Context, ptx: &CStr) -> Result<Self, Error> {
        let mut handle = Handle::NULL;
        // SAFETY: the text is terminated, and `handle` is writable.
        unsafe { context.driver.module_load(&mut handle, ptx.as_ptr()) }?;
        Ok(Self { driver: context.driver.clone(), handle })
    }

    /// Its kernel of this name.
    pub fn function(&self, name: &CStr) -> Result<Function<'_>, Error> {
        let mut handle = Handle::NULL;
        // SAFETY: the module is live, and `handle` is writable.
        unsafe { self.driver.module_function(&mut handle, self.handle, name.as_ptr()) }?;
        Ok(Function { module: self, handle })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is ours.
        let _ = unsafe { self.driver.module_unload(self.handle) };
    }
}

/// A kernel of a [`Module`].
#[derive(Debug)]
pub struct Function<'a> {
    module: &'a Module,
    handle: Handle,
}

impl Function<'_> {
    /// Launches it on the default stream. A parameter of fewer than 64 bits takes the low bytes of its argument.
    ///
    /// # Safety
    /// There is one argument for each parameter, and the kernel stays within the memory that they name.
    pub unsafe fn launch(&self, grid: [u32; 2], block: [u32; 2], arguments: &[u64]) -> Result<(), Error> {
        let parameters: Vec<*const u64> = arguments.iter().map(ptr::from_ref).collect();
        let ([grid_x, grid_y], [block_x, block_y]) = (grid, block);
        let (driver, list) = (&self.module.driver, parameters.as_ptr());
        // SAFETY: the caller's promise.
        unsafe {
            driver.launch(self.handle, grid_x, grid_y, 1, block_x, block_y, 1, 0, Handle::NULL, list, ptr::null())
        }
    }
}
