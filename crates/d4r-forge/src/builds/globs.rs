//! The files that a recipe's globs stand for. They are looked up at each use, so a key follows the folder as it is now.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::recipe;
use crate::manifest::glob::{NameGlob, is_pattern};
use crate::manifest::{Component, HipRecipe, Recipe};
use crate::project::{Project, own_build_names};
use crate::system::digest::Sha256;
use crate::system::disk;

/// A path that may have wildcards, parted where the first one is. A name that exists as it is written has none.
pub struct Pattern<'a> {
    project: &'a Project,
    /// All before the first wildcard.
    pub base: PathBuf,
    rest: Vec<String>,
}

impl<'a> Pattern<'a> {
    pub fn new(project: &'a Project, path: &Path) -> Self {
        let (mut base, mut parts) = (PathBuf::new(), path.components().peekable());
        while let Some(part) = parts.next_if(|part| {
            let is_name = matches!(part, std::path::Component::Normal(_));
            !is_name || !is_pattern(&part.as_os_str().to_string_lossy()) || base.join(part).symlink_metadata().is_ok()
        }) {
            base.push(part);
        }
        Self { project, base, rest: parts.map(|part| part.as_os_str().to_string_lossy().into_owned()).collect() }
    }

    pub fn has_wildcard(&self) -> bool {
        !self.rest.is_empty()
    }

    /// The files and folders that match, less those inside another match. Without a wildcard, the path itself.
    pub fn matches(&self) -> Vec<PathBuf> {
        let mut found = BTreeSet::from([self.base.clone()]);
        for part in &self.rest {
            let glob = NameGlob::new(part);
            let step = |folder: PathBuf| match &glob {
                _ if part == "**" => self.folders_below(folder),
                Some(glob) => self.children(&folder, glob),
                None => Vec::from_iter(Some(folder.join(part)).filter(|path| path.exists())),
            };
            found = found.into_iter().flat_map(step).collect();
        }
        let mut found = Vec::from_iter(found);
        found.dedup_by(|later, earlier| later.starts_with(earlier));
        found
    }

    /// No wildcard leads into the forge's own folders.
    fn children(&self, folder: &Path, glob: &NameGlob) -> Vec<PathBuf> {
        let project = self.project;
        let ours = own_build_names().map(|name| project.build(name));
        let ours = Vec::from_iter(ours.chain(project.manifest.profiles.keys().map(|name| project.dist(name))));
        let is_match = |path: &PathBuf| glob.matches(&path.file_name().unwrap_or_default().to_string_lossy());
        let children = disk::children(folder).unwrap_or_default().into_iter().filter(is_match);
        children.filter(|path| !ours.contains(&disk::normalized(path))).collect()
    }

    /// `folder` and all below it, but not through links.
    fn folders_below(&self, folder: PathBuf) -> Vec<PathBuf> {
        let (any, mut folders, mut next) = (NameGlob::new("*").expect("it is a glob"), vec![folder], 0);
        while let Some(folder) = folders.get(next) {
            let inside = self.children(folder, &any).into_iter().filter(|path| path.is_dir() && !path.is_symlink());
            folders.extend(inside);
            next += 1;
        }
        folders
    }
}

/// The files and folders that one of `inputs` names.
pub fn input(project: &Project, written: &str) -> Vec<PathBuf> {
    let found = Pattern::new(project, &project.root.join(written)).matches();
    found.iter().filter(|path| path.exists()).map(|path| disk::normalized(path)).collect()
}

/// The name of each code object, and its source file.
pub fn kernels(project: &Project, component: &Component, hip: &HipRecipe) -> Result<BTreeMap<String, String>> {
    let (folder, mut kernels) = (recipe::folder(project, component), BTreeMap::new());
    for written in hip.kernels.values() {
        let pattern = Pattern::new(project, &folder.join(written));
        let files = Vec::from_iter(pattern.matches().into_iter().filter(|it| !pattern.has_wildcard() || it.is_file()));
        ensure!(!files.is_empty(), "no kernel matches {written}");
        for file in files {
            let stem = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let file = String::from_utf8_lossy(&disk::relative(&folder, &file)).into_owned();
            if let Some(other) = kernels.insert(stem.clone(), file.clone()).filter(|other| *other != file) {
                bail!("{other} and {file} both give {stem}.hsaco");
            }
        }
    }
    Ok(kernels)
}

/// The hash of the component's entry in the manifest: the same whether its kernels are listed or matched.
pub fn recipe_hash(project: &Project, component: &Component) -> Result<Sha256> {
    let mut listed = Cow::Borrowed(component);
    if let Recipe::Hip(hip) = &component.recipe {
        listed.to_mut().recipe = Recipe::Hip(HipRecipe { kernels: kernels(project, component, hip)?, ..hip.clone() });
    }
    Ok(Sha256::of(serde_json::to_vec(&listed)?))
}
