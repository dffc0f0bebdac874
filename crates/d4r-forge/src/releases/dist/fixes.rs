//! The vulnerabilities that a source's patches resolve.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::Result;
use d4r_patch::Patch;
use regex::bytes::Regex;

use crate::builds::layout::{InputRecord, SourceRecord};
use crate::project::Project;
use crate::series::Series;
use crate::system::digest::Sha256;

/// The CVEs that each patch file names.
pub type Fixes = BTreeMap<String, BTreeSet<String>>;

/// Reads the patches that the source was built with. A dirty dist may lack some that the project has now.
pub fn of(project: &Project, built: &SourceRecord) -> Result<Fixes> {
    let Some(source) = project.manifest.sources.get(&built.name) else { return Ok(Fixes::new()) };
    let (mut series, mut fixes) = (Series::load(project, source)?, Fixes::new());
    series
        .patches
        .retain(|it| built.patches.contains(&InputRecord { file: it.name.clone(), sha256: Sha256::of(&it.bytes) }));
    for step in series.steps(project, source)? {
        let file = &series.patches[step.file].name;
        fixes.entry(file.clone()).or_default().extend(claims(file, &step.patch));
    }
    Ok(fixes)
}

/// What a patch says that it fixes. With a `CVE:` line, the message can mention others.
fn claims(file: &str, patch: &Patch) -> BTreeSet<String> {
    let lines = Vec::from_iter(patch.headers("CVE"));
    let texts = if lines.is_empty() { vec![file, &patch.subject, &patch.body] } else { vec![file] };
    // `git revert` quotes the subject of the fix that it takes out. A file's name may have only the start of its number.
    let quoted = patch.subject.strip_prefix("Revert \"").and_then(|rest| rest.rsplit_once('"'));
    let undone = Vec::from_iter(quoted.into_iter().flat_map(|(subject, _)| identifiers(subject)));
    let named = texts.into_iter().flat_map(identifiers).filter(|id| !undone.iter().any(|it| it.starts_with(id)));
    named.chain(lines.into_iter().flat_map(identifiers)).collect()
}

fn identifiers(text: &str) -> impl Iterator<Item = String> {
    static CVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)(?:\b|_)CVE[-_](\d{4})[-_](\d{4,})").expect("it is an expression"));
    CVE.captures_iter(text.as_bytes())
        .map(|found| format!("CVE-{}-{}", found[1].escape_ascii(), found[2].escape_ascii()))
}
