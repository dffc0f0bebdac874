//! Follows a series through upstream's history, and says at each commit what becomes of every patch.
//!
//! Each edit is merged three ways on top of the earlier patches that merged. The results are kept from one commit to
//! the next, so an edit is merged again only when its file has changed, upstream or by an earlier patch. What the way
//! has shown is kept too: where files went, how each edit last merged, and which patches upstream took.

mod adoption;
mod attempt;
mod branch;
mod evidence;
mod squash;
mod ties;
mod whereabouts;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use self::adoption::Adoption;
use self::attempt::Purpose;
pub use self::attempt::{Driver, Drivers};
use self::squash::Probed;
use self::ties::Ties;
use self::whereabouts::Whereabouts;
use crate::stack::Stored;
use crate::{Cause, Conflict, Edit, File, Merged, Mode, Moves, Revision, Stack, Tree, TreePath, Verdict};

/// A patch, and one of its edits.
type Place = (usize, usize);

/// One commit of upstream's.
pub struct Passage<R> {
    /// The caller's number for it.
    pub mark: usize,
    /// Its files.
    pub files: R,
    /// If it is a merge, the commits that it brings in, oldest first, each after its parent's files.
    pub branch: Vec<(R, Passage<R>)>,
}

/// What came before the commit `mark`.
struct Prior<R> {
    files: R,
    moves: Arc<Moves>,
    mark: usize,
}

fn located<'a>(moves: &'a Moves, path: &'a TreePath) -> &'a [u8] {
    moves.get(path).unwrap_or(path).as_bytes()
}

impl<R: Revision> Prior<R> {
    /// The file that an edit concerns.
    fn file(&self, edit: &Edit) -> io::Result<Option<File>> {
        let mut found = edit.paths().filter_map(|path| self.files.read(located(&self.moves, path)).transpose());
        found.next().transpose()
    }
}

/// One edit at the present revision.
#[derive(Default)]
struct Slot {
    /// The paths at the pin that its file comes from, through the series' own renames too.
    origins: Vec<TreePath>,
    is_touched: bool,
    /// What it changes. That counts only while its patch is not broken.
    output: Vec<(TreePath, Option<Stored>)>,
    conflict: Option<(TreePath, Cause)>,
    /// The commit since which it conflicts.
    since: Option<usize>,
    /// The file before and after, where it last merged.
    carried: Option<[Stored; 2]>,
    /// Whether upstream had it all by then.
    was_upstream: bool,
    /// How many of its hunks upstream has taken out again, since it took the patch.
    unmade: usize,
    /// For a large edit, the bytes of its base that it changes, with three lines around them.
    reach: OnceLock<Vec<Range<usize>>>,
}

/// A series at the revision that it was last moved to.
pub struct Course<R> {
    stack: Arc<Stack<R>>,
    drivers: Option<Arc<dyn Drivers>>,
    files: Whereabouts<R>,
    ties: Ties,
    /// For each watched path, the edits that depend on it, in order.
    readers: HashMap<TreePath, Vec<Place>>,
    slots: Vec<Vec<Slot>>,
    verdicts: Vec<Verdict>,
    adoptions: Vec<Option<Adoption>>,
    /// For a commit's mark, the patches that say that they are its backports.
    backports: HashMap<usize, Vec<usize>>,
    /// Each commit that says that it reverts another, and that other, by their marks.
    reverts: BTreeSet<(usize, usize)>,
    /// Patches that were found in one piece with an earlier one, where there is no commit to name.
    absorbed: BTreeSet<usize>,
}

impl<R: Revision> Course<R> {
    /// Starts at the stack's base, the pin. Without `drivers`, every text is merged by lines.
    pub fn new(stack: Arc<Stack<R>>, drivers: Option<Arc<dyn Drivers>>) -> Self {
        let (mut renamed, mut slots) = (HashMap::<&TreePath, &TreePath>::new(), Vec::new());
        for edits in &stack.patches {
            slots.push(Vec::from_iter(edits.iter().map(|edit| {
                let origins = edit.paths().chain(edit.paths().filter_map(|path| renamed.get(path).copied()));
                let origins = BTreeSet::from_iter(origins).into_iter().cloned().collect();
                Slot { origins, output: edit.outputs().collect(), ..Slot::default() }
            })));
            for ((from, _), (to, _)) in edits.iter().filter_map(|edit| edit.before.as_ref().zip(edit.after.as_ref())) {
                renamed.insert(to, renamed.get(from).copied().unwrap_or(from));
            }
        }
        let mut course = Self {
            files: Whereabouts::new(&stack),
            ties: Ties::new(&stack.patches),
            readers: HashMap::new(),
            verdicts: vec![Verdict::Clean; slots.len()],
            adoptions: vec![None; slots.len()],
            backports: HashMap::new(),
            reverts: BTreeSet::new(),
            absorbed: BTreeSet::new(),
            slots,
            stack,
            drivers,
        };
        course.index();
        course
    }

    /// Says that a patch is a backport of the commit `mark`, in whatever form.
    pub fn expect_backport(&mut self, patch: usize, mark: usize) {
        self.backports.entry(mark).or_default().push(patch);
    }

    /// Says that the commit `mark` reverts the commit `reverted`, wherever its lines have gone since.
    pub fn expect_revert(&mut self, mark: usize, reverted: usize) {
        self.reverts.insert((mark, reverted));
    }

    /// Each patch's verdict. A conflict has only its path and cause; [`Self::conflicts`] has the rest.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.verdicts
    }

    /// When upstream took the patch, if a commit on the way did.
    pub fn adoption(&self, patch: usize) -> Option<Adoption> {
        self.adoptions[patch]
    }

    /// The first commit since which a file of the patch has conflicted.
    pub fn culprit(&self, patch: usize) -> Option<usize> {
        self.slots[patch].iter().filter(|slot| slot.conflict.is_some()).filter_map(|slot| slot.since).min()
    }

    /// Where upstream has moved the series' files.
    pub fn moves(&self) -> &Moves {
        &self.files.moves
    }

    /// The earlier patches whose lines or files this one builds on.
    pub fn needs(&self, patch: usize) -> io::Result<BTreeSet<usize>> {
        let mut needs = BTreeSet::new();
        for place in self.places(patch) {
            needs.extend(self.ties.of(&self.stack.patches, place)?.needs.iter().map(|(needed, _)| *needed));
        }
        Ok(needs)
    }

    /// The files in which a patch conflicts at this revision.
    pub fn conflicts(&self, patch: usize) -> io::Result<Vec<Conflict>> {
        let mut conflicts = Vec::new();
        for place in self.places(patch).filter(|(_, edit)| self.slots[patch][*edit].conflict.is_some()) {
            conflicts.extend(self.attempt(place, &Below { course: self, patch }, Purpose::Files)?.conflicts);
        }
        Ok(conflicts)
    }

    /// Merges a patch onto `tree`: this revision, with whatever became of the earlier patches. Ask in their order.
    pub fn merge(&mut self, patch: usize, tree: &dyn Tree) -> io::Result<Merged> {
        let mut merged = Merged::default();
        if self.is_taken(patch) || self.absorbed.contains(&patch) {
            return Ok(merged);
        }
        for place in self.places(patch) {
            let Merged { changes, conflicts } = self.attempt(place, tree, Purpose::Files)?;
            merged.changes.extend(changes);
            merged.conflicts.extend(conflicts);
        }
        merged.changes.sort_by_key(|change| change.file.is_some());
        let is_touched = self.slots[patch].iter().flat_map(|slot| &slot.origins).any(|it| !self.files.is_untouched(it));
        if is_touched
            && !merged.is_empty()
            && let Some(run) = self.squashed(patch, tree, None, &mut Probed::new())?
        {
            self.absorbed.extend(run);
            return Ok(Merged::default());
        }
        Ok(merged)
    }

    /// Moves on to the next commit, and gives the patches that were judged again.
    pub fn follow(&mut self, Passage { mark, files, branch }: Passage<R>) -> io::Result<Vec<usize>> {
        let prior = Prior { files: self.files.revision.clone(), moves: Arc::clone(&self.files.moves), mark };
        let from_branch = self.search_branch(&branch)?;
        let mut stale = self.advance(files, false)?;
        let backported = self.backported(mark, &self.files.revision)?;
        backported.iter().for_each(|patch| self.take(*patch, mark));
        stale.extend(from_branch.keys().chain(&backported).flat_map(|patch| self.places(*patch)));
        let reverted = (0..self.slots.len()).filter(|patch| self.is_reverted_by(*patch, mark));
        stale.extend(reverted.flat_map(|patch| self.places(patch)));
        for (patch, files) in from_branch {
            // The branch itself, or the merge, may have taken it out again.
            let edits = Vec::from_iter(0..self.slots[patch].len());
            self.check_adoption(patch, &edits, &Prior { files, moves: Arc::clone(&prior.moves), mark })?;
        }
        let was_needed = Vec::from_iter(stale.iter().copied().filter(|place| self.is_needed(*place)));
        let mut judged = self.judge(stale, Some(&prior))?;
        let touched = was_needed.into_iter().filter(|place| !self.is_needed(*place)).map(|(patch, _)| patch);
        let cancelled = self.take_cancelled(&touched.collect(), &prior)?;
        judged.extend(self.judge(cancelled.into_iter().flat_map(|patch| self.places(patch)).collect(), Some(&prior))?);
        judged.iter().try_for_each(|patch| self.blame_branch(*patch, mark, &branch)).map(|()| judged)
    }

    /// Moves to a revision that need not follow this one, and so shows nothing about what upstream took.
    pub fn jump(&mut self, next: R) -> io::Result<Vec<usize>> {
        let mut stale = self.advance(next, false)?;
        stale.extend(std::mem::take(&mut self.absorbed).into_iter().flat_map(|patch| self.places(patch)));
        self.judge(stale, None)
    }

    /// Makes a last such move, only for [`Self::merge`]. The verdicts are no longer kept up.
    pub fn arrive(&mut self, next: R) -> io::Result<()> {
        self.advance(next, true).map(drop)
    }

    fn places(&self, patch: usize) -> impl Iterator<Item = Place> + use<R> {
        (0..self.slots[patch].len()).map(move |edit| (patch, edit))
    }

    /// Whether the edit still has something to do.
    fn is_needed(&self, (patch, edit): Place) -> bool {
        !self.slots[patch][edit].output.is_empty() || self.slots[patch][edit].conflict.is_some()
    }

    /// Takes upstream's files from `next`, and gives the edits that this concerns.
    fn advance(&mut self, next: R, is_last: bool) -> io::Result<BTreeSet<Place>> {
        let moves = Arc::clone(&self.files.moves);
        let stale = self.files.advance(next, is_last)?.iter().flat_map(|path| &self.readers[path]).copied().collect();
        if !Arc::ptr_eq(&moves, &self.files.moves) {
            self.index();
        }
        Ok(stale)
    }

    fn index(&mut self) {
        self.readers.clear();
        for place in (0..self.slots.len()).flat_map(|patch| self.places(patch)).collect::<Vec<_>>() {
            let origins = &self.slots[place.0][place.1].origins;
            let moved = origins.iter().filter_map(|path| self.files.moves.get(path));
            for path in origins.iter().chain(moved).collect::<BTreeSet<_>>() {
                self.readers.entry(path.clone()).or_default().push(place);
            }
        }
    }

    /// Judges the stale edits, and the later ones that this affects.
    fn judge(&mut self, mut stale: BTreeSet<Place>, prior: Option<&Prior<R>>) -> io::Result<Vec<usize>> {
        let (mut judged, mut probed) = (Vec::new(), Probed::new());
        while let Some(&(patch, _)) = stale.first() {
            let of_patch = std::iter::from_fn(|| {
                stale.first().filter(|it| it.0 == patch).copied().and_then(|_| stale.pop_first())
            });
            let mut edits: Vec<usize> = of_patch.map(|(_, edit)| edit).collect();
            if let Some(prior) = prior.filter(|_| self.is_taken(patch)) {
                self.check_adoption(patch, &edits, prior)?;
            }
            let is_back = self.verdicts[patch] == Verdict::Upstreamed
                && self.adoptions[patch].is_some_and(|it| it.undone.is_some() && it.undone == prior.map(|it| it.mark));
            if is_back {
                self.slots[patch].iter_mut().for_each(|slot| (slot.carried, slot.was_upstream) = (None, false));
                edits = (0..self.slots[patch].len()).collect();
            }
            let (verdict, mut changed) = self.judge_patch(patch, &edits, prior, &mut probed, &mut stale)?;
            if is_back || verdict.is_broken() != self.verdicts[patch].is_broken() {
                changed = (0..self.slots[patch].len()).collect();
            }
            for path in changed.into_iter().flat_map(|edit| &self.slots[patch][edit].origins) {
                let readers = &self.readers[path];
                let later = &readers[readers.partition_point(|other| other.0 <= patch)..];
                stale.extend(later);
            }
            self.verdicts[patch] = verdict;
            judged.push(patch);
        }
        Ok(judged)
    }

    /// Merges these edits of a patch again. Gives its verdict, and the edits whose results have changed.
    fn judge_patch(
        &mut self,
        patch: usize,
        edits: &[usize],
        prior: Option<&Prior<R>>,
        probed: &mut Probed,
        stale: &mut BTreeSet<Place>,
    ) -> io::Result<(Verdict, Vec<usize>)> {
        let mut changed = Vec::new();
        if !self.is_taken(patch) && !self.absorbed.contains(&patch) {
            let blockers = self.blockers(patch)?;
            for &edit in edits {
                let remembers = prior.is_some() && blockers.is_empty();
                changed.extend(self.judge_edit((patch, edit), prior, remembers)?.then_some(edit));
            }
            let slots = &self.slots[patch];
            let conflict = |(path, cause)| Conflict { path, cause, sides: Default::default(), draft: None };
            let conflicts: Vec<Conflict> =
                slots.iter().filter_map(|slot| slot.conflict.clone()).map(conflict).collect();
            let is_empty = conflicts.is_empty() && slots.iter().all(|slot| slot.output.is_empty());
            let run = match () {
                _ if !blockers.is_empty() && (is_empty || !conflicts.is_empty()) => {
                    return Ok((Verdict::Blocked(blockers), changed));
                }
                _ if conflicts.is_empty() && !slots.iter().any(|slot| slot.is_touched) => {
                    return Ok((Verdict::Clean, changed));
                }
                _ if is_empty => Some(vec![patch]),
                _ if blockers.is_empty() => self.squashed(patch, &Below { course: self, patch }, prior, probed)?,
                _ => None,
            };
            let Some(run) = run else {
                return Ok((
                    if conflicts.is_empty() { Verdict::Merges } else { Verdict::Conflict(conflicts.into()) },
                    changed,
                ));
            };
            // One that was there before this commit was not taken by it.
            let mark = prior.map(|prior| prior.mark).filter(|_| self.verdicts[patch] != Verdict::Upstreamed);
            for &member in &run {
                match mark {
                    Some(mark) => self.take(member, mark),
                    None if prior.is_none() && run.len() > 1 => drop(self.absorbed.insert(member)),
                    None => {}
                }
            }
            stale.extend(run[1..].iter().flat_map(|member| self.places(*member)));
        }
        for (edit, slot) in self.slots[patch].iter_mut().enumerate() {
            changed.extend((!std::mem::take(&mut slot.output).is_empty()).then_some(edit));
            slot.conflict = None;
        }
        Ok((Verdict::Upstreamed, changed))
    }

    /// Merges one edit again, and says whether its result has changed.
    fn judge_edit(
        &mut self,
        place @ (patch, edit): Place,
        prior: Option<&Prior<R>>,
        remembers: bool,
    ) -> io::Result<bool> {
        if prior.map_or(Ok(false), |prior| self.is_owed_again(place, prior))? {
            (self.slots[patch][edit].carried, self.slots[patch][edit].was_upstream) = (None, false);
        }
        let below = Below { course: self, patch };
        if self.is_large_and_apart(place, &below)? {
            self.slots[patch][edit].is_touched = !self.files.is_untouched(&self.slots[patch][edit].origins[0]);
            return Ok(false);
        }
        let Merged { changes, conflicts } = self.attempt(place, &below, Purpose::Verdict(prior))?;
        let stored = &self.stack.patches[patch][edit];
        let found = stored.paths().find_map(|path| below.known(located(&self.files.moves, path))?.clone());
        let output = changes.into_iter().map(|it| (it.path, it.file.map(|file| Stored::new(&file, found.as_ref()))));
        let (output, slot): (Vec<_>, _) = (output.collect(), &mut self.slots[patch][edit]);
        if remembers && conflicts.is_empty() {
            let result = output.last().map_or(found.clone(), |(_, file)| file.clone());
            slot.carried = found.zip(result).map(<[Stored; 2]>::from);
            slot.was_upstream = output.is_empty();
            self.files.adopted.extend(stored.after.iter().filter(|_| output.is_empty()).map(|(path, _)| path.clone()));
        }
        slot.since = slot.since.filter(|_| slot.conflict.is_some()).or(prior.map(|prior| prior.mark));
        slot.conflict = conflicts.into_iter().next().map(|conflict| (conflict.path, conflict.cause));
        slot.is_touched = !slot.origins.iter().all(|path| self.files.is_untouched(path));
        Ok(std::mem::replace(&mut slot.output, output) != slot.output)
    }

    /// The broken patches that this one builds on, and those that they do.
    fn blockers(&self, patch: usize) -> io::Result<Vec<usize>> {
        let readers = self.slots[patch].iter().flat_map(|slot| &slot.origins).map(|path| &self.readers[path]);
        let mut earlier = readers.flat_map(|readers| readers.iter().take_while(|other| other.0 < patch));
        let mut blockers = BTreeSet::new();
        if earlier.any(|other| self.verdicts[other.0].is_broken()) {
            for needed in self.needs(patch)?.into_iter().filter(|needed| self.verdicts[*needed].is_broken()) {
                blockers.insert(needed);
                if let Verdict::Blocked(theirs) = &self.verdicts[needed] {
                    blockers.extend(theirs);
                }
            }
        }
        Ok(blockers.into_iter().collect())
    }
}

/// The revision with the patches before `patch` on top.
struct Below<'a, R> {
    course: &'a Course<R>,
    patch: usize,
}

impl<R> Below<'_, R> {
    /// The file at a watched path.
    fn known(&self, path: &[u8]) -> Option<&Option<Stored>> {
        let Course { readers, slots, verdicts, files, .. } = self.course;
        let readers = readers.get(path)?;
        let earlier = readers[..readers.partition_point(|other| other.0 < self.patch)].iter().rev();
        let mut outputs =
            earlier.filter(|other| !verdicts[other.0].is_broken()).flat_map(|it| &slots[it.0][it.1].output);
        outputs.find(|(written, _)| written.as_bytes() == path).map(|(_, file)| file).or(files.upstream.get(path))
    }
}

impl<R: Revision> Tree for Below<'_, R> {
    fn mode(&self, path: &[u8]) -> Option<Mode> {
        self.known(path).map_or_else(|| self.course.files.revision.mode(path), |file| Some(file.as_ref()?.mode))
    }

    fn read(&self, path: &[u8]) -> io::Result<Option<File>> {
        let upstream = || self.course.files.revision.read(path);
        self.known(path).map_or_else(upstream, |file| Ok(file.as_ref().map(Stored::file)))
    }

    fn files_under(&self, folder: &[u8]) -> Vec<TreePath> {
        let mut files = self.course.files.revision.files_under(folder);
        files.retain(|path| self.known(path.as_bytes()).is_none_or(Option::is_some));
        files
    }
}
