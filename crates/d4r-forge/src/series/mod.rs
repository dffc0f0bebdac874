//! A source's patch files and overlay files, read from the project.

pub mod audit;
pub mod drivers;
pub mod fit;
pub mod init;
mod layers;
pub mod markers;
pub mod patched;
pub mod refresh;
mod rewrite;
mod step;
pub mod walk;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use bstr::ByteSlice;
use d4r_patch::{File, Mode, TreePath};
use serde::{Deserialize, Serialize};

use self::layers::Layer;
pub use self::rewrite::{Draft, Keep, rewrite, rewrite_each};
use self::step::REFERENCE;
pub use self::step::Step;
use crate::manifest::{Pin, Source};
use crate::project::Project;
use crate::sources::limits;
use crate::system::digest::{Fingerprint, Sha256};
pub use crate::system::disk::read_file;
use crate::system::disk::{self, At};
use crate::system::error::{fail, usage};
use crate::system::report;

/// One file of a series.
#[derive(Clone)]
pub struct PatchFile {
    /// Its path below the patch folder.
    pub name: String,
    /// Its path as messages give it.
    pub shown: String,
    /// The `-pN` of the `series` file.
    pub strip: Option<usize>,
    /// The file.
    pub bytes: Vec<u8>,
}

/// All that a project changes in one source.
#[derive(Clone)]
pub struct Series {
    /// The patch folder, which need not exist. With several, it is the manifest's, and names count from there.
    pub folder: PathBuf,
    /// The patch files, in order.
    pub patches: Vec<PatchFile>,
    /// The overlay folder, which need not exist.
    pub overlay_folder: PathBuf,
    /// The overlay's files, by their paths in the tree.
    pub overlay: Vec<(TreePath, File)>,
    /// Files of the patch folder that are not applied.
    pub warnings: Vec<String>,
    layers: Vec<Layer>,
}

/// A source's patch folder and overlay folder.
pub fn folders(project: &Project, source: &Source) -> [PathBuf; 2] {
    [(&source.patches, "patches"), (&source.overlay, "overlay")].map(|(chosen, default)| match chosen {
        Some(folder) => project.root.join(folder),
        None => project.root.join(default).join(&source.name),
    })
}

/// All of a source's patch folders, and its overlay folder.
pub fn all_folders(project: &Project, source: &Source) -> Vec<PathBuf> {
    source.layers.iter().map(|layer| project.root.join(layer)).chain(folders(project, source)).collect()
}

impl Series {
    /// Reads the files. The patches are not parsed yet.
    pub fn load(project: &Project, source: &Source) -> Result<Self> {
        let [last, overlay_folder] = folders(project, source);
        let chosen = source.layers.iter().chain(&source.patches).map(|folder| ("patches", folder));
        for (key, folder) in chosen.chain(source.overlay.iter().map(|folder| ("overlay", folder))) {
            let (name, folder) = (&source.name, project.root.join(folder));
            if !folder.is_dir() {
                bail!(usage(format!("`{key}` of {name} names {}, which is not a folder", project.show(&folder))));
            }
        }
        let (folder, layers) = if source.layers.is_empty() {
            (last.clone(), vec![Layer::whole(last)])
        } else {
            let layers = source.layers.iter().chain(&source.patches).map(|folder| Layer::among(project, folder));
            (project.root.clone(), layers.collect())
        };
        let (mut patches, mut warnings) = (Vec::new(), Vec::new());
        for layer in &layers {
            layer.read(project, &mut patches, &mut warnings)?;
        }
        let overlay =
            read_overlay(project, &overlay_folder).with_context(|| format!("in {}", project.show(&overlay_folder)))?;
        Ok(Self { folder, patches, overlay_folder, overlay, warnings, layers })
    }

    /// Fails if the files are no longer these. A command that rewrites them asks just before it does.
    pub fn ensure_current(&self, project: &Project, source: &Source) -> Result<()> {
        let now = Self::load(project, source)?.inputs(source).fingerprint();
        let changes = now.changes_since(&self.inputs(source).fingerprint());
        let failure = fail(format!("the series of {} has changed meanwhile", source.name))
            .hint("nothing was written; run the command again");
        if changes.is_empty() { Ok(()) } else { Err(anyhow!(report::some_of(changes, 12, "\n")).context(failure)) }
    }

    /// Tells the user of the files that are not applied.
    pub fn warn(&self) {
        self.warnings.iter().for_each(report::warn);
    }

    /// All that decides the prepared tree.
    pub fn inputs(&self, source: &Source) -> Inputs {
        let strips: Vec<_> = self.patches.iter().filter_map(|patch| Some((&patch.name, patch.strip?))).collect();
        let modes = self.overlay.iter().filter(|(_, file)| file.mode != Mode::File);
        let modes: Vec<_> = modes.map(|(path, file)| (path.to_string(), file.mode.bits())).collect();
        Inputs {
            pin: crate::sources::identity(&source.pin),
            patches: self.patches.iter().map(|patch| (patch.name.clone(), Sha256::of(&patch.bytes))).collect(),
            overlay: self.overlay.iter().map(|(path, file)| (path.to_string(), Sha256::of(&file.content))).collect(),
            options: format!("{strips:?} {modes:?}"),
        }
    }
}

/// All that decides a prepared tree.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    pin: String,
    /// Each patch file's name and hash, in order.
    pub patches: Vec<(String, Sha256)>,
    /// Each overlay file's path and hash.
    pub overlay: Vec<(String, Sha256)>,
    /// The `-pN` of patches and the modes of overlay files.
    options: String,
}

impl Inputs {
    /// The same series on another pin.
    pub(crate) fn at(&self, pin: &Pin) -> Self {
        Self { pin: crate::sources::identity(pin), ..self.clone() }
    }

    /// The inputs of a tree that holds only part of the series, and so equals no project's.
    pub fn unfinished(self) -> Self {
        Self { pin: format!("{}Unfinished", self.pin), ..self }
    }

    /// The inputs of a tree that a bump has brought as far as the conflict of `step`.
    pub fn stopped_at(self, step: usize) -> Self {
        Self { pin: format!("{}Unfinished at {step}", self.pin), ..self }
    }

    /// The same, as facets that can be compared by name.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        fingerprint.set("the pin", &self.pin);
        fingerprint.set("a `-p` option or a file mode", &self.options);
        // A numbered series is in order by its names alone, so adding a patch to one changes only its own facet.
        if !self.patches.is_sorted() {
            fingerprint.set(
                "the order of the patches",
                Sha256::of(format!("{:?}", self.patches.iter().map(|(name, _)| name).collect::<Vec<_>>())),
            );
        }
        self.patches.iter().for_each(|(name, hash)| fingerprint.set(format!("patch {name}"), hash));
        self.overlay.iter().for_each(|(path, hash)| fingerprint.set(format!("overlay file {path}"), hash));
        fingerprint
    }
}

/// The files below a folder that need not exist.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    if folder.exists() { disk::files_below(folder) } else { Ok(Vec::new()) }
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    Ok(files_in(folder)?.iter().map(|file| disk::relative(folder, file).to_str_lossy().into()).collect())
}

fn read_overlay(project: &Project, folder: &Path) -> Result<Vec<(TreePath, File)>> {
    let mut files = Vec::new();
    for path in files_in(folder)? {
        let (size, limit) = (path.symlink_metadata().at("read", &path)?.len(), project.manifest.limits.file_bytes);
        limits::within(size, limit, format_args!("{} has more bytes", project.show(&path)), "file-bytes")?;
        files.push((TreePath::new(disk::relative(folder, &path))?, read_file(&path)?));
    }
    files.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(files)
}
