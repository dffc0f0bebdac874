//! The project's own folder as a place to build in: what git tracks or ignores there, and what builds have left.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use d4r_patch::Mode;

use super::{globs, mentions};
use crate::manifest::reserved::{RECORD, RELEASE_ENDINGS};
use crate::project::cache::Remote;
use crate::project::{Project, own_build_names};
use crate::sources::store::Repository;
use crate::system::disk;
use crate::system::runs::Runs;

/// The endings of files that only compilers write.
const OBJECTS: [&str; 5] = ["o", "lo", "gch", "pch", "pyc"];
/// The endings of files that compilers write, and people too.
const BINARIES: [&str; 10] = ["a", "class", "d", "dll", "exe", "la", "lib", "obj", "pdb", "so"];

/// One look at the project's folder. Each part is worked out when it is first needed.
pub struct Surroundings<'a> {
    project: &'a Project,
    runs: Runs,
    tracked: OnceCell<BTreeSet<PathBuf>>,
    visible: OnceCell<BTreeSet<PathBuf>>,
    outputs: OnceCell<Vec<PathBuf>>,
}

/// Files beside the manifest that are in no key, and that a command could read. One of each kind is enough.
#[derive(Default)]
pub struct Strays {
    /// One that a build has written.
    pub written: Option<PathBuf>,
    /// One that git ignores.
    pub ignored: Option<PathBuf>,
}

impl<'a> Surroundings<'a> {
    pub fn of(project: &'a Project) -> Self {
        let (tracked, visible, outputs) = Default::default();
        Self { project, runs: Runs::load(&project.runs()), tracked, visible, outputs }
    }

    /// The forge's own folders, the caches, and the files that the forge's output is redirected to.
    fn ours(&self) -> Vec<PathBuf> {
        let project = self.project;
        let mut paths: Vec<PathBuf> = own_build_names().chain([".gitignore"]).map(|name| project.build(name)).collect();
        let is_made_here = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            path.join(RECORD).exists()
                || project
                    .manifest
                    .profiles
                    .keys()
                    .any(|profile| name == *profile || name.starts_with(&format!(".{profile}.")))
                || RELEASE_ENDINGS.iter().any(|ending| name.trim_end_matches(".minisig").ends_with(ending))
        };
        paths.extend(disk::children(&project.dist("")).unwrap_or_default().into_iter().filter(is_made_here));
        paths.extend(
            ["/dev/stdout", "/dev/stderr"]
                .iter()
                .filter_map(|stream| dunce::canonicalize(stream).ok())
                .filter(|it| it.is_file()),
        );
        paths.extend(project.team_cache().and_then(Remote::folder).map(disk::normalized));
        // A clean copy of a project lies in the cache.
        paths.extend(Some(project.cache.root().to_owned()).filter(|cache| !project.root.starts_with(cache)));
        paths
    }

    /// The files at or below `root`, through links, less `skipped`. With `ignoring`, git's rules say what is litter,
    /// and as for git, they do not apply to a file that it tracks.
    pub fn files(&self, root: &Path, ignoring: bool, skipped: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
        let mut skipped = [skipped, &self.ours()].concat();
        skipped
            .extend(Some(self.project.root.join("target")).filter(|it| ignoring && it.join("CACHEDIR.TAG").exists()));
        let tracked =
            ignoring.then(|| self.tracked().range(root.to_owned()..).take_while(|path| path.starts_with(root)));
        let is_wanted = |path: &&PathBuf| !skipped.iter().any(|left| path.starts_with(left));
        let tracked: Vec<&PathBuf> = tracked.into_iter().flatten().filter(is_wanted).collect();

        let (mut walk, mut files) = (ignore::WalkBuilder::new(root), BTreeSet::new());
        walk.standard_filters(false).git_ignore(ignoring).require_git(false).follow_links(true);
        walk.parents(ignoring && root != self.project.root && root.starts_with(&self.project.root));
        walk.filter_entry(move |entry| entry.file_name() != ".git" && !skipped.iter().any(|path| path == entry.path()));
        for entry in walk.build() {
            match entry {
                // A link that leads nowhere, or in a circle, holds nothing to read.
                Err(error) if error.io_error().is_none_or(|error| error.kind() == std::io::ErrorKind::NotFound) => {}
                entry => {
                    let entry = entry.context("cannot read the inputs")?;
                    files.extend(entry.file_type().is_some_and(|kind| kind.is_file()).then(|| entry.into_path()));
                }
            }
        }
        let missed: Vec<PathBuf> =
            tracked.into_iter().filter(|it| !files.contains(*it) && it.is_file()).cloned().collect();
        files.extend(missed);
        Ok(files)
    }

    fn tracked(&self) -> &BTreeSet<PathBuf> {
        self.tracked.get_or_init(|| {
            let (mut waiting, mut files) = (Vec::from_iter(Repository::around(&self.project.root)), BTreeSet::new());
            while let Some(repository) = waiting.pop() {
                for indexed in repository.index().into_iter().flatten() {
                    let Ok(path) = disk::join(&repository.top, &indexed.path) else { continue };
                    if indexed.entry.is_some_and(|entry| entry.mode == Mode::Gitlink) && path.join(".git").exists() {
                        waiting.extend(Repository::around(&path));
                    } else {
                        files.insert(path);
                    }
                }
            }
            files
        })
    }

    /// Whether git ignores this file of the project's.
    pub fn is_ignored(&self, file: &Path) -> bool {
        file.starts_with(&self.project.root) && !self.visible().contains(file)
    }

    /// The files below `folder` that git ignores, less cargo's own folder.
    pub fn ignored_below(&self, folder: &Path) -> Vec<PathBuf> {
        let files = self.files(folder, false, &[self.project.root.join("target"), folder.join("target")]);
        files.into_iter().flatten().filter(|file| self.is_ignored(file)).collect()
    }

    /// The project's files that git does not ignore.
    fn visible(&self) -> &BTreeSet<PathBuf> {
        self.visible.get_or_init(|| self.files(&self.project.root, true, &[]).unwrap_or_default())
    }

    fn is_made(&self, file: &Path) -> bool {
        file.starts_with(&self.project.root)
            && file
                .symlink_metadata()
                .is_ok_and(|found| self.runs.made(&disk::relative(&self.project.root, file), &found))
            && !self.tracked().contains(file)
    }

    /// Whether a build has made the file, so that it is no input.
    ///
    /// That it appeared during a run is not enough, as a person may have saved it just then. So it must also be named
    /// by a recipe or ignored by git; or else be among no others of its kind, and of a kind that compilers write or
    /// where nobody has `declared` inputs. An object file or an output is a build's even if it was there before.
    pub fn is_product(&self, file: &Path, declared: bool) -> bool {
        let is_like =
            |other: &PathBuf| other.extension() == file.extension() && other.is_file() && !self.is_made(other);
        let looks_like_source = || {
            let siblings = file.parent().and_then(|folder| disk::children(folder).ok()).unwrap_or_default();
            file.extension().is_some() && siblings.iter().any(is_like)
        };
        let ends_in =
            |endings: &[&str]| file.extension().is_some_and(|own| endings.iter().any(|ending| own == *ending));
        if self.is_made(file) {
            return ends_in(&OBJECTS)
                || mentions::is_expected(&self.project.manifest, &disk::relative(&self.project.root, file))
                || self.is_ignored(file)
                || ((!declared || ends_in(&BINARIES)) && !looks_like_source());
        }
        let components = self.project.manifest.components.values();
        let outputs =
            self.outputs.get_or_init(|| components.flat_map(|it| mentions::outputs(self.project, it)).collect());
        (ends_in(&OBJECTS) || outputs.iter().any(|output| output == file))
            && file.symlink_metadata().is_ok_and(|found| self.runs.wrote(&found))
            && !self.tracked().contains(file)
    }

    /// The files that are a person's now, and that git does not vouch for.
    pub fn known(&self) -> Result<BTreeSet<Vec<u8>>> {
        let (root, mut files) = (&self.project.root, self.visible().clone());
        let inputs = self.project.manifest.components.values().flat_map(|component| component.inputs.iter().flatten());
        for input in inputs.flat_map(|input| globs::input(self.project, input)) {
            files.extend(self.files(&input, false, &[])?);
        }
        files.retain(|file| file.starts_with(root) && !self.tracked().contains(file) && !self.is_product(file, false));
        Ok(files.iter().map(|file| disk::relative(root, file)).collect())
    }

    /// Looks for files that `is_input` denies, until it has one that a build has written.
    pub fn strays(&self, is_input: &dyn Fn(&Path) -> bool) -> Strays {
        let (mut strays, mut waiting, ours) = (Strays::default(), vec![self.project.root.clone()], self.ours());
        while let Some(folder) = waiting.pop() {
            for path in disk::children(&folder).unwrap_or_default() {
                let Ok(found) = path.symlink_metadata() else { continue };
                if path.ends_with(".git") || ours.contains(&path) || self.tracked().contains(&path) || is_input(&path) {
                    continue;
                }
                // A cache such as cargo's is large, and counts as one file.
                if found.is_dir() && !path.join("CACHEDIR.TAG").exists() {
                    waiting.push(path);
                } else if self.runs.touched(&found) && (!self.visible().contains(&path) || self.is_made(&path)) {
                    return Strays { written: Some(path), ..strays };
                } else if !found.is_symlink() && !self.visible().contains(&path) {
                    strays.ignored.get_or_insert(path);
                }
            }
        }
        strays
    }
}
