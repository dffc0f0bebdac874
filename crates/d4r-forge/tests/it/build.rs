//! `build` and `status`.

use crate::fixture::{FORGE, Sandbox, TREE, edit};

/// A component that runs `script` with `sh`, notes that it ran, and has its standard output as the file `NAME.txt`.
pub fn component(name: &str, script: &str, rest: &str) -> String {
    let run = format!(r#"[["sh", "-ec", '''echo {name} >> "$HOME/ran"; ({script}) > "$0"''', "{{out}}/x"]]"#);
    format!("[component.{name}]\nkind = 'command'\nrun = {run}\noutputs = {{ '{name}.txt' = '{{out}}/x' }}\n{rest}\n")
}

/// The components that have run since the last call, sorted.
pub fn ran(sandbox: &Sandbox) -> String {
    sandbox.sh("home", "touch ran; sort ran | xargs; rm ran")
}

#[test]
fn a_patched_program_reaches_the_dist_with_its_hash() {
    let sandbox = Sandbox::new();
    let source = "#include <stdio.h>\nint main(void) {\n  puts(\"old\");\n}\n";
    sandbox.pin(&sandbox.commit("up", &[("hello.c", source)]), "");
    sandbox.write(
        "p/patches/up/1.patch",
        "--- a/hello.c\n+++ b/hello.c\n@@ -3 +3 @@\n-  puts(\"old\");\n+  puts(\"new\");\n",
    );
    sandbox.write("p/docs/a b/$x.md", "text");
    sandbox.declare(
        r#"[component.hello]
        kind = "command"
        source = "up"
        run = [["cc", "-o", "{out}/hello", "hello.c"]]
        outputs = { "bin/hello" = "{out}/hello" }
        [component.docs]
        kind = "files"
        outputs = { "share" = "docs" }"#,
    );
    sandbox.forge("status").ok().prints(&["source up missing", "component hello missing", "dist all missing"]);
    assert_eq!(sandbox.forge("build").ok().out, "");
    assert_eq!(
        sandbox.sh("p/dist/all", "bin/hello; sha256sum -c SHA256SUMS"),
        "new\nbin/hello: OK\ndist.json: OK\nshare/a b/$x.md: OK"
    );
    let record: serde_json::Value = serde_json::from_str(&sandbox.read("p/dist/all/dist.json")).unwrap();
    assert_eq!(record["sources"][0]["patches"][0]["sha256"], sandbox.sha256("p/patches/up/1.patch").to_string());
    assert_eq!(sandbox.forge("status --format json").json()["dists"][0]["state"], "ready");

    sandbox.write("p/dist/all/bin/hello", "tampered");
    sandbox.write("p/docs/new.md", "more");
    sandbox.forge("status").ok().prints(&["component docs stale input docs/new.md is new", "component hello ready"]);
    sandbox.forge("build").ok();
    assert_eq!(sandbox.sh("p/dist/all", "bin/hello; cat share/new.md"), "new\nmore");
}

#[test]
fn each_input_makes_just_its_component_stale_and_status_says_why() {
    let sandbox = Sandbox::with_stack();
    sandbox.write_program("home/bin/tool", "cat \"$HOME/version\"");
    sandbox.write("home/version", "tool 1\n");
    sandbox.write("p/data", "1");
    sandbox.declare(&component("a", "cat a.txt", "source = 'up'"));
    sandbox.declare(&component("b", "head -1 '{from:a}/a.txt'", "inputs = []"));
    sandbox.declare(&component(
        "c",
        "cat data; echo $FLAVOUR",
        "inputs = ['data']\npass-env = ['FLAVOUR']\ntools = ['tool']",
    ));
    let path = format!("{}:{}", sandbox.path("home/bin").display(), std::env::var("PATH").unwrap());
    let step = |flavour: &str, reason: &str, rebuilt: &str| {
        let environment = [("PATH", path.as_str()), ("FLAVOUR", flavour), ("UNDECLARED", reason)];
        sandbox.forge_with(&environment, "status").ok().prints(&[reason]);
        sandbox.forge_with(&environment, "build").ok();
        assert_eq!(ran(&sandbox), rebuilt, "{reason}");
    };
    step("x", "not built yet", "a b c");
    step("x", "dist all ready", "");
    sandbox.sh("p", "touch data manifest.toml patches/up/*");
    step("x", "component c ready", "");
    sandbox.write("p/patches/up/0001-a.patch", edit("a.txt", "a", 5, "FIVE"));
    step("x", "component a stale source up: patch 0001-a.patch changed", "a b");
    sandbox.write("p/patches/up/0002-b.patch", edit("src/b.txt", "b", 9, "NINE"));
    step("x", "it needs a", "a");
    sandbox.write("p/data", "2");
    step("x", "input data changed", "c");
    step("y", "variable FLAVOUR changed", "c");
    sandbox.write("home/version", "tool 2\n");
    step("y", "tool tool changed", "c");
    sandbox.write("p/manifest.toml", sandbox.read("p/manifest.toml").replace("head -1", "head -2"));
    step("y", "the recipe changed", "b");
    sandbox.sh(".", "rm -r p/build p/dist; mv p q; mv q p");
    step("y", "source up missing", "");
    sandbox.sh(".", "for f in cache/v1/builds/*/files/c.txt; do echo damaged > \"$f\"; done");
    step("y", "the cache has no result", "c");
    assert_eq!(sandbox.read("p/dist/all/c.txt"), "2y\n");
}

#[test]
fn beside_the_manifest_every_file_counts_except_what_builds_made() {
    let sandbox = Sandbox::new();
    sandbox.write("p/inc/header", "1");
    sandbox.manifest(
        &[component("a", "echo a >> litter; cat inc/header", ""), component("b", "echo b > more; sleep 0.1", "")]
            .concat(),
    );
    for (change, rebuilt) in [("true", "a b"), ("true", ""), ("echo 2 > inc/header", "a b"), ("true", "")] {
        sandbox.sh("p", change);
        sandbox.forge("build").ok();
        assert_eq!(ran(&sandbox), rebuilt, "{change}");
    }
}

#[test]
fn an_edited_tree_is_built_with_a_warning_and_a_stale_edited_one_is_not() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", "mkdir -p obj; date > obj/x; date > made; cat a.txt", "source = 'up'"));
    sandbox.forge("build").ok();
    sandbox.forge("status").ok().prints(&["source up ready", "component a ready"]);
    sandbox.assert_clean(TREE);
    for text in ["mine", "again"] {
        sandbox.write(&format!("{TREE}/a.txt"), text);
        sandbox.forge("build").ok().says(&["warning:", "edited: a.txt"]);
        assert_eq!(sandbox.read("p/dist/all/a.txt"), text);
    }
    assert!(sandbox.read("p/dist/all/dist.json").contains("edited: a.txt"));
    sandbox.remove("p/patches/up/0002-b.patch");
    sandbox.forge("build").exits(1).says(&["would be lost"]);
}

#[test]
fn children_get_a_cleaned_environment() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", "env", "source = 'up'\nenv = { FIXED = 'a b' }"));
    let passed =
        [("https_proxy", "p"), ("CARGO_REGISTRIES_X_INDEX", "i"), ("RUSTC_WRAPPER", "w"), ("SCCACHE_DIR", "d")];
    let dropped = [("CFLAGS", "-O0"), ("RUSTFLAGS", "-g"), ("SECRET", "s"), ("TZ", "Asia/Tokyo")];
    sandbox.forge_with(&[passed, dropped].concat(), "build").ok();
    let seen = sandbox.read("p/dist/all/a.txt");
    let has = |(name, value): &(&str, &str)| seen.lines().any(|line| line == format!("{name}={value}"));
    assert!(passed.iter().chain(&[("SOURCE_DATE_EPOCH", "1700000000"), ("FIXED", "a b")]).all(has), "{seen}");
    assert!(!dropped.iter().any(has), "{seen}");
}

#[test]
fn all_that_is_missing_is_reported_before_any_work() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", "true", "source = 'up'\ntools = ['absent-one']"));
    sandbox.declare("[component.b]\nkind = 'command'\nrun = [['true'], ['absent-two']]");
    sandbox.declare(&component("c", "true", "hosts = ['windows']"));
    sandbox.forge("build").exits(1).says(&["absent-one", "absent-two", "c builds only on windows"]);
    assert!(!sandbox.has(TREE) && ran(&sandbox).is_empty());
}

#[test]
fn a_failed_build_shows_the_logs_tail_and_leaves_the_last_dist() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&component("a", "echo good", ""));
    sandbox.forge("build").ok();
    let dist = sandbox.files("p/dist");
    sandbox.manifest(&[component("a", "seq 1000 >&2; exit 3", ""), component("b", "true", "needs = ['a']")].concat());
    let run = sandbox.forge("build").exits(1).says(&["cannot build a", "status: 3", "| 1000", "build/logs/a.log"]);
    assert!(!run.err.contains("| 500\n") && sandbox.read("p/build/logs/a.log").contains("\n500\n"));
    assert_eq!(ran(&sandbox), "a a");
    sandbox.manifest("[component.a]\nkind = 'command'\nrun = [['true']]\noutputs = { x = '{out}/x' }");
    sandbox.forge("build").exits(1).says(&["no build/out/a/x"]);
    assert_eq!(sandbox.files("p/dist"), dist);
}

#[test]
fn components_run_side_by_side_up_to_the_job_count() {
    let sandbox = Sandbox::new();
    let meet = |me: &str, other: &str| {
        let wait =
            format!("touch ~/{me}; for i in $(seq 400); do [ -e ~/{other} ] && break; sleep 0.05; done; ls ~/{other}");
        component(me, &wait, "")
    };
    sandbox.manifest(&[meet("a", "b"), meet("b", "a")].concat());
    sandbox.forge("build -j 2").ok();
    let alone = |name| component(name, "mkdir ~/busy; sleep 0.1; rmdir ~/busy", "");
    sandbox.manifest(&[alone("a"), alone("b"), alone("c")].concat());
    sandbox.forge("build -j 1").ok();
}

#[test]
fn an_interrupted_build_leaves_a_tree_that_is_not_taken_for_edited() {
    let sandbox = Sandbox::with_stack();
    sandbox
        .declare("[component.a]\nkind = 'command'\nsource = 'up'\nrun = [['sh', '-c', 'touch made; exec sleep 60']]");
    let child = sandbox.command(FORGE, "p").arg("build").stderr(std::process::Stdio::piped()).spawn().unwrap();
    let wait = format!("for i in $(seq 600); do [ -e {TREE}/made ] && break; sleep 0.05; done");
    sandbox.sh(".", &format!("{wait}; kill -TERM {}", child.id()));
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(1));
    sandbox.forge("status").ok().prints(&["source up ready", "component a missing"]);
}

#[test]
fn a_cargo_component_follows_its_path_dependencies_only() {
    let sandbox = Sandbox::new();
    sandbox.write("p/Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['app', 'lib', 'other']");
    for (name, more) in [("app", "[dependencies]\nlib.path = '../lib'"), ("lib", ""), ("other", "")] {
        sandbox.write(&format!("p/{name}/Cargo.toml"), format!("[package]\nname = '{name}'\nedition = '2024'\n{more}"));
        sandbox.write(&format!("p/{name}/src/lib.rs"), "pub const N: u8 = 1;");
    }
    sandbox.write("p/app/src/main.rs", "fn main() { println!(\"{}\", lib::N) }");
    sandbox.manifest("[component.app]\nkind = 'cargo'\npackage = 'app'\noutputs = { app = '{artifacts}/app{exe}' }");
    sandbox.forge("build").ok();
    assert_eq!(sandbox.sh("p", "dist/all/app"), "1");
    sandbox.write("p/other/src/lib.rs", "");
    sandbox.forge("status").ok().prints(&["component app ready"]);
    sandbox.write("p/lib/src/lib.rs", "pub const N: u8 = 2;");
    sandbox.forge("status").ok().prints(&["component app stale input lib/src/lib.rs changed"]);
}

#[test]
fn a_result_is_not_taken_for_that_of_a_tree_that_it_was_not_built_from() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component(
        "a",
        "[ ! -e ~/edit ] || echo edit >> a.txt; tail -1 a.txt; cat *.o || true",
        "source = 'up'",
    ));
    sandbox.write("home/edit", "");
    sandbox.forge("build").ok().says(&["a is still stale", "a.txt"]);
    sandbox.sh(TREE, "rm ~/edit; git checkout -q a.txt; echo leftover > x.o");
    sandbox.forge("build").ok();
    assert_eq!(sandbox.read("p/dist/all/a.txt"), "a20\nleftover\n");
    sandbox.forge("status").ok().prints(&["component a ready"]);
    sandbox.write("p/dist/ours.spec", "kept");
    sandbox.forge("clean").ok();
    sandbox.forge("build").ok();
    assert_eq!([sandbox.read("p/dist/all/a.txt"), sandbox.read("p/dist/ours.spec")], ["a20\n", "kept"]);
}

#[test]
fn a_builds_file_that_the_user_has_changed_is_work() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", "date +%N > conf.h", "source = 'up'"));
    sandbox.forge("build").ok().says(&["ignored: conf.h"]);
    sandbox.remove("p/patches/up/0002-b.patch");
    sandbox.forge("build").ok();
    sandbox.forge("status").ok().prints(&["source up ready"]);
    sandbox.write(&format!("{TREE}/conf.h"), "mine");
    sandbox.forge("clean").exits(1).says(&["conf.h"]);
}

#[test]
fn inputs_count_through_links_and_in_named_patch_folders() {
    let sandbox = Sandbox::with_stack();
    sandbox.write("shared/in", "1");
    sandbox.sh("p", "ln -s ../shared lib; ln -s nowhere dangling; ln -s . circle");
    sandbox.declare(&component("a", "cat lib/in", ""));
    sandbox.declare("[component.b]\nkind = 'files'\noutputs = { patches = 'patches' }");
    sandbox.forge("build").ok();
    sandbox.write("shared/in", "2");
    sandbox.remove("p/patches/up/0002-b.patch");
    sandbox
        .forge("status")
        .ok()
        .prints(&["a stale input lib/in changed", "b stale input patches/up/0002-b.patch is gone"]);
}
