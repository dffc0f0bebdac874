//! `bump` moves a pin and rebases the series, and `repair` places the patches that do not fit theirs. The project's
//! files change together, at the very end.
//!
//! A resolution is made safe before anything else happens: one transaction puts it into the bump's state and takes it
//! off the tree's work. From there on, a run that is cut short is simply done again.

mod commits;
mod memory;
mod outcome;
mod rebase;
mod stop;
pub(crate) mod target;

use anyhow::{Context, Result, anyhow, bail, ensure};
use d4r_patch::Tree as _;

use self::commits::Novel;
use self::memory::Memory;
pub use self::outcome::{PatchReport, Question, Report, Stop, Stopped};
use self::rebase::{Halt, Options, Rebase};
use self::stop::{Files, State};
use crate::manifest::{self, Source};
use crate::project::transaction::Transaction;
use crate::project::{MANIFEST, Project};
use crate::series::patched::Patched;
pub use crate::series::refresh::Fate;
use crate::series::{Series, markers};
use crate::sources::identity;
use crate::sources::store::{Discard, Sink, Store};
use crate::system::disk::At;
use crate::system::error::{fail, usage};
use crate::system::{disk, report};
use crate::trees::prepare::{self, OnWork, Plan, Tree};
use crate::trees::sequel::{self, Sequel};
use crate::trees::undo::Operation;

/// Bumps `source` to `revision`, or with `dry_run` only says what that would do. Gives a line for each change.
pub fn start(project: &Project, source: &Source, revision: Option<&str>, dry_run: bool) -> Result<Vec<String>> {
    if !dry_run {
        return Ok(begin(project, source, revision, true)?.lines());
    }
    Ok(preview(project, source, revision, true)?.lines().iter().map(|line| format!("would have {line}")).collect())
}

/// Goes on from the conflict that the user has resolved. Gives a line for each change.
pub fn resume(project: &Project, source: Option<&Source>) -> Result<Vec<String>> {
    Ok(go_on(project, source, Answer::Resolved)?.lines())
}

fn stop_for_work(project: &Project, source: &Source) -> Result<()> {
    prepare::stop_for(project, source, &Tree::survey(&project.tree(&source.name))?.work(), OnWork::Stop)
}

/// Bumps `source` to `revision`. Where it needs a person, it fails with a [`Stopped`]. Unless it `remembers`, it asks
/// again for what has been resolved before.
pub fn begin(project: &Project, source: &Source, revision: Option<&str>, remembers: bool) -> Result<Report> {
    stop_for_work(project, source)?;
    let options = Options { is_repair: false, is_afresh: !remembers };
    first_run(project, source, target::with_companions(project, source, revision)?, options)
}

/// Takes the patches that do not fit the source's pin through the same stops.
pub fn repair(project: &Project, source: &Source, remembers: bool) -> Result<Report> {
    stop_for_work(project, source)?;
    first_run(project, source, vec![source.clone()], Options { is_repair: true, is_afresh: !remembers })
}

fn first_run(project: &Project, source: &Source, mut moved: Vec<Source>, options: Options) -> Result<Report> {
    let text = moved.iter().try_fold(manifest_bytes(project)?, |text, new| manifest::repin_source(&text, new))?;
    let rebase = Rebase::new(project, source, moved.remove(0), options)?;
    rebase.series.warn();
    let mut state = State::new(String::from_utf8(text)?, rebase.series.inputs(source));
    (state.is_repair, state.is_afresh) = (options.is_repair, options.is_afresh);
    state.companions = moved.iter().map(|other| other.name.clone()).collect();
    run(rebase, &moved, state)
}

/// What [`begin`] would do. If that would stop, this says where else it would, and fails with a [`Stopped`].
pub fn preview(project: &Project, source: &Source, revision: Option<&str>, remembers: bool) -> Result<Report> {
    let mut moved = target::with_companions(project, source, revision)?;
    let mut rebase =
        Rebase::new(project, source, moved.remove(0), Options { is_repair: false, is_afresh: !remembers })?;
    rebase.series.warn();
    let Some(first) = rebase.run()? else {
        let reports = stage_all(&[&rebase].into_iter().chain(&through(project, &moved)?).collect::<Vec<_>>())?.1;
        return Ok(joined(reports));
    };
    let (mut report, mut halt) = (rebase.report(Some(first.stop.clone())), Some(first));
    while let Some(Halt { stop, .. }) = halt {
        report.notes.push(match rebase.skipped_ground()? {
            Some(_) => format!("may stop at {}: it needs one that conflicts", stop.file),
            None => format!("would stop at {stop}"),
        });
        rebase.push(&[], rebase.next_report(Fate::Skipped))?;
        halt = rebase.run()?;
    }
    let adopted = rebase.done.iter().filter(|patch| patch.fate == Fate::Adopted);
    report.notes.extend(adopted.map(|patch| format!("would drop {}: upstream has adopted it", patch.file)));
    let failure = fail(format!("the series conflicts with {} at {}", source.name, rebase.new.pin));
    Err(anyhow!(Stopped(report.into())).context(failure.hint("nothing was changed")))
}

/// A series that has been carried onto another pin in memory, as far as it goes without a person.
pub struct Trial<'a> {
    /// The fates so far, and the stop if there is one. Until it is staged, each patch that applies counts as moved.
    pub report: Report,
    rebase: Rebase<'a>,
}

/// Carries the series of `old` onto the pin of `new`. The project does not change, and needs no lock.
pub fn trial<'a>(project: &'a Project, old: &'a Source, new: &Source) -> Result<Trial<'a>> {
    let mut rebase = Rebase::new(project, old, new.clone(), Options::default())?;
    let stop = rebase.run()?.map(|halt| halt.stop);
    Ok(Trial { report: rebase.report(stop), rebase })
}

impl Trial<'_> {
    fn ensure_through(&self) -> Result<()> {
        let Source { name, pin, .. } = &self.rebase.new;
        let Some(stop) = &self.report.stop else { return Ok(()) };
        let hint = format!("`d4r-forge bump {name}` stops there for you to resolve it");
        let failure = fail(format!("{} conflicts with {name} at {pin}", stop.file)).hint(hint);
        Err(anyhow!(Stopped(self.rebase.report(Some(stop.clone())).into())).context(failure))
    }

    /// The new pin with a commit for each patch and one for the overlay. Fails at a stop.
    pub fn tree(&self, sink: &mut dyn Sink) -> Result<Patched> {
        self.ensure_through()?;
        let (Rebase { project, new, series, .. }, mut tree) = (&self.rebase, self.rebase.tree(sink)?);
        let mut series = series.clone();
        series.overlay.retain(|(path, file)| tree.read(path.as_bytes()).ok().flatten().as_ref() != Some(file));
        tree.add_overlay(project, new, &series, sink).map(|()| tree)
    }

    /// Adds to `transaction` the changes to the patch and overlay files, but none to the manifest. Fails at a stop.
    pub fn stage(&self, transaction: &mut Transaction) -> Result<Report> {
        self.ensure_through().and_then(|()| self.rebase.stage(transaction))
    }
}

/// Each of these sources' series on its new pin. Fails if one needs a person.
fn through<'a>(project: &'a Project, moved: &[Source]) -> Result<Vec<Rebase<'a>>> {
    let carry = |new: &Source| {
        let trial = trial(project, project.manifest.source(&new.name)?, new)?;
        trial.ensure_through().map(|()| trial.rebase)
    };
    moved.iter().map(carry).collect()
}

/// Moves these sources to their new pins in one transaction, as a part of `operation`. If one needs a person, this
/// fails and changes nothing. The caller holds the project's lock.
pub fn perform(project: &Project, moved: &[Source], operation: &Operation) -> Result<Vec<Report>> {
    moved.iter().try_for_each(|source| stop_for_work(project, source))?;
    finish(project, &Vec::from_iter(&through(project, moved)?), None, operation)
}

/// What the user says to a stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// The tree holds what the patch is to change.
    Resolved,
    /// The patch is to be set aside.
    Skip,
}

/// Goes on from a stop.
pub fn go_on(project: &Project, source: Option<&Source>, answer: Answer) -> Result<Report> {
    let (source, mut state) = stopped(project, source)?;
    state.check(&Series::load(project, source)?.inputs(source))?;
    let saved = manifest::parse(state.manifest.as_bytes())?;
    let moved = |old: &Source| -> Result<Source> {
        let Source { pin, tag, .. } = saved.source(&old.name)?.clone();
        Ok(Source { pin, tag, ..old.clone() })
    };
    let companions = state.companions.iter().map(|name| moved(project.manifest.source(name)?));
    let (companions, root) = (companions.collect::<Result<Vec<_>>>()?, project.tree(&source.name));
    let options = Options { is_repair: state.is_repair, is_afresh: state.is_afresh };
    let mut rebase = Rebase::new(project, source, moved(source)?, options)?;
    let Tree::Ours(survey) = Tree::survey(&root)? else { bail!("the tree has lost its record") };
    if !state.is_resolved {
        let left = fail("the tree is no longer at the conflict").hint("run `d4r-forge bump --abort`");
        // Release 0.1.0 did not record the step.
        let inputs = rebase.series.inputs(&rebase.new);
        let stops = [inputs.clone().stopped_at(state.step), inputs.unfinished()];
        ensure!(stops.contains(&survey.record.inputs) && !survey.interrupted, left);
    }
    let head = state.head.get_or_insert_with(|| survey.record.head().to_owned()).parse()?;
    commits::restore(&mut rebase, &state, head)?;
    if !state.is_resolved && answer == Answer::Skip {
        (state.is_resolved, state.is_skipped) = (true, true);
        state.save(&root)?;
    } else if !state.is_resolved {
        let (meant, proposal) = (markers::meant(&rebase.steps), state.waiting().changes()?);
        let sides = |path: &[u8]| {
            let text = rebase.after.read(path)?.map(|file| file.content).unwrap_or_default();
            Ok([&text[..], b"\n", &meant].concat())
        };
        let mut transaction = Transaction::default();
        state.resolve(&survey, &sides, &mut transaction)?;
        let files = [&proposal[..], &state.waiting().changes()?];
        Memory::of(project, source).learn(state.question, &rebase.after, files, &mut transaction)?;
        transaction.commit(project)?;
    }
    match state.is_skipped {
        true => rebase.push(&[], rebase.next_report(Fate::Skipped))?,
        false => rebase.resolve(state.waiting().changes()?, None)?,
    }
    run(rebase, &companions, state)
}

/// Gives up, and prepares the tree at the old pin. What the user has edited or resolved meanwhile is saved.
pub fn abort(project: &Project, source: Option<&Source>) -> Result<()> {
    let (source, state) = stopped(project, source)?;
    let root = project.tree(&source.name);
    if let Tree::Ours(survey) = Tree::survey(&root)? {
        commits::keep_resolutions(project, &root, &state, &survey)?;
    }
    prepare::prepare_or_bare(project, source, OnWork::Absorbed)?;
    match (state.is_resolved && !state.is_skipped) || state.has_resolutions() {
        true => prepare::save_bump(project, &root, &project.place_to_save(&source.name)),
        false => disk::remove(&root.join(".git").join(prepare::BUMP_FILE)),
    }
}

/// Where the source's bump has stopped, and what can be done there.
pub fn waiting(project: &Project, source: &Source) -> Option<(Stop, String)> {
    let root = project.tree(&source.name);
    let state = State::load(&root)?;
    let choices = state.stop.as_ref()?.choices(state.command(), &project.show(&root));
    Some((state.stop?, choices))
}

fn stopped<'a>(project: &'a Project, named: Option<&'a Source>) -> Result<(&'a Source, State)> {
    let sources =
        project.manifest.sources.values().filter(|source| named.is_none_or(|named| named.name == source.name));
    let mut found = sources.filter_map(|source| Some((source, State::load(&project.tree(&source.name))?)));
    let first = found.next().context(fail("no bump is in progress"))?;
    ensure!(found.next().is_none(), usage("several bumps are in progress").hint("name the source"));
    Ok(first)
}

fn manifest_bytes(project: &Project) -> Result<Vec<u8>> {
    let path = project.root.join(MANIFEST);
    std::fs::read(&path).at("read", &path)
}

/// The first source's report, with the lines of the others among its notes.
fn joined(mut reports: Vec<Report>) -> Report {
    let mut report = reports.remove(0);
    report.notes.extend(reports.iter().flat_map(Report::lines));
    report
}

/// All the changes to the project's files, for rebases that are through.
fn stage_all(rebases: &[&Rebase<'_>]) -> Result<(Transaction, Vec<Report>)> {
    let (mut transaction, project) = (Transaction::default(), rebases[0].project);
    let mut reports = rebases.iter().map(|rebase| rebase.stage(&mut transaction)).collect::<Result<Vec<_>>>()?;
    // The rest of the manifest may have been edited meanwhile, and stays so.
    let before = manifest_bytes(project)?;
    let (now, mut text) = (manifest::parse(&before)?, before.clone());
    for (Rebase { old, new, series, .. }, report) in rebases.iter().zip(&mut reports) {
        series.ensure_current(project, old)?;
        let is_same = identity(&now.source(&new.name)?.pin) == identity(&old.pin);
        ensure!(is_same, fail(format!("the pin of {} has changed meanwhile", new.name)).hint("nothing was written"));
        let repinned = manifest::repin_source(&text, new)?;
        report.notes.extend((repinned != text).then(|| format!("moved {} from {} to {}", new.name, old.pin, new.pin)));
        text = repinned;
    }
    if text != before {
        transaction.write(project.root.join(MANIFEST), text);
    }
    Ok((transaction, reports))
}

/// Writes the project's files and prepares the trees. `state` is that of the first rebase, if a person may have had
/// a part in it.
fn finish(
    project: &Project,
    rebases: &[&Rebase<'_>],
    state: Option<&State>,
    operation: &Operation,
) -> Result<Vec<Report>> {
    // All waiting comes before the last look at the tree.
    for rebase @ Rebase { new, .. } in rebases {
        let plan = Plan::around(project, &new.pin, rebase.tree(&mut Discard)?);
        plan.with_context(|| format!("cannot get the source {}", new.name))?;
    }
    let (mut transaction, mut reports) = stage_all(rebases)?;
    let is_change = transaction.personal().next().is_some() && state.is_none_or(|state| !state.is_repair);
    let mut unnamed = Vec::new();
    for (index, rebase) in rebases.iter().enumerate() {
        let (root, is_resolved) =
            (project.tree(&rebase.old.name), index == 0 && state.is_some_and(|it| it.is_resolved));
        match Tree::survey(&root)? {
            // A new bump stops for work in the tree. One that holds resolutions must be able to end, so it saves that.
            Tree::Ours(survey) if is_resolved => prepare::save_work(project, &rebase.old.name, survey)?,
            tree => prepare::stop_for(project, rebase.old, &tree.work(), OnWork::Stop)?,
        }
        match root.join(".git").exists() {
            true if is_change => commits::name_previous(rebase)?,
            _ => unnamed.extend(is_change.then_some(rebase)),
        }
        State::remove_in(&root, &mut transaction)?;
    }
    let sources = Vec::from_iter(rebases.iter().map(|rebase| (&rebase.new, Sequel::Bump)));
    operation.record(project, sources.iter().map(|(source, _)| (source.name.as_str(), None)), &mut transaction)?;
    let lines = Vec::from_iter(reports.iter().flat_map(Report::lines));
    reports[0].notes.extend(sequel::commit(project, &sources, transaction, &lines)?);
    unnamed.into_iter().try_for_each(|rebase| commits::name_previous(rebase)).map(|()| reports)
}

/// Goes on to the end, or to the next stop.
fn run(mut rebase: Rebase<'_>, companions: &[Source], mut state: State) -> Result<Report> {
    let (halt, project) = (rebase.run()?, rebase.project);
    // Better to fail for these now than after the user has resolved every conflict.
    let others = if halt.is_none() || !state.is_resolved { through(project, companions)? } else { Vec::new() };
    let Some(Halt { stop, merged, question }) = halt else {
        let rebases = Vec::from_iter([&rebase].into_iter().chain(&others));
        return finish(project, &rebases, Some(&state), &Operation::new(state.command())).map(joined);
    };
    rebase.check_overlay_early()?;

    let (new, step, proposal) = (&rebase.new, rebase.done.len(), memory::proposal(&merged));
    let root = project.tree(&new.name);
    let (inputs, tree) = (rebase.series.inputs(new).stopped_at(step), Tree::survey(&root)?);
    let survey = match tree {
        // A run that was cut short may have got this far, and the user may have begun on the conflict.
        Tree::Ours(survey) if state.is_resolved && survey.record.inputs == inputs && !survey.interrupted => survey,
        tree => {
            let on_work = if state.is_resolved { OnWork::Absorbed } else { OnWork::Stop };
            let store = state.is_resolved.then(|| Store::open(&root.join(".git"))).transpose()?;
            prepare::install(project, new, tree, inputs, on_work, |sink| {
                let sink = &mut Novel(store.as_ref(), sink);
                let mut tree = rebase.tree(sink)?;
                tree.change(Files::of(proposal.iter().cloned()).changes()?, sink)?;
                Plan::around(project, &new.pin, tree)
            })?
        }
    };
    stop::mark_conflicts(&root, &merged.conflicts)?;
    state.wait_at(step, Files::of(proposal), &merged.conflicts);
    (state.done, state.head) = (rebase.done.clone(), Some(survey.record.head().to_owned()));
    (state.stop, state.question) = (Some(stop.clone()), Some(question));
    state.save(&root)?;
    let (file, name, pin) = (&stop.file, &new.name, &new.pin);
    let message = match stop.question {
        Question::Conflict => format!("{file} conflicts with {name} at {pin}"),
        Question::Reverted => format!("{file} was adopted by {name}, and then reverted"),
        Question::Misfit => format!("{file} does not fit {name} at {pin}"),
    };
    if stop.commit.as_ref().is_some_and(|commit| commit.subject.is_some()) {
        report::step("note:", format_args!("`d4r-forge fetch {name} --history` gives the tree upstream's commits"));
    }
    let failure = fail(message).hint(stop.choices(state.command(), &project.show(&root)));
    Err(anyhow!(Stopped(rebase.report(Some(stop)).into())).context(failure))
}
