//! Failures as the user sees them: what went wrong, its causes, and what to do next.

/// An error that carries a hint, or that is the user's to mend in the command line or the manifest.
///
/// It works both as a root cause and as an `anyhow` context.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    message: String,
    hint: Option<String>,
    usage: bool,
}

/// The work or a check failed: exit status 1.
pub fn fail(message: impl Into<String>) -> Failure {
    Failure { message: message.into(), hint: None, usage: false }
}

/// The command line or the manifest is wrong: exit status 2.
pub fn usage(message: impl Into<String>) -> Failure {
    Failure { usage: true, ..fail(message) }
}

impl Failure {
    /// Says what to do next.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Without the lines after the message's first.
    pub(crate) fn headline(self) -> Self {
        Self { message: self.message.lines().next().unwrap_or_default().to_owned(), ..self }
    }

    /// Hints at the nearest of `known`, or else lists them.
    pub fn suggest<'a>(self, given: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        self.hint(suggestion(given, known))
    }
}

/// "did you mean …?" for the nearest of `known`, or else their list.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let given = given.to_lowercase();
    let likeness = |name: &str| match strsim::damerau_levenshtein(&given, name) {
        0 | 1 => 1.0,
        _ => strsim::jaro_winkler(&given, name),
    };
    match known.iter().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, name)) if likeness > 0.78 => format!("did you mean `{name}`?"),
        Some(_) => format!("the choices are `{}`", known.join("`, `")),
        None => "none is declared".to_owned(),
    }
}

/// The text after `error: `: the message, its causes indented, then the hint.
pub fn describe(error: &anyhow::Error) -> String {
    let mut text = error.to_string();
    for cause in error.chain().skip(1) {
        for line in cause.to_string().lines() {
            text.push_str("\n  ");
            text.push_str(line);
        }
    }
    if let Some(hint) = error.downcast_ref::<Failure>().and_then(|failure| failure.hint.as_ref()) {
        text.push_str("\nhint: ");
        text.push_str(hint);
    }
    text
}

/// The process's exit status for this error.
pub fn exit_status(error: &anyhow::Error) -> u8 {
    if error.downcast_ref::<Failure>().is_some_and(|failure| failure.usage) { 2 } else { 1 }
}
