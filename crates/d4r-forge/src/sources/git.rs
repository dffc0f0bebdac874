//! Git sources. The `git` program does all talking to remotes, so the user's credentials and proxies work.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use d4r_patch::{Mode, ObjectId, TreePath};

use super::limits::Usage;
use super::{Contents, Snapshot, kin, lfs, not_cached, team, without_credentials};
use crate::project::Project;
use crate::sources::store::{self, FileTree, Store};
use crate::system::digest::Sha256;
use crate::system::error::fail;
use crate::system::process::{self, Git};
use crate::system::{disk, http, report};

/// A repository to fetch from.
#[derive(Clone)]
pub struct Remote {
    /// A URL, or an absolute path.
    pub url: String,
    /// Whether an upstream on the network chose it. Then git refuses local paths and unusual transports.
    from_upstream: bool,
}

/// Whether git takes `url` for a path: it has no colon before its first slash, a drive letter aside.
fn is_path(url: &str) -> bool {
    !url.split('/').next().unwrap_or(url).contains(':') || Path::new(url).is_absolute()
}

impl Remote {
    /// A URL from the manifest, or a path relative to it.
    pub fn new(project: &Project, url: &str) -> Self {
        let url = if is_path(url) { project.root.join(url).to_string_lossy().into_owned() } else { url.to_owned() };
        Self { url, from_upstream: false }
    }

    /// Whether reading it takes no network.
    pub fn is_local(&self) -> bool {
        is_path(&self.url) || self.url.starts_with("file://")
    }

    /// The same for the usual spellings of one repository's address.
    fn origin(&self) -> Sha256 {
        let path = is_path(&self.url).then(|| disk::normalized(Path::new(&self.url)).display().to_string());
        Sha256::of(path.unwrap_or_else(|| self.to_string()).trim_end_matches('/').trim_end_matches(".git"))
    }

    /// The remote of a submodule whose `.gitmodules` entry has this `url`, as `git-submodule(1)` resolves it.
    fn submodule(&self, url: &str) -> Self {
        let from_upstream = self.from_upstream || !self.is_local();
        if !url.starts_with("./") && !url.starts_with("../") {
            return Self { url: url.to_owned(), from_upstream };
        }
        let mut base = self.url.trim_end_matches('/').to_owned();
        for part in url.split('/').filter(|part| !["", "."].contains(part)) {
            let parent = base.rfind(['/', '\\']).or_else(|| Some(base.rfind(':')? + 1));
            match (part, parent) {
                ("..", Some(end)) if !base.ends_with("..") => base.truncate(end),
                _ => base.extend([if base.ends_with(':') { "" } else { "/" }, part]),
            }
        }
        Self { url: base, from_upstream }
    }

    /// Runs a `git` command that talks to this remote.
    pub fn talk(&self, git: &Git, args: &[&str]) -> Result<Vec<u8>> {
        let mut command = git.command(args).stdin_null();
        if self.from_upstream {
            command = command.env("GIT_PROTOCOL_FROM_USER", "0");
        }
        // Without a limit, git waits for a stalled server for ever. A busy one may be silent while it packs.
        if std::env::var_os("GIT_HTTP_LOW_SPEED_TIME").is_none() {
            let seconds = (3 * http::timeout()?).as_secs().to_string();
            command = command.env("GIT_HTTP_LOW_SPEED_LIMIT", "1").env("GIT_HTTP_LOW_SPEED_TIME", seconds);
        }
        let _spinner = report::spinner(format!("waiting for {self}"));
        process::capture(&command, "git")
    }

    /// Runs `git fetch` with these options and refspecs.
    pub fn fetch(&self, git: &Git, options: &[&str], refspecs: &[&str]) -> Result<()> {
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        self.talk(git, &[&fetch, options, &["--", &self.url], refspecs].concat()).map(drop)
    }
}

impl std::fmt::Display for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&without_credentials(&self.url))
    }
}

/// The snapshot of a commit, fetched if the cache lacks it.
pub fn snapshot(project: &Project, remote: &Remote, rev: ObjectId) -> Result<Snapshot> {
    let snapshot = Snapshot::cached(project, &format!("git-{rev}"), |folder| {
        let origin = remote.origin();
        kin::inherit(project, origin, folder)?;
        if !team::get_commit(project, rev, folder) {
            if project.offline && !remote.is_local() {
                bail!(not_cached(format_args!("commit {rev} of {remote}")));
            }
            report::step("fetching", format_args!("{remote} at {rev:.8}"));
            fetch_commit(&Git::new(folder)?, remote, rev, folder).with_context(|| {
                fail(format!("cannot fetch commit {rev} from {remote}"))
                    .hint("check the address, and that it has this commit")
            })?;
        }
        let (git, store) = (Git::new(folder)?, Store::open(folder)?);
        let (usage, small) = measure(project, &store, rev)?;
        usage.check(&project.manifest.limits)?;
        let pointers = lfs::find(&git, &store, rev, &small)?;
        let (commit, usage, origin) = (rev.to_string(), Some(usage), Some(origin));
        Ok(Contents { commit, pointers, usage, origin, packs: kin::packs(folder), ..Contents::default() })
    })?;
    team::offer_commit(project, rev, &snapshot.folder);
    Ok(snapshot)
}

/// What the commit's files take, and those that are small enough to be Git LFS pointers.
pub(super) fn measure(project: &Project, store: &Store, rev: ObjectId) -> Result<(Usage, Vec<(TreePath, ObjectId)>)> {
    let tree = FileTree::load(store, store.commit(rev)?.tree, project.manifest.limits.entries)?;
    let (mut usage, mut small) = (Usage::default(), Vec::new());
    for (path, entry) in tree.entries(b"").into_iter().filter(|(_, entry)| entry.mode != Mode::Gitlink) {
        let size = store.header(entry.id)?.0 as u64;
        usage.see(size, &path);
        if size < lfs::LARGEST_POINTER && entry.mode != Mode::Symlink {
            small.push((path, entry.id));
        }
    }
    Ok((usage, small))
}

/// Fetches one commit and its files, with as little history as the server allows.
fn fetch_commit(git: &Git, remote: &Remote, rev: ObjectId, folder: &Path) -> Result<()> {
    let pin = format!("{rev}:refs/pin");
    let Err(refusal) = remote.fetch(git, &["--depth=1"], &[&pin]) else { return Ok(()) };
    // Old servers hand out only the tips of their references, and dumb ones cannot cut history short.
    let said = format!("{refusal:#}");
    let depths: &[&[&str]] = if said.contains("does not support shallow") {
        &[&[]]
    } else if said.contains("unadvertised object") {
        &[&["--depth=1"], &["--depth=100"], &["--depth=2147483647"]]
    } else {
        return Err(refusal);
    };
    let history = folder.with_file_name("history");
    store::init_repository(&history, "\tbare = true\n")?;
    for depth in depths {
        remote.fetch(&Git::new(&history)?, depth, &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])?;
        if Store::open(&history)?.has(rev) {
            disk::write(&history.join("refs/pin"), format!("{rev}\n"))?;
            let local = Remote { url: history.to_string_lossy().into_owned(), from_upstream: false };
            return local.fetch(git, &["--depth=1"], &["refs/pin:refs/pin"]);
        }
    }
    bail!("no branch or tag leads to it")
}

/// The submodules of a `.gitmodules` file, by path. One with `update = none`, which git skips too, has no remote.
pub fn submodules(parent: &Remote, snapshot: &Snapshot, file: &[u8]) -> Result<BTreeMap<Vec<u8>, Option<Remote>>> {
    let list = Git::new(&snapshot.folder)?.feed(&["config", "--no-includes", "--null", "--list", "--file", "-"], file);
    let list = list.context("cannot read .gitmodules")?;
    let settings: BTreeMap<&[u8], &[u8]> = list.split_str("\0").filter_map(|item| item.split_once_str("\n")).collect();
    let mut remotes = BTreeMap::new();
    for (key, path) in &settings {
        let Some(section) = key.strip_suffix(b".path").filter(|key| key.starts_with(b"submodule.")) else { continue };
        let setting = |name: &[u8]| settings.get([section, name].concat().as_slice()).copied();
        if let Some(url) = setting(b".url") {
            let wanted = setting(b".update") != Some(b"none");
            remotes.insert(path.to_vec(), wanted.then(|| parent.submodule(&url.to_str_lossy())));
        }
    }
    Ok(remotes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_submodule_urls_count_from_the_parent() {
        for (parent, url, expected) in [
            ("https://example.org/a/b.git", "../c.git", "https://example.org/a/c.git"),
            ("https://example.org/a/b/", "./../../d/c", "https://example.org/d/c"),
            ("git@example.org:b", "../c", "git@example.org:c"),
            ("/a/../b", "./c", "/a/../b/c"),
            ("/a/b", "https://example.org/c", "https://example.org/c"),
        ] {
            assert_eq!(Remote { url: parent.into(), from_upstream: false }.submodule(url).url, expected);
        }
    }
}
