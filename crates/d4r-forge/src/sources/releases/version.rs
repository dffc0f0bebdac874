//! The order of tags and file names as versions. Upstreams number in many ways, so this is wider than SemVer.

/// Words that put a version before the one without them, earliest first.
const EARLY: [&str; 14] =
    ["dev", "nightly", "snapshot", "canary", "next", "test", "a", "alpha", "b", "beta", "m", "pre", "preview", "rc"];
/// Words that do not, even after a hyphen, where SemVer takes every word for a pre-release's.
const LATE: [&str; 13] =
    ["final", "fix", "ga", "hotfix", "lts", "p", "patch", "pl", "post", "r", "release", "rev", "stable"];
/// Debian's words for a tarball from which it has taken files.
const REPACKED: [&str; 3] = ["dfsg", "ds", "repack"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    /// With its place in [`EARLY`].
    Early(Option<usize>, String),
    End,
    Word(String),
    /// Its count of digits comes first, so that it may have any.
    Number(usize, String),
}

/// A version, ordered: `1.9`, `1.10-rc1`, `1.10`, `1.10p1`, `1.10.1`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(Vec<Part>);

/// A tag's stem and its version: `libssh2-` and `1.9`. `None` if it has no digit.
pub fn split(tag: &str) -> Option<(&str, &str)> {
    let is_digit = |c: char| c.is_ascii_digit();
    let separator = if tag.contains('.') { '.' } else { '_' };
    let starts = |at: &usize| {
        let (before, after) = (&tag[..*at], tag[*at..].trim_start_matches(is_digit));
        let before = before.strip_suffix(['v', 'V']).unwrap_or(before);
        !before.ends_with(char::is_alphanumeric)
            || after.strip_prefix(separator).is_some_and(|it| it.starts_with(is_digit))
    };
    let mut digits = tag.match_indices(is_digit).map(|(at, _)| at);
    Some(tag.split_at(digits.clone().find(starts).or(digits.next())?))
}

/// A stem without what merely leads over to the number: `lib` for `lib-v`, and nothing for `v`.
pub fn family(stem: &str) -> &str {
    let leads_over = |it: &&str| !it.ends_with(char::is_alphanumeric);
    stem.strip_suffix(['v', 'V']).filter(leads_over).unwrap_or(stem).trim_end_matches(|c: char| !c.is_alphanumeric())
}

/// Whether a version from a file's name ends in a word that makes it another file of that release, as `1.2.doc` and
/// `1.2-win64` do. Words that `pinned` has too do not.
pub(super) fn names_other_file(version: &str, pinned: &str) -> bool {
    let words = |text: &str| {
        let parts = text.split(['.', '-', '_']).map(|part| part.chars().take_while(char::is_ascii_alphabetic));
        Vec::from_iter(parts.map(|word| String::from_iter(word).to_ascii_lowercase()).filter(|word| !word.is_empty()))
    };
    let (usual, is_known) = (words(pinned), |word: &str| [&EARLY[..], &LATE, &REPACKED].concat().contains(&word));
    words(version).iter().any(|word| !is_known(word) && !usual.contains(word))
}

impl Version {
    /// The version of a tag, whatever its stem.
    pub fn of(tag: &str) -> Option<Self> {
        let text = split(tag)?.1.to_ascii_lowercase();
        let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
        let runs: Vec<&[u8]> = text.as_bytes().chunk_by(|a, b| kind(a) == kind(b)).collect();
        let mut parts = Vec::new();
        for (at, run) in runs.iter().enumerate().filter(|(_, run)| run[0].is_ascii_alphanumeric()) {
            let word = String::from_utf8_lossy(run);
            if run[0].is_ascii_digit() {
                let digits = word.trim_start_matches('0');
                parts.push(Part::Number(digits.len(), digits.to_owned()));
                continue;
            }
            // Python's 1.0a1 comes before 1.0, and OpenSSL's 1.1.1a after 1.1.1.
            let is_numbered = runs.get(at + 1).is_some_and(|next| next[0].is_ascii_digit());
            let rank = EARLY.iter().position(|early| *early == word).filter(|_| word.len() > 1 || is_numbered);
            let is_early = match runs[at - 1] {
                b"~" => true,
                b"+" => false,
                b"-" => !LATE.contains(&&*word),
                _ => rank.is_some(),
            };
            trim_zeros(&mut parts);
            parts.push(if is_early { Part::Early(rank, word.into()) } else { Part::Word(word.into()) });
        }
        trim_zeros(&mut parts);
        parts.push(Part::End);
        Some(Self(parts))
    }

    /// Whether it is a release candidate, a beta or the like.
    pub fn is_pre_release(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Early(..)))
    }
}

/// Makes 1.0 the same as 1.0.0.
fn trim_zeros(parts: &mut Vec<Part>) {
    while matches!(parts[..], [.., Part::Number(..), Part::Number(0, _)]) {
        parts.pop();
    }
}

/// Whether a tag is a pre-release's by its version, or by its stem as in `nightly-2026.1`.
pub fn is_pre_release(tag: &str) -> bool {
    let stem = split(tag).map_or("", |(stem, _)| stem).to_ascii_lowercase();
    stem.split(|c: char| !c.is_alphabetic()).any(is_early_word)
        || Version::of(tag).is_some_and(|it| it.is_pre_release())
}

/// Whether this word alone marks a pre-release.
pub(super) fn is_early_word(word: &str) -> bool {
    word.len() > 1 && EARLY.contains(&word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_numberings_are_in_order() {
        for tags in [
            "v0.9 v1.0.0-alpha v1.0.0-alpha.1 v1.0.0-beta.2 v1.0.0-beta.11 v1.0-rc1 v1.0 v1.0.1 v1.9 v1.10 v2 v10",
            "3.12.0.dev1 3.12.0a7 3.12.0b1 3.12.0rc2 3.12.0 3.12.0.post1 3.12.1",
            "OpenSSL_1_1_1-pre9 OpenSSL_1_1_1 OpenSSL_1_1_1a OpenSSL_1_1_1b OpenSSL_1_1_1za openssl-3.0.0",
            "V_9_2_P1 V_9_9_P2 V_10_0_P1",
            "libssh2-1.9.0 libssh2-1.10.0",
            "1.2~rc1 1.2 1.2+dfsg 1.2+dfsg2 1.2.13.dfsg 1.3.dfsg+really1.3.1",
            "7.1.1 7.1.1-9 7.1.1-21",
            "2024a 2024b 2025a 99999999999999999999999",
        ] {
            let versions: Vec<_> = tags.split(' ').map(|tag| Version::of(tag).unwrap()).collect();
            assert!(versions.is_sorted_by(|a, b| a < b), "{tags}");
        }
        assert_eq!(Version::of("v1.0"), Version::of("up-1.00.0"));
        assert_eq!(Version::of("latest"), None);
    }

    #[test]
    fn pre_releases_are_told_from_patch_levels() {
        for tag in ["v2.0-rc1", "v2.0.RC1", "2.0b1", "v6-preview.12", "1.0.0-x.7", "2.0~exp", "nightly-2026.1"] {
            assert!(is_pre_release(tag), "{tag}");
        }
        for tag in ["v2.0", "1.1.1b", "9.2p1", "3.0pl1", "v5.6-stable", "1.0+dfsg", "7.1-2", "rocm-7.2.0", "1.0.Final"]
        {
            assert!(!is_pre_release(tag), "{tag}");
        }
    }
}
