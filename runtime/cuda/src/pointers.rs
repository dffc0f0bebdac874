//! The caller's pointers, as types. Each comes from a Rust reference, or from an export whose caller vouches for it,
//! so using one needs no further promise. Null is an error, never a crash.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::{fmt, ptr};

use crate::error::{Error, INVALID_VALUE, Result};

fn null() -> Error {
    Error::new(INVALID_VALUE, "a pointer is null")
}

/// A value that the caller lends.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<'a, T>(*const T, PhantomData<&'a T>);

impl<T: Copy> In<'_, T> {
    pub fn get(self) -> Result<T> {
        // SAFETY: see the module's header.
        (!self.0.is_null()).then(|| unsafe { self.0.read_unaligned() }).ok_or_else(null)
    }
}

impl<'a, T> From<&'a T> for In<'a, T> {
    fn from(value: &'a T) -> Self {
        Self(value, PhantomData)
    }
}

/// A place for a result, which may not be initialised.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<'a, T>(*mut T, PhantomData<&'a mut T>);

impl<T: Copy> Out<'_, T> {
    /// Fails if there is no such place. Handlers ask before they create what they could not hand over.
    pub fn required(self) -> Result<Self> {
        if self.0.is_null() { Err(null()) } else { Ok(self) }
    }

    pub fn set(self, value: T) -> Result {
        // SAFETY: see the module's header.
        self.required().map(|place| unsafe { place.0.write_unaligned(value) })
    }
}

impl<'a, T> From<&'a mut T> for Out<'a, T> {
    fn from(place: &'a mut T) -> Self {
        Self(place, PhantomData)
    }
}

/// The result that `call` writes.
pub fn fetch<T: Copy + Default>(call: impl FnOnce(Out<T>) -> Result) -> Result<T> {
    let mut value = T::default();
    call((&mut value).into())?;
    Ok(value)
}

/// A C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    pub const NULL: Self = Self(ptr::null(), PhantomData);

    pub fn get(self) -> Result<&'a str> {
        // SAFETY: see the module's header.
        let text = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }).ok_or_else(null)?;
        text.to_str().map_err(|_| Error::new(INVALID_VALUE, "a name is not UTF-8"))
    }
}

impl<'a> From<&'a CStr> for Text<'a> {
    fn from(text: &'a CStr) -> Self {
        Self(text.as_ptr(), PhantomData)
    }
}

/// A pointer to whatever the entry point documents. Most are only handed on.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Opaque<'a>(*const c_void, PhantomData<&'a ()>);

impl<'a> Opaque<'a> {
    pub const NULL: Self = Self(ptr::null(), PhantomData);

    pub fn of<T>(values: &'a [T]) -> Self {
        Self(values.as_ptr().cast(), PhantomData)
    }

    pub fn of_mut<T>(values: &'a mut [T]) -> Self {
        Self(values.as_mut_ptr().cast(), PhantomData)
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn cast<T>(self) -> *const T {
        self.0.cast()
    }
}

macro_rules! shown_as_address {
    ($($name:ident $(<$parameter:ident>)?),*) => {$(
        impl$(<$parameter>)? fmt::Debug for $name<'_, $($parameter)?> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:#x}", self.0.addr())
            }
        }
    )*};
}

shown_as_address!(In<T>, Out<T>, Opaque);

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.get().unwrap_or("?"))
    }
}
