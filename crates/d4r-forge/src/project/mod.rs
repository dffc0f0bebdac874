//! A manifest in its place: where things lie beside it, and the settings of this run.

pub mod cache;
pub mod hidden;
pub mod transaction;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use crate::manifest::MANIFEST;
use crate::manifest::{self, Manifest};
use crate::project::cache::{Cache, Remote};
use crate::system::disk::{self, At, Lock};
use crate::system::error::{fail, usage};
use crate::system::{report, runs};

/// The folders of `build/` that hold only what a build can make again.
pub const BUILD_OUTPUT: [&str; 6] = ["cargo", "logs", "out", "state", "tmp", "work"];

/// More such folders: components' own copies of what they need, results that stay here, and a read-only cache's spill.
pub const MORE_BUILD_OUTPUT: [&str; 3] = ["from", "results", "spill"];

/// All else in `build/` that is the forge's.
const BUILD_STATE: [&str; 8] = [".layout", ".lock", "hidden", "memory", "pending", "runs", "saved", "src"];

/// The names in `build/` that are the forge's. Any other may be the project's own.
pub fn own_build_names() -> impl Iterator<Item = &'static str> {
    BUILD_OUTPUT.into_iter().chain(MORE_BUILD_OUTPUT).chain(BUILD_STATE)
}

/// The list of the runs in the prepared tree at `tree`.
pub fn runs_in_tree(tree: &Path) -> PathBuf {
    hidden::counterpart(tree, "runs")
}

/// The project that a command works on.
#[derive(Clone)]
pub struct Project {
    /// The manifest's folder, absolute.
    pub root: PathBuf,
    /// The checked manifest.
    pub manifest: Manifest,
    /// The user's cache.
    pub cache: Cache,
    /// Whether the network is out of bounds. Sources given by a local path can still be read.
    pub offline: bool,
}

impl Project {
    /// Opens the nearest manifest at or above the absolute path `start`.
    pub fn find(start: &Path, cache: Cache, offline: bool) -> Result<Self> {
        let root = start.ancestors().find(|folder| is_root(folder)).with_context(|| {
            usage(format!("there is no {MANIFEST} in {} or above it", start.display()))
                .hint("`d4r-forge init` starts one, and `-C DIR` names another folder")
        })?;
        let path = root.join(MANIFEST);
        let manifest = manifest::parse(&std::fs::read(&path).at("read", &path)?)?;
        Ok(Self { root: root.to_owned(), manifest, cache: cache.with_spill_in(root.join("build/spill")), offline })
    }

    /// Keeps other runs out of `build/` and `dist/`. Fails if it had to finish an earlier run, which may have changed
    /// the manifest; [`Self::take`] goes on.
    pub fn lock(&self) -> Result<Lock> {
        let (lock, has_finished) = self.enter()?;
        ensure!(!has_finished, fail("an earlier run was cut short, and is now complete").hint("run the command again"));
        Ok(lock)
    }

    /// Keeps other runs out, finishes one that was cut short, and reads the manifest as it is then.
    pub fn take(self) -> Result<(Self, Lock)> {
        let (lock, _) = self.enter()?;
        Ok((Self::find(&self.root, self.cache, self.offline)?, lock))
    }

    /// Takes the lock, and says whether there was a transaction to finish.
    pub(crate) fn enter(&self) -> Result<(Lock, bool)> {
        self.check_build_folder()?;
        let lock = Lock::acquire(&self.build(".lock"), "this project")?;
        if disk::look(&self.build(".gitignore"))?.is_none() {
            let rules: String = own_build_names().chain([".gitignore"]).map(|name| format!("/{name}\n")).collect();
            disk::write(&self.build(".gitignore"), rules)?;
        }
        if !self.build(".layout").exists() {
            disk::write(&self.build(".layout"), "2\n")?;
        }
        runs::wait_for_all(&self.build("runs"))?;
        hidden::restore_all(self)?;
        let has_finished = transaction::finish(self)?;
        if has_finished {
            report::step("finished", "an earlier run that was cut short");
        }
        Ok((lock, has_finished))
    }

    /// Fails if the project has files of its own where the forge would remove them.
    fn check_build_folder(&self) -> Result<()> {
        // A CI service may restore cargo's folder alone, and `fetch` may fill the spill.
        let is_cargos =
            |folder: &PathBuf| folder.join("CACHEDIR.TAG").exists() || folder.join(".rustc_info.json").exists();
        let is_foreign = |name: &&str| match *name {
            "cargo" => !disk::children(&self.build(name)).is_ok_and(|folders| folders.iter().all(is_cargos)),
            _ => self.build(name).exists(),
        };
        // Release 0.1.0 left only the first of these marks, and had only its folders.
        let marked = [(".lock", &BUILD_OUTPUT[..]), (".layout", &["from", "hidden", "pending", "results", "runs"])];
        let unmarked = marked.into_iter().filter(|(mark, _)| !self.build(mark).exists());
        match unmarked.flat_map(|(_, names)| names.iter().copied()).find(is_foreign) {
            None => Ok(()),
            Some(name) => bail!(
                fail(format!("the forge needs build/{name}, and did not make what is there")).hint("move it elsewhere")
            ),
        }
    }

    /// The team's cache, unless it is out of bounds.
    pub fn team_cache(&self) -> Option<&Remote> {
        self.cache.remote().filter(|remote| !self.offline || remote.is_local())
    }

    /// The same, if this run pushes and that is still worth trying.
    pub fn push_target(&self) -> Option<&Remote> {
        self.team_cache().filter(|remote| self.cache.pushes() && remote.takes_uploads())
    }

    /// The list of the runs beside the manifest.
    pub fn runs(&self) -> PathBuf {
        self.build("runs/.project")
    }

    /// A path in `build/saved` that is not taken, for a person's files from `what`. The forge never removes it.
    pub fn place_to_save(&self, what: &str) -> PathBuf {
        let name = format!("{what}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
        let names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
        names.map(|name| self.build("saved").join(name)).find(|place| !place.exists()).expect("numbers do not run out")
    }

    /// Moves these files, which lie below `folder`, into a new place in `build/saved`, and says so.
    pub fn save_files(&self, what: &str, folder: &Path, files: &[PathBuf]) -> Result<()> {
        let (place, inside) =
            (self.place_to_save(what), files.iter().filter_map(|file| file.strip_prefix(folder).ok()));
        if !files.is_empty() {
            let (names, from) = (report::some_of(inside.clone().map(Path::display), 5, ", "), self.show(folder));
            report::warn(format_args!("saved from {from} in {}: {names}", self.show(&place)));
        }
        inside.into_iter().try_for_each(|path| disk::move_file(&folder.join(path), &place.join(path)))
    }

    /// A path below `build/`.
    pub fn build(&self, path: &str) -> PathBuf {
        self.root.join("build").join(path)
    }

    /// A source's prepared tree.
    pub fn tree(&self, source: &str) -> PathBuf {
        self.build("src").join(source)
    }

    /// A path below `dist/`.
    pub fn dist(&self, name: &str) -> PathBuf {
        self.root.join("dist").join(name)
    }

    /// `path` as messages give it: relative to the manifest where it lies below it.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(inside) => String::from_utf8_lossy(&disk::relative(Path::new(""), inside)).into_owned(),
            Err(_) => path.display().to_string(),
        }
    }
}

/// A manifest inside a prepared tree is the upstream's file, whatever it is for, and not the project's.
fn is_root(folder: &Path) -> bool {
    let prepared = |above: &Path| above.ends_with("build/src") && above.join("../..").join(MANIFEST).is_file();
    folder.join(MANIFEST).is_file() && !folder.ancestors().skip(1).any(prepared)
}
