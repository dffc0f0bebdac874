//! Turns commits into patch files, changing as little as it can of the files that are there.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use d4r_patch::{Author, Change, Description, Edit, File, TreePath, Unnamed};

use super::{REFERENCE, Series, Step, fit, markers, refresh};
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
    subject: String,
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
    subject: &'a str,
}

/// Adds to `transaction` what makes the patch folder hold `drafts` on top of `pin`. Gives a line for each file changed.
pub fn rewrite(
    project: &Project,
    source: &Source,
    old: (&Series, &[Step]),
    (pin, drafts): (Snapshot, &[Draft]),
    keep: Keep,
    transaction: &mut Transaction,
) -> Result<Vec<String>> {
    let copy =
        |it: &Draft| Ok(Draft { author: it.author.clone(), message: it.message.clone(), changes: it.changes.clone() });
    rewrite_each(project, source, old, (pin, &mut drafts.iter().map(copy)), keep, transaction)
}

/// The same, with only one draft's files in memory at a time.
pub fn rewrite_each(
    project: &Project,
    source: &Source,
    (series, steps): (&Series, &[Step]),
    (pin, drafts): (Snapshot, &mut dyn Iterator<Item = Result<Draft>>),
    keep: Keep,
    transaction: &mut Transaction,
) -> Result<Vec<String>> {
    let (mut tree, old, mut fits) = (Patched::new(project, pin)?, Old::new(series, steps), Vec::new());
    for draft in drafts {
        let draft = draft?;
        fits.push(old.fit(&tree, source, &draft, keep)?);
        tree.change(draft.changes, &mut Discard)?;
    }
    // A patch that is left out has no commit, and stays all the same.
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.is_optional()) {
        let subject = split_message(&step.message).0;
        if !fits.iter().any(|fit| fit.subject == subject || fit.akin.contains(&step.file))
            && matches!(step.fit(&tree)?, fit::Fit::Absent(_))
            && !matches!(step.fit(&tree.snapshot.view())?, fit::Fit::Applies(_))
        {
            let place = fits.iter().rposition(|fit| {
                fit.same.first().is_some_and(|same| *same < index)
                    || fit.akin.first().is_some_and(|file| *file < step.file)
            });
            let fit = Fit {
                subject,
                same: vec![index],
                akin: Vec::new(),
                mail: old.template(index)?.map(|it| it.text).unwrap_or_default(),
                flaw: None,
            };
            fits.insert(place.map_or(0, |place| place + 1), fit);
        }
    }
    let flaws: Vec<_> = fits.iter_mut().map(|fit| fit.flaw.take()).collect();
    let slots = assign(steps, &fits);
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
        slots.iter().zip(&old_names).map(|(slot, old)| Unnamed { old: old.as_deref(), subject: slot.subject });
    let names = series.name_files(&unnamed.collect::<Vec<_>>())?;

    let mut lines = Vec::new();
    let shown = |name: &str| project.show(&series.folder.join(name));
    let (named, kept) = (BTreeSet::from_iter(&names), BTreeSet::from_iter(slots.iter().filter_map(|slot| slot.old)));
    for (index, file) in series.patches.iter().enumerate().filter(|(_, file)| !named.contains(&file.name)) {
        transaction.remove(series.folder.join(&file.name));
        lines.extend((!kept.contains(&index)).then(|| format!("removed {}", file.shown)));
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

/// What these edits add less what they remove.
pub(super) fn weight(edits: &[Edit]) -> u64 {
    let of = |side: &Option<(TreePath, File)>| side.as_ref().map_or(0, |(_, file)| d4r_patch::weight(&file.content));
    edits.iter().fold(0, |sum, edit| sum.wrapping_add(of(&edit.after)).wrapping_sub(of(&edit.before)))
}

/// The old series, indexed so that a draft is tried against few of its steps.
struct Old<'a> {
    series: &'a Series,
    steps: &'a [Step],
    meant: Vec<u8>,
    by_subject: HashMap<String, Vec<usize>>,
    by_weight: HashMap<Option<u64>, Vec<usize>>,
}

impl<'a> Old<'a> {
    fn new(series: &'a Series, steps: &'a [Step]) -> Self {
        let (mut by_subject, mut by_weight) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, step) in steps.iter().enumerate() {
            by_subject.entry(split_message(&step.message).0).or_default().push(index);
            by_weight.entry(step.weight()).or_default().push(index);
        }
        Self { series, steps, meant: markers::meant(steps), by_subject, by_weight }
    }

    fn template(&self, index: usize) -> Result<Option<d4r_patch::Template>> {
        let file = self.steps[index].file;
        let first = self.steps.partition_point(|step| step.file < file);
        Ok(self.steps[first].templates(&self.series.patches[file])?.into_iter().nth(index - first))
    }

    fn fit(&self, tree: &Patched, source: &Source, draft: &Draft, keep: Keep) -> Result<Fit> {
        let (edits, (subject, body)) = (d4r_patch::edits(tree, &draft.changes)?, split_message(&draft.message));
        let is_described_alike = |index: &usize| {
            let (step, author) = (&self.steps[*index], tree.author(&self.steps[*index].patch));
            words(&step.message) == words(&draft.message)
                && (author.name.trim(), &author.email) == (draft.author.name.trim(), &draft.author.email)
        };
        let gives = |index: &usize, keep| self.steps[*index].gives(&draft.changes, tree, keep);
        let as_heavy = || [Some(weight(&edits)), None].into_iter().filter_map(|it| self.by_weight.get(&it)).flatten();
        let mut akin = self.by_subject.get(&subject).cloned().unwrap_or_default();
        let candidates = if akin.len() > 1 { as_heavy().copied().collect() } else { akin.clone() };
        let same =
            Vec::from_iter(candidates.into_iter().filter(|index| is_described_alike(index) && gives(index, keep)));
        if akin.is_empty() {
            akin.extend(as_heavy().filter(|index| gives(index, Keep::IfSame)));
        }

        let author = Author { name: draft.author.name.clone(), email: draft.author.email.clone() };
        let description = Description { author: &author, date: draft.author.time, subject: &subject, body };
        // Of several patches with one subject, none is known to be this one's earlier form.
        let earlier = same.first().or(akin.first().filter(|_| akin.len() == 1));
        let template = earlier.map(|index| self.template(*index)).transpose()?.flatten();
        let mail = match template.zip(earlier) {
            Some((template, index)) if is_described_alike(index) => {
                refresh::refill(&template, (&edits, &draft.changes), tree, (None, source.context))
            }
            template => {
                let mail = match template {
                    Some((template, _)) => template.reworded(&description, &edits, source.context)?,
                    None => d4r_patch::write(&description, &edits, source.context)?,
                };
                refresh::check(&mail, None, &draft.changes, tree).map(|()| mail)
            }
        };
        let (mail, flaw) = match mail.with_context(|| format!("cannot write `{subject}` as a patch")) {
            Ok(mail) => (mail, None),
            Err(error) => (Vec::new(), Some(error)),
        };
        let marker = markers::added(&edits, &self.meant)
            .map(|place| markers::refusal(format_args!("`{subject}`"), &place).into());
        let akin = akin.into_iter().map(|index| self.steps[index].file).collect();
        Ok(Fit { subject, same, akin, mail, flaw: marker.or(flaw) })
    }
}

/// Gives each draft an old file that stays, or else the name of one that it replaces.
fn assign<'a>(steps: &[Step], fits: &'a [Fit]) -> Vec<Slot<'a>> {
    let (mut slots, mut taken, mut at) = (Vec::new(), BTreeSet::new(), 0);
    while let Some(fit) = fits.get(at) {
        // A file of several mails stays only if they all do, together and in order.
        let whole_file = |first: &usize| {
            let file = steps[*first].file;
            let mails = steps.partition_point(|step| step.file < file)..steps.partition_point(|step| step.file <= file);
            let follow =
                mails.clone().enumerate().all(|(n, mail)| fits.get(at + n).is_some_and(|fit| fit.same.contains(&mail)));
            (follow && !taken.contains(&file)).then_some((file, mails.len()))
        };
        let kept = fit.same.iter().find_map(whole_file);
        slots.push(Slot { old: kept.map(|(file, _)| file), fit: kept.is_none().then_some(fit), subject: &fit.subject });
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
