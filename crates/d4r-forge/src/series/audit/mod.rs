//! `audit`: which patches survive which upstream revisions. It works in memory, and needs no prepared tree.

mod against;
mod findings;
mod html;
mod markdown;
mod text;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use d4r_patch::{Audit, Conflict, Revision, Tree, TreePath, Verdict};
use serde::Serialize;

use self::against::{Finder, Label, Run};
use crate::manifest::Source;
use crate::project::Project;
use crate::series::patched::Patched;
use crate::series::{Series, Step};
use crate::sources::store::TreeView;
use crate::system::report;

/// What becomes of a patch file at one revision. Where its mails differ, the last of these that applies counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Upstream has not changed the files that it touches.
    Clean,
    /// The change is there already.
    Upstreamed,
    /// Upstream has changed or renamed its files, and a three-way merge succeeds.
    Merges,
    /// It cannot apply without an earlier patch that conflicts.
    Blocked,
    /// A person must merge it.
    Conflict,
}

impl Status {
    const ALL: [Self; 5] = [Self::Clean, Self::Merges, Self::Upstreamed, Self::Conflict, Self::Blocked];

    fn name(self) -> &'static str {
        ["clean", "upstreamed", "merges", "blocked", "conflict"][self as usize]
    }

    fn of(mails: &[Verdict]) -> Self {
        let each = mails.iter().map(|verdict| match verdict {
            Verdict::Clean => Self::Clean,
            Verdict::Merges => Self::Merges,
            Verdict::Upstreamed => Self::Upstreamed,
            Verdict::Conflict(_) => Self::Conflict,
            Verdict::Blocked(_) => Self::Blocked,
        });
        match (each.clone().min(), each.max().unwrap_or(Self::Clean)) {
            (Some(Self::Clean), Self::Upstreamed) => Self::Merges,
            (_, worst) => worst,
        }
    }
}

/// The audit of some sources. As JSON, this is the output of `--format json`.
#[derive(Serialize)]
pub struct Report {
    format: u32,
    sources: Vec<SourceReport>,
}

#[derive(Serialize)]
struct SourceReport {
    name: String,
    pin: String,
    revisions: Vec<String>,
    /// The same revisions, with their dates and subjects.
    details: Vec<Label>,
    patches: Vec<PatchReport>,
    /// Overlay files that some revision has too.
    overlay: Vec<OverlayReport>,
    /// The newest revision that takes the whole series.
    newest_good: Option<String>,
}

#[derive(Serialize)]
struct PatchReport {
    file: String,
    status: Vec<Status>,
    first_conflict: Option<String>,
    /// The earlier files that it was ever blocked by.
    needs: BTreeSet<String>,
    /// What clashes at the first revision of its latest stretch of conflicts.
    conflicts: Vec<FileConflict>,
}

#[derive(Serialize)]
struct FileConflict {
    path: String,
    reason: String,
    clashes: Vec<Clash>,
}

#[derive(Serialize)]
struct Clash {
    line: usize,
    text: String,
}

#[derive(Serialize)]
struct OverlayReport {
    file: String,
    first_seen: String,
    /// At the last revision: `same`, `different` or `absent`.
    upstream: &'static str,
}

impl From<&Conflict> for FileConflict {
    fn from(conflict: &Conflict) -> Self {
        const MOST_CLASHES: usize = 5;
        const MOST_LINES: usize = 40;
        let shown = |line: &[u8]| format!("{:.200}", report::plain(&String::from_utf8_lossy(line)));
        let clash = |(line, lines): (usize, Vec<&[u8]>)| Clash {
            line,
            text: report::some_of(lines.into_iter().map(shown), MOST_LINES, "\n"),
        };
        let clashes = conflict.clashes().into_iter().take(MOST_CLASHES).map(clash).collect();
        Self { path: conflict.path.to_string(), reason: conflict.cause.to_string(), clashes }
    }
}

impl Report {
    /// Audits each source against each of `against`, or with none against all that follows its pin.
    pub fn new(project: &Project, sources: &[&Source], against: &[String]) -> Result<Self> {
        let mut reports = Vec::new();
        for source in sources {
            let mut finder = Finder::new(project, source);
            if against.is_empty() && !finder.can_track() && sources.len() > 1 {
                report::warn(format_args!("{} is not audited: it has no `track-git`", source.name));
                continue;
            }
            reports.push(
                audit(project, source, &mut finder, against)
                    .with_context(|| format!("cannot audit {}", source.name))?,
            );
        }
        Ok(Self { format: 1, sources: reports })
    }

    /// How many patches conflict at their source's last revision.
    pub fn conflicts(&self) -> usize {
        let patches = self.sources.iter().flat_map(|source| &source.patches);
        patches.filter(|patch| patch.status.last() == Some(&Status::Conflict)).count()
    }
}

fn audit(project: &Project, source: &Source, finder: &mut Finder<'_>, against: &[String]) -> Result<SourceReport> {
    let series = Series::load(project, source)?;
    series.warn();
    let (steps, pin) = (series.steps(project, source)?, finder.pin()?);
    let pinned = pin.view();
    let edits = Patched::new(project, pin)?.edits(source, &steps)?;
    let runs: Vec<Run> = match against {
        [] => vec![finder.find("..")?],
        _ => against.iter().map(|what| finder.find(what)).collect::<Result<_>>()?,
    };

    let blank = |file: &crate::series::PatchFile| PatchReport {
        file: file.name.clone(),
        status: Vec::new(),
        first_conflict: None,
        needs: BTreeSet::new(),
        conflicts: Vec::new(),
    };
    let mut report = SourceReport {
        name: source.name.clone(),
        pin: source.pin.to_string(),
        revisions: Vec::new(),
        details: Vec::new(),
        patches: series.patches.iter().map(blank).collect(),
        overlay: Vec::new(),
        newest_good: None,
    };
    let overlay: BTreeSet<TreePath> = series.overlay.iter().map(|(path, _)| path.clone()).collect();
    let mut earlier = pinned.empty();
    for run in runs {
        let mut audit = Audit::new(&edits, pinned.clone())?;
        for (label, view) in run {
            audit.advance(view.clone())?;
            report.add_patches(&series, &steps, audit.verdicts(), &label);
            if !overlay.is_empty() {
                report.add_overlay(&series, &view.differences(&earlier, &overlay)?, &view, &label)?;
            }
            let is_good = !audit.verdicts().iter().any(Verdict::is_broken)
                && report.overlay.iter().all(|file| file.upstream != "different");
            report.newest_good = is_good.then(|| label.id.clone()).or(report.newest_good);
            report.revisions.push(label.id.clone());
            report.details.push(label);
            earlier = view;
        }
    }
    Ok(report)
}

impl SourceReport {
    fn add_patches(&mut self, series: &Series, steps: &[Step], mut verdicts: &[Verdict], label: &Label) {
        for (patch, mails) in self.patches.iter_mut().zip(steps.chunk_by(|a, b| a.file == b.file)) {
            let own = verdicts.split_off(..mails.len()).expect("there is a verdict for each step");
            let status = Status::of(own);
            if status == Status::Conflict && patch.status.last() != Some(&status) {
                patch.first_conflict.get_or_insert_with(|| label.id.clone());
                let conflicts = own
                    .iter()
                    .flat_map(|verdict| if let Verdict::Conflict(files) = verdict { &files[..] } else { &[] });
                patch.conflicts = conflicts.map(FileConflict::from).collect();
            }
            for verdict in own.iter().filter(|_| status == Status::Blocked) {
                if let Verdict::Blocked(needs) = verdict {
                    patch.needs.extend(needs.iter().map(|step| series.patches[steps[*step].file].name.clone()));
                }
            }
            patch.status.push(status);
        }
    }

    fn add_overlay(&mut self, series: &Series, changed: &[TreePath], view: &TreeView, label: &Label) -> Result<()> {
        for (path, ours) in series.overlay.iter().filter(|(path, _)| changed.contains(path)) {
            let upstream = match view.read(path.as_bytes())? {
                Some(theirs) if theirs == *ours => "same",
                _ if d4r_patch::check_addition(path, view).is_err() => "different",
                _ => "absent",
            };
            let file = path.to_string();
            match self.overlay.iter_mut().find(|known| known.file == file) {
                Some(known) => known.upstream = upstream,
                None if upstream != "absent" => {
                    self.overlay.push(OverlayReport { file, first_seen: label.id.clone(), upstream })
                }
                None => {}
            }
        }
        Ok(())
    }
}
