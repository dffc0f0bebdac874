//! What vulnerability and licence scanners read in a release: versions, purls, CPEs, fixed CVEs, compilers' libraries.

use serde_json::{Value, json};

use crate::crates::Registry;
use crate::dist::{json, stack};
use crate::documents::{cargo_project, entry, validate_sbom};
use crate::fixture::{Sandbox, create};

const LICENSES: &str = "p/dist/all/THIRD-PARTY-LICENSES.txt";

fn sbom(sandbox: &Sandbox) -> Value {
    json(sandbox, "p/dist/all/sbom.cdx.json")
}

/// The source's version, purl and CPE, the last without its trailing wildcards.
fn names(sbom: &Value, source: &str) -> [String; 3] {
    let source = entry(&sbom["components"], "bom-ref", &format!("source:{source}"));
    ["version", "purl", "cpe"].map(|key| source[key].as_str().unwrap_or("none").trim_end_matches(":*").to_owned())
}

#[test]
fn a_source_is_named_as_it_states_or_else_by_its_tag_and_its_address() {
    let sandbox = Sandbox::new();
    let rev = sandbox.commit("up", &[("sub/a", "a")]);
    sandbox.sh(".", "tar cf up.tar --exclude .git up");
    let hash = sandbox.sha256("up.tar");
    sandbox.pin(&rev, &format!("[source.tar]\nurl = '../up.tar'\nsha256 = '{hash}'"));
    // From here on no address is used, as the cache has both.
    sandbox.forge("fetch").ok();
    let (git, tar) = (|url| format!("git = '{url}'\nrev = '{rev}'"), |url| format!("url = '{url}'\nsha256 = '{hash}'"));
    let cases = [
        (git("../up"), "", ["REV", "pkg:generic/s0@REV", "none"]),
        (git("git@github.com:Some/One.git"), "", ["REV", "pkg:github/some/one@REV", "none"]),
        (git("https://github.com/a/b"), "tag = 'v1.2'", ["1.2", "pkg:github/a/b@v1.2", "cpe:2.3:a:*:s2:1.2"]),
        (
            git("https://me:secret@example.org/b"),
            "tag = 'curl-8_5_0'\ncpe = 'cpe:2.3:a:haxx:curl'",
            [
                "8.5.0",
                "pkg:generic/s3@8.5.0?vcs_url=git%2Bhttps:%2F%2Fexample.org%2Fb%40REV",
                "cpe:2.3:a:haxx:curl:8.5.0",
            ],
        ),
        (
            tar("https://github.com/a/b/archive/rocm-7.2.0.tar"),
            "tag = 'rocm-7.2.0'\nsubdir = 'sub'",
            ["7.2.0", "pkg:github/a/b@rocm-7.2.0#sub", "cpe:2.3:a:*:s4:7.2.0"],
        ),
        (
            tar("https://example.org/z.tar"),
            "",
            ["sha256:HASH", "pkg:generic/s5?checksum=sha256:HASH&download_url=https:%2F%2Fexample.org%2Fz.tar", "none"],
        ),
        (
            tar("../up.tar"),
            "tag = 'v9'\nversion = '1.3+dfsg'\npurl = 'pkg:deb/debian/zlib?arch=source'",
            ["1.3+dfsg", "pkg:deb/debian/zlib@1.3%2Bdfsg?arch=source", r"cpe:2.3:a:*:s6:1.3\+dfsg"],
        ),
        (git("../up"), "purl = 'pkg:npm/b@3'\ncpe = 'cpe:/a:a:b:3'", ["REV", "pkg:npm/b@3", "cpe:/a:a:b:3"]),
        (
            tar("https://github.com/a/b/archive/rocm-7.2.0.tar"),
            "",
            ["7.2.0", "pkg:github/a/b@rocm-7.2.0", "cpe:2.3:a:*:s8:7.2.0"],
        ),
    ];
    let tables = cases.iter().enumerate().map(|(at, (pin, rest, _))| format!("[source.s{at}]\n{pin}\n{rest}\n"));
    sandbox.manifest(&String::from_iter(tables));
    sandbox.forge("dist --offline").ok();
    let sbom = sbom(&sandbox);
    validate_sbom(&sbom).unwrap();
    for (at, (.., expected)) in cases.iter().enumerate() {
        let expected = expected.map(|name| name.replace("REV", &rev).replace("HASH", &hash.to_string()));
        assert_eq!(names(&sbom, &format!("s{at}")), expected);
    }
    assert_eq!(
        entry(&entry(&sbom["components"], "name", "s2")["properties"], "name", "d4r-forge:commit")["value"],
        rev
    );
    assert!(sbom.get("vulnerabilities").is_none());

    for (wrong, why) in [("purl = 'zlib'", "`pkg:`"), ("cpe = 'cpe:2.3:a:b'", "a product"), ("version = ''", "empty")] {
        sandbox.pin(&rev, wrong);
        sandbox.forge("status").exits(2).says(&[wrong, why]);
    }
}

#[test]
fn a_crate_is_named_by_its_pin() {
    let sandbox = Sandbox::new();
    let registry = Registry::new(&sandbox);
    registry.pin("1.0.0+x", &registry.publish("1.0.0+x", "", false));
    registry.forge("dist").ok();
    let cpe = r"cpe:2.3:a:*:demo:1.0.0\+x:*:*:*:*:rust";
    assert_eq!(names(&sbom(&sandbox), "up"), ["1.0.0+x", "pkg:cargo/demo@1.0.0%2Bx", cpe]);
}

#[test]
fn a_stated_version_does_not_outlive_its_pin() {
    let sandbox = Sandbox::new();
    let keys = "version = '1.0'\npurl = 'pkg:deb/debian/up@1.0-3'\ncpe = 'cpe:2.3:a:we:up:1.0'\nreleases = 'v*'";
    sandbox.pin(&sandbox.commit("up", &[("a", "1")]), keys);
    sandbox.commit("up", &[("a", "2")]);
    sandbox.sh("up", "git tag v2.0");
    sandbox.forge("bump up v2.0").ok();
    sandbox.forge("dist").ok();
    assert_eq!(names(&sbom(&sandbox), "up"), ["2.0", "pkg:deb/debian/up@2.0", "cpe:2.3:a:we:up:2.0"]);
}

#[test]
fn a_patch_resolves_the_cves_that_it_names_outside_its_diff() {
    let sandbox = stack();
    let patch = |name: &str, message: &str| {
        let diff = create(&name.replace('.', ""), "CVE-2020-9999");
        sandbox.write(&format!("p/patches/up/{name}"), format!("{message}\n{diff}"));
    };
    patch("3-cve-2021-1000-2.patch", "");
    patch("4.patch", "Description: Mend it (CVE-2022-20000)\nBug-Debian: https://example.org/CVE-2021-1000\n");
    patch("5.patch", "Subject: After CVE-2020-1111\nCVE: CVE-2023-0001 CVE-2023-0002\n\nText.\nCVE: CVE-2023-0003\n");
    patch("6.patch", "Subject: Only a test of CVE-2020-2222\n\nCVE: none\n");
    patch("7.patch", "Subject: XCVE-2020-3333, CVE-2020-33\n");
    patch("9-Revert-CVE-2020-4444.patch", "Subject: Revert \"Fix CVE-2020-44445\"\n\nIt caused CVE-2022-20000.\n");
    sandbox.write("far.patch", format!("Subject: Far\n\nFixes CVE-2024-4000.\n\n{}", create("far", "")));
    sandbox.write("p/patches/up/8.ref", format!("url = '../far.patch'\nsha256 = '{}'", sandbox.sha256("far.patch")));
    sandbox.forge("dist").ok();
    let document = sbom(&sandbox);
    validate_sbom(&document).unwrap();
    let ids = |list: &Value| Vec::from_iter(list.as_array().into_iter().flatten().map(|it| it["id"].clone()));
    let all = ["2021-1000", "2022-20000", "2023-0001", "2023-0002", "2023-0003", "2024-4000"];
    assert_eq!(ids(&document["vulnerabilities"]), all.map(|number| format!("CVE-{number}")));
    let first = &document["vulnerabilities"][0];
    assert_eq!(first["affects"], json!([{"ref": "source:up"}]));
    let detail = "Fixed by 3-cve-2021-1000-2.patch, 4.patch";
    assert_eq!(first["analysis"], json!({"state": "resolved_with_pedigree", "detail": detail}));
    let patches = entry(&document["components"], "name", "up")["pedigree"]["patches"].as_array().unwrap();
    assert_eq!(Vec::from_iter(patches.iter().map(|it| ids(&it["resolves"]).len())), [0, 0, 1, 2, 3, 0, 0, 1, 1]);

    // A dirty dist has neither the fix nor the version that came after its build.
    patch("7.patch", "CVE: CVE-2025-5000\n");
    let (old, new) = (sandbox.sh("up", "git rev-parse HEAD"), sandbox.commit("up", &[("new", "")]));
    let manifest = sandbox.read("p/manifest.toml").replace(&format!("{old}\""), &format!("{new}\"\ntag = 'v2'"));
    sandbox.write("p/manifest.toml", manifest);
    sandbox.forge("dist --allow-dirty").ok();
    assert_eq!((ids(&sbom(&sandbox)["vulnerabilities"]).len(), &names(&sbom(&sandbox), "up")[0]), (all.len(), &old));
}

#[test]
fn a_cargo_component_brings_the_texts_of_rusts_library() {
    let sandbox = cargo_project("MIT");
    sandbox.forge("dist --offline").ok();
    let texts = sandbox.read(LICENSES);
    for part in ["Rust's standard library: MIT OR", "The Rust Project Developers", "Permission is hereby", "Unicode"] {
        assert!(texts.contains(part), "{part}");
    }
    assert!(!texts.contains("MinGW-w64's") && !texts.contains("<pre>") && !texts.contains("&#"));
}

#[test]
fn mingw_brings_the_texts_of_its_runtime() {
    let sandbox = Sandbox::new();
    sandbox.write("p/a.c", "int main(void) { return 0; }");
    sandbox.manifest(
        "[component.a]\nkind = 'command'\nrun = [['x86_64-w64-mingw32-gcc', 'a.c', '-o', '{out}/a.exe']]\n\
         outputs = { bin = '{out}' }",
    );
    assert!(!sandbox.forge("dist").ok().err.contains("no licence text"));
    let texts = sandbox.read(LICENSES);
    assert!(texts.contains("the mingw-w64 project") && texts.contains("GCC RUNTIME LIBRARY EXCEPTION"));
    assert!(!texts.contains("Rust's"));
}

#[test]
fn the_texts_are_those_of_the_components_own_toolchain_or_their_lack_is_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write_program("rust/bin/rustc", "echo \"$HOME/../rust\"");
    sandbox.manifest("[component.a]\nkind = 'command'\nrun = [['rustc']]\nenv.PATH = '{root}/../rust/bin'");
    sandbox.forge("dist").ok().says(&["no licence text in Rust's standard library"]);

    let quoting = |name| format!("<h3>📦 {name}</h3><details><code>TERMS</code><pre>\n&#34;Alike&#34;</pre></details>");
    sandbox
        .write("rust/share/doc/rust/COPYRIGHT-library.html", format!("<p>ISC</p>\n{}\n{}", quoting("a"), quoting("b")));
    sandbox.sh("rust/share/doc/rust", "mkdir licenses; echo Named > licenses/ISC.txt; echo Other > licenses/OFL.txt");
    sandbox.forge("dist").ok();
    let texts = sandbox.read(LICENSES);
    assert!(texts.contains("library, a/TERMS\nRust's standard library, b/TERMS\n"), "{texts}");
    assert!(texts.matches("\n\"Alike\"\n").count() == 1 && texts.contains("Named") && !texts.contains("Other"));
}
