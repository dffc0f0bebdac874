//! The driver behind the layer, with a method for each row of the table.
#![allow(non_snake_case, clippy::too_many_arguments, reason = "CUDA's own names and signatures")]

use d4r_cuda_api::abi::*;
use d4r_hip::library::Library;

use crate::error::{Error, NOT_INITIALIZED, NOT_SUPPORTED, Result};
use crate::pointers::{In, Opaque, Out, Text};
use crate::table::with_rows;

/// `d4r_zluda_set_bitcode`, which only a patched ZLUDA has.
pub type SetBitcode = unsafe extern "C" fn(*const u8, usize) -> u64;

/// ZLUDA's unversioned exports are stubs, except here, where the versioned one is.
fn name_in_zluda(name: &'static str) -> &'static str {
    if name == "cuDevicePrimaryCtxReset_v2" { "cuDevicePrimaryCtxReset" } else { name }
}

macro_rules! backend {
    (@type $($argument:ident: $type:ty),*) => { unsafe extern "C" fn($($type),*) -> i32 };
    (@method $name:ident $($argument:ident: $type:ty),*) => {
        #[inline]
        pub fn $name(&self, $($argument: $type),*) -> Result {
            let function = self.$name.ok_or_else(|| self.lacks(stringify!($name)))?;
            // SAFETY: the row has the function's type, and the arguments' types carry the caller's promises.
            match unsafe { function($($argument),*) } {
                0 => Ok(()),
                code => Err(Error::new(code, concat!("from the backend's ", stringify!($name)))),
            }
        }
    };
    ($(
        $name:ident $(/ $alias:ident)? ($($arguments:tt)*) $(=> $any:path)? $(, on ZLUDA => $($zluda:ident)::+)?;
    )*) => {
        #[derive(Default)]
        pub struct Backend {
            pub is_loaded: bool,
            pub set_bitcode: Option<SetBitcode>,
            $($name: Option<backend!(@type $($arguments)*)>,)*
        }

        #[allow(dead_code, reason = "some handlers never call the backend's function of their own name")]
        impl Backend {
            pub fn of(library: &Library, is_zluda: bool) -> Self {
                let name = |name| if is_zluda { name_in_zluda(name) } else { name };
                // SAFETY: each row has its function's type in `cuda.h`, and our patch has the other.
                unsafe {
                    Self {
                        is_loaded: true,
                        set_bitcode: library.function("d4r_zluda_set_bitcode").ok(),
                        $($name: library.function(name(stringify!($name))).ok(),)*
                    }
                }
            }

            $(backend!(@method $name $($arguments)*);)*
        }
    };
}

with_rows!(backend);

impl Backend {
    #[cold]
    fn lacks(&self, name: &str) -> Error {
        match self.is_loaded {
            true => Error::new(NOT_SUPPORTED, format!("the backend has no {name}")),
            false => Error::new(NOT_INITIALIZED, "there is no backend; the log's first lines say why"),
        }
    }
}
