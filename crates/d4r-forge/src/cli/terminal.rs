//! All that is written to the terminal. Results go to standard output, progress and errors to standard error.

use std::collections::HashSet;
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::system::report::{self, Event, Measure, Sink};

#[derive(Default)]
struct Terminal {
    quiet: AtomicBool,
    bars: MultiProgress,
    /// `update` and `bisect` read a series many times, and what is odd about it needs saying once.
    warned: Mutex<HashSet<String>>,
}

static TERMINAL: LazyLock<Terminal> = LazyLock::new(Terminal::default);

/// Makes the terminal the library's sink. `quiet` hides progress; warnings and errors still show.
pub fn set_quiet(quiet: bool) {
    TERMINAL.quiet.store(quiet, Ordering::Relaxed);
    report::set_sink(&*TERMINAL);
}

/// Whether progress is drawn as bars, which takes a terminal.
pub fn shows_bars() -> bool {
    !TERMINAL.is_quiet() && std::io::stderr().is_terminal()
}

/// A result for programs, on standard output, byte for byte. A reader that has gone away is no error.
pub fn data(bytes: &[u8]) {
    if let Err(error) = std::io::stdout().write_all(bytes)
        && error.kind() != std::io::ErrorKind::BrokenPipe
    {
        TERMINAL.report(Event::Error(&format!("cannot write to standard output: {error}")));
        std::process::exit(1);
    }
}

/// Standard output, for a child to write to.
pub(super) fn output() -> std::io::Result<std::fs::File> {
    #[cfg(unix)]
    let owned = std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let owned = std::os::windows::io::AsHandle::as_handle(&std::io::stdout()).try_clone_to_owned();
    owned.map(Into::into)
}

/// JSON text and a line end. What JSON may hold raw, and a terminal would obey, is written as `\uXXXX`.
pub(super) fn json(text: &str) {
    let escaped = |c: char| if report::is_steering(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    let text = if text.contains(report::is_steering) { text.chars().map(escaped).collect() } else { text.to_owned() };
    data((text + "\n").as_bytes());
}

impl Terminal {
    fn line(&self, color: AnsiColor, label: &str, text: &str) {
        let style = Style::new().bold().fg_color(Some(color.into()));
        let line = format!("{style}{label}{style:#} {text}\n");
        // There is nowhere left to report a failure to write to standard error.
        let _ = self.bars.suspend(|| anstream::stderr().write_all(line.as_bytes()));
    }
}

impl Sink for Terminal {
    fn report(&self, event: Event<'_>) {
        match event {
            Event::Step(..) if self.is_quiet() => {}
            Event::Step(verb, text) => self.line(AnsiColor::Green, verb, text),
            Event::Warning(text) if self.warned.lock().is_ok_and(|mut warned| !warned.insert(text.into())) => {}
            Event::Warning(text) => self.line(AnsiColor::Yellow, "warning:", text),
            Event::Error(text) => self.line(AnsiColor::Red, "error:", text),
            Event::Result(text) => data(format!("{text}\n").as_bytes()),
        }
    }

    fn progress(&self, what: &str, measure: Measure) -> ProgressBar {
        if !shows_bars() {
            return ProgressBar::hidden();
        }
        let (bar, template) = match measure {
            Measure::Bytes(Some(length)) => {
                (ProgressBar::new(length), "{msg} [{bar:30}] {bytes}/{total_bytes} {bytes_per_sec}")
            }
            Measure::Bytes(None) => (ProgressBar::no_length(), "{msg} {bytes} {bytes_per_sec}"),
            Measure::Time => (ProgressBar::no_length(), "{spinner} {msg} {elapsed}"),
        };
        let style = ProgressStyle::with_template(template).expect("the templates are constants").progress_chars("=> ");
        let bar = self.bars.add(bar.with_style(style).with_message(what.to_owned()));
        bar.enable_steady_tick(Duration::from_millis(200));
        bar
    }

    fn is_quiet(&self) -> bool {
        self.quiet.load(Ordering::Relaxed)
    }
}
