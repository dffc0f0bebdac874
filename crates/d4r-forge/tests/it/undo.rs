//! `undo`.

use crate::bump::{at_a_conflict, tracked};
use crate::fixture::{Sandbox, TREE, lines};

/// Upstream has moved the first patch's lines, and adopted the second.
pub fn behind() -> Sandbox {
    let sandbox = Sandbox::with_stack();
    sandbox.forge("prepare").ok();
    let (a, b) = (format!("top\n{}", lines("a")), lines("b").replace("b9", "nine"));
    sandbox.commit("up", &[("a.txt", &a), ("src/b.txt", &b)]);
    sandbox
}

#[test]
fn commands_are_taken_back_one_by_one() {
    let sandbox = behind();
    let state = || (tracked(&sandbox), sandbox.files(TREE), sandbox.sh(TREE, "git rev-parse HEAD"));
    let first = state();
    sandbox.forge("undo").exits(1).says(&["nothing to undo"]);
    sandbox.forge("bump").ok();
    assert_eq!(sandbox.sh(TREE, "git rev-parse previous/patched"), first.2);
    sandbox.sh(TREE, "echo MINE > new; git add new; git commit -qm Mine");
    let second = state();
    sandbox.forge("export").ok();
    sandbox.forge("undo").ok().prints(&["undid the export of up"]);
    assert_eq!(state(), second);
    sandbox.forge("undo").exits(1).says(&["work that would be lost"]);
    sandbox.forge("undo --force").ok().prints(&["restored patches/up/0002-b.patch", "undid the bump of up"]);
    assert_eq!(state(), first);
    assert!(sandbox.sh(TREE, "git log --all -p").contains("+MINE"));
    sandbox.assert_clean(TREE);
    sandbox.forge("undo").exits(1).says(&["nothing to undo"]);
}

#[test]
fn later_edits_are_never_lost() {
    let sandbox = behind();
    let mut expected = tracked(&sandbox);
    sandbox.forge("bump").ok();
    sandbox.write("p/manifest.toml", format!("# Mine.\n{}", sandbox.read("p/manifest.toml")));
    sandbox.sh("p", "sed -i '1i PRECIOUS' patches/up/0001-a.patch");
    sandbox.forge("undo").exits(1).says(&["changed since the bump", "0001-a.patch", "--force"]);
    sandbox.forge("undo --force").ok();
    expected.get_mut("manifest.toml").unwrap().insert_str(0, "# Mine.\n");
    assert_eq!(tracked(&sandbox), expected);
    sandbox.sh("p", "grep -r PRECIOUS build/saved");
}

#[test]
fn an_unfinished_bump_is_left_to_abort() {
    at_a_conflict().0.forge("undo").exits(1).says(&["unfinished", "bump --abort"]);
}
