//! The simulator as a device. A launch has ended, or reported its fault, when it returns.

use std::cell::RefCell;
use std::rc::Rc;

use d4r_hip::{DevicePtr, Geometry};
use d4r_sim::time::Trace;
use d4r_sim::{CodeObject, Counts, Family, MatrixMode, Module, Options};

use super::{Allocation, Device, Program};
use crate::Result;

/// A simulated card. A clone is the same card.
#[derive(Clone)]
pub struct Simulator(Rc<RefCell<Machine>>);

struct Machine {
    device: d4r_sim::Device,
    options: Options,
    counts: Counts,
    /// Of the latest code object.
    family: Option<Family>,
    /// While launches are traced, the streamed buffers.
    streamed: Option<Vec<d4r_sim::Allocation>>,
    trace: Option<(Trace, u64)>,
}

impl Simulator {
    /// A simulator with every check on, which orders waves and work-groups by the seed `shuffle`.
    pub fn new(matrix: MatrixMode, shuffle: u64) -> Self {
        Self::with_options(Options { matrix, shuffle: Some(shuffle), ..Options::default() })
    }

    /// A simulator with any options.
    pub fn with_options(options: Options) -> Self {
        let (device, counts) = (d4r_sim::Device::new(), Counts::default());
        Self(Rc::new(RefCell::new(Machine { device, options, counts, family: None, streamed: None, trace: None })))
    }

    /// Replaces the options for later launches.
    pub fn set_options(&self, options: Options) {
        self.0.borrow_mut().options = options;
    }

    /// What has been executed since the last call.
    pub fn take_counts(&self) -> Counts {
        std::mem::take(&mut self.0.borrow_mut().counts)
    }

    pub(crate) fn family(&self) -> Option<Family> {
        self.0.borrow().family
    }

    /// The trace of the last launch that `launch` makes, if it makes one, and that launch's work-groups.
    pub(crate) fn trace(
        &self,
        streamed: &[d4r_sim::Allocation],
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<Option<(Trace, u64)>> {
        self.0.borrow_mut().streamed = Some(streamed.into());
        let (launched, machine) = (launch(), &mut *self.0.borrow_mut());
        machine.streamed = None;
        launched.map(|()| machine.trace.take())
    }
}

impl Device for Simulator {
    fn allocate(&self, size: usize) -> Result<Box<dyn Allocation>> {
        let address = self.0.borrow_mut().device.allocate(size)?;
        Ok(Box::new(Memory { simulator: self.clone(), address }))
    }

    fn load(&self, image: Vec<u8>) -> Result<Box<dyn Program>> {
        let (object, machine) = (CodeObject::parse(&image)?, &mut *self.0.borrow_mut());
        machine.family = Some(object.chip().family());
        let module = machine.device.load(&object)?;
        Ok(Box::new(Loaded { simulator: self.clone(), module }))
    }

    fn checks_bounds(&self) -> bool {
        true
    }

    fn has_inexact_sums(&self) -> bool {
        self.family() == Some(Family::Gfx11) && self.0.borrow().options.matrix == MatrixMode::Hardware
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
        if let Some(streamed) = &machine.streamed {
            let trace = machine.device.trace(
                &self.module,
                name,
                [geometry.grid, geometry.block],
                arguments,
                streamed,
                &options,
            )?;
            machine.trace = Some((trace, geometry.grid.iter().copied().map(u64::from).product()));
        }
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
