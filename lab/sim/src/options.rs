//! How a launch is run and checked.

use std::fmt;
use std::str::FromStr;

/// The arithmetic of the matrix instructions, and of `v_dot2` on f16.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MatrixMode {
    /// The exact sum, rounded once.
    #[default]
    Exact,
    /// The steps and truncations that AMD fitted to captures from a card of the code's family.
    Hardware,
}

impl fmt::Display for MatrixMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Exact { "exact" } else { "hardware" })
    }
}

impl FromStr for MatrixMode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "exact" => Ok(Self::Exact),
            "hardware" => Ok(Self::Hardware),
            _ => Err(format!("{name:?} is no matrix mode: use exact or hardware")),
        }
    }
}

/// The sanitizer's checks. Bounds, alignment and the step limit are always checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checks {
    /// A value that nothing wrote, or that came from an inactive lane, must not reach memory, an address or a branch.
    /// On gfx11, both half-waves must also give WMMA the same factors.
    pub uninitialised: bool,
    /// A load's result must not be touched before its wait, nor a result read within one of gfx11's hazards.
    pub waits: bool,
    /// Waves must not share LDS bytes without a fenced barrier.
    pub races: bool,
    /// No wave may end while another still has a barrier to pass.
    pub barriers: bool,
}

impl Checks {
    /// Every check, which is the default.
    pub const ALL: Self = Self { uninitialised: true, waits: true, races: true, barriers: true };
    /// Only the checks that cannot be turned off.
    pub const NONE: Self = Self { uninitialised: false, waits: false, races: false, barriers: false };
}

impl Default for Checks {
    fn default() -> Self {
        Self::ALL
    }
}

/// The settings of one launch. Write `Options { matrix, ..Options::default() }`.
#[derive(Clone, Debug)]
pub struct Options {
    /// The arithmetic of the matrix instructions.
    pub matrix: MatrixMode,
    /// A seed for the order of work-groups and the interleaving of waves. Without one, both go in rising order.
    pub shuffle: Option<u64>,
    /// What the sanitizer looks for.
    pub checks: Checks,
    /// The most instructions that one wave may run.
    pub step_limit: u64,
    /// Host threads, where 0 means one for each core.
    pub threads: usize,
    /// Bytes of LDS on top of the kernel's own.
    pub dynamic_lds_bytes: u32,
    /// Runs only this work-group of the grid, as for the cost of one window.
    pub only_group: Option<[u32; 3]>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            matrix: MatrixMode::Exact,
            shuffle: None,
            checks: Checks::ALL,
            step_limit: 50_000_000,
            threads: 0,
            dynamic_lds_bytes: 0,
            only_group: None,
        }
    }
}
