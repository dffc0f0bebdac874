//! `fetch --history`: gives a prepared tree upstream's commits, for `git log`, `git blame` and `git cherry-pick`.

use anyhow::{Context, Result, bail, ensure};

use super::prepare::{self, OnWork, Tree};
use crate::manifest::{Pin, Source};
use crate::project::Project;
use crate::sources::git::Remote;
use crate::system::error::{fail, usage};
use crate::system::process::Git;
use crate::system::{disk, report};

/// Fetches the pin's ancestors, and upstream's branches as `origin/NAME`. No file of the tree changes, so this works
/// at a bump's stop too. The caller holds the project's lock.
pub fn fetch(project: &Project, source: &Source) -> Result<()> {
    let (name, root) = (&source.name, project.tree(&source.name));
    let url = source
        .pin
        .repository()
        .with_context(|| usage(format!("{name} tracks no repository")).hint("set `track-git`"))?;
    let remote = Remote::new(project, url);
    ensure!(!project.offline || remote.is_local(), fail(format!("--offline forbids fetching the history of {remote}")));
    let survey = match Tree::survey(&root)? {
        Tree::Ours(survey) => survey,
        Tree::Missing => prepare::prepare(project, source, OnWork::Stop)?,
        Tree::Foreign => bail!("the forge did not prepare {}", project.show(&root)),
    };
    let git = Git::new(&root.join(".git"))?;
    // The pin may be on no branch.
    let pin = matches!(source.pin, Pin::Git(_)).then_some(survey.record.pin.as_str());
    // A killed `git` leaves this.
    disk::remove(&root.join(".git/shallow.lock"))?;
    let is_shallow = root.join(".git/shallow").exists();
    let (options, branches) =
        (Vec::from_iter(is_shallow.then_some("--unshallow")), "+refs/heads/*:refs/remotes/origin/*");
    report::step("fetching", format_args!("the history of {remote} into {}", project.show(&root)));
    let fetched = remote.fetch(&git, &options, &Vec::from_iter(pin.into_iter().chain([branches])));
    // Some servers hand out only the tips of their references.
    let fetched = fetched.or_else(|_| remote.fetch(&git, &options, &[branches]));
    fetched.with_context(|| format!("cannot fetch the history of {remote}"))
}
