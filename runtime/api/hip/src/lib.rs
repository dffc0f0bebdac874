//! Loads AMD's HIP runtime at run time, says which devices it has, and owns what is created on them.
//!
//! Nothing links against HIP, so a program starts without it and can say what is missing. The runtime is only ever
//! loaded by absolute path, because a search could find another copy than the one that was named.
//!
//! ```no_run
//! let runtime = d4r_hip::Runtime::load(&d4r_hip::root_from_env()?)?;
//! let device = runtime.dlss_device()?;
//! println!("{device} has the LUID {}", device.luid);
//! # Ok::<(), d4r_hip::Error>(())
//! ```

mod abilities;
mod device;
mod error;
pub mod external;
mod foreign;
mod image;
pub mod library;
mod location;
mod memory;
mod module;
pub mod native;
pub mod properties;
mod runtime;
mod stream;
mod surface;
mod target;
mod version;

pub use abilities::Abilities;
pub use device::{Device, Luid, PciAddress};
pub use error::Error;
pub use location::{driver_root, root_from_env, root_of, runtime_in};
pub use memory::{DevicePtr, Memory};
pub use module::{Geometry, Kernel, Module};
pub use runtime::Runtime;
pub use stream::{Event, Stream};
pub use surface::Surface;
pub use target::Target;
pub use version::Version;
