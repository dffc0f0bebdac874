//! Runs of patches that upstream has taken in one piece, where the changes of some are not to be seen.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use memchr::memmem;

use super::{Below, Course, Place, Prior, located};
use crate::edit::is_binary;
use crate::{Edit, Revision, Tree, lines};

/// The most patches that are searched for a run around one patch.
const MOST_ENTANGLED: usize = 32;

/// For each patch that was asked about, whether one tree has the longest line that it adds to each file.
pub(super) type Probed = HashMap<usize, bool>;

/// Which version of an edit is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// That at the pin.
    Written,
    /// That in which it last merged.
    Carried,
}

/// What a tree has of a run of patches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holding {
    /// All that they do together.
    All,
    /// They cancel out.
    Void,
    /// Not all.
    Less,
}

impl<R: Revision> Course<R> {
    /// The edits of one file, as one edit.
    pub(super) fn sum(&self, places: &[Place], form: Form) -> io::Result<Edit> {
        let edit = |&(patch, index): &Place| match (
            self.stack.patches[patch][index].edit(),
            &self.slots[patch][index].carried,
        ) {
            (Edit { before: Some((from, _)), after: Some((to, _)) }, Some([old, new])) if form == Form::Carried => {
                Edit { before: Some((from, old.file())), after: Some((to, new.file())) }
            }
            (edit, _) => edit,
        };
        let mut sum = edit(&places[0]);
        for Edit { before, mut after } in places[1..].iter().map(edit) {
            // The changes of the patches in between are left out, where they can be.
            if let (Some((_, so_far)), Some((_, before)), Some((_, after))) = (&sum.after, &before, &mut after)
                && so_far != before
                && !is_binary(&after.content)
                && let Some(text) = lines::merge([&before.content, &so_far.content, &after.content])?
            {
                after.content = text.into();
            }
            sum.after = after;
        }
        Ok(sum)
    }

    /// What `tree` has of these patches.
    pub(super) fn holding(&self, patches: &[usize], tree: &dyn Tree, prior: Option<&Prior<R>>) -> io::Result<Holding> {
        let (mut files, mut holding) = (BTreeMap::<usize, Vec<Place>>::new(), Holding::Void);
        for place in patches.iter().flat_map(|patch| self.places(*patch)) {
            files.entry(self.ties.file_of(place)).or_default().push(place);
        }
        for places in files.values() {
            let sum = self.sum(places, Form::Written)?;
            if sum.before == sum.after {
                continue;
            }
            let holds_carried = || {
                let is_whole = |&(patch, index): &Place| self.slots[patch][index].carried.is_some();
                let carried = places.iter().all(is_whole).then(|| self.sum(places, Form::Carried)).transpose()?;
                carried.filter(|it| it.before != it.after).map_or(Ok(false), |it| self.holds(&it, tree, prior))
            };
            if !self.holds(&sum, tree, prior)? && !holds_carried()? {
                return Ok(Holding::Less);
            }
            holding = Holding::All;
        }
        Ok(holding)
    }

    /// The patch and those that rework its lines, if `tree` has what they do together.
    pub(super) fn squashed(
        &self,
        patch: usize,
        tree: &dyn Tree,
        prior: Option<&Prior<R>>,
        probed: &mut Probed,
    ) -> io::Result<Option<Vec<usize>>> {
        let (mut run, mut waiting) = (Vec::new(), BTreeSet::from([patch]));
        while let Some(last) = waiting.pop_first() {
            run.push(last);
            let mut is_there = last != patch && probed.get(&last) != Some(&false);
            for place in self.places(last) {
                let tie = self.ties.of(&self.stack.patches, place)?;
                waiting.extend(tie.needed_by.iter().map(|(later, _)| *later));
                if let (true, Some(line)) = (is_there, &tie.probe)
                    && let Some(path) = self.stack.patches[last][place.1].paths().last()
                {
                    let file = tree.read(located(&self.files.moves, path))?;
                    is_there = file.is_some_and(|file| memmem::find(&file.content, line.trim_ascii()).is_some());
                    probed.insert(last, is_there);
                }
            }
            if is_there && self.holding(&run, tree, prior)? == Holding::All {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    /// The patches that are tied to this one, earlier and later, and that upstream has not taken; none if they are many.
    fn entangled(&self, patch: usize) -> io::Result<Vec<usize>> {
        let (mut found, mut waiting) = (BTreeSet::from([patch]), vec![patch]);
        while let Some(next) = waiting.pop() {
            for place in self.places(next) {
                let tie = self.ties.of(&self.stack.patches, place)?;
                let others = tie.needs.iter().chain(&tie.needed_by).map(|(other, _)| *other);
                waiting.extend(others.filter(|other| !self.is_taken(*other) && found.insert(*other)));
            }
            if found.len() > MOST_ENTANGLED {
                return Ok(Vec::new());
            }
        }
        Ok(found.into_iter().collect())
    }

    /// Takes the patches that left no trace in the commit after `prior`, as others of their run took their changes
    /// back. `touched` are those of which that commit has made a part, or all. Gives the patches that it takes.
    pub(super) fn take_cancelled(&mut self, touched: &BTreeSet<usize>, prior: &Prior<R>) -> io::Result<Vec<usize>> {
        let taken = touched.iter().copied().filter(|patch| self.is_taken(*patch));
        let around =
            taken.clone().min().zip(taken.max()).map_or(0..0, |(first, last)| first.saturating_sub(1)..last + 2);
        let (mut more, count) = (Vec::new(), self.slots.len());
        for patch in BTreeSet::from_iter(around.clone().filter(|patch| *patch < count).chain(touched.iter().copied())) {
            let run = if self.is_taken(patch) { Vec::new() } else { self.entangled(patch)? };
            for run in (2..=run.len()).map(|length| &run[..length]).filter(|run| run.contains(&patch)) {
                let holding = self.holding(run, &Below { course: self, patch: run[0] }, Some(prior))?;
                if (holding == Holding::All && touched.contains(&patch))
                    || (holding == Holding::Void && around.contains(&patch))
                {
                    run.iter().for_each(|member| self.take(*member, prior.mark));
                    more.extend(run);
                    break;
                }
            }
        }
        Ok(more)
    }
}
