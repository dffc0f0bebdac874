//! What a person can do where a bump stops.

use serde_json::json;

use crate::adoption::make_remote;
use crate::bump::{at_a_conflict, tracked};
use crate::fixture::{Sandbox, TREE, edit, lines};

fn resolve(sandbox: &Sandbox) {
    sandbox.sh(TREE, "sed -i '/^<<<<<<</,/^>>>>>>>/c HARD-WON' a.txt; git add a.txt");
}

/// The first patch conflicts, and the commit that is to blame.
fn behind_a_clash() -> (Sandbox, String) {
    let sandbox = Sandbox::with_stack();
    let clash = sandbox.commit("up", &[("a.txt", &lines("a").replace("a5", "theirs"))]);
    sandbox.commit("up", &[("later", "")]);
    (sandbox, clash)
}

#[test]
fn a_stop_gives_the_place_the_subject_the_commit_and_the_choices() {
    let (sandbox, clash) = behind_a_clash();
    sandbox.write("p/patches/up/0001-a.patch", format!("Spell five\n\n{}", edit("a.txt", "a", 5, "five")));
    let cause = format!("caused by {clash:.8} 2023-11-14 Change a.txt");
    let parts = ["patch 1 of 2", "Spell five", &cause, "bump --continue", "--skip", "--abort"];
    let stop = &sandbox.forge("bump --format json").exits(1).says(&parts).json()["stop"];
    assert_eq!([&stop["number"], &stop["of"], &stop["commit"]["id"]], [&json!(1), &json!(2), &json!(clash)]);
    sandbox.forge("status").ok().prints(&parts);
}

#[test]
fn the_index_holds_each_side_of_a_conflict_for_git() {
    let (sandbox, _) = at_a_conflict();
    let sides = "for n in 1 2 3; do git show :$n:a.txt | sed -n 5p; done; git fsck --no-dangling 2>&1";
    assert_eq!(sandbox.sh(TREE, sides), "a5\ntheirs\nfive");
    sandbox.forge("bump --skip").exits(1);
    assert_eq!(
        sandbox.sh(TREE, "git status --porcelain; git ls-files -u | cut -d' ' -f3"),
        "DU src/b.txt\n1\tsrc/b.txt\n3\tsrc/b.txt"
    );
}

#[test]
fn at_a_stop_export_points_to_the_bump_and_the_report_tells_what_a_resolution_changed() {
    let (sandbox, _) = at_a_conflict();
    sandbox.forge("export").exits(1).says(&["an unfinished bump", "bump --continue"]);
    resolve(&sandbox);
    let report = sandbox.forge("bump --continue --format json").exits(1).json();
    assert_eq!(report["patches"][0]["fate"], "changed");
    assert_eq!(report["to"], sandbox.sh("up", "git rev-parse HEAD").trim());
}

#[test]
fn a_skipped_patch_keeps_its_file_and_edits_at_its_stop_are_saved() {
    let (sandbox, before) = at_a_conflict();
    sandbox.write(&format!("{TREE}/a.txt"), "half done");
    sandbox.forge("bump --skip").exits(1).says(&["patch 2 of 2"]);
    sandbox.forge("bump --skip").ok().prints(&["skipped patches/up/0001-a.patch", "0002-b.patch.disabled"]);
    for name in ["patches/up/0001-a.patch", "patches/up/0002-b.patch"] {
        assert_eq!(sandbox.read(&format!("p/{name}.disabled")), before[name]);
    }
    assert_eq!(sandbox.sh("p", "cat build/saved/*/a.txt"), "half done");
    sandbox.forge("prepare").ok().says(&["2 files are set aside"]);
    sandbox.assert_clean(TREE);
}

#[test]
fn in_a_series_file_a_skipped_patch_becomes_a_comment() {
    let (sandbox, _) = behind_a_clash();
    sandbox.write("p/patches/up/series", "0002-b.patch\n# Why.\n0001-a.patch -p1 # remark\n");
    sandbox.forge("bump").exits(1);
    sandbox.forge("bump --skip").ok();
    assert_eq!(sandbox.read("p/patches/up/series"), "0002-b.patch\n# Why.\n# 0001-a.patch -p1 # remark\n");
    assert_eq!(sandbox.read("p/patches/up/0001-a.patch"), edit("a.txt", "a", 5, "five"));
}

#[test]
fn abort_names_a_branch_with_the_resolutions_and_they_are_not_asked_for_again() {
    let (sandbox, before) = at_a_conflict();
    resolve(&sandbox);
    sandbox.forge("bump --continue").exits(1);
    let said = sandbox.forge("bump --abort").ok().err;
    let command = said.split('`').find(|part| part.starts_with("git -C")).unwrap();
    assert!(sandbox.sh("p", command).contains("+HARD-WON"));
    assert_eq!(tracked(&sandbox), before);
    sandbox.forge("clean --force").ok();
    sandbox.forge("bump").exits(1).says(&["patch 2 of 2"]);
    assert!(sandbox.read(&format!("{TREE}/a.txt")).contains("HARD-WON"));
}

#[test]
fn a_resolution_is_used_again_after_upstream_has_moved_on() {
    let (sandbox, _) = behind_a_clash();
    sandbox.forge("bump").exits(1);
    resolve(&sandbox);
    sandbox.sh(TREE, "echo also >> a.txt");
    sandbox.forge("bump --continue").ok();
    sandbox.forge("undo").ok();
    sandbox.commit("up", &[("a.txt", &format!("top\n{}", lines("a").replace("a5", "theirs")))]);
    sandbox.forge("bump --no-rerere").exits(1);
    sandbox.forge("bump --abort").ok();
    sandbox.forge("bump").ok().prints(&["an earlier resolution was used again"]);
    assert_eq!(sandbox.read(&format!("{TREE}/a.txt")), format!("top\n{}also\n", lines("a").replace("a5", "HARD-WON")));

    sandbox.forge("undo").ok();
    sandbox.commit("up", &[("a.txt", &lines("a").replace("a5", "another clash"))]);
    sandbox.forge("bump").exits(1);
}

#[test]
fn a_known_clash_is_resolved_beside_a_new_one() {
    let (sandbox, _) = behind_a_clash();
    sandbox.write("p/patches/up/0001-a.patch", edit("a.txt", "a", 5, "five") + &edit("a.txt", "a", 15, "fifteen"));
    sandbox.forge("bump").exits(1);
    resolve(&sandbox);
    sandbox.forge("bump --continue").ok();
    sandbox.forge("undo").ok();
    sandbox.commit("up", &[("a.txt", &lines("a").replace("a5", "theirs").replace("a15", "new"))]);
    sandbox.forge("bump").exits(1).says(&["resolved again"]);
    let draft = sandbox.read(&format!("{TREE}/a.txt"));
    assert!(draft.contains("HARD-WON") && draft.matches("<<<<<<<").count() == 1, "{draft}");
}

#[test]
fn sources_that_share_an_archive_stop_in_turn_and_move_together() {
    let sandbox = Sandbox::new();
    for (version, fifth) in [("1", "a5"), ("2", "theirs")] {
        ["up", "other"].iter().for_each(|it| sandbox.write(&format!("x/{it}/a.txt"), lines("a").replace("a5", fifth)));
        sandbox.sh(".", &format!("tar cf x-{version}.tar x"));
    }
    let hash = sandbox.sha256("x-1.tar");
    let source = |name: &str| {
        sandbox.write(&format!("p/patches/{name}/1.patch"), edit("a.txt", "a", 5, name));
        format!("[source.{name}]\nurl = '../x-1.tar'\nsha256 = '{hash}'\nsubdir = '{name}'\n")
    };
    sandbox.manifest(&(source("up") + &source("other")));
    let before = tracked(&sandbox);
    for is_given_up in [true, false] {
        sandbox.forge("bump up ../x-2.tar --no-rerere").exits(1).says(&["patches/up/1.patch conflicts"]);
        resolve(&sandbox);
        sandbox.forge("bump --continue").exits(1).says(&["patches/other/1.patch conflicts", "build/src/other"]);
        assert_eq!(tracked(&sandbox), before);
        sandbox.forge(if is_given_up { "bump --abort" } else { "bump up --skip" }).ok();
        sandbox.forge("status").ok().prints(&["source up ready", "source other ready"]);
    }
    assert_eq!(sandbox.read("p/manifest.toml").matches("x-2.tar").count(), 2);
    assert!(sandbox.read("p/patches/up/1.patch").contains("+HARD-WON") && !sandbox.has("p/patches/other/1.patch"));
}

#[test]
fn on_request_the_tree_gets_history_for_log_blame_and_cherry_pick() {
    let (sandbox, clash) = behind_a_clash();
    make_remote(&sandbox);
    sandbox.forge("bump").exits(1).says(&["fetch up --history"]);
    sandbox.forge("fetch up --history --offline").exits(1).says(&["--offline"]);
    sandbox.forge("fetch up --history").ok();
    assert_eq!(sandbox.sh(TREE, "git log --oneline upstream | wc -l"), "4");
    assert!(sandbox.sh(TREE, "git blame -l -L5,5 upstream -- a.txt").starts_with(&clash));
    resolve(&sandbox);
    sandbox.forge("bump --continue").ok();
    assert_eq!(sandbox.sh(TREE, "git log --oneline upstream | wc -l"), "4");
    sandbox.commit("up", &[("fix", "fix\n")]);
    sandbox.forge("fetch --history").ok();
    sandbox.sh(TREE, "git cherry-pick origin/main");
    sandbox.forge("export").ok().prints(&["added patches/up/0003-Change-fix.patch"]);
    sandbox.assert_clean(TREE);
    sandbox.forge("clean").ok();
}

#[test]
fn a_result_from_a_tree_with_history_is_not_taken_for_one_without() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&crate::build::component("a", "git rev-list --count HEAD", "source = 'up'"));
    let count = || {
        sandbox.forge("build").ok();
        sandbox.sh("p", "cat dist/all/a.txt")
    };
    assert_eq!(count(), "3");
    sandbox.forge("fetch --history").ok();
    assert_eq!(count(), "4");
}
