//! `bump` moves a pin and rebases the series, and `repair` places the patches that do not fit theirs. The project's
//! files change together, at the very end.

mod commits;
mod finish;
mod memory;
mod outcome;
mod rebase;
mod session;
mod stop;
pub(crate) mod target;
mod trial;

use anyhow::{Context, Result, anyhow, ensure};

use self::finish::{finish, joined, stage_all};
pub use self::outcome::{PatchReport, Question, Report, Stop, Stopped};
use self::rebase::{Halt, Options, Rebase};
pub use self::session::Answer;
use self::session::Session;
use self::stop::State;
use self::trial::through;
pub use self::trial::{Trial, trial};
use crate::manifest::Source;
use crate::project::Project;
pub use crate::series::refresh::Fate;
use crate::system::disk;
use crate::system::error::{fail, usage};
use crate::trees::prepare::{self, OnWork, Tree};
use crate::trees::undo::Operation;

/// Bumps `source` to `revision`, or with `dry_run` only says what that would do. Gives a line for each change.
pub fn start(project: &Project, source: &Source, revision: Option<&str>, dry_run: bool) -> Result<Vec<String>> {
    if !dry_run {
        return Ok(begin(project, source, revision, true).inspect_err(Stopped::note_shown)?.lines());
    }
    Ok(preview(project, source, revision, true)?.lines().iter().map(|line| format!("would have {line}")).collect())
}

/// Goes on from the conflict that the user has resolved. Gives a line for each change.
pub fn resume(project: &Project, source: Option<&Source>) -> Result<Vec<String>> {
    Ok(go_on(project, source, Answer::Resolved).inspect_err(Stopped::note_shown)?.lines())
}

fn stop_for_work(project: &Project, source: &Source) -> Result<()> {
    prepare::stop_for(project, source, &Tree::survey(&project.tree(&source.name))?.work(), OnWork::Stop)
}

/// Bumps `source` to `revision`. Where it needs a person, it fails with a [`Stopped`], for the caller to show and then
/// pass to [`Stopped::note_shown`]. Unless it `remembers`, it asks again for what has been resolved before.
pub fn begin(project: &Project, source: &Source, revision: Option<&str>, remembers: bool) -> Result<Report> {
    stop_for_work(project, source)?;
    let moved = target::with_companions(project, source, revision)?;
    moved[1..].iter().try_for_each(|other| stop_for_work(project, other))?;
    Session::new(project, moved, Options { is_repair: false, is_afresh: !remembers })?.run(None)
}

/// Takes the patches that do not fit the source's pin through the same stops.
pub fn repair(project: &Project, source: &Source, remembers: bool) -> Result<Report> {
    stop_for_work(project, source)?;
    Session::new(project, vec![source.clone()], Options { is_repair: true, is_afresh: !remembers })?.run(None)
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

/// Moves these sources to their new pins in one transaction, as a part of `operation`. If one needs a person, this
/// fails and changes nothing. The caller holds the project's lock.
pub fn perform(project: &Project, moved: &[Source], operation: &Operation) -> Result<Vec<Report>> {
    moved.iter().try_for_each(|source| stop_for_work(project, source))?;
    let rebases = through(project, moved)?;
    finish(project, &Vec::from_iter(rebases.iter().map(|rebase| (rebase, false))), operation)
}

/// Goes on from a stop, and fails as [`begin`] does. A stop that has not been shown takes no answer, and comes again.
pub fn go_on(project: &Project, source: Option<&Source>, answer: Answer) -> Result<Report> {
    let (source, state) = stopped(project, source)?.remove(0);
    Session::of(project, source, &state)?.run(Some(answer))
}

/// Gives up, and prepares the trees at their old pins. What the user has edited or resolved meanwhile is saved.
pub fn abort(project: &Project, source: Option<&Source>) -> Result<()> {
    for (source, state) in stopped(project, source)?.into_iter().rev() {
        let root = project.tree(&source.name);
        if let Tree::Ours(survey) = Tree::survey(&root)? {
            commits::keep_resolutions(project, &root, &state, &survey)?;
        }
        prepare::prepare_or_bare(project, source, OnWork::Absorbed)?;
        match (state.is_resolved && !state.is_skipped) || state.has_resolutions() {
            true => prepare::save_bump(project, &root, &project.place_to_save(&source.name))?,
            false => disk::remove(&root.join(".git").join(prepare::BUMP_FILE))?,
        }
    }
    Ok(())
}

/// Where the source's bump has stopped, and what can be done there.
pub fn waiting(project: &Project, source: &Source) -> Option<(Stop, String)> {
    let root = project.tree(&source.name);
    let state = State::load(&root).filter(|state| !state.is_resolved)?;
    let choices = state.stop.as_ref()?.choices(state.command(), &project.show(&root));
    Some((state.stop?, choices))
}

/// The sources of one bump that have had a stop. The one that waits for an answer comes first.
fn stopped<'a>(project: &'a Project, named: Option<&Source>) -> Result<Vec<(&'a Source, State)>> {
    let sources = project.manifest.sources.values();
    let mut found = Vec::from_iter(sources.filter_map(|it| Some((it, State::load(&project.tree(&it.name))?))));
    let moves =
        |(source, state): &(&Source, State), name: &String| source.name == *name || state.companions.contains(name);
    found.retain(|bump| named.is_none_or(|named| moves(bump, &named.name)));
    found.sort_by_key(|(_, state)| state.is_resolved);
    let first = found.first().context(fail("no bump is in progress"))?;
    let is_one = found.iter().all(|(source, _)| moves(first, &source.name));
    ensure!(is_one, usage("several bumps are in progress").hint("name the source"));
    Ok(found)
}
