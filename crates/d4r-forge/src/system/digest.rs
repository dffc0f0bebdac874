//! SHA-256 values, and the fingerprints that decide what is stale and say why.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sha2::Digest;

/// A SHA-256 value. It is written in lower-case hex and read in either case.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Sha256([u8; 32]);

impl Sha256 {
    /// The hash of `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(sha2::Sha256::digest(bytes).into())
    }

    /// The hash of a file, which is streamed.
    pub fn of_file(path: &Path) -> Result<Self> {
        let hash = fs::File::open(path).and_then(|file| Self::copy(file, io::sink()));
        Ok(hash.with_context(|| format!("cannot read {}", path.display()))?.0)
    }

    /// Copies `from` to `to`, and gives the hash and the size of what passed.
    pub fn copy(mut from: impl Read, mut to: impl Write) -> io::Result<(Self, u64)> {
        let (mut hasher, mut size) = (sha2::Sha256::new(), 0);
        let mut buffer = vec![0; 64 << 10];
        loop {
            match from.read(&mut buffer) {
                Ok(0) => return Ok((Self(hasher.finalize().into()), size)),
                Ok(n) => {
                    hasher.update(&buffer[..n]);
                    to.write_all(&buffer[..n])?;
                    size += n as u64;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}

impl std::str::FromStr for Sha256 {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

impl TryFrom<String> for Sha256 {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Sha256> for String {
    fn from(hash: Sha256) -> Self {
        hex::encode(hash.0)
    }
}

impl fmt::Display for Sha256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Sha256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// All that a result depends on, as named facets such as `tool cc` or `patch 0001-x.patch`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<String, String>);

impl Fingerprint {
    /// Sets a facet. Its name is shown to the user when it changes; its value is not.
    pub fn set(&mut self, facet: impl Into<String>, value: impl ToString) {
        self.0.insert(facet.into(), value.to_string());
    }

    /// Takes over the facets of `other`, each named `<facet> of <owner>`.
    pub fn include(&mut self, owner: &str, other: &Self) {
        self.0.extend(other.0.iter().map(|(facet, value)| (format!("{facet} of {owner}"), value.clone())));
    }

    /// One hash for all facets.
    pub fn key(&self) -> Sha256 {
        Sha256::of(serde_json::to_vec(&self.0).expect("a map of strings is JSON"))
    }

    /// How this differs from `earlier`, in words.
    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        let changed = self.0.iter().filter_map(|(facet, value)| match earlier.0.get(facet) {
            None => Some(format!("{facet} is new")),
            Some(old) => (old != value).then(|| format!("{facet} changed")),
        });
        let gone = earlier.0.keys().filter(|facet| !self.0.contains_key(*facet));
        changed.chain(gone.map(|facet| format!("{facet} is gone"))).collect()
    }
}
