//! HIP's error codes, and the failure that a test can order.

use std::ffi::{CStr, c_char};

use standin_faults::Orders;

pub(crate) static ORDERS: Orders = Orders::new("HIP");

macro_rules! codes {
    ($($constant:ident = $code:literal $name:literal;)*) => {
        $(pub(crate) const $constant: i32 = $code;)*

        /// Names a code.
        #[unsafe(no_mangle)]
        pub extern "C" fn hipGetErrorName(code: i32) -> *const c_char {
            match code {
                $($constant => $name.as_ptr(),)*
                _ => hipGetErrorName(UNKNOWN),
            }
        }
    };
}

codes! {
    SUCCESS = 0 c"hipSuccess";
    INVALID_VALUE = 1 c"hipErrorInvalidValue";
    OUT_OF_MEMORY = 2 c"hipErrorOutOfMemory";
    NO_DEVICE = 100 c"hipErrorNoDevice";
    INVALID_DEVICE = 101 c"hipErrorInvalidDevice";
    INVALID_IMAGE = 200 c"hipErrorInvalidImage";
    NO_BINARY_FOR_GPU = 209 c"hipErrorNoBinaryForGpu";
    INVALID_HANDLE = 400 c"hipErrorInvalidHandle";
    NOT_FOUND = 500 c"hipErrorNotFound";
    NOT_READY = 600 c"hipErrorNotReady";
    LAUNCH_FAILURE = 719 c"hipErrorLaunchFailure";
    NOT_SUPPORTED = 801 c"hipErrorNotSupported";
    UNKNOWN = 999 c"hipErrorUnknown";
}

/// Runs the body of the export `function`, unless that is to fail.
pub(crate) fn answer(function: &'static str, body: impl FnOnce() -> i32) -> i32 {
    if ORDERS.fails(function) { UNKNOWN } else { body() }
}

/// How many calls there have been. The real runtime has no such export.
#[unsafe(no_mangle)]
pub extern "C" fn standin_hip_calls() -> u64 {
    ORDERS.calls_of("")
}

/// How many calls of one export there have been. The real runtime has no such export.
///
/// # Safety
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn standin_hip_calls_of(name: *const c_char) -> u64 {
    // SAFETY: the caller's promise.
    ORDERS.calls_of(&unsafe { CStr::from_ptr(name) }.to_string_lossy())
}

/// Prints why the simulator refused something, which a code cannot say, and gives `code`.
pub(crate) fn explained(code: i32) -> impl FnOnce(d4r_sim::Error) -> i32 {
    move |error| {
        eprintln!("stand-in HIP: {error}");
        code
    }
}
