//! `bump`.

use std::collections::BTreeMap;

use crate::fixture::{Sandbox, TREE, create, edit, lines};

/// The project's own files.
pub fn tracked(sandbox: &Sandbox) -> BTreeMap<String, String> {
    sandbox.files("p").into_iter().filter(|(path, _)| !path.starts_with("build/")).collect()
}

#[test]
fn the_series_is_rebased_and_only_the_pin_changes_in_the_manifest() {
    let sandbox = Sandbox::with_stack();
    let old = sandbox.sh("up", "git rev-parse HEAD");
    sandbox.write("p/patches/up/0005-c.patch", create("c", "c"));
    sandbox.write("p/overlay/up/shared", "same\n");
    let manifest = sandbox.read("p/manifest.toml").replace("\"\n", "\"   # a remark\r\n");
    sandbox.write("p/manifest.toml", format!("\u{feff}# Ours.\r\n{manifest}"));
    sandbox.sh("p", &format!("git init -q; git update-index --add --cacheinfo 160000,{old},up"));
    sandbox.sh("up", "git mv a.txt moved.txt");
    let files = [
        ("moved.txt", &*format!("top\n{}", lines("a"))),
        ("src/b.txt", &lines("b").replace("b9", "nine")),
        ("shared", "same\n"),
    ];
    let new = sandbox.commit("up", &files);

    let mut expected = tracked(&sandbox);
    sandbox.forge("bump up main --dry-run").ok().prints(&["would have dropped patches/up/0002-b.patch"]);
    assert!(tracked(&sandbox) == expected && !sandbox.has(TREE));
    sandbox.forge("bump up main").ok().prints(&[
        "dropped patches/up/0002-b.patch",
        "dropped overlay/up/shared",
        "updated patches/up/0001-a.patch",
    ]);
    let refreshed = sandbox.read("p/patches/up/0001-a.patch");
    assert!(refreshed.contains("+++ b/moved.txt\n@@ -3,7 +3,7 @@"), "{refreshed}");
    expected.retain(|path, _| !path.contains("0002") && !path.contains("overlay"));
    expected.insert("patches/up/0001-a.patch".into(), refreshed);
    expected.insert("manifest.toml".into(), expected["manifest.toml"].replace(&old, &new));
    assert_eq!(tracked(&sandbox), expected);
    assert_eq!(sandbox.sh("p", "git rev-parse :up"), new);
    assert!(!sandbox.forge("status").ok().prints(&["source up ready"]).out.contains("submodule"));
    sandbox.sh("p", &format!("git update-index --cacheinfo 160000,{old},up"));
    sandbox.forge("status").ok().prints(&["the submodule entry up is at"]);
}

pub fn at_a_conflict() -> (Sandbox, BTreeMap<String, String>) {
    let sandbox = Sandbox::with_stack();
    sandbox.forge("prepare").ok();
    sandbox.sh("up", "git rm -q src/b.txt");
    sandbox.commit("up", &[("a.txt", &lines("a").replace("a5", "theirs"))]);
    let before = tracked(&sandbox);
    sandbox
        .forge("bump up --dry-run")
        .exits(1)
        .prints(&["would stop at patches/up/0001-a.patch", "upstream deleted it"]);
    sandbox.forge("bump up main").exits(1).says(&["0001-a.patch conflicts", "a.txt", "--continue"]);
    assert!(sandbox.read(&format!("{TREE}/a.txt")).contains("<<<<<<< upstream\ntheirs\n"));
    assert_eq!(sandbox.sh(TREE, "git status --porcelain"), "UU a.txt");
    (sandbox, before)
}

#[test]
fn conflicts_are_resolved_one_by_one_and_nothing_changes_until_the_last() {
    let (sandbox, before) = at_a_conflict();
    for command in ["prepare", "build", "export up", "bump up main"] {
        sandbox.forge(command).exits(1).says(&["unfinished"]);
    }
    sandbox.forge("bump --continue").exits(1).says(&["a.txt still has conflict markers"]);
    sandbox.write(&format!("{TREE}/a.txt"), lines("a").replace("a5", "both"));
    sandbox.write(&format!("{TREE}/extra"), "needed\n");
    sandbox.forge("bump --continue").exits(1).says(&["extra is new"]);
    sandbox.sh(TREE, "echo forced > x.o; git add -f extra x.o a.txt; git commit -qm Mine");
    sandbox.forge("bump --continue").exits(1).says(&["saved/bump-", "0002-b.patch conflicts", "upstream deleted it"]);
    sandbox.forge("bump --continue").exits(1).says(&["src/b.txt is not settled"]);
    assert_eq!(tracked(&sandbox), before);
    sandbox.sh(TREE, "git rm -qf src/b.txt");
    sandbox.forge("bump up --continue").ok().prints(&["dropped patches/up/0002-b.patch"]);
    sandbox.forge("status").ok().prints(&["source up ready"]);
    sandbox.assert_clean(TREE);
    let patch = sandbox.read("p/patches/up/0001-a.patch");
    assert!(
        patch.contains("-theirs\n+both\n") && patch.contains("+needed\n") && patch.contains("+forced\n"),
        "{patch}"
    );
    sandbox.forge("bump --continue").exits(1).says(&["no bump"]);
}

#[test]
fn abort_goes_back_and_saves_what_was_edited() {
    for edited in [false, true] {
        let (sandbox, before) = at_a_conflict();
        if edited {
            sandbox.write(&format!("{TREE}/a.txt"), "half done");
        }
        sandbox.forge("bump --abort").ok();
        sandbox.forge("status").ok().prints(&["source up ready"]);
        sandbox.assert_clean(TREE);
        assert_eq!(
            (tracked(&sandbox), sandbox.files(TREE)["a.txt"].clone()),
            (before, lines("a").replace("a5", "five"))
        );
        assert_eq!(sandbox.sh("p", "cat build/saved/*/a.txt || true"), if edited { "half done" } else { "" });
    }
}

#[test]
fn work_in_the_tree_or_a_clashing_overlay_stops_it_at_once() {
    let sandbox = Sandbox::with_stack();
    sandbox.write("p/overlay/up/new", "ours");
    sandbox.forge("prepare").ok();
    sandbox.commit("up", &[("new", "theirs")]);
    let before = tracked(&sandbox);
    sandbox.forge("bump up main").exits(1).says(&["overlay/up/new clashes"]);
    sandbox.sh(TREE, "echo mine > a.txt");
    sandbox.forge("bump up main").exits(1).says(&["edited: a.txt"]);
    assert_eq!(tracked(&sandbox), before);
}

#[test]
fn an_archive_moves_by_path_or_by_tag() {
    let sandbox = Sandbox::new();
    for tag in ["v1", "v2", "v3"] {
        sandbox.commit("up", &[("a.txt", &format!("{}{tag}\n", lines("a")))]);
        sandbox.sh("up", &format!("git archive --prefix=x/ -o ../{tag}.tar.gz HEAD"));
    }
    let source = |tag: &str, from: &str| {
        let hash = sandbox.sha256(&format!("{tag}.tar.gz"));
        format!(
            "[source.up]\nurl = \"../{tag}.tar.gz\"\nsha256 = \"{hash}\"\n\
             track-git = '../up'\ntrack-from = \"{from}\"\n"
        )
    };
    sandbox.manifest(&source("v1", "v1"));
    sandbox.write("p/patches/up/1.patch", edit("a.txt", "a", 5, "five"));
    sandbox.forge("bump up v2").ok();
    assert!(sandbox.read("p/manifest.toml").ends_with(&source("v2", "v2")));
    sandbox.forge("bump up ../v3.tar.gz").ok().says(&["`track-from` still"]);
    assert!(sandbox.read("p/manifest.toml").ends_with(&source("v3", "v2")));
    assert!(sandbox.read(&format!("{TREE}/a.txt")).ends_with("v3\n"));
}

#[test]
fn a_file_that_was_renamed_and_then_rewritten_is_followed() {
    let sandbox = Sandbox::with_stack();
    sandbox.sh("up", "git mv a.txt far; git commit -qm Move; sed -i '8,$s/a/rewritten /' far; git commit -qam Rewrite");
    sandbox.forge("bump up main").ok();
    assert!(sandbox.read(&format!("{TREE}/far")).contains("five"));
}
