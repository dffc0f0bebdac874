//! What can go wrong between a HIP root and a launch. Each message stands alone as a line of a log.

use std::path::PathBuf;

use crate::Device;

/// A failure to load HIP, to find a device through it, or to work on that device.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No setting names a HIP root, and the driver has none.
    #[error(
        "HIP's location is unknown; update AMD's display driver, or set D4R_HIP_ROOT to the folder that holds its `bin` or `lib`"
    )]
    NoRoot,
    /// The path would be resolved by a search, or against the current folder.
    #[error("{} is not an absolute path", .0.display())]
    Relative(PathBuf),
    /// There is no such library.
    #[error("{} does not exist", .0.display())]
    Missing(PathBuf),
    /// The system refused the library, or one that it needs.
    #[error("cannot load {}: {reason}", path.display())]
    Load {
        /// The library.
        path: PathBuf,
        /// The system's own words.
        reason: String,
    },
    /// The library is too old, or is something else.
    #[error("{} does not export {name}", path.display())]
    Symbol {
        /// The library.
        path: PathBuf,
        /// The function that it lacks.
        name: &'static str,
    },
    /// HIP answered with an error code.
    #[error("{function} failed with {code} ({name})")]
    Call {
        /// The function that was called.
        function: &'static str,
        /// Its `hipError_t`.
        code: i32,
        /// HIP's name for the code.
        name: String,
    },
    /// HIP would report a target that the card is not.
    #[error("HSA_OVERRIDE_GFX_VERSION is set, which hides the card's true target; unset it")]
    Spoofed,
    /// HIP works, but sees no card.
    #[error("HIP finds no device; check that AMD's display driver is installed")]
    NoDevice,
    /// HIP sees only these cards.
    #[error("no RDNA3 or RDNA4 card that d4r supports; HIP finds {}", list(.0))]
    Unsupported(Vec<Device>),
    /// The bytes are not a whole code object.
    #[error("not an AMDGPU code object: {0}")]
    Image(&'static str),
    /// The module lacks a kernel.
    #[error("the code object has no kernel {0}")]
    NoKernel(String),
    /// A loader symbol cannot mean what the loader takes it to.
    #[error("the code object's {name} {problem}")]
    LoaderSymbol {
        /// The symbol.
        name: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// A copy would pass the end of an allocation.
    #[error("{bytes} bytes at offset {offset} do not fit an allocation of {size}")]
    Range {
        /// Where the copy starts.
        offset: usize,
        /// Its length.
        bytes: usize,
        /// The allocation's size.
        size: usize,
    },
}

fn list(devices: &[Device]) -> String {
    let refused = |device: &Device| match device.target().and_then(crate::Target::refusal) {
        Some(reason) => format!("{device}: {reason}"),
        None => device.to_string(),
    };
    devices.iter().map(refused).collect::<Vec<_>>().join("; ")
}
