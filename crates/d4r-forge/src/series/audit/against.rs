//! From `--against`, or a source's `track`, to the revisions to audit.

use std::path::Path;

use anyhow::{Context, Result, bail};
use d4r_patch::ObjectId;
use serde::{Deserialize, Serialize};

use crate::manifest::{ArchivePin, Pin, Source};
use crate::project::Project;
use crate::series::walk;
use crate::sources::history::History;
use crate::sources::releases::{self, Release, Releases};
use crate::sources::store::{Commit, TreeView};
use crate::sources::versions::Versions;
use crate::sources::{Snapshot, download, without_credentials};
use crate::system::error::usage;

/// How a report names a revision.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    /// A commit id, a version, or the path or URL as given.
    pub id: String,
    /// A commit's date, as `2026-12-25`.
    pub date: Option<String>,
    /// A commit's subject.
    pub subject: Option<String>,
    /// A commit's tag, where it is looked at as a release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
}

impl Label {
    /// A commit's.
    pub fn of(id: ObjectId, commit: &Commit) -> Self {
        let date = jiff::Timestamp::from_second(commit.committer.time.seconds).ok();
        Self {
            id: id.to_string(),
            date: date.map(|time| time.strftime("%F").to_string()),
            subject: Some(commit.subject()),
            tag: None,
        }
    }

    /// One that is no commit's.
    pub fn named(id: String) -> Self {
        Self { id, date: None, subject: None, tag: None }
    }

    /// The tag, or else the id, shortened if it is a commit's.
    pub fn short(&self) -> &str {
        self.tag.as_deref().unwrap_or_else(|| if self.subject.is_some() { &self.id[..8] } else { &self.id })
    }
}

impl std::fmt::Display for Label {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.short())?;
        self.date.iter().chain(&self.subject).try_for_each(|part| write!(f, " {part}"))
    }
}

/// Revisions, each of which follows the one before.
pub type Run = Vec<(Label, TreeView)>;

/// Finds one source's revisions.
pub struct Finder<'a> {
    project: &'a Project,
    source: &'a Source,
    pub history: Option<History<'a>>,
    /// Holds imported folders for as long as their views are in use.
    scratch: Vec<tempfile::TempDir>,
}

impl<'a> Finder<'a> {
    /// Touches no network yet.
    pub fn new(project: &'a Project, source: &'a Source) -> Self {
        let history = source.pin.repository().map(|url| History::new(project, url));
        Self { project, source, history, scratch: Vec::new() }
    }

    /// The pin's files.
    pub fn pin(&self) -> Result<Snapshot> {
        match (&self.source.pin, &self.history) {
            (Pin::Git(pin), Some(history)) => history.snapshot(pin.rev),
            (pin, _) => Snapshot::of(self.project, pin),
        }
    }

    /// Whether the manifest says where newer revisions come from.
    pub fn can_track(&self) -> bool {
        self.history.is_some() || matches!(self.source.pin, Pin::Crate(_))
    }

    /// Whether a label's id is a version of the source's crate, and not a path or a URL.
    pub fn is_version(&self, id: &str) -> bool {
        matches!(self.source.pin, Pin::Crate(_)) && cargo_metadata::semver::Version::parse(id).is_ok()
    }

    /// The revisions that `what` names; `..` is all from the pin to the newest.
    pub fn find(&mut self, what: &str) -> Result<Run> {
        let path = Path::new(what);
        // A folder may have the name of a branch or a version, which then comes first.
        let is_path = what != ".." && path.exists() && (what.contains(['/', '\\']) || what == "." || path.is_file());
        if !is_path && !what.contains("://") {
            match self.revisions(what) {
                Err(_) if what != ".." && path.exists() => {}
                found => return found,
            }
        }
        let label = Label::named(without_credentials(what));
        let like_pin = if let Pin::Archive(pin) = &self.source.pin { Some(pin) } else { None };
        let view = if path.is_dir() {
            let scratch = self.project.cache.scratch()?;
            let inside = like_pin.and_then(|pin| pin.subdir.as_ref()).map(|subdir| path.join(subdir));
            let folder = inside.filter(|inside| inside.is_dir()).unwrap_or_else(|| path.to_owned());
            let view = crate::sources::import_folder(&folder, scratch.path())?;
            self.scratch.push(scratch);
            view
        } else {
            let urls =
                vec![if path.exists() { std::path::absolute(path)?.to_string_lossy().into() } else { what.to_owned() }];
            let (subdir, exclude) = like_pin.map(|pin| (pin.subdir.clone(), pin.exclude.clone())).unwrap_or_default();
            let pin =
                ArchivePin { sha256: download::adopt(self.project, &urls)?, urls, subdir, exclude, tracked: None };
            Snapshot::of(self.project, &Pin::Archive(pin))?.view()
        };
        Ok(vec![(label, view)])
    }

    /// The releases after the pin: their commits if the source has a repository, and else their files.
    pub fn releases(&self) -> Result<Run> {
        let Self { project, source, .. } = *self;
        let leader = releases::leader(project, source);
        let newer = Releases::of(project, leader)?.newer;
        // One fetch brings all that lie on the way to the newest.
        let log = match (&source.pin, &self.history, newer.last().and_then(|newest| newest.commit)) {
            (Pin::Git(pin), Some(history), Some(newest)) => Some(history.range(pin.rev, newest)?),
            _ => None,
        };
        let revision = |release: &Release| {
            let Some((history, id)) = self.history.as_ref().zip(release.commit) else {
                let moved = releases::with_companions(project, release.source(project, leader)?);
                let own = moved.iter().find(|it| it.name == source.name).expect("a source moves with its leader");
                return Ok((Label::named(release.name.clone()), Snapshot::of(project, &own.pin)?.view()));
            };
            let on_the_way = log.as_ref().and_then(|log| Some((log, log.commits.iter().find(|it| it.0 == id)?)));
            let (label, view) = match on_the_way {
                Some((log, (_, commit))) => self.revision(id, commit, TreeView::new(log.store.clone(), commit.tree))?,
                None => history.snapshot(id).and_then(|it| self.revision(id, &it.commit, it.view()))?,
            };
            Ok((Label { tag: Some(release.name.clone()), ..label }, view))
        };
        newer.iter().map(revision).collect()
    }

    fn revisions(&self, what: &str) -> Result<Run> {
        if let Pin::Crate(pin) = &self.source.pin {
            let versions = Versions::fetch(self.project, pin)?.select(what)?.into_iter();
            return versions
                .map(|pin| {
                    Ok((Label::named(pin.version.clone()), Snapshot::of(self.project, &Pin::Crate(pin))?.view()))
                })
                .collect();
        }
        let history = self.history.as_ref().with_context(|| {
            usage(format!("{} tracks no repository", self.source.name))
                .hint("give `--against` an archive or a folder that exists, or set `track-git` for the source")
        })?;
        let (after, last) = what.split_once("..").map_or((None, what), |(after, last)| (Some(after), last));
        if last.starts_with(['.', '/']) || what.starts_with('/') || what.starts_with("./") {
            bail!(
                usage(format!("`{what}` is no revision or range, and no such path exists"))
                    .hint("a range has two dots: `A..B`")
            );
        }
        let track = self.source.pin.track();
        let last = history.resolve_for(if last.is_empty() { track } else { last }, track)?;
        let after = match (after, &self.source.pin) {
            (Some(""), Pin::Git(pin)) => Some(pin.rev),
            (Some(""), Pin::Archive(pin)) => pin
                .tracked
                .as_ref()
                .and_then(|tracked| tracked.from.as_deref())
                .map(|from| history.resolve(from))
                .transpose()?,
            (after, _) => after.map(|after| history.resolve_for(after, track)).transpose()?,
        };
        let Some(after) = after else {
            let snapshot = history.snapshot(last)?;
            return Ok(vec![self.revision(last, &snapshot.commit, snapshot.view())?]);
        };
        let log = history.range(after, last)?;
        if log.commits.is_empty() && after != last && what != ".." {
            bail!(usage(format!("the range `{what}` ends before it starts")).hint("the older revision comes first"));
        }
        log.commits
            .iter()
            .map(|(id, commit)| self.revision(*id, commit, TreeView::new(log.store.clone(), commit.tree)))
            .collect()
    }

    fn revision(&self, id: ObjectId, commit: &Commit, view: TreeView) -> Result<(Label, TreeView)> {
        Ok((Label::of(id, commit), walk::inside(self.source, view)?))
    }
}
