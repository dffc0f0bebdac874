//! `prepare`: brings `build/src/NAME` to the pin, the patches and the overlay.
//!
//! The result is worked out in memory first (a [`Plan`]), so a patch that fails changes nothing. A [`Record`] in the
//! tree's `.git` says what the forge wrote; whatever differs from it is the user's work (a [`Survey`]). Only the
//! files that differ between record and plan are written, under a journal that lets the next run finish the job.

mod checkout;
mod leftovers;
mod plan;
mod record;
mod recovery;
mod repository;
mod rescue;
mod scan;
mod survey;
mod uncommitted;

use std::path::Path;

use anyhow::{Context, Result, anyhow};

pub use self::plan::Plan;
pub use self::record::Record;
pub use self::repository::{BRANCH, BUMP_FILE, UPSTREAM_BRANCH};
pub use self::rescue::{move_tree, saved_folder};
pub use self::survey::{Survey, Tree};
use crate::manifest::Source;
use crate::project::Project;
use crate::series::patched::Patched;
use crate::series::{Inputs, Series};
use crate::sources::Snapshot;
use crate::sources::store::{Damaged, PackWriter, Sink};
use crate::system::error::fail;
use crate::system::{disk, report};

/// What to do about work in the tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnWork {
    /// Stop, and change nothing.
    Stop,
    /// Stop, unless the tree is prepared from the current inputs; then leave it as it is.
    KeepIfCurrent,
    /// Save it elsewhere, and go on.
    Save,
    /// Go on over commits, which the caller has turned into patches. Anything else stops it.
    Exported,
    /// Overwrite it: the caller has taken it all into the new tree.
    Absorbed,
}

/// Prepares one source, and says what its tree then holds. The caller holds the project's lock.
pub fn prepare(project: &Project, source: &Source, on_work: OnWork) -> Result<Survey> {
    let series = Series::load(project, source)?;
    series.warn();
    let attempt = || prepare_series(project, source, &series, on_work);
    attempt().or_else(|error| match damaged_snapshot(project, &error) {
        Some(snapshot) => {
            report::warn(format_args!("{} is damaged, and is fetched again", snapshot.display()));
            disk::remove(snapshot)?;
            attempt()
        }
        None => Err(error),
    })
}

fn damaged_snapshot<'a>(project: &Project, error: &'a anyhow::Error) -> Option<&'a Path> {
    let damaged = error.chain().find_map(|cause| cause.downcast_ref::<Damaged>())?;
    Some(damaged.repository.as_path()).filter(|repository| repository.starts_with(project.cache.root()))
}

fn prepare_series(project: &Project, source: &Source, series: &Series, on_work: OnWork) -> Result<Survey> {
    let (root, inputs) = (project.tree(&source.name), series.inputs(source));
    let tree = match Tree::survey(&root)? {
        Tree::Ours(mut survey) if survey.record.inputs == inputs && !survey.interrupted => {
            if !survey.has_work() || on_work == OnWork::KeepIfCurrent {
                survey.refresh()?;
                return Ok(survey);
            }
            Tree::Ours(survey)
        }
        tree => tree,
    };
    let mut notes = Vec::new();
    let survey = install(project, source, tree, inputs, on_work, |sink| {
        let cannot_get = || format!("cannot get the source {}", source.name);
        let pinned = Snapshot::of(project, &source.pin).and_then(|snapshot| Patched::new(project, snapshot));
        let mut patched = pinned.with_context(cannot_get)?;
        notes = patched.apply(project, source, series, sink)?;
        Plan::around(project, &source.pin, patched).with_context(cannot_get)
    })?;
    notes.iter().for_each(|note| report::step("note:", note));
    let mut parts = vec![source.pin.to_string(), report::count(series.patches.len(), "patch")];
    parts.extend((!series.overlay.is_empty()).then(|| report::count(series.overlay.len(), "overlay file")));
    report::step("prepared", format_args!("{} in {}: {}", source.name, project.show(&root), parts.join(", ")));
    Ok(survey)
}

/// Brings the source's surveyed `tree` to what `plan` makes, and records `inputs` as its origin.
pub fn install(
    project: &Project,
    source: &Source,
    tree: Tree,
    inputs: Inputs,
    on_work: OnWork,
    plan: impl FnOnce(&mut dyn Sink) -> Result<Plan>,
) -> Result<Survey> {
    let work = match (&tree, on_work) {
        (Tree::Ours(survey), OnWork::Exported) => survey.uncommitted()?,
        (Tree::Ours(_), OnWork::Absorbed) => Vec::new(),
        (tree, _) => tree.work(),
    };
    stop_for(project, source, &work, on_work)?;
    let (root, scratch) = (project.tree(&source.name), Scratch::new(project, source)?);
    let mut pack = PackWriter::new(&scratch.0)?;
    let plan = plan(&mut pack)?;

    let Tree::Ours(survey) = tree else {
        let staged = scratch.0.join("tree");
        let record = checkout::create(&staged, &plan, pack, inputs)?;
        match tree {
            Tree::Foreign => rescue::move_tree(project, &source.name)?,
            _ => disk::if_present(std::fs::remove_dir(&root)).map(drop)?,
        }
        disk::rename(&staged, &root)?;
        return Ok(Survey::clean(root, record));
    };
    let obstacles = checkout::obstacles(&survey, &plan)?;
    let in_the_way = obstacles.iter().map(|path| format!("in the way: {}", String::from_utf8_lossy(path)));
    stop_for(project, source, &in_the_way.collect::<Vec<_>>(), on_work)?;
    if on_work == OnWork::Save {
        rescue::save(project, &source.name, &survey, &obstacles)?;
    }
    let has_leftovers = survey.has_leftovers;
    let record = checkout::update(survey, &plan, pack, inputs, &scratch.0).with_context(|| {
        fail(format!("cannot update {}", project.show(&root))).hint("the next `d4r-forge prepare` finishes the job")
    })?;
    let mut survey = Survey::clean(root, record);
    survey.has_leftovers = has_leftovers;
    Ok(survey)
}

/// Fails if there is `work` in the source's tree, unless it is to be saved.
pub fn stop_for(project: &Project, source: &Source, work: &[String], on_work: OnWork) -> Result<()> {
    if work.is_empty() || on_work == OnWork::Save {
        return Ok(());
    }
    let (name, tree) = (&source.name, project.show(&project.tree(&source.name)));
    let keep = match project.tree(name).join(".git").join(BUMP_FILE).exists() {
        true => "finish with `d4r-forge bump --continue` or `--abort`".to_owned(),
        false => format!("commit it and run `d4r-forge export {name}` to keep it as patches"),
    };
    let hint = format!("{keep}, or run `d4r-forge prepare {name} --force` to save it aside and go on");
    Err(anyhow!(report::some_of(work, 12, "\n"))
        .context(fail(format!("{tree} has work that would be lost")).hint(hint)))
}

/// A folder beside the trees for what is not complete yet. A killed run's is cleared by the next.
struct Scratch(std::path::PathBuf);

impl Scratch {
    fn new(project: &Project, source: &Source) -> Result<Self> {
        let folder = project.build("tmp").join(&source.name);
        disk::remove(&folder)?;
        Ok(Self(folder))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = disk::remove(&self.0);
    }
}
