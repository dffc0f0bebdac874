//! A D3D12 device that runs nothing and writes down what its queues are given. It is empty on other systems than
//! Windows.
//!
//! It has what Wine lacks: list versions up to 10, and other functions for each type of list and queue, and for open
//! and closed lists. Two methods of a compute list share one function, as after a linker's folding. A call becomes a
//! line such as `Dispatch(1, 2, 3)`, with whatever it points to read at once. A CPU descriptor is a `u64` in memory.
#![cfg(windows)]

mod client;
mod device;
mod list;
mod object;
mod text;

use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use windows::Win32::Foundation::LUID;
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

pub use client::{List, execute};
pub use list::{FOLDED, methods};
use object::{Body, Object};

/// What all objects of one device share.
#[derive(Default)]
struct World {
    adapter: LUID,
    live: AtomicUsize,
    silent: AtomicBool,
    /// Counts down with each creation; the one that finds 1 fails.
    until_failure: AtomicIsize,
    batches: Mutex<Vec<Vec<String>>>,
    mistakes: Mutex<Vec<String>>,
    stalled: AtomicBool,
    /// What happens once the queues move again.
    backlog: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

impl World {
    fn expect(&self, holds: bool, mistake: &str) {
        if !holds {
            self.mistakes.lock().unwrap().push(mistake.into());
        }
    }

    fn when_run(&self, effect: impl FnOnce() + Send + 'static) {
        if self.stalled.load(SeqCst) { self.backlog.lock().unwrap().push(Box::new(effect)) } else { effect() }
    }
}

/// A fake device. Dropping it fails the test if D3D12's rules were broken, or if any of its objects is still alive.
pub struct Fake {
    /// The device.
    pub device: ID3D12Device,
    world: Arc<World>,
}

impl Default for Fake {
    fn default() -> Self {
        Self::on(LUID { LowPart: 1, HighPart: 0 })
    }
}

impl Fake {
    /// A device that claims this adapter. Its queues also signal a real device's fences, at once.
    pub fn on(adapter: LUID) -> Self {
        let world = Arc::new(World { adapter, ..World::default() });
        Self { device: Object::create(&world, device::device_vtable(), "device", None, Body::Plain), world }
    }

    /// An object of any interface that only needs a name and a lifetime.
    pub fn object<T: Interface>(&self, name: &str) -> T {
        Object::create(&self.world, object::plain_vtable(), name, None, Body::Plain)
    }

    /// A 2D texture.
    pub fn texture(&self, name: &str, levels: u16, slices: u16, flags: D3D12_RESOURCE_FLAGS) -> ID3D12Resource {
        let description = D3D12_RESOURCE_DESC {
            Dimension: D3D12_RESOURCE_DIMENSION_TEXTURE2D,
            MipLevels: levels,
            DepthOrArraySize: slices,
            Flags: flags,
            ..Default::default()
        };
        self.resource(name, description)
    }

    /// A resource that has a description and no content.
    pub fn resource(&self, name: &str, description: D3D12_RESOURCE_DESC) -> ID3D12Resource {
        Object::create(&self.world, device::resource_vtable(), name, None, Body::Resource(description))
    }

    /// The calls of each `ExecuteCommandLists` since the last time.
    pub fn batches(&self) -> Vec<Vec<String>> {
        std::mem::take(&mut self.world.batches.lock().unwrap())
    }

    /// How many objects are alive, apart from the device.
    pub fn live(&self) -> usize {
        self.world.live.load(SeqCst) - 1
    }

    /// Makes the `nth` creation from now fail, counting from 1.
    pub fn fail_creation(&self, nth: isize) {
        self.world.until_failure.store(nth, SeqCst);
    }

    /// While the queues are stalled, submitted lists stay in use and fences do not move.
    pub fn stall(&self, stalled: bool) {
        self.world.stalled.store(stalled, SeqCst);
        if !stalled {
            let backlog = std::mem::take(&mut *self.world.backlog.lock().unwrap());
            backlog.into_iter().for_each(|effect| effect());
        }
    }

    /// Makes list calls return at once, for benchmarks.
    pub fn silence(&self) {
        self.world.silent.store(true, SeqCst);
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(*self.world.mistakes.lock().unwrap(), [""; 0], "D3D12's rules were broken");
            assert_eq!(self.live(), 0, "objects have leaked");
        }
    }
}
