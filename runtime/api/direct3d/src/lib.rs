//! A small D3D12 client, with which the shim copies images, and `d4r doctor` and the tests play a game's part.
//! It is empty on other systems than Windows.
//!
//! The wrappers expose their COM objects as `raw`, for the calls that they do not cover. A failed call is an [`Error`]
//! with its name, and every wait has a limit. As in D3D12 itself, the caller keeps whatever a list refers to alive
//! until the list has run. Sizes and slots that contradict each other are the caller's bug, and panic.
//!
//! Resources rest in the common state: the functions that submit work expect them there and leave them there.
#![cfg(windows)]

mod compute;
mod device;
mod error;
mod list;
mod queue;
mod resource;
mod system;

pub use compute::{Descriptors, Parameter, compile};
pub use device::Gpu;
pub use error::{Error, Named, Result};
pub use list::{List, copy_locations};
pub use queue::{Queue, rouse_queues, wait_for};
pub use resource::{Buffer, Texture, buffer_description, footprint};
pub use system::{factory, pci_address};
pub use windows;

/// The object that a creating call leaves in its last argument.
pub fn created<T>(call: &'static str, create: impl FnOnce(&mut Option<T>) -> windows::core::Result<()>) -> Result<T> {
    let mut object = None;
    create(&mut object).and_then(|()| object.ok_or(windows::Win32::Foundation::E_POINTER.into())).named(call)
}

/// A reference for one of D3D12's structures, which neither counts nor releases it.
pub fn lent<T: windows::core::Interface>(object: &T) -> std::mem::ManuallyDrop<Option<T>> {
    // SAFETY: the pointer is a live `T`, and the copy is never dropped.
    std::mem::ManuallyDrop::new(Some(unsafe { T::from_raw(object.as_raw()) }))
}
