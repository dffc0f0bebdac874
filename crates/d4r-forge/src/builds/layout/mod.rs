//! `dist/PROFILE/`: the components' outputs, their hashes, and the record of how they were made.

mod record;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

pub use self::record::{
    ComponentRecord, DistRecord, FileRecord, InputRecord, PinRecord, ReleaseRecord, SourceRecord, crate_url,
};
use super::results::Built;
use super::state::Sources;
use crate::manifest::Profile;
pub use crate::manifest::reserved::{LICENSES, RECORD, SBOM, SUMS, check_path};
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At, Stat};
use crate::system::error::fail;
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
    complete_with(project, profile, files, Transaction::default())
}

/// The same, in one step with all else that `transaction` does.
pub fn complete_with(
    project: &Project,
    profile: &Profile,
    files: &BTreeMap<&str, Vec<u8>>,
    mut transaction: Transaction,
) -> Result<()> {
    let folder = project.dist(&profile.name);
    let was_untouched = is_untouched(project, profile);
    for name in files.keys().copied().chain(Some(LICENSES).filter(|name| !files.contains_key(name))) {
        transaction.set_own(folder.join(name), files.get(name).cloned());
    }
    transaction.commit(project)?;
    if was_untouched { disk::write_json(&stamp_path(project, profile), &stamp(&folder)?) } else { Ok(()) }
}

fn is_untouched(project: &Project, profile: &Profile) -> bool {
    stamp(&project.dist(&profile.name)).is_ok_and(|now| disk::read_json(&stamp_path(project, profile)) == Some(now))
}

/// Whether `dist/PROFILE/` holds what `record` says, and nothing else.
pub fn is_current(project: &Project, profile: &Profile, record: &DistRecord) -> bool {
    let folder = project.dist(&profile.name);
    let is_whole = |found: &DistRecord| {
        let count = disk::files_below(&folder).map_or(0, |files| files.len());
        count == found.hashes().len() + 2 && foreign_files(&folder, found).is_ok_and(|files| files.is_empty())
    };
    read_record(&folder).is_ok_and(|found| {
        DistRecord { release: None, ..found.clone() }.to_bytes() == record.to_bytes()
            && (is_untouched(project, profile) || is_whole(&found))
    })
}

/// The record of a folder in `dist/`, if the forge has made that folder.
pub fn own_record(folder: &Path) -> Option<DistRecord> {
    read_record(folder).ok().filter(|record| folder.ends_with(&record.profile))
}

/// The files of a dist that are not as the forge wrote them.
fn foreign_files(folder: &Path, record: &DistRecord) -> Result<Vec<PathBuf>> {
    let mut hashes = record.hashes();
    hashes.insert(SUMS.into(), Sha256::of(record.sums()));
    let programs: BTreeSet<&str> =
        record.files.iter().filter(|file| file.executable).map(|file| &file.path[..]).collect();
    let is_ours = |file: &PathBuf| {
        let name = String::from_utf8_lossy(&disk::relative(folder, file)).into_owned();
        let is_of_kind = |found: std::fs::Metadata| {
            found.is_file() && disk::is_executable(&found).is_none_or(|is| is == programs.contains(&name[..]))
        };
        name == RECORD
            || hashes.get(&name).is_some_and(|hash| {
                file.symlink_metadata().is_ok_and(is_of_kind) && Sha256::of_file(file).is_ok_and(|found| found == *hash)
            })
    };
    Ok(disk::files_below(folder)?.into_par_iter().filter(|file| !is_ours(file)).collect())
}

/// Moves what a person has added to a dist of the forge's, or changed in it, to `build/saved`.
pub fn save_foreign_files(project: &Project, folder: &Path, record: &DistRecord) -> Result<()> {
    project.save_files(&format!("dist-{}", record.profile), folder, &foreign_files(folder, record)?)
}

/// Fails if `dist/PROFILE` is something that the forge did not make.
pub fn check_place(project: &Project, profile: &Profile) -> Result<()> {
    let folder = project.dist(&profile.name);
    let is_free = disk::look(&folder)?.is_none() || folder.read_dir().is_ok_and(|mut list| list.next().is_none());
    // With its record damaged or gone, it is still known by the sums that the forge put there.
    let has_our_sums = || {
        let (then, now) = (disk::read_json::<Stamp>(&stamp_path(project, profile))?, stamp(&folder).ok()?);
        Some(then.get(SUMS)? == now.get(SUMS)?)
    };
    let is_ours = || own_record(&folder).is_some() || has_our_sums() == Some(true);
    let failure = || fail(format!("{} is in the way, and the forge did not make it", project.show(&folder)));
    ensure!(is_free || is_ours(), failure().hint("move it elsewhere, or give the profile another name"));
    Ok(())
}

/// Lays out the dist beside the old one, and swaps the two when it is complete.
pub fn lay_out(project: &Project, profile: &Profile, sources: &Sources, built: &BTreeMap<String, Built>) -> Result<()> {
    let record = DistRecord::new(project, profile, sources, built)?;
    let folder = project.dist(&profile.name);
    let summary = format!("{} ({})", project.show(&folder), report::count(record.files.len(), "file"));
    // A run that was cut short may have left the old dist here, after the swap.
    let staged = project.dist(&format!(".{}.part", profile.name));
    disk::remove(&staged).and_then(|()| disk::remove(&disk::with_suffix(&staged, ".old")))?;
    if is_current(project, profile, &record) {
        report::step("up to date:", summary);
        if !is_untouched(project, profile) {
            disk::write_json(&stamp_path(project, profile), &stamp(&folder)?)?;
        }
        return Ok(());
    }
    let make_room = || {
        check_place(project, profile)?;
        match own_record(&folder) {
            _ if folder.is_symlink() => project.save_files("dist", &project.dist(""), std::slice::from_ref(&folder)),
            _ if !folder.exists() || is_untouched(project, profile) => Ok(()),
            Some(old) => save_foreign_files(project, &folder, &old),
            None => project.save_files(&format!("dist-{}", profile.name), &folder, &disk::files_below(&folder)?),
        }
    };
    fill(&staged, &record, built).and_then(|()| make_room()).inspect_err(|_| drop(disk::remove(&staged)))?;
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
    record
        .files
        .par_iter()
        .try_for_each(|file| built[&file.component].copy_file(&file.path, &folder.join(&file.path)))?;
    disk::write(&folder.join(RECORD), record.to_bytes())?;
    disk::write(&folder.join(SUMS), record.sums())
}
