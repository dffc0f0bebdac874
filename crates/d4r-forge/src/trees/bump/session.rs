//! A bump from stop to stop. Sources that move together have theirs in turn, each in its own tree.
//!
//! A resolution is made safe before anything else happens: one transaction puts it into the bump's state and takes it
//! off the tree's work. From there on, a run that is cut short is simply done again.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use d4r_patch::Tree as _;

use super::commits::{self, Novel};
use super::finish::{finish, joined, manifest_bytes};
use super::memory::{self, Memory};
use super::outcome::{Question, Report, Stop, Stopped};
use super::rebase::{Halt, Options, Rebase};
use super::stop::{self, Files, State};
use crate::manifest::{self, Source};
use crate::project::transaction::Transaction;
use crate::project::{Project, hidden};
use crate::series::drivers::Settings;
use crate::series::refresh::Fate;
use crate::series::{Series, markers};
use crate::sources::store::Store;
use crate::system::error::fail;
use crate::system::{disk, report};
use crate::trees::prepare::{self, OnWork, Plan, Record, Tree};
use crate::trees::undo::Operation;

/// What the user says to a stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// The tree holds what the patch is to change.
    Resolved,
    /// The patch is to be set aside.
    Skip,
}

/// One bump or repair.
pub struct Session<'a> {
    project: &'a Project,
    /// The sources at their new pins.
    moved: Vec<Source>,
    /// The manifest's text with those pins.
    manifest: String,
    options: Options,
}

impl<'a> Session<'a> {
    pub fn new(project: &'a Project, moved: Vec<Source>, options: Options) -> Result<Self> {
        let text = moved.iter().try_fold(manifest_bytes(project)?, |text, new| manifest::repin_source(&text, new))?;
        Ok(Self { project, moved, manifest: String::from_utf8(text)?, options })
    }

    /// The one that has stopped in the tree of `source`, which comes first.
    pub fn of(project: &'a Project, source: &Source, state: &State) -> Result<Self> {
        let saved = manifest::parse(state.manifest.as_bytes())?;
        let moved = |name: &String| -> Result<Source> {
            let Source { pin, tag, .. } = saved.source(name)?.clone();
            Ok(Source { pin, tag, ..project.manifest.source(name)?.clone() })
        };
        let moved = [&source.name].into_iter().chain(&state.companions).map(moved).collect::<Result<_>>()?;
        let options = Options { is_repair: state.is_repair, is_afresh: state.is_afresh };
        Ok(Self { project, moved, manifest: state.manifest.clone(), options })
    }

    /// Goes on to the end, or to the next stop. `answer` is for the stop that the first source is at.
    pub fn run(&self, answer: Option<Answer>) -> Result<Report> {
        let mut through = Vec::new();
        for new in &self.moved {
            let old = self.project.manifest.source(&new.name)?;
            let (mut rebase, state) = match answer.zip(State::load(&self.project.tree(&new.name))) {
                Some((answer, state)) => self.resume(old, new, state, answer)?,
                None => self.start(old, new)?,
            };
            if let Some(halt) = rebase.run()? {
                return stop_at(&rebase, state, halt);
            }
            through.push((rebase, state));
        }
        let parts = Vec::from_iter(through.iter().map(|(rebase, state)| (rebase, state.is_resolved)));
        finish(self.project, &parts, &Operation::new(through[0].1.command())).map(joined)
    }

    fn start(&self, old: &'a Source, new: &Source) -> Result<(Rebase<'a>, State)> {
        let rebase = Rebase::new(self.project, old, new.clone(), self.options)?;
        rebase.series.warn();
        let mut state = State::new(self.manifest.clone(), rebase.series.inputs(old));
        (state.is_repair, state.is_afresh) = (self.options.is_repair, self.options.is_afresh);
        state.companions = self.moved.iter().map(|it| it.name.clone()).filter(|name| *name != old.name).collect();
        Ok((rebase, state))
    }

    /// The rebase just after its last stop. `answer` counts unless that stop has had one.
    fn resume(&self, old: &'a Source, new: &Source, mut state: State, answer: Answer) -> Result<(Rebase<'a>, State)> {
        let (project, root, series) = (self.project, self.project.tree(&old.name), Series::load(self.project, old)?);
        state.check(&series.inputs(old))?;
        if !state.is_resolved {
            // Release 0.1.0 did not record the step.
            let stops = [state.inputs.at(&new.pin).stopped_at(state.step), state.inputs.at(&new.pin).unfinished()];
            let Some(record) = Record::settled(&root)?.filter(|record| stops.contains(&record.inputs)) else {
                bail!(fail("the tree is no longer at the conflict").hint("run `d4r-forge bump --abort`"));
            };
            state.head.get_or_insert_with(|| record.head().to_owned());
        }
        let recorded = || Ok::<_, anyhow::Error>(Record::settled(&root)?.map(|record| record.head().to_owned()));
        let head = state.head.clone().map_or_else(recorded, |head| Ok(Some(head)))?.unwrap_or_default().parse()?;
        if state.done.len() < state.step {
            state.done = commits::recover_fates(project, [old, new], &state, head)?;
        }
        let git = hidden::git_folder(&root);
        // The old series takes longest, so all else that the next merge needs is got beside it.
        let (rebase, beside) = std::thread::scope(|scope| {
            let beside = scope.spawn(|| (commits::restore(project, new, &state.done, head), Settings::of(&git)));
            (Rebase::of(project, old, series, new.clone(), self.options), beside.join())
        });
        let (mut rebase, (after, settings)) = (rebase?, beside.unwrap_or_else(|it| std::panic::resume_unwind(it)));
        (rebase.after, rebase.done) = (after?, state.done.clone());
        rebase.drivers.learn(settings);
        if let Some(stop) = unseen_stop(&root, &state, answer)? {
            report::warn("the last run was cut short before it could show this stop, so this one has not answered it");
            return Err(ask(&rebase, &state, stop));
        }
        if !state.is_resolved && answer == Answer::Skip {
            state.skip();
            state.save(&root)?;
        } else if !state.is_resolved {
            take_resolution(&rebase, &mut state)?;
        }
        match state.is_skipped {
            true => rebase.push(&[], rebase.next_report(Fate::Skipped))?,
            false => rebase.resolve(state.waiting().changes()?, None)?,
        }
        Ok((rebase, state))
    }
}

/// The waiting stop, unless the user knows of it. One who has edited a conflict's files, and goes on, does.
fn unseen_stop(root: &Path, state: &State, answer: Answer) -> Result<Option<Stop>> {
    let unshown = state.stop.as_ref().filter(|_| !state.is_resolved && stop::unshown_mark(root).exists());
    let is_worked_on = unshown.is_some_and(|stop| stop.question == Question::Conflict && answer == Answer::Resolved)
        && matches!(Tree::survey(root)?, Tree::Ours(survey) if survey.edited().next().is_some());
    Ok(unshown.filter(|_| !is_worked_on).cloned())
}

/// Puts the tree's files into `state` as the waiting step's resolution, and remembers that.
fn take_resolution(rebase: &Rebase<'_>, state: &mut State) -> Result<()> {
    let Rebase { project, old, steps, after, .. } = rebase;
    let Tree::Ours(survey) = Tree::survey(&project.tree(&old.name))? else { bail!("the tree has lost its record") };
    let (meant, proposal) = (markers::meant(steps), state.waiting().changes()?);
    let sides = |path: &[u8]| {
        let text = after.read(path)?.map(|file| file.content).unwrap_or_default();
        Ok([&text[..], b"\n", &meant].concat())
    };
    let mut transaction = Transaction::default();
    state.resolve(&survey, &sides, &mut transaction)?;
    let files = [&proposal[..], &state.waiting().changes()?];
    Memory::of(project, old).learn(state.question, after, files, &mut transaction)?;
    transaction.commit(project)
}

/// Brings the tree to a stop, and fails with a [`Stopped`].
fn stop_at(rebase: &Rebase<'_>, mut state: State, Halt { stop, merged, question }: Halt) -> Result<Report> {
    rebase.check_overlay_early()?;
    let (project, new, step, proposal) = (rebase.project, &rebase.new, rebase.done.len(), memory::proposal(&merged));
    let (root, inputs) = (project.tree(&new.name), state.inputs.at(&new.pin).stopped_at(step));
    // A run that was cut short may have got this far, and the user may have begun on the conflict.
    let record = match Record::settled(&root)?.filter(|record| state.is_resolved && record.inputs == inputs) {
        Some(record) => record,
        None => {
            let on_work = if state.is_resolved { OnWork::Absorbed } else { OnWork::Stop };
            let store = state.is_resolved.then(|| Store::open(&root.join(".git"))).transpose()?;
            let survey = prepare::install(project, new, None, inputs, on_work, |sink| {
                let sink = &mut Novel(store.as_ref(), sink);
                let mut tree = rebase.tree(sink)?;
                tree.change(proposal.iter().cloned(), sink)?;
                Plan::around(project, &new.pin, tree)?.with_conflicts(&merged.conflicts, sink)
            })?;
            survey.record
        }
    };
    state.wait_at(step, Files::of(proposal), &merged.conflicts);
    (state.done, state.head) = (rebase.done.clone(), Some(record.head().to_owned()));
    (state.stop, state.question) = (Some(stop.clone()), Some(question));
    disk::write(&stop::unshown_mark(&root), "")?;
    state.save(&root)?;
    Err(ask(rebase, &state, stop))
}

/// The failure that tells of a stop.
fn ask(rebase: &Rebase<'_>, state: &State, stop: Stop) -> anyhow::Error {
    let (project, file, Source { name, pin, .. }) = (rebase.project, &stop.file, &rebase.new);
    let root = project.tree(name);
    let message = match stop.question {
        Question::Conflict => format!("{file} conflicts with {name} at {pin}"),
        Question::Reverted => format!("{file} was adopted by {name}, and then reverted"),
        Question::Misfit => format!("{file} does not fit {name} at {pin}"),
    };
    if stop.commit.as_ref().is_some_and(|commit| commit.subject.is_some()) {
        report::step("note:", format_args!("`d4r-forge fetch {name} --history` gives the tree upstream's commits"));
    }
    let failure = fail(message).hint(stop.choices(state.command(), &project.show(&root)));
    let report = Report { unshown: Some(stop::unshown_mark(&root)), ..rebase.report(Some(stop)) };
    anyhow!(Stopped(report.into())).context(failure)
}
