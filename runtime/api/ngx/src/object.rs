//! Our own parameter object, with the vtable that MSVC gives `NVSDK_NGX_Parameter`.
//!
//! Callers do not always read with the type that was written, so numbers convert to one another, and so do pointers.
//! They also preload a default, so a miss leaves the output alone.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::parameters::{Getter, Setter};
use crate::{D3d11Resource, D3d12Resource, ParametersRef, Pointer, Status};

#[derive(Clone, Copy)]
enum Stored {
    Integer(i128),
    Real(f64),
    Address(usize),
}

trait Storable: Sized {
    fn store(self) -> Stored;
    fn load(stored: Stored) -> Option<Self>;
}

macro_rules! numbers {
    ($($type:ty as $kind:ident),*) => {$(
        impl Storable for $type {
            fn store(self) -> Stored {
                Stored::$kind(self.into())
            }

            fn load(stored: Stored) -> Option<Self> {
                match stored {
                    Stored::Integer(number) => Some(number as Self),
                    Stored::Real(number) => Some(number as Self),
                    Stored::Address(_) => None,
                }
            }
        }
    )*};
}

numbers!(i32 as Integer, u32 as Integer, u64 as Integer, f32 as Real, f64 as Real);

macro_rules! addresses {
    ($($type:ident),*) => {$(
        impl Storable for $type {
            fn store(self) -> Stored {
                Stored::Address(self.0)
            }

            fn load(stored: Stored) -> Option<Self> {
                if let Stored::Address(address) = stored { Some(Self(address)) } else { None }
            }
        }
    )*};
}

addresses!(Pointer, D3d12Resource, D3d11Resource);

/// Each slot has its true type, since a float arrives in another register than an integer.
macro_rules! vtable {
    ($($type:ty),*) => {
        #[repr(C)]
        struct Vtable($(Setter<$type>,)* $(Getter<$type>,)* unsafe extern "C" fn(*mut c_void));

        static VTABLE: Vtable = Vtable($(set::<$type>,)* $(get::<$type>,)* reset);
    };
}

vtable!(Pointer, D3d12Resource, D3d11Resource, i32, u32, f64, f32, u64);

/// A parameter object that any thread may use. It is boxed, since callers keep its address.
#[repr(C)]
pub struct Object {
    vtable: &'static Vtable,
    values: Mutex<BTreeMap<CString, Stored>>,
}

impl Object {
    /// An empty object.
    pub fn new() -> Box<Self> {
        Box::new(Self { vtable: &VTABLE, values: Mutex::default() })
    }

    /// The address that callers get.
    pub fn as_raw(&self) -> *mut c_void {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    /// The object as a caller sees it.
    pub fn parameters(&self) -> ParametersRef<'_> {
        // SAFETY: this is a parameter object, and it outlives the result.
        unsafe { ParametersRef::from_raw(self.as_raw()) }.expect("a reference is not null")
    }

    /// Reads or writes the object as a caller would.
    ///
    /// ```
    /// d4r_ngx::Object::new().with(|parameters| parameters.reset());
    /// ```
    ///
    /// What `body` is given cannot leave it:
    ///
    /// ```compile_fail
    /// d4r_ngx::Object::new().with(|parameters| *parameters).reset();
    /// ```
    pub fn with<T>(&self, body: impl FnOnce(&ParametersRef<'_>) -> T) -> T {
        body(&self.parameters())
    }
}

/// `None` if the process is ending, and a dead thread holds the lock.
unsafe fn values<'a>(this: *mut c_void) -> Option<MutexGuard<'a, BTreeMap<CString, Stored>>> {
    // SAFETY: the vtable is reached only through a live `Object`.
    let values = &unsafe { &*this.cast::<Object>() }.values;
    let waited = || (!d4r_loader::is_ending()).then(|| values.lock().unwrap_or_else(PoisonError::into_inner));
    values.try_lock().ok().or_else(waited)
}

unsafe extern "C" fn set<T: Storable>(this: *mut c_void, name: *const c_char, value: T) {
    if name.is_null() {
        return;
    }
    // SAFETY: the caller passes its object, and text with a terminator.
    let (Some(mut values), name) = (unsafe { (values(this), CStr::from_ptr(name)) }) else { return };
    match values.get_mut(name) {
        Some(stored) => *stored = value.store(),
        None => _ = values.insert(name.into(), value.store()),
    }
}

unsafe extern "C" fn get<T: Storable>(this: *mut c_void, name: *const c_char, out: *mut T) -> Status {
    if name.is_null() || out.is_null() {
        return Status::INVALID_PARAMETER;
    }
    // SAFETY: the caller passes its object, and text with a terminator.
    let stored = unsafe { values(this).and_then(|values| values.get(CStr::from_ptr(name)).copied()) };
    let Some(value) = stored.and_then(T::load) else { return Status::UNSUPPORTED_PARAMETER };
    // SAFETY: the caller has room for the slot's type.
    unsafe { out.write_unaligned(value) };
    Status::SUCCESS
}

unsafe extern "C" fn reset(this: *mut c_void) {
    // SAFETY: the caller passes its object.
    if let Some(mut values) = unsafe { values(this) } {
        values.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_pointers_convert_among_themselves() {
        Object::new().with(|object| {
            object.set(c"n", -2_i32);
            object.set(c"big", u64::MAX - 1);
            object.set(c"#\x44", 2.75_f32);
            object.set(c"p", D3d12Resource(0x1234));
            assert_eq!((object.get(c"n"), object.get(c"n")), (Some(u32::MAX - 1), Some(-2.0_f64)));
            assert_eq!((object.get(c"big"), object.get(c"#\x44")), (Some(u64::MAX - 1), Some(2_i32)));
            assert_eq!(object.get(c"p"), Some(Pointer(0x1234)));
            assert_eq!((object.get::<f32>(c"p"), object.get::<Pointer>(c"n")), (None, None));
            assert_eq!(object.get::<i32>(c"N"), None);
        });
    }
}
