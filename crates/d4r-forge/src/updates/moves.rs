//! A source's move to another revision, with its series carried along in memory.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use d4r_patch::{Clash, File, ObjectId};
use serde::{Deserialize, Serialize};

use crate::manifest::{ArchivePin, GitPin, Pin, Source};
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::series::audit::Label;
use crate::sources::history::History;
use crate::sources::releases::{self, Release};
use crate::sources::{Snapshot, download};
use crate::system::disk;
use crate::system::process::Git;
use crate::trees::bump;

/// What kind of thing keeps a source from a revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Cause {
    /// The release's archive is not there, or cannot be read.
    Unavailable,
    /// A patch needs a person, or an overlay file clashes.
    Conflict,
    /// A component fails.
    Build,
    /// The user's command fails.
    Command,
    /// The user's command says that it cannot tell.
    Untestable,
}

/// What keeps a source from a revision.
#[derive(Clone, Serialize, Deserialize)]
pub struct Obstacle {
    /// Its kind.
    pub cause: Cause,
    /// What is wrong, in one line.
    pub summary: String,
    /// The end of the log, or what clashes.
    pub details: String,
    /// The upstream commit that brought it, if that is known.
    pub commit: Option<Label>,
}

impl Obstacle {
    pub(super) fn of(cause: Cause, error: &anyhow::Error) -> Self {
        let details = Vec::from_iter(error.chain().skip(1).map(ToString::to_string)).join("\n");
        Self { cause, summary: error.to_string(), details: details.trim_end().to_owned(), commit: None }
    }

    /// Whether the revision was built or tested, and failed.
    pub fn is_failure(&self) -> bool {
        matches!(self.cause, Cause::Build | Cause::Command)
    }
}

/// What is found out about a revision. An error around it says nothing about the revision.
pub(super) type Verdict<T = ()> = std::result::Result<T, Obstacle>;

/// Whether the machine is at fault, and not what was built.
pub(super) fn is_mishap(error: &anyhow::Error) -> bool {
    let is_io = |cause: &(dyn std::error::Error + 'static)| {
        cause.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() != ErrorKind::NotFound)
    };
    let text = format!("{error:#}");
    error.chain().any(is_io)
        || ["No space left on device", "signal: 9 ", "keeper was killed"].iter().any(|it| text.contains(it))
}

/// A source at another revision, with the sources that share its archive.
pub(super) struct Move {
    /// The one that was asked for comes first.
    pub sources: Vec<Source>,
    /// What becomes of the series of each.
    pub reports: Vec<bump::Report>,
    /// The patch and overlay files that change, and what they then hold.
    pub files: BTreeMap<PathBuf, Option<File>>,
}

impl Move {
    /// Carries the series of each of `sources` to the pin that it has there.
    pub fn of(project: &Project, sources: Vec<Source>) -> Result<Verdict<Self>> {
        let (mut transaction, mut reports) = (Transaction::default(), Vec::new());
        for new in &sources {
            let trial = bump::trial(project, project.manifest.source(&new.name)?, new)?;
            if let Some(stop) = trial.report.stop {
                let (summary, details) = (format!("{} conflicts", stop.file), stop.reasons.join("\n"));
                return Ok(Err(Obstacle { cause: Cause::Conflict, summary, details, commit: stop.commit }));
            }
            match trial.stage(&mut transaction) {
                Err(error) if error.is::<Clash>() => return Ok(Err(Obstacle::of(Cause::Conflict, &error))),
                report => reports.push(report?),
            }
        }
        let files = transaction.personal().map(|(path, file)| (disk::normalized(path), file.cloned())).collect();
        Ok(Ok(Self { sources, reports, files }))
    }

    /// To where the source is now.
    pub fn nowhere(source: &Source) -> Self {
        Self { sources: vec![source.clone()], reports: Vec::new(), files: BTreeMap::new() }
    }

    /// To one of the source's releases. A tag may be there long before its archive is.
    pub fn to_release(project: &Project, source: &Source, release: &Release) -> Result<Verdict<Self>> {
        let unavailable = |error: anyhow::Error| {
            Ok(Err(Obstacle::of(Cause::Unavailable, &error.context(format!("{} has no usable archive", release.name)))))
        };
        let sources = match release.source(project, source) {
            Ok(new) => releases::with_companions(project, new),
            Err(error) if download::is_absent(&error) => return unavailable(error),
            Err(error) => return Err(error),
        };
        // It may be an error page, be cut short, or have lost a `subdir`. An earlier release may still do.
        for new in sources.iter().filter(|it| matches!(it.pin, Pin::Archive(_))) {
            let is_systems = |cause: &(dyn std::error::Error + 'static)| {
                cause.downcast_ref::<std::io::Error>().is_some_and(|error| error.raw_os_error().is_some())
            };
            match Snapshot::of(project, &new.pin) {
                Err(error) if error.chain().any(is_systems) => return Err(error),
                Err(error) => return unavailable(error),
                Ok(_) => {}
            }
        }
        Self::of(project, sources)
    }

    /// The source that was asked for.
    pub fn source(&self) -> &Source {
        &self.sources[0]
    }
}

/// The source and its companions at a commit of its repository. For an archive, one is made of that commit.
pub(super) fn at_commit(project: &Project, source: &Source, rev: ObjectId) -> Result<Vec<Source>> {
    let pin = match &source.pin {
        Pin::Git(pin) => {
            return Ok(vec![Source { pin: Pin::Git(GitPin { rev, ..pin.clone() }), tag: None, ..source.clone() }]);
        }
        Pin::Archive(pin) => pin,
        Pin::Crate(_) => anyhow::bail!("a crate has no commits"),
    };
    let url = source.pin.repository().with_context(|| format!("{} has no `track-git`", source.name))?;
    let (snapshot, scratch) = (History::new(project, url).snapshot(rev)?, project.cache.scratch()?);
    let urls = vec![scratch.path().join("commit.tar").display().to_string()];
    let options = ["archive", "--format=tar", "--prefix=top/", "--output", &urls[0], &rev.to_string()];
    Git::new(&snapshot.folder)?.run(&[&["-c", "core.autocrlf=false"], &options[..]].concat())?;
    let sha256 = download::adopt(project, &urls)?;
    // The repository may be just the folder that the source takes from its archive.
    let is_whole = pin.subdir.iter().all(|subdir| matches!(snapshot.view().folder(subdir.as_bytes()), Ok(Some(_))));
    let others = project.manifest.sources.values().filter(|it| it.name != source.name && it.shares_archive(source));
    let moved = |source: &Source| {
        let Pin::Archive(pin) = &source.pin else { return None };
        let mut pin = ArchivePin { urls: urls.clone(), sha256, ..pin.clone() };
        pin.subdir.take_if(|_| !is_whole);
        pin.tracked.iter_mut().filter(|it| it.url == url).for_each(|tracked| tracked.from = Some(rev.to_string()));
        Some(Source { pin: Pin::Archive(pin), tag: None, ..source.clone() })
    };
    Ok([source].into_iter().chain(others.filter(|_| is_whole)).filter_map(moved).collect())
}
