//! Manifest errors, shown at their line.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use toml::Spanned;

use crate::manifest::MANIFEST;
use crate::system::error::{Failure, suggestion, usage};

/// Other tools' words for our keys.
const SYNONYMS: [(&str, &str); 12] = [
    ("branch", "track"),
    ("checksum", "sha256"),
    ("cmd", "run"),
    ("command", "run"),
    ("commit", "rev"),
    ("depends", "needs"),
    ("deps", "needs"),
    ("hash", "sha256"),
    ("ref", "rev"),
    ("repo", "git"),
    ("repository", "git"),
    ("type", "kind"),
];

/// What is wrong, and where.
pub struct Problem {
    span: Range<usize>,
    message: String,
    hint: Option<String>,
}

/// The result of a check.
pub type Checked<T> = Result<T, Problem>;

impl Problem {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), hint: None }
    }

    pub fn at<T>(value: &Spanned<T>, message: impl Into<String>) -> Self {
        Self::new(value.span(), message)
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn render(self, text: &str) -> Failure {
        // The snippet shows a CR as a symbol; a space keeps every offset.
        let text = text.replace("\r\n", " \n");
        let span = text.floor_char_boundary(self.span.start)..text.ceil_char_boundary(self.span.end);
        let snippet = Snippet::source(&text).path(MANIFEST).annotation(AnnotationKind::Primary.span(span));
        let report = Renderer::plain().render(&[Level::ERROR.no_name().primary_title(&self.message).element(snippet)]);
        match self.hint {
            Some(hint) => usage(report).hint(hint),
            None => usage(report),
        }
    }
}

impl From<toml::de::Error> for Problem {
    /// Serde lists the names that it knows in backticks, after the one that it does not.
    fn from(error: toml::de::Error) -> Self {
        let (span, message) = (error.span().unwrap_or(0..0), error.message());
        let mut names = message.split('`').skip(1).step_by(2);
        let noun = match message.split(" `").next() {
            Some("unknown field") => "key",
            Some("unknown variant") => "value",
            _ => return Self::new(span, message.replace("missing field", "missing key")),
        };
        let given = names.next().unwrap_or_default();
        let known: Vec<&str> = names.collect();
        let synonym = SYNONYMS.iter().find(|(other, ours)| *other == given && known.contains(ours));
        let hint = suggestion(synonym.map_or(given, |(_, ours)| ours), known);
        Self::new(span, format!("unknown {noun} `{given}`")).hint(hint)
    }
}
