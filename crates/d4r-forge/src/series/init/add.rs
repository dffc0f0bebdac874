//! `add`: one more source at the end of the manifest.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::entry::{Entry, parse_draft};
use super::{debian, folder};
use crate::manifest;
use crate::project::{MANIFEST, Project};
use crate::sources::history::History;
use crate::sources::releases::address;
use crate::system::disk::At;
use crate::system::error::{fail, usage};

/// Add a git or archive source, and work out its pin
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  d4r-forge add up https://example.org/up --rev v1.2
  d4r-forge add lib https://example.org/lib-2.0.tar.gz --patches ../lib-patches
  d4r-forge add tree ../tree_2.1.0-1.dsc")]
pub struct Add {
    /// The source's name
    name: String,
    /// A git repository, a tarball or zip file, or a Debian .dsc file: a URL or a path
    url: String,
    /// For git: a tag, a branch or a commit [default: its HEAD]
    #[arg(long)]
    rev: Option<String>,
    /// For git: leave the submodules empty
    #[arg(long)]
    no_submodules: bool,
    /// For an archive: the folder that is the source's root
    #[arg(long, value_name = "DIR", conflicts_with_all = ["rev", "no_submodules"])]
    subdir: Option<String>,
    /// The tags or versions to follow, such as 'v*' [default: those that start as the pin's does]
    #[arg(long, value_name = "GLOB")]
    releases: Option<String>,
    /// Take over this folder of patches; repeat it for folders that apply one after another
    #[arg(long, value_name = "DIR")]
    patches: Vec<PathBuf>,
}

impl Add {
    /// Changes the project's files, all or none, and gives a line for each. The caller holds the project's lock.
    pub fn run(self, project: &Project) -> Result<Vec<String>> {
        let (name, path) = (&self.name, project.root.join(MANIFEST));
        let current = || -> Result<Vec<u8>> {
            let bytes = std::fs::read(&path).at("read", &path)?;
            let taken = fail(format!("the manifest has a source `{name}` already"))
                .hint(format!("choose another name, or move its pin with `d4r-forge bump {name}`"));
            ensure!(!manifest::parse(&bytes)?.sources.contains_key(name), taken);
            Ok(bytes)
        };
        current()?;
        Entry::check_name(name)?;
        let mut entry = self.entry(project)?;
        self.releases.iter().for_each(|glob| entry.set("releases", glob.as_str()));
        folder::take_over(project, &mut entry, &self.patches)?;

        // Read again, as the download may have taken long.
        let old = current()?;
        let table = format!("{}{}", if old.ends_with(b"\n") { "" } else { "\n" }, entry.to_text());
        let table = if old.contains_str("\r\n") { table.replace('\n', "\r\n") } else { table };
        let new = [old, table.into_bytes()].concat();
        let source = parse_draft(&new).with_context(|| format!("cannot add {name}"))?.source(name)?.clone();
        let (mut transaction, mut lines) = entry.into_changes()?;
        transaction.write(path, new);
        transaction.commit(project)?;
        let tag = source.tag.map(|tag| format!(" ({tag})")).unwrap_or_default();
        lines.push(format!("added {name} at {}{tag}", source.pin));
        Ok(lines)
    }

    fn entry(&self, project: &Project) -> Result<Entry> {
        ensure!(!self.url.starts_with('-'), usage("a URL cannot start with `-`"));
        let (name, given) = (Some(self.name.as_str()), Path::new(&self.url));
        let url = &if given.exists() { address::from_manifest(project, given)? } else { self.url.clone() };
        let is_for_git = self.rev.is_some() || self.no_submodules;
        if url.ends_with(".dsc") {
            let is_plain = !is_for_git && self.subdir.is_none() && self.patches.is_empty();
            ensure!(is_plain, usage("a Debian package says for itself what to pin and to patch"));
            return debian::take_over(project, name, url);
        }
        let archive = || Entry::archive(project, name, url, self.subdir.as_deref());
        if given.is_file() || self.subdir.is_some() || (address::ending(url).is_some() && !given.is_dir()) {
            ensure!(!is_for_git, usage("`--rev` and `--no-submodules` are for a git source, and this is an archive"));
            return archive();
        }
        let (history, rev) = (History::new(project, url), self.rev.as_deref().unwrap_or("HEAD"));
        let pin = match history.resolve(rev) {
            // Hosts also serve archives under names that do not show it.
            Err(error) if !is_for_git && url.starts_with("http") => return archive().or(Err(error)),
            pin => pin?,
        };
        // A commit id is taken as it is, so see that upstream has it.
        if rev.parse::<d4r_patch::ObjectId>().is_ok() {
            history.snapshot(pin).context("cannot pin this commit")?;
        }
        Ok(Entry::git(project, name, url, (rev, pin), !self.no_submodules))
    }
}
