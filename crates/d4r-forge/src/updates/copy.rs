//! A copy of the project as it would be after some moves. Only files that differ are written, so builds stay quick.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use d4r_patch::{File, Mode};
use serde::{Deserialize, Serialize};

use super::moves::{Move, is_mishap};
use super::work;
use crate::builds::{self, Assessor};
use crate::manifest::{self, Component, MANIFEST, Pin, Source};
use crate::project::Project;
use crate::series::{self, Series};
use crate::sources::Snapshot;
use crate::sources::git::Remote;
use crate::system::disk::{self, At};
use crate::system::report;

/// What an earlier run has copied.
#[derive(Default, Serialize, Deserialize)]
struct Listing {
    /// The manifest's folder.
    root: PathBuf,
    paths: BTreeSet<PathBuf>,
}

enum Content {
    Folder,
    /// That of the project's file.
    Original,
    New(File),
}

const LISTING: &str = "copied.json";

/// The prepared trees of the copy in `folder`.
pub(super) fn trees(folder: &Path) -> Vec<PathBuf> {
    let listing = disk::read_json::<Listing>(&folder.join(LISTING));
    let trees = listing.and_then(|it| disk::children(&folder.join(it.root).join("build/src")).ok());
    trees.into_iter().flatten().filter(|tree| tree.is_dir()).collect()
}

/// The folder of a copy.
pub(super) struct Copy<'a> {
    pub project: &'a Project,
    pub folder: PathBuf,
}

impl Copy<'_> {
    fn listing(&self) -> Option<Listing> {
        disk::read_json(&self.folder.join(LISTING))
    }

    /// Waits for what an earlier run has left running, and takes all changes out of the copy's trees. Those that no
    /// build or command made are a person's, and go to the project's `build/saved`.
    /// A damaged copy is removed.
    pub fn tidy(&self) -> Result<()> {
        match self.listing().map(|listing| self.save_work(&listing.root)) {
            Some(Err(error)) if !is_mishap(&error) => {
                report::warn(format_args!("{} is damaged, and is made again: {error:#}", self.folder.display()));
                self.remove()
            }
            saved => saved.unwrap_or_else(|| self.remove()),
        }
    }

    fn save_work(&self, root: &Path) -> Result<()> {
        let copy = Project { root: self.folder.join(root), ..self.project.clone() };
        let _lock = copy.enter()?;
        trees(&self.folder).iter().try_for_each(|tree| work::take_out(self.project, tree))
    }

    /// Removes the copy in one step.
    pub fn remove(&self) -> Result<()> {
        let aside = disk::with_suffix(&self.folder, ".old");
        disk::remove(&aside)?;
        if self.folder.exists() {
            disk::rename(&self.folder, &aside).and_then(|()| disk::remove(&aside))
        } else {
            Ok(())
        }
    }

    /// Brings the copy up to date, with all that these components and sources read.
    pub fn update(&self, moves: &[&Move], components: &[&Component], sources: &BTreeSet<String>) -> Result<Project> {
        let (project, mut manifest) = (self.project, self.project.manifest.clone());
        let mut contents = self.contents(moves, components, sources)?;
        let repository = builds::copy::git_pointer(project);
        contents.extend(repository.map(|(top, text)| (top.join(".git"), Content::New(File::new(Mode::File, text)))));
        let holds_all = |above: &&Path| contents.keys().all(|path| path.starts_with(above));
        let shared = project.root.ancestors().find(holds_all).unwrap_or(&project.root);
        let inside = |path: &Path| path.strip_prefix(shared).ok().map(|path| Path::new("files").join(path));
        let root = inside(&project.root).expect("the project lies in a folder above it");
        let listing = Listing { root, paths: contents.keys().filter_map(|path| inside(path)).collect() };

        let earlier = self.listing().unwrap_or_default();
        for path in earlier.paths.iter().rev().filter(|path| !listing.paths.contains(*path)) {
            let path = self.folder.join(path);
            match disk::look(&path)? {
                Some(found) if found.is_dir() => drop(std::fs::remove_dir(path)),
                _ => disk::remove(&path)?,
            }
        }
        disk::write_json(&self.folder.join(LISTING), &listing)?;
        for (original, content) in &contents {
            inside(original).map_or(Ok(()), |path| write(original, content, &self.folder.join(path)))?;
        }

        let moved = moves.iter().flat_map(|it| &it.sources);
        manifest.sources.extend(moved.map(|source| (source.name.clone(), source.clone())));
        for source in manifest.sources.values_mut().filter(|source| sources.contains(&source.name)) {
            // A relative path leads nowhere from the copy, so the cache must have all that such a one names.
            Snapshot::of(project, &source.pin)?;
            Series::load(project, source)?.steps(project, &project.manifest.sources[&source.name])?;
            let Source { pin, layers, patches, overlay, .. } = source;
            if let Pin::Git(pin) = pin {
                pin.url = Remote::new(project, &pin.url).url;
            }
            for folder in layers.iter_mut().chain(patches).chain(overlay) {
                let copied = inside(&disk::normalized(Path::new(folder)));
                copied.into_iter().for_each(|path| *folder = self.folder.join(path).display().to_string());
            }
        }
        Ok(Project { root: disk::normalized(&self.folder.join(listing.root)), manifest, ..project.clone() })
    }

    /// What the copy is to hold, by the project's paths.
    fn contents(
        &self,
        moves: &[&Move],
        components: &[&Component],
        sources: &BTreeSet<String>,
    ) -> Result<BTreeMap<PathBuf, Content>> {
        let project = self.project;
        let sources = sources.iter().map(|name| &project.manifest.sources[name]);
        let folders = sources.clone().flat_map(|source| series::all_folders(project, source));
        let folders = Vec::from_iter(folders.filter(|folder| folder.is_dir()).map(|folder| disk::normalized(&folder)));
        let overlays = Vec::from_iter(sources.map(|source| disk::normalized(&series::folders(project, source)[1])));
        let mut files = builds::copy::files_to_copy(&Assessor::new(project), components)?;
        for folder in &folders {
            files.extend(disk::files_below(folder)?.into_iter().chain([folder.clone()]));
        }

        let (mut contents, mut links) = (BTreeMap::new(), BTreeSet::new());
        for path in &files {
            // What was reached through a link is there once the link is. The series must be the copy's own, though.
            let content = if path.ancestors().any(|above| links.contains(above)) {
                continue;
            } else if folders.iter().any(|folder| folder.starts_with(path)) || (path.is_dir() && !path.is_symlink()) {
                Content::Folder
            } else if path.is_symlink() && !overlays.iter().any(|overlay| path.starts_with(overlay)) {
                links.insert(path.as_path());
                let target = builds::copy::link_target(path, &files)?.into_os_string().into_encoded_bytes();
                Content::New(File::new(Mode::Symlink, target))
            } else {
                Content::Original
            };
            contents.insert(path.clone(), content);
        }

        let is_series = |path: &&PathBuf| folders.iter().any(|folder| path.starts_with(folder));
        for changes in moves.iter().map(|it| &it.files) {
            for path in files.iter().chain(changes.keys()).filter(is_series) {
                match changes.get(path).or_else(|| changes.get(&dunce::canonicalize(path).ok()?)) {
                    Some(Some(file)) => drop(contents.insert(path.clone(), Content::New(file.clone()))),
                    Some(None) => drop(contents.remove(path)),
                    None => {}
                }
            }
        }
        let path = project.root.join(MANIFEST);
        let mut moved = moves.iter().flat_map(|it| &it.sources);
        let text =
            moved.try_fold(std::fs::read(&path).at("read", &path)?, |it, new| manifest::repin_source(&it, new))?;
        contents.insert(path, Content::New(File::new(Mode::File, text)));
        Ok(contents)
    }
}

fn write(original: &Path, content: &Content, target: &Path) -> Result<()> {
    let file = match content {
        Content::Folder if disk::look(target)?.is_some_and(|found| found.is_dir()) => return Ok(()),
        Content::Folder => return disk::remove(target).and_then(|()| disk::make_folder(target)),
        Content::Original => &disk::read_file(original)?,
        Content::New(file) => file,
    };
    if disk::read_file(target).is_ok_and(|present| present == *file) {
        return Ok(());
    }
    disk::remove(target)?;
    disk::make_parent(target)?;
    match file.mode {
        Mode::Symlink => disk::create_link(target, &file.content),
        mode => disk::create(target, mode == Mode::Executable).and_then(|mut it| it.write_all(&file.content)),
    }
    .at("write", target)
}
