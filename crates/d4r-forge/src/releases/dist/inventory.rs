//! All that went into a dist, with its licences: the one source of the SBOM, the licence texts and the source bundle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::crates::{self, Crate};
use super::fixes::{self, Fixes};
use super::identity::Identity;
use super::runtimes::{self, Runtime};
use crate::builds::layout::{DistRecord, SourceRecord};
use crate::manifest::Recipe;
use crate::manifest::license::License;
use crate::project::Project;
use crate::system::disk::{self, At};
use crate::system::error::fail;
use crate::trees::prepare::Record;

/// A source of the dist.
pub struct Upstream {
    /// What the forge wrote into its prepared tree.
    pub tree: Record,
    pub license: Option<License>,
    /// The licence files of its root and of its submodules, below the prepared tree.
    pub license_files: Vec<PathBuf>,
    pub root: PathBuf,
    pub identity: Identity,
    pub fixes: Fixes,
}

/// The sources, crates and compilers' libraries of a dist.
pub struct Inventory {
    pub upstreams: BTreeMap<String, Upstream>,
    /// By `NAME@VERSION`.
    pub crates: BTreeMap<String, Crate>,
    /// For each cargo component, the crates that it builds.
    pub roots: BTreeMap<String, BTreeSet<String>>,
    pub runtimes: Vec<Runtime>,
}

impl Inventory {
    /// Looks at the prepared trees, and asks cargo.
    pub fn take(project: &Project, record: &DistRecord) -> Result<Self> {
        let upstream = |source: &SourceRecord| Ok((source.name.clone(), Upstream::read(project, source)?));
        let upstreams = record.sources.iter().map(upstream).collect::<Result<_>>()?;
        let runtimes = runtimes::of(project, record)?;
        let mut inventory = Self { upstreams, runtimes, crates: BTreeMap::new(), roots: BTreeMap::new() };
        for component in record.components.iter().filter_map(|built| project.manifest.components.get(&built.name)) {
            if let Recipe::Cargo(recipe) = &component.recipe {
                let folder = component.source.as_ref().map_or_else(|| project.root.clone(), |name| project.tree(name));
                let roots = crates::add(project, &folder, recipe, &mut inventory.crates);
                let roots = roots.with_context(|| format!("cannot describe {}", component.name))?;
                inventory.roots.insert(component.name.clone(), roots);
            }
        }
        Ok(inventory)
    }

    /// Every crate that the component is built from.
    pub fn crates_of(&self, component: &str) -> impl Iterator<Item = &Crate> {
        let (mut waiting, mut found) =
            (Vec::from_iter(self.roots.get(component).into_iter().flatten()), BTreeSet::new());
        while let Some(key) = waiting.pop() {
            if found.insert(key) {
                waiting.extend(&self.crates[key].dependencies);
            }
        }
        found.into_iter().map(|key| &self.crates[key])
    }
}

impl Upstream {
    fn read(project: &Project, source: &SourceRecord) -> Result<Self> {
        let (name, root) = (&source.name, project.tree(&source.name));
        let Some(tree) = Record::load(&Record::path(&root))? else {
            bail!(
                fail(format!("the licence of {name} is in its tree, which is not prepared"))
                    .hint("run `d4r-forge build`")
            );
        };
        let mut all = Vec::new();
        for repository in &tree.repositories {
            all.extend(license_files(
                &disk::join(&root, repository.prefix.trim_end_with(|c| c == '/')).unwrap_or(root.clone()),
            )?);
        }
        let license = match project.manifest.release.source_licenses.get(name) {
            Some(declared) => Some(declared.clone()),
            None => stated_license(&root)?,
        };
        let fixes =
            fixes::of(project, source).with_context(|| format!("cannot tell what the patches of {name} fix"))?;
        Ok(Self { tree, license, license_files: all, root, identity: Identity::of(project, source), fixes })
    }
}

/// The files of `folder` that hold licences or notices, by their usual names. A link may lead anywhere, so none counts.
pub fn license_files(folder: &Path) -> Result<Vec<PathBuf>> {
    const STEMS: [&str; 6] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE", "UNLICENSE"];
    const CODE: [&str; 8] = [".C", ".CPP", ".GO", ".H", ".JS", ".PY", ".RS", ".SH"];
    let mut files = Vec::new();
    for path in disk::children(folder)? {
        let name = super::file_name(&path).to_ascii_uppercase();
        let is_named = STEMS.iter().any(|stem| name.starts_with(stem)) && !CODE.iter().any(|end| name.ends_with(end));
        if is_named && !path.is_symlink() {
            files.extend(disk::files_below(&path)?.into_iter().filter(|file| !file.is_symlink()));
        }
    }
    Ok(files)
}

/// The licence that a tree states in its `Cargo.toml`, or else the GPL if one of its licence files is that.
fn stated_license(root: &Path) -> Result<Option<License>> {
    let manifest = std::fs::read_to_string(root.join("Cargo.toml")).unwrap_or_default();
    let manifest: toml::Table = manifest.parse().unwrap_or_default();
    if let Some(license) = manifest.get("package").and_then(|package| License::parse(package.get("license")?.as_str()?))
    {
        return Ok(Some(license));
    }
    for file in license_files(root)? {
        // Only the title: other licences mention the GPL further down.
        let text = std::fs::read(&file).at("read", &file)?;
        let title = bstr::join(" ", text[..text.len().min(400)].to_ascii_uppercase().fields_with(char::is_whitespace));
        if title.contains_str("GNU") && title.contains_str("GENERAL PUBLIC LICENSE") {
            // The text alone does not say whether later versions apply.
            return Ok(Some(License { expression: "LicenseRef-GPL-family".into(), is_gpl: true }));
        }
    }
    Ok(None)
}
