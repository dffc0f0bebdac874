//! A source on its way into the manifest: its keys, and the files that come with it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use d4r_patch::{File, ObjectId};
use toml::Value;

use crate::manifest::{self, Manifest, Source};
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::sources::history::History;
use crate::sources::releases::address;
use crate::sources::{Snapshot, download, without_credentials};
use crate::system::disk;
use crate::system::error::{Failure, fail};

/// A new `[source.NAME]`.
pub struct Entry {
    pub name: String,
    keys: Vec<(&'static str, Value)>,
    /// The files that come with it.
    pub transaction: Transaction,
    /// What those are, for the user.
    pub lines: Vec<String>,
    /// Where it puts files. Nothing of the user's may be there.
    claims: Vec<PathBuf>,
}

/// `text` with all that a name cannot hold replaced.
pub fn as_name(text: &str, fallback: &str) -> String {
    let name = text.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "-");
    Some(name.trim_matches(|c: char| !c.is_alphanumeric())).filter(|name| !name.is_empty()).unwrap_or(fallback).into()
}

/// Checks a manifest that is not written yet. An error cites none of its lines, which the user cannot look up.
pub fn parse_draft(text: &[u8]) -> Result<Manifest, Failure> {
    manifest::parse(text).map_err(Failure::headline)
}

impl Entry {
    /// Fails unless a source may have this name. Better now than after a download.
    pub fn check_name(name: &str) -> Result<()> {
        let mut entry = Self::new(Some(name), "");
        entry.set("git", "any");
        entry.set("rev", "1".repeat(40));
        entry.source().map(drop).context("cannot name the source so")
    }

    /// `name` is the user's choice, and `guess` what the upstream calls itself.
    pub fn new(name: Option<&str>, guess: &str) -> Self {
        let name = name.map_or_else(|| as_name(&guess.to_lowercase(), "up"), str::to_owned);
        Self { name, keys: Vec::new(), transaction: Transaction::default(), lines: Vec::new(), claims: Vec::new() }
    }

    /// A repository at the commit `pin`. If that is what the tag `rev` means, the tag is kept beside it.
    pub fn git(
        project: &Project,
        name: Option<&str>,
        url: &str,
        (rev, pin): (&str, ObjectId),
        submodules: bool,
    ) -> Self {
        let last = url.trim_end_matches(['/', '\\']).trim_end_matches(".git").rsplit(['/', '\\', ':']).next();
        let mut entry = Self::new(name, last.unwrap_or_default());
        entry.set("git", url);
        entry.set("rev", pin.to_string());
        let tag = rev.trim_start_matches("refs/").trim_start_matches("tags/");
        if rev != "HEAD" && History::new(project, url).tags().is_ok_and(|tags| tags.get(tag) == Some(&pin)) {
            entry.set("tag", tag);
        }
        if !submodules {
            entry.set("submodules", false);
        }
        entry
    }

    /// An archive, which is downloaded for its hash, and must be one that can be read.
    pub fn archive(project: &Project, name: Option<&str>, url: &str, subdir: Option<&str>) -> Result<Self> {
        let (guess, version) = address::name_and_version(url);
        let (mut entry, shown) = (Self::new(name, guess), without_credentials(url));
        let cannot = || fail(format!("cannot pin {shown}")).hint("give the URL or the path of a tarball or a zip file");
        entry.set("url", url);
        entry.set("sha256", download::adopt(project, &[url.to_owned()]).with_context(cannot)?.to_string());
        version.into_iter().for_each(|version| entry.set("tag", version));
        subdir.into_iter().for_each(|subdir| entry.set("subdir", subdir));
        Snapshot::of(project, &entry.source()?.pin).with_context(|| format!("cannot pin {shown}"))?;
        Ok(entry)
    }

    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        self.keys.push((key, value.into()));
    }

    /// Says that files are to go to this new file or folder.
    pub fn claim(&mut self, place: PathBuf) {
        self.claims.push(place);
    }

    /// Adds a file, below a place that is claimed.
    pub fn put(&mut self, folder: &Path, path: &[u8], file: File) -> Result<()> {
        self.transaction.put(disk::join(folder, path)?, file);
        Ok(())
    }

    fn table(&self, show: impl Fn(&str) -> String) -> String {
        let is_bare = self.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) && !self.name.is_empty();
        let name = if is_bare { self.name.clone() } else { Value::from(&*self.name).to_string() };
        let line = |(key, value): &(&str, Value)| {
            format!("{key} = {}\n", value.as_str().map_or_else(|| value.clone(), |text| show(text).into()))
        };
        format!("\n[source.{name}]\n{}", String::from_iter(self.keys.iter().map(line)))
    }

    /// Its table, after a blank line. A password in a URL stays out of it.
    pub fn to_text(&self) -> String {
        self.table(without_credentials)
    }

    /// The source, checked as any manifest's is.
    pub fn source(&self) -> Result<Source> {
        let text = format!("[project]\nname = 'new'\nversion = '0'\n{}", self.table(str::to_owned));
        Ok(parse_draft(text.as_bytes())?.source(&self.name)?.clone())
    }

    /// Its files, and what to tell the user. The caller holds the project's lock, and waits for nothing more.
    pub fn into_changes(self) -> Result<(Transaction, Vec<String>)> {
        for place in &self.claims {
            let taken =
                fail(format!("{} is in the way", place.display())).hint("move it, or choose another source name");
            ensure!(disk::look(place)?.is_none() || disk::files_below(place)?.is_empty(), taken);
        }
        Ok((self.transaction, self.lines))
    }
}
