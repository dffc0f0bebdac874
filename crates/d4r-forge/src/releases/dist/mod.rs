//! `dist`: from a built `dist/PROFILE/` to release archives and the documents that go with them.
//!
//! The [`inventory`] finds what went in, and gives the SBOM, the licence texts and the source bundle. The checks read
//! every file once. All is written to a staging folder, so a release that fails leaves the last one as it was.

pub mod binary;
mod bundle;
mod checks;
mod crates;
mod fixes;
mod identity;
mod inventory;
mod notices;
mod pack;
mod provenance;
mod runtimes;
mod sbom;
pub mod sign;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use rayon::prelude::*;

use self::checks::Checks;
use self::inventory::Inventory;
use self::pack::{Body, Member};
use crate::builds::layout::{self, DistRecord, InputRecord, ReleaseRecord};
use crate::builds::status::{self, State, Status};
use crate::builds::{self, Aim};
use crate::manifest::Profile;
pub use crate::manifest::license as spdx;
use crate::manifest::reserved::{BUNDLE, PROVENANCE, RELEASE_ENDINGS, RELEASE_SBOM};
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::system::digest::Sha256;
use crate::system::error::fail;
use crate::system::{disk, report};

pub use crate::manifest::reserved::{HASHES, TARBALL, ZIP};

/// How to make a release.
pub struct Options {
    /// Whether to pack the last build as it is: stale, of an edited source, or not from clean.
    pub allow_dirty: bool,
    /// Whether the manifest's checks run.
    pub checks: bool,
    /// The key to sign with.
    pub key: Option<minisign::SecretKey>,
}

/// Makes the release of a profile, and gives its files. The caller holds the project's lock.
pub fn release(project: &Project, profile: &Profile, options: &Options) -> Result<Vec<PathBuf>> {
    let folder = project.dist(&profile.name);
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    layout::check_place(project, profile)?;
    if !folder.join(layout::RECORD).exists() {
        builds::build_for(project, profile, jobs, Aim::Release)?;
    }
    let mut status = Status::of(project, Some(profile))?;
    if !options.allow_dirty && unready(project, &status).is_empty() && incremental(&status).next().is_some() {
        builds::build_for(project, profile, jobs, Aim::Release)?;
        status = Status::of(project, Some(profile))?;
    }
    let dirty = dirty(project, profile, &status, options.allow_dirty)?;
    let mut record = layout::read_record(&folder)?;
    let inventory = Inventory::take(project, &record)?;

    let mut own = BTreeMap::from([(layout::SBOM, sbom::write(project, &record, &inventory))]);
    own.extend(notices::write(&record, &inventory)?.map(|text| (layout::LICENSES, text)));
    let documents = own.iter().map(|(name, bytes)| InputRecord { file: (*name).into(), sha256: Sha256::of(bytes) });
    record.release = Some(ReleaseRecord { dirty, documents: documents.collect() });
    own.extend([(layout::RECORD, record.to_bytes()), (layout::SUMS, record.sums().into_bytes())]);

    let members = members(&folder, &record, &own);
    let bundle = bundle::members(project, &record, &inventory)?;
    let checks = Checks::new(project, profile, options.checks);
    checks.run(&folder, &record, &members, &bundle)?;

    let staging = project.build("tmp/.release");
    disk::remove(&staging)?;
    disk::make_folder(&staging)?;
    let files = write(&staging, &record, &members, &bundle, &own[layout::SBOM], options).and_then(|()| {
        let mut transaction = Transaction::default();
        let files = publish(&staging, &project.dist(""), &record.stem(), &mut transaction)?;
        layout::complete_with(project, profile, &own, transaction).map(|()| files)
    });
    disk::remove(&staging)?;
    files
}

/// What is stale or edited, in words.
fn unready(project: &Project, status: &Status) -> Vec<String> {
    let groups = [("source", &status.sources), ("component", &status.components), ("dist", &status.dists)];
    let rows = groups.iter().flat_map(|(kind, rows)| rows.iter().map(move |row| (kind, row)));
    let reasons = rows.filter(|(_, row)| row.state != State::Ready).map(|(kind, row)| {
        let state = format!("{:?}", row.state).to_lowercase();
        let reasons = report::some_of(&row.reasons, 6, "; ").replace(&*project.root.to_string_lossy(), ".");
        format!("{kind} {} is {state}: {reasons}", row.name)
    });
    reasons.collect()
}

/// The components whose results are not from clean, in words.
fn incremental(status: &Status) -> impl Iterator<Item = String> {
    let rows = status.components.iter().filter(|row| row.reasons.iter().any(|reason| reason == status::INCREMENTAL));
    rows.map(|row| format!("component {} was not built from clean", row.name))
}

/// Why the dist is not what a clean build of the project gives. Fails if there is a reason, unless that is allowed.
fn dirty(project: &Project, profile: &Profile, status: &Status, allowed: bool) -> Result<Vec<String>> {
    let reasons: Vec<String> = unready(project, status).into_iter().chain(incremental(status)).collect();
    if !reasons.is_empty() && !allowed {
        let hint = "run `d4r-forge build`, after `d4r-forge export` for an edited source; \
                    or pass `--allow-dirty`, and the dist will say so";
        let failure = fail(format!("dist/{} is not what the project describes", profile.name)).hint(hint);
        return Err(anyhow!(reasons.join("\n")).context(failure));
    }
    reasons.iter().for_each(|reason| report::warn(format_args!("the dist is marked as dirty: {reason}")));
    Ok(reasons)
}

/// The dist's files in the order of their paths. Their modes come from the record, and so not from the umask.
fn members(folder: &Path, record: &DistRecord, own: &BTreeMap<&str, Vec<u8>>) -> Vec<Member> {
    let built = record.files.iter().map(|file| Member {
        path: file.path.clone(),
        executable: file.executable,
        body: Body::File(folder.join(&file.path), file.size),
    });
    let own = own.iter().map(|(name, bytes)| Member::of_bytes(name, bytes.clone()));
    let mut members: Vec<Member> = built.chain(own).collect();
    members.sort_by(|a, b| a.path.cmp(&b.path));
    members
}

fn write(
    staging: &Path,
    record: &DistRecord,
    members: &[Member],
    bundle: &[Member],
    sbom: &[u8],
    options: &Options,
) -> Result<()> {
    let stem = record.stem();
    let path = |ending: &str| staging.join(format!("{stem}{ending}"));
    let time = record.components.iter().map(|component| component.source_date_epoch).max().unwrap_or(0);
    pack::write(members, &stem, time, &path(TARBALL), Some(&path(ZIP)))?;
    if !bundle.is_empty() {
        pack::write(bundle, &format!("{stem}-source"), time, &path(BUNDLE), None)?;
    }
    disk::write(&path(RELEASE_SBOM), sbom)?;

    let hash = |file: &PathBuf| Ok((file_name(file), Sha256::of_file(file)?));
    let mut hashes = disk::children(staging)?.par_iter().map(hash).collect::<Result<BTreeMap<_, _>>>()?;
    disk::write_json(&path(PROVENANCE), &provenance::statement(record, &hashes))?;
    hashes.extend([hash(&path(PROVENANCE))?]);
    disk::write(&path(HASHES), layout::sums_text(&hashes))?;
    match &options.key {
        Some(key) => disk::children(staging)?.par_iter().try_for_each(|file| sign::sign(file, key)),
        None => Ok(()),
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Has the staged files moved into `folder`. An earlier release's signatures and bundle would not match, so they go.
fn publish(staging: &Path, folder: &Path, stem: &str, transaction: &mut Transaction) -> Result<Vec<PathBuf>> {
    let staged = disk::children(staging)?;
    let files: Vec<PathBuf> = staged.iter().map(|file| folder.join(file_name(file))).collect();
    if let Some(obstacle) = files.iter().find(|file| file.is_dir()) {
        bail!("{} is a folder, and a file of the release must go there", obstacle.display());
    }
    let earlier = RELEASE_ENDINGS.map(|ending| folder.join(format!("{stem}{ending}")));
    let earlier = earlier.into_iter().flat_map(|file| [sign::signature_path(&file), file]);
    earlier.filter(|file| !files.contains(file)).for_each(|file| transaction.set_own(file, None));
    staged.into_iter().zip(&files).for_each(|(from, to)| transaction.move_own(from, to.clone()));
    Ok(files)
}
