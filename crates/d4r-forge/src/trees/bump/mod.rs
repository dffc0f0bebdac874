//! `bump`: moves a pin and rebases the series. The project's files change together, at the very end.
//!
//! A resolution is made safe before anything else happens: one transaction puts it into the bump's state and takes it
//! off the tree's work. From there on, a run that is cut short is simply done again.

mod stop;
pub(crate) mod target;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use d4r_patch::{Audit, Cause, Change, Conflict, Edit, Merged, Moves, Tree as _, Verdict};

use self::stop::{Files, State};
use crate::manifest::{self, Pin, Source};
use crate::project::transaction::Transaction;
use crate::project::{MANIFEST, Project};
use crate::series::patched::Patched;
use crate::series::{self, Draft, Keep, Series, Step, markers};
use crate::sources::history::History;
use crate::sources::store::{Discard, Sink, TreeView};
use crate::sources::{Snapshot, identity};
use crate::system::disk::At;
use crate::system::error::{fail, usage};
use crate::system::{disk, report};
use crate::trees::prepare::{self, OnWork, Plan, Tree};
use crate::trees::sequel;

/// Bumps `source` to `revision`, or with `dry_run` only says what that would do. Gives a line for each change.
pub fn start(project: &Project, source: &Source, revision: Option<&str>, dry_run: bool) -> Result<Vec<String>> {
    if !dry_run {
        prepare::stop_for(project, source, &Tree::survey(&project.tree(&source.name))?.work(), OnWork::Stop)?;
    }
    let new = target::resolve(project, source, revision)?;
    let manifest = String::from_utf8(manifest::repin_source(&manifest_bytes(project)?, &new)?)?;
    let bump = Bump::new(project, source, new)?;
    if dry_run {
        return bump.preview();
    }
    let ((resolutions, conflicts), inputs) = (Default::default(), bump.series.inputs(source));
    bump.run(State { format: 1, manifest, inputs, resolutions, step: 0, conflicts, is_resolved: false })
}

/// Goes on from the conflict that the user has resolved.
pub fn resume(project: &Project, source: Option<&Source>) -> Result<Vec<String>> {
    let (source, mut state) = stopped(project, source)?;
    state.check(&Series::load(project, source)?.inputs(source))?;
    let Source { pin, tag, .. } = manifest::parse(state.manifest.as_bytes())?.source(&source.name)?.clone();
    let bump = Bump::new(project, source, Source { pin, tag, ..source.clone() })?;
    if !state.is_resolved {
        let Tree::Ours(survey) = Tree::survey(&project.tree(&source.name))? else {
            bail!("the tree has lost its record")
        };
        let left = fail("the tree is no longer at the conflict").hint("run `d4r-forge bump --abort`");
        // Release 0.1.0 did not record the step.
        let inputs = bump.series.inputs(&bump.new);
        let stops = [inputs.clone().stopped_at(state.step), inputs.unfinished()];
        ensure!(stops.contains(&survey.record.inputs) && !survey.interrupted, left);
        let earlier = state.resolutions.range(..state.step).map(|(step, files)| (*step, files.clone())).collect();
        let (upstream, meant) = (bump.rebase(&earlier, &mut Discard)?.tree, markers::meant(&bump.steps));
        let sides = |path: &[u8]| {
            let text = upstream.read(path)?.map(|file| file.content).unwrap_or_default();
            Ok([&text[..], b"\n", &meant].concat())
        };
        let mut transaction = Transaction::default();
        state.resolve(&survey, &sides, &mut transaction)?;
        transaction.commit(project)?;
    }
    bump.run(state)
}

/// Gives up, and prepares the tree at the old pin. What the user has edited or resolved meanwhile is saved.
pub fn abort(project: &Project, source: Option<&Source>) -> Result<()> {
    let (source, state) = stopped(project, source)?;
    let root = project.tree(&source.name);
    prepare::prepare(project, source, OnWork::Absorbed)?;
    match state.is_resolved || state.resolutions.len() > 1 {
        true => prepare::save_bump(project, &root, &project.place_to_save(&source.name)),
        false => disk::remove(&root.join(".git").join(prepare::BUMP_FILE)),
    }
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

struct Bump<'a> {
    project: &'a Project,
    old: &'a Source,
    new: Source,
    series: Series,
    steps: Vec<Step>,
    /// Each step as it applies at the old pin.
    edits: Vec<Vec<Edit>>,
    moves: Moves,
    /// Each step's fate if no conflict were resolved.
    verdicts: Vec<Verdict>,
}

/// How far a rebase has got.
struct Rebased {
    tree: Patched,
    drafts: Vec<Draft>,
    dropped: Vec<String>,
    /// The step that it stopped at.
    conflict: Option<(usize, Merged)>,
}

impl<'a> Bump<'a> {
    fn new(project: &'a Project, old: &'a Source, new: Source) -> Result<Self> {
        let series = Series::load(project, old)?;
        series.warn();
        let (steps, pin) = (series.steps(project, old)?, Snapshot::of(project, &old.pin)?);
        let (before, after) = (pin.view(), Snapshot::of(project, &new.pin)?.view());
        let edits = Patched::new(project, pin)?.edits(old, &steps)?;
        let mut audit = Audit::new(&edits, before.clone())?;
        audit.advance(after.clone())?;
        // A file that was renamed and then changed beyond recognition can be followed only commit by commit.
        let is_lost = |file: &Conflict| file.cause == Cause::DeletedUpstream;
        let has_lost = |verdict: &Verdict| matches!(verdict, Verdict::Conflict(files) if files.iter().any(is_lost));
        if let (Pin::Git(from), Pin::Git(to), true) = (&old.pin, &new.pin, audit.verdicts().iter().any(has_lost))
            && let Ok(log) = History::new(project, &from.url).range(from.rev, to.rev)
        {
            audit = Audit::new(&edits, before)?;
            for view in
                log.commits.iter().map(|(_, commit)| TreeView::new(log.store.clone(), commit.tree)).chain([after])
            {
                audit.advance(view)?;
            }
        }
        let (moves, verdicts) = (audit.moves().clone(), audit.verdicts().to_vec());
        Ok(Self { project, old, new, series, steps, edits, moves, verdicts })
    }

    /// Merges each step onto the new pin, as far as the first conflict that has no resolution.
    fn rebase(&self, resolutions: &BTreeMap<usize, Files>, sink: &mut dyn Sink) -> Result<Rebased> {
        let tree = Patched::new(self.project, Snapshot::of(self.project, &self.new.pin)?)?;
        let mut rebased = Rebased { tree, drafts: Vec::new(), dropped: Vec::new(), conflict: None };
        for (index, step) in self.steps.iter().enumerate() {
            let tree = &mut rebased.tree;
            let (changes, why) = match resolutions.get(&index) {
                Some(files) => {
                    let differs = |change: &Change| tree.read(change.path.as_bytes()).ok().flatten() != change.file;
                    (files.changes()?.into_iter().filter(differs).collect(), "nothing is left of it")
                }
                None => match d4r_patch::merge_first(&self.edits[index..], tree, &self.moves)? {
                    merged if merged.conflicts.is_empty() => (merged.changes, "upstream has adopted it"),
                    merged => return Ok(Rebased { conflict: Some((index, merged)), ..rebased }),
                },
            };
            if changes.is_empty() {
                rebased.dropped.push(format!("dropped {}: {why}", step.shown));
                continue;
            }
            let author = tree.author(&step.patch);
            tree.change(changes.iter().cloned(), sink)?;
            tree.commit(author.clone(), step.message.clone(), sink)?;
            rebased.drafts.push(Draft { author, message: step.message.clone(), changes });
        }
        Ok(rebased)
    }

    /// Drops the overlay files that `tree` has too. One that it has in another form is an error.
    fn check_overlay(&self, tree: &Patched, transaction: &mut Transaction) -> Result<Vec<String>> {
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

    /// All the changes to the project's files, for a rebase that is through.
    fn finish(&self, rebased: Rebased) -> Result<(Transaction, Vec<String>)> {
        let Self { project, new, series, steps, .. } = self;
        let (mut transaction, mut lines) = (Transaction::default(), rebased.dropped);
        lines.extend(self.check_overlay(&rebased.tree, &mut transaction)?);
        let drafts = (Snapshot::of(project, &new.pin)?, rebased.drafts.as_slice());
        let written = series::rewrite(project, new, (series, steps), drafts, Keep::IfExact, &mut transaction)?;
        lines.extend(written.into_iter().filter(|line| !line.starts_with("removed")));
        series.ensure_current(project, self.old)?;
        // The rest of the manifest may have been edited meanwhile, and stays so.
        let text = manifest_bytes(project)?;
        let is_same = identity(&manifest::parse(&text)?.source(&new.name)?.pin) == identity(&self.old.pin);
        ensure!(is_same, fail(format!("the pin of {} has changed meanwhile", new.name)).hint("nothing was written"));
        transaction.write(project.root.join(MANIFEST), manifest::repin_source(&text, new)?);
        lines.push(format!("moved {} from {} to {}", new.name, self.old.pin, new.pin));
        Ok((transaction, lines))
    }

    fn preview(&self) -> Result<Vec<String>> {
        let rebased = self.rebase(&BTreeMap::new(), &mut Discard)?;
        if rebased.conflict.is_none() {
            return Ok(self.finish(rebased)?.1.iter().map(|line| format!("would have {line}")).collect());
        }
        for (step, verdict) in self.steps.iter().zip(&self.verdicts) {
            match verdict {
                Verdict::Conflict(files) => {
                    report::result(format_args!("would stop at {}: {}", step.shown, causes(files, "; ")))
                }
                Verdict::Blocked(_) => {
                    report::result(format_args!("may stop at {}: it needs one that conflicts", step.shown))
                }
                Verdict::Upstreamed => {
                    report::result(format_args!("would drop {}: upstream has adopted it", step.shown))
                }
                Verdict::Clean | Verdict::Merges => {}
            }
        }
        bail!(
            fail(format!("the series conflicts with {} at {}", self.new.name, self.new.pin))
                .hint("nothing was changed")
        )
    }

    /// Deals with what was done in the tree while the bump was at work. A new bump stops for it. One that holds
    /// resolutions must be able to end, so it saves that work.
    fn settle_tree(&self, state: &State) -> Result<()> {
        let tree = Tree::survey(&self.project.tree(&self.new.name))?;
        match tree {
            Tree::Ours(survey) if state.is_resolved => prepare::save_work(self.project, &self.new.name, survey),
            tree => prepare::stop_for(self.project, self.old, &tree.work(), OnWork::Stop),
        }
    }

    fn run(&self, mut state: State) -> Result<Vec<String>> {
        let (project, name) = (self.project, &self.new.name);
        let root = project.tree(name);
        let rebased = self.rebase(&state.resolutions, &mut Discard)?;
        let Some((step, Merged { changes, conflicts })) = rebased.conflict else {
            // All waiting comes before the last look at the tree.
            let tree = self.rebase(&state.resolutions, &mut Discard)?.tree;
            Plan::around(project, &self.new.pin, tree).with_context(|| format!("cannot get the source {name}"))?;
            let (mut transaction, lines) = self.finish(rebased)?;
            self.settle_tree(&state)?;
            State::remove_in(&root, &mut transaction)?;
            return sequel::commit(project, &self.new, transaction, true, lines);
        };
        // Better now than after the user has resolved every conflict.
        self.check_overlay(
            &Patched::new(project, Snapshot::of(project, &self.new.pin)?)?,
            &mut Transaction::default(),
        )?;

        let mut proposal = Files::default();
        proposal.add(changes);
        let drafts = conflicts.iter().filter(|conflict| conflict.draft.is_some());
        proposal.add(drafts.map(|conflict| Change { path: conflict.path.clone(), file: conflict.draft.clone() }));
        let (inputs, tree) = (self.series.inputs(&self.new).stopped_at(step), Tree::survey(&root)?);
        // A run that was cut short may have got this far, and the user may have begun on the conflict.
        let is_there =
            matches!(&tree, Tree::Ours(it) if state.is_resolved && it.record.inputs == inputs && !it.interrupted);
        if !is_there {
            let on_work = if state.is_resolved { OnWork::Absorbed } else { OnWork::Stop };
            prepare::install(project, &self.new, tree, inputs, on_work, |sink| {
                let mut tree = self.rebase(&state.resolutions, sink)?.tree;
                tree.change(proposal.changes()?, sink)?;
                Plan::around(project, &self.new.pin, tree)
            })?;
        }
        stop::mark_conflicts(&root, &conflicts)?;
        state.resolutions.insert(step, proposal);
        (state.step, state.is_resolved) = (step, false);
        state.conflicts = conflicts.iter().map(|conflict| conflict.path.as_bytes().to_vec()).collect();
        state.save(&root)?;
        let hint = format!(
            "resolve it in {}, then run `d4r-forge bump --continue`; or give up with `--abort`",
            project.show(&root)
        );
        let failure = fail(format!("{} conflicts with {name} at {}", self.steps[step].shown, self.new.pin)).hint(hint);
        Err(anyhow!(causes(&conflicts, "\n")).context(failure))
    }
}

fn causes(conflicts: &[Conflict], separator: &str) -> String {
    report::some_of(conflicts.iter().map(|conflict| format!("{}: {}", conflict.path, conflict.cause)), 12, separator)
}
