//! `NVSDK_NGX_Result`.

use std::fmt;

/// What an NGX function returns. Success is 1, not 0.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub u32);

const FAILURE: u32 = 0xBAD0_0000;

macro_rules! failures {
    ($($constant:ident = $number:literal $name:literal;)*) => {
        impl Status {
            $(#[doc = concat!("`", $name, "`.")]
            pub const $constant: Self = Self(FAILURE + $number);)*

            fn name(self) -> &'static str {
                match self {
                    Self::SUCCESS => "Success",
                    $(Self::$constant => $name,)*
                    _ => "unknown",
                }
            }
        }
    };
}

failures! {
    FAIL = 0 "Fail";
    FEATURE_NOT_SUPPORTED = 1 "FeatureNotSupported";
    PLATFORM_ERROR = 2 "PlatformError";
    FEATURE_ALREADY_EXISTS = 3 "FeatureAlreadyExists";
    FEATURE_NOT_FOUND = 4 "FeatureNotFound";
    INVALID_PARAMETER = 5 "InvalidParameter";
    SCRATCH_BUFFER_TOO_SMALL = 6 "ScratchBufferTooSmall";
    NOT_INITIALIZED = 7 "NotInitialized";
    UNSUPPORTED_INPUT_FORMAT = 8 "UnsupportedInputFormat";
    RW_FLAG_MISSING = 9 "RWFlagMissing";
    MISSING_INPUT = 10 "MissingInput";
    UNABLE_TO_INITIALIZE_FEATURE = 11 "UnableToInitializeFeature";
    OUT_OF_DATE = 12 "OutOfDate";
    OUT_OF_GPU_MEMORY = 13 "OutOfGPUMemory";
    UNSUPPORTED_FORMAT = 14 "UnsupportedFormat";
    UNABLE_TO_WRITE_TO_APP_DATA_PATH = 15 "UnableToWriteToAppDataPath";
    UNSUPPORTED_PARAMETER = 16 "UnsupportedParameter";
    DENIED = 17 "Denied";
    NOT_IMPLEMENTED = 18 "NotImplemented";
}

impl Status {
    /// `Success`.
    pub const SUCCESS: Self = Self(1);

    /// NGX's own test: the top twelve bits are `0xBAD`.
    pub fn is_failure(self) -> bool {
        self.0 & 0xFFF0_0000 == FAILURE
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0x{:08X} ({})", self.0, self.name())
    }
}

impl fmt::Debug for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
