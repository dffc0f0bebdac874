//! What a gate is, and how it can end.

use super::{Context, Options, Parts};

/// One row of the table of gates.
pub struct Gate {
    /// For `--only`, the summary and the gate's folder.
    pub name: &'static str,
    /// What it tests, in a few words.
    pub title: &'static str,
    /// Earlier gates. Unless they all pass, with or without warnings, this one is skipped.
    pub needs: &'static [&'static str],
    /// The time limit, before `--time-scale`.
    pub seconds: u32,
    /// Whether a run has this gate though `--only` does not name it.
    pub is_wanted: fn(&Options, &Parts) -> bool,
    /// Whether it reads NVIDIA's files. Its minidump may then hold some of their bytes, and stays out of the ZIP.
    pub loads_nvidia: bool,
    /// What to do after a crash, a hang, or a failure that brings no remedy of its own.
    pub remedy: &'static str,
    /// The work. It has a process to itself, so it may leave libraries loaded.
    pub run: fn(&Context) -> Verdict,
}

/// What a gate has shown, in one short line, or why it stopped. After [`Context::warn`] a pass counts as a warning.
pub type Verdict = Result<String, Stop>;

/// Why a gate did not pass. `?` makes a failure of any error.
#[derive(Debug)]
pub struct Stop {
    pub(super) status: Status,
    pub(super) reason: String,
    pub(super) remedy: Option<String>,
}

impl Stop {
    /// The gate ran, and something is wrong.
    pub fn fail(reason: impl ToString) -> Self {
        Self { status: Status::Fail, reason: reason.to_string(), remedy: None }
    }

    /// The gate cannot run here.
    pub fn skip(reason: impl ToString) -> Self {
        Self { status: Status::Skip, ..Self::fail(reason) }
    }

    /// The same reason and remedy, as a failure.
    pub fn into_failure(self) -> Self {
        Self { status: Status::Fail, ..self }
    }

    /// Adds what the user can do about it.
    pub fn remedy(self, remedy: impl ToString) -> Self {
        Self { remedy: Some(remedy.to_string()), ..self }
    }
}

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::fail(error)
    }
}

/// How a gate did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Pass,
    Warn,
    Fail,
    Skip,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Pass, Self::Warn, Self::Fail, Self::Skip];

    pub fn name(self) -> &'static str {
        ["pass", "warn", "fail", "skip"][self as usize]
    }

    pub fn has_passed(self) -> bool {
        matches!(self, Self::Pass | Self::Warn)
    }
}

/// What a gate ran on. Only a pass on hardware says anything about a card.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A real GPU.
    Hardware,
    /// An adapter that computes on the CPU, such as WARP or lavapipe.
    Software,
    /// A library that only imitates the real one.
    StandIn,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Hardware, Self::Software, Self::StandIn];

    /// What a device's own name gives away.
    pub fn of(name: &str) -> Self {
        const SOFTWARE: [&str; 4] = ["llvmpipe", "lavapipe", "swiftshader", "microsoft basic render"];
        match name.to_lowercase() {
            name if name.contains("stand-in") => Self::StandIn,
            name if SOFTWARE.iter().any(|word| name.contains(word)) => Self::Software,
            _ => Self::Hardware,
        }
    }

    pub fn name(self) -> &'static str {
        ["hardware", "software", "stand-in"][self as usize]
    }
}
