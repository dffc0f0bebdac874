//! The manifest as it is written, with the place of each value for error messages.
//!
//! The JSON Schema is made from this file, comments included. Its test compiles the file again with a bare value for
//! `Spanned` and the schema's derive for `Described`, which in the forge is `Debug`. So import nothing else of ours.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Described, Spanned};

/// A string and its place.
pub type Text = Spanned<String>;
/// A list of strings, each with its place.
pub type Texts = Spanned<Vec<Text>>;

/// A project for d4r-forge.
#[derive(Deserialize, Described)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The version of this file's format: 1.
    pub format: Option<i64>,
    /// The project's name and version.
    pub project: Project,
    /// Lists of strings, by name. `{list:NAME}` repeats a string for each item; `{each:NAME}` a command, or a key.
    #[serde(default)]
    pub lists: BTreeMap<Text, Vec<Text>>,
    /// Upstream trees, by name.
    #[serde(default)]
    pub source: BTreeMap<Text, Source>,
    /// Things to build, by name.
    #[serde(default)]
    pub component: BTreeMap<Text, Component>,
    /// Sets of components, by name. Each makes one dist.
    #[serde(default)]
    pub profile: BTreeMap<Text, Profile>,
    /// The most that an upstream may hold.
    #[serde(default)]
    pub limits: Limits,
    /// The checks before a release.
    #[serde(default)]
    pub release: Release,
}

/// `[project]`.
#[derive(Deserialize, Described)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Project {
    /// Starts the names of release archives.
    pub name: Text,
    /// Follows the name in release archives.
    pub version: Text,
    /// The profile of a command without `--profile`.
    pub default_profile: Option<Text>,
    /// The licence of the project's own files, as an SPDX expression.
    pub license: Option<Text>,
}

/// `[source.NAME]`: one of `git`, `url` and `crate`, with that kind's keys.
#[derive(Deserialize, Described)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Source {
    /// A git repository: a URL, or a path relative to the manifest.
    pub git: Option<Text>,
    /// The commit, as 40 hex digits.
    pub rev: Option<Text>,
    /// The branch that `audit` and `bump` follow. Default: the remote's HEAD.
    pub track: Option<Text>,
    /// Check out submodules. Default: true.
    pub submodules: Option<Spanned<bool>>,
    /// Replace Git LFS pointers by their files. Default: true.
    pub lfs: Option<Spanned<bool>>,
    /// An archive: a URL, a path relative to the manifest, or a list of mirrors.
    pub url: Option<Spanned<Mirrors>>,
    /// The hash of the archive or the `.crate` file, as 64 hex digits.
    pub sha256: Option<Text>,
    /// The folder of the archive that is the source's root.
    pub subdir: Option<Text>,
    /// Files and folders of the archive to leave out.
    pub exclude: Option<Texts>,
    /// For an archive: the git repository that it is made from, which `audit` follows.
    pub track_git: Option<Text>,
    /// For an archive: its tag or commit in `track-git`.
    pub track_from: Option<Text>,
    /// A published crate's name.
    #[serde(rename = "crate")]
    pub crate_name: Option<Text>,
    /// A crate's exact version. For another source, its version in the SBOM. Default: the one in `tag`.
    pub version: Option<Text>,
    /// A registry from cargo's configuration.
    pub registry: Option<Text>,
    /// The pin's tag, or the version in an archive's URL. It is a note: `rev` or `sha256` stays the pin.
    pub tag: Option<Text>,
    /// A glob of the tags or versions to follow, such as `v*`. Default: those that start as `tag` does.
    pub releases: Option<Text>,
    /// Follow release candidates, betas and the like too. Default: false.
    pub pre_releases: Option<bool>,
    /// The patch folder, or several that apply one after another. Default: `patches/NAME`, if it exists.
    pub patches: Option<Spanned<Mirrors>>,
    /// A folder of whole files to add. Default: `overlay/NAME`, if it exists.
    pub overlay: Option<Text>,
    /// Its licence, as an SPDX expression. Default: what its `Cargo.toml` or its licence files say.
    pub license: Option<Text>,
    /// Its package URL in the SBOM, such as `pkg:deb/debian/zlib`. The version is added if it has none.
    pub purl: Option<Text>,
    /// Its CPE in the SBOM, such as `cpe:2.3:a:zlib:zlib`. The version is added if it has none.
    pub cpe: Option<Text>,
    /// The lines of context in the patches that the forge writes. With 0, blob ids guard them. Default: 3.
    pub context: Option<u16>,
}

/// One place, or several to try in order.
#[derive(Deserialize, Described)]
#[serde(untagged, expecting = "expected a URL, a path or a list of them")]
pub enum Mirrors {
    /// One place.
    One(String),
    /// Several places.
    Many(Vec<String>),
}

impl Mirrors {
    /// The places, in order.
    pub fn list(&self) -> Vec<String> {
        match self {
            Self::One(url) => vec![url.clone()],
            Self::Many(urls) => urls.clone(),
        }
    }
}

/// `[component.NAME]`.
#[derive(Deserialize, Described)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Component {
    /// The component whose keys it takes, where it sets none of its own. In a list, `{inherited}` is that one's items.
    pub extends: Option<Text>,
    /// How it is built.
    #[serde(default)]
    pub kind: Kind,
    /// The prepared tree that it runs in. Default: beside the manifest.
    pub source: Option<Text>,
    /// Components to build first, or globs of their names.
    pub needs: Option<Texts>,
    /// The project's files and folders that it reads, or globs of them.
    pub inputs: Option<Texts>,
    /// Programs that its commands start in turn. They must exist, and their versions count.
    pub tools: Option<Texts>,
    /// Variables to set.
    #[serde(default)]
    pub env: BTreeMap<Text, Text>,
    /// Variables to take from the caller.
    pub pass_env: Option<Texts>,
    /// The systems that it builds on: `linux`, `windows`, `macos`. Default: any.
    pub hosts: Option<Texts>,
    /// Each path in the dist, and the file or folder that goes there. A glob's matches go into a folder.
    #[serde(default)]
    pub outputs: BTreeMap<Text, Text>,
    /// The symbols that a library must export, by its path in the dist.
    #[serde(default)]
    pub exports: BTreeMap<Text, Vec<Text>>,
    /// Its licence, as an SPDX expression, if that is not the project's or its source's.
    pub license: Option<Text>,
    /// command: argument lists, run in order without a shell.
    pub run: Option<Spanned<Vec<Texts>>>,
    /// cargo: the package of a workspace.
    pub package: Option<Text>,
    /// cargo: more packages, built by the same call, so that what they share is compiled once.
    pub packages: Option<Texts>,
    /// cargo: the target triple. Default: the host.
    pub target: Option<Text>,
    /// cargo: cargo's profile. Default: `release`.
    pub cargo_profile: Option<Text>,
    /// cargo: more arguments for `cargo build`.
    pub args: Option<Texts>,
    /// cargo: more flags for rustc.
    pub rustflags: Option<Texts>,
    /// hip: a Clang with the AMDGPU target. Default: `clang`.
    pub compiler: Option<Text>,
    /// hip: source files, or globs of them. `NAME.hip` gives `NAME.hsaco`.
    pub kernels: Option<Texts>,
    /// hip: GPU targets, such as `gfx1201`.
    pub targets: Option<Texts>,
    /// hip: header folders.
    pub include: Option<Texts>,
    /// hip: more compiler flags.
    pub flags: Option<Texts>,
    /// hip: the folder in the dist. Default: `kernels/{target}`.
    pub folder: Option<Text>,
}

/// How a component is built.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Described)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Argument lists.
    #[default]
    Command,
    /// `cargo build`, made reproducible.
    Cargo,
    /// HIP C++ to AMD GPU code objects.
    Hip,
    /// Files that exist already.
    Files,
}

/// `[profile.NAME]`.
#[derive(Deserialize, Described)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The profile whose components it has too.
    pub extends: Option<Text>,
    /// The components whose outputs the dist holds, or globs of their names.
    #[serde(default)]
    pub components: Vec<Text>,
}

/// The most that an upstream may hold. Past these, the forge refuses it.
#[derive(Clone, Copy, Deserialize, Described)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limits {
    /// Files, links and folders in one tree or archive.
    pub entries: u64,
    /// Bytes in one file.
    pub file_bytes: u64,
    /// Bytes in one download, and in all the files of one archive.
    pub total_bytes: u64,
    /// How many times its own size an archive may unpack to, once it is past 512 MiB.
    pub expansion: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { entries: 1_000_000, file_bytes: 2 << 30, total_bytes: 32 << 30, expansion: 200 }
    }
}

/// `[release]`. A glob without `/` matches a file's name in any folder, and all ignore case.
#[derive(Default, Deserialize, Described)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Release {
    /// What to do when a file holds a build path or the user's name. Default: `warn`.
    pub build_paths: Option<Severity>,
    /// Globs of files that may hold those.
    pub build_paths_except: Option<Texts>,
    /// Globs of the libraries that programs may import from outside the dist. Default: imports are not checked.
    pub system_libraries: Option<Texts>,
    /// Globs of files to leave out of the source bundle.
    pub bundle_exclude: Option<Texts>,
    /// What must not ship.
    #[serde(default)]
    pub forbid: Vec<Forbid>,
    /// The code objects that each GPU target must have.
    #[serde(default)]
    pub code_objects: Vec<CodeObjects>,
}

/// What a finding leads to.
#[derive(Clone, Copy, PartialEq, Deserialize, Described)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// There is no release.
    Deny,
    /// A warning.
    Warn,
    /// Nothing.
    Allow,
}

/// `[[release.forbid]]`: a file must match none of `names`, `sha256` and `content`.
#[derive(Deserialize, Described)]
#[serde(deny_unknown_fields)]
pub struct Forbid {
    /// What such a file is, for the message.
    pub what: Text,
    /// Globs, any of which gives it away.
    pub names: Option<Texts>,
    /// Hashes, any of which gives it away.
    pub sha256: Option<Texts>,
    /// Regular expressions over bytes, which give it away if all occur.
    pub content: Option<Texts>,
    /// Regular expressions over bytes, any of which cancels `content`.
    pub unless: Option<Texts>,
    /// Globs of files that the rule leaves alone.
    pub except: Option<Texts>,
}

/// `[[release.code-objects]]`.
#[derive(Deserialize, Described)]
#[serde(deny_unknown_fields)]
pub struct CodeObjects {
    /// GPU targets, such as `gfx1201`.
    pub targets: Texts,
    /// Globs below a target's folder. Each must match, and every target needs every match. Default: `*.hsaco`.
    pub kernels: Option<Texts>,
    /// A target's folder in the dist. Default: `kernels/{target}`.
    pub folder: Option<Text>,
    /// The profiles that this holds for. Default: all.
    pub profiles: Option<Texts>,
}
