//! Which patches build on which. An edit needs an earlier one whose lines it changes or abuts, and the one that
//! made, renamed or deleted its file. This is worked out for a file when it is first asked about.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::ops::Range;
use std::sync::OnceLock;

use super::Place;
use crate::edit::is_binary;
use crate::lines::{self, Stretch};
use crate::stack::StoredEdit;
use crate::{Edit, TreePath};

/// What is known of one edit.
#[derive(Default)]
pub(super) struct Tie {
    pub needs: BTreeSet<Place>,
    pub needed_by: Vec<Place>,
    /// The longest line that it adds. A file without it does not have the edit.
    pub probe: Option<Vec<u8>>,
}

/// The edits of one file, in order, under whatever names the series gives it.
struct Chain {
    places: Vec<Place>,
    ties: OnceLock<Vec<Tie>>,
}

pub(super) struct Ties {
    chains: Vec<Chain>,
    /// For each edit of each patch, its chain and its place in that.
    links: Vec<Vec<(usize, usize)>>,
}

impl Ties {
    pub fn new(patches: &[Vec<StoredEdit>]) -> Self {
        let (mut ties, mut known) =
            (Self { chains: Vec::new(), links: Vec::new() }, HashMap::<&TreePath, usize>::new());
        for (patch, edits) in patches.iter().enumerate() {
            let mut links = Vec::new();
            for (index, edit) in edits.iter().enumerate() {
                let chain = edit.paths().find_map(|path| known.get(path).copied()).unwrap_or(ties.chains.len());
                if chain == ties.chains.len() {
                    ties.chains.push(Chain { places: Vec::new(), ties: OnceLock::new() });
                }
                known.extend(edit.paths().map(|path| (path, chain)));
                links.push((chain, ties.chains[chain].places.len()));
                ties.chains[chain].places.push((patch, index));
            }
            ties.links.push(links);
        }
        ties
    }

    /// The same number for all edits of one file.
    pub fn file_of(&self, (patch, edit): Place) -> usize {
        self.links[patch][edit].0
    }

    pub fn of(&self, patches: &[Vec<StoredEdit>], (patch, edit): Place) -> io::Result<&Tie> {
        let (chain, link) = self.links[patch][edit];
        let chain = &self.chains[chain];
        if chain.ties.get().is_none() {
            let _ = chain.ties.set(tie(patches, &chain.places)?);
        }
        Ok(&chain.ties.get().expect("it was just set")[link])
    }
}

fn tie(patches: &[Vec<StoredEdit>], places: &[Place]) -> io::Result<Vec<Tie>> {
    let mut ties: Vec<Tie> = places.iter().map(|_| Tie::default()).collect();
    // Who wrote which bytes of the file as it is now; and who last did something to the whole of it.
    let (mut written, mut maker): (Vec<(Range<usize>, usize)>, Option<usize>) = Default::default();
    for (link, &(patch, index)) in places.iter().enumerate().filter(|_| places.len() > 1) {
        let edit @ Edit { before, after } = &patches[patch][index].edit();
        let [old, new] = [before, after].map(|side| side.as_ref().map_or(&[][..], |(_, file)| &file.content));
        let is_text = before.iter().chain(after).all(|(_, file)| file.mode.is_regular() && !is_binary(&file.content));
        let whole = || Ok(vec![Stretch { old: 0..old.len(), new: 0..new.len() }]);
        let stretches = if is_text { lines::diff(old, new) } else { whole() }?;
        let mut needs = BTreeSet::from_iter(maker);
        let moved = |at: usize| match stretches[..stretches.partition_point(|it| it.old.start < at)].last() {
            Some(last) => last.new.end + at.saturating_sub(last.old.end),
            None => at,
        };
        written.retain_mut(|(range, writer)| {
            let touching = lines::touching(&stretches, range);
            needs.extend(touching.first().map(|_| *writer));
            let is_replaced = touching.iter().any(|it| it.old.start <= range.start && range.end <= it.old.end);
            *range = moved(range.start)..moved(range.end);
            !is_replaced
        });
        written.extend(stretches.iter().map(|stretch| (stretch.new.clone(), link)));
        let changes_mode = before.iter().zip(after).any(|((_, old), (_, new))| old.mode != new.mode);
        if before.is_none() || after.is_none() || changes_mode || edit.paths().next() != Some(edit.path()) {
            maker = Some(link);
        }
        for needed in needs.into_iter().filter(|needed| places[*needed].0 != patch) {
            ties[link].needs.insert(places[needed]);
            ties[needed].needed_by.push((patch, index));
        }
        let added = stretches.iter().filter(|_| is_text).map(|stretch| &new[stretch.new.clone()]);
        ties[link].probe = lines::longest(added).map(Vec::from);
    }
    Ok(ties)
}
