//! What is left to do once a command has changed the project's files: the tree, and the submodule entry.
//!
//! A mark in the same transaction says that this is due, so the next run does it if this one cannot.

use std::path::PathBuf;

use anyhow::Result;
use d4r_patch::ObjectId;

use super::gitlink;
use super::prepare::{self, OnWork};
use crate::manifest::Source;
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::system::{disk, report};

/// What has changed a source's files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sequel {
    Export,
    Bump,
    /// With the commit that the tree was at, if an export is undone.
    Undo(Option<ObjectId>),
}

impl Sequel {
    fn to_text(self) -> String {
        match self {
            Self::Export => String::new(),
            Self::Bump => "bump\n".to_owned(),
            Self::Undo(head) => format!("undo\n{}", head.map(|head| head.to_string()).unwrap_or_default()),
        }
    }

    fn due(project: &Project, source: &Source) -> Option<Self> {
        Some(match std::fs::read_to_string(mark(project, source)).ok()?.split_once('\n') {
            Some(("bump", _)) => Self::Bump,
            Some(("undo", head)) => Self::Undo(head.parse().ok()),
            _ => Self::Export,
        })
    }
}

fn mark(project: &Project, source: &Source) -> PathBuf {
    project.build("state/sequels").join(&source.name)
}

/// Commits `transaction`, then prepares the sources from their new files, and gives a line for each other change.
/// `lines` say what the transaction changes, and are reported if the rest fails.
pub(super) fn commit(
    project: &Project,
    sources: &[(&Source, Sequel)],
    mut transaction: Transaction,
    lines: &[String],
) -> Result<Vec<String>> {
    for (source, sequel) in sources {
        transaction.set_own(mark(project, source), Some(sequel.to_text().into_bytes()));
    }
    transaction.commit(project)?;
    let more = sources.iter().filter_map(|(source, sequel)| follow(project, source, *sequel).transpose());
    more.collect::<Result<_>>().inspect_err(|_| lines.iter().for_each(report::result))
}

fn follow(project: &Project, source: &Source, sequel: Sequel) -> Result<Option<String>> {
    let staged = matches!(sequel, Sequel::Bump | Sequel::Undo(None)) && gitlink::update(project, source)?;
    let survey = match sequel {
        // What a repair is undone to does not fit its pin.
        Sequel::Undo(_) => prepare::prepare_or_bare(project, source, OnWork::KeepIfCurrent)?,
        _ => prepare::prepare(project, source, OnWork::KeepIfCurrent)?,
    };
    if let Sequel::Undo(Some(head)) = sequel
        && !survey.has_work()
        && let Err(error) = survey.repository()?.run(&["reset", "--quiet", "--keep", &head.to_string()])
    {
        report::warn(format_args!("the exported commits are not back in the tree of {}: {error:#}", source.name));
    }
    disk::remove(&mark(project, source))?;
    Ok(staged.then(|| format!("staged the submodule entry {}", source.name)))
}

/// Whether an `undo` has changed the project's files, and not yet its trees.
pub fn is_undoing(project: &Project) -> bool {
    project.manifest.sources.values().any(|source| matches!(Sequel::due(project, source), Some(Sequel::Undo(_))))
}

/// Does what earlier runs have left undone, and gives the sources whose bumps that has completed. The caller holds the
/// project's lock. Work that was done in a tree since then leaves it stale, for the user to decide.
pub fn catch_up(project: &Project) -> Vec<&str> {
    let mut bumped = Vec::new();
    for (source, sequel) in project.manifest.sources.values().filter_map(|it| Some((it, Sequel::due(project, it)?))) {
        match follow(project, source, sequel) {
            Ok(_) => bumped.extend((sequel == Sequel::Bump).then_some(source.name.as_str())),
            Err(error) => report::warn(format_args!("an earlier run did not finish with {}: {error:#}", source.name)),
        }
    }
    bumped
}
