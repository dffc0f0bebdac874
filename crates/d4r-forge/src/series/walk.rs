//! Takes a series from its pin along upstream's commits or versions. `audit` and `bump` both do, and so agree.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use d4r_patch::{Course, ObjectId, Passage, Stack};

use super::Step;
use super::audit::Label;
use super::drivers::Drivers;
use crate::manifest::{ArchivePin, Pin, Source};
use crate::project::Project;
use crate::sources::Snapshot;
use crate::sources::history::History;
use crate::sources::store::{Commit, TreeView};
use crate::sources::versions::Versions;
use crate::system::report;

/// The revisions from a pin to a later one.
#[derive(Default)]
pub struct Way {
    /// Each passage's name, by its mark.
    labels: Vec<Label>,
    /// The files that the first passage follows, if those are not the pin's.
    start: Option<TreeView>,
    passages: VecDeque<Passage<TreeView>>,
    /// Each passage that says that it reverts a commit before it, and that commit, by their marks.
    reverts: Vec<(usize, usize)>,
}

impl Way {
    /// From the source's pin to the commit, tag or crate version `end`. It is empty if that does not follow the pin,
    /// or with a warning if the history cannot be had.
    pub fn to(project: &Project, source: &Source, history: Option<&History<'_>>, end: &str) -> Self {
        Self::find(project, source, history, end).unwrap_or_else(|error| {
            let (name, cause) = (&source.name, error.to_string());
            report::warn(format_args!(
                "without the history of {name}, what upstream took or undid may go unseen: {cause}"
            ));
            Self::default()
        })
    }

    fn find(project: &Project, source: &Source, history: Option<&History<'_>>, end: &str) -> Result<Self> {
        let mut way = Self::default();
        let (history, from) = match (&source.pin, history) {
            (Pin::Crate(pin), _) => {
                for pin in Versions::fetch(project, pin)?.select(&format!("..{end}"))? {
                    let label = Label::named(pin.version.clone());
                    way.add(label, Snapshot::of(project, &Pin::Crate(pin))?.view());
                }
                return Ok(way);
            }
            (Pin::Git(pin), Some(history)) => (history, pin.rev),
            (Pin::Archive(ArchivePin { tracked: Some(tracked), .. }), Some(history)) => match &tracked.from {
                Some(from) => (history, history.resolve(from)?),
                None => return Ok(way),
            },
            _ => return Ok(way),
        };
        let to = end.parse().or_else(|_| history.resolve(end))?;
        let log = history.range(from, to)?;
        let files = |commit: &Commit| inside(source, TreeView::new(log.store.clone(), commit.tree));
        let mut others: HashMap<ObjectId, Commit> = HashMap::new();
        if log.commits.iter().any(|(_, commit)| commit.parents.len() > 1) {
            others.extend(history.all(from, to)?.commits);
        }
        if let Some((_, first)) = log.commits.first()
            && (first.parents.first() != Some(&from) || !matches!(source.pin, Pin::Git(_)))
        {
            let parent = first.parents.first().and_then(|parent| log.store.commit(*parent).ok());
            way.start = Some(files(parent.as_ref().unwrap_or(first))?);
        }
        for (id, commit) in &log.commits {
            others.remove(id);
            let (mut branch, earlier) = (Vec::new(), way.labels.len());
            let mut reverted = way.reverted_by(commit, earlier);
            for (id, side) in take_ancestors(&mut others, commit.parents.get(1..).unwrap_or_default()) {
                if let [parent] = side.parents[..]
                    && let Ok(parent) = log.store.commit(parent)
                {
                    let passage = Passage { mark: way.labels.len(), files: files(&side)?, branch: Vec::new() };
                    way.labels.push(Label::of(id, &side));
                    reverted.extend(way.reverted_by(&side, earlier));
                    branch.push((files(&parent)?, passage));
                }
            }
            let mark = way.labels.len();
            way.reverts.extend(reverted.into_iter().map(|reverted| (mark, reverted)));
            way.add(Label::of(*id, commit), files(commit)?).branch = branch;
        }
        Ok(way)
    }

    /// Those of the first `count` marks that a commit names, in the words of `git revert`.
    fn reverted_by(&self, commit: &Commit, count: usize) -> Vec<usize> {
        let named = commit.message.lines().filter_map(|line| line.strip_prefix("This reverts commit "));
        let ids =
            named.filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next().filter(|id| id.len() >= 7));
        ids.filter_map(|id| self.labels[..count].iter().position(|label| label.id.starts_with(id))).collect()
    }

    /// Adds a revision at the end.
    pub fn add(&mut self, label: Label, files: TreeView) -> &mut Passage<TreeView> {
        self.passages.push_back(Passage { mark: self.labels.len(), files, branch: Vec::new() });
        self.labels.push(label);
        self.passages.back_mut().expect("it was just added")
    }

    /// Whether it has no revision.
    pub fn is_empty(&self) -> bool {
        self.passages.is_empty()
    }
}

/// A commit's files as the source has them. A tracked repository may hold an archive's `subdir`, or be just that.
pub(super) fn inside(source: &Source, view: TreeView) -> Result<TreeView> {
    let Pin::Archive(ArchivePin { subdir: Some(subdir), .. }) = &source.pin else { return Ok(view) };
    Ok(view.folder(subdir.as_bytes())?.unwrap_or(view))
}

/// Takes `tips` and their ancestors out of `commits`, parents first.
fn take_ancestors(commits: &mut HashMap<ObjectId, Commit>, tips: &[ObjectId]) -> Vec<(ObjectId, Commit)> {
    let (mut taken, mut waiting) = (Vec::new(), Vec::from_iter(tips.iter().map(|id| (*id, None))));
    while let Some((id, visited)) = waiting.pop() {
        if let Some(commit) = visited {
            taken.push((id, commit));
        } else if let Some(commit) = commits.remove(&id) {
            let parents = commit.parents.clone();
            waiting.push((id, Some(commit)));
            waiting.extend(parents.into_iter().map(|parent| (parent, None)));
        }
    }
    taken
}

/// A series on its way.
pub struct Walk {
    /// Where it has got to.
    pub course: Course<TreeView>,
    way: Way,
}

impl Walk {
    /// Starts at the pin, on which `stack` holds the `steps`.
    pub fn new(stack: &Arc<Stack<TreeView>>, steps: &[Step], drivers: &Arc<Drivers>, way: Way) -> Self {
        let mut course = Course::new(stack.clone(), Some(drivers.clone()));
        for (index, step) in steps.iter().enumerate() {
            for id in step.backported_commits() {
                let named = way.labels.iter().position(|label| label.subject.is_some() && label.id.starts_with(&id));
                named.into_iter().for_each(|mark| course.expect_backport(index, mark));
            }
        }
        way.reverts.iter().for_each(|&(mark, reverted)| course.expect_revert(mark, reverted));
        Self { course, way }
    }

    /// Goes as far as the revision `id`, if that lies ahead.
    pub fn reach(&mut self, id: &str) -> Result<bool> {
        let place = self.way.passages.iter().position(|passage| self.way.labels[passage.mark].id == id);
        self.pass(place.map_or(0, |place| place + 1)).map(|()| place.is_some())
    }

    /// Goes all the way.
    pub fn finish(&mut self) -> Result<()> {
        self.pass(self.way.passages.len())
    }

    fn pass(&mut self, count: usize) -> Result<()> {
        if let Some(start) = self.way.start.take_if(|_| count > 0) {
            self.course.jump(start)?;
        }
        self.way.passages.drain(..count).try_for_each(|passage| self.course.follow(passage).map(drop))?;
        Ok(())
    }

    /// The revision that a mark of the course stands for.
    pub fn label(&self, mark: usize) -> &Label {
        &self.way.labels[mark]
    }
}
