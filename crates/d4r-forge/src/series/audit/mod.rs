//! `audit`: which patches survive which upstream revisions. It works in memory, and needs no prepared tree.

mod against;
mod findings;
mod html;
pub(crate) mod markdown;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use d4r_patch::{Conflict, Revision, Tree, TreePath, Verdict};
use serde::Serialize;

pub use self::against::Label;
use self::against::{Finder, Run};
use crate::manifest::Source;
use crate::project::Project;
use crate::series::drivers::Drivers;
use crate::series::fit::{self, Fit};
use crate::series::walk::{Walk, Way};
use crate::series::{Series, Step};
use crate::sources::releases;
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
    /// A person must merge it, or say whether it is still wanted now that upstream has undone it.
    Conflict,
}

impl Status {
    const ALL: [Self; 5] = [Self::Clean, Self::Merges, Self::Upstreamed, Self::Conflict, Self::Blocked];

    fn name(self) -> &'static str {
        ["clean", "upstreamed", "merges", "blocked", "conflict"][self as usize]
    }

    /// A file's, from that of each of its mails.
    fn of(each: impl Iterator<Item = Self> + Clone) -> Self {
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
    /// The commit in which upstream took it, as of the last revision.
    adopted: Option<Label>,
    /// The commit in which upstream then undid it.
    reverted: Option<Label>,
    /// The commit that began its latest stretch of conflicts.
    culprit: Option<Label>,
    /// Why it is left out at the last revision, if it is optional.
    left_out: Option<String>,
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
                audit(project, source, &mut finder, |finder| match against {
                    [] => Ok(vec![finder.find("..")?]),
                    _ => against.iter().map(|what| finder.find(what)).collect(),
                })
                .with_context(|| format!("cannot audit {}", source.name))?,
            );
        }
        Ok(Self { format: 1, sources: reports })
    }

    /// One source at the revisions of `range`, for another command, which says for itself what has failed.
    pub(crate) fn of_range(project: &Project, source: &Source, range: &str) -> Result<Self> {
        let report = audit(project, source, &mut Finder::new(project, source), |it| Ok(vec![it.find(range)?]))?;
        Ok(Self { format: 1, sources: vec![report] })
    }

    /// Audits each source against the releases that follow its pin.
    pub fn of_releases(project: &Project, sources: &[&Source]) -> Result<Self> {
        let mut reports = Vec::new();
        for source in sources {
            if sources.len() > 1 && releases::pattern(releases::leader(project, source)).is_none() {
                report::warn(format_args!("{} is not audited: it follows no releases", source.name));
                continue;
            }
            reports.push(
                audit(project, source, &mut Finder::new(project, source), |it| Ok(vec![it.releases()?]))
                    .with_context(|| format!("cannot audit {}", source.name))?,
            );
        }
        Ok(Self { format: 1, sources: reports })
    }

    /// Each revision, and whether every patch takes it.
    pub fn takes(&self) -> impl Iterator<Item = (Label, bool)> {
        self.sources.iter().flat_map(|source| {
            let takes = |at: usize| source.patches.iter().all(|patch| patch.status[at] < Status::Blocked);
            source.details.iter().enumerate().map(move |(at, label)| (label.clone(), takes(at)))
        })
    }

    /// How many patches conflict at their source's last revision.
    pub fn conflicts(&self) -> usize {
        let patches = self.sources.iter().flat_map(|source| &source.patches);
        patches.filter(|patch| patch.status.last() == Some(&Status::Conflict)).count()
    }
}

fn audit(
    project: &Project,
    source: &Source,
    finder: &mut Finder<'_>,
    find: impl FnOnce(&mut Finder<'_>) -> Result<Vec<Run>>,
) -> Result<SourceReport> {
    let series = Series::load(project, source)?;
    series.warn();
    let (steps, pin) = (series.steps(project, source)?, finder.pin()?);
    let pinned = pin.view();
    let (stack, loose) = fit::stack(source, pin.view(), &steps)?;
    let stack = Arc::new(stack);
    let runs = find(finder)?;

    let blank = |file: &crate::series::PatchFile| PatchReport {
        file: file.name.clone(),
        status: Vec::new(),
        first_conflict: None,
        needs: BTreeSet::new(),
        conflicts: Vec::new(),
        adopted: None,
        reverted: None,
        culprit: None,
        left_out: None,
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
        let Some((last, files)) = run.last() else { continue };
        let drivers = Arc::new(Drivers::new(project, source, files.clone(), stack.clone()));
        let is_revision = last.subject.is_some() || finder.is_version(&last.id);
        let way = is_revision.then(|| Way::to(project, source, finder.history.as_ref(), &last.id));
        // A revision that is not on the way from the pin to the last is judged by its files alone.
        let (mut walk, mut aside) = (Walk::new(&stack, &steps, &drivers, way.unwrap_or_default()), None);
        for (label, view) in run {
            let walk = if walk.reach(&label.id)? {
                &walk
            } else {
                let aside = aside.get_or_insert_with(|| Walk::new(&stack, &steps, &drivers, Way::default()));
                aside.course.jump(view.clone())?;
                &*aside
            };
            let optional = judge_optional(&steps, &loose, walk.course.verdicts(), &view)?;
            report.add_patches(&series, &steps, walk, &optional, &label)?;
            if !overlay.is_empty() {
                report.add_overlay(&series, &view.differences(&earlier, &overlay)?, &view, &label)?;
            }
            let is_good = report.patches.iter().all(|patch| patch.status.last() < Some(&Status::Blocked))
                && report.overlay.iter().all(|file| file.upstream != "different");
            report.newest_good = is_good.then(|| label.id.clone()).or(report.newest_good);
            report.revisions.push(label.id.clone());
            report.details.push(label);
            earlier = view;
        }
    }
    Ok(report)
}

/// For the optional steps that a merge does not settle, how each fits `view` as it is written. The `loose` ones are left
/// out at the pin.
fn judge_optional(
    steps: &[Step],
    loose: &BTreeSet<usize>,
    verdicts: &[Verdict],
    view: &TreeView,
) -> Result<BTreeMap<usize, Fit>> {
    let mut fits = BTreeMap::new();
    for (index, verdict) in verdicts.iter().enumerate() {
        if loose.contains(&index) || (matches!(verdict, Verdict::Conflict(_)) && steps[index].is_optional()) {
            let fit = steps[index].fit(view)?;
            fits.extend((loose.contains(&index) || matches!(fit, Fit::Absent(_))).then_some((index, fit)));
        }
    }
    Ok(fits)
}

impl SourceReport {
    fn add_patches(
        &mut self,
        series: &Series,
        steps: &[Step],
        walk: &Walk,
        optional: &BTreeMap<usize, Fit>,
        label: &Label,
    ) -> Result<()> {
        let (course, mut next) = (&walk.course, 0);
        for (patch, mails) in self.patches.iter_mut().zip(steps.chunk_by(|a, b| a.file == b.file)) {
            let mails = next..next + mails.len();
            let (own, adoptions) =
                (&course.verdicts()[mails.clone()], mails.clone().filter_map(|it| course.adoption(it)));
            let needed = mails.clone().filter(|mail| course.verdicts()[*mail] != Verdict::Upstreamed);
            let undone = needed.filter_map(|mail| course.adoption(mail)?.undone).max();
            let status = Status::of(mails.clone().map(|mail| match (optional.get(&mail), &course.verdicts()[mail]) {
                _ if undone.is_some() => Status::Conflict,
                (Some(Fit::Fails(_)), _) | (None, Verdict::Conflict(_)) => Status::Conflict,
                (None | Some(Fit::Absent(_)), Verdict::Clean) => Status::Clean,
                (Some(_), _) | (None, Verdict::Merges) => Status::Merges,
                (None, Verdict::Upstreamed) => Status::Upstreamed,
                (None, Verdict::Blocked(_)) => Status::Blocked,
            }));
            patch.left_out = optional.range(mails.clone()).find_map(|(_, fit)| match fit {
                Fit::Absent(why) => Some(why.clone()),
                _ => None,
            });
            for (known, mark) in
                [(&mut patch.adopted, adoptions.map(|it| it.taken).max()), (&mut patch.reverted, undone)]
            {
                let label = mark.map(|mark| walk.label(mark));
                if known.as_ref().map(|it| &it.id) != label.map(|it| &it.id) {
                    *known = label.cloned();
                }
            }
            next = mails.end;
            if status == Status::Conflict && patch.status.last() != Some(&status) {
                patch.first_conflict.get_or_insert_with(|| label.id.clone());
                patch.culprit =
                    mails.clone().filter_map(|it| course.culprit(it)).min().map(|it| walk.label(it).clone());
                patch.conflicts.clear();
                for mail in mails.filter(|mail| matches!(course.verdicts()[*mail], Verdict::Conflict(_))) {
                    patch.conflicts.extend(course.conflicts(mail)?.iter().map(FileConflict::from));
                }
            }
            for verdict in own.iter().filter(|_| status == Status::Blocked) {
                if let Verdict::Blocked(needs) = verdict {
                    patch.needs.extend(needs.iter().map(|step| series.patches[steps[*step].file].name.clone()));
                }
            }
            patch.status.push(status);
        }
        Ok(())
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
