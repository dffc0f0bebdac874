//! What each row of the table becomes: an export, a line for `cuGetProcAddress`, and a method of the backend.

use std::fmt::Debug;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::LOG;
use crate::error::{DEINITIALIZED, Error, NOT_READY, Result, UNKNOWN};
use crate::layer::{LAYER, Layer};

/// One row of the table.
pub struct EntryPoint {
    /// The name in `cuda.h`, with its version suffix.
    pub name: &'static str,
    /// The name without the suffix, which is exported too and means the same.
    pub alias: Option<&'static str>,
    /// Each argument's size.
    pub argument_sizes: &'static [usize],
    /// Whether the layer does more than forward it.
    pub is_handled: bool,
    /// Gives the export's address.
    pub address: fn() -> usize,
}

/// Runs an export's body, keeps a panic from the caller, and logs the outcome.
#[inline]
pub fn serve(
    name: &'static str,
    has_succeeded: &AtomicBool,
    arguments: &[&dyn Debug],
    body: impl FnOnce(&Layer) -> Result,
) -> i32 {
    // As CUDA does. The other threads have died by then, perhaps inside this layer, ZLUDA or HIP.
    if d4r_loader::is_ending() {
        return DEINITIALIZED;
    }
    let call = || {
        let result = body(&LAYER);
        let code = result.as_ref().map_or_else(|error| error.code, |()| 0);
        // A launch touches no file, not even the first.
        let is_old_news = code == 0 && (name.starts_with("cuLaunch") || has_succeeded.load(Relaxed));
        if !is_old_news || LAYER.settings.trace {
            report(name, has_succeeded, arguments, result);
        }
        code
    };
    LOG.guard(name, call).unwrap_or(UNKNOWN)
}

#[cold]
fn report(name: &str, has_succeeded: &AtomicBool, arguments: &[&dyn Debug], result: Result) {
    if LAYER.settings.trace {
        let arguments: Vec<_> = arguments.iter().map(|argument| format!("{argument:?}")).collect();
        let outcome = result.map_or_else(|error| error.to_string(), |()| "OK".into());
        return LOG.write(&format!("{name}({}): {outcome}", arguments.join(", ")));
    }
    match result {
        Ok(()) => {
            has_succeeded.store(true, Relaxed);
            LOG.success(name);
        }
        Err(Error { code: NOT_READY, .. }) => {}
        Err(error) => LOG.line(format!("{name}: {error}")),
    }
}

/// The parts of one row. They are apart because a macro cannot repeat the arguments inside an optional part.
macro_rules! row {
    (@type ($($argument:ident: $type:ty),*)) => { unsafe extern "C" fn($($type),*) -> i32 };
    (@sizes ($($argument:ident: $type:ty),*)) => { &[$(size_of::<$type>()),*] };
    (@method $name:ident ($($argument:ident: $type:ty),*)) => {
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
    (@export $name:ident $arguments:tt) => { row!(@export $name $arguments => forwarded::$name); };
    (@export $name:ident ($($argument:ident: $type:ty),*) => $handler:path) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> i32 {
            static HAS_SUCCEEDED: AtomicBool = AtomicBool::new(false);
            serve(stringify!($name), &HAS_SUCCEEDED, &[$(&$argument),*], |layer| $handler(layer, $($argument),*))
        }
    };
    (@forward $name:ident ($($argument:ident: $type:ty),*)) => {
        pub fn $name(layer: &Layer, $($argument: $type),*) -> Result {
            layer.backend.$name($($argument),*)
        }
    };
    (@alias $alias:ident $name:ident ($($argument:ident: $type:ty),*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $alias($($argument: $type),*) -> i32 {
            // SAFETY: both names have one contract.
            unsafe { $name($($argument),*) }
        }
    };
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
}

/// Takes rows of the form `name / alias (arguments) => handler;`, where the alias and the handler are optional.
macro_rules! entry_points {
    ($($name:ident $(/ $alias:ident)? ($($arguments:tt)*) $(=> $handler:path)?;)*) => {
        entry_points!(@grouped $($name [$($alias)?] ($($arguments)*) [$($handler)?])*);
    };
    (@grouped $($name:ident [$($alias:ident)?] $arguments:tt [$($handler:path)?])*) => {
        /// The driver behind the layer.
        #[derive(Default)]
        pub struct Backend {
            is_loaded: bool,
            $($name: Option<row!(@type $arguments)>,)*
        }

        #[allow(dead_code, reason = "some handlers never call the backend's function of their own name")]
        impl Backend {
            pub fn of(library: &Library) -> Self {
                // SAFETY: each row has its function's type in `cuda.h`.
                unsafe { Self { is_loaded: true, $($name: library.function(stringify!($name)).ok(),)* } }
            }

            pub fn is_loaded(&self) -> bool {
                self.is_loaded
            }

            #[cold]
            fn lacks(&self, name: &str) -> Error {
                match self.is_loaded {
                    true => Error::new(NOT_SUPPORTED, format!("the backend has no {name}")),
                    false => Error::new(NOT_INITIALIZED, "there is no backend; the log's first lines say why"),
                }
            }

            $(row!(@method $name $arguments);)*
        }

        #[allow(dead_code, reason = "a row with a handler does not use its own")]
        mod forwarded {
            use super::*;
            $(row!(@forward $name $arguments);)*
        }

        $(row!(@export $name $arguments $(=> $handler)?); $(row!(@alias $alias $name $arguments);)?)*

        /// Every CUDA function that the DLL exports.
        pub static ENTRY_POINTS: &[EntryPoint] = &[$(EntryPoint {
            name: stringify!($name),
            alias: row!(@option $(stringify!($alias))?),
            argument_sizes: row!(@sizes $arguments),
            is_handled: !concat!($(stringify!($handler))?).is_empty(),
            address: || ($name as *const ()).expose_provenance(),
        }),*];
    };
}

pub(crate) use {entry_points, row};
