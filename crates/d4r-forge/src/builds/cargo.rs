//! `kind = "cargo"`: `cargo build`, with the flags that make its result the same in any folder.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::{DependencyKind, Metadata, MetadataCommand};

use super::recipe::Site;
use super::run::Job;
use super::{environment, link};
use crate::manifest::CargoRecipe;
use crate::sources::crates::{cargo_configs, cargo_home};
use crate::system::{disk, process};

/// Components of one tree share cargo's folder, and so its compiled dependencies.
pub(super) fn target_folder(site: &Site<'_>) -> PathBuf {
    site.project.build("cargo").join(site.component.source.as_deref().unwrap_or("_project"))
}

/// The folder that cargo leaves the built files in.
pub(super) fn artifacts(site: &Site<'_>, recipe: &CargoRecipe) -> PathBuf {
    let profile = match recipe.profile.as_str() {
        "dev" | "test" => "debug",
        "bench" => "release",
        other => other,
    };
    target_folder(site).join(recipe.target.as_deref().unwrap_or_default()).join(profile)
}

/// The MinGW linker, for a target that uses it.
pub(super) fn linker(recipe: &CargoRecipe) -> Option<&'static str> {
    match recipe.target.as_deref()? {
        "x86_64-pc-windows-gnu" => Some("x86_64-w64-mingw32-gcc"),
        "i686-pc-windows-gnu" => Some("i686-w64-mingw32-gcc"),
        _ => None,
    }
}

/// Says so if `rustc` has no standard library for the recipe's target.
pub(super) fn missing_target(rustc: &Path, folder: &Path, recipe: &CargoRecipe) -> Option<String> {
    let target = recipe.target.as_deref()?;
    let command = process::command(rustc, ["--print", "target-libdir", "--target", target]);
    let answer = process::capture(&command.dir(folder).full_env(environment::base()), "rustc");
    let installed = answer.is_ok_and(|folder| Path::new(String::from_utf8_lossy(&folder).trim()).is_dir());
    (!installed).then(|| format!("Rust's target {target} (`rustup target add {target}`)"))
}

pub(super) fn add_to(job: &mut Job, site: &Site<'_>, recipe: &CargoRecipe) -> Result<()> {
    // Where several prefixes match a path, rustc takes the last.
    let mut places =
        vec![(site.project.root.clone(), "/project"), (site.folder(), "/source"), (target_folder(site), "/target")];
    places.extend(cargo_home().map(|home| (home, "/cargo")));
    places.sort_by_key(|(path, _)| path.as_os_str().len());
    let mut flags: Vec<String> =
        places.iter().map(|(path, name)| format!("--remap-path-prefix={}={name}", path.display())).collect();
    let mut settings = Vec::new();
    if let (Some(linker), Some(target)) = (linker(recipe), &recipe.target) {
        // dlltool puts temporary paths into symbol names, and the linker puts the time into the header.
        flags.extend(["-Cstrip=symbols", "-Clink-arg=-Wl,--no-insert-timestamp"].map(String::from));
        let forge = link::stand_in(site.project)?;
        settings.push(format!("target.{target}.linker={}", toml::Value::from(forge.to_string_lossy().as_ref())));
        flags.push(format!("-Cdlltool={}", forge.display()));
        environment::set(&mut job.environment, link::VARIABLE, linker);
    } else if recipe.target.as_ref().map_or(cfg!(target_env = "msvc"), |target| target.ends_with("msvc")) {
        flags.extend(["-Clink-arg=/Brepro", "-Clink-arg=/PDBALTPATH:%_PDB%"].map(String::from));
    }
    flags.extend(recipe.rustflags.iter().map(|flag| site.fill(flag, "").to_string_lossy().into_owned()));
    // Unlike RUSTFLAGS, this adds to the flags that the tree's own configuration has for the target.
    settings.push(format!("target.'cfg(all())'.rustflags={}", toml::Value::from(flags)));

    // The user's configuration may name another folder, whose leftovers nobody would know of.
    environment::set(&mut job.environment, "CARGO_BUILD_BUILD_DIR", target_folder(site));

    let mut command =
        ["cargo", "build", "--profile", &recipe.profile, "--jobs", &site.jobs.to_string()].map(OsString::from).to_vec();
    command.extend(["--target-dir".into(), target_folder(site).into()]);
    command.extend(site.folder().join("Cargo.lock").exists().then(|| "--locked".into()));
    let options = [("--package", &recipe.package), ("--target", &recipe.target)];
    let options = options.into_iter().filter_map(|(option, value)| Some([option, value.as_ref()?]));
    command.extend(options.chain(settings.iter().map(|setting| ["--config", setting])).flatten().map(OsString::from));
    command.extend(recipe.args.iter().map(|argument| site.fill(argument, "")));
    job.commands.push(command);
    Ok(())
}

/// The depfiles beside the built files.
pub(super) fn depfiles(site: &Site<'_>, recipe: &CargoRecipe) -> Result<Vec<PathBuf>> {
    let folder = artifacts(site, recipe);
    let files = [disk::children(&folder)?, disk::children(&folder.join("examples"))?].concat();
    Ok(files
        .into_iter()
        .filter(|file| file.extension().is_some_and(|ending| ending == "d") && file.is_file())
        .collect())
}

/// Removes the outputs and depfiles of earlier calls. Cargo puts back those that this call is for.
pub(super) fn clear_artifacts(site: &Site<'_>, recipe: &CargoRecipe) -> Result<()> {
    let outputs = site.outputs()?.into_iter().map(|(_, file)| disk::normalized(&file));
    let outputs = outputs.filter(|file| file.parent() == Some(&artifacts(site, recipe)) && file.is_file());
    let files: Vec<PathBuf> = outputs.chain(depfiles(site, recipe)?).collect();
    // A file with no depfile is a build script's, which may not run again.
    let is_cargos = |file: &&PathBuf| files.contains(&file.with_extension("d"));
    files.iter().filter(is_cargos).try_for_each(|file| disk::remove(file))
}

/// Has cargo compile every package again that is not from a registry or a repository.
pub(super) fn forget_local_packages(site: &Site<'_>) -> Result<()> {
    let lock = site.folder().ancestors().find_map(|folder| std::fs::read_to_string(folder.join("Cargo.lock")).ok());
    let lock: toml::Table = lock.unwrap_or_default().parse().unwrap_or_default();
    let packages = lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    let names = |is_local: bool| {
        let packages = packages.clone().filter(move |package| package.get("source").is_none() == is_local);
        packages.filter_map(|package| package.get("name")?.as_str())
    };
    let is_fetched = |name: &str| names(false).any(|known| known == name) && !names(true).any(|known| known == name);
    // `PROFILE/.fingerprint/PACKAGE-HASH`, below a target's name or not. In another layout, everything goes.
    let walk = ignore::WalkBuilder::new(target_folder(site)).standard_filters(false).max_depth(Some(3)).build();
    let folders: Vec<_> = walk.flatten().filter(|entry| entry.file_name() == ".fingerprint").collect();
    for unit in folders.iter().flat_map(|folder| disk::children(folder.path()).unwrap_or_default()) {
        let name = unit.file_name().unwrap_or_default().to_string_lossy();
        if !name.rsplit_once('-').is_some_and(|(package, _)| is_fetched(package)) {
            disk::remove(&unit)?;
        }
    }
    if folders.is_empty() { disk::remove(&target_folder(site)) } else { Ok(()) }
}

/// What to do if cargo has said that an upstream's crate lies in the project's own workspace.
pub(super) fn workspace_hint(said: &str) -> Option<&'static str> {
    let hint = "cargo takes the upstream for a part of the project's workspace; add `exclude = [\"build\"]` under \
                [workspace] in the project's Cargo.toml";
    said.contains("believes it's in a workspace").then_some(hint)
}

/// The parts of cargo's configuration for `folder` that can change what it builds.
pub(super) fn configured_flags(folder: &Path) -> String {
    let tables = cargo_configs(folder).into_iter().filter_map(|file| std::fs::read_to_string(file).ok()?.parse().ok());
    let parts =
        |table: toml::Table| ["build", "env", "patch", "paths", "profile", "target"].map(|key| table.get(key).cloned());
    tables.flat_map(parts).flatten().map(|part| part.to_string()).collect()
}

/// Runs `cargo metadata` in `folder` with these further arguments.
pub fn metadata(folder: &Path, arguments: &[&str]) -> Result<Metadata> {
    let cargo = process::find("cargo", "for a cargo component")?;
    let command = process::command(&cargo, [&["metadata", "--format-version=1"], arguments].concat());
    let json = process::capture(&command.dir(folder).full_env(environment::base()), "cargo metadata")?;
    Ok(MetadataCommand::parse(String::from_utf8_lossy(&json))?)
}

/// The folders of the package and of all that it depends on by path, and the workspace's own files.
pub(super) fn inputs(root: &Path, recipe: &CargoRecipe) -> Result<Vec<PathBuf>> {
    let workspace = metadata(root, &["--no-deps"])?;
    let folder = |package: &cargo_metadata::Package| package.manifest_path.parent().map(PathBuf::from);
    // A glob, a version or another's crate is no member's name, and then every member counts.
    let named = recipe.packages();
    let is_member = |name: &&str| workspace.packages.iter().any(|package| package.name.as_str() == *name);
    let is_wanted = |name: &str| named.is_empty() || !named.iter().all(is_member) || named.contains(&name);
    let mut waiting: Vec<PathBuf> =
        workspace.packages.iter().filter(|package| is_wanted(&package.name)).filter_map(folder).collect();
    // `[patch]` swaps a registry's crate for a folder without showing in any list of dependencies.
    let top = Path::new(&workspace.workspace_root);
    let manifest: toml::Table = std::fs::read_to_string(top.join("Cargo.toml"))?.parse()?;
    let registries = manifest.get("patch").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::values);
    let patches = registries.filter_map(toml::Value::as_table).flat_map(toml::Table::values);
    waiting.extend(patches.filter_map(|patch| Some(top.join(patch.get("path")?.as_str()?))));

    let mut packages = workspace.packages.clone();
    let mut folders = BTreeSet::new();
    while let Some(next) = waiting.pop() {
        if !folders.insert(next.clone()) {
            continue;
        }
        if !packages.iter().any(|package| folder(package).as_ref() == Some(&next)) {
            packages.extend(metadata(&next, &["--no-deps"]).map(|outside| outside.packages).unwrap_or_default());
        }
        let needs = packages
            .iter()
            .filter(|package| folder(package).as_ref() == Some(&next))
            .flat_map(|package| &package.dependencies);
        let needs = needs.filter(|dependency| dependency.kind != DependencyKind::Development);
        waiting.extend(needs.filter_map(|dependency| dependency.path.clone().map(PathBuf::from)));
    }
    let own = ["Cargo.toml", "Cargo.lock"].map(|name| top.join(name));
    Ok(folders.into_iter().chain(own).filter(|path| path.exists()).collect())
}
