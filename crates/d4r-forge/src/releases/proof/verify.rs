//! `verify`: holds a dist's files against its two lists, `dist.json` and `SHA256SUMS`, and those against each other.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::contents::{Contents, Found};
use crate::builds::layout::{RECORD, SUMS};
use crate::releases::dist;
use crate::system::digest::Sha256;

/// The lines of a list of hashes that can be read.
fn parse_sums(bytes: &[u8]) -> BTreeMap<String, Sha256> {
    let entry = |line: &str| Some((line.get(66..)?.to_owned(), line.get(..64)?.parse().ok()?));
    String::from_utf8_lossy(bytes).lines().filter_map(entry).collect()
}

/// A line for each file that is changed, missing or extra.
pub fn verify(contents: &Contents) -> Result<Vec<String>> {
    let listed = contents.document(SUMS).map(parse_sums).unwrap_or_default();
    let record_hash = contents.document(RECORD).map(Sha256::of);
    // Each list vouches for the other: the sums hold the record's hash, and the record says what the sums must be.
    let mut expected = match listed.get(RECORD) {
        Some(hash) if record_hash != Some(*hash) => listed,
        _ => {
            let mut hashes = contents.record()?.hashes();
            hashes.extend(record_hash.map(|hash| (RECORD.to_owned(), hash)));
            hashes
        }
    };
    expected.insert(SUMS.into(), Sha256::of(crate::builds::layout::sums_text(&expected)));

    let mut findings = Vec::new();
    for (path, hash) in &expected {
        findings.extend(match contents.files.get(path) {
            None => Some(format!("missing: {path}")),
            Some(Found::Other(what)) => Some(format!("changed: {path} ({what})")),
            Some(Found::File { sha256, .. }) => (sha256 != hash).then(|| format!("changed: {path}")),
        });
    }
    findings.extend(
        contents.files.keys().filter(|path| !expected.contains_key(*path)).map(|path| format!("extra: {path}")),
    );
    if findings.is_empty() {
        contents.record()?;
        findings.extend(against_published_hash(&contents.path)?);
    }
    Ok(findings)
}

/// Holds an archive against the release's list of hashes, if that lies beside it. This covers its framing too.
fn against_published_hash(archive: &Path) -> Result<Option<String>> {
    let name = archive.file_name().unwrap_or_default().to_string_lossy();
    let stem = [dist::ZIP, dist::TARBALL].iter().find_map(|ending| name.strip_suffix(ending));
    let Some(list) = stem.filter(|_| archive.is_file()).map(|stem| format!("{stem}{}", dist::HASHES)) else {
        return Ok(None);
    };
    Ok(match parse_sums(&std::fs::read(archive.with_file_name(&list)).unwrap_or_default()).get(&*name) {
        Some(hash) if *hash != Sha256::of_file(archive)? => Some(format!("changed: {name} (it is not as {list} says)")),
        _ => None,
    })
}
