//! A failed call: the `CUresult` for the caller, and the reason for the log.

use std::borrow::Cow;
use std::fmt;

pub const INVALID_VALUE: i32 = 1;
pub const OUT_OF_MEMORY: i32 = 2;
pub const NOT_INITIALIZED: i32 = 3;
pub const DEINITIALIZED: i32 = 4;
pub const INVALID_DEVICE: i32 = 101;
pub const INVALID_IMAGE: i32 = 200;
pub const INVALID_CONTEXT: i32 = 201;
pub const FILE_NOT_FOUND: i32 = 301;
pub const INVALID_HANDLE: i32 = 400;
pub const NOT_FOUND: i32 = 500;
pub const NOT_READY: i32 = 600;
pub const NOT_SUPPORTED: i32 = 801;
pub const UNKNOWN: i32 = 999;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    pub code: i32,
    reason: Cow<'static, str>,
}

impl Error {
    pub fn new(code: i32, reason: impl Into<Cow<'static, str>>) -> Self {
        Self { code, reason: reason.into() }
    }
}

impl From<d4r_hip::Error> for Error {
    fn from(error: d4r_hip::Error) -> Self {
        let code = match error {
            // HIP took CUDA's numbers, and has some of its own above them.
            d4r_hip::Error::Call { code: code @ ..UNKNOWN, .. } => code,
            d4r_hip::Error::LoaderSymbol { .. } => INVALID_IMAGE,
            _ => UNKNOWN,
        };
        Self::new(code, error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error {} ({})", self.code, self.reason)
    }
}
