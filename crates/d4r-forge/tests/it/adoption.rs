//! What `bump` and `audit` learn from upstream's history, and from its merge attributes.

use serde_json::json;

use crate::bump::tracked;
use crate::fixture::{Sandbox, TREE, edit, lines};

/// Commits `a.txt` with this in the place of its fifth line.
fn fifth(sandbox: &Sandbox, line: &str) -> String {
    sandbox.commit("up", &[("a.txt", &lines("a").replace("a5\n", &format!("{line}\n")))])
}

/// Has the project reach `up` as if it were on another machine.
pub fn make_remote(sandbox: &Sandbox) {
    let setting = format!("[url \"{}\"]\ninsteadOf = remote.invalid:up\n", sandbox.path("up").display());
    sandbox.write("home/.gitconfig", setting);
    sandbox.write("p/manifest.toml", sandbox.read("p/manifest.toml").replace("../up", "remote.invalid:up"));
}

#[test]
fn a_squashed_run_that_was_reworked_is_dropped_and_its_commit_named() {
    let sandbox = Sandbox::with_stack();
    sandbox.write("p/patches/up/0003-c.patch", edit("a.txt", "a", 5, "V").replace("-a5", "-five"));
    let taken = fifth(&sandbox, "V");
    fifth(&sandbox, "reworked");
    let audit = sandbox.forge("audit --against main --format json").ok().json();
    let report = sandbox.forge("bump --format json").ok().json();
    for patch in [0, 2] {
        let (audited, bumped) = (&audit["sources"][0]["patches"][patch], &report["patches"][patch]);
        assert_eq!((&audited["status"], &audited["adopted"]["id"]), (&json!(["upstreamed"]), &json!(taken)));
        assert_eq!((&bumped["fate"], &bumped["commit"]["id"]), (&json!("adopted"), &json!(taken)));
    }
    assert_eq!(Vec::from_iter(sandbox.files("p/patches/up").keys()), ["0002-b.patch"]);
}

#[test]
fn a_backport_that_the_new_pin_contains_is_dropped() {
    let sandbox = Sandbox::with_stack();
    // The commit is on a branch, and the merge does not show its line.
    sandbox.sh("up", "git checkout -qb side");
    let fix = sandbox.commit("up", &[("a.txt", &lines("a").replace("a15", "fixed"))]);
    sandbox.commit("up", &[("a.txt", &lines("a").replace("a15", "follow-up"))]);
    sandbox.sh("up", "git checkout -q main; git merge -q --no-ff side");
    sandbox.write("p/patches/up/0003-fix.ref", format!("commit = '{fix}'"));
    sandbox
        .forge("bump")
        .ok()
        .prints(&[&format!("dropped patches/up/0003-fix.ref: upstream has adopted it in {fix:.8}")]);
}

#[test]
fn a_backport_that_was_adapted_to_the_pin_is_known_by_its_header() {
    let sandbox = Sandbox::with_stack();
    fifth(&sandbox, "refactored");
    let fix = fifth(&sandbox, "refactored and fixed");
    sandbox.forge("bump --dry-run").exits(1);
    let header = format!("Fix it\n\nUpstream-Status: Backport [{fix:.12}]\n\n");
    sandbox.write("p/patches/up/0001-a.patch", header + &edit("a.txt", "a", 5, "fixed"));
    sandbox.forge("bump").ok().prints(&[&format!("0001-a.patch: upstream has adopted it in {fix:.8}")]);
}

#[test]
fn a_backport_with_a_line_of_its_own_is_not_dropped() {
    let sandbox = Sandbox::with_stack();
    let header = format!("Fix it\n\nUpstream-Status: Backport [{}]\n\n", fifth(&sandbox, "fixed"));
    let hunk = "--- a/a.txt\n+++ b/a.txt\n@@ -4,3 +4,4 @@\n a4\n-a5\n+fixed\n+ours\n a6\n";
    sandbox.write("p/patches/up/0001-a.patch", header + hunk);
    sandbox.forge("bump").exits(1).says(&["0001-a.patch conflicts"]);
}

#[test]
fn a_union_does_not_pass_a_removal_off_as_adopted() {
    let sandbox = Sandbox::with_stack();
    sandbox.write("p/patches/up/0001-a.patch", "--- a/a.txt\n+++ b/a.txt\n@@ -4,3 +4,2 @@\n a4\n-a5\n a6\n");
    sandbox.commit("up", &[(".gitattributes", "a.txt merge=union\n")]);
    fifth(&sandbox, "theirs");
    sandbox.forge("bump").exits(1).says(&["0001-a.patch conflicts"]);
}

#[test]
fn a_revert_that_names_its_commit_is_seen_in_a_file_that_the_lines_moved_to() {
    let sandbox = Sandbox::with_stack();
    let taken = fifth(&sandbox, "five");
    sandbox.commit("up", &[("a.txt", &lines("a").replace("a4\na5\na6\n", "")), ("part.txt", "a4\nfive\na6\n")]);
    sandbox.sh("up", &format!("sed -i s/five/a5/ part.txt; git commit -qam Back -m 'This reverts commit {taken}.'"));
    sandbox.forge("audit").exits(1).prints(&["To keep or to drop"]);
    sandbox.forge("bump").exits(1).says(&["and then reverted", "Back"]);
}

#[test]
fn a_revert_is_put_to_the_user() {
    let sandbox = Sandbox::with_stack();
    let (taken, undone) = (fifth(&sandbox, "five"), fifth(&sandbox, "a5"));
    let commits = [format!("{taken:.8}"), format!("reverted by {undone:.8}")];
    sandbox.forge("audit").exits(1).prints(&["To keep or to drop", &commits[0], &commits[1]]);
    for (answer, is_kept) in [("--skip", false), ("--continue", true)] {
        sandbox.forge("bump").exits(1).says(&["and then reverted", &commits[0], &commits[1], "--continue", "--skip"]);
        assert_eq!(sandbox.forge(&format!("bump {answer}")).ok().out.contains("undid it in"), is_kept);
        assert_eq!(sandbox.read(&format!("{TREE}/a.txt")).contains("five"), is_kept);
        assert_eq!(sandbox.has("p/patches/up/0001-a.patch.disabled"), !is_kept);
        sandbox.forge("undo").ok();
    }
}

#[test]
fn a_small_part_that_other_work_undoes_is_named_without_a_stop() {
    let sandbox = Sandbox::with_stack();
    sandbox.write("p/patches/up/0001-a.patch", [5, 10, 15].map(|line| edit("a.txt", "a", line, "ours")).concat());
    let taken = lines("a").replace("a10", "ours").replace("a15", "ours");
    sandbox.commit("up", &[("a.txt", &taken.replace("a5", "ours"))]);
    let undone = sandbox.commit("up", &[("a.txt", &taken), ("other", "work\n")]);
    sandbox.forge("bump --dry-run").ok().prints(&[&format!("a small part of it was undone by {undone:.8}")]);
    sandbox.sh("up", "git rm -q other; git commit -q --amend --no-edit");
    sandbox.forge("bump --dry-run").exits(1).prints(&["reverted by"]);
}

#[test]
fn inside_a_merge_the_commit_that_clashes_or_reverts_is_named() {
    let sandbox = Sandbox::with_stack();
    sandbox.commit("up", &[("src/b.txt", &lines("b").replace("b9", "nine"))]);
    sandbox.sh("up", "git checkout -qb side");
    let (clash, revert) = (fifth(&sandbox, "theirs"), sandbox.commit("up", &[("src/b.txt", &lines("b"))]));
    sandbox.sh("up", "git checkout -q main; git merge -q --no-ff side");
    let (clash, revert) = (format!("caused by {clash:.8}"), format!("reverted by {revert:.8}"));
    sandbox.forge("bump --dry-run").exits(1).prints(&[&clash, &revert]);
}

#[test]
fn what_upstream_had_before_the_pin_is_no_adoption() {
    let sandbox = Sandbox::with_stack();
    fifth(&sandbox, "five");
    sandbox.sh("up", "git branch side");
    fifth(&sandbox, "a5");
    sandbox.pin(&sandbox.commit("up", &[("pin", "")]), "");
    sandbox.sh("up", "git checkout -q side; touch side; git add .; git commit -qm Side; git checkout -q main");
    sandbox.sh("up", "git merge -q side");
    make_remote(&sandbox);
    sandbox.forge("bump").ok();
    assert!(sandbox.read(&format!("{TREE}/a.txt")).contains("five"));
}

#[test]
fn a_large_folder_is_followed_when_it_moves() {
    let sandbox = Sandbox::with_stack();
    (0..200).for_each(|number| sandbox.write(&format!("up/src/{number}.txt"), lines(&format!("{number}."))));
    sandbox.pin(&sandbox.commit("up", &[]), "");
    sandbox.sh("up", "git mv src lib; sed -i '1i top' lib/*; git commit -qam Move");
    sandbox.forge("bump").ok().prints(&["0002-b.patch: it has only moved"]);
    assert_eq!(sandbox.read(&format!("{TREE}/lib/b.txt")), format!("top\n{}", lines("b").replace("b9", "nine")));
}

#[test]
fn merge_attributes_and_the_users_drivers_are_honoured() {
    let sandbox = Sandbox::with_stack();
    fifth(&sandbox, "theirs");
    let before = tracked(&sandbox);
    let merged = |expected: &str| {
        sandbox.forge("audit").ok();
        sandbox.forge("bump").ok();
        assert_eq!(sandbox.read(&format!("{TREE}/a.txt")), lines("a").replace("a5\n", expected));
        sandbox.forge("undo").ok();
        assert_eq!(tracked(&sandbox), before);
    };
    sandbox.commit("up", &[(".gitattributes", "*.txt merge=union\n")]);
    merged("theirs\nfive\n");

    sandbox.commit("up", &[(".gitattributes", "a.txt merge=words\n")]);
    sandbox.forge("bump --dry-run").exits(1);
    let driver = |command: &str| sandbox.sh(".", &format!("git config --global merge.words.driver '{command}'"));
    driver("grep -q a5 %O && sed -i s/theirs/%P-$(sed -n 5p %B)/ %A");
    merged("a.txt-five\n");

    sandbox.commit("up", &[(".gitattributes", "")]);
    sandbox.write("home/.config/git/attributes", "a.txt merge=words\n");
    merged("a.txt-five\n");
    // One fails, and the other would lose our line.
    for command in ["false", "true"] {
        driver(command);
        sandbox.forge("bump --dry-run").exits(1).prints(&["would stop at patches/up/0001-a.patch"]);
    }
}
