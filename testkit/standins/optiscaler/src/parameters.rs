//! OptiScaler's own parameter object. A key of the wrong kind succeeds with zero, which hides a caller's mistake.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::Mutex;

use crate::ngx::{FAIL, Parameters, Resource11, Resource12, SUCCESS, Untyped};

pub const PRESETS: [&CStr; 6] = [
    c"DLSS.Hint.Render.Preset.DLAA",
    c"DLSS.Hint.Render.Preset.UltraQuality",
    c"DLSS.Hint.Render.Preset.Quality",
    c"DLSS.Hint.Render.Preset.Balanced",
    c"DLSS.Hint.Render.Preset.Performance",
    c"DLSS.Hint.Render.Preset.UltraPerformance",
];

#[derive(Clone, Copy)]
enum Stored {
    Whole(i128),
    Real(f64),
    Untyped(usize),
    Resource12(usize),
    Resource11(usize),
}

#[repr(C)]
struct Object {
    vtable: *const *const (),
    values: Mutex<BTreeMap<CString, Stored>>,
}

trait Storable {
    fn store(self) -> Stored;
    fn load(stored: Stored) -> Self;
}

macro_rules! numbers {
    ($($type:ty: $variant:ident $(, also $other:ident)?;)*) => {$(
        impl Storable for $type {
            fn store(self) -> Stored {
                Stored::$variant(self.into())
            }

            fn load(stored: Stored) -> Self {
                match stored {
                    Stored::Whole(number) => number as _,
                    Stored::Real(number) => number as _,
                    $(Stored::$other(address) => address as _,)?
                    _ => 0 as _,
                }
            }
        }
    )*};
}
numbers! { i32: Whole; u32: Whole; u64: Whole, also Untyped; f32: Real; f64: Real; }

macro_rules! pointers {
    ($($type:ident reads $($variant:ident)|+;)*) => {$(
        impl Storable for $type {
            fn store(self) -> Stored {
                Stored::$type(self.0)
            }

            fn load(stored: Stored) -> Self {
                Self(if let $(Stored::$variant(address))|+ = stored { address } else { 0 })
            }
        }
    )*};
}
pointers! { Untyped reads Untyped; Resource12 reads Resource12 | Untyped; Resource11 reads Resource11 | Untyped; }

unsafe extern "C" fn set<T: Storable>(this: &Object, key: *const c_char, value: T) {
    // SAFETY: a key is terminated.
    this.values.lock().expect("nothing panics here").insert(unsafe { CStr::from_ptr(key) }.into(), value.store());
}

unsafe extern "C" fn get<T: Storable>(this: &Object, key: *const c_char, out: *mut T) -> u32 {
    let values = this.values.lock().expect("nothing panics here");
    // SAFETY: a key is terminated, and the output is writable.
    unsafe { values.get(CStr::from_ptr(key)).map(|&stored| out.write(T::load(stored))) }.map_or(FAIL, |()| SUCCESS)
}

extern "C" fn reset(this: &Object) {
    this.values.lock().expect("nothing panics here").clear();
}

macro_rules! vtable {
    ($($type:ty),*) => { &[$(set::<$type> as _,)* $(get::<$type> as _,)* reset as _] };
}
const VTABLE: &[*const (); 17] = vtable!(Untyped, Resource12, Resource11, i32, u32, f64, f32, u64);

/// A new object, as `GetCapabilityParameters` gives it.
pub fn capabilities() -> Parameters {
    let object = Box::into_raw(Box::new(Object { vtable: VTABLE.as_ptr(), values: Mutex::default() }));
    // SAFETY: the object is never freed, and starts with its vtable.
    let parameters = Parameters(unsafe { &*object.cast() });
    parameters.set(c"SuperSampling.Available", 1);
    parameters.set(c"DLSS.Enable.Output.Subrects", 1);
    PRESETS.into_iter().for_each(|key| parameters.set(key, 0_u32));
    [c"MV.Scale.X", c"MV.Scale.Y", c"DLSS.Exposure.Scale"].into_iter().for_each(|key| parameters.set(key, 1_f32));
    parameters
}
