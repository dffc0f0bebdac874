//! The checks before a release. All of them run, and one error lists all that they found.

mod code_objects;
mod content;
mod links;
mod traces;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, anyhow};
use bstr::ByteSlice;
use rayon::prelude::*;

use self::content::Scanner;
use super::pack::Member;
use crate::builds::layout::{self, DistRecord};
use crate::manifest::Profile;
use crate::manifest::raw::Severity;
use crate::project::Project;
use crate::system::error::fail;
use crate::system::{disk, report};

/// The checks of one profile.
pub struct Checks<'a> {
    project: &'a Project,
    profile: &'a Profile,
    /// If not, the files are only held against their record.
    declared: bool,
}

impl<'a> Checks<'a> {
    pub fn new(project: &'a Project, profile: &'a Profile, declared: bool) -> Self {
        Self { project, profile, declared }
    }

    /// Checks the dist in `folder`, whose files are `members`, and its source bundle.
    pub fn run(&self, folder: &Path, record: &DistRecord, members: &[Member], bundle: &[Member]) -> Result<()> {
        let rules = &self.project.manifest.release;
        check_names(folder, record)?;
        let forbid = if self.declared { &rules.forbid[..] } else { &[] };
        let wanted = self.declared && rules.build_paths != Severity::Allow;
        let traces = if wanted { traces::of_this_machine(self.project)? } else { Vec::new() };
        let scanner = Scanner::new(self.project, forbid, &traces);

        report::step("checking", format_args!("{}", self.project.show(folder)));
        let bar = report::byte_bar("checking".into(), Some(members.iter().chain(bundle).map(Member::size).sum()));
        let scans =
            members.par_iter().with_max_len(1).map(|member| scanner.scan(&member.path, bar.wrap_read(member.open(0)?)));
        let scans = scans.collect::<Result<Vec<_>>>()?;
        let recorded = record.hashes();
        let changed = members.iter().zip(&scans);
        let changed =
            changed.filter(|(member, scan)| recorded.get(&member.path).is_some_and(|hash| *hash != scan.sha256));
        refuse_altered(folder, changed.map(|(member, _)| format!("changed: {}", member.path)).collect())?;
        if !self.declared {
            return Ok(());
        }

        let (mut problems, mut leaks) = (case_twins(members), Vec::new());
        for scan in scans {
            problems.extend(scan.forbidden);
            leaks.extend(scan.leaks);
        }
        // Sources name their authors, so the bundle is held to the forbidden content alone.
        let (scanner, name) = (Scanner::new(self.project, forbid, &[]), format!("{}{}", record.stem(), super::BUNDLE));
        let scans = bundle
            .par_iter()
            .filter(|_| !forbid.is_empty())
            .map(|member| scanner.scan(&format!("{name}/{}", member.path), bar.wrap_read(member.open(0)?)));
        problems.extend(scans.collect::<Result<Vec<_>>>()?.into_iter().flat_map(|scan| scan.forbidden));
        problems.extend(links::check(rules, self.profile, folder, record)?);
        problems.extend(code_objects::check(rules, self.profile, folder, record)?);
        if rules.build_paths == Severity::Deny {
            problems.extend(leaks);
        } else if !leaks.is_empty() {
            report::warn(report::some_of(leaks, 10, "\n  "));
        }
        if problems.is_empty() {
            return Ok(());
        }
        let message =
            format!("{} cannot be released: {}", self.project.show(folder), report::count(problems.len(), "problem"));
        let failure = fail(message).hint("mend the component, or the rule under [release] in the manifest");
        Err(anyhow!(report::some_of(problems, 200, "\n")).context(failure))
    }
}

/// Fails unless the folder holds the recorded files and no others.
fn check_names(folder: &Path, record: &DistRecord) -> Result<()> {
    let files = disk::files_below(folder)?;
    let found: BTreeSet<String> = files.iter().map(|file| disk::relative(folder, file).to_str_lossy().into()).collect();
    let recorded: BTreeSet<String> = record.files.iter().map(|file| file.path.clone()).collect();
    let own = [layout::SUMS, layout::RECORD, layout::SBOM, layout::LICENSES];
    let extra = found.difference(&recorded).filter(|path| !own.contains(&path.as_str()));
    let missing = recorded.difference(&found).map(|path| format!("missing: {path}"));
    refuse_altered(folder, missing.chain(extra.map(|path| format!("extra: {path}"))).collect())
}

/// Even a dirty release must hold what its record says.
fn refuse_altered(folder: &Path, findings: Vec<String>) -> Result<()> {
    if findings.is_empty() {
        return Ok(());
    }
    let failure = fail(format!("{} was altered after its build", folder.display())).hint("run `d4r-forge build`");
    Err(anyhow!(report::some_of(findings, 20, "\n")).context(failure))
}

/// Files and folders that Windows and macOS would take for one.
fn case_twins(members: &[Member]) -> Vec<String> {
    let (mut seen, mut twins) = (BTreeMap::new(), BTreeSet::new());
    for Member { path, .. } in members {
        for prefix in path.match_indices('/').map(|(end, _)| &path[..end]).chain([path.as_str()]) {
            let first = *seen.entry(prefix.to_lowercase()).or_insert(prefix);
            if first != prefix {
                twins.insert(format!("{prefix}: differs from {first} only in case"));
                break;
            }
        }
    }
    twins.into_iter().collect()
}
