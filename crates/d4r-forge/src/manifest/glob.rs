//! Globs as a shell has them: `*`, `?` and `[…]` stay within one name, and none matches a leading dot.

use globset::{GlobBuilder, GlobMatcher};

/// Whether `text` has a wildcard.
pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// A glob for one name.
pub struct NameGlob {
    matcher: GlobMatcher,
    sees_hidden: bool,
}

impl NameGlob {
    /// `None` unless `text` has a wildcard and is a glob.
    pub fn new(text: &str) -> Option<Self> {
        let glob = is_pattern(text).then(|| GlobBuilder::new(text).backslash_escape(false).build().ok())??;
        Some(Self { matcher: glob.compile_matcher(), sees_hidden: text.starts_with('.') })
    }

    /// Whether it matches this name.
    pub fn matches(&self, name: &str) -> bool {
        (self.sees_hidden || !name.starts_with('.')) && self.matcher.is_match(name)
    }
}
