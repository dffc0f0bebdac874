//! `cache info`, `cache prune`, and what pins of one repository share.

use crate::build::{component, ran};
use crate::fixture::{FORGE, Sandbox, TREE, wait_for};

fn bytes(sandbox: &Sandbox) -> u64 {
    sandbox.forge("cache info --format json").ok().json()["bytes"].as_u64().unwrap()
}

/// Builds a result of 100 kB that no other name gives.
fn build(sandbox: &Sandbox, name: &str) -> String {
    sandbox.manifest(&component(name, "echo x: /bin/sh > '{out}/x.d'; head -c 100000 /dev/zero", "inputs = []"));
    sandbox.forge("build").ok();
    ran(sandbox)
}

fn age_all(sandbox: &Sandbox, days: u32) {
    sandbox.sh("cache/v1", &format!("for f in */*; do touch -r $f -d '-{days} days' $f; done"));
}

#[test]
fn prune_goes_by_the_last_use() {
    let sandbox = Sandbox::new();
    sandbox.forge("cache prune").ok().prints(&["removed 0 entries"]);
    assert!(bytes(&sandbox) == 0 && !sandbox.has("cache"));
    for name in ["a", "b", "c", "a"] {
        build(&sandbox, name);
        age_all(&sandbox, 12);
    }
    sandbox.forge("-C ../home cache info").ok().prints(&["builds 3 entries 29", "total 3 entries"]);
    sandbox.forge("cache prune --older-than 6w --max-size 1M").ok().prints(&["removed 0 entries"]);
    sandbox.forge("cache prune").ok().prints(&["removed 1 entry"]);
    sandbox.forge("cache prune --max-size 150kB").ok().prints(&["removed 1 entry"]);
    assert!((100_000..150_000).contains(&bytes(&sandbox)));
    assert_eq!(["a", "b", "c"].map(|name| build(&sandbox, name)), ["", "b", "c"]);

    sandbox.sh("cache", "touch mine; mkdir -p v1/scratch/x v1/snapshots/.scratch/y; touch v1/scratch/x/z");
    sandbox.forge("cache prune --older-than 0s").ok().prints(&["removed 3 entries", "0 B left"]);
    assert_eq!(Vec::from_iter(sandbox.files("cache").into_keys()), ["mine", "v1/.gate", "v1/.pruning"]);
    for wrong in ["--max-size lots", "--older-than 30", "--older-than=-1d"] {
        sandbox.forge(&format!("cache prune {wrong}")).exits(2).says(&["such as"]);
    }
}

#[test]
fn prune_leaves_what_a_running_build_uses_and_not_what_a_killed_one_did() {
    let sandbox = Sandbox::new();
    build(&sandbox, "unused");
    sandbox.manifest(&component("a", "echo a", "inputs = []"));
    sandbox.forge("build").ok();
    let waits = format!("touch \"$HOME/started\"; {}", wait_for("\"$HOME/go\""));
    sandbox.declare(&component("b", &waits, "inputs = []\nneeds = ['a']"));
    let prune = || sandbox.forge("cache prune --max-size 0").ok();
    sandbox
        .forge_while("build", "home/started", |_| drop(prune().prints(&["removed 1 entry"]).says(&["kept 1 entry"])))
        .ok();
    assert_eq!((ran(&sandbox), sandbox.read("p/dist/all/a.txt")), ("a b".into(), "a\n".into()));

    sandbox.declare("env = { AGAIN = '1' }");
    sandbox.forge_while("build", "home/started", |forge| drop(sandbox.sh(".", &format!("kill -9 {forge}"))));
    prune().prints(&["removed 2 entries", "0 B left"]);
    assert_eq!(sandbox.sh("cache/v1/.leases", "ls -A"), "");
}

#[test]
fn builds_succeed_while_the_cache_is_pruned_without_pause() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", "cat a.txt", "source = 'up'"));
    sandbox.declare(&component("b", "cat '{from:a}/a.txt'", "inputs = []"));
    std::thread::scope(|scope| {
        let builds = scope.spawn(|| {
            for _ in 0..5 {
                sandbox.remove("p/build");
                sandbox.forge("build").ok();
            }
        });
        while !builds.is_finished() {
            sandbox.forge("cache prune --max-size 0").ok();
        }
    });
    assert!(sandbox.read("p/dist/all/b.txt").contains("five"));
}

/// Six commits that share 300 kB that do not compress.
fn six_pins(sandbox: &Sandbox) -> Vec<String> {
    sandbox.sh(".", "mkdir up; head -c 300000 /dev/urandom > up/common");
    (0..6).map(|number| sandbox.commit("up", &[("version", &number.to_string())])).collect()
}

#[track_caller]
fn assert_prepares(sandbox: &Sandbox, pin: &str, number: usize, environment: &[(&str, &str)]) {
    sandbox.pin(pin, "");
    sandbox.remove("p/build");
    sandbox.forge_with(environment, "prepare").ok();
    assert_eq!(
        sandbox.sh(TREE, "cat version; git rev-list --count HEAD; wc -c < common"),
        format!("{number}1\n300000")
    );
    sandbox.assert_clean(TREE);
}

#[test]
fn pins_of_one_repository_share_their_objects_and_each_stands_alone() {
    let sandbox = Sandbox::new();
    let pins = six_pins(&sandbox);
    for number in [2, 5, 0, 3, 1, 4] {
        assert_prepares(&sandbox, &pins[number], number, &[]);
    }
    let on_disk: u64 = sandbox
        .sh(".", "find cache -type f -printf '%i %s\\n' | sort -u | awk '{ n += $2 } END { print n }'")
        .parse()
        .unwrap();
    assert!(on_disk < 330_000 && bytes(&sandbox) == on_disk, "{on_disk}");

    // Damage to what all share, then the loss of one whole pack.
    let largest = "ls -S cache/v1/snapshots/*/objects/pack/*.pack | head -1";
    sandbox.sh(
        ".",
        &format!("f=$({largest}); chmod u+w $f; printf XXXX | dd of=$f bs=1 seek=3000 conv=notrunc status=none"),
    );
    (0..2).for_each(|number| assert_prepares(&sandbox, &pins[number], number, &[]));
    sandbox.sh(
        &format!("cache/v1/snapshots/git-{}/objects/pack", pins[1]),
        "f=$(ls -S *.pack | head -1); rm -f ${f%pack}*",
    );
    assert_prepares(&sandbox, &pins[1], 1, &[]);

    age_all(&sandbox, 2);
    sandbox.forge("fetch").ok();
    sandbox.forge("cache prune --older-than 1d").ok().prints(&["removed 5 entries"]);
    sandbox.remove("up");
    assert_prepares(&sandbox, &pins[1], 1, &[]);
}

#[test]
fn pins_from_a_team_share_their_objects_too() {
    let (sandbox, team) = (Sandbox::new(), [("D4R_FORGE_REMOTE_CACHE", "../team")]);
    let pins = six_pins(&sandbox);
    for pin in &pins[3..] {
        sandbox.pin(pin, "");
        sandbox.forge_with(&team, "build --push").ok();
    }
    sandbox.sh(".", "rm -rf up cache");
    [5, 3, 4].into_iter().for_each(|number| assert_prepares(&sandbox, &pins[number], number, &team));
    assert!(bytes(&sandbox) < 315_000);
}

#[test]
fn a_trial_is_pruned_only_if_no_person_has_worked_in_it() {
    let sandbox = Sandbox::new();
    sandbox.pin(&sandbox.commit("up", &[("a", "a\n"), (".gitignore", "*.txt\n")]), "");
    sandbox.declare(&component("a", "echo built > made; echo built > made.txt", "source = 'up'"));
    sandbox.write("other/manifest.toml", "[project]\nname = 'other'\nversion = '1'\n");
    let trial = || sandbox.forge("try up main -- pwd").ok().out.trim().to_owned();
    let tree = trial();
    let pruned = sandbox.forge("cache prune --max-size 0 --format json").ok().json();
    assert!(pruned["left"] == 0 && pruned["work"] == serde_json::json!([]) && !sandbox.has(&tree), "{pruned}");

    for (work, proof) in [
        ("echo EDITED > a", "cat a"),
        ("echo IGNORED > notes.txt", "cat notes.txt"),
        ("echo COMMITTED > a; git commit -qam Mine", "cat ../*/*.patch"),
        ("echo STASHED > a; git stash -q", "git stash show -p"),
        ("git checkout -qb mine; echo BRANCH > a; git commit -qam Mine; git checkout -q -", "git show mine:a"),
    ] {
        sandbox.sh(&trial(), work);
        sandbox.forge("cache prune --max-size 0").ok().says(&["kept your work in", &tree]);
        sandbox.forge("-C ../other clean --cache").ok().says(&["kept your work in"]);
        sandbox.forge("clean --cache").ok().says(&["saved", "emptied"]);
        let saved = sandbox.sh("p/build", &format!("(cd saved/try-up-* && {proof}); rm -rf saved"));
        let word = work.split(' ').find(|word| word.len() > 2 && word.bytes().all(|it| it.is_ascii_uppercase()));
        assert!(saved.contains(word.unwrap()) && !sandbox.has("cache/v1"), "{work}: {saved}");
    }
}

#[test]
fn the_cache_is_emptied_when_no_byte_can_be_written() {
    let sandbox = Sandbox::new();
    build(&sandbox, "a");
    sandbox.sh("p", &format!("trap '' XFSZ; ulimit -f 0; timeout 60 '{FORGE}' clean --cache"));
    assert!(!sandbox.has("cache/v1"));
}
