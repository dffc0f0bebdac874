//! Whether DLSS really ran the last time that a game was played.
//!
//! When a provider fails, OptiScaler takes another upscaler and the game notices nothing. Only the shim's log can tell.

use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{fmt, fs};

use d4r_settings::Tally;

use crate::files::printable;

/// The shim writes its count every few seconds for as long as DLSS runs.
const SILENCE: Duration = Duration::from_secs(120);
/// The start of the line that the shim writes when it is handed a device, long before any count.
const HANDED_A_DEVICE: &str = "InstallCommandBackend";
/// The starts of the lines whose failure makes OptiScaler take another upscaler.
const FATAL: [&str; 2] = ["Init", "CreateFeature"];
/// The starts of the lines for a frame that failed.
const LOST_FRAME: [&str; 3] = ["EvaluateFeature", "a frame failed", "an evaluation failed"];

pub enum Played {
    /// The shim has never written, nor OptiScaler since the install.
    Never,
    /// The logs are older than the last install.
    BeforeInstall,
    /// The game started, and OptiScaler did not call the shim.
    NotCalled,
    /// The log is that of a release that kept no count.
    Uncounted,
    Called(Run),
}

/// The last process that called the shim.
pub struct Run {
    pub tally: Tally,
    days_ago: u64,
    /// The last line that says what went wrong.
    pub failure: Option<String>,
    /// Whether the shim refused a start or a feature.
    pub was_replaced: bool,
    /// Whether OptiScaler wrote long after the shim had stopped.
    pub is_outdated: bool,
}

fn changed_at(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|about| about.modified()).ok()
}

impl Played {
    /// From the shim's log and OptiScaler's. The journal's time is that of the install.
    pub fn read(ours: &Path, optiscaler: Option<&Path>, journal: &Path) -> Self {
        let started = optiscaler.and_then(changed_at).filter(|&time| Some(time) >= changed_at(journal));
        // What ran before the install says nothing about what is there now.
        let written = changed_at(ours);
        if written.is_some() && written < changed_at(journal) {
            return if started.is_some() { Self::NotCalled } else { Self::BeforeInstall };
        }
        let log = fs::read(ours).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        // Each line is `d4r-nvngx[PID]: TEXT`.
        let lines: Vec<_> =
            log.lines().filter_map(|line| Some((line.split_once("]: ")?, Tally::parse(line)))).collect();
        let last = lines.iter().rfind(|((_, text), tally)| tally.is_some() || text.starts_with(HANDED_A_DEVICE));
        let Some(&((process, _), Some(tally))) = last else {
            let was_evaluated = || lines.iter().any(|((_, text), _)| text.starts_with("EvaluateFeature"));
            return match last.is_some() || started.is_some() {
                _ if Tally::last_in(&log).is_none() && was_evaluated() => Self::Uncounted,
                true => Self::NotCalled,
                false => Self::Never,
            };
        };
        // An earlier process may have had the same id.
        let start = lines.iter().rposition(|((other, text), _)| *other == process && text.starts_with(HANDED_A_DEVICE));
        let last_failure = |starts: &[&str]| {
            let own =
                lines[start.unwrap_or(0)..].iter().filter_map(|&((other, text), _)| (other == process).then_some(text));
            own.rev().find(|text| starts.iter().any(|start| text.starts_with(start)) && !text.ends_with(": OK"))
        };
        let fatal = last_failure(&FATAL);
        Self::Called(Run {
            tally,
            days_ago: written.and_then(|time| time.elapsed().ok()).map_or(0, |age| age.as_secs() / (24 * 60 * 60)),
            failure: fatal.or_else(|| last_failure(&LOST_FRAME)).map(printable),
            was_replaced: fatal.is_some(),
            is_outdated: started.zip(written).is_some_and(|(theirs, ours)| theirs > ours + SILENCE),
        })
    }
}

impl fmt::Display for Played {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Never => write!(f, "DLSS has not run in this game yet"),
            Self::BeforeInstall => write!(f, "DLSS has not run in this game since the last install"),
            Self::NotCalled => write!(f, "DLSS did not run: the game started, and OptiScaler never called d4r"),
            Self::Uncounted => write!(f, "whether DLSS ran is not known, since an earlier d4r kept no count"),
            Self::Called(run) if run.tally.ran == 0 => {
                write!(f, "DLSS did not run: d4r was called, and finished 0 frames")
            }
            Self::Called(run) if run.days_ago > 1 => write!(f, "{}, {} days ago", run.tally, run.days_ago),
            Self::Called(run) => write!(f, "{}", run.tally),
        }
    }
}
