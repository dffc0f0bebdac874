//! The project's own files that a component reads. A prepared tree's are covered by its survey.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::memo::Memo;
use crate::manifest::{Component, Pin, Recipe, Template};
use crate::project::{BUILD_OUTPUT, MANIFEST, Project};
use crate::sources::download::local_path;
use crate::system::digest::Sha256;
use crate::system::disk;

/// Each file's hash and kind.
pub type Inputs = BTreeMap<PathBuf, String>;

/// Hashes what the component reads.
pub fn scan(project: &Project, component: &Component, memo: &Memo) -> Result<Inputs> {
    let (named, implied) = roots(project, component)?;
    let mut files = BTreeSet::new();
    // What the manifest names counts whole. In a folder that is only implied, git's ignore rules say what is litter.
    for (root, ignoring) in named.iter().map(|root| (root, false)).chain(implied.iter().map(|root| (root, true))) {
        let (mut walk, not_inputs) = (ignore::WalkBuilder::new(root), not_inputs(project, ignoring));
        walk.standard_filters(false).git_ignore(ignoring).require_git(false).follow_links(true);
        walk.parents(ignoring && *root != project.root && root.starts_with(&project.root));
        walk.filter_entry(move |entry| {
            entry.file_name() != ".git" && !not_inputs.iter().any(|path| path == entry.path())
        });
        for entry in walk.build() {
            let path = match entry {
                // A link that leads nowhere, or in a circle, holds nothing to read.
                Err(error) if error.io_error().is_none_or(|error| error.kind() == std::io::ErrorKind::NotFound) => {
                    continue;
                }
                entry => entry.context("cannot read the inputs")?.into_path(),
            };
            if path.is_file() && !memo.is_product(&path) {
                files.insert(path);
            }
        }
    }
    let state = |path: PathBuf| {
        let executable = path.metadata().is_ok_and(|metadata| disk::is_executable(&metadata) == Some(true));
        let state = format!("{}{}", memo.hash(&path)?, if executable { " executable" } else { "" });
        Ok((path, state))
    };
    // Another component may be at work here, and remove its temporary files as they are read.
    files
        .into_par_iter()
        .filter_map(|path| Some(state(path.clone())).filter(|read| read.is_ok() || path.exists()))
        .collect()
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
    let root = &project.root;
    let mut named = Vec::new();
    for input in component.inputs.iter().flatten() {
        named.push(root.join(input).components().collect());
        ensure!(root.join(input).exists(), "the input {input} does not exist");
    }
    let beside_manifest = component.source.is_none();
    let mut implied = Vec::new();
    match &component.recipe {
        Recipe::Command(_) if beside_manifest && component.inputs.is_none() => implied.push(root.clone()),
        Recipe::Cargo(cargo) if beside_manifest => implied.extend(super::cargo::inputs(root, cargo)?),
        Recipe::Hip(hip) if beside_manifest => {
            implied.extend(hip.kernels.values().filter_map(|file| Some(root.join(file).parent()?.to_owned())));
            named.extend(hip.include.iter().map(|folder| root.join(folder)));
        }
        _ => {}
    }
    let is_plain = |template: &&Template| beside_manifest && template.placeholders().next().is_none();
    let mut mentioned: Vec<&str> = component.templates().flat_map(below_root).collect();
    if matches!(component.recipe, Recipe::Files) {
        mentioned.extend(component.outputs.values().filter(is_plain).map(|file| file.0.as_str()));
    }
    if let Recipe::Command(run) = &component.recipe {
        let words = run.iter().flatten().filter(is_plain).map(|word| word.0.as_str());
        mentioned.extend(words.filter(|word| Path::new(word).is_relative() && root.join(word).is_file()));
    }
    let is_ours = |path: &PathBuf| ["build", "dist"].iter().any(|folder| path.starts_with(root.join(folder)));
    let mentioned = mentioned.into_iter().map(|path| root.join(path).components().collect());
    named.extend(mentioned.filter(|path: &PathBuf| path != root && path.exists() && !is_ours(path)));
    Ok((named, implied))
}

/// What follows each `{root}/` in the text: up to its end, and up to the end of the word.
fn below_root(template: &Template) -> impl Iterator<Item = &str> {
    let ends_word = |c: char| c.is_whitespace() || "\"';:,)".contains(c);
    template.0.split("{root}/").skip(1).flat_map(move |rest| [rest, rest.split(ends_word).next().unwrap_or(rest)])
}

/// The forge's own folders; and where the inputs are only `implied`, what is accounted for in another way.
fn not_inputs(project: &Project, implied: bool) -> Vec<PathBuf> {
    let mut paths = [&BUILD_OUTPUT[..], &[".lock", "pending", "saved", "src"]]
        .concat()
        .iter()
        .map(|name| project.build(name))
        .collect::<Vec<_>>();
    paths.extend([project.root.join("dist"), project.cache.root().to_owned()]);
    if !implied {
        return paths;
    }
    paths.push(project.root.join(MANIFEST));
    paths.extend(Some(project.root.join("target")).filter(|cargos| cargos.join("CACHEDIR.TAG").exists()));
    for source in project.manifest.sources.values() {
        paths.extend(crate::series::folders(project, source));
        let urls = match &source.pin {
            Pin::Git(pin) => std::slice::from_ref(&pin.url),
            Pin::Archive(pin) => &pin.urls,
            Pin::Crate(_) => &[],
        };
        paths.extend(urls.iter().filter_map(|url| local_path(project, url)));
    }
    paths
}
