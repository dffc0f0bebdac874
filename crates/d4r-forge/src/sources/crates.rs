//! Published crates. Cargo fetches them, so its registries, mirrors and credentials apply.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::{download, not_cached};
use crate::manifest::CratePin;
use crate::project::Project;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At};
use crate::system::error::fail;
use crate::system::{process, report};

/// The pinned `.crate` file, in the cache.
pub fn fetch(project: &Project, pin: &CratePin) -> Result<PathBuf> {
    download::cached(project, pin.sha256, |file| {
        let pinned = |copies: &[(PathBuf, Sha256)]| copies.iter().position(|(_, hash)| *hash == pin.sha256);
        let mut copies = copies_of(project, pin)?;
        if pinned(&copies).is_none() {
            copies = fetch_copies(project, pin)?;
        }
        let Some(index) = pinned(&copies) else {
            let failure = fail(format!("{} {} is not the pinned crate", pin.name, pin.version));
            let hint = "`sha256` is the crate's `checksum` in a Cargo.lock";
            return Err(anyhow!(download::mismatch(pin.sha256, copies[0].1)).context(failure.hint(hint)));
        };
        fs::copy(&copies[index].0, file).map(drop).at("copy", &copies[index].0)
    })
}

/// Cargo's own folder.
pub fn cargo_home() -> Option<PathBuf> {
    let chosen = std::env::var_os("CARGO_HOME").filter(|home| !home.is_empty());
    chosen.and_then(|home| std::path::absolute(home).ok()).or_else(|| Some(std::env::home_dir()?.join(".cargo")))
}

/// The configuration files that cargo reads when it runs in `folder`, nearest first.
pub fn cargo_configs(folder: &Path) -> Vec<PathBuf> {
    let folders = folder.ancestors().map(|above| above.join(".cargo")).chain(cargo_home());
    let files = folders.flat_map(|folder| ["config.toml", "config"].map(|name| folder.join(name)));
    files.filter(|file| file.is_file()).collect()
}

/// The folders that cargo's configuration names as local registries. It reads their files where they are.
pub(super) fn local_registries(project: &Project) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for config in cargo_configs(&project.root) {
        let table: toml::Table = fs::read_to_string(&config).unwrap_or_default().parse().unwrap_or_default();
        let sources = table.get("source").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::values);
        let base = config.ancestors().nth(2).unwrap_or(&config);
        folders.extend(sources.filter_map(|source| Some(base.join(source.get("local-registry")?.as_str()?))));
    }
    folders
}

/// The `.crate` files of this name and version that cargo holds, from any registry, with their hashes.
fn copies_of(project: &Project, pin: &CratePin) -> Result<Vec<(PathBuf, Sha256)>> {
    let fetched = disk::children(&cargo_home().context("cargo has no home folder")?.join("registry/cache"))?;
    let folders = local_registries(project).into_iter().chain(fetched);
    let files = folders.map(|folder| folder.join(format!("{}-{}.crate", pin.name, pin.version)));
    files.filter(|file| file.is_file()).map(|file| Ok((file.clone(), Sha256::of_file(&file)?))).collect()
}

/// Has cargo fetch the crate, and gives at least one copy of it.
fn fetch_copies(project: &Project, pin: &CratePin) -> Result<Vec<(PathBuf, Sha256)>> {
    let CratePin { name, version, .. } = pin;
    let mut fetched = Ok(());
    if !project.offline {
        report::step("fetching", format_args!("crate {name} {version}"));
        // `cargo info` gets this crate alone, but refuses yanked versions and some replaced sources.
        let (spec, registry) = (format!("{name}@{version}"), pin.registry.as_deref().unwrap_or("crates-io"));
        fetched = cargo(project, &["info", &spec, "--registry", registry])
            .or_else(|_| as_dependency(project, pin, "fetch", &format!("={version}")));
    }
    match (copies_of(project, pin)?, fetched) {
        (copies, _) if !copies.is_empty() => Ok(copies),
        _ if project.offline => bail!(not_cached(format_args!("crate {name} {version}"))),
        (_, Err(error)) => Err(error.context(format!("cannot fetch crate {name} {version}"))),
        (_, Ok(())) => bail!(
            fail(format!("cargo has no {name}-{version}.crate"))
                .hint("spell the name as the registry does; a vendored folder holds no .crate files")
        ),
    }
}

/// Runs cargo in the project's folder, so with its configuration.
fn cargo(project: &Project, args: &[&str]) -> Result<()> {
    let cargo = process::find("cargo", "for a crate source")?;
    process::capture(&process::command(&cargo, args).dir(&project.root), "cargo").map(drop)
}

/// Runs a cargo command on a throwaway package that depends on the crate. Its lock file admits a yanked version.
pub(super) fn as_dependency(project: &Project, pin: &CratePin, command: &str, requirement: &str) -> Result<()> {
    let CratePin { name, version, .. } = pin;
    let folder = project.cache.scratch()?;
    let registry = pin.registry.as_ref().map(|registry| format!(", registry = \"{registry}\"")).unwrap_or_default();
    let manifest = folder.path().join("Cargo.toml");
    let package = "[package]\nname = \"d4r-forge-fetch\"\nedition = \"2021\"\n[lib]\npath = \"lib.rs\"\n[workspace]";
    let dependency = format!("\"{name}\" = {{ version = \"{requirement}\", default-features = false{registry} }}");
    disk::write(&manifest, format!("{package}\n[dependencies]\n{dependency}\n"))?;
    // The name by which cargo's lock files know the default registry, whatever replaces it.
    let source = "registry+https://github.com/rust-lang/crates.io-index";
    let locked = format!("[[package]]\nname = \"{name}\"\nversion = \"{version}\"\nsource = \"{source}\"\n");
    disk::write(&folder.path().join("Cargo.lock"), format!("version = 3\n{locked}"))?;
    cargo(project, &[command, "--manifest-path", manifest.to_str().context("the cache's path is not UTF-8")?])
}
