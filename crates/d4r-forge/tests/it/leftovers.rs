//! What lasts between builds may make them quick, and gets into neither the cache nor a release.

use crate::build::{component, ran};
use crate::fixture::{FORGE, Run, Sandbox, TREE};

/// A project whose result has a deleted input's content, because the component keeps copies in `place`.
fn with_a_stale_copy(place: &str, rest: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.pin(&sandbox.commit("up", &[("src/a.txt", "a\n")]), "");
    sandbox.sh("p", "mkdir -p src overlay/up/src; echo a > src/a.txt; echo b | tee src/b.txt > overlay/up/src/b.txt");
    sandbox.write("p/.gitignore", "obj\n");
    sandbox.declare(&component("a", &format!("mkdir -p \"{place}\"; cp src/* \"{place}\"; cat \"{place}\"/*"), rest));
    sandbox.forge("build").ok();
    sandbox.sh("p", "rm src/b.txt overlay/up/src/b.txt");
    sandbox.forge("build").ok().says(&["`dist` will build it from clean"]);
    assert_eq!(sandbox.read("p/dist/all/a.txt"), "a\nb\n");
    sandbox
}

#[test]
fn a_release_and_a_second_clone_get_the_clean_result() {
    for (place, rest) in
        [("{work}", "inputs = ['src']"), ("obj", "source = 'up'"), ("obj", "inputs = ['src']"), ("obj", "")]
    {
        let sandbox = with_a_stale_copy(place, rest);
        sandbox.forge("status").ok().prints(&["component a ready built on what earlier builds left"]);
        sandbox.sh(".", "mkdir q; cd p; cp -r manifest.toml .gitignore src overlay ../q");
        Run::of(sandbox.command(FORGE, "q").arg("build")).ok();
        assert_eq!(sandbox.read("q/dist/all/a.txt"), "a\n", "{place} {rest}");
        sandbox.remove("cache/v1/builds");
        sandbox.forge("dist").ok().says(&["from clean"]);
        assert_eq!(sandbox.sh("p", "unzip -p dist/*.zip '*/a.txt'"), "a", "{place} {rest}");
        ran(&sandbox);
        sandbox.forge("build").ok();
        sandbox.forge("dist").ok();
        assert_eq!(ran(&sandbox), "");
    }
}

#[test]
fn a_result_that_cannot_be_built_from_clean_is_refused_or_marked() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", "cat by-hand.o", "source = 'up'"));
    sandbox.forge("prepare").ok();
    sandbox.write(&format!("{TREE}/by-hand.o"), "x");
    sandbox.forge("build").ok().says(&["not in its key, such as build/src/up/by-hand.o"]);
    sandbox.forge("dist").exits(1).says(&["cannot build a from clean", "by-hand.o", "--allow-dirty"]);
    sandbox.forge("dist --allow-dirty").ok();
    assert!(sandbox.read("p/dist/all/dist.json").contains("component a was not built from clean"));
}

#[test]
fn a_first_build_in_a_tree_is_shared_and_released_as_it_is() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", "echo x | tee x.o made", "source = 'up'"));
    sandbox.forge("build").ok();
    sandbox.forge("dist").ok();
    sandbox.forge("clean").ok();
    sandbox.forge("build").ok();
    assert!(ran(&sandbox) == "a" && !sandbox.has("p/build/saved"));
}

#[test]
fn what_one_component_leaves_for_another_is_made_again_with_it() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("configure", "cat \"{root}/setting\" > conf.o", "source = 'up'"));
    sandbox.declare(&component("make", "cat conf.o", "source = 'up'\nneeds = ['configure']"));
    for (setting, commands) in [("1", "build dist"), ("2", "build"), ("2", "clean build"), ("3", "build dist")] {
        sandbox.write("p/setting", setting);
        commands.split(' ').for_each(|command| drop(sandbox.forge(command).ok()));
        assert_eq!(sandbox.read("p/dist/all/make.txt"), setting);
    }
}

#[test]
fn a_file_in_the_tree_that_is_put_back_with_its_old_time_is_built() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", "[ a.o -nt a.txt ] || cat a.txt > a.o; head -1 a.o", "source = 'up'"));
    sandbox.forge("prepare").ok();
    for (change, expected) in [("cp -p a.txt ~; echo trial > a.txt", "trial\n"), ("mv ~/a.txt .", "a1\n")] {
        sandbox.sh(TREE, change);
        sandbox.forge("build").ok();
        assert_eq!(sandbox.read("p/dist/all/a.txt"), expected);
    }
}

#[test]
fn cargo_components_that_share_an_output_keep_their_own() {
    let sandbox = Sandbox::new();
    sandbox.write("p/Cargo.toml", "[package]\nname = 'x'\nedition = '2024'\n[features]\non = []");
    sandbox.write("p/src/main.rs", "fn main() { print!(\"{}\", cfg!(feature = \"on\")) }");
    let cargo = |name, args| {
        format!(
            "[component.{name}]\nkind = 'cargo'\ncargo-profile = 'dev'\nargs = [{args}]\n\
             outputs.{name} = '{{artifacts}}/x'\n"
        )
    };
    sandbox.manifest(&[cargo("on", "'--features=on'"), cargo("off", "")].concat());
    sandbox.forge("build").ok();
    assert!(!sandbox.forge("dist").ok().err.contains("building"));
    assert_eq!(sandbox.sh("p/dist/all", "./on; ./off"), "truefalse");
}
