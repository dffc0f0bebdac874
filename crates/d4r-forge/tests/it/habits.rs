//! Projects as people really keep them: built in place, built by hand too, and with folders that the forge also uses.

use crate::build::{component, ran};
use crate::fixture::{FORGE, Sandbox, TREE, wait_for};

fn released(sandbox: &Sandbox, name: &str) -> String {
    sandbox.forge("build").ok();
    sandbox.forge("dist").ok();
    sandbox.read(&format!("p/dist/all/{name}")).trim().to_owned()
}

fn with_make(makefile: &str, rest: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p/src/a.c", "a");
    sandbox.write("p/src/Makefile", makefile);
    let run = "run = [['make', '-C', 'src', 'MODE=debug']]";
    sandbox.manifest(&format!("[component.a]\nkind = 'command'\n{run}\noutputs.prog = 'src/prog'\n{rest}"));
    sandbox
}

#[test]
fn objects_among_the_inputs_are_leftovers() {
    for rest in ["", "inputs = ['src']"] {
        let sandbox = with_make("prog: a.o\n\tcp a.o prog\na.o: a.c\n\techo $(MODE) > a.o\n", rest);
        assert!(!sandbox.forge("build").ok().err.contains("still stale"), "{rest}");
        sandbox.sh("p", "sed -i s/=debug/=release/ manifest.toml");
        sandbox.forge("build").ok();
        assert_eq!(released(&sandbox, "prog"), "release", "{rest}");
    }
}

#[test]
fn what_a_persons_own_make_has_left_is_not_released() {
    for rest in ["", "inputs = ['src']"] {
        let sandbox = with_make("prog: a.c\n\techo $(MODE) > prog\n", rest);
        sandbox.write("p/.gitignore", "prog");
        sandbox.sh("p", "make -C src MODE=mine");
        assert_eq!(released(&sandbox, "prog"), "debug", "{rest}");
    }
    let sandbox = with_make("prog: a.c\n\tcp a.c a.o; cp a.o prog\n", "");
    sandbox.sh("p", "make -C src; touch -d yesterday src/prog");
    for text in ["b", "c"] {
        sandbox.write("p/src/a.c", text);
        sandbox.forge("build").ok();
    }
    assert_eq!(released(&sandbox, "prog"), "c");
}

#[test]
fn a_clean_copy_can_ask_git_for_the_version() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&component("a", "sh script", ""));
    sandbox.commit("p", &[("script", "echo > a.o; git describe --always --tags")]);
    sandbox.forge("build").ok();
    sandbox.commit("p", &[("more", "")]);
    sandbox.sh("p", "git tag v2");
    assert_eq!(released(&sandbox, "a.txt"), "v2");
}

#[test]
fn leftovers_that_pass_between_components_follow_their_maker() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("lib", "echo one > config.h", "source = 'up'"));
    sandbox.declare(&component("app", "cat \"{source:up}/config.h\"", "needs = ['lib']\ninputs = []"));
    sandbox.forge("build").ok();
    sandbox.sh("p", "sed -i 's/echo one/echo two/' manifest.toml");
    assert_eq!(released(&sandbox, "app.txt"), "two");
    sandbox.forge("clean").ok();
    assert_eq!(released(&sandbox, "app.txt"), "two");

    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("wait", &wait_for("~/go"), "inputs = []"));
    sandbox.declare(&component("ship", "cat o || echo own", "source = 'up'\nneeds = ['wait']"));
    let without = sandbox.read("p/manifest.toml");
    sandbox.declare(&component("debug", "echo debug > o; touch ~/go", "source = 'up'"));
    sandbox.forge("build -j2").ok();
    assert_eq!(sandbox.read("p/dist/all/ship.txt"), "debug\n");
    sandbox.write("p/manifest.toml", without);
    assert_eq!(released(&sandbox, "ship.txt"), "own");
}

#[test]
fn files_in_unusual_places_are_in_the_key() {
    // How the project is set up, the script, the rest of the recipe, and the change.
    let submodule = "mkdir l; cd l; echo one > x.a; git init -q; git add .; git commit -qm x; cd ..; \
                     echo '*.a' > .gitignore; git init -q; git add .";
    let depfile = "cd app; echo 'o: ../common/x' > \"{work}/o.d\"; cat ../c*/x";
    for (start, script, rest, change) in [
        ("mkdir dist; echo one > dist/x", "cat d*/x", "", "echo two > dist/x"),
        (submodule, "cat l/*.a", "", "echo two > l/x.a"),
        ("mkdir app common; echo one > common/x", depfile, "inputs = []", "echo two > common/x"),
        ("mkdir i; echo one > i/x", "cat ?/x", "inputs = []\nenv = { A = '-I', B = 'i' }", "echo two > i/x"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.manifest(&component("a", script, rest));
        sandbox.sh("p", start);
        assert_eq!(released(&sandbox, "a.txt"), "one");
        sandbox.sh("p", change);
        assert_eq!(released(&sandbox, "a.txt"), "two", "{script}");
    }
}

#[test]
fn what_a_build_script_looks_at_counts() {
    let sandbox = Sandbox::new();
    sandbox.write("p/Cargo.toml", "[workspace]\nmembers = ['x']\nresolver = '3'");
    sandbox.write("p/x/Cargo.toml", "[package]\nname = 'x'\nedition = '2024'");
    sandbox.write("p/x/src/main.rs", "fn main() { print!(env!(\"N\")) }");
    sandbox.write(
        "p/x/build.rs",
        r#"fn main() {
            println!("cargo:rerun-if-changed=../shaders\ncargo:rerun-if-changed=../site");
            let files = ["../site", "mine"].map(|path| std::fs::exists(path).unwrap());
            println!("cargo:rustc-env=N={} {files:?}", std::fs::read_dir("../shaders").unwrap().count());
        }"#,
    );
    sandbox.manifest("[component.x]\nkind = 'cargo'\ncargo-profile = 'dev'\noutputs.x = '{artifacts}/x'");
    for (change, expected) in [
        ("mkdir shaders; echo mine > .gitignore", "0 [false, false]"),
        ("touch site", "0 [true, false]"),
        ("touch shaders/a x/mine", "1 [true, true]"),
    ] {
        sandbox.sh("p", change);
        sandbox.forge("build").ok();
        assert_eq!(sandbox.sh("p", "dist/all/x"), expected);
    }
    sandbox.forge("dist").ok();
    assert_eq!(sandbox.sh("p", "dist/all/x"), "1 [true, false]");
}

#[test]
fn out_keeps_its_name_and_may_be_left_read_only() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&component("a", "echo \"{out}\"; mkdir -p \"{out}/d/e\"; chmod a-w \"{out}/d\"", ""));
    let first = released(&sandbox, "a.txt");
    sandbox.write("p/more", "");
    assert_eq!((released(&sandbox, "a.txt"), ran(&sandbox)), (first, "a a".into()));
}

#[test]
fn a_build_that_is_killed_with_its_keeper_keeps_its_files_and_loses_its_out() {
    let sandbox = Sandbox::with_stack();
    let noted = "until test $(grep -c until ../../runs/up) -ge 2; do sleep .1; done";
    let script =
        format!("echo \"{{out}}\"; test -e made || {{ echo > made; {noted}; echo $$ $PPID > ~/pids; sleep 9; }}");
    sandbox.declare(&component("a", &script, "source = 'up'"));
    sandbox.forge_while("build", "home/pids", |forge| {
        sandbox.sh("home", &format!("sleep .1; kill -STOP {forge}; kill -9 {forge} $(cat pids)"));
    });
    sandbox.forge("build").ok();
    assert!(sandbox.read("p/dist/all/a.txt").ends_with("out/a@1\n"));
    sandbox.forge("prepare").ok();
    assert!(!sandbox.forge("status").out.contains("new file"));
}

#[test]
fn what_is_saved_during_a_build_survives_clean() {
    let sandbox = Sandbox::new();
    sandbox.pin(&sandbox.commit("up", &[("a.png", "\0"), (".gitignore", "config.mk")]), "");
    sandbox.declare(&component("a", &format!("touch ~/paused; {}", wait_for("~/go")), "source = 'up'"));
    sandbox.forge("prepare").ok();
    sandbox.write(&format!("{TREE}/config.mk"), "my settings\n");
    let save = |_| drop(sandbox.sh(TREE, "sed -i s/my/our/ config.mk; printf 'my icon\\0' > b.png"));
    sandbox.forge_while("build", "home/paused", save).ok();
    sandbox.forge("clean").ok();
    assert!(sandbox.still_holds("our settings") && sandbox.still_holds("my icon"));
}

#[test]
fn the_projects_own_folders_in_build_stop_the_forge() {
    for (start, name) in [("", "cargo"), ("touch build/.lock", "results")] {
        let sandbox = Sandbox::with_stack();
        sandbox.write(&format!("p/build/{name}/mine"), "precious");
        sandbox.sh("p", start);
        sandbox.forge("clean").exits(1).says(&[&format!("the forge needs build/{name}")]);
        assert!(sandbox.still_holds("precious"));
    }
}

#[test]
fn links_logs_and_damaged_records_do_no_harm() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&component("a", "touch \"{work}/h\"; echo \"o: {work}/h\" > \"{work}/o.d\"; echo a", ""));
    sandbox.sh("p", "mkdir dist ../disk ../game; ln -s ../disk build; ln -s ../../game dist/all");
    sandbox.sh("p", &format!("'{FORGE}' dist > dist.log 2>&1; rm dist.log"));
    assert_eq!(ran(&sandbox), "a");
    sandbox.sh("cache", "sed -i 's/\"size\": 2/\"size\": 3/' v1/builds/*/result.json");
    sandbox.forge("build").ok();
    assert_eq!(ran(&sandbox), "a");
}
