//! What the manifest says about releases, checked: licences, and the rules that a dist must pass.
//!
//! None of it is part of a component's recipe, so a change here rebuilds nothing.

use std::collections::BTreeMap;

use globset::GlobSet;
use regex::bytes::Regex;

use super::package::Package;
use super::raw::Severity;
use crate::manifest::license::License;
use crate::system::digest::Sha256;

/// `[release]`, and the keys of the other tables that only a release needs.
#[derive(Clone, Debug)]
pub struct Rules {
    /// The project's licence.
    pub license: Option<License>,
    /// The licences that sources declare.
    pub source_licenses: BTreeMap<String, License>,
    /// What each source states of itself, for scanners.
    pub packages: BTreeMap<String, Package>,
    /// The licences that components declare.
    pub component_licenses: BTreeMap<String, License>,
    /// For each component, its libraries and the symbols that they must export.
    pub exports: BTreeMap<String, BTreeMap<String, Vec<String>>>,
    /// What a build path or the user's name in a file leads to.
    pub build_paths: Severity,
    /// The files that may hold those.
    pub build_paths_except: Globs,
    /// What may be imported from outside the dist; anything if `None`.
    pub system_libraries: Option<Globs>,
    /// What stays out of the source bundle.
    pub bundle_exclude: Globs,
    /// What must not ship.
    pub forbid: Vec<Forbid>,
    /// What each GPU target must have.
    pub code_objects: Vec<CodeObjects>,
}

/// Patterns for `/`-separated paths.
#[derive(Clone, Debug)]
pub struct Globs {
    /// As they were written.
    pub patterns: Vec<String>,
    pub(super) set: GlobSet,
}

impl Globs {
    /// Whether any pattern matches.
    pub fn matches(&self, path: &str) -> bool {
        self.set.is_match(path)
    }

    /// The indices of the patterns that match.
    pub fn matching(&self, path: &str) -> Vec<usize> {
        self.set.matches(path)
    }
}

/// One kind of file that must not ship.
#[derive(Clone, Debug)]
pub struct Forbid {
    /// What such a file is.
    pub what: String,
    /// Names that give it away.
    pub names: Globs,
    /// Hashes that give it away.
    pub sha256: Vec<Sha256>,
    /// Patterns that give it away if all occur.
    pub content: Vec<Regex>,
    /// Patterns that cancel `content`.
    pub unless: Vec<Regex>,
    /// Files that the rule leaves alone.
    pub except: Globs,
}

/// GPU targets that must all have the same kernels.
#[derive(Clone, Debug)]
pub struct CodeObjects {
    /// Each target, and its folder in the dist with a final `/`.
    pub targets: BTreeMap<String, String>,
    /// The kernels' paths below those folders.
    pub kernels: Globs,
    /// The profiles that this holds for; all if empty.
    pub profiles: Vec<String>,
}
