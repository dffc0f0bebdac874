//! The line by which the shim's log proves that DLSS ran. OptiScaler puts another upscaler in its place without a word.

use std::fmt;

/// The frames of one process so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Those that DLSS has finished.
    pub ran: u64,
    /// Those that were refused, or failed later.
    pub failed: u64,
}

impl Tally {
    /// The tally in one line of the log, if it is one.
    pub fn parse(line: &str) -> Option<Self> {
        let (ran, rest) = line.split_once("]: ")?.1.strip_prefix("DLSS ran ")?.split_once(" frames")?;
        let failed = if rest.is_empty() { "0" } else { rest.strip_prefix("; ")?.strip_suffix(" failed")? };
        Some(Self { ran: ran.parse().ok()?, failed: failed.parse().ok()? })
    }

    /// The last tally in a log. There is none if the shim was never started.
    pub fn last_in(log: &str) -> Option<Self> {
        log.lines().rev().find_map(Self::parse)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DLSS ran {} frames", self.ran)?;
        if self.failed == 0 { Ok(()) } else { write!(f, "; {} failed", self.failed) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_whole_line_counts() {
        for tally in [Tally { ran: 12, failed: 0 }, Tally { ran: 0, failed: 3 }] {
            let log = format!("d4r-nvngx[8]: DLSS ran 1 frames\r\nd4r-nvngx[8]: {tally}\r\nd4r-nvngx[8]: DLSS ran 9");
            assert_eq!(Tally::last_in(&log), Some(tally));
        }
        assert_eq!(Tally::last_in("d4r-nvngx[8]: d4r.ini, line 1, \"DLSS ran 5 frames\": ignored"), None);
    }
}
