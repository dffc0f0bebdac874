//! Which module a kernel came from, and the list of those that a native kernel may replace.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// FNV-1a 64 of a module's text before any rewriting. It tells versions apart, and is no defence against a forger.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity(pub u64);

impl Identity {
    /// Trailing NULs do not count.
    pub fn of(text: &str) -> Self {
        Self::of_bytes(text.trim_end_matches('\0').as_bytes())
    }

    /// The same hash of all of these bytes, as patched ZLUDA answers it for the bitcode.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
        Self(bytes.iter().fold(0xCBF2_9CE4_8422_2325, step))
    }

    fn parse(digits: &str) -> Option<Self> {
        let well_formed = digits.len() == 16 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        u64::from_str_radix(digits, 16).ok().filter(|_| well_formed).map(Self)
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

/// A line of `d4r-kernels.txt` that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: expected a kernel's name and 16 hex digits")]
pub struct ListError {
    /// Counted from 1.
    pub line: usize,
}

/// `d4r-kernels.txt`: lines of `NAME HASH`. It displays as that file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct KernelList(BTreeMap<String, BTreeSet<Identity>>);

impl KernelList {
    /// The list's name, in the folder of the code objects.
    pub const FILE_NAME: &str = "d4r-kernels.txt";

    /// Reads a list. `#` starts a comment.
    pub fn parse(text: &str) -> Result<Self, ListError> {
        let mut list = Self::default();
        for (index, line) in text.trim_start_matches('\u{FEFF}').lines().enumerate() {
            let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
            match (words.next(), words.next().and_then(Identity::parse), words.next()) {
                (None, ..) => {}
                (Some(name), Some(identity), None) => list.insert(name, identity),
                _ => return Err(ListError { line: index + 1 }),
            }
        }
        Ok(list)
    }

    /// Lets `kernel` be replaced where its module has this identity.
    pub fn insert(&mut self, kernel: &str, identity: Identity) {
        self.0.entry(kernel.into()).or_default().insert(identity);
    }

    /// Whether `kernel` may be replaced in the module with this identity.
    pub fn allows(&self, kernel: &str, identity: Identity) -> bool {
        self.0.get(kernel).is_some_and(|identities| identities.contains(&identity))
    }

    /// Whether `kernel` has any line.
    pub fn names(&self, kernel: &str) -> bool {
        self.0.contains_key(kernel)
    }

    /// The lines, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Identity)> {
        self.0.iter().flat_map(|(name, identities)| identities.iter().map(|&identity| (name.as_str(), identity)))
    }
}

impl fmt::Display for KernelList {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "# d4r-kernels, format 1: a kernel's name, then the identity of its module.")?;
        self.iter().try_for_each(|(name, identity)| writeln!(formatter, "{name} {identity}"))
    }
}
