//! What a bump leaves of each patch file, and what it says of it.

use crate::fixture::{Sandbox, TREE, edit, lines};

const MAIL: &str = "From 0123456789012345678901234567890123456789 Mon Sep 17 00:00:00 2001\nFrom: A <a@example.org>\n\
                    Date: Mon, 1 Jan 2024 00:00:00 +0000\nSubject: [PATCH v2 1/9] One\nCVE: CVE-2000-0001\n\n\
                    Body.\n---\nA note.\n\n a.txt | 2 +-\n\ndiff --git a/a.txt b/a.txt\n";
const DEP3: &str = "Description: One\n More.\nAuthor: A <a@example.org>\nAuthor: B <b@example.org>\nForwarded: no\n\n\
                    Index: x/a.txt\n===================================================================\n";

#[test]
fn only_the_hunks_change() {
    let sandbox = Sandbox::with_stack();
    sandbox.commit("up", &[("a.txt", &format!("top\n{}", lines("a")))]);
    let (old, names) = (edit("a.txt", "a", 5, "five"), "--- a/a.txt\n+++ b/a.txt\n");
    let new = format!("{names}@@ -3,7 +3,7 @@ a1\n a2\n a3\n a4\n-a5\n+five\n a6\n a7\n a8\n");
    for (head, tail, end) in [(MAIL, "-- \n2.39.5\n\n", "\n"), (DEP3, "", "\n"), (DEP3, "", "\r\n"), ("", "", "\n")] {
        sandbox.write("p/patches/up/0001-a.patch", format!("{head}{old}{tail}").replace('\n', end));
        sandbox.forge("bump").ok().prints(&["updated patches/up/0001-a.patch: it has only moved"]);
        assert_eq!(sandbox.read("p/patches/up/0001-a.patch"), format!("{head}{new}{tail}").replace('\n', end));
        sandbox.forge("undo").ok();
    }
}

#[test]
fn a_file_of_several_mails_loses_only_the_adopted_one() {
    let sandbox = Sandbox::with_stack();
    let [first, second] =
        [(5, "five"), (15, "fifteen")].map(|(at, new)| MAIL.to_owned() + &edit("a.txt", "a", at, new));
    sandbox.write("p/patches/up/0001-a.patch", format!("{first}{second}"));
    sandbox.commit("up", &[("a.txt", &lines("a").replace("a5", "five"))]);
    sandbox.forge("bump").ok().prints(&["dropped patches/up/0001-a.patch (mail 1 of 2)"]);
    assert_eq!(sandbox.read("p/patches/up/0001-a.patch"), second);
}

#[test]
fn a_change_that_differs_is_shown_in_each_format() {
    let sandbox = Sandbox::with_stack();
    let b = format!("top\n{}", lines("b"));
    sandbox.commit("up", &[("a.txt", &lines("a").replace("a5", "```<b>\x1b")), ("src/b.txt", &b)]);
    sandbox.forge("bump").exits(1);
    sandbox.write(&format!("{TREE}/a.txt"), lines("a").replace("a5", "both"));
    let text = sandbox.forge("bump --continue").ok();
    let text = text.prints(&[
        "0001-a.patch: its change differs",
        "--a5\n -+five\n",
        "++both",
        "0002-b.patch: it has only moved",
    ]);
    assert!(!text.out.contains('\x1b'));
    let by_git =
        sandbox.sh(TREE, "git range-diff --creation-factor=999 previous/upstream..previous/patched upstream..patched");
    assert!(by_git.contains("-+five") && by_git.contains("++both"), "{by_git}");

    sandbox.forge("undo").ok();
    let patches = &sandbox.forge("bump --dry-run --format json").ok().json()["patches"];
    assert_eq!([&patches[0]["fate"], &patches[1]["fate"]], ["changed", "moved"]);
    assert!(patches[0]["difference"].as_str().unwrap().contains("++both") && patches[1]["difference"].is_null());
    sandbox.forge("bump --format markdown").ok().prints(&["| updated: it has only moved |", "\n````\n", "++both"]);
}

#[test]
fn export_keeps_a_changed_patchs_headers_and_warns_of_a_fixup() {
    let sandbox = Sandbox::with_stack();
    sandbox.remove("p/patches/up/0002-b.patch");
    sandbox.write("p/patches/up/0001-a.patch", MAIL.to_owned() + &edit("a.txt", "a", 5, "five"));
    sandbox.forge("prepare").ok();
    sandbox.sh(TREE, "sed -i s/five/FIVE/ a.txt; git commit -qa --amend --no-edit");
    sandbox.forge("export").ok();
    assert!(sandbox.read("p/patches/up/0001-a.patch").starts_with(MAIL));
    sandbox.sh(TREE, "git commit -q --amend -m Reworded; echo x >> a.txt; git commit -qa --fixup HEAD");
    sandbox.forge("export").ok().says(&["warning: `fixup! Reworded`", "--autosquash"]);
    let patch = sandbox.sh("p", "cat patches/up/0001*");
    assert!(["Subject: Reworded", "CVE: CVE-2000-0001", "---\nA note."].iter().all(|it| patch.contains(it)), "{patch}");
}
