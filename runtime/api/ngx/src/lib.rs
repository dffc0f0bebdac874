//! NGX's binary interface: result codes, structures, the names of parameters, and parameter objects.
//!
//! The shim answers these calls and makes them to NVIDIA's core; `d4r doctor` makes them to the shim.

mod abi;
pub mod key;
mod object;
mod parameters;
mod shim;
mod status;

pub use abi::{
    AUTO_EXPOSURE, CommonInfo, DiscoveryInfo, Handle, LogCallback, MOTION_AT_RENDER_SIZE, Requirement, SDK_VERSION,
    SUPER_SAMPLING,
};
pub use object::Object;
pub use parameters::{D3d11Resource, D3d12Resource, Parameters, ParametersRef, Pointer, Value};
pub use shim::Shim;
pub use status::Status;
