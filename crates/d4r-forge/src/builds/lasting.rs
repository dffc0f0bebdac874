//! What lasts between builds to make them quick: `{work}`, cargo's folder and a tree's leftovers.
//!
//! `make` and cargo go by times, so they miss a file that was put back with its old time. The forge notes how the files
//! looked at each run, and steps in where one has changed without becoming newer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::recipe::Site;
use super::results::Origin;
use super::state::Assessment;
use super::{cargo, inputs};
use crate::manifest::Recipe;
use crate::project::Project;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At, Stat};
use crate::system::report;
use crate::trees::prepare::Survey;

/// How the files looked that have gone into one lasting place. None is ever dropped: its objects may still be there.
#[derive(Default, Serialize, Deserialize)]
struct Seen {
    /// When the last run there began.
    started: u64,
    toolchain: Option<Sha256>,
    files: BTreeMap<String, Stat>,
}

fn stat(project: &Project, path: &str) -> Option<Stat> {
    disk::normalized(&project.root.join(path)).metadata().as_ref().map(Stat::of).ok()
}

fn seen_path(project: &Project, kind: &str, name: &str) -> PathBuf {
    project.build("state/seen").join(kind).join(format!("{name}.json"))
}

/// Each place that lasts for the component, and the file that says what it has seen.
fn places(site: &Site<'_>) -> Vec<(PathBuf, PathBuf)> {
    let mut folders = vec![("work", site.work())];
    folders.extend(matches!(site.component.recipe, Recipe::Cargo(_)).then(|| ("cargo", cargo::target_folder(site))));
    let seen =
        |kind, folder: &Path| seen_path(site.project, kind, &folder.file_name().unwrap_or_default().to_string_lossy());
    folders.into_iter().map(|(kind, folder)| (folder.clone(), seen(kind, &folder))).collect()
}

impl Seen {
    /// Looks at the files again, and at `more`. Gives those that have changed and are no newer than the last run.
    fn renew(&mut self, project: &Project, more: impl Iterator<Item = String>) -> Vec<String> {
        let mut overlooked = Vec::new();
        for (path, then) in &mut self.files {
            if let Some(now) = stat(project, path).filter(|now| now != then) {
                overlooked.extend((now.modified <= self.started).then(|| path.clone()));
                *then = now;
            }
        }
        self.add(project, more);
        overlooked
    }

    fn add(&mut self, project: &Project, paths: impl Iterator<Item = String>) {
        for path in paths {
            self.files.entry(path).or_insert_with_key(|path| stat(project, path).unwrap_or_default());
        }
    }
}

/// Gets the component's lasting folders ready for a run that has `started`, and says what they may then add to it.
///
/// `from_clean` empties them. `cargo_origin` is what cargo's folder holds, if this build has used it already.
pub fn prepare(
    site: &Site<'_>,
    assessment: &Assessment,
    started: u64,
    from_clean: bool,
    mut cargo_origin: Option<&mut Option<Origin>>,
) -> Result<Origin> {
    let (project, mut origin) = (site.project, Origin::Clean);
    for (folder, file) in places(site) {
        let (is_work, known) = (folder == site.work(), disk::read_json::<Seen>(&file));
        let is_unknown = known.is_none();
        let mut seen = known.unwrap_or_default();
        let overlooked =
            seen.renew(project, assessment.scanned.inputs.keys().map(|path| inputs::from_root(project, path)));
        let reason = match overlooked.first() {
            Some(path) => Some(format!("{path} has changed, but is no newer")),
            None => (is_work && seen.toolchain.is_some_and(|it| it != assessment.toolchain))
                .then(|| "a tool has changed".into()),
        };
        let shared = cargo_origin.as_deref_mut().filter(|_| !is_work);
        let held = shared.as_deref().copied().flatten();
        let is_empty = || Ok::<_, anyhow::Error>(disk::children(&folder)?.is_empty());
        if from_clean && held != Some(Origin::SameBuild) {
            discard(project, &folder)?;
        } else if !is_empty()? && (reason.is_some() || (is_unknown && !is_work)) {
            reason.inspect(|reason| {
                report::step("note:", format_args!("not trusting {}: {reason}", project.show(&folder)))
            });
            if is_work { discard(project, &folder) } else { cargo::forget_local_packages(site) }?;
        }
        let found = if is_empty()? { Origin::Clean } else { held.unwrap_or(Origin::Leftovers) };
        if let Some(shared) = shared {
            *shared = Some(found.max(Origin::SameBuild));
        }
        origin = origin.max(found);
        disk::write(&file, serde_json::to_vec(&Seen { started, toolchain: Some(assessment.toolchain), ..seen })?)?;
    }
    Ok(origin)
}

/// Removes a folder in one step, so that a kill leaves no part of it to be taken for the whole.
fn discard(project: &Project, folder: &Path) -> Result<()> {
    let aside = project.build("tmp").join(format!(".{}", Sha256::of(folder.as_os_str().as_encoded_bytes())));
    disk::remove(&aside)?;
    if folder.exists() { disk::rename(folder, &aside).and_then(|()| disk::remove(&aside)) } else { Ok(()) }
}

/// Notes the further files that a run has read.
pub fn note_reads<'a>(site: &Site<'_>, reads: impl Iterator<Item = &'a String> + Clone) -> Result<()> {
    for (_, file) in places(site).into_iter().filter(|_| reads.clone().next().is_some()) {
        let mut seen: Seen = disk::read_json(&file).unwrap_or_default();
        seen.add(site.project, reads.clone().cloned());
        disk::write(&file, serde_json::to_vec(&seen)?)?;
    }
    Ok(())
}

/// Gives the time of now to each file of a tree that has changed since its last run, and is no newer than that.
pub fn freshen_tree(project: &Project, source: &str, survey: &Survey) -> Result<()> {
    let file = seen_path(project, "src", source);
    let mut seen: Seen = disk::read_json(&file).unwrap_or_default();
    for path in survey.rewritten() {
        seen.files.entry(inputs::from_root(project, &disk::join(&survey.root, path)?)).or_default();
    }
    let Some(started) = survey.runs().last_start().filter(|_| !seen.files.is_empty()) else { return Ok(()) };
    let before = seen.files.clone();
    seen.started = started;
    for path in seen.renew(project, std::iter::empty()) {
        let place = project.root.join(&path);
        if place.symlink_metadata().is_ok_and(|found| found.is_file()) {
            let opened = std::fs::File::options().read(cfg!(unix)).write(!cfg!(unix)).open(&place);
            opened.and_then(|opened| opened.set_modified(SystemTime::now())).at("touch", &place)?;
        }
    }
    seen.renew(project, std::iter::empty());
    if seen.files == before { Ok(()) } else { disk::write(&file, serde_json::to_vec(&seen)?) }
}
