//! Calls any parameter object through its vtable, since it may be the game's, OptiScaler's, the core's or ours.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::Status;

/// The setter and the getter of one type.
pub(crate) type Setter<T> = unsafe extern "C" fn(*mut c_void, *const c_char, T);
pub(crate) type Getter<T> = unsafe extern "C" fn(*mut c_void, *const c_char, *mut T) -> Status;

/// A type that has a setter and a getter.
///
/// # Safety
/// `SLOT` must be the place of the setter that takes this very type.
pub unsafe trait Value: Copy + Default {
    /// The setter's place in the vtable. The getter's is eight further on.
    const SLOT: usize;
}

macro_rules! pointers {
    ($($name:ident $doc:literal)*) => {$(
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(pub usize);
    )*};
}

pointers! {
    Pointer "A `void*`, by its exposed address."
    D3d12Resource "An `ID3D12Resource*`, by its exposed address. No reference is counted."
    D3d11Resource "An `ID3D11Resource*`, likewise."
}

macro_rules! slots {
    ($($type:ty = $slot:literal),*) => {$(
        // SAFETY: MSVC stores the overloads of one name in the reverse of the header's order, which is this one.
        unsafe impl Value for $type {
            const SLOT: usize = $slot;
        }
    )*};
}

slots!(Pointer = 0, D3d12Resource = 1, D3d11Resource = 2, i32 = 3, u32 = 4, f64 = 5, f32 = 6, u64 = 7);

/// A parameter object whose life only the caller of [`ParametersRef::from_raw`] knows.
pub type Parameters = ParametersRef<'static>;

/// An `NVSDK_NGX_Parameter*` that is valid for `'a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParametersRef<'a>(NonNull<c_void>, PhantomData<&'a ()>);

impl ParametersRef<'_> {
    /// `None` for a null pointer.
    ///
    /// # Safety
    /// Any other must be a parameter object, which lives for as long as the result is used.
    pub unsafe fn from_raw(object: *mut c_void) -> Option<Self> {
        NonNull::new(object).map(|object| Self(object, PhantomData))
    }

    /// The object's address.
    pub fn as_raw(self) -> *mut c_void {
        self.0.as_ptr()
    }

    /// Stores a value.
    pub fn set<T: Value>(self, name: &CStr, value: T) {
        // SAFETY: the object is live, and that slot has this type.
        unsafe { self.method::<Setter<T>>(T::SLOT)(self.as_raw(), name.as_ptr(), value) }
    }

    /// A value, if the object has one under that name that it can give as this type.
    pub fn get<T: Value>(self, name: &CStr) -> Option<T> {
        let mut value = T::default();
        // SAFETY: the object is live, that slot has this type, and `value` is writable.
        let status = unsafe { self.method::<Getter<T>>(T::SLOT + 8)(self.as_raw(), name.as_ptr(), &mut value) };
        (status == Status::SUCCESS).then_some(value)
    }

    /// Forgets every value.
    pub fn reset(self) {
        // SAFETY: the object is live, and that slot has this type.
        unsafe { self.method::<unsafe extern "C" fn(*mut c_void)>(16)(self.as_raw()) }
    }

    unsafe fn method<F: Copy>(self, slot: usize) -> F {
        // SAFETY: an object starts with its vtable, and the caller knows the slot's type.
        unsafe { *(*self.0.cast::<*const F>().as_ptr()).add(slot) }
    }
}
