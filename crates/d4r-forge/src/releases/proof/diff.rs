//! `diff`: why two dists differ, from cause to effect.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::contents::{Contents, Found};
use super::{explain, inputs};
use crate::builds::layout;

/// Files that differ whenever another file or an input does.
const DERIVED: [&str; 3] = [layout::RECORD, layout::SUMS, layout::SBOM];

fn is_same(a: Option<&Found>, b: Option<&Found>) -> bool {
    match (a, b) {
        (Some(Found::File { sha256: a, executable: x, .. }), Some(Found::File { sha256: b, executable: y, .. })) => {
            a == b && x.zip(*y).is_none_or(|(x, y)| x == y)
        }
        _ => false,
    }
}

/// The differences, as text for people; `None` if there are none.
pub fn diff(a: &Contents, b: &Contents) -> Result<Option<String>> {
    let all = a.files.keys().chain(b.files.keys()).map(String::as_str);
    let differing: BTreeSet<&str> = all.filter(|path| !is_same(a.files.get(*path), b.files.get(*path))).collect();
    if differing.is_empty() {
        return Ok(None);
    }
    let mut lines = vec![format!("A: {}", a.path.display()), format!("B: {}", b.path.display())];
    let inputs = inputs::differences(a, b);
    let (derived, primary): (BTreeSet<&str>, _) = differing.iter().partition(|path| DERIVED.contains(path));
    // With no other difference to account for them, the lists themselves need explaining.
    let is_explained = !primary.is_empty() || inputs.as_ref().is_some_and(|inputs| !inputs.is_empty());
    let (derived, primary) = if is_explained { (derived, primary) } else { (primary, derived) };
    match inputs {
        None => lines.push(format!("inputs: unknown, as a {} is missing or damaged", layout::RECORD)),
        Some(inputs) if inputs.is_empty() => lines.push("inputs: the same, as far as they are recorded".into()),
        Some(inputs) => {
            lines.extend(["inputs:".into()].into_iter().chain(inputs.iter().map(|line| format!("  {line}"))))
        }
    }

    let is_file = |contents: &Contents, path: &str| matches!(contents.files.get(path), Some(Found::File { .. }));
    let in_both: BTreeSet<&str> = primary.iter().copied().filter(|path| is_file(a, path) && is_file(b, path)).collect();
    let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
    let (ours, theirs) =
        (a.on_disk(&in_both, &scratch.path().join("a"))?, b.on_disk(&in_both, &scratch.path().join("b"))?);
    let record = a.record().ok();
    lines.push("files:".into());
    for path in primary {
        let owner = record.iter().flat_map(|record| &record.files).find(|file| file.path == path);
        let owner = owner.map(|file| format!(" (component {})", file.component)).unwrap_or_default();
        let mut details = Vec::new();
        let summary = match (a.files.get(path), b.files.get(path)) {
            (Some(_), None) => "only in A".into(),
            (None, _) => "only in B".into(),
            (Some(Found::Other(what)), _) => format!("{what} in A"),
            (_, Some(Found::Other(what))) => format!("{what} in B"),
            (Some(Found::File { sha256: x, executable, .. }), Some(Found::File { sha256: y, .. })) if x == y => {
                format!("executable only in {}", if *executable == Some(true) { "A" } else { "B" })
            }
            (Some(Found::File { size: x, .. }), Some(Found::File { size: y, .. })) => {
                details =
                    explain::explain(&ours[path], &theirs[path]).with_context(|| format!("cannot compare {path}"))?;
                if x == y { "differs".into() } else { format!("differs, {x} -> {y} bytes") }
            }
        };
        lines.push(format!("  {path}{owner}: {summary}"));
        lines.extend(details.iter().map(|line| format!("    {line}")));
    }
    if !derived.is_empty() {
        lines.push(format!("  and therefore {}", Vec::from_iter(derived).join(", ")));
    }
    Ok(Some(lines.join("\n")))
}
