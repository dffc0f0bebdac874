//! The `.git` folders of a prepared tree: writing them, and telling what the user has done in them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use d4r_patch::Mode;

use super::plan;
use super::record::{self, Item};
use crate::sources::store;
use crate::system::disk::{self, At, SECOND, Stat};

/// The branch with the pin, the patches and the overlay.
pub const BRANCH: &str = "refs/heads/patched";
/// The branch at the pin. It is the other's upstream, so a bare `git rebase -i` covers the series.
pub const UPSTREAM_BRANCH: &str = "refs/heads/upstream";

/// The file in `.git` that holds the state of a bump that has stopped at a conflict.
pub const BUMP_FILE: &str = "D4R_FORGE_BUMP";

/// What git keeps in `.git` during a rebase, a merge or the like.
pub(super) const OPERATION_FILES: [&str; 8] = [
    "rebase-merge",
    "rebase-apply",
    "sequencer",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "BISECT_LOG",
    BUMP_FILE,
];

/// Something that the user has done with git.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Activity {
    /// HEAD is not the forge's commit.
    Commits,
    /// The forge's branch has moved, and HEAD is somewhere else.
    CommitsElsewhere,
    Staged,
    Operation,
    Unreadable,
}

impl Activity {
    pub fn describe(self, prefix: &[u8]) -> String {
        let what = match self {
            Self::Commits => "new or changed commits",
            Self::CommitsElsewhere => "commits on the branch `patched`, which is not checked out",
            Self::Staged => "staged changes",
            Self::Operation => "an unfinished rebase, merge or bump",
            Self::Unreadable => "a repository that cannot be read",
        };
        prefix.strip_suffix(b"/").map_or(what.to_owned(), |submodule| format!("{what} in {}", submodule.as_bstr()))
    }
}

/// The `.git` of the repository at `prefix`.
pub(super) fn folder(root: &Path, prefix: &[u8]) -> Result<PathBuf> {
    Ok(prefix.strip_suffix(b"/").map_or_else(|| Ok(root.to_owned()), |inside| disk::join(root, inside))?.join(".git"))
}

/// Where the `.git` of a submodule goes when the submodule does: it may hold the user's branches.
pub(super) fn retired(root: &Path) -> PathBuf {
    root.join(".git/d4r-forge/retired")
}

/// What the user has done in a repository; and its index's new figures, if that was rewritten with nothing staged.
pub(super) fn activity(root: &Path, known: &record::Repository) -> Result<(Vec<Activity>, Option<Stat>)> {
    let git = folder(root, &known.prefix)?;
    let index = disk::look(&git.join("index"))?.as_ref().map(Stat::of);
    let mut found = Vec::new();
    if OPERATION_FILES.iter().any(|name| git.join(name).exists()) {
        found.push(Activity::Operation);
    }
    let holds =
        |name: &str, text: &str| fs::read(git.join(name)).is_ok_and(|bytes| bytes.trim_ascii_end() == text.as_bytes());
    let as_written = holds("HEAD", &format!("ref: {BRANCH}")) && known.heads.iter().any(|head| holds(BRANCH, head));
    if as_written && index == Some(known.index) {
        return Ok((found, None));
    }
    let Ok(repository) = store::open_repository(&git) else { return Ok((vec![Activity::Unreadable], None)) };
    let [head, branch] = ["HEAD", BRANCH].map(|name| repository.refname_to_id(name).ok().map(|id| id.to_string()));
    let is_ours = |id: &Option<String>| id.as_ref().is_some_and(|id| known.heads.contains(id));
    found.extend((!is_ours(&head)).then_some(Activity::Commits));
    found.extend((branch.is_some() && branch != head && !is_ours(&branch)).then_some(Activity::CommitsElsewhere));
    let index_holds = |commit: &String| -> Result<bool, git2::Error> {
        let tree = repository.revparse_single(commit)?.peel_to_tree()?;
        Ok(repository.diff_tree_to_index(Some(&tree), None, None)?.deltas().len() == 0)
    };
    let candidates = if is_ours(&head) { &known.heads } else { head.as_slice() };
    if !candidates.iter().any(|commit| index_holds(commit) == Ok(true)) {
        found.push(Activity::Staged);
    }
    let unchanged = found.is_empty();
    Ok((found, index.filter(|_| unchanged)))
}

/// Creates an empty repository whose settings keep the user's configuration away from the files' bytes.
pub(super) fn create(git: &Path) -> Result<()> {
    let unix = cfg!(unix);
    let config = format!(
        "\tbare = false\n\tfilemode = {unix}\n\tsymlinks = {unix}\n\tautocrlf = false\n\tlongpaths = true\n\
         [branch \"patched\"]\n\tremote = .\n\tmerge = {UPSTREAM_BRANCH}\n\
         [filter \"lfs\"]\n\tprocess = git-lfs filter-process\n"
    );
    store::init_repository(git, &config)
}

/// Makes the repository `git` hold the plan's commits, with an index for `items`. Gives the index's figures.
pub(super) fn write(git: &Path, planned: &plan::Repository, items: &[&Item], scratch: &Path) -> Result<Stat> {
    let patched = &planned.patched;
    patched.snapshot.lend(git)?;
    for (pointer, file) in planned.large_files.values() {
        disk::link_or_copy(file, &pointer.in_repository(git))?;
    }
    // These outrank upstream's attributes: a file holds the bytes of its blob, on every system.
    let mut attributes = b"* -text -eol -ident -filter -working-tree-encoding\n".to_vec();
    for item in items.iter().filter(|item| item.large.is_some()) {
        let pattern =
            pattern(&item.path.as_bytes()[planned.prefix.len()..]).replace("\\", "\\\\").replace("\"", "\\\"");
        attributes.extend([b"\"", pattern.as_slice(), b"\" filter=lfs\n"].concat());
    }
    disk::write(&git.join("info/attributes"), attributes)?;

    let staged = scratch.join("index");
    write_index(&staged, planned.prefix.len(), items).context("cannot write git's index")?;
    disk::rename(&staged, &git.join("index"))?;
    disk::write(&git.join(UPSTREAM_BRANCH), format!("{}\n", patched.snapshot.id))?;
    disk::write(&git.join(BRANCH), format!("{}\n", patched.head))?;
    disk::write(&git.join("HEAD"), format!("ref: {BRANCH}\n"))?;
    Ok(Stat::of(&git.join("index").metadata().at("inspect", git)?))
}

/// Writes a version 2 index, as `gitformat-index(5)` describes it.
fn write_index(path: &Path, prefix: usize, items: &[&Item]) -> Result<()> {
    use sha1::Digest;
    #[cfg(unix)]
    let (user, group) = {
        use std::os::unix::fs::MetadataExt;
        let folder = path.parent().unwrap_or(path).metadata()?;
        (folder.uid(), folder.gid())
    };
    #[cfg(not(unix))]
    let (user, group) = (0, 0);
    let mut index = [*b"DIRC", 2u32.to_be_bytes(), (items.len() as u32).to_be_bytes()].concat();
    for Item { path, entry, stat, .. } in items {
        let name = &path.as_bytes()[prefix..];
        let stat = if entry.mode == Mode::Gitlink { &Stat::default() } else { stat };
        let times = [stat.changed / SECOND, stat.changed % SECOND, stat.modified / SECOND, stat.modified % SECOND];
        let others = [0, stat.inode as u32, entry.mode.bits(), user, group, stat.size as u32];
        index.extend(times.map(|time| (time as u32).to_be_bytes()).as_flattened());
        index.extend(others.map(u32::to_be_bytes).as_flattened());
        index.extend(entry.id.0);
        index.extend((name.len().min(0xFFF) as u16).to_be_bytes());
        index.extend(name);
        index.extend(&[0; 8][(62 + name.len()) % 8..]);
    }
    index.extend(sha1::Sha1::digest(&index));
    fs::write(path, index).at("write", path)
}

/// A gitignore pattern that matches this one path.
fn pattern(path: &[u8]) -> Vec<u8> {
    let mut pattern = vec![b'/'];
    for &byte in path {
        if b"\\*?[ ".contains(&byte) {
            pattern.push(b'\\');
        }
        pattern.push(if byte.is_ascii_control() { b'?' } else { byte });
    }
    pattern
}

/// Has the repository at `prefix` ignore these paths of its own.
pub(super) fn exclude<'a>(root: &Path, prefix: &[u8], paths: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
    let file = folder(root, prefix)?.join("info/exclude");
    let mut text = disk::if_present(fs::read(&file)).at("read", &file)?.unwrap_or_default();
    text.extend(b"\n# Made by a build.\n");
    paths.into_iter().for_each(|path| text.extend(pattern(path).into_iter().chain(*b"\n")));
    disk::write(&file, text)
}

/// Merges small packs once updates have left many. No object is dropped, and without `git` nothing happens.
pub(super) fn tidy(git: &Path) {
    const MOST_PACK_FILES: usize = 100;
    if disk::children(&git.join("objects/pack")).is_ok_and(|files| files.len() > MOST_PACK_FILES) {
        let _ = crate::system::process::Git::new(git)
            .and_then(|git| git.run(&["repack", "-d", "-n", "-q", "--geometric=2"]));
    }
}
