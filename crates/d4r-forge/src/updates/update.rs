//! `update`: moves each source to its newest release that takes the series and builds.
//!
//! The sources go in turn, each on top of those before it, so the last build is of just what is written. The project is
//! not locked meanwhile; all that the verdicts rest on is looked at again when it is.

use anyhow::{Result, anyhow};
use serde::Serialize;

use super::bisect::Search;
use super::changes::Changes;
use super::moves::{Move, Obstacle};
use super::workshop::{self, Start, Workshop};
use crate::manifest::{Pin, Source};
use crate::project::Project;
use crate::sources::releases::{self, Release, Releases};
use crate::system::digest::Fingerprint;
use crate::system::error::fail;
use crate::system::report;
use crate::trees::bump::{self, PatchReport};
use crate::trees::prepare::{self, OnWork, Tree};
use crate::trees::undo::Operation;

/// What an update does. As JSON, this is the output of `--format json`.
#[derive(Serialize)]
pub struct Report {
    /// The version of this JSON: 1.
    pub format: u32,
    /// One for each source, or for each group that shares an archive.
    pub sources: Vec<SourceReport>,
}

/// What becomes of one source.
#[derive(Default, Serialize)]
pub struct SourceReport {
    /// Its name.
    pub name: String,
    /// The sources that move with it.
    pub companions: Vec<String>,
    /// The glob of the releases that it follows.
    pub releases: Option<String>,
    /// Its release or its pin before.
    pub from: String,
    /// The release that it moves to, if it does.
    pub to: Option<String>,
    /// The newest release after `from`.
    pub newest: Option<String>,
    /// The components that were built at `to`.
    pub built: Vec<String>,
    /// Whether the user's command passed there.
    pub tested: bool,
    /// What upstream has changed up to `to`.
    pub upstream: Option<Changes>,
    /// What becomes of each patch.
    pub patches: Vec<PatchReport>,
    /// What else there is to know.
    pub notes: Vec<String>,
    /// The releases after `to`, oldest first, each with what is in its way.
    pub blocked: Vec<Blocked>,
    /// Why there is no answer, or only a part of one.
    pub error: Option<String>,
}

/// A release that a source cannot move to.
#[derive(Serialize)]
pub struct Blocked {
    /// Its tag or version.
    pub release: String,
    /// Why.
    #[serde(flatten)]
    pub obstacle: Obstacle,
    /// Why the obstacle's commit is uncertain or unknown.
    pub doubt: Option<String>,
}

/// An update that is worked out, and not yet written.
pub struct Update {
    /// What it does.
    pub report: Report,
    /// Each with the grounds of its verdict.
    moves: Vec<(Move, Fingerprint)>,
}

impl Update {
    /// Tries each source's releases, the newest first. With `bisects`, it also finds the commit that breaks the build
    /// of the next. A source that fails is reported, and has an `error`.
    pub fn find(workshop: &Workshop<'_>, sources: &[&Source], bisects: bool) -> Result<Self> {
        let mut update = Self { report: Report { format: 1, sources: Vec::new() }, moves: Vec::new() };
        for source in sources.iter().map(|source| releases::leader(workshop.project, source)) {
            if update.report.sources.iter().any(|done| done.name == source.name) {
                continue;
            }
            let others = workshop.project.manifest.sources.values().filter(|other| other.name != source.name);
            let mut row = SourceReport {
                name: source.name.clone(),
                companions: others.filter(|other| other.shares_archive(source)).map(|it| it.name.clone()).collect(),
                releases: releases::pattern(source),
                from: source.label(),
                notes: Vec::from_iter(releases::moved_tag(workshop.project, source)),
                ..SourceReport::default()
            };
            if row.releases.is_some()
                && let Err(error) = update.advance(workshop, source, &mut row, bisects)
            {
                workshop::ensure_not_interrupted()?;
                row.error = Some(format!("{error:#}"));
                report::error(&error.context(format!("cannot update {}", source.name)));
            }
            update.report.sources.push(row);
        }
        Ok(update)
    }

    fn advance(
        &mut self,
        workshop: &Workshop<'_>,
        source: &Source,
        row: &mut SourceReport,
        bisects: bool,
    ) -> Result<()> {
        let (project, settled) = (workshop.project, Vec::from_iter(self.moves.iter().map(|(it, _)| it)));
        let Releases { current, newer } = Releases::of(project, source)?;
        current.into_iter().for_each(|current| row.from = current);
        row.newest = newer.last().map(|release| release.name.clone());
        if newer.is_empty() {
            return Ok(());
        }
        for name in row.companions.iter().chain([&source.name]) {
            let work = Tree::survey(&project.tree(name))?.work();
            prepare::stop_for(project, &project.manifest.sources[name], &work, OnWork::Stop)?;
        }
        let (grounds, mut chosen) = (workshop.grounds(project, source)?, None);
        for release in newer.iter().rev() {
            report::step("trying", format_args!("{} at {}", source.name, release.name));
            let verdict = match Move::to_release(project, source, release)? {
                Ok(subject) => workshop.attempt(&settled, &subject, Start::Clean)?.0.map(|()| subject),
                conflict => conflict,
            };
            match verdict {
                Ok(subject) => {
                    chosen = Some((subject, release));
                    break;
                }
                Err(obstacle) => {
                    report::step("blocked:", format_args!("{}: {}", release.name, obstacle.summary));
                    row.blocked.insert(0, Blocked { release: release.name.clone(), obstacle, doubt: None });
                }
            }
        }

        if chosen.is_none() && row.blocked.iter().any(|blocked| blocked.obstacle.is_failure()) {
            report::step("trying", format_args!("{} at its pin", source.name));
            if let Err(Obstacle { summary, details, .. }) =
                workshop.attempt(&settled, &Move::nowhere(source), Start::Clean)?.0
            {
                return Err(anyhow!("{summary}\n{details}").context(format!("it fails at its pin, {}, too", row.from)));
            }
        }
        let (reached, count) = (chosen.as_ref().map_or(source, |(subject, _)| subject.source()), row.blocked.len());
        if let Some(next) = row.blocked.first_mut().filter(|next| bisects && next.obstacle.is_failure())
            && let Err(error) = blame(workshop, &settled, [source, reached], &newer[newer.len() - count], next)
        {
            workshop::ensure_not_interrupted()?;
            next.doubt = Some(format!("the commit is unknown: {error}"));
        }

        let Some((mut subject, release)) = chosen else { return Ok(()) };
        row.upstream = Some(Changes::between(project, source, subject.source())?);
        row.built.extend(workshop.scope(source)?.components.iter().map(|component| component.name.clone()));
        (row.to, row.tested) = (Some(release.name.clone()), !workshop.check.command.is_empty());
        for report in subject.reports.drain(..) {
            row.patches.extend(report.patches);
            row.notes.extend(report.notes);
        }
        self.moves.push((subject, grounds));
        Ok(())
    }

    /// Writes all moves in one transaction. `project` is read afresh, and the caller holds its lock.
    pub fn write(&self, workshop: &Workshop<'_>, project: &Project) -> Result<()> {
        workshop::ensure_not_interrupted()?;
        let mut moved = Vec::new();
        for (subject, grounds) in &self.moves {
            let changes = workshop.grounds(project, subject.source())?.changes_since(grounds);
            if !changes.is_empty() {
                let failure = fail("the project has changed since it was built")
                    .hint("nothing was written; run the command again");
                return Err(anyhow!(report::some_of(changes, 12, "\n")).context(failure));
            }
            for Source { name, pin, tag, .. } in subject.sources.iter().cloned() {
                moved.push(Source { pin, tag, ..project.manifest.source(&name)?.clone() });
            }
        }
        if moved.is_empty() { Ok(()) } else { bump::perform(project, &moved, &Operation::new("update")).map(drop) }
    }
}

/// Finds the commit, between what the source has `reached` and the `release`, that brings the obstacle.
fn blame(
    workshop: &Workshop<'_>,
    settled: &[&Move],
    [source, reached]: [&Source; 2],
    release: &Release,
    blocked: &mut Blocked,
) -> Result<()> {
    let Some((from, to)) = releases::commit_of(workshop.project, reached).ok().zip(release.commit) else {
        return Ok(());
    };
    let mut search = Search::of_range(workshop, source, &format!("{from}..{to}"))?;
    // An archive may hold more than its commit, such as a `configure` script.
    if matches!(source.pin, Pin::Git(_)) {
        search.assume(&blocked.obstacle);
    }
    let found = search.run(settled)?;
    blocked.doubt = found.doubt();
    blocked.obstacle.commit = found.obstacle.and_then(|obstacle| obstacle.commit);
    Ok(())
}
