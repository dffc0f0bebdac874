//! What becomes of each patch of a series at revisions that need not follow one another.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::{Conflict, Course, Edit, File, Moves, Stack, Tree, TreePath};

/// One revision of upstream's files.
pub trait Revision: Tree + Clone {
    /// Those of `paths` that may not be as in `earlier`: another file, or a folder or a file above that is in the way.
    fn differences(&self, earlier: &Self, paths: &BTreeSet<TreePath>) -> io::Result<Vec<TreePath>>;
    /// The paths of the files that `other` lacks.
    fn additions(&self, other: &Self) -> io::Result<Vec<TreePath>>;
    /// The paths of the files that are new or changed since `earlier`; by default, only of the new ones.
    fn written(&self, earlier: &Self) -> io::Result<Vec<TreePath>> {
        self.additions(earlier)
    }
}

/// What becomes of a patch at one revision.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// Upstream has not changed the files that it touches.
    Clean,
    /// Upstream has changed or renamed them, and a three-way merge succeeds.
    Merges,
    /// The change is there already.
    Upstreamed,
    /// A person must merge these files.
    Conflict(Arc<[Conflict]>),
    /// It cannot apply without these earlier patches, which conflict or are blocked.
    Blocked(Vec<usize>),
}

impl Verdict {
    /// Whether the patch is left out.
    pub fn is_broken(&self) -> bool {
        matches!(self, Self::Conflict(_) | Self::Blocked(_))
    }
}

/// A series at the revision that it was last moved to. Unlike a [`Course`], it learns nothing from the way there.
pub struct Audit<'a, R> {
    course: Course<R>,
    verdicts: Vec<Verdict>,
    series: PhantomData<&'a [Vec<Edit>]>,
}

impl<'a, R: Revision> Audit<'a, R> {
    /// Starts at the pin, to which `series` applies patch after patch.
    pub fn new(series: &'a [Vec<Edit>], pin: R) -> io::Result<Self> {
        let mut stack = Stack::new(pin);
        series.iter().for_each(|edits| stack.push_edits(edits));
        let course = Course::new(Arc::new(stack), None);
        Ok(Self { verdicts: course.verdicts().to_vec(), course, series: PhantomData })
    }

    /// Each patch's verdict.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.verdicts
    }

    /// Where upstream has moved the series' files.
    pub fn moves(&self) -> &Moves {
        self.course.moves()
    }

    /// Moves on to `next`, and gives the patches that were judged again.
    pub fn advance(&mut self, next: R) -> io::Result<Vec<usize>> {
        let judged = self.course.jump(next)?;
        for &patch in &judged {
            self.verdicts[patch] = match &self.course.verdicts()[patch] {
                Verdict::Conflict(_) => Verdict::Conflict(self.course.conflicts(patch)?.into()),
                verdict => verdict.clone(),
            };
        }
        Ok(judged)
    }
}

impl Revision for BTreeMap<TreePath, File> {
    fn differences(&self, earlier: &Self, paths: &BTreeSet<TreePath>) -> io::Result<Vec<TreePath>> {
        let state = |tree: &Self, path| (tree.get(path).cloned(), crate::check_addition(path, tree).is_ok());
        Ok(paths.iter().filter(|path| state(self, *path) != state(earlier, *path)).cloned().collect())
    }

    fn additions(&self, other: &Self) -> io::Result<Vec<TreePath>> {
        Ok(self.keys().filter(|path| !other.contains_key(*path)).cloned().collect())
    }

    fn written(&self, earlier: &Self) -> io::Result<Vec<TreePath>> {
        Ok(self.iter().filter(|(path, file)| earlier.get(*path) != Some(file)).map(|(path, _)| path.clone()).collect())
    }
}
