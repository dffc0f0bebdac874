//! What each row of the table becomes for the caller: an export, and a line for `cuGetProcAddress`.
#![allow(non_snake_case, reason = "CUDA's own names")]

use std::fmt::Debug;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use d4r_cuda_api::abi::*;

use crate::error::{DEINITIALIZED, Error, NOT_READY, NOT_SUPPORTED, Result, UNKNOWN};
use crate::handlers::*;
use crate::layer::Layer;
use crate::log::LOG;
use crate::pointers::{In, Opaque, Out, Text};
use crate::table::{EntryPoint, with_rows};

static LAYER: LazyLock<Layer> = LazyLock::new(|| Layer::start(ENTRY_POINTS));

/// Runs an export's body, keeps a panic from the caller, and logs the outcome.
#[inline]
fn serve(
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
    (@sizes ($($argument:ident: $type:ty),*)) => { &[$(size_of::<$type>()),*] };
    (@call $layer:ident $name:ident [] $($argument:ident)*) => { $layer.backend.$name($($argument),*) };
    (@call $layer:ident $name:ident [stub] $($argument:ident)*) => {
        Err(Error::new(NOT_SUPPORTED, "ZLUDA has only a stub of it"))
    };
    (@call $layer:ident $name:ident [$handler:path] $($argument:ident)*) => { $handler($layer, $($argument),*) };
    (@choose $layer:ident $name:ident $any:tt [] $($argument:ident)*) => { row!(@call $layer $name $any $($argument)*) };
    (@choose $layer:ident $name:ident $any:tt $zluda:tt $($argument:ident)*) => {
        match $layer.settings.amd {
            true => row!(@call $layer $name $zluda $($argument)*),
            false => row!(@call $layer $name $any $($argument)*),
        }
    };
    (@export $name:ident ($($argument:ident: $type:ty),*) $any:tt $zluda:tt) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> i32 {
            static HAS_SUCCEEDED: AtomicBool = AtomicBool::new(false);
            let body = |layer: &Layer| row!(@choose layer $name $any $zluda $($argument)*);
            serve(stringify!($name), &HAS_SUCCEEDED, &[$(&$argument),*], body)
        }
    };
    (@alias [] $name:ident $arguments:tt) => {};
    (@alias [$alias:ident] $name:ident ($($argument:ident: $type:ty),*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $alias($($argument: $type),*) -> i32 {
            // SAFETY: both names have one contract.
            unsafe { $name($($argument),*) }
        }
    };
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
}

macro_rules! exports {
    ($(
        $name:ident $(/ $alias:ident)? ($($arguments:tt)*) $(=> $any:path)? $(, on ZLUDA => $($zluda:ident)::+)?;
    )*) => {
        $(
            row!(@export $name ($($arguments)*) [$($any)?] [$($($zluda)::+)?]);
            row!(@alias [$($alias)?] $name ($($arguments)*));
        )*

        /// Every CUDA function that the DLL exports.
        pub static ENTRY_POINTS: &[EntryPoint] = &[$(EntryPoint {
            name: stringify!($name),
            alias: row!(@option $(stringify!($alias))?),
            argument_sizes: row!(@sizes ($($arguments)*)),
            is_handled: !stringify!($($any)? $($($zluda)+)?).is_empty(),
            address: || ($name as *const ()).expose_provenance(),
        }),*];
    };
}

with_rows!(exports);
