//! The steps from a game's folder as it is to the one that is wanted. Making a plan changes nothing.

mod apply;
mod install;
mod uninstall;

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use d4r_settings::Layout;

use super::contents::Source;
use super::journal::{Journal, Store};
use super::parts::{Memory, Part};
use super::{Game, footprint};
use crate::dist::Sha256;
use crate::files::in_any_case;
use crate::{Error, Result, files};

/// One change to the game's folder.
#[derive(Debug)]
enum Step {
    Rename(PathBuf, PathBuf),
    Remove(PathBuf),
    MakeFolder(PathBuf),
    /// Only if it is empty.
    RemoveFolder(PathBuf),
}

/// An install or an uninstall. It displays as a line for each part and each file that it concerns.
#[derive(Debug)]
pub struct Plan {
    folder: PathBuf,
    store: Store,
    /// The journal's bytes when the plan was made.
    basis: Option<Vec<u8>>,
    /// What to write into the store first.
    drafts: Vec<(PathBuf, Source, Sha256)>,
    steps: Vec<Step>,
    is_install: bool,
    used: Vec<(&'static str, String)>,
    lines: Vec<(&'static str, String)>,
    keepsakes: Option<(Memory, Vec<Part>)>,
    /// What the user should know before going on.
    pub warnings: Vec<String>,
}

/// A link may lead anywhere, and so may a junction, which counts as one.
fn refuse_link(link: PathBuf) -> Error {
    let reason = "it is a link, and d4r changes nothing through one; put what it leads to in its place, or remove it";
    Error::Module { path: link, reason: reason.into() }
}

impl Plan {
    fn new(game: &Game, is_install: bool) -> Result<(Self, Journal)> {
        let (folder, store) = (game.folder.clone(), Store::of(&game.folder));
        if let Some(link) = [store.0.clone(), store.lock(), store.drafts()].into_iter().find(|path| path.is_symlink()) {
            return Err(refuse_link(link));
        }
        let basis = store.read()?;
        let journal = Journal::parse(basis.as_deref(), &store)?;
        let (drafts, steps, used, lines, keepsakes, warnings) = Default::default();
        Ok((Self { folder, store, basis, drafts, steps, is_install, used, lines, keepsakes, warnings }, journal))
    }

    /// Keeps the parts that a search has found, for the next game. Returns their folder, if there are any to keep.
    pub fn remember(&self) -> Result<Option<&Path>> {
        self.keepsakes.as_ref().map(|(memory, parts)| memory.keep(parts).map(|()| memory.folder())).transpose()
    }

    fn draft(&mut self, source: Source, hash: Sha256) -> PathBuf {
        let file = self.store.drafts().join(self.drafts.len().to_string());
        self.drafts.push((file.clone(), source, hash));
        file
    }

    /// The step that puts these bytes in a file's place.
    fn writing(&mut self, place: PathBuf, bytes: Vec<u8>) -> Step {
        let hash = Sha256::of(&bytes);
        Step::Rename(self.draft(Source::Bytes(bytes.into()), hash), place)
    }

    fn place(&self, path: &str) -> PathBuf {
        path.split('/').fold(self.folder.clone(), |place, name| place.join(name))
    }

    /// The first folder on the way to a path that is a link.
    fn link_before(&self, path: &str) -> Option<PathBuf> {
        path.match_indices('/').map(|(end, _)| self.place(&path[..end])).find(|folder| folder.is_symlink())
    }

    /// A path in the letter case that the journal or the folder has for it already.
    fn spelt(&self, path: &str, journal: &Journal) -> String {
        if let Some((known, _)) = journal.entry(path) {
            return known.clone();
        }
        path.split('/').fold(String::new(), |so_far, name| {
            let found = in_any_case(&self.place(&so_far), name);
            let name = found.as_deref().and_then(Path::file_name).and_then(|name| name.to_str()).unwrap_or(name);
            if so_far.is_empty() { name.into() } else { format!("{so_far}/{name}") }
        })
    }

    /// The hash of the file at a path, if there is one.
    fn found(&self, path: &str) -> Result<Option<Sha256>> {
        let place = self.place(path);
        match place.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(files::failed("read", &place)(error)),
            Ok(_) if place.is_dir() => {
                Err(Error::Module { path: place, reason: "a folder is in a file's place".into() })
            }
            Ok(_) => Sha256::of_file(&place).map(Some),
        }
    }
}

impl fmt::Display for Plan {
    /// The kernels are many, so those that are only added, updated or removed are counted.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const COUNTED: [&str; 3] = ["add", "update", "remove"];
        if !self.used.is_empty() {
            writeln!(f, "Using:")?;
        }
        for (what, origin) in &self.used {
            writeln!(f, "  {what:15}{origin}")?;
        }
        let (kernels, others): (Vec<_>, Vec<_>) =
            self.lines.iter().partition(|(word, path)| COUNTED.contains(word) && path.ends_with(".hsaco"));
        writeln!(f, "In {}:", self.folder.display())?;
        for (word, path) in others {
            writeln!(f, "  {word:8}{path}{}", if *word == "replace" { ", which is backed up" } else { "" })?;
        }
        for word in COUNTED {
            if let paths @ [(_, first), ..] = &Vec::from_iter(kernels.iter().copied().filter(|line| line.0 == word))[..]
            {
                let folder = footprint::split(first).map_or(Layout::FOLDER, |(folder, _)| folder);
                writeln!(f, "  {word:8}{} of the kernels in {folder}/native", paths.len())?;
            }
        }
        if self.lines.is_empty() { writeln!(f, "  no file needs to change") } else { Ok(()) }
    }
}
