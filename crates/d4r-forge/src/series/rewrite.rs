//! Turns commits into patch files, changing as little as it can of the files that are there.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use d4r_patch::{Author, Change, Description, Edit, Note, ObjectId, Tree, Unnamed};

use super::{REFERENCE, Series, Step, markers};
use crate::manifest::Source;
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::series::patched::Patched;
use crate::sources::Snapshot;
use crate::sources::store::{Discard, Signature, split_message};

/// One commit of the new series.
pub struct Draft {
    /// Who wrote it, and when.
    pub author: Signature,
    /// Its subject and body.
    pub message: String,
    /// What it changes, deletions first.
    pub changes: Vec<Change>,
}

/// When an old patch file may stay as it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// Whenever it has the same message and gives the same files.
    IfSame,
    /// Only if its line numbers and blob ids are also still right.
    IfExact,
}

/// What is known of one draft.
struct Fit {
    /// The old steps that could stay for it.
    same: Vec<usize>,
    /// The old files that it may be a changed form of, likeliest first.
    akin: Vec<usize>,
    mail: Vec<u8>,
    /// Why the mail may not be written.
    flaw: Option<anyhow::Error>,
}

/// One file of the new series.
struct Slot<'a> {
    old: Option<usize>,
    /// `None` if the old file's bytes stay.
    fit: Option<&'a Fit>,
    subject: String,
}

/// Adds to `transaction` what makes the patch folder hold `drafts` on top of `pin`. Gives a line for each file changed.
pub fn rewrite(
    project: &Project,
    source: &Source,
    (series, steps): (&Series, &[Step]),
    (pin, drafts): (Snapshot, &[Draft]),
    keep: Keep,
    transaction: &mut Transaction,
) -> Result<Vec<String>> {
    let mut tree = Patched::new(project, pin)?;
    let (mut fits, meant) = (Vec::new(), markers::meant(steps));
    for draft in drafts {
        fits.push(fit(&tree, source, (steps, &meant), draft, keep)?);
        tree.change(draft.changes.iter().cloned(), &mut Discard)?;
    }
    let flaws: Vec<_> = fits.iter_mut().map(|fit| fit.flaw.take()).collect();
    let slots = assign(steps, drafts, &fits);
    let is_written = |fit: &Fit| slots.iter().any(|slot| slot.fit.is_some_and(|written| std::ptr::eq(written, fit)));
    if let Some(flaw) = flaws.into_iter().zip(&fits).find_map(|(flaw, fit)| flaw.filter(|_| is_written(fit))) {
        return Err(flaw);
    }

    let old_name = |slot: &Slot<'_>| {
        let name = &series.patches[slot.old?].name;
        Some(
            name.strip_suffix(REFERENCE)
                .filter(|_| slot.fit.is_some())
                .map_or(name.clone(), |stem| format!("{stem}.patch")),
        )
    };
    let old_names: Vec<Option<String>> = slots.iter().map(old_name).collect();
    let unnamed =
        slots.iter().zip(&old_names).map(|(slot, old)| Unnamed { old: old.as_deref(), subject: &slot.subject });
    let names = series.name_files(&unnamed.collect::<Vec<_>>())?;

    let mut lines = Vec::new();
    let shown = |name: &str| project.show(&series.folder.join(name));
    for (index, file) in series.patches.iter().enumerate().filter(|(_, file)| !names.contains(&file.name)) {
        transaction.remove(series.folder.join(&file.name));
        lines.extend(slots.iter().all(|slot| slot.old != Some(index)).then(|| format!("removed {}", file.shown)));
    }
    for (slot, name) in slots.iter().zip(&names) {
        let old = slot.old.map(|index| &series.patches[index]);
        let bytes = slot.fit.map(|fit| &fit.mail).or(old.map(|file| &file.bytes)).expect("a slot is old or has a mail");
        lines.push(match old {
            Some(old) if old.name == *name && old.bytes == *bytes => continue,
            Some(old) if old.name == *name => format!("updated {}", old.shown),
            Some(old) if slot.fit.is_none() => format!("renamed {} to {name}", old.shown),
            Some(old) => format!("updated {} as {name}", old.shown),
            None => format!("added {}", shown(name)),
        });
        transaction.write(series.folder.join(name), bytes.clone());
    }
    let entries: Vec<_> = names.iter().zip(&slots).map(|(name, slot)| (name.as_str(), slot.fit.is_none())).collect();
    lines.extend(
        series.write_lists(&entries, transaction)?.iter().map(|list| format!("updated {}", project.show(list))),
    );
    Ok(lines)
}

/// A message as far as git keeps it through a rebase, which tidies white space.
fn words(message: &str) -> Vec<&str> {
    message.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

fn fit(tree: &Patched, source: &Source, (steps, meant): (&[Step], &[u8]), draft: &Draft, keep: Keep) -> Result<Fit> {
    let by_path =
        |changes: &[Change]| changes.iter().map(|it| (it.path.clone(), it.file.clone())).collect::<BTreeMap<_, _>>();
    let wanted = by_path(&draft.changes);
    let gives_wanted = |step: &Step| step.apply(tree).ok().filter(|applied| by_path(&applied.changes) == wanted);
    let is_exact = |step: &Step, notes: &[Note]| {
        let has_its_blob = |diff: &d4r_patch::FileDiff| match (&diff.old_id, tree.read(diff.path.as_bytes())) {
            (Some(id), Ok(Some(file))) if file.mode != d4r_patch::Mode::Gitlink => {
                id.matches(ObjectId::of_blob(&file.content))
            }
            _ => true,
        };
        !notes.iter().any(|note| matches!(note, Note::Offset { .. })) && step.patch.files.iter().all(has_its_blob)
    };
    let is_same = |step: &Step| {
        let author = tree.author(&step.patch);
        words(&step.message) == words(&draft.message)
            && (author.name.trim(), &author.email) == (draft.author.name.trim(), &draft.author.email)
            && gives_wanted(step).is_some_and(|applied| keep == Keep::IfSame || is_exact(step, &applied.notes))
    };
    let (subject, body) = split_message(&draft.message);
    let mut akin: Vec<usize> =
        steps.iter().filter(|step| split_message(&step.message).0 == subject).map(|step| step.file).collect();
    if akin.is_empty() {
        akin.extend(steps.iter().filter(|step| gives_wanted(step).is_some()).map(|step| step.file));
    }

    let author = Author { name: draft.author.name.clone(), email: draft.author.email.clone() };
    let description = Description { author: &author, date: draft.author.time, subject: &subject, body };
    let edits: Vec<Edit> = d4r_patch::edits(tree, &draft.changes)?;
    let mail = d4r_patch::write(&description, &edits, source.context)?;
    // The file is about to be the only copy of this work, so it must be seen to give it back.
    let cannot = || format!("cannot write `{subject}` as a patch");
    let reread = d4r_patch::read("the new patch", &mail, None).with_context(cannot)?;
    let applied = d4r_patch::apply(&reread[0], tree).with_context(cannot)?;
    ensure!(reread.len() == 1 && by_path(&applied.changes) == wanted, "{}: it would give other files", cannot());
    let marker =
        markers::added(&edits, meant).map(|place| markers::refusal(format_args!("`{subject}`"), &place).into());
    let flaw = marker.or_else(|| super::step::check_whole(&cannot(), &reread[0]).err());
    Ok(Fit { same: (0..steps.len()).filter(|index| is_same(&steps[*index])).collect(), akin, mail, flaw })
}

/// Gives each draft an old file that stays, or else the name of one that it replaces.
fn assign<'a>(steps: &[Step], drafts: &[Draft], fits: &'a [Fit]) -> Vec<Slot<'a>> {
    let (mut slots, mut taken, mut at) = (Vec::new(), BTreeSet::new(), 0);
    while let Some(fit) = fits.get(at) {
        // A file of several mails stays only if they all do, together and in order.
        let whole_file = |first: &usize| {
            let file = steps[*first].file;
            let mails: Vec<usize> = (0..steps.len()).filter(|index| steps[*index].file == file).collect();
            let follow =
                mails.iter().enumerate().all(|(n, mail)| fits.get(at + n).is_some_and(|fit| fit.same.contains(mail)));
            (follow && !taken.contains(&file)).then_some((file, mails.len()))
        };
        let kept = fit.same.iter().find_map(whole_file);
        let subject = split_message(&drafts[at].message).0;
        slots.push(Slot { old: kept.map(|(file, _)| file), fit: kept.is_none().then_some(fit), subject });
        taken.extend(kept.map(|(file, _)| file));
        at += kept.map_or(1, |(_, mails)| mails);
    }
    for slot in &mut slots {
        if let Some(fit) = slot.fit {
            slot.old = fit.akin.iter().copied().find(|file| taken.insert(*file));
        }
    }
    slots
}
