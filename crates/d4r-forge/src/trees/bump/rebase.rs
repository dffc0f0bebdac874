//! Carries a series onto another pin in memory, patch by patch, as far as it can without a person.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use d4r_patch::{Change, Merged, ObjectId, Proposal, Stack, Tree};

use super::memory::{self, Memory};
use super::outcome::{PatchReport, Question, Report, Stop};
use crate::manifest::{Pin, Source};
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::series::audit::Label;
use crate::series::drivers::Drivers;
use crate::series::fit::{self, Fit};
use crate::series::patched::Patched;
use crate::series::refresh::{self, Carried, Fate};
use crate::series::walk::{Walk, Way};
use crate::series::{Keep, Series, Step};
use crate::sources::Snapshot;
use crate::sources::history::History;
use crate::sources::store::{Sink, TreeView};
use crate::system::digest::Sha256;
use crate::system::disk;
use crate::system::error::fail;

/// How a series is carried.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// The pin stays, and the patches that do not fit it are placed.
    pub is_repair: bool,
    /// Earlier resolutions are not used.
    pub is_afresh: bool,
}

/// A patch that waits for a person.
pub struct Halt {
    pub stop: Stop,
    pub merged: Merged,
    /// What the answer is to be remembered by.
    pub question: Sha256,
}

/// A series on its way to another pin.
pub struct Rebase<'a> {
    pub project: &'a Project,
    pub old: &'a Source,
    pub new: Source,
    pub series: Series,
    pub steps: Vec<Step>,
    pub options: Options,
    /// Each step as it applies at the old pin; in a repair, as nothing.
    pub before: Arc<Stack<TreeView>>,
    /// The steps that do not apply there, and so cannot be merged.
    loose: BTreeSet<usize>,
    walk: Walk,
    pub drivers: Arc<Drivers>,
    pin: TreeView,
    /// The steps so far, on the new pin.
    pub after: Stack<TreeView>,
    /// Their fates. Each that applies without a resolution counts as moved until the files are written.
    pub done: Vec<PatchReport>,
}

/// The revisions between two pins, of which the last has the files `pin`.
fn way(project: &Project, old: &Source, new: &Source, pin: &TreeView) -> Way {
    let history = old.pin.repository().map(|url| History::new(project, url));
    let to = |end: &str| Way::to(project, old, history.as_ref(), end);
    let from = |source: &Source| match &source.pin {
        Pin::Archive(pin) => pin.tracked.as_ref().and_then(|tracked| tracked.from.clone()),
        Pin::Git(pin) => Some(pin.rev.to_string()),
        Pin::Crate(pin) => Some(pin.version.clone()),
    };
    let Some(end) = from(new).filter(|end| from(old).as_ref() != Some(end)) else { return Way::default() };
    let mut way = to(&end);
    // An archive need not hold just its tag's files.
    if matches!(new.pin, Pin::Archive(_)) && !way.is_empty() {
        way.add(Label::named(end), pin.clone());
    }
    way
}

impl<'a> Rebase<'a> {
    /// Follows the series through upstream's history. No step is on the new pin yet.
    pub fn new(project: &'a Project, old: &'a Source, new: Source, options: Options) -> Result<Self> {
        Self::of(project, old, Series::load(project, old)?, new, options)
    }

    /// The same for a series that has been read already.
    pub fn of(project: &'a Project, old: &'a Source, series: Series, new: Source, options: Options) -> Result<Self> {
        let (steps, base) = (series.steps(project, old)?, Snapshot::of(project, &old.pin)?.view());
        let patched = || steps.iter().flat_map(|step| &step.patch.files).map(|diff| diff.path.clone()).collect();
        let (before, loose) = match options.is_repair {
            true => (Stack::new(base), (0..steps.len()).collect()),
            false => fit::stack(old, base.reading_ahead(patched()), &steps)?,
        };
        let (before, pin) = (Arc::new(before), Snapshot::of(project, &new.pin)?.view());
        let drivers = Arc::new(Drivers::new(project, old, pin.clone(), before.clone()));
        let way = if loose.len() == steps.len() { Way::default() } else { way(project, old, &new, &pin) };
        let has_history = !way.is_empty();
        let mut walk = Walk::new(&before, &steps, &drivers, way);
        if has_history {
            walk.finish()?
        } else {
            walk.course.arrive(pin.clone())?
        }
        let (after, done) = (Stack::new(pin.clone()), Vec::new());
        Ok(Self { project, old, new, series, steps, options, before, loose, walk, drivers, pin, after, done })
    }

    /// The next step's report, with this fate.
    pub fn next_report(&self, fate: Fate) -> PatchReport {
        PatchReport::of(&self.steps[self.done.len()], fate)
    }

    /// Ends the next step.
    pub fn push(&mut self, changes: &[Change], report: PatchReport) -> Result<()> {
        self.after.push(changes)?;
        self.done.push(report);
        Ok(())
    }

    /// Ends the next step with the files of a resolution.
    pub fn resolve(&mut self, mut changes: Vec<Change>, note: Option<&str>) -> Result<()> {
        changes.retain(|change| self.after.read(change.path.as_bytes()).ok().flatten() != change.file);
        let index = self.done.len();
        let adoption = if self.loose.contains(&index) { None } else { self.walk.course.adoption(index) };
        let undone = adoption.and_then(|it| it.undone);
        let undone = undone.map(|mark| format!("upstream took it, and undid it in {}", self.walk.label(mark)));
        let note = undone.into_iter().chain(note.map(str::to_owned)).reduce(|a, b| format!("{a}; {b}"));
        self.push(&changes, PatchReport { note, ..self.next_report(Fate::Emptied) })?;
        if !changes.is_empty() {
            self.done[index].fate = if self.difference(index)?.is_some() { Fate::Changed } else { Fate::Moved };
        }
        Ok(())
    }

    /// How the change of a step that is done differs from what it was.
    fn difference(&self, index: usize) -> Result<Option<String>> {
        let was = if self.loose.contains(&index) { self.steps[index].sketch() } else { self.before.edits(index) };
        Ok(d4r_patch::difference(&was, &self.after.edits(index))?)
    }

    /// The first skipped step that the next one builds on.
    pub fn skipped_ground(&self) -> Result<Option<&PatchReport>> {
        let is_skipped = |report: &&PatchReport| report.fate == Fate::Skipped;
        if self.loose.contains(&self.done.len()) || !self.done.iter().any(|report| is_skipped(&report)) {
            return Ok(None);
        }
        Ok(self.walk.course.needs(self.done.len())?.into_iter().map(|step| &self.done[step]).find(is_skipped))
    }

    /// Goes on to the end, or to the first step that needs a person.
    pub fn run(&mut self) -> Result<Option<Halt>> {
        while self.done.len() < self.steps.len() {
            let asked = if self.loose.contains(&self.done.len()) { self.place()? } else { self.merge()? };
            if let Some(halt) = asked.map(|halt| self.ask_memory(halt)).transpose()?.flatten() {
                return Ok(Some(halt));
            }
        }
        Ok(None)
    }

    fn leave_out(&mut self, why: String) -> Result<Option<Halt>> {
        self.push(&[], PatchReport { note: Some(why), ..self.next_report(Fate::LeftOut) }).map(|()| None)
    }

    /// `about` is what the stop asks beyond its conflicts.
    fn halt(&self, question: Question, merged: Merged, reasons: Vec<String>, about: &str) -> Halt {
        let PatchReport { file, subject, .. } = self.next_report(Fate::Moved);
        let (number, of) = (self.done.len() + 1, self.steps.len());
        let about = format!("{question:?}\0{}\0{about}", self.steps[number - 1].message);
        let stop = Stop { file, subject, number, of, question, commit: None, reasons };
        Halt { stop, question: memory::question(&about, &merged.conflicts), merged }
    }

    /// Applies the next step as it is written.
    fn place(&mut self) -> Result<Option<Halt>> {
        let step = &self.steps[self.done.len()];
        match step.fit(&self.after)? {
            Fit::Applies(applied) => {
                let note = (!self.options.is_repair).then(|| "it is optional, and is no longer left out".to_owned());
                self.push(&applied.changes, PatchReport { note, ..self.next_report(Fate::Moved) }).map(|()| None)
            }
            Fit::Absent(why) => self.leave_out(why),
            Fit::Fails(error) => {
                let Proposal { merged, mut remarks } = step.propose(&self.after)?;
                if remarks.is_empty() && merged.conflicts.is_empty() {
                    remarks.extend(error.to_string().lines().next().map(str::to_owned));
                }
                let id = |change: &Change| change.file.as_ref().map(|file| ObjectId::of_blob(&file.content));
                let about = format!("{remarks:?}{:?}", Vec::from_iter(merged.changes.iter().map(id)));
                Ok(Some(self.halt(Question::Misfit, merged, remarks, &about)))
            }
        }
    }

    /// Merges the next step three ways.
    fn merge(&mut self) -> Result<Option<Halt>> {
        let index = self.done.len();
        let (merged, walk) = (self.walk.course.merge(index, &self.after)?, &self.walk);
        let (adoption, step) = (walk.course.adoption(index), &self.steps[index]);
        let undone = adoption.and_then(|it| Some((walk.label(it.taken), walk.label(it.undone?))));
        let mut report = self.next_report(Fate::Moved);
        let ground = self.skipped_ground()?.map(|ground| format!("it builds on {}, which is skipped", ground.file));
        if merged.is_empty() {
            let taken = adoption.filter(|it| it.undone.is_none());
            let trimmed = taken.and_then(|it| it.trimmed).map(|mark| walk.label(mark));
            (report.fate, report.note) = match (taken, ground) {
                (None, ground @ Some(_)) => (Fate::Skipped, ground),
                (None, None) if self.builds_on_a_change()? => (Fate::Emptied, None),
                _ => (Fate::Adopted, trimmed.map(|label| format!("a small part of it was undone by {label}"))),
            };
            report.commit = taken.map(|it| walk.label(it.taken).clone());
            return self.push(&[], report).map(|()| None);
        }
        if let Some((taken, undone)) = undone {
            let reason = format!("upstream took it in {taken}, and later undid it, or a part of it");
            let mut halt = self.halt(Question::Reverted, merged, vec![reason], &undone.id);
            halt.stop.commit = Some(undone.clone());
            return Ok(Some(halt));
        }
        if merged.conflicts.is_empty() {
            return self.push(&merged.changes, report).map(|()| None);
        }
        if let Fit::Absent(why) = step.fit(&self.after)? {
            return self.leave_out(why);
        }
        let mut halt = self.halt(Question::Conflict, merged, Vec::from_iter(ground), "");
        halt.stop.commit = walk.course.culprit(index).map(|mark| walk.label(mark).clone());
        Ok(Some(halt))
    }

    /// Whether the next step builds on one that upstream has not taken, so that its being empty is no adoption.
    fn builds_on_a_change(&self) -> Result<bool> {
        Ok(self.walk.course.needs(self.done.len())?.iter().any(|step| self.done[*step].fate != Fate::Adopted))
    }

    /// Ends the step as it was resolved before, if it was; else gives what is still to ask.
    fn ask_memory(&mut self, mut halt: Halt) -> Result<Option<Halt>> {
        const NOTE: Option<&str> = Some("an earlier resolution was used again");
        let memory = Memory::of(self.project, self.old);
        let is_off = || ["false", "no", "off", "0"].iter().any(|it| self.drivers.setting("rerere.enabled") == Some(it));
        if !self.options.is_afresh && memory.has_any() && !is_off() {
            if let Some(changes) = memory.recall(halt.question, &self.after, &halt.merged)? {
                return self.resolve(changes, NOTE).map(|()| None);
            }
            if memory.resolve_clashes(&mut halt.merged) {
                if halt.merged.conflicts.is_empty() && halt.stop.question == Question::Conflict {
                    return self.resolve(halt.merged.changes, NOTE).map(|()| None);
                }
                halt.stop.reasons.push("the clashes that you have resolved before are resolved again".to_owned());
            }
        }
        let causes = halt.merged.conflicts.iter().map(|conflict| format!("{}: {}", conflict.path, conflict.cause));
        halt.stop.reasons.splice(..0, causes);
        Ok(Some(halt))
    }

    /// A pin with a commit for each of the first `count` steps of `stack` that changes something.
    pub fn commits(&self, pin: &Pin, stack: &Stack<TreeView>, count: usize, sink: &mut dyn Sink) -> Result<Patched> {
        let mut tree = Patched::new(self.project, Snapshot::of(self.project, pin)?)?;
        for (index, step) in self.steps[..count].iter().enumerate() {
            let changes = stack.changes(index);
            if !changes.is_empty() {
                tree.change(changes, sink)?;
                tree.commit(tree.author(&step.patch), step.message.clone(), sink)?;
            }
        }
        Ok(tree)
    }

    /// The new pin with the steps so far.
    pub fn tree(&self, sink: &mut dyn Sink) -> Result<Patched> {
        self.commits(&self.new.pin, &self.after, self.done.len(), sink)
    }

    /// Drops the overlay files that `tree` has too. One that it has in another form is an error.
    fn check_overlay(&self, tree: &dyn Tree, transaction: &mut Transaction) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for (path, file) in &self.series.overlay {
            let place = disk::join(&self.series.overlay_folder, path.as_bytes())?;
            let shown = self.project.show(&place);
            if tree.read(path.as_bytes())?.as_ref() == Some(file) {
                lines.push(format!("dropped {shown}: upstream has adopted it"));
                transaction.remove(place);
                continue;
            }
            d4r_patch::check_addition(path, tree).with_context(|| {
                fail(format!("{shown} clashes with {} at {}", self.new.name, self.new.pin))
                    .hint("rename or remove the overlay file, then bump again")
            })?;
        }
        Ok(lines)
    }

    /// Fails if an overlay file clashes with the new pin. Better now than after every conflict is resolved.
    pub fn check_overlay_early(&self) -> Result<()> {
        self.check_overlay(&self.pin, &mut Transaction::default()).map(drop)
    }

    /// The report on the steps so far.
    pub fn report(&self, stop: Option<Stop>) -> Report {
        let (source, title) =
            (self.new.name.clone(), format!("{}: {} to {}", self.new.name, self.old.pin, self.new.pin));
        let [from, to] = [&self.old.pin, &self.new.pin].map(|pin| match pin {
            Pin::Git(pin) => pin.rev.to_string(),
            Pin::Archive(pin) => pin.sha256.to_string(),
            Pin::Crate(pin) => pin.version.clone(),
        });
        let patches = self.done.clone();
        Report { format: 1, source, from, to, title, unshown: None, patches, notes: Vec::new(), stop }
    }

    /// Adds to `transaction` the changes to the patch and overlay files, for a rebase that is through.
    pub fn stage(&self, transaction: &mut Transaction) -> Result<Report> {
        let (mut report, mut fates) = (self.report(None), Vec::from_iter(self.done.iter().map(|patch| patch.fate)));
        report.notes = self.check_overlay(&self.after, transaction)?;
        let carried = Carried { pin: self.pin.clone(), steps: &self.steps, stack: &self.after, fates: &mut fates };
        let keep = if self.options.is_repair { Keep::IfSame } else { Keep::IfExact };
        report.notes.extend(refresh::refresh(self.project, (&self.new, &self.series), carried, keep, transaction)?);
        for (index, (patch, fate)) in report.patches.iter_mut().zip(fates).enumerate() {
            if matches!(fate, Fate::Moved | Fate::Changed) {
                patch.difference = self.difference(index)?;
            }
            patch.fate = if patch.difference.is_some() { Fate::Changed } else { fate };
        }
        Ok(report)
    }
}
