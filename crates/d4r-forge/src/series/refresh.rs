//! Brings the patch files up to date with a series that has been carried onto another pin. Only their hunks change.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use d4r_patch::{Change, Edit, Mode, Note, ObjectId, Stack, Template, Tree};
use serde::{Deserialize, Serialize};

use super::{Keep, PatchFile, REFERENCE, Series, Step, markers};
use crate::manifest::Source;
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::sources::store::{TreeView, split_message};

/// What has become of a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fate {
    /// Its file is as it was.
    Unchanged,
    /// It makes the same change, at other lines or in a renamed file.
    Moved,
    /// It makes another change than it did.
    Changed,
    /// It is dropped, as upstream has it.
    Adopted,
    /// It is dropped, as a resolution has left nothing of it.
    Emptied,
    /// It is set aside, and its file is kept.
    Skipped,
    /// It is optional, and stays in the series although the lines that it mends are not there.
    LeftOut,
}

impl Fate {
    /// Whether the patch makes a commit in the prepared tree.
    pub fn applies(self) -> bool {
        matches!(self, Self::Unchanged | Self::Moved | Self::Changed)
    }
}

pub(super) fn is_same(a: &[Change], b: &[Change]) -> bool {
    let [a, b] = [a, b].map(|changes| BTreeMap::from_iter(changes.iter().map(|change| (&change.path, &change.file))));
    a == b
}

impl Step {
    /// Whether its file may stay as it is, for making `wanted` in `tree`.
    pub(super) fn gives(&self, wanted: &[Change], tree: &dyn Tree, keep: Keep) -> bool {
        let has_its_blob = |diff: &d4r_patch::FileDiff| match (&diff.old_id, tree.read(diff.path.as_bytes())) {
            (Some(id), Ok(Some(file))) if file.mode != Mode::Gitlink => id.matches(ObjectId::of_blob(&file.content)),
            _ => true,
        };
        (keep == Keep::IfSame || self.patch.files.iter().all(has_its_blob))
            && self.apply(tree).is_ok_and(|applied| {
                let has_moved = applied.notes.iter().any(|note| matches!(note, Note::Offset { .. }));
                (keep == Keep::IfSame || !has_moved) && is_same(&applied.changes, wanted)
            })
    }
}

/// Fails unless `text` is one whole patch that makes `wanted` in `tree`. The file is about to be the only copy of
/// this work, so it must be seen to give it back.
pub(super) fn check(text: &[u8], strip: Option<usize>, wanted: &[Change], tree: &dyn Tree) -> Result<()> {
    match &d4r_patch::read("the new patch", text, strip)?[..] {
        [patch] if is_same(&d4r_patch::apply(patch, tree)?.changes, wanted) => super::step::check_whole("it", patch),
        _ => bail!("it would give other files"),
    }
}

/// `template` with new hunks, as much like the old as still applies.
pub(super) fn refill(
    template: &Template,
    (edits, wanted): (&[Edit], &[Change]),
    tree: &dyn Tree,
    (strip, context): (Option<usize>, u32),
) -> Result<Vec<u8>> {
    let attempt = |is_faithful| {
        let text = template.with(edits, strip, context, is_faithful)?;
        check(&text, strip, wanted, tree).map(|()| text)
    };
    attempt(true).or_else(|_| attempt(false))
}

/// A series on its new pin.
pub struct Carried<'a> {
    /// The new pin's files.
    pub pin: TreeView,
    /// The old steps.
    pub steps: &'a [Step],
    /// What each of them now changes.
    pub stack: &'a Stack<TreeView>,
    /// Each one's fate. One that applies becomes `Unchanged` if its text stays.
    pub fates: &'a mut [Fate],
}

/// Adds to `transaction` what makes the patch folders hold the carried series. Gives a line for each file that is set
/// aside or gets another name, and for each list that changes.
pub fn refresh(
    project: &Project,
    (source, series): (&Source, &Series),
    Carried { pin, steps, stack, fates }: Carried<'_>,
    keep: Keep,
    transaction: &mut Transaction,
) -> Result<Vec<String>> {
    let (mut tree, meant) = (Stack::new(pin), markers::meant(steps));
    let (mut lines, mut listed, mut next) = (Vec::new(), Vec::new(), 0);
    for (file, mails) in series.patches.iter().zip(steps.chunk_by(|a, b| a.file == b.file)) {
        let (first, mut texts) = (next, Vec::new());
        let templates = std::cell::LazyCell::new(|| mails[0].templates(file));
        let template = |mail: usize| templates.as_ref().map(|all| all.get(mail)).map_err(|it| anyhow::anyhow!("{it}"));
        for (mail, step) in mails.iter().enumerate() {
            let (wanted, fate) = (stack.changes(next), &mut fates[next]);
            let mut text = None;
            if fate.applies() && step.gives(&wanted, &tree, keep) {
                *fate = Fate::Unchanged;
            } else if fate.applies() {
                let edits = stack.edits(next);
                if let Some(place) = markers::added(&edits, &meant) {
                    bail!(markers::refusal(&step.shown, &place));
                }
                let written = match template(mail)? {
                    Some(template) => refill(template, (&edits, &wanted), &tree, (file.strip, source.context)),
                    None => as_mail(step, (&edits, &wanted), &tree, source.context),
                };
                text = Some(written.with_context(|| format!("cannot write {} again", step.shown))?);
            }
            tree.push(&wanted)?;
            texts.push(text);
            next += 1;
        }
        let (path, fates) = (series.folder.join(&file.name), &fates[first..next]);
        if fates.iter().all(|fate| matches!(fate, Fate::Unchanged | Fate::LeftOut)) {
            listed.push(file.name.clone());
            continue;
        }
        if fates.iter().all(|fate| *fate == Fate::Skipped) {
            if let Some(comment) = series.commented_out(&file.name) {
                listed.push(comment);
            } else {
                transaction.remove(path);
                lines.push(set_aside(project, series, file, file.bytes.clone(), transaction));
            }
            continue;
        }
        let (mut kept, mut aside) = (Vec::new(), Vec::new());
        for (mail, (fate, text)) in fates.iter().zip(texts).enumerate() {
            let old = template(mail)?.cloned().unwrap_or(Template { lead: Vec::new(), text: Vec::new() });
            match fate {
                Fate::Skipped => aside.extend(old.text),
                Fate::Adopted | Fate::Emptied => {}
                _ => kept.extend([old.lead, text.unwrap_or(old.text)].concat()),
            }
        }
        lines.extend((!aside.is_empty()).then(|| set_aside(project, series, file, aside, transaction)));
        let name = match file.name.strip_suffix(REFERENCE) {
            Some(stem) => free_name(series, stem, ".patch"),
            None => file.name.clone(),
        };
        if kept.is_empty() || name != file.name {
            transaction.remove(path);
        }
        if !kept.is_empty() {
            lines.extend((name != file.name).then(|| format!("replaced {} with {name}", file.shown)));
            transaction.write(series.folder.join(&name), kept);
            listed.push(name);
        }
    }
    let lists = series.write_lists(&Vec::from_iter(listed.iter().map(|name| (name.as_str(), true))), transaction)?;
    lines.extend(lists.iter().map(|list| format!("updated {}", project.show(list))));
    Ok(lines)
}

/// A backport, which has no text of its own, as a mail.
fn as_mail(step: &Step, (edits, wanted): (&[Edit], &[Change]), tree: &dyn Tree, context: u32) -> Result<Vec<u8>> {
    let (subject, body) = split_message(&step.message);
    let (author, date) = step.patch.author.as_ref().zip(step.patch.date).context("the commit has no author")?;
    let mail = d4r_patch::write(&d4r_patch::Description { author, date, subject: &subject, body }, edits, context)?;
    check(&mail, None, wanted, tree).map(|()| mail)
}

fn free_name(series: &Series, stem: &str, ending: &str) -> String {
    let mut names =
        [format!("{stem}{ending}")].into_iter().chain((2..).map(|number| format!("{stem}-{number}{ending}")));
    names.find(|name| series.folder.join(name).symlink_metadata().is_err()).expect("numbers do not run out")
}

/// Keeps `bytes` beside `file`, under a name that is not applied.
fn set_aside(
    project: &Project,
    series: &Series,
    file: &PatchFile,
    bytes: Vec<u8>,
    transaction: &mut Transaction,
) -> String {
    let path = series.folder.join(free_name(series, &file.name, ".disabled"));
    let line = format!("kept what is skipped of {} as {}", file.shown, project.show(&path));
    transaction.write(path, bytes);
    line
}
