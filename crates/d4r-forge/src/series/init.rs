//! `init`: starts a manifest, and can take over a fork's branch as a series.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use d4r_patch::{Change, Moves, ObjectId, Tree};

use crate::manifest::{self, Source};
use crate::project::cache::Cache;
use crate::project::transaction::{self, Transaction};
use crate::project::{MANIFEST, Project};
use crate::series::patched::Patched;
use crate::series::{self, Draft, Keep, Series};
use crate::sources::Snapshot;
use crate::sources::history::{History, Log};
use crate::sources::store::{Discard, TreeView};
use crate::system::error::{fail, usage};
use crate::system::{disk, report};

/// Start a manifest, or take over a fork's branch as a series
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  d4r-forge init
  d4r-forge init --git https://example.org/up --rev v1.2
  d4r-forge init --git https://example.org/up --fork ../my-fork --branch fixes")]
pub struct Init {
    /// The project's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Pin this upstream repository: a URL or a path
    #[arg(long, value_name = "URL")]
    git: Option<String>,
    /// The upstream's revision; a fork is pinned where it left this [default: the upstream's HEAD]
    #[arg(long, requires = "git")]
    rev: Option<String>,
    /// The source's name [default: from the URL]
    #[arg(long, value_name = "NAME", requires = "git")]
    source: Option<String>,
    /// Make a series of this repository's own commits [default with --branch: the upstream itself]
    #[arg(long, value_name = "URL", requires = "git")]
    fork: Option<String>,
    /// The fork's branch [default: its HEAD]
    #[arg(long, requires = "git")]
    branch: Option<String>,
}

const SOURCE_EXAMPLE: &str = r#"
# An upstream, pinned. Its patches go in patches/up, and whole files to add in overlay/up.
# [source.up]
# git = "https://example.org/up"
# rev = "<40 hex digits>"
"#;

const COMPONENT_EXAMPLE: &str = r#"
# Something to build, and the files that it adds to the dist.
# [component.hello]
# kind = "command"
# source = "up"
# run = [["cc", "-o", "{out}/hello", "hello.c"]]
# outputs = { "bin/hello" = "{out}/hello" }
"#;

/// `text` with all that a name cannot hold replaced.
fn as_name(text: &str, fallback: &str) -> String {
    let name = text.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "-");
    Some(name.trim_matches(|c: char| !c.is_alphanumeric())).filter(|name| !name.is_empty()).unwrap_or(fallback).into()
}

impl Init {
    /// Writes the new project's files in `root`, all or none. Gives a line for each.
    pub fn run(self, root: &Path, cache: Cache, offline: bool) -> Result<Vec<String>> {
        let quote = |text: &str| toml::Value::from(text).to_string();
        let name = self
            .name
            .clone()
            .unwrap_or_else(|| as_name(&root.file_name().unwrap_or_default().to_string_lossy(), "project"));
        let mut text = format!("format = 1\n\n[project]\nname = {}\nversion = \"0.1.0\"\n", quote(&name));
        let mut project =
            Project { root: root.to_owned(), manifest: manifest::parse(text.as_bytes())?, cache, offline };
        let (mut transaction, mut lines) = (Transaction::default(), Vec::new());
        if transaction::is_pending(&project) && project.enter()?.1 && root.join(MANIFEST).exists() {
            return Ok(vec![format!("added {MANIFEST}")]);
        }
        let is_new = || -> Result<()> {
            let failure = fail(format!("there is a {MANIFEST} here already")).hint("it was left as it is");
            if root.join(MANIFEST).exists() { Err(failure.into()) } else { Ok(()) }
        };
        is_new()?;

        let mut example = COMPONENT_EXAMPLE.to_owned();
        if let Some(url) = &self.git {
            let last = url.trim_end_matches(['/', '\\']).trim_end_matches(".git").rsplit(['/', '\\', ':']).next();
            let name = self.source.clone().unwrap_or_else(|| as_name(&last.unwrap_or_default().to_lowercase(), "up"));
            let (pin, fork) = self.find_pin(&project, url)?;
            let key = if name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
                name.clone()
            } else {
                quote(&name)
            };
            let shown = crate::sources::without_credentials(url);
            text += &format!("\n[source.{key}]\ngit = {}\nrev = \"{pin}\"\n", quote(&shown));
            example = example.replace("\"up\"", &quote(&name));
            project.manifest = manifest::parse(text.replace(&quote(&shown), &quote(url)).as_bytes())?;
            if let Some(fork) = fork {
                lines = take_over(&project, &project.manifest.sources[&name], &fork, &mut transaction)?;
            }
        } else {
            text += SOURCE_EXAMPLE;
        }
        let _lock = project.lock()?;
        is_new()?;
        lines.push(format!("added {MANIFEST}"));

        let ignored = disk::if_present(std::fs::read(root.join(".gitignore")))?.unwrap_or_default();
        let lacks =
            |rule: &&str| !String::from_utf8_lossy(&ignored).lines().any(|line| line.trim().trim_matches('/') == *rule);
        let rules: String = ["build", "dist"].into_iter().filter(lacks).map(|folder| format!("/{folder}/\n")).collect();
        if !rules.is_empty() {
            let gap = if ignored.is_empty() || ignored.ends_with(b"\n") { "" } else { "\n" };
            transaction.write(root.join(".gitignore"), [&ignored, gap.as_bytes(), rules.as_bytes()].concat());
            lines.push("ignored build/ and dist/ in .gitignore".into());
        }
        transaction.write(root.join(MANIFEST), (text + &example).into_bytes());
        transaction.commit(&project).map(|()| lines)
    }

    fn find_pin(&self, project: &Project, url: &str) -> Result<(ObjectId, Option<Log>)> {
        ensure!(
            ![Some(url), self.fork.as_deref()].iter().flatten().any(|url| url.starts_with('-')),
            usage("a URL cannot start with `-`")
        );
        let upstream = History::new(project, url);
        let base = upstream.resolve(self.rev.as_deref().unwrap_or("HEAD"))?;
        if self.fork.is_none() && self.branch.is_none() {
            return Ok((base, None));
        }
        let fork = History::new(project, self.fork.as_deref().unwrap_or(url));
        let branch = self.branch.as_deref().unwrap_or("HEAD");
        let tip = fork.resolve_for(branch, branch)?;
        let (pin, log) = upstream.fork(base, &fork, tip)?;
        Ok((pin, Some(log)))
    }
}

/// Writes the fork's commits as a series that gives exactly the fork's files.
fn take_over(project: &Project, source: &Source, fork: &Log, transaction: &mut Transaction) -> Result<Vec<String>> {
    let series = Series::load(project, source)?;
    let occupied = || fail(format!("{} is not empty", project.show(&series.folder))).hint("choose another `--source`");
    ensure!(series.patches.is_empty() && series.overlay.is_empty(), occupied());
    let view = |tree| TreeView::new(fork.store.clone(), tree);
    let mut tree = Patched::new(project, Snapshot::of(project, &source.pin)?)?;
    let mut drafts = Vec::new();
    // A fork that has merged its upstream has commits written for older revisions, so each is merged onto the pin.
    for (id, commit) in &fork.commits {
        let [parent] = commit.parents[..] else { continue };
        let before = view(fork.store.commit(parent)?.tree);
        let edits = d4r_patch::edits(&before, &view(commit.tree).changes(&before)?)?;
        let merged = d4r_patch::merge(&edits, &tree, &Moves::new())?;
        let flaw = match merged.conflicts.is_empty() {
            true => series::markers::added(&edits, b"").map(|_| "holds a conflict marker"),
            false => Some("does not merge onto the pin"),
        };
        if let Some(flaw) = flaw {
            report::warn(format_args!("{id:.8} `{}` {flaw}; the last patch holds it", commit.subject()));
        } else if !merged.changes.is_empty() {
            tree.change(merged.changes.iter().cloned(), &mut Discard)?;
            drafts.push(Draft {
                author: commit.author.clone(),
                message: commit.message.clone(),
                changes: merged.changes,
            });
        }
    }
    let (_, tip) = fork.commits.last().context("the fork has no commits of its own")?;
    let files = view(tip.tree);
    let theirs = files.changes(&tree.snapshot.view())?;
    let touched = drafts.iter().flat_map(|draft| &draft.changes).chain(&theirs).map(|change| &change.path);
    let mut rest = Vec::new();
    for path in touched.collect::<BTreeSet<_>>() {
        let file = files.read(path.as_bytes())?;
        rest.extend((tree.read(path.as_bytes())? != file).then(|| Change { path: path.clone(), file }));
    }
    rest.sort_by_key(|change| change.file.is_some());
    if !rest.is_empty() {
        let message = "Add what the fork's merges changed\n\nWith this, the series gives exactly the fork's files.";
        drafts.push(Draft { author: tip.author.clone(), message: message.into(), changes: rest });
    }
    series.ensure_current(project, source)?;
    series::rewrite(project, source, (&series, &[]), (tree.snapshot, &drafts), Keep::IfSame, transaction)
}
