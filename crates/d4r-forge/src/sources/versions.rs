//! The published versions of a crate, from the index entry that cargo has fetched.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use cargo_metadata::semver::{Version, VersionReq};
use serde::Deserialize;

use super::crates::{self, cargo_home};
use super::not_cached;
use crate::manifest::CratePin;
use crate::project::Project;
use crate::system::digest::Sha256;
use crate::system::error::{fail, usage};
use crate::system::{disk, report};

/// One line of a registry's index.
#[derive(Deserialize)]
struct Row {
    vers: Version,
    cksum: Sha256,
    #[serde(default)]
    yanked: bool,
}

/// The versions of the pinned crate.
pub struct Versions<'a> {
    pin: &'a CratePin,
    rows: BTreeMap<Version, Row>,
}

impl<'a> Versions<'a> {
    /// Has cargo refresh the crate's index entry, and reads it.
    pub fn fetch(project: &Project, pin: &'a CratePin) -> Result<Self> {
        let mut refreshed = Ok(());
        if !project.offline {
            report::step("fetching", format_args!("the versions of crate {}", pin.name));
            // Resolving may fail, say on a yanked dependency, well after the entry has arrived.
            refreshed = crates::as_dependency(project, pin, "generate-lockfile", "*");
        }
        let name = pin.name.to_ascii_lowercase();
        let entry = match name.len() {
            length @ (1 | 2) => format!("{length}/{name}"),
            3 => format!("3/{name:.1}/{name}"),
            _ => format!("{name:.2}/{:.2}/{name}", name.get(2..).unwrap_or_default()),
        };
        let fetched = disk::children(&cargo_home().context("cargo has no home folder")?.join("registry/index"))?;
        let local = crates::local_registries(project).into_iter().map(|registry| registry.join("index"));
        let mut files: Vec<_> =
            local.chain(fetched.iter().map(|index| index.join(".cache"))).map(|index| index.join(&entry)).collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.metadata().and_then(|found| found.modified()).ok()));
        // Cargo's copy has the index's own lines, with NULs and version numbers between them.
        let read = |file| -> Vec<Row> {
            let bytes = fs::read(file).unwrap_or_default();
            bytes.fields_with(|c| c == '\0' || c == '\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
        };
        // Several registries may have a crate of this name; the pinned hash tells which is meant.
        match files.iter().map(read).find(|rows| rows.iter().any(|row| row.cksum == pin.sha256)) {
            Some(rows) => Ok(Self { pin, rows: rows.into_iter().map(|row| (row.vers.clone(), row)).collect() }),
            None => {
                refreshed?;
                ensure!(!project.offline, not_cached(format_args!("the list of versions of {}", pin.name)));
                Err(fail(format!("no index that cargo holds lists the pinned {} {}", pin.name, pin.version)).into())
            }
        }
    }

    /// The versions after the pinned one that are not yanked, oldest first.
    pub fn newer(&self, with_pre_releases: bool) -> Result<Vec<CratePin>> {
        let pinned = Version::parse(&self.pin.version)?;
        let is_wanted = |row: &&Row| row.vers > pinned && !row.yanked && (with_pre_releases || row.vers.pre.is_empty());
        Ok(self.rows.values().filter(is_wanted).map(|row| self.pin_of(row)).collect())
    }

    fn pin_of(&self, row: &Row) -> CratePin {
        CratePin { version: row.vers.to_string(), sha256: row.cksum, ..self.pin.clone() }
    }

    /// The versions that `what` means, oldest first: one version, `A..B` (after A, up to B; either may be left out),
    /// or a requirement as in Cargo.toml. Yanked versions and pre-releases count only where they are named.
    pub fn select(&self, what: &str) -> Result<Vec<CratePin>> {
        let known = |text: &str| {
            let version =
                Version::parse(text.trim_start_matches('v')).ok().filter(|version| self.rows.contains_key(version));
            version.with_context(|| fail(format!("crate {} has no version {text}", self.pin.name)))
        };
        let is_release = |row: &Row| !row.yanked && row.vers.pre.is_empty();
        let wanted: Box<dyn Fn(&Row) -> bool> = if let Some((after, last)) = what.split_once("..") {
            let after = known(if after.is_empty() { &self.pin.version } else { after })?;
            let last = Some(last).filter(|last| !last.is_empty()).map(known).transpose()?;
            Box::new(move |row| {
                row.vers > after
                    && last
                        .as_ref()
                        .map_or(is_release(row), |last| row.vers == *last || row.vers < *last && is_release(row))
            })
        } else if Version::parse(what.trim_start_matches('v')).is_ok() {
            let version = known(what)?;
            Box::new(move |row| row.vers == version)
        } else {
            let requirement =
                VersionReq::parse(what).context(usage(format!("`{what}` is no version, range or path")))?;
            Box::new(move |row| !row.yanked && requirement.matches(&row.vers))
        };
        Ok(self.rows.values().filter(|row| wanted(row)).map(|row| self.pin_of(row)).collect())
    }
}
