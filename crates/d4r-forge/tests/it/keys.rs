//! What counts in a component's key, and what may happen to it while it runs.

use crate::build::{component, ran};
use crate::fixture::{Sandbox, TREE, wait_for};

fn built(sandbox: &Sandbox) -> String {
    sandbox.forge("build").ok();
    sandbox.read("p/dist/all/a.txt").trim().to_owned()
}

/// A script that reads, then says so and waits to be let go.
fn paused(script: &str) -> String {
    format!("{script}; touch ~/paused; {}", wait_for("~/go"))
}

#[test]
fn each_way_of_reaching_a_file_puts_it_in_the_key() {
    // The script, the rest of the recipe, and the file that it reads.
    for (script, rest, file) in [
        ("cat *.bin", "", "table.bin"),
        ("cat patches/up/NOTES", "", "patches/up/NOTES"),
        ("cat \"{root}/gen{exe}\"", "inputs = []", "gen"),
        ("cat \"{root}/build/gen\"", "inputs = []", "build/gen"),
        ("cat \"{source}\"/t/*.txt", "inputs = []", "t/x.txt"),
        ("cat \"{root}/t/\"*.txt", "source = 'up'", "t/x.txt"),
        ("cd \"{root}\"; cat n*", "source = 'up'", "name"),
        ("cat \"{source}/../../../name\"", "source = 'up'", "name"),
        ("cat \"$F\"", "inputs = []\nenv = { F = 'name' }", "name"),
        ("echo \"o: n\"ame > \"{work}/o.d\"; cat n*", "inputs = []", "name"),
    ] {
        let sandbox = Sandbox::with_stack();
        sandbox.declare(&component("a", script, rest));
        sandbox.write(&format!("p/{file}"), "one");
        sandbox.sh("p", "git init -q; echo '*.bin' > .gitignore; git add -f .");
        assert_eq!(built(&sandbox), "one", "{script}");
        sandbox.write(&format!("p/{file}"), "two");
        assert!(sandbox.forge("status").out.contains(file), "{script}");
        assert_eq!(built(&sandbox), "two", "{script}");
    }
}

#[test]
fn the_manifest_and_the_projects_commit_count_for_a_command_that_can_read_them() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&component("a", "grep -h ^version *.toml; git log -1 --format=%s", ""));
    sandbox.sh("p", "git init -q; git commit -q --allow-empty -m one");
    built(&sandbox);
    sandbox.sh("p", "sed -i s/1.0/2.0/ manifest.toml");
    assert_eq!(built(&sandbox), "version = \"2.0\"\none");
    sandbox.sh("p", "git commit -q --allow-empty -m two");
    assert_eq!(built(&sandbox), "version = \"2.0\"\ntwo");
}

#[test]
fn a_place_that_cannot_be_in_the_key_is_named() {
    let sandbox = Sandbox::with_stack();
    sandbox.forge("prepare").ok();
    sandbox.declare(&component("a", "cat \"{root}/build/src/up/a.txt\"", "inputs = []"));
    sandbox.forge("build").ok().says(&["a names build/src/up/a.txt, which is not in its key"]);
}

#[test]
fn a_tool_answers_in_the_components_environment() {
    let sandbox = Sandbox::new();
    sandbox.write_program("p/bin/tool", "cat ~/$FLAVOUR");
    sandbox.manifest(&component(
        "a",
        "tool",
        "tools = ['tool']\nenv = { FLAVOUR = 'beta', PATH = '{root}/bin:/usr/bin' }",
    ));
    for version in ["beta-1", "beta-2"] {
        sandbox.write("home/beta", version);
        assert_eq!(built(&sandbox), version);
        assert!(sandbox.read("p/dist/all/dist.json").contains(version));
    }
}

#[test]
fn what_changes_during_a_run_counts_at_the_next_and_never_reaches_the_cache() {
    // The recipe, what the user does meanwhile, and the next build's result.
    for (rest, meanwhile, expected) in [
        ("inputs = ['src']", "echo b > p/src/b.dat", "a\nb"),
        ("", "echo b > p/src/b.txt", "a\nb"),
        ("", "echo b > p/src/b.dat; git -C p add src", "a\nb"),
        ("", "echo b > p/new; mv p/new p/src/a.txt", "b"),
        ("source = 'up'", "echo b > p/build/src/up/src/b.txt", "a\nb"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.pin(&sandbox.commit("up", &[("src/a.txt", "a\n")]), "");
        sandbox.write("p/src/a.txt", "a\n");
        sandbox.sh("p", "git init -q");
        sandbox.declare(&component("a", &format!("{}; cat src/*", paused("true")), rest));
        sandbox.forge_while("build", "home/paused", |_| drop(sandbox.sh(".", meanwhile))).ok();
        assert_eq!(sandbox.sh(".", "ls cache/v1/builds 2>/dev/null | wc -l"), "0", "{meanwhile}");
        assert_eq!((built(&sandbox), ran(&sandbox)), (expected.into(), "a a".into()), "{meanwhile}");
    }
}

#[test]
fn an_edit_that_is_undone_during_the_run_is_seen() {
    for (rest, file) in [("inputs = ['a.txt']", "p/a.txt"), ("source = 'up'", "p/build/src/up/a.txt")] {
        let sandbox = Sandbox::new();
        sandbox.pin(&sandbox.commit("up", &[("a.txt", "right")]), "");
        sandbox.write("p/a.txt", "right");
        let undo = "[ ! -e ~/backup ] || { cp -p ~/backup a.txt; rm ~/backup; }";
        sandbox.declare(&component("a", &format!("{}; cat a.txt; {undo}", paused("true")), rest));
        let edit = format!("cp -p {file} home/backup; echo wrong > {file}");
        sandbox.forge_while("build", "home/paused", |_| drop(sandbox.sh(".", &edit))).ok();
        assert_eq!(built(&sandbox), "right");
    }
}

#[test]
fn a_component_that_touches_its_inputs_settles_and_can_be_released() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", "touch a.txt; echo x", "source = 'up'"));
    for rebuilt in ["a", "a", ""] {
        built(&sandbox);
        assert_eq!(ran(&sandbox), rebuilt);
    }
    sandbox.forge("dist").ok();
}

#[test]
fn no_process_outlives_its_build_however_that_ends() {
    for signal in ["TERM", "KILL", "CONT"] {
        let sandbox = Sandbox::with_stack();
        let daemon = "setsid sh -c 'trap \"\" TERM; echo $$ > ~/pid.new; mv ~/pid.new ~/pid; sleep 60' >/dev/null & ";
        let script =
            format!("echo \"{{out}}\" >> ~/outs; touch made; {daemon}{}; {}", wait_for("~/pid"), paused("true"));
        sandbox.declare(&component("a", &script, "source = 'up'"));
        let run =
            sandbox.forge_while("build", "home/paused", |id| drop(sandbox.sh(".", &format!("kill -{signal} {id}"))));
        assert_eq!(run.code == Some(0), signal == "CONT");
        // This waits for a killed forge's commands to be gone, and would stop for `made` if that counted as work.
        sandbox.forge("prepare").ok();
        sandbox.sh(".", "! kill -0 $(cat home/pid) 2>/dev/null");
        sandbox.forge("status").ok().prints(&["up ready", if signal == "CONT" { "a ready" } else { "a missing" }]);
        if signal != "CONT" {
            built(&sandbox);
            assert_eq!(sandbox.sh("home", "sort -u outs | wc -l"), if signal == "KILL" { "2" } else { "1" });
        }
    }
}

#[test]
fn a_run_that_ends_well_after_a_signal_is_not_kept() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&component("a", &paused("echo half"), ""));
    sandbox.forge_while("build", "home/paused", |id| drop(sandbox.sh(".", &format!("kill -INT {id}")))).exits(1);
    sandbox.forge("status").ok().prints(&["component a missing"]);
}

#[test]
fn a_component_cannot_alter_what_it_needs() {
    let sandbox = Sandbox::new();
    let vandal = component("b", "echo wrong > \"{from:a}/a.txt\"", "inputs = []");
    sandbox.manifest(&[component("a", "echo right", "inputs = []"), vandal].concat());
    assert_eq!([built(&sandbox), built(&sandbox), ran(&sandbox)], ["right", "right", "a b"]);
}

#[test]
fn an_archives_build_sees_no_repository_even_in_a_project_that_has_one() {
    let sandbox = Sandbox::new();
    sandbox.write("lib/a.txt", "");
    sandbox.sh(".", "tar cf lib.tar lib; cd p; git init -q; git commit -q --allow-empty -m Project");
    sandbox.manifest(&format!("[source.up]\nurl = '../lib.tar'\nsha256 = '{}'\n", sandbox.sha256("lib.tar")));
    let look = "ls -A; git describe --always || (cd \"{work}\"; git describe --always) || echo none";
    sandbox.declare(&component("a", &paused(look), "source = 'up'"));
    sandbox.forge_while("build", "home/paused", |id| {
        sandbox.forge("status").ok().prints(&["source up ready"]);
        sandbox.sh(TREE, &format!("! git status 2>/dev/null; kill -KILL {id}"));
    });
    assert_eq!(built(&sandbox), "a.txt\nnone");
    sandbox.assert_clean(TREE);
}
