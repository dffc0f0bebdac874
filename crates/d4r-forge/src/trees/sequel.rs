//! What is left to do once `export` or `bump` has changed the project's files: the tree, and the submodule entry.
//!
//! A mark in the same transaction says that this is due, so the next run does it if this one cannot.

use std::path::PathBuf;

use anyhow::Result;

use super::gitlink;
use super::prepare::{self, OnWork};
use crate::manifest::Source;
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::system::{disk, report};

const BUMP: &[u8] = b"bump\n";

fn mark(project: &Project, source: &Source) -> PathBuf {
    project.build("state/sequels").join(&source.name)
}

/// Commits `transaction`, then prepares the source from its new files. `lines` say what the transaction changes.
pub(super) fn commit(
    project: &Project,
    source: &Source,
    mut transaction: Transaction,
    is_bump: bool,
    mut lines: Vec<String>,
) -> Result<Vec<String>> {
    transaction.set_own(mark(project, source), Some(if is_bump { BUMP.to_vec() } else { Vec::new() }));
    transaction.commit(project)?;
    let more = follow(project, source).inspect_err(|_| lines.iter().for_each(report::result))?;
    lines.extend(more);
    Ok(lines)
}

fn is_after_bump(project: &Project, source: &Source) -> bool {
    std::fs::read(mark(project, source)).is_ok_and(|bytes| bytes == BUMP)
}

fn follow(project: &Project, source: &Source) -> Result<Option<String>> {
    let staged = is_after_bump(project, source) && gitlink::update(project, source)?;
    prepare::prepare(project, source, OnWork::KeepIfCurrent)?;
    disk::remove(&mark(project, source))?;
    Ok(staged.then(|| format!("staged the submodule entry {}", source.name)))
}

/// Does what earlier runs have left undone, and gives the sources whose bumps that has completed. The caller holds the
/// project's lock. Work that was done in a tree since then leaves it stale, for the user to decide.
pub fn catch_up(project: &Project) -> Vec<&str> {
    let mut bumped = Vec::new();
    for source in project.manifest.sources.values().filter(|source| mark(project, source).exists()) {
        let is_bump = is_after_bump(project, source);
        match follow(project, source) {
            Ok(_) => bumped.extend(is_bump.then_some(source.name.as_str())),
            Err(error) => report::warn(format_args!("an earlier run did not finish with {}: {error:#}", source.name)),
        }
    }
    bumped
}
