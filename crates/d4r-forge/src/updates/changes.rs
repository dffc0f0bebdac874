//! What upstream has changed between two pins, for a reader.

use std::collections::HashSet;

use anyhow::Result;
use bstr::ByteSlice;
use d4r_patch::{Tree, TreePath};
use serde::Serialize;

use crate::manifest::Source;
use crate::project::Project;
use crate::series::audit::Label;
use crate::sources::Snapshot;
use crate::sources::history::History;
use crate::sources::releases::commit_of;
use crate::system::report;

/// How the names of upstreams' own accounts start, the shortest kind first.
const NEWS: [&str; 5] = ["news", "release", "changes", "history", "changelog"];
const NEWS_LINES: usize = 40;

/// Upstream's changes.
#[derive(Serialize)]
pub struct Changes {
    /// How many files differ.
    pub files: usize,
    /// The first-parent commits, newest first, if the source has a repository.
    pub commits: Vec<Label>,
    /// The name of upstream's change log, if that has new lines.
    pub news_file: Option<String>,
    /// The first of those lines.
    pub news: String,
}

impl Changes {
    pub(super) fn between(project: &Project, old: &Source, new: &Source) -> Result<Self> {
        let (before, after) = (Snapshot::of(project, &old.pin)?.view(), Snapshot::of(project, &new.pin)?.view());
        let paths = after.changed_paths(&before)?;
        let mut changes = Self { files: paths.len(), commits: Vec::new(), news_file: None, news: String::new() };
        if let (Some(url), Ok(from), Ok(to)) = (old.pin.repository(), commit_of(project, old), commit_of(project, new))
        {
            match History::new(project, url).range(from, to) {
                Ok(log) => changes.commits.extend(log.commits.iter().rev().map(|(id, commit)| Label::of(*id, commit))),
                Err(error) => report::warn(format_args!("cannot list the commits of {}: {error:#}", old.name)),
            }
        }
        let rank = |path: &TreePath| {
            let name = path.to_string().to_lowercase();
            let stem = [".md", ".txt", ".rst", ".adoc"].iter().fold(&name[..], |it, end| it.trim_end_matches(end));
            NEWS.iter().position(|start| stem.starts_with(start) && !stem.contains(['/', '.']))
        };
        if let Some((_, path)) = paths.iter().filter_map(|path| Some((rank(path)?, path))).min() {
            let [before, after] = [before.read(path.as_bytes())?, after.read(path.as_bytes())?]
                .map(|file| file.map(|file| file.content).unwrap_or_default());
            let known = HashSet::<&[u8]>::from_iter(before.lines());
            let added = after.lines().filter(|line| !known.contains(line) && !line.trim_ascii().is_empty());
            changes.news = report::some_of(added.map(|line| format!("{:.200}", line.to_str_lossy())), NEWS_LINES, "\n");
            changes.news_file = (!changes.news.is_empty()).then(|| path.to_string());
        }
        Ok(changes)
    }
}
