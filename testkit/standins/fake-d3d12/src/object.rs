//! The one structure behind every fake object: a reference count, private data and a body.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};

use windows::Win32::Foundation::S_OK;
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::{GUID, HRESULT, IUnknown, Interface};

use crate::World;

pub type Raw = *mut c_void;
pub type Vtable = &'static [usize];

pub enum Body {
    Plain,
    /// How many unfinished submissions use it.
    Allocator(Arc<AtomicU32>),
    Fence(Arc<AtomicU64>),
    Heap(Vec<AtomicU64>),
    Resource(D3D12_RESOURCE_DESC),
    Queue(i32),
    List(Mutex<crate::list::List>),
}

#[repr(C)]
pub struct Object {
    pub vtable: std::sync::atomic::AtomicPtr<usize>,
    references: AtomicU32,
    pub world: Arc<World>,
    pub name: String,
    device: Option<IUnknown>,
    private: Mutex<Vec<(GUID, Option<IUnknown>)>>,
    pub body: Body,
}

impl Object {
    pub fn create<T: Interface>(world: &Arc<World>, vtable: Vtable, name: &str, device: Option<Raw>, body: Body) -> T {
        world.live.fetch_add(1, SeqCst);
        let object = Self {
            vtable: vtable.as_ptr().cast_mut().into(),
            references: 1.into(),
            world: world.clone(),
            name: name.into(),
            // SAFETY: the device is live.
            device: device.and_then(|device| unsafe { IUnknown::from_raw_borrowed(&device) }.cloned()),
            private: Mutex::default(),
            body,
        };
        // SAFETY: the object starts with a vtable, and the wrapper takes its one reference.
        unsafe { T::from_raw(Box::into_raw(Box::new(object)).cast()) }
    }

    pub fn raw(&self) -> Raw {
        std::ptr::from_ref(self).cast_mut().cast()
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if let Body::Allocator(users) = &self.body {
            self.world.expect(users.load(SeqCst) == 0, "an allocator was destroyed while in use");
        }
        self.world.live.fetch_sub(1, SeqCst);
    }
}

/// Builds a vtable from `Interface_Vtbl::Method => function` rows, on top of the methods that all objects have.
macro_rules! vtable {
    ($($vtable:ident::$method:ident => $function:expr),* $(,)?) => {
        $crate::object::build(&[$((std::mem::offset_of!($vtable, $method) / 8, $function as *const () as usize)),*])
    };
}
pub(crate) use vtable;

pub fn build(rows: &[(usize, usize)]) -> Vtable {
    let mut table = vec![missing as *const () as usize; 96];
    let common = [query as *const (), add_reference as _, release as _, missing as _, missing as _, set_private as _];
    common.into_iter().enumerate().for_each(|(slot, function)| table[slot] = function as usize);
    table[std::mem::offset_of!(ID3D12DeviceChild_Vtbl, GetDevice) / 8] = get_device as *const () as usize;
    rows.iter().for_each(|&(slot, function)| table[slot] = function);
    table.leak()
}

pub fn plain_vtable() -> Vtable {
    static TABLE: LazyLock<Vtable> = LazyLock::new(|| build(&[]));
    *TABLE
}

extern "system" fn missing(this: &Object) {
    panic!("the fake {} lacks a method that was called", this.name);
}

/// Every object claims every interface.
extern "system" fn query(this: &Object, _: &GUID, out: &mut Raw) -> HRESULT {
    add_reference(this);
    *out = this.raw();
    S_OK
}

extern "system" fn add_reference(this: &Object) -> u32 {
    this.references.fetch_add(1, SeqCst) + 1
}

unsafe extern "system" fn release(this: *mut Object) -> u32 {
    // SAFETY: the caller holds a reference, and the last one owns the box.
    unsafe {
        let left = (*this).references.fetch_sub(1, SeqCst) - 1;
        if left == 0 {
            drop(Box::from_raw(this));
        }
        left
    }
}

extern "system" fn set_private(this: &Object, key: &GUID, value: Raw) -> HRESULT {
    let mut private = this.private.lock().unwrap();
    private.retain(|(other, _)| other != key);
    // SAFETY: the value is null or live.
    private.push((*key, unsafe { IUnknown::from_raw_borrowed(&value) }.cloned()));
    S_OK
}

extern "system" fn get_device(this: &Object, _: &GUID, out: &mut Raw) -> HRESULT {
    *out = this.device.clone().expect("the device made this object").into_raw();
    S_OK
}
