//! What the library has to say. It goes to the one [`Sink`] of the process, and without one, nowhere.
//!
//! Text from upstreams passes through here, so whatever could steer a terminal or reorder a line arrives escaped.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::OnceLock;

use indicatif::ProgressBar;

/// One thing that the library says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Progress: a verb such as `prepared`, and the rest of the line.
    Step(&'a str, &'a str),
    /// Something that the user should know, and that does not stop the work.
    Warning(&'a str),
    /// Why a part of the work stopped.
    Error(&'a str),
    /// What the user asked for.
    Result(&'a str),
}

/// How far long work has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// In bytes, of this many if that is known.
    Bytes(Option<u64>),
    /// Only by the time that has passed.
    Time,
}

/// Where reports go. Any thread may call it.
pub trait Sink: Sync {
    /// Takes one event.
    fn report(&self, event: Event<'_>);

    /// A bar for the library to advance, and to drop when the work ends.
    fn progress(&self, _what: &str, _measure: Measure) -> ProgressBar {
        ProgressBar::hidden()
    }

    /// Whether steps are dropped. A forge that this one starts is told the same.
    fn is_quiet(&self) -> bool {
        false
    }
}

static SINK: OnceLock<&'static dyn Sink> = OnceLock::new();

/// Supplies the sink. Only the first call of a process counts.
pub fn set_sink(sink: &'static dyn Sink) {
    SINK.get_or_init(|| sink);
}

/// Whether progress is hidden.
pub fn is_quiet() -> bool {
    SINK.get().is_some_and(|sink| sink.is_quiet())
}

/// Whether `c` steers a terminal, or changes the order or the lines in which text is shown.
pub fn is_steering(c: char) -> bool {
    let is_bidirectional = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2066}'..='\u{2069}');
    (c.is_control() && c != '\n' && c != '\t') || is_bidirectional || matches!(c, '\u{2028}'..='\u{202e}')
}

/// `text` with its control and bidirectional characters escaped, line feeds and tabs aside.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_steering) {
        return text.into();
    }
    text.chars().map(|c| if is_steering(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

fn send(text: impl Display, report: impl FnOnce(&dyn Sink, &str)) {
    if let Some(sink) = SINK.get() {
        report(*sink, &plain(&text.to_string()));
    }
}

/// One line of progress, such as `prepared zluda`.
pub fn step(verb: &str, text: impl Display) {
    send(text, |sink, text| sink.report(Event::Step(verb, text)));
}

/// Something that the user should know, and that does not stop the work.
pub fn warn(text: impl Display) {
    send(text, |sink, text| sink.report(Event::Warning(text)));
}

/// Why the work stopped.
pub fn error(error: &anyhow::Error) {
    send(super::error::describe(error), |sink, text| sink.report(Event::Error(text)));
}

/// A result for people.
pub fn result(text: impl Display) {
    send(text, |sink, text| sink.report(Event::Result(text)));
}

fn progress(what: &str, measure: Measure) -> ProgressBar {
    SINK.get().map_or_else(ProgressBar::hidden, |sink| sink.progress(&plain(what), measure))
}

/// A bar that counts bytes. It vanishes when dropped.
pub fn byte_bar(message: String, length: Option<u64>) -> ProgressBar {
    progress(&message, Measure::Bytes(length))
}

/// A spinner for work of unknown length. It vanishes when dropped.
pub fn spinner(message: String) -> ProgressBar {
    progress(&message, Measure::Time)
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
