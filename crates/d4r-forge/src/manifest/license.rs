//! SPDX licence expressions, read just far enough to tell whether they oblige a distributor to ship source.

use std::iter::Peekable;
use std::str::SplitWhitespace;

/// A licence, or a choice or combination of licences.
#[derive(Clone, Debug)]
pub struct License {
    /// The expression.
    pub expression: String,
    /// Whether every choice that it leaves includes the GPL, the LGPL or the AGPL.
    pub is_gpl: bool,
}

type Words<'a> = Peekable<SplitWhitespace<'a>>;

impl License {
    /// Reads an expression. As in old crates, `/` stands for `OR`. Identifiers are not looked up.
    pub fn parse(text: &str) -> Option<Self> {
        let expression = text.replace('/', " OR ").split_whitespace().collect::<Vec<_>>().join(" ");
        let spaced = expression.replace('(', " ( ").replace(')', " ) ");
        let mut words = spaced.split_whitespace().peekable();
        let is_gpl = choice(&mut words)?;
        words.next().is_none().then_some(Self { expression, is_gpl })
    }
}

fn choice(words: &mut Words<'_>) -> Option<bool> {
    let mut is_gpl = combination(words)?;
    while words.next_if_eq(&"OR").is_some() {
        is_gpl &= combination(words)?;
    }
    Some(is_gpl)
}

fn combination(words: &mut Words<'_>) -> Option<bool> {
    let mut is_gpl = single(words)?;
    while words.next_if_eq(&"AND").is_some() {
        is_gpl |= single(words)?;
    }
    Some(is_gpl)
}

fn single(words: &mut Words<'_>) -> Option<bool> {
    if words.next_if_eq(&"(").is_some() {
        return choice(words).filter(|_| words.next() == Some(")"));
    }
    let name = identifier(words)?.to_ascii_uppercase();
    if words.next_if_eq(&"WITH").is_some() {
        identifier(words)?;
    }
    Some(["GPL", "LGPL", "AGPL"].iter().any(|family| name.starts_with(family)))
}

fn identifier<'a>(words: &mut Words<'a>) -> Option<&'a str> {
    let is_name = |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-.+:".contains(c));
    words.next().filter(is_name).filter(|word| !["OR", "AND", "WITH"].contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_licence_without_a_way_round_the_gpl_needs_source() {
        let is_gpl = |text| License::parse(text).map(|license| license.is_gpl);
        for text in ["GPL-3.0-only", "LGPL-2.1+", "MIT AND (GPL-2.0 OR AGPL-3.0)", "GPL-2.0 WITH Bison-exception-2.2"] {
            assert_eq!(is_gpl(text), Some(true), "{text}");
        }
        for text in ["MIT", "MIT/Apache-2.0", "MIT OR Apache-2.0 OR LGPL-2.1-or-later", "GPL-2.0 AND ISC OR MIT"] {
            assert_eq!(is_gpl(text), Some(false), "{text}");
        }
        for text in ["", "MIT OR", "(MIT", "the GPL", "MIT, ISC"] {
            assert_eq!(is_gpl(text), None, "{text}");
        }
    }
}
