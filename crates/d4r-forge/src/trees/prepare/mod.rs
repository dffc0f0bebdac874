//! `prepare`: brings `build/src/NAME` to the pin, the patches and the overlay.
//!
//! The result is worked out in memory first (a [`Plan`]), so a patch that fails changes nothing. A [`Record`] in the
//! tree's `.git` says what the forge wrote; whatever differs from it is the user's work (a [`Survey`]). Only the
//! files that differ between record and plan are written, under a journal that lets the next run finish the job.
//! The tree is surveyed again once the plan is made, as a download may have taken long, and each file is looked at
//! once more just before it is replaced.

mod absorb;
mod activity;
mod belongings;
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

use anyhow::{Context, Result, anyhow};

pub use self::absorb::Held;
use self::activity::Activity;
pub use self::belongings::Belongings;
pub use self::plan::Plan;
pub use self::record::Record;
pub use self::repository::{BRANCH, BUMP_FILE, RESOLUTIONS, UPSTREAM_BRANCH, name_previous};
pub use self::rescue::{move_tree, save_bump, save_tree, save_work, saved_folder};
pub use self::survey::{Survey, Tree};
use crate::manifest::Source;
use crate::project::Project;
use crate::series::fit::Misfit;
use crate::series::patched::Patched;
use crate::series::{Inputs, Series};
use crate::sources::Snapshot;
use crate::sources::limits::{self, Usage};
use crate::sources::store::{PackWriter, Sink};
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
    /// Save commits on a branch, and go on. Anything else stops it.
    Exported,
    /// Like `Save`, but a stopped bump stays: the caller has taken in what it knew of, and removes the bump itself.
    Absorbed,
}

/// Prepares one source, and says what its tree then holds. The caller holds the project's lock.
pub fn prepare(project: &Project, source: &Source, on_work: OnWork) -> Result<Survey> {
    let series = Series::load(project, source)?;
    series.warn();
    let (root, inputs) = (project.tree(&source.name), series.inputs(source));
    let tree = match Tree::survey(&root)? {
        Tree::Ours(mut survey) if survey.record.inputs == inputs && !survey.interrupted => {
            if !survey.has_work() || on_work == OnWork::KeepIfCurrent {
                check_limits(project, &survey.record)?;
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
        notes = patched.apply(project, source, &series, sink)?;
        Plan::around(project, &source.pin, patched).with_context(cannot_get)
    })?;
    notes.iter().for_each(|note| report::step("note:", note));
    let mut parts = vec![source.pin.to_string(), report::count(series.patches.len(), "patch")];
    parts.extend((!survey.record.left_out.is_empty()).then(|| format!("{} left out", survey.record.left_out.len())));
    parts.extend((!series.overlay.is_empty()).then(|| report::count(series.overlay.len(), "overlay file")));
    report::step("prepared", format_args!("{} in {}: {}", source.name, project.show(&root), parts.join(", ")));
    Ok(survey)
}

/// Prepares one source; or, if its series does not fit the pin, leaves the tree at the bare pin, and stale.
pub fn prepare_or_bare(project: &Project, source: &Source, on_work: OnWork) -> Result<Survey> {
    prepare(project, source, on_work).or_else(|error| {
        if !error.is::<Misfit>() {
            return Err(error);
        }
        let (tree, inputs) =
            (Tree::survey(&project.tree(&source.name))?, Series::load(project, source)?.inputs(source));
        let bare = || Patched::new(project, Snapshot::of(project, &source.pin)?);
        report::warn(format_args!("{error}, so its tree has no patch"));
        install(project, source, tree, inputs.unfinished(), on_work, |_| Plan::around(project, &source.pin, bare()?))
    })
}

/// The limits may have been lowered since the tree was prepared.
fn check_limits(project: &Project, record: &Record) -> Result<()> {
    let (limits, mut usage) = (&project.manifest.limits, Usage::default());
    record.items.iter().for_each(|item| usage.see(item.stat.size, &item.path));
    limits::within(record.items.len() as u64, limits.entries, "the tree has more entries", "entries")?;
    usage.check(limits)
}

/// Brings the source's tree to what `plan` makes, and records `inputs` as its origin. With a `tree` that has been
/// surveyed already, work there stops it before the plan is made.
pub fn install(
    project: &Project,
    source: &Source,
    tree: impl Into<Option<Tree>>,
    inputs: Inputs,
    on_work: OnWork,
    plan: impl FnOnce(&mut dyn Sink) -> Result<Plan>,
) -> Result<Survey> {
    let check = |tree: &Tree| match (tree, on_work) {
        (Tree::Ours(survey), OnWork::Exported) => stop_for(project, source, &survey.uncommitted()?, on_work),
        (tree, _) => stop_for(project, source, &tree.work(), on_work),
    };
    tree.into().as_ref().map_or(Ok(()), check)?;
    let (root, scratch) = (project.tree(&source.name), Scratch::new(project, source)?);
    let mut pack = PackWriter::new(&scratch.0)?;
    let plan = plan(&mut pack)?;
    let tree = Tree::survey(&root)?;
    check(&tree)?;

    let survey = match tree {
        Tree::Ours(survey) if !survey.activity.contains(&(Vec::new(), Activity::Unreadable)) => survey,
        tree => {
            let staged = scratch.0.join("tree");
            let record = checkout::create(&staged, &plan, pack, inputs)?;
            match tree {
                Tree::Missing => disk::if_present(std::fs::remove_dir(&root)).map(drop)?,
                _ => rescue::move_tree(project, &source.name)?,
            }
            disk::rename(&staged, &root)?;
            return Ok(Survey::clean(root, record));
        }
    };
    let obstacles = checkout::obstacles(&survey, &plan)?;
    let in_the_way = obstacles.iter().map(|path| format!("in the way: {}", String::from_utf8_lossy(path)));
    stop_for(project, source, &in_the_way.collect::<Vec<_>>(), on_work)?;
    let has_leftovers = survey.has_leftovers;
    let survey = rescue::save(project, &source.name, survey, &obstacles, on_work == OnWork::Absorbed)?;
    let record = checkout::update(survey, &plan, pack, inputs, &scratch.0).with_context(|| {
        fail(format!("cannot update {}", project.show(&root))).hint("the next `d4r-forge prepare` finishes the job")
    })?;
    let mut survey = Survey::clean(root, record);
    survey.has_leftovers = has_leftovers;
    Ok(survey)
}

/// Fails if there is `work` in the source's tree, unless it is to be saved.
pub fn stop_for(project: &Project, source: &Source, work: &[String], on_work: OnWork) -> Result<()> {
    if work.is_empty() || matches!(on_work, OnWork::Save | OnWork::Absorbed) {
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
