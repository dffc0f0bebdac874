//! A copy of the project that holds what a person has made, and nothing that a build has.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::state::Assessor;
use super::surroundings::Surroundings;
use crate::manifest::{Component, MANIFEST};
use crate::project::Project;
use crate::project::cache::Shelf;
use crate::series;
use crate::sources::crates::{cargo_configs, cargo_home};
use crate::sources::store::Repository;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At, normalized};
use crate::trees::fetch;

/// A copy for one clean build. It is removed when this is dropped.
pub(super) struct Copy {
    pub project: Project,
    folder: PathBuf,
    /// The folder that `folder` stands for.
    original: PathBuf,
}

impl Copy {
    /// Copies all that the component and its needs read. The caller holds the project's lock.
    pub fn for_component(assessor: &Assessor<'_>, component: &Component) -> Result<Self> {
        let project = assessor.project;
        let components = project.manifest.build_order([&component.name]);
        // The copy's manifest may name a source by a relative path, which leads nowhere from there.
        for name in BTreeSet::from_iter(components.iter().flat_map(|component| &component.sources)) {
            fetch::source(project, &project.manifest.sources[name])?;
        }
        let mut files = files_to_copy(assessor, &components)?;
        let repository = git_pointer(project);
        files.extend(repository.as_ref().map(|(top, _)| top.clone()));
        // Outside the project, whose cargo workspace would take it in; and under one name, so that none piles up.
        let name = Sha256::of([project.root.as_os_str().as_encoded_bytes(), component.name.as_bytes()].join(&0));
        let folder = project.cache.new_path(Shelf::Builds, &format!(".copies/{name:.16}"));
        disk::remove(&folder)?;
        let root = copy(project, &files, &folder, 0o022)?;
        let depth = root.iter().count() - folder.iter().count();
        let original = project.root.ancestors().nth(depth).unwrap_or(&project.root).to_owned();
        if let Some((top, pointer)) = repository {
            disk::write(&folder.join(top.strip_prefix(&original)?).join(".git"), pointer)?;
        }
        Ok(Self { project: Project { root, ..project.clone() }, folder, original })
    }

    /// A path that a build of the copy has read, as the original project would name it.
    pub fn in_original(&self, path: &str) -> String {
        Path::new(path)
            .strip_prefix(&self.folder)
            .map_or(path.into(), |it| self.original.join(it).display().to_string())
    }
}

impl Drop for Copy {
    fn drop(&mut self) {
        let _ = disk::remove(&self.folder);
    }
}

/// The top of the project's repository, and a `.git` file that leads to it. A command may ask git for the version.
pub fn git_pointer(project: &Project) -> Option<(PathBuf, Vec<u8>)> {
    let repository = Repository::around(&project.root)?;
    let folder = repository.run(&["rev-parse", "--absolute-git-dir"]).ok()?;
    Some((repository.top, [&b"gitdir: "[..], &folder].concat()))
}

/// Where the copy of a link is to lead: to the original, unless that is among the `files` that are copied.
pub fn link_target(link: &Path, files: &BTreeSet<PathBuf>) -> Result<PathBuf> {
    let to = link.read_link().at("read", link)?;
    let reached = normalized(&link.with_file_name(&to));
    Ok(if link.exists() && !files.contains(&reached) { reached } else { to })
}

/// The project without what git ignores or a build has made, and all else that the components are known to read.
pub fn files_to_copy(assessor: &Assessor<'_>, components: &[&Component]) -> Result<BTreeSet<PathBuf>> {
    let (project, root, surroundings) = (assessor.project, &assessor.project.root, Surroundings::of(assessor.project));
    let mut skipped = ["build", "dist", "target"].map(|name| root.join(name)).to_vec();
    skipped.push(project.cache.root().into());
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false).git_ignore(true).require_git(false);
    walk.filter_entry(move |entry| entry.file_name() != ".git" && !skipped.iter().any(|path| path == entry.path()));
    let mut files = vec![root.join(MANIFEST)];
    for entry in walk.build() {
        files.push(entry.context("cannot read the project")?.into_path());
    }
    files.retain(|file| !surroundings.is_product(file, false));
    for component in components {
        files.extend(assessor.input_files(component)?);
    }
    for folder in components
        .iter()
        .flat_map(|component| &component.sources)
        .flat_map(|name| series::all_folders(project, &project.manifest.sources[name]))
    {
        files.extend(if folder.exists() { disk::files_below(&folder)? } else { Vec::new() });
    }
    let home = cargo_home();
    files.extend(cargo_configs(root).into_iter().filter(|file| file.parent() != home.as_deref()));
    files.extend(root.ancestors().flat_map(|up| ["rust-toolchain.toml", "rust-toolchain"].map(|name| up.join(name))));
    let is_wanted = |file: &&PathBuf| file.is_file() || file.is_dir() || file.is_symlink();
    Ok(files.iter().filter(is_wanted).map(|file| normalized(file)).collect())
}

/// Copies the files into `folder`, and gives the copy's root. Those from outside the project keep their way to it.
pub fn copy(project: &Project, files: &BTreeSet<PathBuf>, folder: &Path, umask: u16) -> Result<PathBuf> {
    let holds_all = |above: &&Path| files.iter().all(|file| file.starts_with(above));
    let shared = project.root.ancestors().find(holds_all).unwrap_or(&project.root);
    let mut links = BTreeSet::new();
    for (file, inside) in files.iter().filter_map(|file| Some((file, file.strip_prefix(shared).ok()?))) {
        // What was reached through a link is there once the link is.
        if file.ancestors().any(|above| links.contains(above)) {
            continue;
        }
        let (target, found) = (folder.join(inside), file.symlink_metadata().at("inspect", file)?);
        disk::make_parent(&target)?;
        if found.is_dir() {
            disk::make_folder(&target)?;
        } else if found.is_symlink() && cfg!(unix) {
            let to = link_target(file, files)?;
            disk::create_link(&target, to.as_os_str().as_encoded_bytes()).at("create", &target)?;
            links.insert(file.as_path());
        } else {
            fs::copy(file, &target).at("copy", file)?;
            set_mode(&target, disk::is_executable(&found) == Some(true), umask).at("write", &target)?;
        }
    }
    Ok(normalized(&folder.join(project.root.strip_prefix(shared)?)))
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "Windows has no modes"))]
fn set_mode(path: &Path, executable: bool, umask: u16) -> std::io::Result<()> {
    #[cfg(unix)]
    {
        let mode = if executable { 0o777 } else { 0o666 } & !u32::from(umask);
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))?;
    }
    Ok(())
}
