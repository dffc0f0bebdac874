//! The steps of a series, one for each commit: a mail or diff of a patch file, or what a `.ref` file refers to.

use anyhow::{Context, Result, bail, ensure};
use d4r_patch::{
    Applied, Author, Content, Edit, File, Mode, Moves, Patch, Proposal, ReadError, Template, Tree, limits,
};
use serde::Deserialize;

use super::{PatchFile, Series};
use crate::manifest::raw::Mirrors;
use crate::manifest::{Pin, Source};
use crate::project::Project;
use crate::sources::download;
use crate::sources::git::{self, Remote};
use crate::system::digest::Sha256;
use crate::system::disk;
use crate::system::error::{fail, usage};

/// The ending of a file that refers to a patch that lives elsewhere.
pub const REFERENCE: &str = ".ref";

/// A `.ref` file: `url` and `sha256`, or `commit`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Reference {
    url: Option<Mirrors>,
    sha256: Option<Sha256>,
    commit: Option<String>,
    git: Option<String>,
    upstream_status: Option<String>,
}

/// What becomes one commit.
pub struct Step {
    /// Its file, by its place in the series.
    pub file: usize,
    /// Its file as messages give it, and its place in that if there are several.
    pub shown: String,
    /// Its author and description, and its diffs unless it is a backport.
    pub patch: Patch,
    /// The commit message. A patch without a subject goes by its file's name.
    pub message: String,
    /// A backport's change, which is merged three ways as `git cherry-pick` would.
    backport: Option<Vec<Edit>>,
    /// The text that a `.ref` file refers to, with the first of its steps.
    fetched: Option<Vec<u8>>,
}

impl Step {
    /// What it changes in `tree`.
    pub fn apply(&self, tree: &dyn Tree) -> Result<Applied> {
        let Some(edits) = &self.backport else { return Ok(d4r_patch::apply(&self.patch, tree)?) };
        let merged = d4r_patch::merge(edits, tree, &Moves::new())?;
        if let Some(conflict) = merged.conflicts.first() {
            bail!("{}: the commit does not merge, as the pin differs too much from its parent", conflict.path);
        }
        ensure!(!merged.changes.is_empty(), "the commit's change is there already");
        Ok(Applied { changes: merged.changes, notes: Vec::new() })
    }

    /// As much of it as can be placed in `tree`, for a person to confirm or complete.
    pub fn propose(&self, tree: &dyn Tree) -> Result<Proposal> {
        Ok(match &self.backport {
            Some(edits) => Proposal { merged: d4r_patch::merge(edits, tree, &Moves::new())?, remarks: Vec::new() },
            None => d4r_patch::propose(&self.patch, tree)?,
        })
    }

    /// Whether it says that the pin may not have the fault which it mends.
    pub fn is_optional(&self) -> bool {
        let word = self.patch.header("Optional").and_then(|value| value.split([' ', ',', ';', '.']).next());
        word.is_some_and(|word| word.eq_ignore_ascii_case("yes"))
    }

    /// The upstream commits that it says it is a backport of, as ids that may be shortened.
    pub fn backported_commits(&self) -> Vec<String> {
        let claims = [("Upstream-Status", "Backport"), ("Origin", "upstream"), ("Origin", "backport")];
        let claim = |(name, kind): (&str, &str)| self.patch.header(name).filter(|value| value.starts_with(kind));
        let named =
            ["Applied-Upstream", "Git-commit", "Upstream"].into_iter().filter_map(|name| self.patch.header(name));
        let marks = ["(cherry picked from commit ", "Upstream-Status: Backport "];
        let lines = self.message.lines().filter(|line| marks.iter().any(|mark| line.starts_with(mark)));
        let texts = claims.into_iter().filter_map(claim).chain(named).chain(lines);
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric()));
        let is_id = |word: &&str| (7..=40).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        words.filter(is_id).map(str::to_ascii_lowercase).collect()
    }

    /// Its change as far as its hunks show it, for a patch that does not apply.
    pub fn sketch(&self) -> Vec<Edit> {
        let edit = |diff: &d4r_patch::FileDiff| {
            let hunks = if let Content::Hunks(hunks) = &diff.content { &hunks[..] } else { &[] };
            let old = Vec::from_iter(hunks.iter().flat_map(|hunk| hunk.old_lines())).concat();
            let new = Vec::from_iter(hunks.iter().flat_map(|hunk| hunk.new_lines())).concat();
            let side = |text: Vec<u8>| (!text.is_empty()).then(|| (diff.path.clone(), File::new(Mode::File, text)));
            Some(Edit { before: side(old), after: side(new) }).filter(|edit| edit.before != edit.after)
        };
        self.backport.clone().unwrap_or_else(|| self.patch.files.iter().filter_map(edit).collect())
    }

    /// What its lines add up to, as [`d4r_patch::weight`] has it; `None` if its text does not show them all.
    pub(super) fn weight(&self) -> Option<u64> {
        let shows_all = |diff: &d4r_patch::FileDiff| {
            let is_plain = diff.old_mode.into_iter().chain(diff.new_mode).all(Mode::is_regular);
            is_plain
                && matches!(&diff.content, Content::Hunks(hunks) if !hunks.is_empty())
                && !matches!(diff.action, d4r_patch::Action::Copy(_))
        };
        (self.backport.is_none() && self.patch.files.iter().all(shows_all))
            .then(|| super::rewrite::weight(&self.sketch()))
    }

    /// The text of each step of `file`, of which this is the first; none for a backport.
    pub(super) fn templates(&self, file: &PatchFile) -> Result<Vec<Template>, ReadError> {
        match self.backport {
            Some(_) => Ok(Vec::new()),
            None => Template::all(&file.shown, self.fetched.as_ref().unwrap_or(&file.bytes), file.strip),
        }
    }
}

impl Series {
    /// Parses the patch files, and fetches what they refer to if the cache lacks it.
    pub fn steps(&self, project: &Project, source: &Source) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for (index, file) in self.patches.iter().enumerate() {
            let (mut backport, mut fetched) = (None, None);
            let resolved = file.reference()?.map(|reference| resolve(project, source, reference));
            let patches = match resolved.transpose().with_context(|| format!("in {}", file.shown))? {
                Some(Referred::Text(text)) => d4r_patch::read(&file.shown, fetched.insert(text), file.strip)?,
                Some(Referred::Commit(patch, edits)) => {
                    backport = Some(edits);
                    vec![*patch]
                }
                None => d4r_patch::read(&file.shown, &file.bytes, file.strip)?,
            };
            let count = patches.len();
            for (place, patch) in patches.into_iter().enumerate() {
                let mail = if count == 1 { String::new() } else { format!(" (mail {} of {count})", place + 1) };
                check_whole(&file.shown, &patch)?;
                let subject = if patch.subject.is_empty() { &file.name } else { &patch.subject };
                let message = format!("{subject}\n\n{}", patch.body).trim_end().to_owned();
                steps.push(Step {
                    file: index,
                    shown: format!("{}{mail}", file.shown),
                    patch,
                    message,
                    backport: backport.take(),
                    fetched: fetched.take(),
                });
            }
        }
        Ok(steps)
    }
}

/// Fails if a diff of the patch may have been taken for its message, and so would be left out.
pub(super) fn check_whole(shown: &str, patch: &Patch) -> Result<()> {
    let hint = "end the message with the file's only `---` line, and put every diff that is to apply below it; \
                or indent a diff that is only quoted";
    match patch.doubt() {
        Some(note) => bail!(fail(format!("{shown}: {note}")).hint(hint)),
        None => Ok(()),
    }
}

impl PatchFile {
    fn reference(&self) -> Result<Option<Reference>> {
        let text = || String::from_utf8_lossy(&self.bytes);
        let parsed = self.name.ends_with(REFERENCE).then(|| toml::from_str(text().trim_start_matches('\u{feff}')));
        parsed.transpose().with_context(|| usage(format!("cannot read {}", self.shown)))
    }

    /// The file's `Upstream-Status:`, or else the like fields of DEP-3 and Buildroot, without fetching anything.
    pub fn upstream_status(&self) -> Result<Option<String>> {
        if let Some(reference) = self.reference()? {
            return Ok(reference.upstream_status.or(reference.commit.map(|commit| format!("Backport [{commit}]"))));
        }
        let patches = d4r_patch::read(&self.shown, &self.bytes, self.strip)?;
        let header = |name| patches.iter().find_map(|patch| patch.header(name));
        let others = ["Upstream", "Applied-Upstream", "Forwarded", "Origin"];
        let others = others.into_iter().filter_map(|name| Some(format!("{name}: {}", header(name)?)));
        Ok(header("Upstream-Status").map(str::to_owned).or_else(|| others.reduce(|a, b| format!("{a}; {b}"))))
    }
}

/// What a `.ref` file refers to.
enum Referred {
    Text(Vec<u8>),
    Commit(Box<Patch>, Vec<Edit>),
}

fn resolve(project: &Project, source: &Source, reference: Reference) -> Result<Referred> {
    match reference {
        Reference { url: Some(url), sha256: Some(hash), commit: None, git: None, .. } if !url.list().is_empty() => {
            let path = download::fetch(project, &url.list(), hash)?;
            disk::read_within(&path, limits::PATCH_BYTES as u64).map(Referred::Text)
        }
        Reference { url: None, sha256: None, commit: Some(commit), git, .. } => {
            let id = commit.parse().context(usage("`commit` must be a full id of 40 hex digits"))?;
            let url = git.as_deref().or(source.pin.repository()).filter(|url| !url.starts_with('-'));
            let remote = Remote::new(
                project,
                url.context(usage("the source names no git repository").hint("add `git = \"<URL>\"`"))?,
            );
            let picked = git::snapshot(project, &remote, id)?;
            let [parent] = picked.commit.parents[..] else { bail!("a backport must have exactly one parent") };
            let mut views = [git::snapshot(project, &remote, parent)?.view(), picked.view()];
            // A repository of its own may hold just the folder that the source takes from a larger one.
            if let Pin::Archive(pin) = &source.pin
                && let Some(subdir) = &pin.subdir
                && let (Some(before), Some(after)) =
                    (views[0].folder(subdir.as_bytes())?, views[1].folder(subdir.as_bytes())?)
            {
                views = [before, after];
            }
            let (commit, mut patch) = (&picked.commit, Patch::default());
            patch.author = Some(Author { name: commit.author.name.clone(), email: commit.author.email.clone() });
            (patch.date, patch.subject) = (Some(commit.author.time), commit.subject());
            patch.body = format!("{}\n\nUpstream-Status: Backport [{id}]", commit.body()).trim_start().to_owned();
            Ok(Referred::Commit(patch.into(), d4r_patch::edits(&views[0], &views[1].changes(&views[0])?)?))
        }
        _ => bail!(usage("a .ref file has either `url` and `sha256`, or `commit` and perhaps `git`")),
    }
}
