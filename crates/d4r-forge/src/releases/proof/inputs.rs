//! How the recorded inputs of two dists differ.

use std::collections::{BTreeMap, BTreeSet};

use super::contents::Contents;
use crate::builds::layout::{self, DistRecord, PinRecord};

/// Each input's name and value, in the order in which they are reported.
type Inputs = Vec<(String, String)>;

fn pin(pin: &PinRecord) -> String {
    match pin {
        PinRecord::Crate { name, version, sha256 } => format!("{name} {version} sha256:{sha256}"),
        _ => pin.version(),
    }
}

fn pin_options(pin: &PinRecord) -> String {
    match pin {
        PinRecord::Git { submodules, lfs, .. } => format!("submodules {submodules}, lfs {lfs}"),
        PinRecord::Archive { subdir, exclude, .. } => format!("subdir {subdir:?}, exclude {exclude:?}"),
        PinRecord::Crate { .. } => "none".into(),
    }
}

fn recorded(record: &DistRecord) -> Inputs {
    let mut inputs = Inputs::new();
    let mut add = |name: String, value: &dyn ToString| inputs.push((name, value.to_string()));
    for source in &record.sources {
        let name = &source.name;
        add(format!("source {name}: pin"), &pin(&source.pin));
        add(format!("source {name}: options"), &pin_options(&source.pin));
        add(format!("source {name}: address"), &source.pin.origin());
        source
            .patches
            .iter()
            .for_each(|it| add(format!("source {name}: patch {}", it.file), &format!("{:.12}", it.sha256)));
        let order: Vec<&str> = source.patches.iter().map(|patch| patch.file.as_str()).collect();
        if !order.is_sorted() {
            add(format!("source {name}: order of patches"), &order.join(", "));
        }
        source
            .overlay
            .iter()
            .for_each(|it| add(format!("source {name}: overlay {}", it.file), &format!("{:.12}", it.sha256)));
        source.edits.iter().for_each(|edit| add(format!("source {name}: edit ({edit})"), &"present"));
    }
    for component in &record.components {
        let name = &component.name;
        component.tools.iter().for_each(|(tool, version)| add(format!("component {name}: tool {tool}"), version));
        add(format!("component {name}: recipe"), &format!("{:.12}", component.recipe));
        add(format!("component {name}: SOURCE_DATE_EPOCH"), &component.source_date_epoch);
    }
    let code: BTreeMap<_, _> = record.components.iter().flat_map(|component| &component.code).collect();
    code.into_iter().for_each(|(path, sha256)| add(format!("code {path}"), &format!("{sha256:.12}")));
    let own =
        [("name", &record.name), ("version", &record.version), ("profile", &record.profile), ("forge", &record.forge)];
    own.into_iter().for_each(|(name, value)| add(name.into(), value));
    record.dirty().iter().for_each(|reason| add(format!("dirty ({reason})"), &"present"));
    inputs
}

/// The versions of each crate in the dist's SBOM.
fn crates(contents: &Contents) -> Option<Inputs> {
    let sbom: serde_json::Value = serde_json::from_slice(contents.document(layout::SBOM)?).ok()?;
    let mut versions = BTreeMap::<&str, Vec<&str>>::new();
    for component in sbom["components"].as_array()? {
        if let Some((name, version)) =
            component["bom-ref"].as_str()?.strip_prefix("crate:").and_then(|it| it.split_once('@'))
        {
            versions.entry(name).or_default().push(version);
        }
    }
    Some(versions.into_iter().map(|(name, versions)| (format!("crate {name}"), versions.join(", "))).collect())
}

/// A line for each input that differs; `None` unless both dists have a record.
pub fn differences(a: &Contents, b: &Contents) -> Option<Vec<String>> {
    let (mut ours, mut theirs) = (recorded(&a.record().ok()?), recorded(&b.record().ok()?));
    if let Some((a, b)) = crates(a).zip(crates(b)) {
        ours.extend(a);
        theirs.extend(b);
    }
    let [first, second] = [&ours, &theirs].map(|inputs| BTreeMap::from_iter(inputs.iter().map(|(key, it)| (key, it))));
    let mut seen = BTreeSet::new();
    let names = ours.iter().chain(&theirs).map(|(name, _)| name).filter(|name| seen.insert(*name));
    let line = |name| match (first.get(name), second.get(name)) {
        (Some(a), Some(b)) => (a != b).then(|| format!("{name}: {a} -> {b}")),
        (Some(_), None) => Some(format!("{name}: only in A")),
        (None, _) => Some(format!("{name}: only in B")),
    };
    Some(names.filter_map(line).collect())
}
