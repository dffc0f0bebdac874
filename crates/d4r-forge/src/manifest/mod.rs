//! `manifest.toml`, checked. [`raw`] holds what was written, and `check` turns that into the types here.

mod check;
mod check_component;
mod check_release;
mod check_source;
mod diagnostic;
mod extends;
pub(crate) mod glob;
pub mod license;
mod lists;
pub mod package;
pub mod raw;
pub mod release;
mod repin;
pub mod reserved;
mod template;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Debug as Described};

use anyhow::{Context, Result};
use d4r_patch::ObjectId;
use serde::Serialize;
use toml::Spanned;

pub use self::check::parse;
pub use self::raw::Limits;
pub use self::repin::{repin, repin_source};
pub use self::template::{Placeholder, Template};
use crate::system::digest::Sha256;
use crate::system::error::usage;

/// The manifest's file name.
pub const MANIFEST: &str = "manifest.toml";
/// The newest manifest format that this forge reads.
pub const FORMAT: i64 = 1;
/// The JSON Schema of [`raw`], for editors. A test keeps it current.
pub const SCHEMA: &str = include_str!("../../manifest.schema.json");

/// A project's sources, components and profiles. Every name in it refers to something that exists.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// The project's name.
    pub name: String,
    /// The project's version.
    pub version: String,
    /// The profile of a command without `--profile`.
    pub default_profile: Option<String>,
    /// The sources, by name.
    pub sources: BTreeMap<String, Source>,
    /// The components, by name. Their needs form no cycle.
    pub components: BTreeMap<String, Component>,
    /// The profiles, by name; never empty.
    pub profiles: BTreeMap<String, Profile>,
    /// The most that an upstream may hold.
    pub limits: Limits,
    /// Licences, and the checks before a release.
    pub release: release::Rules,
}

/// An upstream tree and our changes to it.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its name in the manifest.
    pub name: String,
    /// Exactly which upstream files.
    pub pin: Pin,
    /// The pin's tag, or the version in an archive's URL, if the manifest records it.
    pub tag: Option<String>,
    /// The glob of the tags or versions that it follows, if the manifest gives one.
    pub releases: Option<String>,
    /// Whether it follows pre-releases too.
    pub pre_releases: bool,
    /// The patch folders that apply before `patches`, in order.
    pub layers: Vec<String>,
    /// The patch folder, if not the default; the last of several.
    pub patches: Option<String>,
    /// The overlay folder, if not the default.
    pub overlay: Option<String>,
    /// The lines of context in the patches that the forge writes.
    pub context: u32,
}

impl Source {
    /// The name of the pinned release, as far as the manifest says: `tag`, `track-from` or a crate's version.
    pub fn tag(&self) -> Option<&str> {
        self.tag.as_deref().or(match &self.pin {
            Pin::Git(_) => None,
            Pin::Archive(pin) => {
                let from = pin.tracked.as_ref().and_then(|tracked| tracked.from.as_deref());
                from.filter(|from| from.parse::<ObjectId>().is_err())
            }
            Pin::Crate(pin) => Some(&pin.version),
        })
    }

    /// The pin for people: its tag, or else a commit's or an archive's short hash.
    pub fn label(&self) -> String {
        self.tag().map_or_else(|| self.pin.to_string(), str::to_owned)
    }

    /// Whether both are folders of one archive, and so move together.
    pub fn shares_archive(&self, other: &Self) -> bool {
        matches!((&self.pin, &other.pin), (Pin::Archive(a), Pin::Archive(b))
            if a.sha256 == b.sha256 && a.urls.iter().any(|url| b.urls.contains(url)))
    }
}

/// Exactly which upstream files a source starts from.
#[derive(Clone, Debug)]
pub enum Pin {
    /// A git commit.
    Git(GitPin),
    /// A tarball or a zip file.
    Archive(ArchivePin),
    /// A published crate.
    Crate(CratePin),
}

/// A git commit.
#[derive(Clone, Debug)]
pub struct GitPin {
    /// A URL, or a path relative to the manifest.
    pub url: String,
    /// The commit.
    pub rev: ObjectId,
    /// The branch that `audit` and `bump` follow; the remote's HEAD if `None`.
    pub track: Option<String>,
    /// Whether submodules are checked out.
    pub submodules: bool,
    /// Whether Git LFS pointers are replaced by their files.
    pub lfs: bool,
}

/// A tarball or a zip file.
#[derive(Clone, Debug)]
pub struct ArchivePin {
    /// Mirrors, in order of preference: URLs, or paths relative to the manifest.
    pub urls: Vec<String>,
    /// The archive's hash.
    pub sha256: Sha256,
    /// The folder in it that is the source's root.
    pub subdir: Option<String>,
    /// Files and folders to leave out, relative to the source's root.
    pub exclude: Vec<String>,
    /// The repository that it is made from.
    pub tracked: Option<Tracked>,
}

/// The repository that an archive is made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tracked {
    /// A URL, or a path relative to the manifest.
    pub url: String,
    /// The branch to follow; the remote's HEAD if `None`.
    pub branch: Option<String>,
    /// The tag or commit of the pinned archive.
    pub from: Option<String>,
}

/// A published crate.
#[derive(Clone, Debug)]
pub struct CratePin {
    /// The crate's name.
    pub name: String,
    /// Its exact version.
    pub version: String,
    /// The hash of its `.crate` file, as in `Cargo.lock`.
    pub sha256: Sha256,
    /// A registry from cargo's configuration, if not the default.
    pub registry: Option<String>,
}

impl Pin {
    /// The git repository that has the source's history.
    pub fn repository(&self) -> Option<&str> {
        match self {
            Self::Git(pin) => Some(&pin.url),
            Self::Archive(pin) => Some(&pin.tracked.as_ref()?.url),
            Self::Crate(_) => None,
        }
    }

    /// The branch to follow there.
    pub fn track(&self) -> &str {
        let branch = match self {
            Self::Git(pin) => pin.track.as_deref(),
            Self::Archive(pin) => pin.tracked.as_ref().and_then(|tracked| tracked.branch.as_deref()),
            Self::Crate(_) => None,
        };
        branch.unwrap_or("HEAD")
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git(pin) => write!(f, "{:.8}", pin.rev),
            Self::Archive(pin) => write!(f, "sha256 {:.8}", pin.sha256),
            Self::Crate(pin) => write!(f, "{} {}", pin.name, pin.version),
        }
    }
}

/// Something to build, and the files that it adds to a dist.
#[derive(Clone, Debug, Serialize)]
pub struct Component {
    /// Its name in the manifest.
    pub name: String,
    /// How it is built.
    pub recipe: Recipe,
    /// The prepared tree that it runs in; beside the manifest if `None`.
    pub source: Option<String>,
    /// Every source that it reads: `source`, and those of `{source:NAME}`.
    pub sources: BTreeSet<String>,
    /// Components that are built first: `needs`, and those of `{from:NAME}`.
    pub needs: BTreeSet<String>,
    /// The project's files and folders that it reads, or globs of them, if declared.
    pub inputs: Option<Vec<String>>,
    /// Programs that its commands start in turn.
    pub tools: Vec<String>,
    /// Variables to set.
    pub env: BTreeMap<String, Template>,
    /// Variables to take from the caller.
    pub pass_env: Vec<String>,
    /// The systems that it builds on; any if empty.
    pub hosts: Vec<String>,
    /// Paths in the dist, and the files or folders that go there.
    pub outputs: BTreeMap<String, Template>,
}

/// How a component is built.
#[derive(Clone, Debug, Serialize)]
pub enum Recipe {
    /// Argument lists, run in order.
    Command(Vec<Vec<Template>>),
    /// `cargo build`, made reproducible.
    Cargo(CargoRecipe),
    /// HIP C++ to one code object for each file and target.
    Hip(HipRecipe),
    /// Nothing runs; the outputs exist already.
    Files,
}

/// The keys of `kind = "cargo"`.
#[derive(Clone, Debug, Serialize)]
pub struct CargoRecipe {
    /// The package of a workspace.
    pub package: Option<String>,
    /// The target triple; the host if `None`.
    pub target: Option<String>,
    /// Cargo's profile.
    pub profile: String,
    /// More arguments for `cargo build`.
    pub args: Vec<Template>,
    /// More flags for rustc.
    pub rustflags: Vec<Template>,
}

impl CargoRecipe {
    /// The packages that it names, by its key or among its arguments; none if it may build any of the workspace.
    pub fn packages(&self) -> Vec<&str> {
        let words: Vec<&str> = self.args.iter().map(|word| word.0.as_str()).collect();
        let separate = words.windows(2).filter(|pair| ["--package", "-p"].contains(&pair[0])).map(|pair| pair[1]);
        let joined = words.iter().filter_map(|word| word.strip_prefix("--package=").or(word.strip_prefix("-p")));
        let named = self.package.as_deref().into_iter().chain(separate).chain(joined.filter(|name| !name.is_empty()));
        named.filter(|_| !words.contains(&"--workspace") && !words.contains(&"--all")).collect()
    }
}

/// The keys of `kind = "hip"`.
#[derive(Clone, Debug, Serialize)]
pub struct HipRecipe {
    /// A Clang with the AMDGPU target.
    pub compiler: String,
    /// The name of each code object, and its source file. A glob stands under itself.
    pub kernels: BTreeMap<String, String>,
    /// GPU targets, such as `gfx1201`.
    pub targets: Vec<String>,
    /// Header folders.
    pub include: Vec<String>,
    /// More compiler flags.
    pub flags: Vec<Template>,
    /// The folder in the dist; it holds `{target}`.
    pub folder: Template,
}

impl Component {
    /// Every text of the component that may hold placeholders.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let own: Vec<&Template> = match &self.recipe {
            Recipe::Command(run) => run.iter().flatten().collect(),
            Recipe::Cargo(cargo) => cargo.args.iter().chain(&cargo.rustflags).collect(),
            Recipe::Hip(hip) => hip.flags.iter().collect(),
            Recipe::Files => Vec::new(),
        };
        own.into_iter().chain(self.env.values()).chain(self.outputs.values())
    }
}

/// What goes into one dist.
#[derive(Clone, Debug)]
pub struct Profile {
    /// Its name in the manifest.
    pub name: String,
    /// The components whose outputs the dist holds.
    pub components: Vec<String>,
    /// The sources that those use, directly or through their needs.
    pub sources: BTreeSet<String>,
}

fn named<'a, T>(table: &'a BTreeMap<String, T>, kind: &str, name: &str) -> Result<&'a T> {
    table.get(name).with_context(|| {
        usage(format!("the manifest has no {kind} `{name}`")).suggest(name, table.keys().map(String::as_str))
    })
}

impl Manifest {
    /// The source that the user named.
    pub fn source(&self, name: &str) -> Result<&Source> {
        named(&self.sources, "source", name)
    }

    /// The profile that the user named, or else the default.
    pub fn profile(&self, name: Option<&str>) -> Result<&Profile> {
        let name = name.or(self.default_profile.as_deref()).with_context(|| {
            usage("the manifest has several profiles and no default")
                .hint("pass `--profile NAME`, or set `default-profile` under [project]")
        })?;
        named(&self.profiles, "profile", name)
    }

    /// The named components and all that they need, each after its needs.
    pub fn build_order<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Vec<&Component> {
        fn visit<'m>(manifest: &'m Manifest, name: &str, order: &mut Vec<&'m Component>) {
            if !order.iter().any(|done| done.name == name) {
                let component = &manifest.components[name];
                component.needs.iter().for_each(|need| visit(manifest, need, order));
                order.push(component);
            }
        }
        let mut order = Vec::new();
        names.into_iter().for_each(|name| visit(self, name, &mut order));
        order
    }
}
