//! Gets one component's result: from the cache, by running it where it stands, or from a clean copy of the project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};

use super::copy::Copy;
use super::grounds::{Grounds, Visit};
use super::observation::Observation;
use super::recipe::Site;
use super::results::{self, Built, Making, Origin};
use super::run::Runner;
use super::state::{Assessment, Assessor, Sources};
use super::surroundings::Surroundings;
use super::{Aim, cargo, depfile, lasting, mentions, outputs, recipe};
use crate::manifest::{Component, Recipe};
use crate::project::Project;
use crate::system::digest::Fingerprint;
use crate::system::disk::{self, Stat};
use crate::system::error::fail;
use crate::system::report;

/// Builds a component and all that it needs in a project that holds nothing else, and gives its result.
pub type BuildCopy<'a> = &'a (dyn Fn(&Project, &Component) -> Result<Built> + Sync);

/// What the components of one build share.
pub struct Builder<'a> {
    pub assessor: &'a Assessor<'a>,
    pub sources: &'a Sources,
    pub grounds: Grounds<'a>,
    pub runner: &'a Runner,
    pub aim: Aim,
    /// The components that run even if they have a result.
    pub again: &'a BTreeSet<String>,
    pub build_copy: BuildCopy<'a>,
}

/// One component on its way to a result.
struct Attempt<'a> {
    builder: &'a Builder<'a>,
    project: &'a Project,
    component: &'a Component,
    needs: &'a BTreeMap<String, Built>,
    assessment: Assessment,
}

impl Builder<'_> {
    /// The component's result; `None` if the build was stopped first.
    pub fn obtain(&self, component: &Component, needs: &BTreeMap<String, Built>) -> Result<Option<Built>> {
        let (assessor, name) = (self.assessor, &component.name);
        let assessment =
            assessor.assess(component, self.sources, needs).with_context(|| format!("cannot build {name}"))?;
        let reason = match assessment.best(assessor, self.aim == Aim::Release)? {
            None => report::some_of(assessor.reasons(component, &assessment), 3, ", "),
            Some(_) if self.again.contains(name) => "for the command that follows".into(),
            Some(built) if self.aim == Aim::Release && !built.is_from_clean() => "from clean, for the release".into(),
            Some(Built { making, .. }) if making.is_doubtful => {
                format!("{} changed during its last run", report::some_of(&making.stirred, 3, ", "))
            }
            Some(built) => {
                if assessor.remember(component, &assessment.fingerprint, &built)? {
                    report::step("reusing", format_args!("{name} from the cache"));
                    warn_of_links(name, &built);
                }
                return Ok(Some(built));
            }
        };
        let attempt = Attempt { builder: self, project: assessor.project, component, needs, assessment };
        if self.aim != Aim::Release {
            return attempt.run_here(&reason);
        }
        // Leftovers in a tree or beside the manifest may be a person's, so they are not removed for a clean build.
        let has_leftovers = component.sources.iter().any(|name| self.sources[name].has_leftovers);
        match if has_leftovers { None } else { attempt.run_here(&reason)? } {
            Some(built) if built.is_from_clean() => Ok(Some(built)),
            _ if self.runner.is_stopped() => Ok(None),
            _ => attempt.run_in_copy().map(Some),
        }
    }
}

fn warn_of_links(name: &str, built: &Built) {
    if !built.making.links.is_empty() {
        let links = report::some_of(&built.making.links, 5, ", ");
        report::warn(format_args!("a dist holds no symbolic links; {name} has copies of what these lead to: {links}"));
    }
}

impl Attempt<'_> {
    fn observe(&self) -> Result<Observation> {
        Observation::take(self.builder.assessor, self.component, self.needs)
    }

    fn store(&self, mut taken: Built, making: Making) -> Result<Built> {
        let Assessment { tools, epoch, code, neighbours, .. } = &self.assessment;
        (taken.tools, taken.epoch, taken.code) = (tools.clone(), *epoch, code.clone());
        taken.store(self.project, &self.component.name, Making { neighbours: Some(*neighbours), ..making })
    }

    /// `None` if the build was stopped, or if a release could not use the result.
    fn run_here(&self, reason: &str) -> Result<Option<Built>> {
        let Self { builder, project, component, .. } = *self;
        let mut cargo_turn = builder.grounds.cargo_turn(component);
        let Some(slot) = builder.runner.slot() else { return Ok(None) };
        let (name, started, visit) = (&component.name, Instant::now(), builder.grounds.enter(component)?);
        let (before, is_release) = (self.observe()?, builder.aim == Aim::Release);
        if is_release && ((before.leftover().is_some() && !visit.were_bare) || before.ignored(&before).is_some()) {
            return Ok(None);
        }
        report::step("building", format_args!("{name}: {reason}"));
        for path in BTreeSet::from_iter(mentions::of(project, component).outside_key) {
            let hint = "name what it reads with `inputs`, `{source:NAME}` or `{from:NAME}`";
            report::warn(format_args!("{name} names {}, which is not in its key; {hint}", project.show(&path)));
        }
        let (_spinner, log) = (report::spinner(name.clone()), project.build("logs").join(format!("{name}.log")));
        let mut run = |slot| {
            let site = Site::new(project, component, self.needs, builder.runner.jobs());
            let (since, cargo_origin) = (visit.run.started(), cargo_turn.as_deref_mut());
            let origin = lasting::prepare(&site, &before.assessment, since, is_release, cargo_origin)?;
            let site = site.for_run()?;
            if let Recipe::Cargo(recipe) = &component.recipe {
                cargo::clear_artifacts(&site, recipe)?;
            }
            let has_run = builder.runner.run(slot, &site.job(self.assessment.epoch)?, &visit.run, &log)?;
            has_run.then(|| self.settle(&site, &visit, &before, origin)).transpose()
        };
        let built = run(slot).map_err(|error: anyhow::Error| {
            let whole_log = format!("the whole log is {}", project.show(&log));
            let hint = cargo::workspace_hint(&format!("{error:#}")).map_or(whole_log, str::to_owned);
            error.context(fail(format!("cannot build {name}")).hint(hint))
        })?;
        Ok(built.inspect(|built| {
            let how = if built.is_from_clean() || built.making.key.is_none() {
                ""
            } else {
                "; `dist` will build it from clean"
            };
            report::step("built", format_args!("{name} in {:.1} s{how}", started.elapsed().as_secs_f64()));
            warn_of_links(name, built);
        }))
    }

    /// Judges a run that has succeeded, and stores its result. `lasting` is what its own folders held beforehand.
    fn settle(&self, site: &Site<'_>, visit: &Visit<'_>, before: &Observation, lasting: Origin) -> Result<Built> {
        let Self { builder, project, component, .. } = *self;
        let (name, found) = (&component.name, outputs::find(site)?);
        // The outputs are copied before the last look, as they may be inputs, and change while they are read.
        let taken = Built::take(project, name, &found.files)?;
        let linked = found.files.into_values().chain(found.folders).filter(|_| !found.links.is_empty());
        let reads = depfile::reads(site, &before.assessment.scanned.inputs, linked.collect())?;
        let reads = results::states(project, &builder.assessor.memo, &reads);
        lasting::note_reads(site, reads.keys())?;
        let after = self.observe()?;

        let mut stirred = after.stirred_since(before, builder.sources, project);
        let present = reads.iter().filter(|(_, state)| !state.is_empty());
        let files = present.map(|(path, _)| (path, disk::normalized(&project.root.join(path))));
        let is_new =
            |file: &Path| file.metadata().map_or(true, |found| Stat::of(&found).written() >= visit.run.started());
        let surroundings = Surroundings::of(project);
        let (products, others): (Vec<_>, Vec<_>) = files.partition(|(_, file)| surroundings.is_product(file, false));
        stirred.extend(others.into_iter().filter(|(_, file)| is_new(file)).map(|(path, _)| path.clone()));
        // Nobody else works in a copy.
        stirred.retain(|_| builder.aim != Aim::Copy);

        let folders = self.origin_from_folders(visit, before, &after, !products.is_empty());
        let fingerprint = self.steady_fingerprint(before, &after);
        let earlier = Built::last_local(project, name).unwrap_or_default().stirred;
        let is_after = |other: &Component| project.manifest.build_order(&other.needs).iter().any(|it| it.name == *name);
        let making = Making {
            key: fingerprint.map(Fingerprint::key),
            origin: if fingerprint.is_some() && stirred.is_empty() { lasting.max(folders) } else { Origin::Leftovers },
            reads,
            feeds: after.leftover().is_some() && recipe::neighbours(project, component).any(is_after),
            is_doubtful: !stirred.is_subset(&earlier),
            stirred,
            links: found.links,
            neighbours: None,
        };
        let built = self.store(taken, making)?;
        builder.assessor.remember(component, fingerprint.unwrap_or(&self.assessment.fingerprint), &built)?;
        Ok(built)
    }

    /// What the files that lay around the component may have added to its result. Tells the user of those.
    fn origin_from_folders(
        &self,
        visit: &Visit<'_>,
        before: &Observation,
        after: &Observation,
        read_products: bool,
    ) -> Origin {
        let (project, name) = (self.project, &self.component.name);
        let is_exposed =
            before.leftover().is_some() || read_products || (after.leftover().is_some() && !visit.is_alone());
        let folders = match (before.ignored(after), is_exposed) {
            (None, false) => Origin::Clean,
            (None, true) if visit.were_bare => Origin::SameBuild,
            // What a copy holds was put there as an input of some component.
            _ if self.builder.aim == Aim::Copy => Origin::SameBuild,
            _ => Origin::Leftovers,
        };
        if let Some(path) = before.ignored(after).or(before.leftover().filter(|_| !visit.were_bare).as_deref()) {
            report::step(
                "note:",
                format_args!("{name} could read files that are not in its key, such as {}", project.show(path)),
            );
        }
        let new = after.products_since(before, project);
        if !new.is_empty() {
            report::step("note:", format_args!("taken for the build's own files: {}", report::some_of(new, 8, ", ")));
        }
        folders
    }

    /// The fingerprint that the run's result belongs to. If the inputs have moved, it belongs to none.
    fn steady_fingerprint<'o>(&self, before: &Observation, after: &'o Observation) -> Option<&'o Fingerprint> {
        let changes = |now: &Observation| now.assessment.fingerprint.changes_since(&self.assessment.fingerprint);
        let mut moved: BTreeSet<String> = [changes(before), changes(after)].concat().into_iter().collect();
        // Cargo writes a lock file that is missing, and it then says just what was built.
        moved.retain(|change| {
            !(matches!(self.component.recipe, Recipe::Cargo(_)) && change.ends_with("Cargo.lock is new"))
        });
        if !moved.is_empty() {
            let (name, moved) = (&self.component.name, report::some_of(&moved, 5, ", "));
            report::warn(format_args!("{name} is still stale, as its inputs moved while it was built: {moved}"));
            report::warn(
                "if the component does that itself, have git ignore what it makes, or work on a copy in `{work}`",
            );
        }
        moved.is_empty().then_some(&after.assessment.fingerprint)
    }

    /// Builds the component in a copy of the project that holds its inputs and no leftovers, and takes the result over.
    fn run_in_copy(&self) -> Result<Built> {
        let Self { builder, project, component, .. } = *self;
        let name = &component.name;
        report::step("building", format_args!("{name} from clean, in a copy of the project"));
        let before = builder.grounds.quietly(|| self.observe())?;
        let copy = Copy::for_component(builder.assessor, component)?;
        let built = (builder.build_copy)(&copy.project, component).map_err(|error| {
            let log = format!("logs/{name}.log");
            let _ = disk::copy_as_it_is(&copy.project.build(&log), &project.build(&log));
            let hint = "the copy lacks what builds have left and what git ignores, unless `inputs` names it; \
                        `--allow-dirty` packs the last build, and says so";
            anyhow!("{error:#}").context(fail(format!("cannot build {name} from clean")).hint(hint))
        })?;
        let after = builder.grounds.quietly(|| self.observe())?;
        let is_steady = self.steady_fingerprint(&before, &after).is_some()
            && after.stirred_since(&before, before.trees(), project).is_empty();
        ensure!(is_steady && built.is_from_clean(), "the inputs of {name} changed while it was built from clean");

        let files = built.files.keys().map(|path| (path.clone(), built.folder().join(path))).collect();
        let reads: BTreeSet<String> = built.making.reads.keys().map(|path| copy.in_original(path)).collect();
        let making = Making {
            key: Some(self.assessment.fingerprint.key()),
            origin: Origin::SameBuild,
            reads: results::states(project, &builder.assessor.memo, &reads),
            ..built.making.clone()
        };
        let built = self.store(Built::take(project, name, &files)?, making)?;
        builder.assessor.remember(component, &self.assessment.fingerprint, &built).map(|_| built)
    }
}
