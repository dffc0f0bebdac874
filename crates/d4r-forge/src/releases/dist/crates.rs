//! The crates that a cargo component is built from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::{Metadata, Package};

use crate::builds::cargo;
use crate::manifest::CargoRecipe;
use crate::manifest::license::License;
use crate::project::Project;
use crate::sources::without_credentials;
use crate::system::digest::Sha256;
use crate::system::error::fail;
use crate::system::process;

/// One version of a crate.
pub struct Crate {
    pub name: String,
    pub version: String,
    /// Its registry or repository; `None` for a crate of the project or of a source.
    pub origin: Option<String>,
    pub sha256: Option<Sha256>,
    pub license: Option<License>,
    /// Where its files are on this machine.
    pub folder: PathBuf,
    /// The file that its `license-file` names.
    pub license_file: Option<PathBuf>,
    /// The crates that it uses, each as `NAME@VERSION`.
    pub dependencies: BTreeSet<String>,
}

/// Adds the component's crates to `crates`, each under `NAME@VERSION`, and gives the keys of those that it builds.
///
/// `cargo metadata` describes the crates, but resolves features for the whole workspace. `cargo tree` resolves them as
/// the build does, so it gives the graph.
pub fn add(
    project: &Project,
    folder: &Path,
    recipe: &CargoRecipe,
    crates: &mut BTreeMap<String, Crate>,
) -> Result<BTreeSet<String>> {
    let mut common = options(recipe, &["--manifest-path", "--features", "-F"], &["--all-features"]);
    common.extend(project.offline.then_some("--offline"));
    common.extend(folder.join("Cargo.lock").exists().then_some("--locked"));
    let platform = ["--filter-platform", recipe.target.as_deref().unwrap_or("host-tuple")];
    let metadata = cargo::metadata(folder, &[&common[..], &platform].concat()).with_context(|| {
        fail("cannot list its crates").hint("cargo needs all of them; run `d4r-forge fetch` while online")
    })?;
    let checksums = checksums(&metadata);
    let packages: BTreeMap<String, &Package> =
        metadata.packages.iter().map(|package| (format!("{}@{}", package.name, package.version), package)).collect();

    let mut arguments = vec!["tree", "--color=never", "--edges=normal,build", "--prefix=depth", "--format= {p}"];
    arguments.extend(common);
    arguments.extend(options(recipe, &["--package", "-p", "--exclude"], &["--no-default-features", "--workspace"]));
    arguments.extend(recipe.package.iter().flat_map(|package| ["--package", package]));
    arguments.extend(recipe.target.iter().flat_map(|target| ["--target", target]));
    let program = process::find("cargo", "for a cargo component")?;
    let tree = process::capture(&process::command(&program, arguments).dir(folder), "cargo tree")?;

    let (mut roots, mut route) = (BTreeSet::new(), Vec::<String>::new());
    for line in String::from_utf8_lossy(&tree).lines() {
        let [depth, name, version, ..] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
        let key = format!("{name}@{}", version.trim_start_matches('v'));
        route.truncate(depth.parse().with_context(|| format!("cargo tree printed `{line}`"))?);
        match route.last().and_then(|parent| crates.get_mut(parent)) {
            Some(parent) => parent.dependencies.insert(key.clone()),
            None => roots.insert(key.clone()),
        };
        if !crates.contains_key(&key) {
            let found = match packages.get(&key) {
                Some(package) => describe(package, checksums.get(&key).copied()),
                // A build script's dependency for this host alone, which the target's metadata leaves out.
                None => describe(&of_any_platform(project, folder, recipe, &key)?, checksums.get(&key).copied()),
            };
            crates.insert(key.clone(), found);
        }
        route.push(key);
    }
    Ok(roots)
}

fn of_any_platform(project: &Project, folder: &Path, recipe: &CargoRecipe, key: &str) -> Result<Package> {
    let mut arguments = options(recipe, &["--manifest-path"], &[]);
    arguments.extend(["--all-features", "--filter-platform", "host-tuple"]);
    arguments.extend(recipe.target.iter().flat_map(|target| ["--filter-platform", target]));
    arguments.extend(project.offline.then_some("--offline"));
    let mut packages = cargo::metadata(folder, &arguments)?.packages.into_iter();
    packages.find(|package| format!("{}@{}", package.name, package.version) == key).with_context(|| format!("no {key}"))
}

/// Those of the recipe's arguments that are among these options, with their values.
fn options<'a>(recipe: &'a CargoRecipe, with_value: &[&str], flags: &[&str]) -> Vec<&'a str> {
    let (mut words, mut kept) = (recipe.args.iter().map(|word| word.0.as_str()), Vec::new());
    while let Some(word) = words.next() {
        if with_value.contains(&word) {
            kept.extend([word].into_iter().chain(words.next()));
        } else if flags.contains(&word) || word.split_once('=').is_some_and(|(name, _)| with_value.contains(&name)) {
            kept.push(word);
        }
    }
    kept
}

fn checksums(metadata: &Metadata) -> BTreeMap<String, Sha256> {
    let lock = std::fs::read_to_string(metadata.workspace_root.join("Cargo.lock")).unwrap_or_default();
    let lock: toml::Table = lock.parse().unwrap_or_default();
    let entry = |package: &toml::Value| {
        let field = |key| package.get(key)?.as_str();
        Some((format!("{}@{}", field("name")?, field("version")?), field("checksum")?.parse().ok()?))
    };
    lock.get("package").and_then(toml::Value::as_array).into_iter().flatten().filter_map(entry).collect()
}

fn describe(package: &Package, sha256: Option<Sha256>) -> Crate {
    Crate {
        name: package.name.to_string(),
        version: package.version.to_string(),
        origin: package.source.as_ref().map(|source| without_credentials(&source.repr)),
        sha256,
        license: package.license.as_deref().and_then(License::parse),
        folder: package.manifest_path.parent().map(PathBuf::from).unwrap_or_default(),
        license_file: package.license_file().map(PathBuf::from),
        dependencies: BTreeSet::new(),
    }
}
