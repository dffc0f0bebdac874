//! SPDX licence expressions, and whether they oblige a distributor to ship source.

use spdx::{Expression, ParseMode};

/// A licence, or a choice or combination of licences.
#[derive(Clone, Debug)]
pub struct License {
    /// The expression.
    pub expression: String,
    /// Whether every choice that it leaves includes the GPL, the LGPL or the AGPL.
    pub is_gpl: bool,
}

/// Old crates write `/` for `OR`, and `GPL-2.0+`.
const SYNTAX: ParseMode = ParseMode { allow_imprecise_license_names: false, ..ParseMode::LAX };

impl License {
    /// Reads what a project declares. Each identifier must be SPDX's, or start with `LicenseRef-`.
    pub fn declared(text: &str) -> Result<Self, spdx::ParseError> {
        // SPDX matches identifiers in any case.
        let known = |word: &str| {
            let licenses = spdx::identifiers::LICENSES.iter().map(|license| license.name);
            let mut names = licenses.chain(spdx::identifiers::EXCEPTIONS.iter().map(|exception| exception.name));
            let name = word.trim_end_matches(is_separator);
            names.find(|known| known.eq_ignore_ascii_case(name)).map_or(word.into(), |known| word.replace(name, known))
        };
        Self::read(&text.split_inclusive(is_separator).map(known).collect::<String>(), SYNTAX)
    }

    /// Reads what an upstream states. It is not ours to correct, so an unknown identifier counts by its name.
    pub fn parse(text: &str) -> Option<Self> {
        Self::declared(text).or_else(|_| Self::read(text, ParseMode { allow_unknown: true, ..SYNTAX })).ok()
    }

    fn read(text: &str, mode: ParseMode) -> Result<Self, spdx::ParseError> {
        let expression = text.replace('/', " OR ").split_whitespace().collect::<Vec<_>>().join(" ");
        let has_way_round = Expression::parse_mode(&expression, mode)?.evaluate(|term| {
            let name = term.license.to_string().to_ascii_uppercase();
            !["GPL", "LGPL", "AGPL"].iter().any(|family| name.trim_start_matches("LICENSEREF-").starts_with(family))
        });
        Ok(Self { expression, is_gpl: !has_way_round })
    }
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || "()/+".contains(c)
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

    #[test]
    fn a_declared_licence_must_be_spelt_as_spdx_lists_it() {
        for text in ["GLP-3.0", "MIT OR Apache-2", "GPLv3", "MIT WITH no-such-exception"] {
            assert!(License::declared(text).is_err(), "{text}");
        }
        let declared = License::declared("(gpl-3.0-ONLY AND LicenseRef-Own)").unwrap();
        assert_eq!((declared.expression.as_str(), declared.is_gpl), ("(GPL-3.0-only AND LicenseRef-Own)", true));
        assert!(License::parse("GPLv3").unwrap().is_gpl);
    }
}
