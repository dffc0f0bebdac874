//! The simulator as a device. A launch has ended, or reported its fault, when it returns.

use std::cell::RefCell;
use std::rc::Rc;

use d4r_hip::{DevicePtr, Geometry};
use d4r_sim::{CodeObject, Counts, MatrixMode, Module, Options};

use super::{Allocation, Device, Program};
use crate::Result;

/// A simulated card. A clone is the same card.
#[derive(Clone)]
pub struct Simulator(Rc<RefCell<Machine>>);

struct Machine {
    device: d4r_sim::Device,
    options: Options,
    counts: Counts,
}

impl Simulator {
    /// A simulator with every check on, which orders waves and work-groups by the seed `shuffle`.
    pub fn new(matrix: MatrixMode, shuffle: u64) -> Self {
        Self::with_options(Options { matrix, shuffle: Some(shuffle), ..Options::default() })
    }

    /// A simulator with any options.
    pub fn with_options(options: Options) -> Self {
        Self(Rc::new(RefCell::new(Machine { device: d4r_sim::Device::new(), options, counts: Counts::default() })))
    }

    /// Replaces the options for later launches.
    pub fn set_options(&self, options: Options) {
        self.0.borrow_mut().options = options;
    }

    /// What has been executed since the last call.
    pub fn take_counts(&self) -> Counts {
        std::mem::take(&mut self.0.borrow_mut().counts)
    }
}

impl Device for Simulator {
    fn allocate(&self, size: usize) -> Result<Box<dyn Allocation>> {
        let address = self.0.borrow_mut().device.allocate(size)?;
        Ok(Box::new(Memory { simulator: self.clone(), address }))
    }

    fn load(&self, image: Vec<u8>) -> Result<Box<dyn Program>> {
        let module = self.0.borrow_mut().device.load(&CodeObject::parse(&image)?)?;
        Ok(Box::new(Loaded { simulator: self.clone(), module }))
    }

    fn checks_bounds(&self) -> bool {
        true
    }
}

struct Memory {
    simulator: Simulator,
    address: u64,
}

impl Allocation for Memory {
    fn address(&self) -> DevicePtr {
        DevicePtr(self.address)
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        Ok(self.simulator.0.borrow().device.write(self.address.saturating_add(offset as u64), bytes)?)
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        Ok(self.simulator.0.borrow().device.read(self.address.saturating_add(offset as u64), bytes)?)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.simulator.0.borrow_mut().device.free(self.address).expect("only its owner frees an allocation");
    }
}

struct Loaded {
    simulator: Simulator,
    module: Module,
}

impl Program for Loaded {
    fn has_kernel(&self, name: &str) -> Result<bool> {
        Ok(self.module.object().kernels().iter().any(|kernel| kernel.name == name))
    }

    fn global(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let device = &self.simulator.0.borrow().device;
        Ok(self.module.global(name).map(|global| device.download(global.address, global.size as usize)).transpose()?)
    }

    fn launch(&self, name: &str, geometry: Geometry, arguments: &[u8]) -> Result<()> {
        let machine = &mut *self.simulator.0.borrow_mut();
        let options = Options { dynamic_lds_bytes: geometry.shared_bytes, ..machine.options.clone() };
        machine.counts +=
            &machine.device.launch(&self.module, name, geometry.grid, geometry.block, arguments, &options)?;
        Ok(())
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.simulator.0.borrow_mut().device.unload(&self.module);
    }
}
