//! What running a kernel needs of a device. Everything above these traits is the same for the simulator and a card.

mod gpu;
mod sim;

use d4r_hip::{DevicePtr, Geometry};
pub use d4r_sim::MatrixMode;
pub use gpu::Gpu;
pub use sim::Simulator;

use crate::Result;

/// Something that holds memory and runs code objects.
pub trait Device {
    /// Allocates `size` bytes, which hold anything.
    fn allocate(&self, size: usize) -> Result<Box<dyn Allocation>>;

    /// Loads the bytes of a `.hsaco` file, with fresh globals.
    fn load(&self, image: Vec<u8>) -> Result<Box<dyn Program>>;

    /// Whether it reports every access outside an allocation, which a guard would only hide.
    fn checks_bounds(&self) -> bool;

    /// Whether the code that it loaded last gets gfx11's own matrix sums, which miss even where f32 could be exact.
    fn has_inexact_sums(&self) -> bool {
        false
    }
}

/// Device memory, which is freed on drop. A copy waits for the launches before it.
pub trait Allocation {
    /// The first byte's address.
    fn address(&self) -> DevicePtr;

    /// Copies `bytes` to `offset`.
    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Fills `bytes` from `offset`.
    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()>;
}

/// A loaded code object, which is unloaded on drop.
pub trait Program {
    /// Whether it has the kernel `name`.
    fn has_kernel(&self, name: &str) -> Result<bool>;

    /// The present bytes of the device variable `name`, if there is one.
    fn global(&self, name: &str) -> Result<Option<Vec<u8>>>;

    /// Queues the kernel `name` behind all earlier launches on the device.
    fn launch(&self, name: &str, geometry: Geometry, arguments: &[u8]) -> Result<()>;
}
