//! What a person must do about an audit, most pressing first. Text, Markdown and HTML all show this.

use super::against::Label;
use super::{FileConflict, PatchReport, SourceReport, Status};
use crate::system::report::count;

/// One patch or overlay file, and what there is to say about it.
pub(super) struct Finding<'a> {
    pub file: &'a str,
    pub text: String,
    pub conflicts: &'a [FileConflict],
}

impl PatchReport {
    /// Each stretch of revisions with one status: its status, and where it starts and ends.
    pub(super) fn stretches(&self) -> impl Iterator<Item = (Status, std::ops::Range<usize>)> {
        self.status.chunk_by(|a, b| a == b).scan(0, |start, stretch| {
            *start += stretch.len();
            Some((stretch[0], *start - stretch.len()..*start))
        })
    }
}

impl SourceReport {
    fn label(&self, id: &str) -> &Label {
        self.details.iter().rfind(|label| label.id == id).expect("the report names only its own revisions")
    }

    /// The source, and what it was audited against.
    pub(super) fn headline(&self) -> String {
        let (patches, pin) = (count(self.patches.len(), "patch"), &self.pin);
        match self.details.as_slice() {
            [] => format!("{patches} at {pin}; there is no newer revision"),
            [only] => format!("{patches} from {pin}, against {}", only.short()),
            [first, .., last] => {
                format!(
                    "{patches} from {pin}, against {} revisions, {} to {}",
                    self.details.len(),
                    first.short(),
                    last.short()
                )
            }
        }
    }

    /// Each heading that has findings, with them.
    pub(super) fn findings(&self) -> Vec<(&'static str, Vec<Finding<'_>>)> {
        let [mut merge, mut reverted, mut blocked, mut drop, mut overlay, mut absent, mut passed] = Default::default();
        for patch in &self.patches {
            let Some((status, now)) = patch.stretches().last() else { continue };
            let since = &self.details[now.start];
            let earlier = |wanted| patch.stretches().filter(|(status, at)| *status == wanted && *at != now).last();
            let mut conflicts = &patch.conflicts[..0];
            let (list, text): (&mut Vec<_>, _) = match (status, earlier(Status::Conflict)) {
                (Status::Conflict, _) if patch.reverted.is_some() => {
                    let [taken, undone] = [&patch.adopted, &patch.reverted].map(|it| it.as_ref().unwrap_or(since));
                    (&mut reverted, format!("was adopted in {taken}, and reverted by {undone}"))
                }
                (Status::Conflict, before) => {
                    conflicts = &patch.conflicts;
                    let first = before.and(patch.first_conflict.as_ref());
                    let first = first.map(|id| format!("; it first did at {}", self.label(id).short()));
                    let since = patch.culprit.as_ref().unwrap_or(since);
                    (&mut merge, format!("conflicts since {since}{}", first.unwrap_or_default()))
                }
                (Status::Blocked, _) => {
                    (&mut blocked, format!("needs {}", Vec::from_iter(patch.needs.iter().cloned()).join(", ")))
                }
                (Status::Upstreamed, _) => {
                    (&mut drop, format!("is upstream since {}", patch.adopted.as_ref().unwrap_or(since)))
                }
                _ if patch.left_out.is_some() => {
                    (&mut absent, format!("is optional: {}", patch.left_out.as_deref().unwrap_or_default()))
                }
                (_, Some((_, at))) => (
                    &mut passed,
                    format!("conflicted from {}, until {}", self.details[at.start], self.details[at.end].short()),
                ),
                _ => continue,
            };
            list.push(Finding { file: &patch.file, text, conflicts });
        }
        for file in &self.overlay {
            let since = self.label(&file.first_seen);
            let (list, text): (&mut Vec<_>, _) = match file.upstream {
                "same" => (&mut drop, format!("is an overlay file that upstream has too, since {since}")),
                "different" => (&mut overlay, format!("clashes with a file of upstream's, since {since}")),
                _ => (&mut passed, format!("is an overlay file that upstream had for a time, from {since}")),
            };
            list.push(Finding { file: &file.file, text, conflicts: &[] });
        }
        let sections = [
            ("To merge by hand", merge),
            ("Blocked by those", blocked),
            ("To keep or to drop, as upstream has undone them", reverted),
            ("Overlay files to rename or turn into patches", overlay),
            ("Can be dropped", drop),
            ("Left out", absent),
            ("Over at the last revision", passed),
        ];
        sections.into_iter().filter(|(_, findings)| !findings.is_empty()).collect()
    }

    /// The newest revision that takes the whole series, and the count of each status at the last one.
    pub(super) fn conclusions(&self) -> Vec<String> {
        let Some(last) = self.details.last() else { return Vec::new() };
        let newest =
            self.newest_good.as_ref().map_or(format!("the pin, {}", self.pin), |id| self.label(id).to_string());
        let tally = Status::ALL.iter().filter_map(|status| {
            let patches = self.patches.iter().filter(|patch| patch.status.last() == Some(status)).count();
            (patches > 0).then(|| format!("{patches} {}", status.name()))
        });
        let tally = Some(tally.collect::<Vec<_>>().join(", ")).filter(|tally| !tally.is_empty());
        let tally = tally.map(|tally| format!("At {}: {tally}", last.short()));
        [format!("Newest revision that takes the whole series: {newest}")].into_iter().chain(tally).collect()
    }
}
