//! What goes with a release: the record, the SBOM, the provenance, the licence texts and the source bundle.

use serde_json::{Value, json};

use crate::dist::{ZIP, json, stack};
use crate::fixture::Sandbox;

const GPL: &str = "                    GNU GENERAL PUBLIC LICENSE\n                       Version 3\n";
const BUNDLE: &str = "p/dist/demo-1.0-all-source.tar.gz";

/// Holds a document against CycloneDX's published schema, formats included.
pub fn validate_sbom(sbom: &Value) -> Result<(), String> {
    let folder = d4r_harness::tool("cyclonedx").join("schema");
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    let url = |name: &str| format!("http://cyclonedx.org/schema/{name}.SNAPSHOT.schema.json");
    for name in ["bom-1.5", "spdx", "jsf-0.82"] {
        let text = std::fs::read(folder.join(format!("{name}.SNAPSHOT.schema.json"))).unwrap();
        compiler.add_resource(&url(name), serde_json::from_slice(&text).unwrap()).unwrap();
    }
    let schema = compiler.compile(&url("bom-1.5"), &mut schemas).unwrap();
    schemas.validate(sbom, schema).map_err(|error| format!("{error:#}"))
}

pub fn entry<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|entry| entry[key] == value);
    found.unwrap_or_else(|| panic!("no {value} in {list:#}"))
}

#[test]
fn the_documents_name_each_pin_patch_overlay_file_and_tool() {
    let sandbox = stack();
    sandbox.write("lib/LICENSE", "The library's terms.\n");
    sandbox.sh(".", "tar -czf 'lib 1.tar.gz' lib");
    let (rev, archive) = (sandbox.sh("up", "git rev-parse HEAD"), sandbox.sha256("lib 1.tar.gz"));
    sandbox.declare(&format!("[source.lib]\nurl = '../lib 1.tar.gz'\nsha256 = '{archive}'\nlicense = 'MIT OR ISC'"));
    sandbox.forge("dist").ok().says(&["no licence text in source up"]);
    let (patch, overlay) = (sandbox.sha256("p/patches/up/0001-a.patch"), sandbox.sha256("p/overlay/up/run"));

    let record = json(&sandbox, "p/dist/all/dist.json");
    let up = entry(&record["sources"], "name", "up");
    assert_eq!(
        [&up["rev"], &up["patches"][0]["sha256"], &up["overlay"][0]["sha256"]],
        [&json!(rev), &json!(patch), &json!(overlay)]
    );
    assert_eq!(record["components"][0]["tools"]["cp"], sandbox.sh(".", "cp --version | head -n1"));
    assert_eq!(entry(&record["files"], "path", "bin/run")["component"], "copy");

    let mut sbom = json(&sandbox, "p/dist/demo-1.0-all.cdx.json");
    assert_eq!(sbom, json(&sandbox, "p/dist/all/sbom.cdx.json"));
    validate_sbom(&sbom).unwrap();
    let up = entry(&sbom["components"], "bom-ref", "source:up");
    assert_eq!((&up["version"], &up["pedigree"]["patches"][1]["diff"]["url"]), (&json!(rev), &json!("0002-b.patch")));
    assert_eq!(entry(&sbom["components"], "name", "lib")["hashes"][0]["content"], json!(archive));
    sbom["components"][0]["type"] = "nonsense".into();
    assert!(validate_sbom(&sbom).is_err());

    let statement = json(&sandbox, "p/dist/demo-1.0-all.intoto.json");
    assert_eq!(statement["_type"], "https://in-toto.io/Statement/v1");
    let zip = entry(&statement["subject"], "name", "demo-1.0-all.zip");
    assert_eq!(zip["digest"]["sha256"], json!(sandbox.sha256(&format!("p/{ZIP}"))));
    let inputs = &statement["predicate"]["buildDefinition"]["resolvedDependencies"];
    assert_eq!(entry(inputs, "name", "up")["digest"]["gitCommit"], rev);
    assert_eq!(entry(inputs, "name", "patches/up/0001-a.patch")["digest"]["sha256"], json!(patch));

    let licenses = sandbox.read("p/dist/all/THIRD-PARTY-LICENSES.txt");
    assert!(licenses.contains("source lib: MIT OR ISC") && licenses.contains("The library's terms."), "{licenses}");
    assert!(!sandbox.has(BUNDLE));
}

/// A workspace whose program `app` uses the crate `used`, from a vendored registry that also holds three others.
pub fn cargo_project(license: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let package =
        |name: &str, rest: &str| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n{rest}");
    let optional = "[dependencies]\noptional = { version = '1', optional = true }";
    for (name, rest) in [("used", optional), ("optional", ""), ("tested", ""), ("hosted", "")] {
        sandbox.write(&format!("p/vendor/{name}/Cargo.toml"), package(name, &format!("license = '{license}'\n{rest}")));
        sandbox.write(&format!("p/vendor/{name}/src/lib.rs"), "pub fn place() -> &'static str { file!() }");
        sandbox.write(&format!("p/vendor/{name}/LICENSE"), format!("The terms of {name}."));
        let checksums = json!({"files": {}, "package": "ab".repeat(32)});
        sandbox.write(&format!("p/vendor/{name}/.cargo-checksum.json"), checksums.to_string());
    }
    sandbox.write("p/.cargo/config.toml", "[source.crates-io]\nreplace-with = 'v'\n[source.v]\ndirectory = 'vendor'");
    sandbox.write("p/Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['app', 'other']\nexclude = ['vendor']");
    sandbox.write("p/app/Cargo.toml", package("app", "[dependencies]\nused = '1'\n[dev-dependencies]\ntested = '1'"));
    sandbox.write("p/app/src/main.rs", "fn main() { println!(\"{}\", used::place()); }");
    sandbox.write(
        "p/other/Cargo.toml",
        package("other", "[dependencies]\nused = { version = '1', features = ['optional'] }"),
    );
    sandbox.write("p/other/src/lib.rs", "");
    sandbox.manifest("[component.app]\nkind = 'cargo'\npackage = 'app'\noutputs = { app = '{artifacts}/app' }");
    sandbox.sh("p", "cargo generate-lockfile --offline");
    sandbox
}

#[test]
fn the_crates_are_those_that_the_build_uses() {
    let sandbox = cargo_project("LGPL-2.1-only");
    sandbox.forge("dist --offline").ok();
    let sbom = json(&sandbox, "p/dist/all/sbom.cdx.json");
    validate_sbom(&sbom).unwrap();
    let names: Vec<&Value> = sbom["components"].as_array().unwrap().iter().map(|each| &each["bom-ref"]).collect();
    assert_eq!(names, ["component:app", "crate:app@1.0.0", "crate:used@1.0.0"]);
    let used = entry(&sbom["components"], "purl", "pkg:cargo/used@1.0.0");
    assert_eq!(used["hashes"][0]["content"], "ab".repeat(32));
    assert_eq!(entry(&sbom["dependencies"], "ref", "crate:app@1.0.0")["dependsOn"], json!(["crate:used@1.0.0"]));
    let licenses = sandbox.read("p/dist/all/THIRD-PARTY-LICENSES.txt");
    assert!(licenses.contains("The terms of used.") && !licenses.contains("crate tested"), "{licenses}");
    let bundled = sandbox.sh(".", &format!("tar -tf {BUNDLE}"));
    for file in ["crates/used-1.0.0/src/lib.rs", "project/app/src/main.rs", "project/Cargo.lock"] {
        assert!(bundled.contains(file), "{bundled}");
    }
    let code = &json(&sandbox, "p/dist/all/dist.json")["components"][0]["code"];
    assert_eq!(code["app/src/main.rs"], json!(sandbox.sha256("p/app/src/main.rs")));
}

#[test]
fn a_source_under_the_gpl_brings_its_patched_tree() {
    let sandbox = stack();
    sandbox.write("p/overlay/up/COPYING", GPL);
    sandbox.sh("p", "ln -s a.txt overlay/up/link");
    sandbox.forge("build").ok();
    sandbox.write("p/build/src/up/product.o", "no source");
    sandbox.forge("dist").ok().says(&["the source of copy, under the GPL"]);
    validate_sbom(&json(&sandbox, "p/dist/all/sbom.cdx.json")).unwrap();
    sandbox.sh(".", &format!("tar -xf {BUNDLE}; rm p/build/src/up/product.o"));
    assert_eq!(sandbox.files("demo-1.0-all-source/sources/up"), sandbox.files("p/build/src/up"));
    assert!(sandbox.read("p/dist/demo-1.0-all.sha256").contains("-source.tar.gz"));
    // The bundle's project gives the same release.
    sandbox.sh(".", "mv demo-1.0-all-source/project q");
    sandbox.forge("-C ../q dist").ok();
    assert_eq!(sandbox.read("q/dist/demo-1.0-all.sha256"), sandbox.read("p/dist/demo-1.0-all.sha256"));

    let manifest = sandbox.read("p/manifest.toml");
    sandbox.declare("[[release.forbid]]\nwhat = 'secrets'\nnames = ['b.txt']");
    sandbox.forge("dist").exits(1).says(&["demo-1.0-all-source.tar.gz/sources/up/src/b.txt: forbidden"]);
    sandbox.declare("[release]\nbundle-exclude = ['sources/up/src/**']");
    sandbox.forge("dist").ok();
    sandbox.write("p/manifest.toml", format!("{manifest}license = 'MIT'"));
    sandbox.forge("dist").ok();
    assert!(!sandbox.has(BUNDLE));
}

#[test]
fn a_password_in_a_url_reaches_no_file_of_the_release() {
    let sandbox = stack();
    sandbox.forge("fetch").ok();
    let url = "\"http://me:hunter2@127.0.0.1:1/up\"\nlicense = 'GPL-2.0-only'";
    sandbox.write("p/manifest.toml", sandbox.read("p/manifest.toml").replace("\"../up\"", url));
    sandbox.forge("dist --offline").ok();
    let all = sandbox.sh("p/dist", "cat *.json; for file in *.tar.gz; do tar -xOf $file; done");
    assert!(all.contains("git = \"http://127.0.0.1:1/up\"") && !all.contains("hunter2"));
}
