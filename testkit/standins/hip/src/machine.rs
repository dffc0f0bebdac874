//! The one simulated card of the process, and all that has been created on it.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard};

use d4r_sim::{Device, Module};

use crate::images::Images;
use crate::schedule::{NULL_STREAM, Place, Schedule};
use crate::status::{INVALID_HANDLE, INVALID_VALUE, SUCCESS, answer};

/// Stands for one of HIP's opaque pointers. It is never 0 and never used twice, so a stale one is caught.
pub(crate) type Handle = usize;

#[derive(Default)]
pub(crate) struct Machine {
    pub device: Device,
    pub modules: BTreeMap<Handle, Module>,
    /// Each function's module, and its place among that module's kernels.
    pub functions: BTreeMap<Handle, (Handle, usize)>,
    /// Each stream's flags.
    pub streams: BTreeMap<Handle, u32>,
    pub images: Images,
    pub schedule: Schedule,
    /// Where each event was last recorded, and the clock when the device came there.
    pub events: BTreeMap<Handle, Option<(Place, u64)>>,
    #[cfg(windows)]
    pub imports: crate::external::Imports,
    pub nanoseconds: u64,
    pub faulted: bool,
    /// How often the host has waited for the null stream or for all streams.
    pub device_waits: u64,
    last_handle: Handle,
}

impl Machine {
    pub fn new_handle(&mut self) -> Handle {
        self.last_handle += 16;
        self.last_handle
    }

    /// Fails unless the device has these bytes.
    pub fn check_range(&self, address: u64, size: usize) -> Result<(), i32> {
        let room = self.device.allocation_at(address).map_or(0, |found| found.address + found.size - address);
        if size as u64 <= room { Ok(()) } else { Err(INVALID_VALUE) }
    }

    /// Accepts a live stream, or the null stream.
    pub fn check_stream(&self, stream: Handle) -> Result<(), i32> {
        if stream == NULL_STREAM || self.streams.contains_key(&stream) { Ok(()) } else { Err(INVALID_HANDLE) }
    }
}

pub(crate) fn is_weightless() -> bool {
    std::env::var_os("STANDIN_HIP_WEIGHTLESS").is_some()
}

pub(crate) fn machine() -> MutexGuard<'static, Machine> {
    static MACHINE: LazyLock<Mutex<Machine>> = LazyLock::new(Mutex::default);
    MACHINE.lock().expect("a panic in an export ends the process")
}

/// Runs the body of the export `function` on the machine, unless that is to fail.
pub(crate) fn call(function: &'static str, body: impl FnOnce(&mut Machine) -> Result<(), i32>) -> i32 {
    answer(function, || body(&mut machine()).err().unwrap_or(SUCCESS))
}

/// How many allocations (arrays are such), textures, surfaces, modules, streams, events, imports and open shared
/// handles there are. The real runtime has no such export.
#[unsafe(no_mangle)]
pub extern "C" fn standin_live_handles() -> usize {
    let machine = machine();
    let own =
        machine.device.allocations().count() + machine.modules.len() + machine.streams.len() + machine.events.len();
    let own = own + machine.images.textures.len() + machine.images.surfaces.len();
    #[cfg(windows)]
    let own = own + machine.imports.count() + crate::sharing::open_handles();
    own
}

/// How often the host has waited for the null stream or for all streams. The real runtime has no such export.
#[unsafe(no_mangle)]
pub extern "C" fn standin_device_waits() -> u64 {
    machine().device_waits
}
