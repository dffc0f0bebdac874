//! The end of a bump: all the project's files change in one transaction, and then its trees.

use anyhow::{Context, Result, ensure};

use super::commits;
use super::outcome::Report;
use super::rebase::Rebase;
use super::stop::State;
use crate::manifest;
use crate::project::transaction::Transaction;
use crate::project::{MANIFEST, Project};
use crate::sources::identity;
use crate::sources::store::Discard;
use crate::system::disk::At;
use crate::system::error::fail;
use crate::trees::prepare::{self, OnWork, Plan, Tree};
use crate::trees::sequel::{self, Sequel};
use crate::trees::undo::Operation;

pub fn manifest_bytes(project: &Project) -> Result<Vec<u8>> {
    let path = project.root.join(MANIFEST);
    std::fs::read(&path).at("read", &path)
}

/// The first source's report, with the lines of the others among its notes.
pub fn joined(mut reports: Vec<Report>) -> Report {
    let mut report = reports.remove(0);
    report.notes.extend(reports.iter().flat_map(Report::lines));
    report
}

/// All the changes to the project's files, for rebases that are through.
pub fn stage_all(rebases: &[&Rebase<'_>]) -> Result<(Transaction, Vec<Report>)> {
    let (mut transaction, project) = (Transaction::default(), rebases[0].project);
    let mut reports = rebases.iter().map(|rebase| rebase.stage(&mut transaction)).collect::<Result<Vec<_>>>()?;
    // The rest of the manifest may have been edited meanwhile, and stays so.
    let before = manifest_bytes(project)?;
    let (now, mut text) = (manifest::parse(&before)?, before.clone());
    for (Rebase { old, new, series, .. }, report) in rebases.iter().zip(&mut reports) {
        series.ensure_current(project, old)?;
        let is_same = identity(&now.source(&new.name)?.pin) == identity(&old.pin);
        ensure!(is_same, fail(format!("the pin of {} has changed meanwhile", new.name)).hint("nothing was written"));
        let repinned = manifest::repin_source(&text, new)?;
        report.notes.extend((repinned != text).then(|| format!("moved {} from {} to {}", new.name, old.pin, new.pin)));
        text = repinned;
    }
    if text != before {
        transaction.write(project.root.join(MANIFEST), text);
    }
    Ok((transaction, reports))
}

/// Writes the project's files and prepares the trees. Each rebase comes with whether a person has had a part in it.
pub fn finish(project: &Project, parts: &[(&Rebase<'_>, bool)], operation: &Operation) -> Result<Vec<Report>> {
    let rebases = &Vec::from_iter(parts.iter().map(|(rebase, _)| *rebase))[..];
    // All waiting comes before the last look at the tree.
    for rebase @ Rebase { new, .. } in rebases {
        let plan = Plan::around(project, &new.pin, rebase.tree(&mut Discard)?);
        plan.with_context(|| format!("cannot get the source {}", new.name))?;
    }
    let (mut transaction, mut reports) = stage_all(rebases)?;
    let is_change = transaction.personal().next().is_some() && !rebases[0].options.is_repair;
    let mut unnamed = Vec::new();
    for &(rebase, is_resolved) in parts {
        let root = project.tree(&rebase.old.name);
        match Tree::survey(&root)? {
            // A new bump stops for work in the tree. One that holds resolutions must be able to end, so it saves that.
            Tree::Ours(survey) if is_resolved => prepare::save_work(project, &rebase.old.name, survey)?,
            tree => prepare::stop_for(project, rebase.old, &tree.work(), OnWork::Stop)?,
        }
        match root.join(".git").exists() {
            true if is_change => commits::name_previous(rebase)?,
            _ => unnamed.extend(is_change.then_some(rebase)),
        }
        State::remove_in(&root, &mut transaction)?;
    }
    let sources = Vec::from_iter(rebases.iter().map(|rebase| (&rebase.new, Sequel::Bump)));
    operation.record(project, sources.iter().map(|(source, _)| (source.name.as_str(), None)), &mut transaction)?;
    let lines = Vec::from_iter(reports.iter().flat_map(Report::lines));
    reports[0].notes.extend(sequel::commit(project, &sources, transaction, &lines)?);
    unnamed.into_iter().try_for_each(commits::name_previous).map(|()| reports)
}
