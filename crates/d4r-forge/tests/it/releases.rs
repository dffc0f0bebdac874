//! Tags and versions: following them, `outdated`, and `audit --releases`.

use serde_json::{Value, json};

use crate::crates::Registry;
use crate::fixture::{Sandbox, TREE, edit, lines};
use crate::server::{Reply, Server};

/// Marks a packed repository as a partial clone, which is read through `git fetch`, as a remote is.
const AS_REMOTE: &str = "for pack in objects/pack/*.pack; do : > ${pack%pack}promisor; done";

/// `a.txt` with this line changed. The patch changes line 5.
pub fn changed(line: usize, text: &str) -> String {
    lines("a").replace(&format!("a{line}\n"), &format!("{text}\n"))
}

/// Commits these files upstream, and tags the commit.
pub fn release(sandbox: &Sandbox, tag: &str, files: &[(&str, &str)]) -> String {
    let id = sandbox.commit("up", files);
    sandbox.sh("up", &format!("git tag -am Release {tag}"));
    id
}

/// Each source's name, current, newest and newest good release.
fn standing(table: Value) -> Value {
    assert_eq!(table["format"], 1);
    let row = |row: &Value| json!([row["name"], row["current"], row["newest"], row["newest_good"]]);
    table["sources"].as_array().unwrap().iter().map(row).collect()
}

/// The series takes v1.2 and v1.9, and conflicts with v1.10 and v2.0-rc1.
fn tagged() -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::new();
    let texts = [lines("a"), changed(15, "x"), changed(15, "y"), changed(5, "theirs"), changed(5, "again")];
    let tags = ["v1.0", "v1.2", "v1.9", "v1.10", "v2.0-rc1"].into_iter().zip(texts);
    let ids = tags.map(|(tag, text)| release(&sandbox, tag, &[("a.txt", &text)])).collect();
    sandbox.sh("up", "git tag vendor-2099; git tag nightly");
    sandbox.forge("init --git ../up --rev v1.0").ok();
    sandbox.write("p/patches/up/1.patch", edit("a.txt", "a", 5, "five"));
    (sandbox, ids)
}

#[test]
fn outdated_orders_tags_as_versions_and_changes_nothing() {
    let (sandbox, ids) = tagged();
    let outdated = || standing(sandbox.forge("outdated --format json").ok().json());
    let before = sandbox.files("p");
    assert_eq!(outdated(), json!([["up", "v1.0", "v1.10", "v1.9"]]));
    sandbox
        .forge("outdated up")
        .ok()
        .prints(&[&format!("up v1.0 v1.10 v1.9 patches/up/1.patch conflicts since {:.8}", ids[3])]);
    sandbox.forge("outdated --format markdown").ok().prints(&["| up | v1.0 | v1.10 | v1.9 |"]);
    assert_eq!(sandbox.files("p"), before);

    sandbox.pin(&ids[0], "releases = 'v*'\npre-releases = true");
    assert_eq!(outdated(), json!([["up", "v1.0", "v2.0-rc1", "v1.9"]]));
    sandbox.pin(&ids[2], "releases = 'v*'");
    assert_eq!(outdated(), json!([["up", "v1.9", "v1.10", "v1.9"]]));
    sandbox.pin(&ids[1], "releases = 'v1.[0-2]'");
    assert_eq!(outdated(), json!([["up", "v1.2", "v1.2", "v1.2"]]));
    // A pin that was moved by hand, past its tag, never goes back.
    sandbox.sh("up", "git tag -m Old v1.1 v1.0^{}; git tag -d v1.9");
    sandbox.pin(&ids[2], "tag = 'v1.0'");
    assert_eq!(outdated(), json!([["up", "v1.0", "v1.10", "v1.0"]]));
    sandbox.sh("up", &format!("git tag v1.9 {}", ids[2]));
    assert_eq!(outdated(), json!([["up", "v1.9", "v1.10", "v1.9"]]));
    // A pin between releases goes on only to those that hold it.
    sandbox.sh("up", "git tag -d v1.2; git tag v1.5 v1.0^{}");
    sandbox.pin(&ids[1], &format!("releases = 'v*'\n[source.plain]\ngit = '../up'\nrev = '{}'", ids[0]));
    sandbox.declare(&format!("[source.gone]\ngit = '../gone'\nrev = '{}'\nreleases = 'v*'", ids[0]));
    let table = sandbox.forge("outdated --format json").exits(1).says(&["no answer for gone"]).json();
    assert_eq!(
        standing(table),
        json!([["gone", null, null, null], ["plain", null, null, null], ["up", null, "v1.10", "v1.9"]])
    );
    sandbox.forge("outdated ap").exits(2);
}

#[test]
fn a_pin_goes_on_past_other_branches_and_never_back() {
    let sandbox = Sandbox::new();
    let tag = |name: &str| release(&sandbox, name, &[("v", name)]);
    // Upstream once numbered by year.
    let (_, first) = (tag("v2019.1"), tag("v1.0"));
    sandbox.sh("up", "git checkout -qb stable");
    let (on_stable, _) = (tag("build-512"), tag("v1.0.1"));
    sandbox.sh("up", "git checkout -q main");
    let (on_main, _) = (sandbox.commit("up", &[("v", "next")]), tag("v2.0"));
    sandbox.sh("up", "git tag v9 HEAD:v");
    sandbox.sh(".", &format!("git clone -q --mirror --no-local up far; cd far; {AS_REMOTE}"));

    for url in ["../up", "../far"] {
        for (pin, tag, newer) in [
            (&first, "tag = 'v1.0'", "v1.0.1 v2.0"),
            (&on_stable, "", "v1.0.1 v2.0"),
            (&on_stable, "tag = 'build-512'", "v1.0.1 v2.0"),
            (&on_main, "", "v2.0"),
        ] {
            sandbox.manifest(&format!("[source.up]\ngit = '{url}'\nrev = '{pin}'\nreleases = 'v*'\n{tag}"));
            let audit = sandbox.forge("audit --releases --format json").ok().json();
            let ids = sandbox.sh("up", &format!("for tag in {newer}; do git rev-parse $tag^{{}}; done"));
            assert_eq!(audit["sources"][0]["revisions"], json!(Vec::from_iter(ids.lines())), "{url} {tag} {newer}");
        }
    }
}

#[test]
fn update_leaves_a_pin_that_upstream_has_rewritten_away() {
    for is_remote in [false, true] {
        let sandbox = Sandbox::new();
        release(&sandbox, "v1.0", &[("v", "0")]);
        sandbox.pin(&release(&sandbox, "v1.1", &[("v", "1")]), "tag = 'v1.1'");
        sandbox.forge("prepare").ok();
        sandbox.sh("up", "git commit -q --amend -m Again; git tag -f v1.1");
        release(&sandbox, "v1.2", &[("v", "2")]);
        sandbox.sh("up", "git reflog expire --expire=now --all; git gc -q --prune=now");
        if is_remote {
            sandbox.sh("up/.git", AS_REMOTE);
        }
        sandbox.forge("update").ok().prints(&["Update up to v1.2", "the tag v1.1 has moved"]);
    }
}

#[test]
fn a_glob_that_matches_nothing_is_reported_and_a_stem_asks_for_no_pre_releases() {
    let sandbox = Sandbox::new();
    let ids = ["test-kit-1.0", "test-kit-1.1", "test-kit-2.0-rc1"].map(|tag| release(&sandbox, tag, &[("v", tag)]));
    sandbox.pin(&ids[0], "releases = 'v*'");
    sandbox.forge("outdated").ok().says(&["no tag matches `v*`", "test-kit-1.1"]);
    sandbox.pin(&ids[0], "tag = 'test-kit-1.0'");
    let run = sandbox.forge("outdated --format json").ok();
    assert_eq!(standing(run.json()), json!([["up", "test-kit-1.0", "test-kit-1.1", "test-kit-1.1"]]));
    assert!(!run.err.contains("warning"), "{run:?}");
}

#[test]
fn an_archive_passes_over_unusable_files_and_finds_its_version_among_tags() {
    let sandbox = Sandbox::new();
    let ids = ["1.0", "1.1", "1.2", "1.3"].map(|version| {
        let id = release(&sandbox, &format!("v{version}"), &[("a.txt", &lines("a")), ("v", version)]);
        sandbox.sh("up", &format!("git archive --prefix=top/ -o ../up-{version}.tar.gz HEAD"));
        id
    });
    sandbox.sh(".", "cp up-1.3.tar.gz up-1.3.doc.tar.gz; echo '<html>' > up-1.3.tar.gz; truncate -s 99 up-1.2.tar.gz");
    sandbox.forge("init --archive ../up-1.0.tar.gz").ok();
    let outdated = || standing(sandbox.forge("outdated --format json").ok().json());
    assert_eq!(outdated(), json!([["up", "1.0", "1.3", "1.1"]]));

    sandbox.declare("track-git = '../up'");
    assert_eq!(outdated(), json!([["up", "v1.0", "v1.3", "v1.1"]]));
    assert_eq!(sandbox.forge("bisect --format json -- grep -q 1.[01] v").ok().json()["first_bad"], ids[2]);
    sandbox.forge("update --dry-run").ok().prints(&["v1.0 to v1.1", "1 commit", "v1.2 has no usable archive"]);
    sandbox.declare("track-from = 'v1.0'");
    sandbox.forge("bump up 1.1").ok();
    assert!(sandbox.read("p/manifest.toml").contains("track-from = \"v1.1\""));
}

#[test]
fn bump_keeps_the_tag_beside_the_pin_and_a_moved_tag_is_reported() {
    let (sandbox, ids) = tagged();
    let pin = || sandbox.sh("p", "grep -E '^(rev|tag) ' manifest.toml | cut -d'\"' -f2 | xargs");
    assert_eq!(pin(), format!("{} v1.0", ids[0]));
    sandbox.forge("bump up v1.2").ok();
    assert_eq!(pin(), format!("{} v1.2", ids[1]));

    sandbox.sh("up", "git tag -f v1.2 v1.9^{}");
    let moved = format!("the tag v1.2 has moved from the pin {:.8} to {:.8}", ids[1], ids[2]);
    ["status", "outdated", "update --dry-run"].iter().for_each(|it| drop(sandbox.forge(it).ok().prints(&[&moved])));
    ["fetch", "audit --against v1.9"].iter().for_each(|it| drop(sandbox.forge(it).ok().says(&[&moved])));
    assert!(sandbox.read(&format!("{TREE}/a.txt")).contains("x\n"));

    sandbox.forge(&format!("bump up {}", ids[1])).ok();
    sandbox.sh("up", "git tag -d v1.2 v1.9");
    sandbox.forge(&format!("bump up {}", ids[2])).ok().says(&["the tag v1.2 is gone"]);
    assert_eq!(pin(), ids[2]);
}

#[test]
fn a_bare_bump_says_when_it_leaves_a_tag_for_the_tip_of_a_branch() {
    let sandbox = Sandbox::with_stack();
    sandbox.sh("up", "git tag v1.0");
    sandbox.declare("tag = 'v1.0'");
    sandbox.commit("up", &[("new", "1")]);
    sandbox.sh("up", "git tag v1.1");
    assert!(!sandbox.forge("bump --dry-run").ok().err.contains("warning"));
    let tip = sandbox.commit("up", &[("new", "2")]);
    assert!(!sandbox.forge("bump up main --dry-run").ok().err.contains("warning"));
    sandbox.forge("--quiet bump").ok().says(&["from v1.0 to the tip of HEAD", "`releases = \"v[0-9]*\"`"]);
    assert!(sandbox.read("p/manifest.toml").contains(&tip));
    sandbox.forge("undo").ok();
    sandbox.declare("releases = 'v[0-9]*'");
    assert!(!sandbox.forge("bump").ok().err.contains("warning"));
    assert!(sandbox.read("p/manifest.toml").contains("v1.1"));
}

#[test]
fn audit_can_look_at_releases_alone() {
    let (sandbox, ids) = tagged();
    sandbox.commit("up", &[("b.txt", "no release\n")]);
    let audit = &sandbox.forge("audit --releases --format json").exits(1).json()["sources"][0];
    assert_eq!(audit["revisions"], json!(ids[1..4]));
    assert_eq!(audit["patches"][0]["status"], json!(["merges", "merges", "conflict"]));
    sandbox.forge("audit --releases").exits(1).prints(&["3 revisions, v1.2 to v1.10", "whole series: v1.9"]);
    sandbox.forge("audit --releases --against main").exits(2);
}

#[test]
fn archives_follow_the_index_page_beside_them() {
    let sandbox = Sandbox::new();
    for (name, text) in [("1.0.tar.gz", lines("a")), ("1.9.tar.xz", changed(15, "x")), ("1.10.tar.gz", changed(5, "x"))]
    {
        sandbox.write("lib/a.txt", text);
        sandbox.write("lib/NEWS", format!("Version {name}\n"));
        sandbox.sh(".", &format!("tar caf lib-{name} lib"));
    }
    let folder = sandbox.path("");
    let names = ["lib-1.0.tar.gz", "/dl/lib-1.9.tar.xz", "lib-1.10.tar.gz", "lib-2.0-rc1.tar.gz", "lib-doc-3.tar.gz"];
    let server = Server::start(move |request| match &request.path["/dl/".len()..] {
        "" => Reply::Body(names.map(|name| format!("<a href=\"{name}\">x</a>")).concat().into()),
        name => std::fs::read(folder.join(name)).map_or(Reply::Status(404), Reply::Body),
    });
    sandbox.forge(&format!("init --archive {}/dl/lib-1.0.tar.gz --source up", server.url)).ok();
    sandbox.write("p/patches/up/1.patch", edit("a.txt", "a", 5, "five"));

    assert_eq!(standing(sandbox.forge("outdated --format json").ok().json()), json!([["up", "1.0", "1.10", "1.9"]]));
    sandbox.forge("audit --releases").exits(1).prints(&["whole series: 1.9"]);
    sandbox.forge("update").ok().prints(&["up: 1.0 to 1.9", "No component builds it", "New in NEWS:\n\n Version 1.9"]);
    let pin = format!("lib-1.9.tar.xz\"\nsha256 = \"{}\"\ntag = \"1.9\"", sandbox.sha256("lib-1.9.tar.xz"));
    assert!(sandbox.read("p/manifest.toml").contains(&pin));
    sandbox.forge("outdated --offline").exits(1).says(&["--offline"]);
}

#[test]
fn sources_that_share_an_archive_move_together() {
    let sandbox = Sandbox::new();
    for (version, line) in [("1.0", 10), ("1.1", 12), ("1.2", 14), ("1.3", 5), ("1.4", 16)] {
        release(&sandbox, &format!("all-{version}"), &[("b/a.txt", &changed(line, version)), ("a/v", version)]);
        sandbox.sh("up", &format!("git archive --prefix=top/ -o ../all-{version}.tar HEAD"));
    }
    // The newest tag has no archive yet.
    sandbox.remove("all-1.4.tar");
    let archive = format!("url = '../all-1.0.tar'\nsha256 = '{}'", sandbox.sha256("all-1.0.tar"));
    let tracked = "track-git = '../up'\ntrack-from = 'all-1.0'";
    sandbox.manifest(&format!("[source.a]\n{archive}\nsubdir = 'a'\n{tracked}\n[source.b]\n{archive}\nsubdir = 'b'\n"));
    sandbox.write("p/patches/b/1.patch", edit("a.txt", "a", 5, "five"));
    let assert_at = |version: &str| {
        let (manifest, file) = (sandbox.read("p/manifest.toml"), format!("all-{version}.tar"));
        assert_eq!([file.clone(), sandbox.sha256(&file).to_string()].map(|it| manifest.matches(&it).count()), [2, 2]);
        assert_eq!(sandbox.read("p/build/src/a/v"), version);
        assert_eq!(sandbox.read("p/build/src/b/a.txt").matches(&format!("{version}\n")).count(), 1);
    };

    let rows = ["a", "b"].map(|name| json!([name, "all-1.0", "all-1.4", "all-1.2"]));
    assert_eq!(standing(sandbox.forge("outdated --format json").ok().json()), json!(rows));
    sandbox.forge("bump b all-1.1").ok();
    assert_at("1.1");
    sandbox.forge("update b").ok().prints(&[
        "a, b: all-1.1 to all-1.2",
        "patches/b/1.patch conflicts",
        "all-1.4 is blocked",
    ]);
    assert_at("1.2");
    sandbox.forge("undo").ok();
    assert_at("1.1");

    // Commits have no archives, so those are made.
    sandbox.forge("try a main -- grep -q 1.4 v ../b/a.txt").ok();
    let found = sandbox.forge("bisect a --format json -- grep -q 1.[12] v").ok().json();
    assert_eq!(found["first_bad"], sandbox.sh("up", "git rev-parse main"));
    assert_eq!(found["skipped"], json!([sandbox.sh("up", "git rev-parse main~")]));
}

#[test]
fn a_crate_follows_its_versions() {
    let sandbox = Sandbox::new();
    let registry = Registry::new(&sandbox);
    registry.pin("1.0.0", &registry.publish("1.0.0", &lines("a"), false));
    let good = registry.publish("1.9.0", &changed(15, "x"), false);
    registry.publish("1.9.1", &lines("a"), true);
    registry.publish("1.10.0", &changed(5, "x"), false);
    registry.publish("2.0.0-beta.1", &lines("a"), false);
    sandbox.write("p/patches/up/1.patch", edit("a.txt", "a", 5, "five"));

    let table = registry.forge("outdated --format json").ok().json();
    assert_eq!(standing(table), json!([["up", "1.0.0", "1.10.0", "1.9.0"]]));
    registry.forge("bisect -- grep -q a15 a.txt").ok().prints(&["last good: 1.0.0\nfirst bad: 1.9.0"]);
    registry.forge("update").ok();
    assert!(sandbox.read("p/manifest.toml").ends_with(&format!("version = \"1.9.0\"\nsha256 = \"{good}\"\n")));
}
