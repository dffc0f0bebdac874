//! `export`, and patches that live elsewhere.

use crate::fixture::{Sandbox, TREE, create, edit, lines};
use crate::server::{Reply, Server};

fn prepared() -> Sandbox {
    let sandbox = Sandbox::with_stack();
    sandbox.write(
        "p/patches/up/0001-a.patch",
        format!("Subject: First\n\n{}", edit("a.txt", "a", 5, "five")).replace('\n', "\r\n"),
    );
    sandbox.write("p/overlay/up/ours.txt", lines("o"));
    sandbox.forge("prepare").ok();
    sandbox
}

/// Exports, and checks that a tree prepared from scratch then has the same files.
#[track_caller]
fn export(sandbox: &Sandbox) -> String {
    let files = sandbox.files(TREE);
    let said = sandbox.forge("export up").ok().out;
    sandbox.forge("status").ok().prints(&["source up ready"]);
    sandbox.assert_clean(TREE);
    sandbox.remove(TREE);
    sandbox.forge("prepare").ok();
    assert_eq!(sandbox.files(TREE), files);
    said
}

#[test]
fn untouched_patches_keep_their_bytes_and_new_ones_are_mail_for_git_am() {
    let sandbox = prepared();
    let before = sandbox.files("p/patches/up");
    assert_eq!(export(&sandbox), "");
    let work = "git mv a.txt 'ä b'; printf '\\0\\1' > bin; ln -s bin link; chmod +x src/b.txt; \
                printf end >> src/b.txt; git add -A";
    sandbox.sh(TREE, &format!("{work}; git commit -q --author 'Å, B <a@example.org>' -m '[gpu] fix' -m 'Whý.'"));
    let committed = sandbox.sh(TREE, "git log -1 --format='%an %ae %ad %B'");
    assert_eq!(export(&sandbox), "added patches/up/0003-gpu-fix.patch\n");
    let mut after = sandbox.files("p/patches/up");
    after.remove("0003-gpu-fix.patch");
    assert_eq!(after, before);
    let am = "git checkout -q HEAD~2; git am -qk ../../../patches/up/0003*; git diff --quiet patched~";
    assert_eq!(sandbox.sh(TREE, &format!("{am}; git log -1 --format='%an %ae %ad %B'")), committed);
}

#[test]
fn fixups_reorders_and_drops_touch_only_their_files() {
    let sandbox = prepared();
    let first = sandbox.read("p/patches/up/0001-a.patch");
    let rebase = |script: &str| {
        sandbox.sh(TREE, &format!("GIT_SEQUENCE_EDITOR=\"sed -i '{script}'\" git rebase -qi --autosquash"))
    };
    sandbox.sh(TREE, "sed -i s/nine/NINE/ src/b.txt; git commit -qa --fixup HEAD~");
    rebase("");
    assert_eq!(export(&sandbox), "updated patches/up/0002-b.patch\n");
    rebase("1{h;d};2G");
    assert_eq!(export(&sandbox), "renamed patches/up/0001-a.patch to 0003-a.patch\n");
    assert_eq!(sandbox.read("p/patches/up/0003-a.patch"), first);
    rebase("1d");
    assert_eq!(export(&sandbox), "removed patches/up/0002-b.patch\n");
}

#[test]
fn edits_to_overlay_files_go_back_to_the_overlay() {
    let sandbox = prepared();
    sandbox.sh(TREE, "echo n > joins; git add joins; git commit -q --amend --no-edit");
    sandbox.sh(TREE, "echo more | tee -a ours.txt >> a.txt; git mv ours.txt moved.txt; git commit -qam Both");
    export(&sandbox);
    assert_eq!(
        Vec::from_iter(sandbox.files("p/overlay/up")),
        [("joins".into(), "n\n".into()), ("moved.txt".into(), lines("o") + "more\n")]
    );
    assert!(!sandbox.read("p/patches/up/0003-Both.patch").contains("moved"));
}

#[test]
fn a_source_can_ask_for_no_context_and_keep_a_series_file() {
    let sandbox = prepared();
    sandbox.declare("context = 0");
    sandbox.write("p/patches/up/series", "# Ours.\n0001-a.patch\n0002-b.patch # second\n");
    sandbox.sh(TREE, "sed -i '/a12/a ours' a.txt; git commit -qam Insert");
    export(&sandbox);
    assert_eq!(
        sandbox.read("p/patches/up/series"),
        "# Ours.\n0001-a.patch\n0002-b.patch # second\n0003-Insert.patch\n"
    );
    assert!(sandbox.read("p/patches/up/0003-Insert.patch").ends_with("+++ b/a.txt\n@@ -12,0 +13 @@\n+ours\n"));
    // The blob id that guards it changes with an earlier patch, so it is written again.
    sandbox.sh(
        TREE,
        "sed -i s/five/V/ a.txt; git commit -qa --fixup HEAD~3; GIT_SEQUENCE_EDITOR=: git rebase -qi --autosquash",
    );
    assert_eq!(export(&sandbox), "updated patches/up/0001-a.patch\nupdated patches/up/0003-Insert.patch\n");
}

#[test]
fn what_an_export_would_lose_stops_it() {
    for (work, words) in [
        ("echo x >> a.txt", "not committed: a.txt"),
        ("echo x > new", "not committed: new"),
        ("echo x >> a.txt; git commit -qam x; git show HEAD~:a.txt > a.txt", "not committed: a.txt"),
        (
            "git checkout -qb side HEAD~; git commit -q --allow-empty -m x; git checkout -q -; git merge -q side -m m",
            "is a merge",
        ),
        ("git checkout -q HEAD~2", "behind the branch"),
        ("git commit -q --allow-empty -m x; rm ../../../patches/up/0002-b.patch", "is stale"),
    ] {
        let sandbox = prepared();
        sandbox.sh(TREE, work);
        let before = sandbox.files("p");
        sandbox.forge("export up").exits(1).says(&[words, "hint:"]);
        assert_eq!(sandbox.files("p"), before);
    }
}

#[test]
fn an_export_that_was_cut_short_is_finished_by_the_next_run() {
    let sandbox = prepared();
    sandbox.sh(TREE, "echo x >> a.txt; git commit -qam One; echo y >> a.txt; git commit -qam Two");
    sandbox.write("p/patches/up/0004-Two.patch/README", "");
    sandbox.forge("export up").exits(1);
    sandbox.remove("p/patches/up/0004-Two.patch");
    sandbox.forge("prepare").ok().says(&["finished an earlier run"]);
    assert!(sandbox.has("p/patches/up/0004-Two.patch") && !sandbox.has("p/build/saved"));
    assert!(sandbox.read(&format!("{TREE}/a.txt")).ends_with("x\ny\n"));
}

#[test]
fn a_series_can_refer_to_a_url_and_to_an_upstream_commit() {
    let sandbox = Sandbox::with_stack();
    sandbox.commit("up", &[("a.txt", &lines("a").replace("a15", "drift"))]);
    let fix = sandbox.commit("up", &[("a.txt", &lines("a").replace("a15", "drift").replace("a17", "fixed"))]);
    sandbox.write("remote.patch", format!("Upstream-Status: Pending\n\n{}", create("far", "away")));
    let body = sandbox.read("remote.patch");
    let server = Server::start(move |_| Reply::Body(body.clone().into()));
    let reference =
        |file| format!("url = '{}/x'\nsha256 = '{}'\nupstream-status = 'Submitted'", server.url, sandbox.sha256(file));
    sandbox.write("p/patches/up/0003-far.ref", reference("up/a.txt"));
    sandbox.write("p/patches/up/0004-fix.ref", format!("commit = '{fix}'"));
    sandbox.forge("prepare").exits(1).says(&["0003-far.ref", "wrong SHA-256"]);
    sandbox.write("p/patches/up/0003-far.ref", reference("remote.patch"));
    sandbox.write(
        "p/patches/up/0005-own.patch",
        format!("Subject: Own\n\nUpstream-Status: Denied\n{}", create("own", "x")),
    );
    sandbox.forge("status").ok().prints(&[
        "0001-a.patch -",
        "0003-far.ref Submitted",
        "0004-fix.ref Backport",
        "0005-own.patch Denied",
    ]);
    sandbox.forge("fetch").ok();
    sandbox.forge("prepare --offline").ok();
    let files = sandbox.files(TREE);
    assert_eq!(
        (&*files["far"], &files["a.txt"]),
        ("away\n", &lines("a").replace("a5", "five").replace("a17", "fixed"))
    );
    assert_eq!(export(&sandbox), "");
    sandbox.forge("bump up main").ok().prints(&["dropped patches/up/0004-fix.ref"]);
    assert!(sandbox.has("p/patches/up/0003-far.ref"));
}

#[test]
fn an_ignored_file_that_is_committed_is_exported_even_after_gc() {
    let sandbox = prepared();
    sandbox.sh(TREE, "git commit -q --amend --no-edit; git reflog expire --expire=now --all; git gc -q --prune=now");
    sandbox.sh(TREE, "echo x > kept.o; git add -f kept.o; git commit -qm Keep");
    assert_eq!(export(&sandbox), "added patches/up/0003-Keep.patch\n");
}
