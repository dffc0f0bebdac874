//! `build`: runs the components that have no result for their keys, and lays out `dist/PROFILE/`.
//!
//! A key (`state`) covers all that a component is known to read. Each run is observed before and after
//! (`observation`), and its result is given an origin (`results`): only one that nothing else could have got into is
//! shared, and a release takes none that an earlier build could have.

mod attempt;
pub mod cargo;
pub mod clean;
pub(crate) mod copy;
mod depfile;
mod environment;
pub(crate) mod globs;
mod grounds;
mod hip;
mod inputs;
mod lasting;
pub mod layout;
pub mod link;
mod memo;
mod mentions;
mod observation;
mod out;
mod outputs;
mod recipe;
mod results;
mod run;
mod state;
pub mod status;
mod surroundings;
mod team;
mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use anyhow::{Result, anyhow, bail};

use self::attempt::Builder;
use self::grounds::Grounds;
pub use self::outputs::Output;
pub use self::results::Built;
use self::run::Runner;
pub(crate) use self::run::tail as log_tail;
pub use self::state::{Assessment, Assessor, Sources};
pub(crate) use self::tools::ask as ask_tool;
use crate::manifest::{Component, Profile};
use crate::project::{Project, hidden};
use crate::system::report;
use crate::trees::fetch;
use crate::trees::prepare::{self, OnWork, Tree};

/// What a build is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// To be quick: what earlier builds have left is used.
    Quick,
    /// A release: a result that leftovers may have got into is built again from clean.
    Release,
    /// A fresh copy of the project, in which nobody else works.
    Copy,
}

/// Prepares the profile's sources, builds what is stale and lays out the dist. The caller holds the project's lock.
pub fn build(project: &Project, profile: &Profile, jobs: usize) -> Result<()> {
    build_for(project, profile, jobs, Aim::Quick)
}

/// The same, for any aim.
pub fn build_for(project: &Project, profile: &Profile, jobs: usize, aim: Aim) -> Result<()> {
    layout::check_place(project, profile)?;
    let components = project.manifest.build_order(&profile.components);
    let (sources, built) =
        results_of(project, &components, &profile.sources, &Runner::new(jobs), aim, &BTreeSet::new())?;
    layout::lay_out(project, profile, &sources, &built)
}

/// Builds these components from these sources, and lays out `profile` if there is one. Those named in `again` run even
/// if they have a result. The caller holds the project's lock.
pub(crate) fn build_part(
    project: &Project,
    (components, sources): (&[&Component], &BTreeSet<String>),
    profile: Option<&Profile>,
    again: &BTreeSet<String>,
    jobs: usize,
) -> Result<()> {
    let (surveys, built) = results_of(project, components, sources, &Runner::new(jobs), Aim::Quick, again)?;
    let sources = surveys.keys().cloned().collect();
    profile.map_or(Ok(()), |it| layout::lay_out(project, &Profile { sources, ..it.clone() }, &surveys, &built))
}

fn results_of(
    project: &Project,
    components: &[&Component],
    source_names: &BTreeSet<String>,
    runner: &Runner,
    aim: Aim,
    again: &BTreeSet<String>,
) -> Result<(Sources, BTreeMap<String, Built>)> {
    let assessor = Assessor::new(project);
    assessor.check_tools(components)?;
    let mut sources = Sources::new();
    for name in source_names {
        let survey = prepare::prepare(project, &project.manifest.sources[name], OnWork::KeepIfCurrent)?;
        if survey.has_work() {
            let work = report::some_of(survey.work(), 5, "; ");
            report::warn(format_args!("{name} is built with work that its patches lack: {work}"));
        }
        // A tree that is current has touched none of its downloads, and it is their use that uploads them.
        if project.push_target().is_some()
            && let Err(error) = fetch::source(project, &project.manifest.sources[name])
        {
            report::warn(format_args!("cannot push {name}: {error:#}"));
        }
        lasting::freshen_tree(project, name, &survey)?;
        sources.insert(name.clone(), survey);
    }

    let build_copy = |copy: &Project, component: &Component| {
        let (_lock, components) = (copy.lock()?, copy.manifest.build_order([&component.name]));
        let sources = components.iter().flat_map(|component| component.sources.clone()).collect();
        let (_, mut built) = results_of(copy, &components, &sources, runner, Aim::Copy, again)?;
        Ok(built.remove(&component.name).expect("every component has a result"))
    };
    let grounds = Grounds::new(project, &sources);
    let built = build_all(
        Builder { assessor: &assessor, sources: &sources, grounds, runner, aim, again, build_copy: &build_copy },
        components,
    );
    hidden::restore_all(project)?;
    for survey in sources.values().filter(|survey| runner.has_run() || survey.has_products()) {
        if let Tree::Ours(after) = Tree::survey(&survey.root)? {
            let made = after.ignore_products(survey)?;
            if !made.is_empty() {
                let (tree, made) = (project.show(&survey.root), report::some_of(made, 8, ", "));
                report::step("note:", format_args!("taken for the build's own files in {tree}, and ignored: {made}"));
            }
        }
    }
    assessor.save()?;
    Ok((sources, built?))
}

/// Gives each component a thread, which waits for its needs and then for a free job.
fn build_all(builder: Builder<'_>, components: &[&Component]) -> Result<BTreeMap<String, Built>> {
    // `None` is a component that was not built because another failed.
    let results: BTreeMap<&String, OnceLock<Result<Option<Built>>>> =
        components.iter().map(|component| (&component.name, OnceLock::new())).collect();
    let work = |component: &Component| {
        let needs =
            component.needs.iter().map(|need| Some((need.clone(), results[need].wait().as_ref().ok()?.clone()?)));
        let attempt = || needs.collect::<Option<_>>().map_or(Ok(None), |needs| builder.obtain(component, &needs));
        // Others wait for this result, so even a panic must give one.
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt));
        let result = result.unwrap_or_else(|_| Err(anyhow!("the forge failed on {}", component.name)));
        let result = results[&component.name].get_or_init(|| result.inspect_err(|_| builder.runner.stop()));
        if let Ok(Some(built)) = result {
            team::offer(builder.assessor.project, &component.name, built);
        }
    };
    std::thread::scope(|scope| components.iter().for_each(|component| drop(scope.spawn(|| work(component)))));

    let (mut built, mut errors) = (BTreeMap::new(), Vec::new());
    for (name, result) in results {
        match result.into_inner().expect("each thread sets its result") {
            Ok(result) => built.extend(result.map(|result| (name.clone(), result))),
            Err(error) => errors.push(error),
        }
    }
    let last = errors.pop();
    errors.iter().for_each(report::error);
    match last {
        Some(error) => Err(error),
        None if built.len() < components.len() => bail!("the build was interrupted"),
        None => Ok(built),
    }
}
