//! Small calls that are stubs in stock ZLUDA. A stub answers 801, or panics in a debug build, so none is tried first.

use d4r_cuda_api::abi::Handle;

use super::waits;
use crate::error::{Error, INVALID_DEVICE, INVALID_HANDLE, INVALID_VALUE, Result};
use crate::layer::Layer;
use crate::pointers::{Opaque, Out, Text, fetch};

/// `CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID`, `_BUS_ID` and `_DEVICE_ID`.
const PCI_ATTRIBUTES: [u32; 3] = [50, 33, 34];

/// The address is `domain:bus:device.function` in hexadecimal, where the domain or the function may be left out.
pub fn device_at(layer: &Layer, out: Out<i32>, address: Text) -> Result {
    let (backend, address) = (&layer.backend, address.get()?);
    let numbers =
        address.split('.').next().unwrap_or(address).split(':').map(|part| i32::from_str_radix(part, 16).ok());
    let wanted = match numbers.collect::<Option<Vec<_>>>().as_deref() {
        Some(&[bus, device]) => [0, bus, device],
        Some(&[domain, bus, device]) => [domain, bus, device],
        _ => return Err(Error::new(INVALID_VALUE, format!("{address} is not a PCI address"))),
    };
    for device in 0..fetch(|count| backend.cuDeviceGetCount(count))? {
        let [domain, bus, slot] =
            PCI_ATTRIBUTES.map(|which| fetch(|out| backend.cuDeviceGetAttribute(out, which, device)));
        if [domain?, bus?, slot?] == wanted {
            return out.set(device);
        }
    }
    Err(Error::new(INVALID_DEVICE, format!("no device is at {address}")))
}

pub fn allocate_host(layer: &Layer, address: Opaque, bytes: usize) -> Result {
    layer.backend.cuMemHostAlloc(address, bytes, 0)
}

pub fn stream_flags(layer: &Layer, stream: Handle, flags: Out<u32>) -> Result {
    // SAFETY: ZLUDA's streams are HIP's, and the caller vouches for this one.
    flags.set(unsafe { layer.hip()?.flags_of_stream(stream.0) }?)
}

pub fn stream_priority(layer: &Layer, stream: Handle, priority: Out<i32>) -> Result {
    // SAFETY: as above.
    priority.set(unsafe { layer.hip()?.priority_of_stream(stream.0) }?)
}

pub fn call_host(layer: &Layer, stream: Handle, callback: Opaque, data: Opaque) -> Result {
    if callback.is_null() {
        return Err(Error::new(INVALID_VALUE, "the function is null"));
    }
    // SAFETY: as above, and the caller vouches for the function and its data.
    waits::using_host(layer, || Ok(unsafe { layer.hip()?.call_after(stream.0, callback.cast(), data.cast()) }?))
}

pub fn never_created(_: &Layer, _: Handle) -> Result {
    Err(Error::new(INVALID_HANDLE, "ZLUDA cannot have created such an object"))
}
