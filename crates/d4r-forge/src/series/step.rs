//! The steps of a series, one for each commit: a mail or diff of a patch file, or what a `.ref` file refers to.

use anyhow::{Context, Result, bail, ensure};
use d4r_patch::{Applied, Author, Edit, Moves, Patch, Tree, limits};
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
}

impl Series {
    /// Parses the patch files, and fetches what they refer to if the cache lacks it.
    pub fn steps(&self, project: &Project, source: &Source) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for (index, file) in self.patches.iter().enumerate() {
            let (patches, mut backport) = match file.reference()? {
                Some(reference) => {
                    resolve(project, source, file, reference).with_context(|| format!("in {}", file.shown))?
                }
                None => (d4r_patch::read(&file.shown, &file.bytes, file.strip)?, None),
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

fn resolve(
    project: &Project,
    source: &Source,
    file: &PatchFile,
    reference: Reference,
) -> Result<(Vec<Patch>, Option<Vec<Edit>>)> {
    match reference {
        Reference { url: Some(url), sha256: Some(hash), commit: None, git: None, .. } if !url.list().is_empty() => {
            let path = download::fetch(project, &url.list(), hash)?;
            Ok((
                d4r_patch::read(&file.shown, &disk::read_within(&path, limits::PATCH_BYTES as u64)?, file.strip)?,
                None,
            ))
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
            Ok((vec![patch], Some(d4r_patch::edits(&views[0], &views[1].changes(&views[0])?)?)))
        }
        _ => bail!(usage("a .ref file has either `url` and `sha256`, or `commit` and perhaps `git`")),
    }
}
