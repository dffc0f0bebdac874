//! The project's own files that a component is known to read. A prepared tree's are covered by its survey.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::memo::Memo;
use super::surroundings::Surroundings;
use super::{globs, mentions};
use crate::manifest::{Component, MANIFEST, Pin, Recipe};
use crate::project::Project;
use crate::sources::download::local_path;
use crate::system::digest::Sha256;
use crate::system::disk::{self, Stat};

/// Each file's hash and kind.
pub type Inputs = BTreeMap<PathBuf, String>;

/// What a component's inputs are like now.
#[derive(Default)]
pub struct Scanned {
    pub inputs: Inputs,
    /// How each input looks. That shows an edit that was undone again.
    pub stats: BTreeMap<PathBuf, Stat>,
    /// Files among them that builds have made, and that do not count.
    pub products: Vec<PathBuf>,
    /// Outputs of the command that are there already, that git ignores, and that no build of the forge's has made.
    pub old_outputs: Vec<PathBuf>,
    /// Whether the whole project counts, less what git ignores.
    pub is_whole: bool,
}

/// Hashes what the component reads.
pub fn scan(project: &Project, component: &Component, memo: &Memo) -> Result<Scanned> {
    let (named, implied) = roots(project, component)?;
    let mut scanned = Scanned::default();
    if named.is_empty() && implied.is_empty() {
        return Ok(scanned);
    }
    // A compiler reports what it reads, so the forge's own files need not count for it beforehand.
    let has_depfiles = matches!(component.recipe, Recipe::Cargo(_) | Recipe::Hip(_));
    let (surroundings, skipped) = (Surroundings::of(project), if has_depfiles { stack(project) } else { Vec::new() });
    scanned.is_whole = !has_depfiles && implied.contains(&project.root);
    // What the manifest names counts whole. In a folder that is only implied, git's ignore rules say what is litter.
    let mut files = BTreeMap::new();
    for (root, is_named) in implied.iter().map(|root| (root, false)).chain(named.iter().map(|root| (root, true))) {
        let below = surroundings.files(root, !is_named, if is_named { &[] } else { &skipped })?;
        files.extend(below.into_iter().map(|file| (file, is_named)));
    }
    let is_lock = |file: &Path| has_depfiles && file.ends_with("Cargo.lock");
    let products = files.extract_if(.., |file, is_named| !is_lock(file) && surroundings.is_product(file, *is_named));
    scanned.products = products.map(|(file, _)| file).collect();
    let declared: Vec<PathBuf> =
        component.inputs.iter().flatten().flat_map(|input| globs::input(project, input)).collect();
    let mut outputs = mentions::outputs(project, component);
    outputs
        .retain(|output| output.starts_with(&project.root) && !declared.iter().any(|input| input.starts_with(output)));
    let old = files.keys().filter(|file| outputs.iter().any(|output| file.starts_with(output)));
    scanned.old_outputs = old.filter(|file| surroundings.is_ignored(file)).cloned().collect();
    let look = |file: PathBuf| {
        let stat = file.metadata().as_ref().map(Stat::of).unwrap_or_default();
        Ok((memo.state(&file)?, stat, file))
    };
    let looks = Vec::from_iter(files.into_keys()).into_par_iter().map(look).collect::<Result<Vec<_>>>()?;
    for (state, stat, file) in looks.into_iter().filter(|(state, ..)| !state.is_empty()) {
        scanned.stats.insert(file.clone(), stat);
        scanned.inputs.insert(file, state);
    }
    Ok(scanned)
}

/// The code among a cargo or hip component's inputs. Other inputs may be litter, or what a command has left behind,
/// and a dist must not depend on those.
pub fn code(project: &Project, component: &Component, inputs: &Inputs) -> BTreeMap<String, Sha256> {
    let endings: &[&str] = match component.recipe {
        Recipe::Cargo(_) => &[".rs", "Cargo.toml"],
        Recipe::Hip(_) => &[".hip", ".h", ".hpp", ".cpp", ".inc"],
        Recipe::Command(_) | Recipe::Files => &[],
    };
    let inside = inputs.iter().filter(|(path, _)| path.starts_with(&project.root));
    let hashed = inside.filter_map(|(path, state)| Some((project.show(path), state.split(' ').next()?.parse().ok()?)));
    hashed.filter(|(path, _)| endings.iter().any(|ending| path.ends_with(ending))).collect()
}

/// The files and folders that the manifest names for the component, and those that its kind implies.
fn roots(project: &Project, component: &Component) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (root, mentions) = (&project.root, mentions::of(project, component));
    let (mut named, mut implied) = (mentions.paths, Vec::new());
    for input in component.inputs.iter().flatten() {
        let paths = globs::input(project, input);
        ensure!(!paths.is_empty(), "the input {input} does not exist");
        named.extend(paths);
    }
    let beside_manifest = component.source.is_none();
    match &component.recipe {
        Recipe::Command(_) if (beside_manifest || mentions.has_root) && component.inputs.is_none() => {
            implied.push(root.clone())
        }
        Recipe::Files if mentions.has_root => named.push(root.clone()),
        Recipe::Cargo(cargo) if beside_manifest => implied.extend(super::cargo::inputs(root, cargo)?),
        Recipe::Hip(hip) if beside_manifest => {
            let kernels = globs::kernels(project, component, hip)?;
            implied.extend(kernels.values().filter_map(|file| Some(root.join(file).parent()?.to_owned())));
            named.extend(kernels.values().chain(&hip.include).map(|path| disk::normalized(&root.join(path))));
        }
        _ => {}
    }
    Ok((named, implied))
}

/// The manifest, the patches and overlays, and upstreams that lie in the project.
fn stack(project: &Project) -> Vec<PathBuf> {
    let mut paths = vec![project.root.join(MANIFEST)];
    for source in project.manifest.sources.values() {
        paths.extend(crate::series::all_folders(project, source));
        let urls = match &source.pin {
            Pin::Git(pin) => std::slice::from_ref(&pin.url),
            Pin::Archive(pin) => &pin.urls,
            Pin::Crate(_) => &[],
        };
        paths.extend(urls.iter().filter_map(|url| local_path(project, url)));
    }
    paths
}

/// `path` from the manifest's folder, so that a key is the same in every clone.
pub fn from_root(project: &Project, path: &Path) -> String {
    let above = project.root.ancestors().enumerate().find(|(_, above)| path.starts_with(above));
    let relative = |(steps, above)| "../".repeat(steps) + &String::from_utf8_lossy(&disk::relative(above, path));
    above.map_or_else(|| path.display().to_string(), relative)
}
