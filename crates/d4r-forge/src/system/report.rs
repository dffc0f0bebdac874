//! Everything that is written to the terminal. Results go to standard output, progress and errors to standard error.
//!
//! Text from upstreams passes through here, so control characters are shown as escapes and never interpreted.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

static QUIET: AtomicBool = AtomicBool::new(false);
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Hides progress; warnings and errors still show.
pub fn set_quiet(quiet: bool) {
    QUIET.store(quiet, Ordering::Relaxed);
}

/// Whether progress is hidden.
pub fn is_quiet() -> bool {
    QUIET.load(Ordering::Relaxed)
}

/// `text` with its control characters escaped, line feeds and tabs aside.
pub fn plain(text: &str) -> Cow<'_, str> {
    let hidden = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(hidden) {
        return text.into();
    }
    text.chars().map(|c| if hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

fn line(color: AnsiColor, label: &str, text: impl Display) {
    let style = Style::new().bold().fg_color(Some(color.into()));
    let line = format!("{style}{label}{style:#} {}\n", plain(&text.to_string()));
    // There is nowhere left to report a failure to write to standard error.
    let _ = BARS.suspend(|| anstream::stderr().write_all(line.as_bytes()));
}

/// One line of progress, such as `prepared zluda`.
pub fn step(verb: &str, text: impl Display) {
    if !QUIET.load(Ordering::Relaxed) {
        line(AnsiColor::Green, verb, text);
    }
}

/// Something that the user should know, and that does not stop the work.
pub fn warn(text: impl Display) {
    line(AnsiColor::Yellow, "warning:", text);
}

/// Why the work stopped.
pub fn error(error: &anyhow::Error) {
    line(AnsiColor::Red, "error:", crate::error::describe(error));
}

/// A result for people, on standard output.
pub fn result(text: impl Display) {
    data(format!("{}\n", plain(&text.to_string())).as_bytes());
}

/// A result for programs, on standard output, byte for byte. A reader that has gone away is no error.
pub fn data(bytes: &[u8]) {
    if let Err(error) = std::io::stdout().write_all(bytes)
        && error.kind() != std::io::ErrorKind::BrokenPipe
    {
        line(AnsiColor::Red, "error:", format_args!("cannot write to standard output: {error}"));
        std::process::exit(1);
    }
}

/// Whether progress is drawn as bars, which takes a terminal.
pub fn shows_bars() -> bool {
    !QUIET.load(Ordering::Relaxed) && std::io::stderr().is_terminal()
}

fn bar(message: String, length: Option<u64>, template: &str) -> ProgressBar {
    if !shows_bars() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(template).expect("the templates are constants").progress_chars("=> ");
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    let bar = BARS.add(bar.with_style(style).with_message(plain(&message).into_owned()));
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

/// A bar that counts bytes. It vanishes when dropped.
pub fn byte_bar(message: String, length: Option<u64>) -> ProgressBar {
    let template = match length {
        Some(_) => "{msg} [{bar:30}] {bytes}/{total_bytes} {bytes_per_sec}",
        None => "{msg} {bytes} {bytes_per_sec}",
    };
    bar(message, length, template)
}

/// A spinner for work of unknown length. It vanishes when dropped.
pub fn spinner(message: String) -> ProgressBar {
    bar(message, None, "{spinner} {msg} {elapsed}")
}

/// `1 patch`, `2 patches`.
pub fn count(n: usize, noun: &str) -> String {
    match n {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") => format!("{n} {noun}es"),
        _ => format!("{n} {noun}s"),
    }
}

/// The first `most` items joined by `separator`, then how many more there are.
pub fn some_of(items: impl IntoIterator<Item = impl Display>, most: usize, separator: &str) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    shown.join(separator)
}
