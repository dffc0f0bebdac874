//! `dist/PROFILE/`: the components' outputs, their hashes, and the record of how they were made.

mod record;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

pub use self::record::{
    ComponentRecord, DistRecord, FileRecord, InputRecord, PinRecord, ReleaseRecord, SourceRecord, crate_url,
};
use crate::builds::{Built, Output, Sources};
use crate::manifest::Profile;
pub use crate::manifest::reserved::{LICENSES, RECORD, SBOM, SUMS, check_path};
use crate::project::Project;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At, Stat};
use crate::system::report;

/// Hashes, as `sha256sum` prints them.
pub fn sums_text(hashes: &BTreeMap<String, Sha256>) -> String {
    hashes.iter().map(|(path, hash)| format!("{hash}  {path}\n")).collect()
}

/// How a dist's files looked when they were laid out.
type Stamp = BTreeMap<String, Stat>;

fn stamp_path(project: &Project, profile: &Profile) -> PathBuf {
    project.build("state/dists").join(format!("{}.json", profile.name))
}

fn stamp(folder: &Path) -> Result<Stamp> {
    let entry = |file: &PathBuf| {
        let name = String::from_utf8_lossy(&disk::relative(folder, file)).into_owned();
        Ok((name, Stat::of(&file.symlink_metadata().at("inspect", file)?)))
    };
    disk::files_below(folder)?.iter().map(entry).collect()
}

/// The record of the dist in `folder`.
pub fn read_record(folder: &Path) -> Result<DistRecord> {
    let path = folder.join(RECORD);
    DistRecord::parse(&std::fs::read(&path).at("read", &path)?)
        .with_context(|| format!("cannot read {}", path.display()))
}

/// Puts a release's documents, record and sums into `dist/PROFILE/`, so that it holds just what the archives do.
pub fn complete(project: &Project, profile: &Profile, files: &BTreeMap<&str, Vec<u8>>) -> Result<()> {
    let folder = project.dist(&profile.name);
    if !files.contains_key(LICENSES) {
        disk::remove(&folder.join(LICENSES))?;
    }
    files.iter().try_for_each(|(name, bytes)| disk::write(&folder.join(name), bytes))?;
    disk::write_json(&stamp_path(project, profile), &stamp(&folder)?)
}

/// Whether `dist/PROFILE/` holds what `record` says, and nothing has touched it since.
pub fn is_current(project: &Project, profile: &Profile, record: &DistRecord) -> bool {
    let folder = project.dist(&profile.name);
    read_record(&folder).is_ok_and(|found| DistRecord { release: None, ..found }.to_bytes() == record.to_bytes())
        && stamp(&folder).is_ok_and(|now| disk::read_json(&stamp_path(project, profile)) == Some(now))
}

/// Lays out the dist beside the old one, and swaps the two when it is complete.
pub fn lay_out(project: &Project, profile: &Profile, sources: &Sources, built: &BTreeMap<String, Built>) -> Result<()> {
    let record = DistRecord::new(project, profile, sources, built)?;
    let folder = project.dist(&profile.name);
    let summary = format!("{} ({})", project.show(&folder), report::count(record.files.len(), "file"));
    if is_current(project, profile, &record) {
        report::step("up to date:", summary);
        return Ok(());
    }
    let staged = project.dist(&format!(".{}.part", profile.name));
    disk::remove(&staged)?;
    fill(&staged, &record, built).inspect_err(|_| drop(disk::remove(&staged)))?;
    disk::replace_folder(&staged, &folder)?;
    disk::write_json(&stamp_path(project, profile), &stamp(&folder)?)?;
    report::step("laid out", summary);
    Ok(())
}

fn fill(folder: &Path, record: &DistRecord, built: &BTreeMap<String, Built>) -> Result<()> {
    let mut paths = BTreeSet::new();
    for file in &record.files {
        if !paths.insert(&file.path) {
            let owners = record.files.iter().filter(|other| other.path == file.path).map(|other| &other.component);
            bail!("{} both write {}", report::some_of(owners, 2, " and "), file.path);
        }
    }
    record.files.par_iter().try_for_each(|file| {
        let cached = built[&file.component].folder().join(&file.path);
        let copied = Output::copy(&cached, &folder.join(&file.path), file.executable)?;
        ensure!(copied.sha256 == file.sha256, "{} has changed in the cache; build again", cached.display());
        Ok(())
    })?;
    disk::write(&folder.join(RECORD), record.to_bytes())?;
    disk::write(&folder.join(SUMS), record.sums())
}
