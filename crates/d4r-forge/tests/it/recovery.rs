//! Killed runs, simultaneous runs, and a damaged cache.

use std::process::Stdio;
use std::time::Instant;

use crate::fixture::{FORGE, Sandbox, TREE, edit};

/// Two pins that differ in many files, with files that become folders and folders that become links.
fn two_pins(sandbox: &Sandbox) -> [String; 2] {
    (0..150).for_each(|n| sandbox.write(&format!("up/d{}/f{n}", n % 10), format!("old {n}\n")));
    let first = sandbox.commit("up", &[("swap", "file\n")]);
    sandbox.sh("up", "rm -r swap d0; ln -s d1 d0");
    (50..200)
        .filter(|n| n % 10 != 0)
        .for_each(|n| sandbox.write(&format!("up/d{}/f{n}", n % 10), format!("new {n}\n")));
    [first, sandbox.commit("up", &[("swap/inner", "folder\n")])]
}

#[test]
fn the_next_run_repairs_whatever_a_kill_leaves() {
    let sandbox = Sandbox::new();
    let pins = two_pins(&sandbox);
    let mut longest = Default::default();
    let trees = pins.each_ref().map(|pin| {
        sandbox.pin(pin, "");
        sandbox.forge("fetch").ok();
        let started = Instant::now();
        sandbox.forge("prepare").ok();
        longest = started.elapsed();
        sandbox.files(TREE)
    });
    let (mut random, mut cut_short) = (fastrand::Rng::with_seed(7), 0);
    let journal = sandbox.path(&format!("{TREE}/.git/d4r-forge/journal"));
    for round in 0..40 {
        if round % 8 == 0 {
            sandbox.remove(TREE);
        }
        // Twice, so that a repair is killed too.
        for _ in 0..2 {
            sandbox.pin(&pins[random.usize(..2)], "");
            let mut child = sandbox.command(FORGE, "p").arg("prepare").stderr(Stdio::null()).spawn().unwrap();
            while round % 2 == 1 && !journal.exists() && child.try_wait().unwrap().is_none() {
                std::thread::yield_now();
            }
            std::thread::sleep(longest.mul_f64(random.f64().powi(2)));
            child.kill().and_then(|()| child.wait()).unwrap();
            cut_short += usize::from(journal.exists());
        }
        let side = random.usize(..2);
        sandbox.pin(&pins[side], "");
        sandbox.forge("prepare").ok();
        assert_eq!(sandbox.files(TREE), trees[side], "round {round}");
        assert_eq!(sandbox.sh(TREE, "git status --porcelain; git rev-parse HEAD"), pins[side]);
    }
    assert!(cut_short > 0, "no kill came in the middle of an update");
    sandbox.assert_clean(TREE);
}

#[test]
fn an_edit_after_an_interrupted_update_is_still_work() {
    let sandbox = Sandbox::with_stack();
    sandbox.forge("prepare").ok();
    sandbox.write("p/patches/up/0001-a.patch", edit("a.txt", "a", 5, "FIVE"));
    // With a folder where the branch is written, the update fails after the files are in place.
    sandbox.sh(TREE, "mkdir .git/refs/heads/patched.new.lock");
    sandbox.forge("prepare").exits(1).says(&["finishes the job"]);
    sandbox.sh(TREE, "rmdir .git/refs/heads/patched.new.lock");
    sandbox.forge("status").ok().prints(&["source up stale", "cut short"]);
    sandbox.sh(TREE, "echo mine >> a.txt");
    sandbox.forge("prepare").exits(1).says(&["edited: a.txt"]);
}

#[test]
fn simultaneous_runs_share_the_cache_and_the_tree() {
    let sandbox = Sandbox::with_stack();
    sandbox.sh(".", "cp -r p q");
    let start = |project| sandbox.command(FORGE, project).arg("prepare").stderr(Stdio::piped()).spawn().unwrap();
    let outputs = ["p", "q", "p", "q", "p", "q"].map(start).map(|child| child.wait_with_output().unwrap());
    assert!(outputs.iter().all(|output| output.status.success()), "{outputs:?}");
    let said: String = outputs.iter().map(|output| String::from_utf8_lossy(&output.stderr)).collect();
    assert_eq!((said.matches("fetching").count(), said.matches("prepared").count()), (1, 2), "{said}");
    assert_eq!(sandbox.files(TREE), sandbox.files("q/build/src/up"));
    sandbox.assert_clean(TREE);
}

#[test]
fn a_damaged_snapshot_is_fetched_again() {
    let sandbox = Sandbox::with_stack();
    sandbox.forge("prepare").ok();
    let prepared = sandbox.files(TREE);
    for from_end in [30, 120] {
        sandbox.remove("p/build");
        let pack = sandbox
            .sh(".", "chmod u+w cache/v1/snapshots/*/objects/pack/*; ls cache/v1/snapshots/*/objects/pack/*.pack");
        let mut bytes = std::fs::read(sandbox.path(&pack)).unwrap();
        let at = bytes.len() - from_end;
        bytes[at] ^= 0xFF;
        sandbox.write(&pack, bytes);
        sandbox.forge("prepare").ok().says(&["fetching"]);
        assert_eq!(sandbox.files(TREE), prepared);
    }
}
