//! A series that does not fit its pin: `repair`, and optional patches.

use serde_json::{Value, json};

use crate::bump::tracked;
use crate::fixture::{Sandbox, TREE, edit, lines};

/// The first patch needs fuzz, the second fits, and the third has no place.
pub fn misfitting(sandbox: Sandbox) -> Sandbox {
    let sandbox = sandbox.stacked();
    let hunk = "@@ -3,5 +3,5 @@\n stale\n a4\n-a5\n+five\n a6\n a7\n";
    sandbox.write("p/patches/up/0001-a.patch", format!("Description: Spell five\n\n--- a/a.txt\n+++ b/a.txt\n{hunk}"));
    sandbox.write("p/patches/up/0003-c.patch", edit("a.txt", "a", 15, "fifteen").replace("-a15", "-other"));
    sandbox
}

#[test]
fn each_misfit_is_named_and_then_placed_at_a_stop() {
    let sandbox = misfitting(Sandbox::new());
    let before = tracked(&sandbox);
    for command in ["prepare", "bump", "audit"] {
        sandbox.forge(command).exits(1).says(&[
            "2 patches do not",
            "0001-a.patch",
            "0003-c.patch",
            "d4r-forge repair up",
        ]);
    }
    sandbox.forge("repair").exits(1).says(&["patch 1 of 3: Spell five", "line 5 with fuzz 1", "repair --continue"]);
    assert!(sandbox.sh(TREE, "git diff HEAD").contains("-a5\n+five"));
    sandbox.forge("status").ok().prints(&["patch 1 of 3", "repair --continue"]);
    sandbox.forge("repair --continue").exits(1).says(&["patch 3 of 3", "a hunk fits nowhere"]);
    sandbox.forge("repair --continue").exits(1).says(&["still has conflict markers"]);
    assert_eq!(tracked(&sandbox), before);
    sandbox.sh(TREE, "sed -i '/^<<<<<<</,/^>>>>>>>/c fifteen' a.txt; git add a.txt");
    sandbox
        .forge("repair --continue")
        .ok()
        .prints(&["0001-a.patch: it has only moved", "0003-c.patch: its change differs"]);
    assert_eq!(sandbox.read(&format!("{TREE}/a.txt")), lines("a").replace("a5", "five").replace("a15", "fifteen"));
    assert_eq!(sandbox.read("p/patches/up/0002-b.patch"), before["patches/up/0002-b.patch"]);
    sandbox.forge("status").ok().prints(&["source up ready"]);
    assert_eq!(sandbox.forge("repair").ok().out, "");
    sandbox.forge("undo").ok();
    assert_eq!(tracked(&sandbox), before);
}

#[test]
fn a_repair_can_be_given_up_or_skip_a_patch() {
    let sandbox = misfitting(Sandbox::new());
    let before = tracked(&sandbox);
    sandbox.forge("repair up").exits(1);
    sandbox.forge("repair --abort").ok();
    assert_eq!(tracked(&sandbox), before);
    sandbox.forge("repair").exits(1);
    sandbox.forge("repair --skip").exits(1);
    sandbox.forge("repair --skip").ok();
    assert_eq!(sandbox.read(&format!("{TREE}/a.txt")), lines("a"));
    sandbox.assert_clean(TREE);
}

#[test]
fn an_optional_patch_is_left_out_while_its_lines_are_absent() {
    let sandbox = Sandbox::with_stack();
    let patch = format!("Mend it\n\nOptional: yes\n\n{}", edit("a.txt", "a", 15, "mended").replace("-a15", "-fault"));
    sandbox.write("p/patches/up/0003-c.patch", &patch);
    sandbox.forge("build").ok().says(&["warning: patches/up/0003-c.patch is optional, and is left out"]);
    let record: Value = serde_json::from_str(&sandbox.read("p/dist/all/dist.json")).unwrap();
    let note = json!([{"file": "0003-c.patch", "reason": "a.txt lacks the lines that it changes"}]);
    assert!(record.to_string().contains(&format!("\"left_out\":{note}")), "{record}");
    sandbox.sh(TREE, "echo x > x; git add x; git commit -qm More");
    sandbox.forge("export").ok();
    assert_eq!(sandbox.read("p/patches/up/0003-c.patch"), patch);

    for (line, result) in [("fault", "mended"), ("rewritten", "rewritten")] {
        sandbox.commit("up", &[("a.txt", &lines("a").replace("a15", line))]);
        assert_eq!(sandbox.forge("audit").ok().out.contains("0003-c.patch is optional"), line == result);
        sandbox.forge("bump").ok().prints(&["0003-c.patch", "it is optional"]);
        assert!(sandbox.read(&format!("{TREE}/a.txt")).contains(result));
        assert_eq!(sandbox.read("p/patches/up/0003-c.patch"), patch);
    }
    // The fault is there, so the patch is needed.
    sandbox.commit("up", &[("a.txt", &lines("a").replace("a14\na15", "other\nfault"))]);
    sandbox.forge("audit").exits(1);
    sandbox.forge("bump").exits(1).says(&["0003-c.patch does not fit"]);
}

#[test]
fn our_rocm_patch_never_fails_a_prepare() {
    const FILE: &str = "hipamd/src/hip_memory.cpp";
    let (sandbox, leak) = (Sandbox::new(), "  view->retain();\n");
    let twice = leak.repeat(2);
    sandbox.sh("p", &format!("mkdir patches; cp -r '{}/patches/rocm' patches/up", d4r_harness::repository().display()));
    for (line, result) in [(leak, ""), ("  buf->retain();\n", "  buf->retain();\n"), (&twice, &twice)] {
        sandbox.pin(&sandbox.commit("up", &[(FILE, &format!("a\n{line}b\n"))]), "context = 0");
        assert_eq!(sandbox.forge("prepare").ok().err.contains("is left out"), line == result);
        assert_eq!(sandbox.read(&format!("{TREE}/{FILE}")), format!("a\n{result}b\n"));
    }
}
