//! Finds what deleted files were renamed to, by git's rules: the same bytes, then the same name, then likeness alone.

use std::collections::{HashMap, HashSet};
use std::io;

use bstr::ByteSlice;

use crate::{File, Mode, Tree, TreePath};

/// From this share of common bytes, in percent, a deleted and a new file are one that was renamed.
const THRESHOLD: usize = 50;
/// From this share, the only two files of one name are, without a look at any other.
const NAMESAKE_THRESHOLD: usize = 75;

/// The bytes in each distinct piece of a file: a line, or 64 bytes of a long one.
fn pieces(file: &File) -> HashMap<&[u8], usize> {
    let mut pieces = HashMap::new();
    let lines = file.content.lines_with_terminator().filter(|_| file.mode.is_regular());
    for piece in lines.flat_map(|line| line.chunks(64)) {
        *pieces.entry(piece).or_default() += piece.len();
    }
    pieces
}

/// For each piece, the files that have it, with its bytes in each.
struct Index<'a> {
    files: Vec<&'a File>,
    holders: HashMap<&'a [u8], Vec<(usize, usize)>>,
}

impl<'a> Index<'a> {
    fn of(files: Vec<&'a File>) -> Self {
        let mut holders: HashMap<_, Vec<_>> = HashMap::new();
        for (index, file) in files.iter().enumerate() {
            pieces(file).into_iter().for_each(|(piece, bytes)| holders.entry(piece).or_default().push((index, bytes)));
        }
        Self { files, holders }
    }

    /// The files that have anything in common with `file`, each with the share in percent, which is at most 99.
    fn like(&self, file: &File) -> Vec<(usize, usize)> {
        let mut common = vec![0; self.files.len()];
        for (piece, bytes) in pieces(file) {
            self.holders.get(piece).into_iter().flatten().for_each(|(index, held)| common[*index] += bytes.min(*held));
        }
        let share = |index: usize, bytes| bytes * 100 / file.content.len().max(self.files[index].content.len());
        let common = common.into_iter().enumerate().filter(|(_, bytes)| *bytes > 0);
        common.map(|(index, bytes)| (index, usize::min(share(index, bytes), 99))).collect()
    }
}

fn is_same(a: &File, b: &File) -> bool {
    a.content == b.content && !a.content.is_empty() && a.mode.same_type(b.mode) && a.mode != Mode::Gitlink
}

/// The share of their bytes that two files have in common, in percent. Only equal files reach 100.
pub(crate) fn likeness(a: &File, b: &File) -> usize {
    if is_same(a, b) { 100 } else { Index::of(vec![a]).like(b).first().map_or(0, |(_, share)| *share) }
}

/// Whether two files are alike enough to be versions of one.
pub(crate) fn is_akin(a: &File, b: &File) -> bool {
    a.content == b.content || likeness(a, b) >= THRESHOLD
}

/// The last `depth` components of a path.
fn ending(path: &TreePath, depth: usize) -> &[u8] {
    &path.as_bytes()[path.as_bytes().rfind_iter("/").nth(depth - 1).map_or(0, |slash| slash + 1)..]
}

/// How many components two paths end in alike.
fn kinship(a: &TreePath, b: &TreePath) -> usize {
    a.as_bytes().rsplit_str("/").zip(b.as_bytes().rsplit_str("/")).take_while(|(a, b)| a == b).count()
}

/// Paths, and the tree that has their files.
pub(crate) type Candidates<'a> = (&'a [TreePath], &'a dyn Tree);

/// The successors so far.
struct Pairs<'a> {
    found: Vec<Option<&'a TreePath>>,
    taken: HashSet<&'a TreePath>,
}

impl<'a> Pairs<'a> {
    /// Takes the best first, and leaves out those of which either file has a partner by then.
    fn add<Rank: Ord>(&mut self, mut candidates: Vec<(Rank, usize, &'a TreePath)>) {
        candidates.sort_by(|a, b| b.0.cmp(&a.0));
        for (_, index, path) in candidates {
            if self.found[index].is_none() && self.taken.insert(path) {
                self.found[index] = Some(path);
            }
        }
    }

    fn open(&self) -> Vec<usize> {
        (0..self.found.len()).filter(|index| self.found[*index].is_none()).collect()
    }
}

/// For each deleted file, the `added` one that it was renamed to. `rivals` are other deleted files, which may have
/// the better claim.
pub(crate) fn successors(
    deleted: &[(TreePath, File)],
    (added, new_tree): Candidates<'_>,
    (rivals, old_tree): Candidates<'_>,
) -> io::Result<Vec<Option<TreePath>>> {
    let mut pairs = Pairs { found: vec![None; deleted.len()], taken: HashSet::new() };
    if deleted.is_empty() || added.is_empty() {
        return Ok(vec![None; deleted.len()]);
    }
    let mut by_content: HashMap<&[u8], Vec<usize>> = HashMap::new();
    deleted.iter().enumerate().for_each(|(index, (_, file))| by_content.entry(&file.content).or_default().push(index));
    let mut copies = Vec::new();
    for path in added {
        let Some(file) = new_tree.read(path.as_bytes())? else { continue };
        let same =
            by_content.get(&file.content[..]).into_iter().flatten().filter(|it| is_same(&deleted[**it].1, &file));
        copies.extend(same.map(|index| (kinship(&deleted[*index].0, path), *index, path)));
    }
    pairs.add(copies);

    for depth in 1..=3 {
        let (open, mut names) = (pairs.open(), HashMap::<&[u8], (usize, Vec<&TreePath>)>::new());
        for path in open.iter().map(|index| &deleted[*index].0).chain(rivals) {
            names.entry(ending(path, depth)).or_default().0 += 1;
        }
        for path in added.iter().filter(|path| !pairs.taken.contains(path)) {
            names.entry(ending(path, depth)).or_default().1.push(path);
        }
        for (index, (old_path, old)) in open.into_iter().map(|index| (index, &deleted[index])) {
            if let (1, [path]) = (names[ending(old_path, depth)].0, &names[ending(old_path, depth)].1[..])
                && new_tree.read(path.as_bytes())?.is_some_and(|new| likeness(old, &new) >= NAMESAKE_THRESHOLD)
            {
                pairs.add(vec![((), index, *path)]);
            }
        }
    }

    let (open, mut candidates, mut wanted) = (pairs.open(), Vec::new(), Vec::new());
    let index = Index::of(open.iter().map(|index| &deleted[*index].1).collect());
    for path in added.iter().filter(|path| !open.is_empty() && !pairs.taken.contains(path)) {
        let Some(file) = new_tree.read(path.as_bytes())? else { continue };
        let like = index.like(&file).into_iter().filter(|(_, share)| *share >= THRESHOLD);
        let before = candidates.len();
        candidates.extend(like.map(|(at, share)| (share, open[at], wanted.len())));
        wanted.extend((candidates.len() > before).then_some((path, file)));
    }
    let (index, mut claims) = (Index::of(wanted.iter().map(|(_, file)| file).collect()), vec![0; wanted.len()]);
    for path in rivals.iter().filter(|_| !wanted.is_empty()) {
        let Some(file) = old_tree.read(path.as_bytes())? else { continue };
        for (at, share) in index.like(&file) {
            claims[at] = claims[at].max(if is_same(&file, &wanted[at].1) { 100 } else { share });
        }
    }
    let unclaimed = candidates.into_iter().filter(|(share, _, at)| *share >= claims[*at]);
    let ranked =
        |(share, old, at): (_, usize, usize)| ((share, kinship(&deleted[old].0, wanted[at].0)), old, wanted[at].0);
    pairs.add(unclaimed.map(ranked).collect());
    Ok(pairs.found.into_iter().map(|path| path.cloned()).collect())
}
