//! Why a call of the game's failed: a code for the game, and words for the log.

use std::fmt::{self, Display};

use d4r_ngx::Status;

/// A failed call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// What the export returns.
    pub status: Status,
    /// What the log says.
    pub text: String,
    /// Whether work may still be on the GPU, or the GPU is gone. No further frame is then tried.
    pub is_fatal: bool,
}

/// The result of the shim's functions.
pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    /// A failure that leaves the runtime usable.
    pub fn new(status: Status, text: impl Display) -> Self {
        Self { status, text: text.to_string(), is_fatal: false }
    }

    /// The caller's mistake.
    pub fn invalid(text: impl Display) -> Self {
        Self::new(Status::INVALID_PARAMETER, text)
    }

    /// A failure of the machine, the installation or a layer below.
    pub fn platform(text: impl Display) -> Self {
        Self::new(Status::PLATFORM_ERROR, text)
    }

    /// A call before `Init`, or after `Shutdown`.
    pub fn not_started() -> Self {
        Self::new(Status::NOT_INITIALIZED, "NGX is not initialised")
    }

    /// The same failure, after which no frame is tried.
    pub fn fatal(self) -> Self {
        Self { is_fatal: true, ..self }
    }

    /// The same failure, with words in front.
    pub fn after(self, words: &str) -> Self {
        Self { text: format!("{words}: {}", self.text), ..self }
    }

    /// A failed call to HIP or CUDA, which share the code for a lack of memory.
    fn of_call(error: &impl Display, code: i64) -> Self {
        Self::new(if code == 2 { Status::OUT_OF_GPU_MEMORY } else { Status::PLATFORM_ERROR }, error)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<d4r_hip::Error> for Failure {
    fn from(error: d4r_hip::Error) -> Self {
        match error {
            d4r_hip::Error::Call { code, .. } => Self::of_call(&error, code.into()),
            d4r_hip::Error::Unsupported(_) => Self::new(Status::FEATURE_NOT_SUPPORTED, error),
            _ => Self::platform(error),
        }
    }
}

impl From<d4r_loader::Error> for Failure {
    fn from(error: d4r_loader::Error) -> Self {
        Self::platform(error)
    }
}

#[cfg(windows)]
mod windows_only {
    use super::{Failure, Status};

    impl From<d4r_cuda_api::Error> for Failure {
        fn from(error: d4r_cuda_api::Error) -> Self {
            match error {
                d4r_cuda_api::Error::Call { code, .. } => Self::of_call(&error, code.into()),
                _ => Self::platform(error),
            }
        }
    }

    impl From<d4r_interop::Error> for Failure {
        fn from(error: d4r_interop::Error) -> Self {
            match error {
                d4r_interop::Error::Hip(error) => error.into(),
                d4r_interop::Error::Format(_) => Self::new(Status::UNSUPPORTED_INPUT_FORMAT, error),
                d4r_interop::Error::Texture(_) | d4r_interop::Error::Surface(_) => Self::invalid(error),
                _ => Self { is_fatal: error.is_fatal(), ..Self::platform(error) },
            }
        }
    }

    impl From<d4r_direct3d::Error> for Failure {
        fn from(error: d4r_direct3d::Error) -> Self {
            Self::platform(error)
        }
    }
}
