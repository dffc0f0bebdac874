//! A DLL's log: a file in `D4R_DIAG_DIR`, or else standard error.
//!
//! A game may repeat a call in every frame, so each distinct line is written once. A log that cannot be written never
//! fails a call.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use d4r_settings::{Settings, variable};

const LINE_LIMIT: usize = 4096;

/// The log of one DLL. It holds no file open.
pub struct Log {
    name: &'static str,
    folder: Option<PathBuf>,
    quiet: bool,
    written: Mutex<BTreeSet<String>>,
}

impl Log {
    /// The log `d4r_NAME.log` in `folder`, or on standard error. A quiet one leaves out successes.
    pub fn new(name: &'static str, folder: Option<PathBuf>, quiet: bool) -> Self {
        Self { name, folder, quiet, written: Mutex::default() }
    }

    /// The log as these settings ask for it.
    pub fn of(name: &'static str, settings: &Settings) -> Self {
        Self::new(name, settings.log_dir.clone(), settings.is_quiet)
    }

    /// The log as this DLL's [`crate::settings`] ask for it.
    pub fn from_env(name: &'static str) -> Self {
        Self::of(name, &crate::settings().0)
    }

    /// Records a call that succeeded, unless the log is quiet.
    pub fn success(&self, function: &str) {
        if !self.quiet {
            self.line(format!("{function}: OK"));
        }
    }

    /// Runs the body of an exported function. A panic is logged and becomes `None`, so it never reaches the caller.
    pub fn guard<T>(&self, function: &str, body: impl FnOnce() -> T) -> Option<T> {
        let payload = match panic::catch_unwind(AssertUnwindSafe(body)) {
            Ok(value) => return Some(value),
            Err(payload) => payload,
        };
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let report = || self.line(format!("{function}: internal error ({}); please report it", text.unwrap_or("?")));
        let _ = panic::catch_unwind(report);
        None
    }

    /// Writes a line, unless it was written before.
    pub fn line(&self, text: String) {
        // A dead thread may hold the lock.
        if d4r_loader::is_ending() {
            return;
        }
        let mut written = self.written.lock().unwrap_or_else(PoisonError::into_inner);
        if written.len() == LINE_LIMIT || written.contains(&text) {
            return;
        }
        self.write(&text);
        written.insert(text);
        if written.len() == LINE_LIMIT {
            self.write("the log is full; later lines are dropped");
        }
    }

    /// Writes a line every time, with no limit: for traces that the user asked for.
    pub fn write(&self, text: &str) {
        // One write for each line, so that processes that share the file do not mix theirs.
        let mut line = format!("d4r-{}[{}]: {text}\n", self.name, std::process::id());
        if let Some(folder) = &self.folder {
            let Err(error) = append(folder, self.name, &line) else { return };
            line.pop();
            line += &format!(" (not logged in {}: {error})\n", folder.display());
        }
        let _ = io::stderr().write_all(line.as_bytes());
    }
}

fn append(folder: &Path, name: &str, line: &str) -> io::Result<()> {
    if !folder.is_absolute() {
        return Err(io::Error::other(format!("{} must be an absolute path", variable::DIAG_DIR)));
    }
    fs::create_dir_all(folder)?;
    File::options().create(true).append(true).open(folder.join(format!("d4r_{name}.log")))?.write_all(line.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(quiet: bool, write: impl FnOnce(Log)) -> Vec<String> {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("not/there/yet");
        write(Log::new("test", Some(folder.clone()), quiet));
        let text = fs::read_to_string(folder.join("d4r_test.log")).unwrap();
        text.lines().map(|line| line.split_once("]: ").unwrap().1.into()).collect()
    }

    #[test]
    fn each_line_is_written_once_and_quiet_hides_only_successes() {
        let write = |log: Log| {
            for _ in 0..2 {
                log.success("F");
                log.line("trouble".into());
            }
        };
        assert_eq!(lines(false, write), ["F: OK", "trouble"]);
        assert_eq!(lines(true, write), ["trouble"]);
    }

    #[test]
    fn a_panic_is_caught_and_logged() {
        let lines = lines(false, |log| {
            assert_eq!(log.guard("F", || 7), Some(7));
            assert_eq!(log.guard("G", || panic!("a bug")), None::<()>);
        });
        assert_eq!(lines, ["G: internal error (a bug); please report it"]);
    }

    #[test]
    fn the_log_is_bounded_and_says_so() {
        let lines = lines(false, |log| (0..LINE_LIMIT + 10).for_each(|number| log.line(number.to_string())));
        assert_eq!(lines[LINE_LIMIT - 1..], ["4095", "the log is full; later lines are dropped"]);
    }
}
