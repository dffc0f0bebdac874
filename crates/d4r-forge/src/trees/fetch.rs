//! `fetch`: fills the caches, so that later commands work with `--offline`.

use anyhow::{Context, Result};

use crate::manifest::{Component, Recipe, Source};
use crate::project::Project;
use crate::series::Series;
use crate::series::patched::Patched;
use crate::sources::Snapshot;
use crate::sources::store::Discard;
use crate::system::{process, report};
use crate::trees::prepare::Plan;

/// Fetches a source's pin, submodules and large files. No tree is written.
pub fn source(project: &Project, source: &Source) -> Result<()> {
    let pinned = || Patched::new(project, Snapshot::of(project, &source.pin)?);
    let fetch = || {
        // A patch can move a submodule. One that does not apply is for `prepare` to report.
        let mut patched = pinned()?;
        let applied = patched.apply(project, source, &Series::load(project, source)?, &mut Discard).is_ok();
        Plan::around(project, &source.pin, if applied { patched } else { pinned()? })
    };
    fetch().with_context(|| format!("cannot get the source {}", source.name))?;
    report::step("cached", format_args!("{} at {}", source.name, source.pin));
    Ok(())
}

/// Has cargo fetch a cargo component's dependencies. Those of a source are known once it is prepared.
pub fn dependencies(project: &Project, component: &Component) -> Result<()> {
    let Recipe::Cargo(recipe) = &component.recipe else { return Ok(()) };
    let folder = component.source.as_ref().map_or_else(|| project.root.clone(), |source| project.tree(source));
    if !folder.join("Cargo.lock").exists() {
        let name = &component.name;
        report::warn(format_args!(
            "the crates of {name} are not fetched: there is no Cargo.lock in {}",
            project.show(&folder)
        ));
        return Ok(());
    }
    let target = recipe.target.iter().flat_map(|target| ["--target", target]);
    let cargo = process::find("cargo", "for a cargo component")?;
    let command = process::command(&cargo, ["fetch", "--locked"].into_iter().chain(target));
    process::capture(&command.dir(folder), "cargo fetch").map(drop)
}
