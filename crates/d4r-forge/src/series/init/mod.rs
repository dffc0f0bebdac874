//! `init` starts a manifest and `add` extends one. Both work out a pin, and can take over a stack that exists.

mod add;
mod debian;
mod entry;
mod folder;
mod fork;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use self::add::Add;
use self::entry::{Entry, as_name, parse_draft};
use crate::project::cache::Cache;
use crate::project::transaction;
use crate::project::{MANIFEST, Project};
use crate::sources::history::History;
use crate::system::disk;
use crate::system::error::{fail, usage};

/// Start a manifest; take over a fork's branch, a folder of patches or a Debian source package
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("upstream"), after_help = "\
Examples:
  d4r-forge init
  d4r-forge init --git https://example.org/up --rev v1.2
  d4r-forge init --git https://example.org/up --fork ../my-fork --branch fixes
  d4r-forge init --archive https://example.org/up-1.2.tar.gz --patches ../our-patches
  d4r-forge init --debian ../tree_2.1.0-1.dsc")]
pub struct Init {
    /// The project's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Pin this upstream repository: a URL or a path
    #[arg(long, value_name = "URL", group = "upstream")]
    git: Option<String>,
    /// Pin this tarball or zip file: a URL or a path
    #[arg(long, visible_alias = "url", value_name = "URL", group = "upstream")]
    archive: Option<String>,
    /// Take over a Debian source package: the URL or path of its .dsc file
    #[arg(long, value_name = "DSC", group = "upstream", conflicts_with = "patches")]
    debian: Option<String>,
    /// The upstream's revision; a fork is pinned where it left this [default: the upstream's HEAD]
    #[arg(long, requires = "git", conflicts_with_all = ["archive", "debian"])]
    rev: Option<String>,
    /// Leave the upstream's submodules empty
    #[arg(long, requires = "git", conflicts_with_all = ["archive", "debian"])]
    no_submodules: bool,
    /// The source's name [default: from the URL]
    #[arg(long, value_name = "NAME", requires = "upstream")]
    source: Option<String>,
    /// Take over this folder of patches; repeat it for folders that apply one after another
    #[arg(long, value_name = "DIR", requires = "upstream", conflicts_with_all = ["fork", "branch"])]
    patches: Vec<PathBuf>,
    /// Make a series of this repository's own commits [default with --branch: the upstream itself]
    #[arg(long, value_name = "URL", requires = "git", conflicts_with_all = ["archive", "debian"])]
    fork: Option<String>,
    /// The fork's branch [default: its HEAD]
    #[arg(long, requires = "git", conflicts_with_all = ["archive", "debian"])]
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

impl Init {
    /// Writes the new project's files in `root`, all or none. Gives a line for each.
    pub fn run(self, root: &Path, cache: Cache, offline: bool) -> Result<Vec<String>> {
        let quote = |text: &str| toml::Value::from(text).to_string();
        let folder_name = || as_name(&root.file_name().unwrap_or_default().to_string_lossy(), "project");
        let name = self.name.clone().unwrap_or_else(folder_name);
        let mut text = format!("format = 1\n\n[project]\nname = {}\nversion = \"0.1.0\"\n", quote(&name));
        let project = Project { root: root.to_owned(), manifest: parse_draft(text.as_bytes())?, cache, offline };
        if transaction::is_pending(&project) && project.enter()?.1 && root.join(MANIFEST).exists() {
            return Ok(vec![format!("added {MANIFEST}")]);
        }
        let is_new = || -> Result<()> {
            let failure = fail(format!("there is a {MANIFEST} here already"))
                .hint("it was left as it is; `d4r-forge add` adds a source to it");
            if root.join(MANIFEST).exists() { Err(failure.into()) } else { Ok(()) }
        };
        is_new()?;

        let entry = self.entry(&project)?;
        let _lock = project.lock()?;
        is_new()?;
        let (mut transaction, mut lines) = match entry {
            Some(entry) => {
                text += &entry.to_text();
                text += &COMPONENT_EXAMPLE.replace("\"up\"", &quote(&entry.name));
                entry.into_changes()?
            }
            None => {
                text.extend([SOURCE_EXAMPLE, COMPONENT_EXAMPLE]);
                Default::default()
            }
        };
        parse_draft(text.as_bytes())?;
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
        transaction.write(root.join(MANIFEST), text.into_bytes());
        transaction.commit(&project).map(|()| lines)
    }

    fn entry(&self, project: &Project) -> Result<Option<Entry>> {
        let name = self.source.as_deref();
        name.map_or(Ok(()), Entry::check_name)?;
        let mut entry = match (&self.git, &self.archive, &self.debian) {
            (Some(url), ..) => self.git_entry(project, url)?,
            (_, Some(url), _) => Entry::archive(project, name, url, None)?,
            (.., Some(url)) => debian::take_over(project, name, url)?,
            _ => return Ok(None),
        };
        folder::take_over(project, &mut entry, &self.patches)?;
        Ok(Some(entry))
    }

    fn git_entry(&self, project: &Project, url: &str) -> Result<Entry> {
        let urls = [Some(url), self.fork.as_deref()];
        ensure!(!urls.iter().flatten().any(|url| url.starts_with('-')), usage("a URL cannot start with `-`"));
        let (upstream, rev) = (History::new(project, url), self.rev.as_deref().unwrap_or("HEAD"));
        let (mut pin, mut commits) = (upstream.resolve(rev)?, None);
        if self.fork.is_some() || self.branch.is_some() {
            let fork = History::new(project, self.fork.as_deref().unwrap_or(url));
            let branch = self.branch.as_deref().unwrap_or("HEAD");
            let (met, log) = upstream.fork(pin, &fork, fork.resolve_for(branch, branch)?)?;
            (pin, commits) = (met, Some(log));
        }
        let mut entry = Entry::git(project, self.source.as_deref(), url, (rev, pin), !self.no_submodules);
        if let Some(commits) = commits {
            let source = entry.source()?;
            entry.lines = fork::take_over(project, &source, &commits, &mut entry.transaction)?;
        }
        Ok(entry)
    }
}
