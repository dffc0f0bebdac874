//! `build`: runs the components whose fingerprints the cache lacks, and lays out `dist/PROFILE/`.

pub mod cargo;
pub mod clean;
mod environment;
mod hip;
mod inputs;
pub mod layout;
pub mod link;
mod memo;
mod outputs;
mod recipe;
mod run;
mod state;
pub mod status;
mod tools;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail};

pub use self::outputs::{Built, Output};
use self::run::Runner;
pub use self::state::{Assessment, Assessor, Sources};
use crate::manifest::{Component, Profile};
use crate::project::Project;
use crate::system::error::fail;
use crate::system::report;
use crate::trees::prepare::{self, OnWork, Tree};

/// Prepares the profile's sources, builds what is stale and lays out the dist. The caller holds the project's lock.
pub fn build(project: &Project, profile: &Profile, jobs: usize) -> Result<()> {
    let components = project.manifest.build_order(&profile.components);
    let mut assessor = Assessor::new(project);
    assessor.check_tools(&components)?;

    let mut sources = Sources::new();
    for name in &profile.sources {
        let survey = prepare::prepare(project, &project.manifest.sources[name], OnWork::KeepIfCurrent)?;
        if survey.has_work() {
            let work = report::some_of(survey.work(), 5, "; ");
            report::warn(format_args!("{name} is built with work that its patches lack: {work}"));
        }
        sources.insert(name.clone(), survey);
    }

    assessor.read_inputs(&components);
    let runner = Runner::new(jobs);
    let built = build_all(&assessor, &components, &sources, &runner);
    if runner.has_run() {
        for survey in sources.values() {
            if let Tree::Ours(after) = Tree::survey(&survey.root)? {
                let made = after.ignore_products(survey)?;
                if !made.is_empty() {
                    let (tree, made) = (project.show(&survey.root), report::some_of(made, 8, ", "));
                    report::step(
                        "note:",
                        format_args!("taken for the build's own files in {tree}, and ignored: {made}"),
                    );
                }
            }
        }
    }
    assessor.save()?;
    layout::lay_out(project, profile, &sources, &built?)
}

/// Gives each component a thread, which waits for its needs and then for a free job.
fn build_all(
    assessor: &Assessor<'_>,
    components: &[&Component],
    sources: &Sources,
    runner: &Runner,
) -> Result<BTreeMap<String, Built>> {
    // `None` is a component that was not built because another failed.
    let results: BTreeMap<&String, OnceLock<Result<Option<Built>>>> =
        components.iter().map(|component| (&component.name, OnceLock::new())).collect();
    let work = |component: &Component| {
        let needs =
            component.needs.iter().map(|need| Some((need.clone(), results[need].wait().as_ref().ok()?.clone()?)));
        let attempt = || {
            needs
                .collect::<Option<_>>()
                .map_or(Ok(None), |needs| build_one(assessor, component, sources, &needs, runner))
        };
        // Others wait for this result, so even a panic must give one.
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt));
        let result = result.unwrap_or_else(|_| Err(anyhow!("the forge failed on {}", component.name)));
        results[&component.name].get_or_init(|| result.inspect_err(|_| runner.stop()));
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

fn build_one(
    assessor: &Assessor<'_>,
    component: &Component,
    sources: &Sources,
    needs: &BTreeMap<String, Built>,
    runner: &Runner,
) -> Result<Option<Built>> {
    let (project, name) = (assessor.project, &component.name);
    let assessment = assessor.assess(component, sources, needs).with_context(|| format!("cannot build {name}"))?;
    if let Some(built) = assessment.cached(assessor) {
        if assessor.last(component).as_ref() != Some(&assessment.fingerprint) {
            report::step("reusing", format_args!("{name} from the cache"));
            assessor.remember(component, &assessment.fingerprint)?;
        }
        return Ok(Some(built));
    }
    let site = recipe::Site::new(project, component, needs, runner.jobs());
    let started = std::time::Instant::now();
    let log = project.build("logs").join(format!("{name}.log"));
    let announce = || {
        report::step(
            "building",
            format_args!("{name}: {}", report::some_of(assessor.reasons(component, &assessment), 3, ", ")),
        )
    };
    let ran = runner.run(name, &site.job(assessment.epoch)?, &log, announce);
    let failure = || fail(format!("cannot build {name}")).hint(format!("the whole log is {}", project.show(&log)));
    if matches!(ran, Ok(false)) {
        return Ok(None);
    }
    let moved = assessor.settle(component, &assessment, sources);
    ran.with_context(failure)?;
    let (moved, mut fingerprint) = (moved?, assessment.key(project));
    if !moved.is_empty() {
        let moved = report::some_of(moved, 5, ", ");
        report::warn(format_args!("{name} is still stale, as its inputs moved while it was built: {moved}"));
        report::warn("if the component does that itself, have it work on a copy in `{work}`");
        fingerprint.set("an input that was edited during the build", jiff::Timestamp::now());
    }
    let built = outputs::store(project, &site.outputs(), &fingerprint, &assessment).with_context(failure)?;
    assessor.remember(component, &assessment.fingerprint)?;
    report::step("built", format_args!("{name} in {:.1} s", started.elapsed().as_secs_f64()));
    Ok(Some(built))
}
