//! What can go wrong: a bad code object, a bad call, or a fault of the running kernel.

use std::fmt;
use std::path::PathBuf;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be read.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, std::io::Error),
    /// The bytes are no well-formed code object.
    #[error("not a valid code object: {0}")]
    Malformed(String),
    /// The code object is for another GPU.
    #[error(
        "the code object is for {0}\nhint: the simulator runs gfx1100 to gfx1103, gfx1150 to gfx1153, gfx1200 and gfx1201"
    )]
    Target(String),
    /// An opcode or modifier that the simulator does not know.
    #[error(
        "cannot decode {word:08X} at {address:#x}: {reason}\nhint: docs/contributors/simulator.md says how to add an instruction"
    )]
    Instruction {
        /// The address that `llvm-objdump -d` prints.
        address: u64,
        /// The instruction's first word.
        word: u32,
        /// What is unknown about it.
        reason: String,
    },
    /// The module has no kernel of that name.
    #[error("the code object has no kernel named {0}")]
    NoKernel(String),
    /// An allocation failed.
    #[error("cannot allocate {0} bytes of device memory")]
    OutOfMemory(u64),
    /// The host named memory that it may not use in that way.
    #[error("{0}")]
    Address(String),
    /// The launch does not fit the kernel.
    #[error("cannot launch {kernel}: {reason}")]
    Launch {
        /// The kernel's name.
        kernel: String,
        /// What does not fit.
        reason: String,
    },
    /// A file of AMD's captures breaks its format.
    #[error("{}: {}", .0.display(), .1)]
    Captures(PathBuf, String),
    /// The kernel did something wrong. Its stores up to that point have happened.
    #[error(transparent)]
    Fault(Box<Fault>),
}

impl Error {
    /// The kernel's fault, if that is what this is.
    pub fn fault(&self) -> Option<&Fault> {
        if let Self::Fault(fault) = self { Some(fault) } else { None }
    }
}

/// The sort of a kernel's fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside an allocation, the LDS or the scratch memory, a store to constants, or a jump out of the code.
    OutOfBounds,
    /// A scalar load or an atomic at an address that is no multiple of its unit.
    Misaligned,
    /// A value that nothing wrote reached global memory, an address or a branch.
    Uninitialised,
    /// A register was used before the wait for the load that fills it.
    MissingWait,
    /// Two waves touched one LDS byte, at least one of them writing, with no fenced barrier between.
    LdsRace,
    /// A barrier that not all waves reach.
    Barrier,
    /// A wave ran past the step limit.
    StepLimit,
    /// The kernel trapped.
    Trap,
    /// The kernel asked for a mode that is not modelled.
    Unsupported,
    /// On gfx11, a result of WMMA or of the transcendental unit was read before the card would have written it.
    Hazard,
    /// On gfx11, the two half-waves gave WMMA different factors.
    Unreplicated,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfBounds => "access out of bounds",
            Self::Misaligned => "misaligned access",
            Self::Uninitialised => "uninitialised value",
            Self::MissingWait => "result used before its wait",
            Self::LdsRace => "LDS race",
            Self::Barrier => "barrier not reached by all waves",
            Self::StepLimit => "step limit exceeded",
            Self::Trap => "trap",
            Self::Unsupported => "unsupported mode",
            Self::Hazard => "hazard",
            Self::Unreplicated => "unreplicated operand",
        })
    }
}

/// A kernel's fault, and where it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The sort of fault.
    pub kind: FaultKind,
    /// The kernel's name.
    pub kernel: String,
    /// The instruction's address, as `llvm-objdump -d` prints it.
    pub address: u64,
    /// The instruction's mnemonic.
    pub instruction: &'static str,
    /// The work-group.
    pub group: [u32; 3],
    /// The wave within the work-group.
    pub wave: u32,
    /// The lane, unless the fault is the whole wave's.
    pub lane: Option<u32>,
    /// The particulars, in words.
    pub detail: String,
}

impl std::error::Error for Fault {}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, kernel, address, instruction, group: [x, y, z], wave, lane, detail } = self;
        write!(f, "{kernel}: {kind} at {address:#x} ({instruction}), work-group ({x}, {y}, {z}), wave {wave}")?;
        if let Some(lane) = lane {
            write!(f, ", lane {lane}")?;
        }
        write!(f, "\n  {detail}")
    }
}

/// A fault as an instruction raises it. The scheduler adds the place.
pub struct Trap {
    pub kind: FaultKind,
    pub lane: Option<usize>,
    pub detail: String,
}

pub type Step<T = ()> = Result<T, Box<Trap>>;

#[cold]
pub fn trap<T>(kind: FaultKind, lane: Option<usize>, detail: impl Into<String>) -> Step<T> {
    Err(Box::new(Trap { kind, lane, detail: detail.into() }))
}
