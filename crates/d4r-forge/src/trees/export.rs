//! `export`: the commits of a prepared tree become the patch files and the overlay.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use d4r_patch::{Edit, Mode, ObjectId, Tree as _, TreePath};

use crate::manifest::Source;
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::series::patched::OVERLAY_SUBJECT;
use crate::series::{self, Draft, Keep, Series, markers};
use crate::sources::Snapshot;
use crate::sources::store::{Commit, FileTree, Repository, Store, TreeView};
use crate::system::error::fail;
use crate::system::{disk, report};
use crate::trees::prepare::{self, Survey, Tree};
use crate::trees::sequel::{self, Sequel};
use crate::trees::undo::Operation;

/// Writes the series, then prepares the tree from it so that both agree. Gives a line for each file changed.
pub fn export(project: &Project, source: &Source) -> Result<Vec<String>> {
    let series = Series::load(project, source)?;
    exportable(project, source, &series)?;
    // These may wait for a server, so the tree and the series are looked at again afterwards.
    let (pin, steps) = (Snapshot::of(project, &source.pin)?, series.steps(project, source)?);
    let survey = exportable(project, source, &series)?;
    pin.lend(&survey.root.join(".git"))?;
    let store = Arc::new(Store::open(&survey.root.join(".git"))?);
    let head = head(&survey.repository()?, &store)?;

    let mut overlay: BTreeSet<TreePath> = series.overlay.iter().map(|(path, _)| path.clone()).collect();
    let (commits, mut files, pinned) = (commits_since(&store, pin.id, head)?, pin.view(), pin.id);
    let mut draft = |commit: Commit| -> Result<Option<Draft>> {
        let before = std::mem::replace(&mut files, TreeView::new(store.clone(), commit.tree));
        let (mut changes, subject) = (files.changes(&before)?, commit.subject());
        if changes.is_empty() {
            report::warn(format_args!("`{subject}` changes nothing, and makes no patch"));
        }
        // A file joins the overlay by being added to the overlay's commit, or by taking an overlay file's place.
        let may_join = subject == OVERLAY_SUBJECT || changes.iter().any(|change| overlay.contains(&change.path));
        for Edit { before, after } in if may_join { d4r_patch::edits(&before, &changes)? } else { Vec::new() } {
            let joins = before.map_or(subject == OVERLAY_SUBJECT, |(path, _)| overlay.contains(&path));
            overlay.extend(after.filter(|(_, file)| joins && file.mode != Mode::Gitlink).map(|(path, _)| path));
        }
        changes.retain(|change| !overlay.contains(&change.path));
        if !changes.is_empty() && ["fixup! ", "squash! ", "amend! "].iter().any(|mark| subject.starts_with(mark)) {
            let mend = "`git rebase -i --autosquash` folds it into the one that it mends";
            report::warn(format_args!("`{subject}` becomes a patch of its own; {mend}"));
        }
        Ok((!changes.is_empty()).then_some(Draft { author: commit.author, message: commit.message, changes }))
    };
    let (mut drafts, mut transaction) =
        (commits.into_iter().filter_map(|it| draft(it).transpose()), Transaction::default());
    let mut lines =
        series::rewrite_each(project, source, (&series, &steps), (pin, &mut drafts), Keep::IfSame, &mut transaction)?;
    for path in overlay {
        let old = series.overlay.iter().find(|(known, _)| *known == path).map(|(_, file)| file);
        let place = disk::join(&series.overlay_folder, path.as_bytes())?;
        let shown = project.show(&place);
        match files.read(path.as_bytes())? {
            new if new.as_ref() == old => {}
            Some(file) => {
                let before = old.map_or(&[][..], |old| &old.content);
                if let Some(line) = markers::first_new(path.as_bytes(), &file.content, &[before]) {
                    bail!(markers::refusal("the overlay", &format!("{path}, line {line}")));
                }
                lines.push(format!("{} {shown}", if old.is_some() { "updated" } else { "added" }));
                transaction.put(place, file);
            }
            None => {
                lines.push(format!("removed {shown}"));
                transaction.remove(place);
            }
        }
    }
    let committed = FileTree::load(&store, store.commit(head)?.tree, u64::MAX)?;
    let held = survey.edited().map(|path| (path.to_vec(), committed.get(path))).collect();
    survey.absorb(&held, Some(head), &mut transaction)?;
    series.ensure_current(project, source)?;
    if !lines.is_empty() {
        prepare::name_previous(&survey.repository()?, pinned, head)?;
    }
    Operation::new("export").record(project, [(source.name.as_str(), Some(head))], &mut transaction)?;
    sequel::commit(project, &[(source, Sequel::Export)], transaction, &lines).map(|_| lines)
}

fn exportable(project: &Project, source: &Source, series: &Series) -> Result<Survey> {
    let (name, root) = (&source.name, project.tree(&source.name));
    let shown = project.show(&root);
    let Tree::Ours(survey) = Tree::survey(&root)? else {
        bail!(
            fail(format!("{name} is not prepared"))
                .hint(format!("run `d4r-forge prepare {name}`, and commit in {shown}"))
        );
    };
    if root.join(".git").join(prepare::BUMP_FILE).exists() {
        let hint = "`d4r-forge bump --continue` writes the patches itself; `--abort` gives up";
        bail!(fail(format!("{shown} holds an unfinished bump")).hint(hint));
    }
    let work = survey.uncommitted()?;
    if !work.is_empty() {
        let failure = fail(format!("{shown} has uncommitted work"))
            .hint("commit it, stash it, or list it in the tree's .git/info/exclude");
        return Err(anyhow!(report::some_of(work, 12, "\n")).context(failure));
    }
    let changes = series.inputs(source).fingerprint().changes_since(&survey.record.inputs.fingerprint());
    if !changes.is_empty() || survey.interrupted {
        let hint = format!("`d4r-forge prepare {name} --force` saves the commits on a branch, to cherry-pick from");
        let failure = fail(format!("{shown} is stale, so exporting it would undo changes to the project")).hint(hint);
        return Err(anyhow!(report::some_of(changes, 12, "\n")).context(failure));
    }
    Ok(survey)
}

/// The commit to export. One that is merely being looked at would drop every patch after it.
fn head(repository: &Repository, store: &Store) -> Result<ObjectId> {
    let head = repository.resolve("HEAD").context("the tree's HEAD is no commit")?;
    let tip = repository.resolve(prepare::BRANCH).filter(|tip| *tip != head);
    let is_behind = tip.is_some_and(|tip| store.first_parents(tip).any(|id| id == head));
    let hint = "check out `patched`; to drop its last patches, `git reset --hard` there";
    ensure!(!is_behind, fail("HEAD is behind the branch `patched`").hint(hint));
    Ok(head)
}

/// The commits after `pin` up to `head`, oldest first. They must form one line.
fn commits_since(store: &Store, pin: ObjectId, head: ObjectId) -> Result<Vec<Commit>> {
    let rebase = "`git rebase upstream` puts the commits in one line on top of the pin";
    let astray = || fail("HEAD does not descend from the pin").hint(rebase);
    let (mut commits, mut next) = (Vec::new(), head);
    while next != pin {
        let commit = store.commit(next).ok().with_context(astray)?;
        ensure!(commit.parents.len() < 2, fail(format!("{next:.8} is a merge, which no patch can hold")).hint(rebase));
        next = *commit.parents.first().with_context(astray)?;
        commits.push(commit);
    }
    commits.reverse();
    Ok(commits)
}
