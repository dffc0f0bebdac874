//! Builds and tests moves in a copy of the project. Each project has one such folder, in the cache.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::copy::{self, Copy};
use super::moves::{self, Cause, Move, Obstacle, Verdict, is_mishap};
use super::work;
use crate::builds::{self, Assessor};
use crate::manifest::{Component, Pin, Profile, Source};
use crate::project::cache::{Shelf, TOKEN_VARIABLE};
use crate::project::{self, Project, hidden};
use crate::series::Series;
use crate::sources::history::History;
use crate::system::digest::{Fingerprint, Sha256};
use crate::system::disk::{self, At, Lock};
use crate::system::error::{fail, usage};
use crate::system::process::{self, Environment, Family, Launch};
use crate::system::report;
use crate::system::runs::Run;
use crate::trees::bump;
use crate::trees::prepare::{self, OnWork, Tree};

/// The exit status by which a command says that it cannot judge a revision, as for `git bisect run`.
const UNTESTABLE: i32 = 125;

/// What a revision must pass.
pub struct Check {
    /// The profile to build. Without one it is the default, if that uses the source, or else all that use it.
    pub profile: Option<String>,
    /// How many commands run at once.
    pub jobs: usize,
    /// A program and its arguments, to run in the source's tree after the build; or nothing.
    pub command: Vec<OsString>,
    /// Takes the command's output, in place of a log.
    pub output: Option<File>,
}

/// What a build starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Nothing.
    Clean,
    /// What the last build has left.
    Incremental,
}

/// What is built for one move.
pub(super) struct Scope<'a> {
    /// Each after its needs.
    pub components: Vec<&'a Component>,
    /// The sources that those read, and those that move.
    sources: BTreeSet<String>,
    /// The dist to lay out.
    profile: Option<&'a Profile>,
}

/// The project's folder for trials, which no other run uses meanwhile.
pub struct Workshop<'a> {
    pub(super) project: &'a Project,
    pub(super) check: &'a Check,
    folder: PathBuf,
    is_announced: Once,
    _lock: Lock,
}

const ENTRY_PREFIX: &str = "trial-";

fn entry_name(project: &Project) -> String {
    format!("{ENTRY_PREFIX}{:.16}", Sha256::of(project.root.as_os_str().as_encoded_bytes()))
}

/// Removes the project's folder for trials, unless that would mean to wait for one. A person's edits there are saved.
pub fn remove_workshop(project: &Project) -> Result<()> {
    let name = entry_name(project);
    let folder = project.cache.path(Shelf::Builds, &name);
    let lock = folder.with_file_name(".locks").join(&name);
    // `prune` removes the lock's file, even where it leaves the folder.
    let open = || disk::make_parent(&lock).ok().and_then(|()| File::create(&lock).ok());
    let Some(_lock) = folder.exists().then(open).flatten().filter(|lock| lock.try_lock().is_ok()) else {
        return Ok(());
    };
    let copy = Copy { project, folder: folder.join("copy") };
    copy.tidy().and_then(|()| copy.remove()).and_then(|()| disk::remove(&folder))
}

/// A tree with a person's work in it, if this entry of the cache is some project's folder for trials and has one.
pub fn tree_with_work(entry: &Path) -> Option<PathBuf> {
    entry.file_name()?.to_str().filter(|name| name.starts_with(ENTRY_PREFIX))?;
    copy::trees(&entry.join("copy")).into_iter().find(|tree| work::is_in(tree))
}

pub(super) fn ensure_not_interrupted() -> Result<()> {
    if process::was_interrupted() { Err(fail("interrupted").into()) } else { Ok(()) }
}

impl<'a> Workshop<'a> {
    /// Waits until the folder is free.
    pub fn open(project: &'a Project, check: &'a Check) -> Result<Self> {
        check.profile.as_deref().map(|name| project.manifest.profile(Some(name))).transpose()?;
        if let Some(program) = check.command.first().filter(|it| Path::new(it).components().count() == 1) {
            let absent = || usage(format!("there is no program `{}` on PATH", program.display()));
            which::which(program).with_context(|| absent().hint("name one in the source's tree as `./NAME`"))?;
        }
        let name = entry_name(project);
        let _lock = project.cache.lock(Shelf::Builds, &name)?;
        Ok(Self {
            project,
            check,
            folder: project.cache.new_path(Shelf::Builds, &name),
            is_announced: Once::new(),
            _lock,
        })
    }

    /// A file that lasts from one run to the next.
    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(super) fn scope(&self, source: &Source) -> Result<Scope<'a>> {
        let manifest = &self.project.manifest;
        let source = manifest.source(&source.name)?;
        let moving = manifest.sources.values().filter(|it| it.name == source.name || it.shares_archive(source));
        let mut sources = BTreeSet::from_iter(moving.map(|it| it.name.clone()));
        let reads_them = |names: &[String]| {
            manifest.build_order(names).iter().any(|component| !component.sources.is_disjoint(&sources))
        };
        let profile = match self.check.profile.as_deref() {
            None => manifest.profile(None).ok().filter(|profile| reads_them(&profile.components)),
            name => Some(manifest.profile(name)?),
        };
        let components = match profile {
            Some(profile) => manifest.build_order(&profile.components),
            None => manifest.build_order(manifest.components.keys().filter(|it| reads_them(&[(*it).clone()]))),
        };
        sources.extend(components.iter().flat_map(|component| component.sources.clone()));
        Ok(Scope { components, sources, profile })
    }

    /// The pins, series and recipes that a verdict on `source` rests on.
    pub(super) fn grounds(&self, project: &Project, source: &Source) -> Result<Fingerprint> {
        let (scope, mut grounds) = (self.scope(source)?, Fingerprint::default());
        for name in &scope.sources {
            let source = project.manifest.source(name)?;
            grounds.include(name, &Series::load(project, source)?.inputs(source).fingerprint());
        }
        for Component { name, .. } in scope.components {
            let recipe = serde_json::to_vec(&project.manifest.components.get(name))?;
            grounds.set(format!("the recipe of {name}"), Sha256::of(recipe));
        }
        Ok(grounds)
    }

    /// Builds and tests `subject`, on top of the moves that are `settled`. Also gives the source's tree.
    pub(super) fn attempt(&self, settled: &[&Move], subject: &Move, start: Start) -> Result<(Verdict, PathBuf)> {
        ensure_not_interrupted()?;
        let (source, copy) = (subject.source(), Copy { project: self.project, folder: self.folder.join("copy") });
        let Scope { components, sources, profile } = self.scope(source)?;
        Assessor::new(self.project).check_tools(&components)?;
        copy.tidy()?;
        if start == Start::Clean {
            copy.remove()?;
        }
        let copy = copy.update(&[settled, &[subject]].concat(), &components, &sources)?;
        self.is_announced.call_once(|| report::step("working", format_args!("in {}", copy.root.display())));
        let (_lock, _) = copy.enter()?;
        for name in &sources {
            prepare::prepare(&copy, &copy.manifest.sources[name], OnWork::Save)?;
        }
        // A result from the cache would leave the tree without the programs that the command is to test.
        let is_tested = |component: &&&Component| {
            !self.check.command.is_empty() && subject.sources.iter().any(|it| component.sources.contains(&it.name))
        };
        let again = components.iter().filter(is_tested).map(|component| component.name.clone()).collect();
        let verdict = match builds::build_part(&copy, (&components, &sources), profile, &again, self.check.jobs) {
            Err(error) if is_mishap(&error) => return Err(error),
            Err(error) => Err(Obstacle::of(Cause::Build, &error)),
            Ok(()) => self.test(&copy, source, profile)?,
        };
        ensure_not_interrupted().map(|()| (verdict, copy.tree(&source.name)))
    }

    /// Runs the user's command, if there is one.
    fn test(&self, copy: &Project, source: &Source, profile: Option<&Profile>) -> Result<Verdict> {
        let [program, arguments @ ..] = &self.check.command[..] else { return Ok(Ok(())) };
        let (folder, log_path) = (&copy.tree(&source.name), copy.build("logs/.command.log"));
        let shown = Vec::from_iter(self.check.command.iter().map(|word| word.to_string_lossy())).join(" ");
        let failure = |cause, how: String, details| {
            Ok(Err(Obstacle { cause, summary: format!("`{shown}` failed: {how}"), details, commit: None }))
        };
        let Ok(program) = &which::which_in(program, std::env::var_os("PATH"), folder) else {
            let advice = "it runs in the source's tree, so name a script that lies elsewhere by its full path";
            return failure(Cause::Command, "the tree has no such program".into(), advice.into());
        };
        let mut environment = Environment::from_iter(std::env::vars_os());
        let mut set = |name: &str, value: OsString| environment.insert(name.into(), value);
        set("PWD", folder.into());
        set("D4R_FORGE_SOURCE", source.name.clone().into());
        set("D4R_FORGE_PROJECT", self.project.root.clone().into());
        profile.map(|profile| set("D4R_FORGE_DIST", copy.dist(&profile.name).into()));
        process::forget_repository(&mut environment);
        // The command runs upstream's code, which nobody has reviewed, and its output goes into a pull request.
        environment.retain(|name, _| !name.eq_ignore_ascii_case(TOKEN_VARIABLE));
        disk::write(&log_path, "")?;
        let log = &File::options().append(true).open(&log_path).at("write", &log_path)?;

        report::step("running", &shown);
        let Tree::Ours(survey) = Tree::survey(folder)? else { anyhow::bail!("the build has removed its tree") };
        let run = &Run::begin(&project::runs_in_tree(folder), &survey.known()?)?;
        if !matches!(source.pin, Pin::Git(_)) {
            hidden::hide(copy, &source.name)?;
        }
        let (log, environment) = (self.check.output.as_ref().unwrap_or(log), &environment);
        process::catch_interrupts();
        let mut family = Family::start(&Launch { program, arguments, folder, environment, log, run })?;
        let status = loop {
            let status = family.wait(Duration::from_millis(100)).with_context(|| format!("cannot run `{shown}`"))?;
            ensure_not_interrupted()?;
            if let Some(status) = status {
                break status;
            }
        };
        drop(family);
        hidden::restore_all(copy)?;
        ensure!(!process::was_ended_from_outside(status), "`{shown}` was ended from outside: {status}");
        let cause = if status.code() == Some(UNTESTABLE) { Cause::Untestable } else { Cause::Command };
        let details = builds::log_tail(&log_path).at("read", &log_path)?.trim_end().to_owned();
        if status.success() { Ok(Ok(())) } else { failure(cause, status.to_string(), details) }
    }
}

/// Builds `source` at `revision` and runs the command there, or fails. Gives what to tell the user.
pub fn try_revision(workshop: &Workshop<'_>, source: &Source, revision: &str, start: Start) -> Result<String> {
    let (project, name) = (workshop.project, &source.name);
    // Not every commit has an archive.
    let sources = bump::target::with_companions(project, source, Some(revision)).or_else(|error| {
        let url = source.pin.repository().filter(|_| matches!(source.pin, Pin::Archive(_)));
        let commit = url.and_then(|url| History::new(project, url).resolve_for(revision, source.pin.track()).ok());
        commit.map_or(Err(error), |commit| moves::at_commit(project, source, commit))
    })?;
    let (obstacle, hint) = match Move::of(project, sources)? {
        Err(obstacle) => (obstacle, format!("`d4r-forge bump {name} {revision}` stops there for you to resolve it")),
        Ok(subject) => match workshop.attempt(&[], &subject, start)? {
            (Err(obstacle), tree) => {
                let logs = disk::normalized(&tree.join("../../logs"));
                (obstacle, format!("the tree is {}, and the logs are in {}", tree.display(), logs.display()))
            }
            (Ok(()), _) => {
                let built = match workshop.scope(source)?.components.len() {
                    0 => "no component builds it".to_owned(),
                    _ => "it builds".to_owned(),
                };
                let tested = if workshop.check.command.is_empty() { "" } else { ", and the command succeeds" };
                return Ok(format!("{name} takes the series at {revision}; {built}{tested}"));
            }
        },
    };
    let Obstacle { summary, details, commit, .. } = obstacle;
    let lines = [summary, details].into_iter().chain(commit.map(|commit| format!("caused by {commit}")));
    let cause = anyhow!(Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n"));
    Err(cause.context(fail(format!("{name} fails at {revision}")).hint(hint)))
}
