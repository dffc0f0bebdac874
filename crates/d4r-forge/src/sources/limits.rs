//! The manifest's `[limits]`, held against what a source takes, whether it is being fetched or is in the cache.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::manifest::Limits;
use crate::system::error::fail;

/// No archive is refused for its expansion before it has unpacked to this.
const FREE_EXPANSION_BYTES: u64 = 512 << 20;

/// What a source takes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Usage {
    /// The members of its archive.
    pub entries: u64,
    /// The size and the name of its largest file.
    pub largest: (u64, String),
    /// The bytes of all its archive's files.
    pub bytes: u64,
    /// The size of its archive.
    pub packed: u64,
}

/// Fails if `value` is past `limit`, which is the manifest's `key`.
pub fn within(value: u64, limit: u64, what: impl std::fmt::Display, key: &str) -> Result<()> {
    if value > limit {
        let hint = format!("raise `{key}` under [limits] if that is right");
        bail!(fail(format!("{what} than the limit of {limit}")).hint(hint));
    }
    Ok(())
}

impl Usage {
    /// Takes note of a file's size.
    pub fn see(&mut self, size: u64, name: impl std::fmt::Display) {
        if size > self.largest.0 {
            self.largest = (size, name.to_string());
        }
    }

    /// Fails at the first limit that is passed.
    pub fn check(&self, limits: &Limits) -> Result<()> {
        let (largest, name) = &self.largest;
        within(self.entries, limits.entries, "the archive has more entries", "entries")?;
        within(*largest, limits.file_bytes, format_args!("the file {name} has more bytes"), "file-bytes")?;
        within(self.packed, limits.total_bytes, "the archive has more bytes", "total-bytes")?;
        within(self.bytes, limits.total_bytes, "the archive unpacks to more bytes", "total-bytes")?;
        let most = FREE_EXPANSION_BYTES.max(self.packed.saturating_mul(limits.expansion));
        within(self.bytes, most, "for its size, the archive unpacks to more bytes", "expansion")
    }
}
