//! The source bundle: all that a component under the GPL, and each component that it needs, was built from.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use d4r_patch::Mode;

use super::inventory::Inventory;
use super::pack::{Body, Member};
use crate::builds::Assessor;
use crate::builds::layout::DistRecord;
use crate::manifest::license::License;
use crate::manifest::{Component, Pin};
use crate::project::{MANIFEST, Project};
use crate::series;
use crate::sources::without_credentials;
use crate::system::disk::{self, At};
use crate::system::report;

const README: &str = "\
This is the source of the parts of this release that are under the GPL, and of what they are built with.

  project/   manifest.toml, which has the build commands; the patches and overlays; the project's own files
  sources/   each upstream as it was built: the pinned files, with the patches and the overlay already applied
  crates/    the Rust crates that were compiled in
  outside/   files from outside the project's folder

`d4r-forge build` in project/ fetches the same upstreams and builds them. Without it, run a component's commands in its
folder of sources/.
";

fn is_gpl(project: &Project, inventory: &Inventory, component: &Component) -> bool {
    let rules = &project.manifest.release;
    let is_gpl = |license: Option<&License>| license.is_some_and(|license| license.is_gpl);
    match rules.component_licenses.get(&component.name) {
        Some(declared) => declared.is_gpl,
        None => {
            let mut sources = component.sources.iter().filter_map(|name| inventory.upstreams.get(name));
            is_gpl(rules.license.as_ref())
                || sources.any(|upstream| is_gpl(upstream.license.as_ref()))
                || inventory.crates_of(&component.name).any(|each| is_gpl(each.license.as_ref()))
        }
    }
}

#[derive(Default)]
struct Bundle(BTreeMap<String, Member>);

impl Bundle {
    /// Adds a file or a link, if it exists.
    fn add(&mut self, folder: &str, root: &Path, file: &Path, follow: bool) -> Result<()> {
        let found = if follow { disk::if_present(file.metadata()).at("inspect", file)? } else { disk::look(file)? };
        let Some(found) = found.filter(|found| !found.is_dir()) else { return Ok(()) };
        let name = String::from_utf8(disk::relative(root, file));
        let path = format!("{folder}/{}", name.with_context(|| format!("{} is not named in UTF-8", file.display()))?);
        let body = match found.is_symlink() {
            true => Body::Link(file.read_link().at("read", file)?),
            false => Body::File(file.to_owned(), found.len()),
        };
        self.0.insert(path.clone(), Member { path, executable: disk::is_executable(&found) == Some(true), body });
        Ok(())
    }

    /// Adds a file that the manifest leads to.
    fn add_own(&mut self, project: &Project, file: &Path, follow: bool) -> Result<()> {
        let file = disk::normalized(file);
        let shared = project.root.ancestors().find(|folder| file.starts_with(folder)).unwrap_or(Path::new(""));
        self.add(if shared == project.root { "project" } else { "outside" }, shared, &file, follow)
    }
}

/// The bundle's files in the order of their paths; none if no component is under the GPL.
pub fn members(project: &Project, record: &DistRecord, inventory: &Inventory) -> Result<Vec<Member>> {
    let manifest = &project.manifest;
    let built = record.components.iter().filter_map(|built| manifest.components.get(&built.name));
    let gpl: Vec<&String> = built.filter(|each| is_gpl(project, inventory, each)).map(|each| &each.name).collect();
    if gpl.is_empty() {
        return Ok(Vec::new());
    }
    report::step("bundling", format_args!("the source of {}, under the GPL", report::some_of(&gpl, 6, ", ")));
    let (mut bundle, assessor) = (Bundle::default(), Assessor::new(project));
    for component in manifest.build_order(gpl) {
        assessor.input_files(component)?.iter().try_for_each(|file| bundle.add_own(project, file, true))?;
        for (name, upstream) in inventory.upstreams.iter().filter(|(name, _)| component.sources.contains(*name)) {
            let folders = series::all_folders(project, &manifest.sources[name]);
            for folder in folders.iter().filter(|folder| folder.exists()) {
                disk::files_below(folder)?.iter().try_for_each(|file| bundle.add_own(project, file, false))?;
            }
            // The record's list leaves out what builds have put into the tree.
            let items = upstream.tree.items.iter().filter(|item| item.entry.mode != Mode::Gitlink);
            let edits = record.sources.iter().filter(|source| source.name == *name).flat_map(|source| &source.edits);
            let added = edits.filter_map(|edit| edit.strip_prefix("new file: ")).map(str::as_bytes);
            for path in items.map(|item| item.path.as_bytes()).chain(added) {
                bundle.add(&format!("sources/{name}"), &upstream.root, &disk::join(&upstream.root, path)?, false)?;
            }
        }
        for each in inventory.crates_of(&component.name).filter(|each| each.origin.is_some()) {
            let folder = format!("crates/{}-{}", each.name, each.version);
            for file in disk::files_below(&each.folder)? {
                let inside = disk::relative(&each.folder, &file);
                if !inside.starts_with(b".git/") && inside != b".cargo-ok" {
                    bundle.add(&folder, &each.folder, &file, false)?;
                }
            }
        }
    }
    let texts = [(format!("project/{MANIFEST}"), public_manifest(project)?), ("README.txt".into(), README.into())];
    bundle.0.extend(texts.map(|(path, bytes)| (path.clone(), Member::of_bytes(&path, bytes))));
    Ok(bundle.0.into_values().filter(|member| !manifest.release.bundle_exclude.matches(&member.path)).collect())
}

/// The manifest, without the passwords that its URLs may hold.
fn public_manifest(project: &Project) -> Result<Vec<u8>> {
    let path = project.root.join(MANIFEST);
    let urls = project.manifest.sources.values().flat_map(|source| match &source.pin {
        Pin::Git(pin) => std::slice::from_ref(&pin.url),
        Pin::Archive(pin) => &pin.urls,
        Pin::Crate(_) => &[],
    });
    Ok(urls.fold(std::fs::read(&path).at("read", &path)?, |text, url| text.replace(url, without_credentials(url))))
}
