//! What stops a command, and what the user can do about it.

use std::io;
use std::path::{Path, PathBuf};

use d4r_model::Role;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the work. A result that merely differs from the expected one is no error.
///
/// `d4r_tool::Error` is this very type, which its callers rely on, so the variants of its commands are here too.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// HIP failed, or a code object breaks the loader's rules.
    #[error(transparent)]
    Hip(#[from] d4r_hip::Error),
    /// The simulator refused a code object, or caught a kernel at fault.
    #[error(transparent)]
    Simulator(#[from] d4r_sim::Error),
    /// A launch is not defined, or a vector set is not sound.
    #[error(transparent)]
    Model(#[from] d4r_model::Error),
    /// A file cannot be read or written.
    #[error("cannot {action} {}: {reason}", path.display())]
    File {
        /// What was tried.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// The system's own words.
        reason: io::Error,
    },
    /// The results cannot be printed.
    #[error("cannot write the results: {0}")]
    Output(#[from] io::Error),
    /// A kernel's code object is not there.
    #[error("{} does not exist", .0.display())]
    NoKernel(PathBuf),
    /// A folder has none of the layers that were asked for.
    #[error("{} holds no code object of a K or M layer", .0.display())]
    NoLayers(PathBuf),
    /// A code object is there, but cannot be used.
    #[error("cannot load {}: {reason}", path.display())]
    Load {
        /// The code object.
        path: PathBuf,
        /// Why not.
        reason: Box<Error>,
    },
    /// A kernel wrote beside a buffer.
    #[error("the kernel wrote outside `{role}`, at byte {offset} of a buffer of {size}")]
    Guard {
        /// The buffer.
        role: Role,
        /// The first changed byte, counted from the buffer's start.
        offset: isize,
        /// The buffer's size.
        size: usize,
    },
    /// A kernel wrote to a buffer that it may only read.
    #[error("the kernel changed `{role}` at byte {offset}, but may only read it")]
    InputChanged {
        /// The buffer.
        role: Role,
        /// The first changed byte.
        offset: usize,
    },
    /// A capture breaks its format, or cannot be replayed.
    #[error("{}: {reason}", path.display())]
    Capture {
        /// The file at fault.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A module, a library or a list of kernels cannot be read.
    #[error("{}: {reason}", path.display())]
    Module {
        /// The file at fault.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A DLSS library is not known to share the native kernels' interface.
    #[error("native kernels are not known to fit {}: {reason}", path.display())]
    UnknownDlss {
        /// The library.
        path: PathBuf,
        /// How it differs.
        reason: String,
    },
    /// An install or an uninstall stopped part of the way.
    #[error("{reason}")]
    Unfinished {
        /// The step that failed.
        reason: Box<Error>,
        /// Which of the two it was.
        is_install: bool,
    },
    /// The options contradict each other or the data.
    #[error("{0}")]
    Usage(String),
}

impl Error {
    /// What to do next, where the message does not say.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::NoKernel(_) | Self::NoLayers(_) => Some(
                "`--kernels` names one target's folder, such as dist/runtime/kernels/gfx1201; RDNA3's layers are in `all-cards`",
            ),
            Self::Model(d4r_model::Error::Read { .. }) => {
                Some("`--vectors` names a folder with an index.json; leave it out to run the built-in cases")
            }
            Self::UnknownDlss { .. } => {
                Some("use a known version, or run translated kernels; `--force` goes on, and may give a wrong picture")
            }
            Self::Unfinished { is_install: true, .. } => {
                Some("nothing is lost; close the game, then run this again, or run `d4r uninstall`")
            }
            Self::Unfinished { .. } => Some("nothing is lost; close the game, then run this again"),
            _ => None,
        }
    }
}

/// A file's bytes, or an error that names it.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|reason| Error::File { action: "read", path: path.into(), reason })
}
