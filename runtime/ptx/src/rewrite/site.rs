//! What a rule works with.

use super::{Library, Options};
use crate::syntax::Scopes;

/// The place of one instruction in the output.
pub(super) struct Site<'a> {
    pub out: String,
    pub options: Options,
    pub library: Library,
    pub scopes: Scopes<'a>,
}

/// Unless it is `Replaced`, what the rule wrote is taken back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    /// Stock ZLUDA has this form.
    Kept,
    Replaced,
    /// Stock ZLUDA lacks it, and so do we.
    Rejected,
}

/// A rule's body gives `None` for operands that it has no rewrite for.
impl From<Option<()>> for Outcome {
    fn from(written: Option<()>) -> Self {
        if written.is_some() { Self::Replaced } else { Self::Rejected }
    }
}

/// Appends formatted text. Writing to a string cannot fail.
macro_rules! emit {
    ($site:expr, $($format:tt)*) => {{
        _ = std::fmt::Write::write_fmt(&mut $site.out, format_args!($($format)*));
    }};
}
pub(super) use emit;

impl Site<'_> {
    /// Appends PTX in which `#0` to `#9` stand for `operands`, and `%_` for the start of our own registers' names.
    /// Each line is one statement; its indentation does not count.
    #[inline]
    pub fn write(&mut self, template: &Template, operands: &[&str]) {
        for (text, operand) in template.0.iter() {
            self.out += text;
            if let Some(index) = operand {
                self.out += operands[*index];
            }
        }
    }
}

/// Pieces of text, each followed by an operand's index.
pub(super) struct Template(Vec<(String, Option<usize>)>);

impl Template {
    pub fn new(source: &str) -> Self {
        let lines = source.lines().map(str::trim).filter(|line| !line.is_empty());
        let text = lines.flat_map(|line| ["\n\t", line]).collect::<String>().replace("%_", "%d4r_");
        let (mut pieces, mut rest) = (Vec::new(), text.as_str());
        while let Some((before, after)) = rest.split_once('#') {
            pieces.push((before.into(), Some(usize::from(after.as_bytes()[0] - b'0'))));
            rest = &after[1..];
        }
        pieces.push((rest.into(), None));
        Self(pieces)
    }
}

/// `ptx!(site, "mov.b32 #0, %_x;", destination)` appends a template, which is prepared on first use.
macro_rules! ptx {
    ($site:expr, $source:literal $(, $operand:expr)* $(,)?) => {{
        use $crate::rewrite::site::Template;
        static TEMPLATE: std::sync::LazyLock<Template> = std::sync::LazyLock::new(|| Template::new($source));
        $site.write(&TEMPLATE, &[$($operand),*])
    }};
}
pub(super) use ptx;
