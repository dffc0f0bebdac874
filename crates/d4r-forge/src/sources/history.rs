//! A git upstream's history: what a name means, and the commits of a range.
//!
//! A local repository is read where it is. Of a remote one, the cache keeps only what follows the start of a range.

mod tags;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use d4r_patch::ObjectId;

pub use self::tags::{Bearing, Tags};
use super::git::{self, Remote};
use super::{Snapshot, download, not_cached};
use crate::project::Project;
use crate::project::cache::Shelf;
use crate::sources::store::{self, Commit, Store};
use crate::system::digest::Sha256;
use crate::system::error::{fail, usage};
use crate::system::process::Git;
use crate::system::{disk, report};

const EVERYTHING: [&str; 3] = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD:refs/remote-head"];

/// Commits, oldest first, and the store that has their files.
#[derive(Clone)]
pub struct Log {
    /// Their objects.
    pub store: Arc<Store>,
    /// Each with its id.
    pub commits: Vec<(ObjectId, Commit)>,
}

/// One upstream repository.
pub struct History<'a> {
    project: &'a Project,
    remote: Remote,
    /// The repository's own folder and that of its objects, if it is on this machine.
    local: Option<(PathBuf, PathBuf)>,
    /// The first range that was asked for. An audit asks for its own twice.
    first_range: OnceLock<([ObjectId; 2], Log)>,
}

impl<'a> History<'a> {
    /// The repository at a URL, or at a path relative to the manifest.
    pub fn new(project: &'a Project, url: &str) -> Self {
        let remote = Remote::new(project, url);
        let path = remote.is_local().then(|| download::local_path(project, url)).flatten();
        // A partial clone lacks files, which only `git` can fetch.
        let is_partial = |found: &git2::Repository| {
            let packs = disk::children(&found.commondir().join("objects/pack")).unwrap_or_default();
            packs.iter().any(|file| file.extension().is_some_and(|kind| kind == "promisor"))
        };
        let repository = path.and_then(|path| store::open_repository(&path).ok()).filter(|found| !is_partial(found));
        let local = repository.map(|found| (found.path().to_owned(), found.commondir().to_owned()));
        Self { project, remote, local, first_range: OnceLock::new() }
    }

    /// The commit's files, without putting them into the cache if the repository is local.
    pub fn snapshot(&self, id: ObjectId) -> Result<Snapshot> {
        let local = self.local.as_ref().and_then(|(_, objects)| Snapshot::in_place(objects, id).ok());
        local.map_or_else(|| git::snapshot(self.project, &self.remote, id), Ok)
    }

    /// Works in the cache's repository `purpose` for this upstream, which no other process touches meanwhile.
    /// One that turns out to be damaged is started again.
    fn with_mirror<T>(&self, purpose: &str, work: impl Fn(&Path, &Git) -> Result<T>) -> Result<T> {
        let (cache, name) = (&self.project.cache, format!("{:.16}-{purpose}", Sha256::of(&self.remote.url)));
        let (held, folder) = (cache.path(Shelf::History, &name), cache.new_path(Shelf::History, &name));
        if !self.is_reachable() && held != folder && held.exists() {
            return work(&held, &Git::new(&held)?);
        }
        let (_lock, git) = (cache.lock(Shelf::History, &name)?, Git::new(&folder)?);
        if folder.join("HEAD").exists() {
            // Only a killed `git` leaves these.
            let references = disk::files_below(&folder.join("refs")).unwrap_or_default().into_iter();
            let locks = references.filter(|file| file.extension().is_some_and(|ending| ending == "lock"));
            locks.chain([folder.join("shallow.lock")]).try_for_each(|lock| disk::remove(&lock))?;
            let is_broken = |error: anyhow::Error| !format!("{error:#}").to_lowercase().contains("memory");
            match (store::packs_are_whole(&folder) != Some(false)).then(|| work(&folder, &git)) {
                Some(Err(_)) if git.run(&["fsck", "--connectivity-only", "--no-dangling"]).is_err_and(is_broken) => {}
                Some(result) => return result,
                None => {}
            }
            report::warn(format_args!("{} is damaged, and is made again", folder.display()));
        }
        disk::remove(&folder)?;
        store::init_repository(&folder, "\tbare = true\n")?;
        work(&folder, &git)
    }

    fn is_reachable(&self) -> bool {
        !self.project.offline || self.remote.is_local()
    }

    /// The commit that a branch, a tag, an id or any other expression of git's means now. Offline, what it last meant.
    pub fn resolve(&self, name: &str) -> Result<ObjectId> {
        self.resolve_for(name, "")
    }

    /// The same for a source that follows the branch `track`. That name means the branch even if a tag has it too,
    /// where git would take the tag.
    pub fn resolve_for(&self, name: &str, track: &str) -> Result<ObjectId> {
        let branch = (name == track).then(|| format!("refs/heads/{name}"));
        ensure!(!name.is_empty() && !name.starts_with('-'), usage(format!("`{name}` is not a revision")));
        let unknown =
            || fail(format!("{} has no revision `{name}`", self.remote)).hint("give a branch, a tag or a commit id");
        let parse = |git: &Git, name: &str| -> Option<ObjectId> {
            let answer = git.run(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).ok()?;
            answer.to_str().ok()?.trim().parse().ok()
        };
        if let Some((folder, _)) = &self.local {
            let git = Git::new(folder)?;
            return branch
                .iter()
                .map(String::as_str)
                .chain([name])
                .find_map(|it| parse(&git, it))
                .with_context(unknown);
        }
        if let Ok(id) = name.parse() {
            return Ok(id);
        }
        self.with_mirror("names", |folder, git| {
            let file = folder.join("names.json");
            let mut known: BTreeMap<String, String> = disk::read_json(&file).unwrap_or_default();
            if !self.is_reachable() {
                let id = known.get(name).and_then(|id| id.parse().ok());
                return id.with_context(|| not_cached(format_args!("`{name}` of {}", self.remote)));
            }
            let id = match self.advertised(git, name, branch.as_ref())? {
                Some(id) => id,
                None if name.contains(['~', '^']) || name.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                    report::step("fetching", format_args!("the history of {}, to find `{name}`", self.remote));
                    self.remote.fetch(git, &["--prune"], &EVERYTHING)?;
                    let name = name.strip_prefix("HEAD").map_or(name.to_owned(), |rest| format!("remote-head{rest}"));
                    parse(git, &name).with_context(unknown)?
                }
                None => bail!(unknown()),
            };
            known.insert(name.to_owned(), id.to_string());
            disk::write_json(&file, &known).map(|()| id)
        })
    }

    /// The commit of the remote's reference `name`, trying `first` and then git's order of preference.
    fn advertised(&self, git: &Git, name: &str, first: Option<&String>) -> Result<Option<ObjectId>> {
        let list = self.remote.talk(git, &["ls-remote", "--", &self.remote.url, name, &format!("{name}^{{}}")]);
        let list = list.with_context(|| format!("cannot reach {}", self.remote))?.to_str_lossy().into_owned();
        let ids: BTreeMap<&str, &str> =
            list.lines().filter_map(|line| line.split_once('\t')).map(|(id, name)| (name, id)).collect();
        let names = ["", "refs/", "refs/tags/", "refs/heads/"].map(|prefix| format!("{prefix}{name}"));
        let peeled = |full: &String| ids.get(format!("{full}^{{}}").as_str()).or(ids.get(full.as_str()));
        Ok(first.into_iter().chain(&names).find_map(peeled).and_then(|id| id.parse().ok()))
    }

    /// The first-parent commits after `from` up to `to`.
    pub fn range(&self, from: ObjectId, to: ObjectId) -> Result<Log> {
        if let Some((_, log)) = self.first_range.get().filter(|(ends, _)| *ends == [from, to]) {
            return Ok(log.clone());
        }
        let log = self.between("--first-parent", from, to)?;
        self.first_range.get_or_init(|| ([from, to], log.clone()));
        Ok(log)
    }

    /// The same, and the commits of the branches that these merge.
    pub fn all(&self, from: ObjectId, to: ObjectId) -> Result<Log> {
        self.between("--topo-order", from, to)
    }

    fn between(&self, option: &str, from: ObjectId, to: ObjectId) -> Result<Log> {
        let options = [option];
        if let Some((folder, objects)) = &self.local {
            return log(&Git::new(folder)?, objects, &options, from, to);
        }
        self.with_mirror(&from.to_string(), |folder, git| {
            let fetch = |options: &[&str]| {
                ensure!(self.is_reachable(), not_cached(format_args!("the history of {}", self.remote)));
                report::step("fetching", format_args!("the history of {} since {from:.8}", self.remote));
                let by_id = self.remote.fetch(git, options, &[&format!("+{to}:refs/tips/{to}")]);
                by_id.or_else(|_| self.remote.fetch(git, options, &EVERYTHING))
            };
            if !folder.join("refs/start").exists() {
                git::snapshot(self.project, &self.remote, from)?.lend(folder)?;
                disk::write(&folder.join("refs/start"), format!("{from}\n"))?;
            }
            // The reference is written last, so it shows that the fetch was complete.
            if from != to && !folder.join(format!("refs/tips/{to}")).exists() {
                fetch(&[])?;
                disk::write(&folder.join(format!("refs/tips/{to}")), format!("{to}\n"))?;
            }
            let found = log(git, folder, &options, from, to)?;
            let is_whole = match option {
                "--first-parent" => {
                    found.commits.first().is_none_or(|(_, oldest)| oldest.parents.first() == Some(&from))
                }
                _ => found.commits.iter().all(|(_, commit)| !commit.parents.is_empty()),
            };
            if is_whole || !folder.join("shallow").exists() {
                return Ok(found);
            }
            // `from` lies off this line of history or a merged branch's, and only its ancestors tell where they meet.
            ensure!(self.is_reachable(), not_cached(format_args!("the history of {}", self.remote)));
            self.remote.fetch(git, &["--unshallow"], &[&format!("+{from}:refs/start")])?;
            log(git, folder, &options, from, to)
        })
    }

    /// Where the commit `tip` of `fork` left this upstream at `base` or before, and the fork's commits since.
    pub fn fork(&self, base: ObjectId, fork: &History<'_>, tip: ObjectId) -> Result<(ObjectId, Log)> {
        self.with_mirror("forks", |folder, git| {
            for (history, id) in [(self, base), (fork, tip)] {
                ensure!(history.is_reachable(), not_cached(format_args!("the history of {}", history.remote)));
                report::step("fetching", format_args!("the history of {}", history.remote));
                let by_id = history.remote.fetch(git, &[], &[&format!("+{id}:refs/tips/{id}")]);
                by_id.or_else(|_| history.remote.fetch(git, &[], &EVERYTHING))?;
            }
            let met = git.run(&["merge-base", &base.to_string(), &tip.to_string()]).ok();
            let pin = met.and_then(|id| id.to_str().ok()?.trim().parse().ok());
            let pin = pin.context("the fork shares no history with the upstream")?;
            Ok((pin, log(git, folder, &["--topo-order"], pin, tip)?))
        })
    }
}

fn log(git: &Git, objects: &Path, options: &[&str], from: ObjectId, to: ObjectId) -> Result<Log> {
    let list = git.run(&[&["rev-list", "--reverse"], options, &[&format!("{from}..{to}"), "--"]].concat())?;
    let store = Arc::new(Store::open(objects)?);
    let read = |line: &str| line.parse().map_err(Into::into).and_then(|id| Ok((id, store.commit(id)?)));
    Ok(Log { commits: list.to_str_lossy().lines().map(read).collect::<Result<_>>()?, store })
}
