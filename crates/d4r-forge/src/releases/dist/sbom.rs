//! The bill of materials, in CycloneDX 1.5. It has no time and no random serial number, so that it reproduces.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::crates::Crate;
use super::inventory::{Inventory, Upstream};
use crate::builds::layout::{DistRecord, InputRecord, PinRecord, SourceRecord, crate_url};
use crate::manifest::license::License;
use crate::project::Project;
use crate::system::digest::Sha256;

/// The document's bytes.
pub fn write(project: &Project, record: &DistRecord, inventory: &Inventory) -> Vec<u8> {
    let rules = &project.manifest.release;
    let (mut components, mut graph) = (Vec::new(), BTreeMap::<String, Vec<String>>::new());
    for built in &record.components {
        let files = record.files.iter().filter(|file| file.component == built.name);
        let files = files.map(|file| json!({"type": "file", "name": file.path, "hashes": hashes(file.sha256)}));
        let reference = format!("component:{}", built.name);
        components.push(json!({
            "type": "application", "bom-ref": reference, "name": built.name, "version": record.version,
            "licenses": licenses(rules.component_licenses.get(&built.name)), "components": Vec::from_iter(files),
        }));
        let needs = project.manifest.components.get(&built.name).into_iter().flat_map(|component| &component.needs);
        let needs = needs.filter(|need| record.components.iter().any(|other| other.name == **need));
        let uses = references("source", &built.sources).chain(references("component", needs));
        let crates = references("crate", inventory.roots.get(&built.name).into_iter().flatten());
        graph.insert(reference.clone(), uses.chain(crates).collect());
        graph.entry("project".into()).or_default().push(reference);
    }
    for source in &record.sources {
        components.push(upstream(source, &inventory.upstreams[&source.name]));
        graph.insert(format!("source:{}", source.name), Vec::new());
    }
    for (key, each) in &inventory.crates {
        components.push(library(key, each));
        graph.insert(format!("crate:{key}"), references("crate", &each.dependencies).collect());
    }
    let mut tools = BTreeSet::from([("d4r-forge", &record.forge)]);
    tools.extend(record.components.iter().flat_map(|built| &built.tools).map(|(name, version)| (&name[..], version)));
    let tools = tools.iter().map(|(name, version)| json!({"type": "application", "name": name, "version": version}));
    let mut document = json!({
        "bomFormat": "CycloneDX", "specVersion": "1.5", "version": 1,
        "metadata": {
            "tools": {"components": Vec::from_iter(tools)},
            "component": {
                "type": "application", "bom-ref": "project", "name": record.name, "version": record.version,
                "licenses": licenses(rules.license.as_ref()), "properties": [property("profile", &record.profile)],
            },
        },
        "components": components,
        "vulnerabilities": vulnerabilities(inventory),
        "dependencies": Vec::from_iter(graph.iter().map(|(from, to)| json!({"ref": from, "dependsOn": to}))),
    });
    drop_nulls(&mut document);
    document["serialNumber"] = serial_number(Sha256::of(document.to_string())).into();
    format!("{document:#}\n").into_bytes()
}

fn references<'a>(kind: &str, names: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = String> {
    names.into_iter().map(move |name| format!("{kind}:{name}"))
}

fn hashes(sha256: Sha256) -> Value {
    json!([{"alg": "SHA-256", "content": sha256}])
}

fn licenses(license: Option<&License>) -> Option<Value> {
    license.map(|license| json!([{"expression": license.expression}]))
}

fn property(name: &str, value: &str) -> Value {
    json!({"name": format!("d4r-forge:{name}"), "value": value})
}

/// A URL or a path, with what a URI reference cannot hold escaped. Git's `user@host:path` becomes an `ssh` URL.
pub fn uri(place: &str) -> String {
    let place = match place.split_once(':') {
        Some((host, path)) if host.contains('@') && !host.contains('/') => format!("ssh://{host}/{path}"),
        _ => place.replace('\\', "/"),
    };
    let escape = |byte: u8| match byte {
        b'!'..=b'~' if !b"\"<>^`{|}".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    place.bytes().map(escape).collect()
}

/// A source as we build it. Its pedigree holds the upstream as that was published, and our patches.
fn upstream(source: &SourceRecord, Upstream { license, identity, fixes, .. }: &Upstream) -> Value {
    let origin = uri(&source.pin.origin());
    let (name, link, sha256, commit) = match &source.pin {
        PinRecord::Git { rev, .. } => (&source.name, Some("vcs"), None, Some(rev)),
        PinRecord::Archive { sha256, .. } => (&source.name, Some("distribution"), Some(*sha256), None),
        PinRecord::Crate { name, sha256, .. } => (name, None, Some(*sha256), None),
    };
    let published = json!({
        "type": "library", "name": name, "version": identity.version, "hashes": sha256.map(hashes),
        "purl": identity.purl.to_string(), "cpe": identity.cpe.as_ref().map(ToString::to_string),
        "licenses": licenses(license.as_ref()),
        "externalReferences": link.map(|kind| json!([{"type": kind, "url": origin}])),
    });
    let patches = source.patches.iter().map(|patch| {
        let issue = |id: &String| json!({"type": "security", "id": id, "source": database(id)});
        let resolves = fixes.get(&patch.file).filter(|ids| !ids.is_empty());
        let resolves = resolves.map(|ids| Value::from_iter(ids.iter().map(issue)));
        json!({"type": "unofficial", "diff": {"url": uri(&patch.file)}, "resolves": resolves})
    });
    let listed = |kind, file: &InputRecord| property(kind, &format!("{}  {}", file.sha256, file.file));
    let properties = source.patches.iter().map(|patch| listed("patch", patch));
    let mut component = published.clone();
    component["bom-ref"] = format!("source:{}", source.name).into();
    let properties = properties.chain(source.overlay.iter().map(|file| listed("overlay", file)));
    component["properties"] = properties.chain(commit.map(|commit| property("commit", commit))).collect();
    component["pedigree"] = json!({"ancestors": [published], "patches": Vec::from_iter(patches)});
    component
}

fn database(cve: &str) -> Value {
    json!({"name": "NVD", "url": format!("https://nvd.nist.gov/vuln/detail/{cve}")})
}

/// The statements (VEX) by which a scanner drops what a patch has fixed. One source's fix says nothing of another.
fn vulnerabilities(inventory: &Inventory) -> Option<Vec<Value>> {
    let mut patches = BTreeMap::<(&String, &String), Vec<&str>>::new();
    for (name, upstream) in &inventory.upstreams {
        for (file, ids) in &upstream.fixes {
            ids.iter().for_each(|id| patches.entry((id, name)).or_default().push(file));
        }
    }
    let statement = |((id, name), files): ((&String, &String), Vec<&str>)| {
        json!({
            "id": id, "source": database(id), "affects": [{"ref": format!("source:{name}")}],
            "analysis": {"state": "resolved_with_pedigree", "detail": format!("Fixed by {}", files.join(", "))},
        })
    };
    Some(Vec::from_iter(patches.into_iter().map(statement))).filter(|statements| !statements.is_empty())
}

fn library(key: &str, each: &Crate) -> Value {
    let repository = each.origin.as_ref().and_then(|origin| origin.strip_prefix("git+"));
    json!({
        "type": "library", "bom-ref": format!("crate:{key}"), "name": each.name, "version": each.version,
        // A crate of ours may share its name with a stranger's in the registry.
        "purl": each.origin.as_ref().map(|_| crate_url(&each.name, &each.version)),
        "hashes": each.sha256.map(hashes), "licenses": licenses(each.license.as_ref()),
        "externalReferences": repository.map(|url| json!([{"type": "vcs", "url": uri(url)}])),
    })
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

/// A UUID that is named by the content. It is marked as version 5, the newest that every CycloneDX schema admits.
fn serial_number(hash: Sha256) -> String {
    let hex = hash.to_string();
    format!("urn:uuid:{}-{}-5{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..32])
}
