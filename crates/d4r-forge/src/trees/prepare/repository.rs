//! The `.git` folders of a prepared tree: where they are, and writing them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use d4r_patch::{Mode, ObjectId};

use super::plan;
use super::record::Item;
use crate::project::hidden::git_folder;
use crate::sources::store::{self, Repository};
use crate::system::disk::{self, At, SECOND, Stat};

/// The branch with the pin, the patches and the overlay.
pub const BRANCH: &str = "refs/heads/patched";
/// The branch at the pin. It is the other's upstream, so a bare `git rebase -i` covers the series.
pub const UPSTREAM_BRANCH: &str = "refs/heads/upstream";

/// References that hold no work: what the last `bump` or `export` replaced, and upstream's branches.
pub(super) const DISPENSABLE: [&str; 2] = ["refs/previous/", "refs/remotes/origin/"];

/// Names a series that is being replaced, for `git range-diff previous/upstream..previous/patched upstream..patched`.
pub fn name_previous(repository: &Repository, pin: ObjectId, head: ObjectId) -> Result<()> {
    repository.set_reference("refs/previous/upstream", pin)?;
    repository.set_reference("refs/previous/patched", head)
}

/// The file in `.git` that holds the state of a bump that has stopped at a conflict.
pub const BUMP_FILE: &str = "D4R_FORGE_BUMP";

/// The folder beside it with the resolutions so far, as plain files.
pub const RESOLUTIONS: &str = "D4R_FORGE_RESOLUTIONS";

/// The `.git` of the repository at `prefix`.
pub(super) fn folder(root: &Path, prefix: &[u8]) -> Result<PathBuf> {
    prefix.strip_suffix(b"/").map_or_else(|| Ok(git_folder(root)), |inside| Ok(disk::join(root, inside)?.join(".git")))
}

/// The repository at `prefix`.
pub(super) fn open(root: &Path, prefix: &[u8]) -> Result<Repository> {
    let top = prefix.strip_suffix(b"/").map_or_else(|| Ok(root.to_owned()), |inside| disk::join(root, inside))?;
    Ok(Repository::at(&folder(root, prefix)?, &top))
}

/// Where the `.git` of a submodule goes when the submodule does: it may hold the user's branches.
pub(super) fn retired(root: &Path) -> PathBuf {
    git_folder(root).join("d4r-forge/retired")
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
    const BYTES: &[u8] = b"* -text -eol -ident -filter -working-tree-encoding\n";
    let mut attributes = BYTES.to_vec();
    for item in items.iter().filter(|item| item.large.is_some()) {
        let pattern =
            pattern(&item.path.as_bytes()[planned.prefix.len()..]).replace("\\", "\\\\").replace("\"", "\\\"");
        attributes.extend([b"\"", pattern.as_slice(), b"\" filter=lfs\n"].concat());
    }
    let old = fs::read(git.join("info/attributes")).unwrap_or_default();
    attributes.extend(
        old.lines_with_terminator().filter(|line| *line != BYTES && !line.ends_with(b"\" filter=lfs\n")).flatten(),
    );
    disk::write_if_changed(&git.join("info/attributes"), attributes)?;

    let staged = scratch.join("index");
    write_index(&staged, planned, items).context("cannot write git's index")?;
    disk::rename(&staged, &git.join("index"))?;
    let repository = Repository::at(git, git.parent().unwrap_or(git));
    repository.set_reference(UPSTREAM_BRANCH, patched.snapshot.id)?;
    repository.set_reference(BRANCH, patched.head)?;
    repository.set_head(BRANCH)?;
    Ok(Stat::of(&git.join("index").metadata().at("inspect", git)?))
}

/// Writes a version 2 index, as `gitformat-index(5)` describes it.
fn write_index(path: &Path, planned: &plan::Repository, items: &[&Item]) -> Result<()> {
    use sha1::Digest;
    #[cfg(unix)]
    let (user, group) = {
        use std::os::unix::fs::MetadataExt;
        let folder = path.parent().unwrap_or(path).metadata()?;
        (folder.uid(), folder.gid())
    };
    #[cfg(not(unix))]
    let (user, group) = (0, 0);
    let mut entries = Vec::with_capacity(items.len());
    for Item { path, entry, stat, .. } in items.iter().filter(|item| !planned.unmerged.contains_key(&item.path)) {
        let stat = if entry.mode == Mode::Gitlink { Stat::default() } else { *stat };
        entries.push((&path.as_bytes()[planned.prefix.len()..], 0u16, *entry, stat));
    }
    for (path, sides) in &planned.unmerged {
        let side = |(stage, side): (u16, &Option<_>)| Some((path.as_bytes(), stage, (*side)?, Stat::default()));
        entries.extend((1..).zip(sides).filter_map(side));
    }
    entries.sort_by_key(|(name, stage, ..)| (*name, *stage));
    let mut index = [*b"DIRC", 2u32.to_be_bytes(), (entries.len() as u32).to_be_bytes()].concat();
    for (name, stage, entry, stat) in entries {
        let times = [stat.changed / SECOND, stat.changed % SECOND, stat.modified / SECOND, stat.modified % SECOND];
        let others = [0, stat.inode as u32, entry.mode.bits(), user, group, stat.size as u32];
        index.extend(times.map(|time| (time as u32).to_be_bytes()).as_flattened());
        index.extend(others.map(u32::to_be_bytes).as_flattened());
        index.extend(entry.id.0);
        index.extend((stage << 12 | name.len().min(0xFFF) as u16).to_be_bytes());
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

/// Heads the lines that the forge adds to `info/exclude`.
pub(super) const MADE_BY_A_BUILD: &str = "# Made by a build.";

/// Has the repository at `prefix` ignore these paths of its own.
pub(super) fn exclude<'a>(root: &Path, prefix: &[u8], paths: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
    let file = folder(root, prefix)?.join("info/exclude");
    let mut text = disk::if_present(fs::read(&file)).at("read", &file)?.unwrap_or_default();
    text.extend(format!("\n{MADE_BY_A_BUILD}\n").bytes());
    paths.into_iter().for_each(|path| text.extend(pattern(path).into_iter().chain(*b"\n")));
    disk::write(&file, text)
}

/// Merges small packs once updates have left many. No object is dropped, and without `git` nothing happens.
/// The search for deltas is left out: it would take most of the time.
pub(super) fn tidy(git: &Path) {
    const MOST_PACK_FILES: usize = 100;
    if disk::children(&git.join("objects/pack")).is_ok_and(|files| files.len() > MOST_PACK_FILES) {
        let _ = crate::system::process::Git::new(git)
            .and_then(|git| git.run(&["repack", "-d", "-n", "-q", "--geometric=2", "--window=0"]));
    }
}
