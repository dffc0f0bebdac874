//! NGX as its callers see it, written from its documentation and apart from d4r's own definitions.

use std::ffi::{CStr, c_char, c_void};

/// Any pointer of the interface.
pub type Raw = *mut c_void;

/// The result of a call that has worked.
pub const SUCCESS: u32 = 1;
/// The most general failure.
pub const FAIL: u32 = 0xBAD0_0000;
/// The feature that upscales.
pub const SUPER_SAMPLING: u32 = 1;
/// The flag for motion vectors at the render size.
pub const LOW_RESOLUTION_MOTION: u32 = 1 << 1;
/// The flag for a game that supplies no exposure.
pub const AUTO_EXPOSURE: u32 = 1 << 6;

/// `Init_Ext`: the app id, the data folder, the device, the SDK version and the common information.
pub type InitExt = unsafe extern "C" fn(u64, *const u16, Raw, u32, *const CommonInfo) -> u32;
/// `Init_ProjectID`: the project, the engine and its version, then as [`InitExt`].
pub type InitProject =
    unsafe extern "C" fn(*const c_char, i32, *const c_char, *const u16, Raw, u32, *const CommonInfo) -> u32;
/// `CreateFeature`: the list, the feature, the parameters, and the handle's output.
pub type Create = unsafe extern "C" fn(Raw, u32, Parameters, *mut *mut u32) -> u32;
/// `EvaluateFeature`: the list, the handle, the parameters and a callback.
pub type Evaluate = unsafe extern "C" fn(Raw, *mut u32, Parameters, Raw) -> u32;
/// `ReleaseFeature`.
pub type Release = unsafe extern "C" fn(*mut u32) -> u32;

/// Search paths and logging.
#[repr(C)]
pub struct CommonInfo {
    pub(crate) paths: *const *const u16,
    pub(crate) path_count: u32,
    pub(crate) internal: Raw,
    pub(crate) log: unsafe extern "C" fn(*const c_char, i32, u32),
    pub(crate) log_level: i32,
    pub(crate) logs_only_here: bool,
}

/// A type that a parameter object takes. MSVC lays overloads out in reverse, so its setter is not where the header has it.
pub trait Value: Copy + Default {
    /// Its setter's slot. Its getter's is 8 further on.
    const SLOT: usize;
}

/// A `void*`.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Untyped(pub usize);

/// An `ID3D12Resource*`.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Resource12(pub usize);

/// An `ID3D11Resource*`.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Resource11(pub usize);

macro_rules! slots {
    ($($type:ty = $slot:literal),*) => { $(impl Value for $type { const SLOT: usize = $slot; })* };
}
slots!(Untyped = 0, Resource12 = 1, Resource11 = 2, i32 = 3, u32 = 4, f64 = 5, f32 = 6, u64 = 7);

/// A parameter object. OptiScaler's are never freed.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Parameters(pub(crate) &'static *const *const ());

impl Parameters {
    fn method<F>(self, slot: usize) -> F {
        // SAFETY: the object has 17 methods, and each caller below asks for the type that belongs to the slot.
        unsafe { std::mem::transmute_copy(&self.0.add(slot).read()) }
    }

    /// Sets a key, by the method for this type.
    pub fn set<T: Value>(self, key: &CStr, value: T) {
        self.method::<extern "C" fn(Self, *const c_char, T)>(T::SLOT)(self, key.as_ptr(), value);
    }

    /// Reads a key, by the method for this type.
    pub fn get<T: Value>(self, key: &CStr) -> Option<T> {
        let mut value = T::default();
        let get = self.method::<extern "C" fn(Self, *const c_char, &mut T) -> u32>(T::SLOT + 8);
        (get(self, key.as_ptr(), &mut value) == SUCCESS).then_some(value)
    }
}
