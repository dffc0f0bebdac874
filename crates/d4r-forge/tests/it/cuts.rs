//! Each command that changes state is cut at each of its writes, by a kill and by a full disk. Running it again must
//! give just what it gives uncut, with no `--force` and nothing lost.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::collections::BTreeMap;

use crate::build::component;
use crate::fixture::{Run, Sandbox, TREE, edit, is_thorough, lines};
use crate::repair::misfitting;

/// All that a person can see of the project.
fn state(sandbox: &Sandbox) -> (BTreeMap<String, String>, String) {
    let mut files = sandbox.files("p");
    files.retain(|path, _| !path.starts_with("build/") || path.starts_with("build/src/"));
    let git = |folder: &str, arguments: &[&str]| Run::of(sandbox.command("git", folder).args(arguments)).ok().out;
    let tree = sandbox.has(TREE).then(|| git(TREE, &["status", "--porcelain=v2", "--branch"]));
    let entry = sandbox.has("p/.git").then(|| git("p", &["ls-files", "-s"]));
    (files, tree.into_iter().chain(entry).chain([sandbox.forge("status").out]).collect())
}

/// Runs a command again and again, each time on the project and the cache as they were at first.
struct Cutter<'a>(&'a Sandbox);

impl<'a> Cutter<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        sandbox.sh(".", "rm -rf start disk.so; mkdir -p cache start; cp -a p cache start");
        std::os::unix::fs::symlink(d4r_harness::standin("standin_disk"), sandbox.path("disk.so")).unwrap();
        Self(sandbox)
    }

    fn restart(&self) {
        for folder in ["p", "cache"] {
            self.0.remove(folder);
        }
        Run::of(self.0.command("cp", ".").args(["-a", "start/p", "start/cache", "."])).ok();
    }

    fn cut(&self, command: &str, mode: &str, write: usize) -> Run {
        self.restart();
        // The loader splits this variable at spaces, so the path is a relative one.
        let order = format!("{mode} {write} {}", std::process::id());
        self.0.forge_with(&[("LD_PRELOAD", "../disk.so"), ("STANDIN_DISK", &order)], command)
    }
}

/// `precious` is a text that only the user's work holds.
fn cut_at_every_write(sandbox: &Sandbox, command: &str, precious: Option<&str>) {
    let cutter = Cutter::new(sandbox);
    cutter.restart();
    let (code, expected) = (sandbox.forge(command).code, state(sandbox));
    let (start, step) = if is_thorough() { (1, 1) } else { (11, 37) };
    let mut failures = 0;
    for mode in ["kill", "full"] {
        for write in (start..).step_by(step) {
            let first = cutter.cut(command, mode, write);
            if first.code.is_some() && !first.err.contains("standin-disk: full") {
                let is_early = write == 1 || (mode == "kill" && write <= 11);
                assert!(first.code == code && !is_early, "`{command}` ended after {write} writes:\n{}", first.err);
                break;
            }
            failures += usize::from(first.err.contains("No space left"));
            let case = format!("`{command}`, {mode} at write {write}:\n{}", first.err);
            assert!(!first.err.contains("panicked"), "{case}");
            assert!(precious.is_none_or(|text| sandbox.still_holds(text)), "the work is lost: {case}");
            let again = sandbox.forge(command);
            assert!(!again.err.contains("--force") || again.err.contains("--continue"), "{case}{}", again.err);
            assert_eq!(state(sandbox), expected, "{case}then:\n{}", again.err);
            assert!(precious.is_none_or(|text| sandbox.still_holds(text)), "the work is lost: {case}");
        }
    }
    assert!(failures > 0 || !is_thorough(), "the full disk never stopped `{command}`");
}

/// The last write is the one that says that the stop has been shown.
#[test]
fn an_answer_after_a_kill_at_the_last_write_shows_the_stop_and_the_next_one_counts() {
    let (conflicts, misfits) = (behind_upstream(true), misfitting_twice());
    for (sandbox, command, answer) in
        [(&conflicts, "bump", "--skip"), (&misfits, "repair", "--skip"), (&misfits, "repair", "--continue")]
    {
        sandbox.forge(command).exits(1);
        let (cutter, again) = (Cutter::new(sandbox), format!("{command} {answer}"));
        let writes = Vec::from_iter(1..1000);
        let last = writes.partition_point(|write| cutter.cut(&again, "kill", *write).code.is_none());
        assert_eq!(cutter.cut(&again, "kill", last).code, None);
        sandbox.forge(&again).exits(1).says(&["patch 2 of 2", "has not answered it"]);
        sandbox.forge(&again).ok();
        sandbox.forge("undo").ok();
        sandbox.remove("p/build/memory");
        if command == "bump" {
            cutter.cut(&again, "kill", last);
            sandbox.write(&format!("{TREE}/src/b.txt"), "resolved\n");
            sandbox.forge("bump --continue").ok();
        }
    }
}

fn prepared() -> Sandbox {
    let sandbox = Sandbox::in_memory().stacked();
    sandbox.forge("prepare").ok();
    sandbox
}

/// Upstream has moved on, and the project has a submodule entry for it. Each patch conflicts, or none does.
fn behind_upstream(conflicts: bool) -> Sandbox {
    let sandbox = prepared();
    let old = sandbox.sh("up", "git rev-parse HEAD");
    sandbox.sh("p", &format!("git init -q --template=; git update-index --add --cacheinfo 160000,{old},up"));
    let (a, b) = match conflicts {
        true => (lines("a").replace("a5", "theirs"), "b9\n"),
        false => (format!("top\n{}", lines("a")), "b18\n"),
    };
    sandbox.commit("up", &[("a.txt", &a), ("src/b.txt", &lines("b").replace(b, "theirs\n"))]);
    sandbox
}

/// Both patches need fuzz.
fn misfitting_twice() -> Sandbox {
    let sandbox = misfitting(Sandbox::in_memory());
    sandbox.remove("p/patches/up/0003-c.patch");
    let hunk = "@@ -7,5 +7,5 @@\n stale\n b8\n-b9\n+nine\n b10\n b11\n";
    sandbox.write("p/patches/up/0002-b.patch", format!("--- a/src/b.txt\n+++ b/src/b.txt\n{hunk}"));
    sandbox
}

fn resolved_once() -> Sandbox {
    let sandbox = behind_upstream(true);
    sandbox.forge("bump up main").exits(1);
    sandbox.write(&format!("{TREE}/a.txt"), lines("a").replace("a5", "RESOLVED"));
    sandbox
}

#[test]
fn first_prepare() {
    cut_at_every_write(&Sandbox::in_memory().stacked(), "prepare", None);
}

#[test]
fn prepare_of_a_changed_series() {
    let sandbox = prepared();
    sandbox.write("p/patches/up/0001-a.patch", edit("a.txt", "a", 5, "FIVE"));
    sandbox.write("p/overlay/up/new/file", "new\n");
    cut_at_every_write(&sandbox, "prepare", None);
}

#[test]
fn forced_prepare() {
    let sandbox = prepared();
    sandbox.sh(TREE, "echo x > s; git add s; git commit -qm Mine; echo MINE > a.txt; echo y > new; rm src/b.txt");
    cut_at_every_write(&sandbox, "prepare --force", Some("MINE"));
}

#[test]
fn export() {
    let sandbox = prepared();
    sandbox.sh(TREE, "git reset -q --hard HEAD~; echo MINE >> a.txt; git commit -qam One; git rm -q src/b.txt");
    sandbox.sh(TREE, "git commit -qm Two");
    cut_at_every_write(&sandbox, "export up", Some("MINE"));
}

#[test]
fn bump_that_goes_through() {
    cut_at_every_write(&behind_upstream(false), "bump up main", None);
}

#[test]
fn bump_that_stops() {
    cut_at_every_write(&behind_upstream(true), "bump up main", None);
}

#[test]
fn continuing_to_the_next_conflict() {
    cut_at_every_write(&resolved_once(), "bump --continue", Some("RESOLVED"));
}

#[test]
fn continuing_to_the_end() {
    let sandbox = resolved_once();
    sandbox.forge("bump --continue").exits(1);
    sandbox.write(&format!("{TREE}/src/b.txt"), lines("b").replace("b9", "SECOND"));
    sandbox.sh(TREE, "git add src");
    cut_at_every_write(&sandbox, "bump --continue", Some("SECOND"));
    assert!(sandbox.read("p/patches/up/0001-a.patch").contains("+RESOLVED"));
}

#[test]
fn abort() {
    let sandbox = resolved_once();
    sandbox.forge("bump --continue").exits(1);
    cut_at_every_write(&sandbox, "bump --abort", Some("RESOLVED"));
}

#[test]
fn skipping_to_the_next_conflict() {
    let sandbox = behind_upstream(true);
    sandbox.forge("bump up main").exits(1);
    cut_at_every_write(&sandbox, "bump --skip", None);
}

/// Any `--continue` answers such a stop, so a repeated one could accept a placement that nobody has seen.
#[test]
fn continuing_to_the_next_placement() {
    let sandbox = misfitting_twice();
    sandbox.forge("repair").exits(1);
    cut_at_every_write(&sandbox, "repair --continue", None);
}

#[test]
fn skipping_to_the_end() {
    let sandbox = behind_upstream(true);
    sandbox.remove("p/patches/up/0002-b.patch");
    sandbox.forge("bump up main").exits(1);
    sandbox.write(&format!("{TREE}/a.txt"), "HALF DONE");
    cut_at_every_write(&sandbox, "bump --skip", Some("HALF DONE"));
}

#[test]
fn repair() {
    let sandbox = misfitting(Sandbox::in_memory());
    sandbox.remove("p/patches/up/0003-c.patch");
    sandbox.forge("repair").exits(1);
    sandbox.sh(TREE, "echo MINE >> a.txt");
    cut_at_every_write(&sandbox, "repair --continue", Some("MINE"));
}

#[test]
fn undo() {
    let sandbox = prepared();
    sandbox.sh(TREE, "echo MINE >> a.txt; git commit -qam Mine");
    sandbox.forge("export").ok();
    cut_at_every_write(&sandbox, "undo", Some("MINE"));
}

#[test]
fn init() {
    let sandbox = Sandbox::in_memory();
    sandbox.commit("up", &[("a.txt", &lines("a"))]);
    sandbox.sh("up", "git checkout -qb ours; echo more >> a.txt; git commit -qam Ours; git checkout -q main");
    sandbox.write("p/.gitignore", "MINE\n");
    cut_at_every_write(&sandbox, "init --git ../up --branch ours", Some("MINE"));
}

/// An archive's tree, with a component that leaves a file in it and in `{work}`.
fn with_component() -> Sandbox {
    let sandbox = Sandbox::in_memory();
    sandbox.write("lib/a.txt", "1\n");
    sandbox.sh(".", "tar cf lib.tar lib");
    sandbox.manifest(&format!("[source.up]\nurl = '../lib.tar'\nsha256 = '{}'\n", sandbox.sha256("lib.tar")));
    sandbox.declare(&component("a", "cp a.txt made; cp made '{work}'; cat made", "source = 'up'"));
    sandbox
}

#[test]
fn dist() {
    let sandbox = with_component();
    sandbox.forge("dist").ok();
    sandbox.write("p/overlay/up/more", "");
    sandbox.forge("build").ok();
    cut_at_every_write(&sandbox, "dist", None);
}

#[test]
fn build() {
    let sandbox = with_component();
    sandbox.forge("build").ok();
    sandbox.write("p/overlay/up/more", "");
    sandbox.write("p/dist/all/notes", "MINE");
    cut_at_every_write(&sandbox, "build", Some("MINE"));
}

#[test]
fn clean() {
    let sandbox = prepared();
    sandbox.forge("dist").ok();
    sandbox.write(&format!("{TREE}/x.o"), "MINE");
    cut_at_every_write(&sandbox, "clean", Some("MINE"));
}

#[test]
fn add() {
    let sandbox = Sandbox::in_memory().stacked();
    sandbox.sh("up", "git archive -o ../lib-1.tar HEAD");
    sandbox.declare("# MINE");
    sandbox.write("theirs/a.patch", edit("a.txt", "a", 5, "five"));
    cut_at_every_write(&sandbox, "add lib ../lib-1.tar --patches ../theirs", Some("MINE"));
}

#[test]
fn update() {
    let sandbox = behind_upstream(false);
    sandbox.sh("up", "git tag v2");
    sandbox.declare(&format!("releases = 'v*' # MINE\n{}", component("a", "cat a.txt", "source = 'up'")));
    cut_at_every_write(&sandbox, "update", Some("MINE"));
}
