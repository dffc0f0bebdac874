//! An in-toto statement with a SLSA provenance predicate: which files were made, from what, and with which tools.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::sbom::uri;
use crate::builds::layout::{DistRecord, InputRecord, PinRecord, crate_url};
use crate::system::digest::Sha256;

fn file(name: &str, sha256: Sha256) -> Value {
    json!({"name": name, "digest": {"sha256": sha256}})
}

/// The statement about `subjects`, which are the release's files by name.
pub fn statement(record: &DistRecord, subjects: &BTreeMap<String, Sha256>) -> Value {
    let mut inputs = Vec::new();
    for source in &record.sources {
        let (name, origin) = (&source.name, uri(&source.pin.origin()));
        inputs.push(match &source.pin {
            PinRecord::Git { rev, .. } => json!({"name": name, "uri": origin, "digest": {"gitCommit": rev}}),
            PinRecord::Archive { sha256, .. } | PinRecord::Crate { sha256, .. } => {
                json!({"name": name, "uri": origin, "digest": {"sha256": sha256}})
            }
        });
        let ours = |kind, input: &InputRecord| file(&format!("{kind}/{name}/{}", input.file), input.sha256);
        inputs.extend(source.patches.iter().map(|patch| ours("patches", patch)));
        inputs.extend(source.overlay.iter().map(|overlay| ours("overlay", overlay)));
    }
    let code: BTreeMap<_, _> = record.components.iter().flat_map(|component| &component.code).collect();
    inputs.extend(code.into_iter().map(|(path, sha256)| file(path, *sha256)));
    let tools: BTreeMap<_, _> = record.components.iter().map(|component| (&component.name, &component.tools)).collect();
    let mut statement = json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": Vec::from_iter(subjects.iter().map(|(name, sha256)| file(name, *sha256))),
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {
            "buildDefinition": {
                "buildType": "urn:d4r-forge:dist:1",
                "externalParameters": {"name": record.name, "version": record.version, "profile": record.profile},
                "internalParameters": {"tools": tools},
                "resolvedDependencies": inputs,
            },
            "runDetails": {
                "builder": {"id": crate_url("d4r-forge", &record.forge)},
                "byproducts": [file(crate::builds::layout::RECORD, Sha256::of(record.to_bytes()))],
            },
        },
    });
    if !record.dirty().is_empty() {
        statement["predicate"]["buildDefinition"]["internalParameters"]["dirty"] = record.dirty().into();
    }
    statement
}
