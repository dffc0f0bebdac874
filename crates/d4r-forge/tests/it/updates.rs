//! `try`, `bisect` and `update`: builds at other revisions.

use serde_json::json;

use crate::build::{component, ran};
use crate::fixture::{FORGE, Run, Sandbox, TREE, create, edit, lines, wait_for};
use crate::releases::{changed, release};

/// Fails where upstream has `broken`. It leaves `made` in the tree, and counts its runs there.
const BUILD: &str =
    "if [ -e broken ]; then cat broken >&2; exit 3; fi; echo >> count; cat version a.txt > made; cat made";

/// The pin is v1.0.
fn project() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let pin = release(&sandbox, "v1.0", &[("a.txt", &lines("a")), ("version", "0\n")]);
    sandbox.pin(&pin, &format!("tag = 'v1.0'\n{}", component("prog", BUILD, "source = 'up'")));
    sandbox.write("p/patches/up/1.patch", edit("a.txt", "a", 5, "five"));
    (sandbox, pin)
}

/// Commits that count `version` up. At each, `more` may change other files.
fn history(sandbox: &Sandbox, count: usize, more: &str) -> Vec<String> {
    let commit = "echo $i > version; git add -A; git commit -qm \"Commit $i\"; git rev-parse HEAD";
    let script = format!("git rev-parse HEAD; for i in $(seq {count}); do case $i in {more} esac; {commit}; done");
    sandbox.sh("up", &script).lines().map(String::from).collect()
}

/// Runs the forge with `-- sh -c SCRIPT`.
fn with_script(sandbox: &Sandbox, arguments: &str, script: &str) -> Run {
    Run::of(sandbox.command(FORGE, "p").args(arguments.split(' ')).args(["--", "sh", "-c", script]))
}

#[test]
fn try_builds_elsewhere_and_leaves_the_project_alone() {
    let (sandbox, _) = project();
    let ids =
        history(&sandbox, 4, "1) sed -i '1i top' a.txt;; 3) echo 'no such API' > broken;; 4) sed -i s/a5/x/ a.txt;;");
    sandbox.forge("build").ok();
    sandbox.write(&format!("{TREE}/a.txt"), "MINE\n");
    let before = sandbox.files("p");

    sandbox.forge(&format!("try up {}", ids[1])).ok().prints(&["it builds"]);
    // The second has a result in the cache, and the command must still find what the build leaves in the tree.
    for number in [2, 1] {
        let script = "head -n 2 made; grep -c five \"$D4R_FORGE_DIST/prog.txt\"; wc -l < count; echo x >> a.txt";
        let said = with_script(&sandbox, &format!("try {}", ids[number]), script).ok();
        assert_eq!(said.out, format!("{number}\ntop\n1\n1\n"));
    }
    assert_eq!(with_script(&sandbox, "try main~2 --incremental", "wc -l < count; tail -n 1 made").ok().out, "2\na20\n");
    with_script(&sandbox, "try up main~2", "exit 7").exits(1).says(&["up fails at main~2", "exit status: 7"]);
    sandbox.forge("try up main~").exits(1).says(&["cannot build prog", "| no such API", "the tree is"]);
    sandbox.forge("try up main").exits(1).says(&["1.patch conflicts", "Commit 4", "d4r-forge bump up main"]);
    sandbox.forge("try up v9").exits(1).says(&["no revision `v9`"]);
    sandbox.forge("try up").exits(2).says(&["name a revision"]);
    sandbox.forge("try up v1.0 -- no-such-program").exits(2);
    sandbox.forge("try up v1.0 -- ./check").exits(1).says(&["by its full path"]);
    sandbox.forge("try up v1.0 --profile none").exits(2);
    assert_eq!(sandbox.files("p"), before);
}

#[test]
fn what_a_person_does_in_the_trials_tree_is_saved() {
    let (sandbox, _) = project();
    let tree = with_script(&sandbox, "try v1.0", "pwd").ok().out.trim().to_owned();
    sandbox.sh(&tree, "echo COMMITTED > version; git commit -qm Mine version; echo EDITED >> a.txt; echo NEW > new");
    assert_eq!(with_script(&sandbox, "try v1.0 --incremental", "cat version; tail -n 1 a.txt").ok().out, "0\na20\n");
    sandbox.sh(&tree, "echo LATER >> a.txt");
    sandbox.forge("clean").ok();
    assert!(!sandbox.has(&tree));
    assert!(["COMMITTED", "EDITED", "NEW", "LATER"].iter().all(|text| sandbox.still_holds(text)));
}

#[test]
fn a_damaged_trial_folder_is_made_again() {
    let (sandbox, _) = project();
    let tree = with_script(&sandbox, "try v1.0", "pwd").ok().out.trim().to_owned();
    for damage in
        ["rm ../../.lock", "rm -r .git/objects", "echo x > .git/d4r-forge/record", "rm ../../../../copied.json"]
    {
        sandbox.sh(&tree, damage);
        assert_eq!(with_script(&sandbox, "try v1.0 --incremental", "grep five made").ok().out, "five\n", "{damage}");
    }
}

#[test]
fn try_builds_what_reads_the_source_and_never_writes_through_a_link() {
    let (sandbox, pin) = project();
    sandbox.commit("up", &[("a.txt", &format!("top\n{}", lines("a")))]);
    sandbox.sh(".", "mv p/patches kept; ln -s ../kept p/patches; mkdir common; echo shared > common/text");
    let components = [
        component("prog", "cat a.txt '{root}/../common/text'", "source = 'up'\ninputs = ['../common']"),
        component("user", "cat '{from:prog}/prog.txt'", "inputs = []"),
        component("other", "true", "inputs = []"),
    ];
    let profiles = "[profile.all]\ncomponents = ['other']\n[profile.full]\ncomponents = ['user', 'other']";
    sandbox.pin(&pin, &(components.concat() + profiles));
    let before = sandbox.files("kept");
    sandbox.forge("try main").ok();
    assert_eq!(ran(&sandbox), "prog user");
    with_script(&sandbox, "try main --profile full", "tail -n 1 \"$D4R_FORGE_DIST/user.txt\"").ok().prints(&["shared"]);
    assert_eq!(sandbox.files("kept"), before);
}

#[test]
fn bisect_finds_the_first_failure_in_one_tree_and_skips_conflicts() {
    let (sandbox, _) = project();
    let more = "7) sed -i s/a5/x/ a.txt;; 10) sed -i s/x/a5/ a.txt;; 11) echo 'no such API' > broken;;";
    let ids = history(&sandbox, 16, more);
    let before = sandbox.files("p");
    let answer = |run: Run| ["last_good", "first_bad", "skipped"].map(|key| run.json()[key].clone());

    let text = sandbox.forge("bisect").ok().out;
    assert!(
        text.contains(&format!("first bad: {:.8} 2023-11-14 Commit 11", ids[11])) && text.ends_with("| no such API\n"),
        "{text}"
    );
    assert!(ran(&sandbox).split(' ').count() <= 5);
    let script = "wc -l < count >> \"$HOME/counts\"; [ $(cat version) -lt 8 ]";
    let found = with_script(&sandbox, &format!("bisect up ..{} --format json", ids[10]), script).ok();
    assert_eq!(answer(found), [json!(ids[6]), json!(ids[10]), json!(ids[7..10])]);
    assert_eq!(sandbox.sh("home", "xargs < counts"), "1 2 3");

    let found = sandbox.forge(&format!("bisect up {} --format json", ids[8])).ok();
    assert_eq!(answer(found), [json!(ids[6]), json!(null), json!(ids[7..9])]);
    let script = "case $(cat version) in 0) ;; 1) exit 125;; *) exit 1;; esac";
    let found = with_script(&sandbox, &format!("bisect {} --format json", ids[2]), script).ok();
    assert_eq!(answer(found), [json!(ids[0]), json!(ids[2]), json!([ids[1]])]);
    let found = with_script(&sandbox, &format!("bisect {} --format json", ids[1]), "exit $((125 - $(cat version)))");
    assert_eq!(answer(found.ok()), [json!(ids[0]), json!(ids[1]), json!([])]);
    sandbox.forge("bisect main~2..main").exits(1).says(&["already fails at", "Commit 14"]);
    for (range, code) in [("main..v1.0", 2), ("v1.0...main", 2), ("absent..main", 1), ("v1.0..absent", 1)] {
        let said = sandbox.forge(&format!("bisect up {range}")).exits(code).says(&["cannot bisect up"]).err;
        assert!(!said.contains("audit"), "{said}");
    }
    assert_eq!(sandbox.files("p"), before);
}

#[test]
fn an_interrupted_bisect_goes_on_and_blames_nothing_for_it() {
    let (sandbox, _) = project();
    let ids = history(&sandbox, 8, "");
    let hang = format!("[ ! -e hang ] || [ $V != 6 ] || (touch there; {}; exit 1)", wait_for("go"));
    let script = format!("V=$(cat version); cd \"$HOME\"; echo $V >> tried; {hang} && [ $V -lt 7 ]");
    sandbox.write_program("p/overlay/up/test", &script);
    let (command, tried) = ("bisect up --format json -- ./test", || sandbox.sh("home", "xargs < tried; rm tried"));
    let interrupt = |signal: &str| {
        sandbox.write("home/hang", "");
        let run =
            sandbox.forge_while(command, "home/there", |id| drop(sandbox.sh(".", &format!("kill -{signal} {id}"))));
        assert!(run.code != Some(0) && run.out.is_empty(), "{run:?}");
        sandbox.remove("home/hang");
        tried()
    };

    assert_eq!(interrupt("INT"), "8 4 6");
    assert_eq!(interrupt("KILL"), "6");
    assert_eq!(sandbox.forge(command).ok().says(&["resuming"]).json()["first_bad"], ids[7]);
    assert_eq!(tried(), "6 7");
    // The verdicts hold only for the series that they were reached with.
    assert_eq!(interrupt("TERM"), "8 4 6");
    sandbox.write("p/patches/up/2.patch", create("new", "x"));
    sandbox.forge(command).ok();
    assert_eq!(tried(), "8 4 6 7");
}

#[test]
fn update_goes_as_far_as_builds_and_names_the_commit_that_breaks_the_next() {
    let (sandbox, _) = project();
    sandbox.write("p/patches/up/2.patch", create("fix", "fixed"));
    sandbox.write("p/patches/up/3.patch", create("ours", "ours"));
    let more = "1) echo fixed > fix;; 2) sed -i '1i top' a.txt;; 5) echo '``` no such API' > broken;; \
                8) sed -i s/a5/x/ a.txt;;";
    let ids = history(&sandbox, 8, more);
    sandbox.sh("up", "git tag v1.2 main~7; git tag v1.9 main~5; git tag v1.10 main~; git tag v1.11");
    sandbox.forge("prepare").ok();
    let visible = || sandbox.sh("p", "cat manifest.toml patches/up/* build/src/up/version");
    let before = visible();

    let report = &sandbox.forge("update --dry-run --no-bisect --format json").ok().json()["sources"][0];
    assert_eq!([&report["from"], &report["to"], &report["newest"]], ["v1.0", "v1.9", "v1.11"]);
    assert_eq!([&report["blocked"][0]["cause"], &report["blocked"][1]["cause"]], ["build", "conflict"]);
    with_script(&sandbox, "update --dry-run", "[ $(cat version) -lt 3 ]").ok().prints(&["v1.0 to v1.2", "Commit 3"]);
    with_script(&sandbox, "update", "false").exits(1).says(&["fails at its pin"]);
    assert_eq!(visible(), before);

    sandbox.forge("update --request ../request.md").ok().prints(&[
        "Update up to v1.9\n\n",
        "It builds from clean: prog.",
        &format!("3 commits, 3 files changed.\n\n- {:.8} 2023-11-14 Commit 3\n", ids[3]),
        "updated patches/up/1.patch",
        "dropped patches/up/2.patch: upstream has adopted it",
        "kept patches/up/3.patch",
        &format!("What blocks v1.10:\n\ncannot build prog, since {:.8} 2023-11-14 Commit 5", ids[5]),
        "v1.11 is blocked too: patches/up/1.patch conflicts",
    ]);
    let request = sandbox.read("request.md");
    assert!(request.starts_with("# Update up to v1.9\n") && request.contains("no such API\n````\n"), "{request}");
    assert!(sandbox.read("p/manifest.toml").contains(&format!("rev = \"{}\"\ntag = \"v1.9\"", ids[3])));
    sandbox.forge("build").ok().says(&["reusing prog"]);
    assert!(sandbox.read("p/dist/all/prog.txt").starts_with("3\ntop\n"));
    sandbox.forge("update --no-bisect").ok().prints(&["Nothing to update", "up: stays at v1.9"]);
    sandbox.forge("undo").ok();
    assert_eq!(visible(), before);
}

#[test]
fn update_warns_once_and_keeps_upstreams_words_as_text() {
    let (sandbox, _) = project();
    sandbox.write("p/patches/up/series", "1.patch\n");
    sandbox.write("p/patches/up/off.patch", create("off", "x"));
    sandbox.sh("up", "git commit -q --allow-empty -m 'Fixes GH-1, #2 <b> @all, high-3'; git tag v1.1");
    sandbox.forge("update --request absent/request.md").exits(2).says(&["a folder that exists"]);
    assert!(!sandbox.has("cache"));

    let said = sandbox.forge("update --request ../request.md").ok().err;
    assert_eq!(said.matches("warning:").count(), 1, "{said}");
    let request = sandbox.read("request.md");
    assert!(request.contains(r"Fixes GH-&#8288;1, \#&#8288;2 &lt;b&gt; \@&#8288;all, high-3"), "{request}");
}

#[test]
fn update_builds_each_source_on_top_of_the_others_moves() {
    let (sandbox, pin) = project();
    release(&sandbox, "v1.1", &[("version", "1\n")]);
    release(&sandbox, "v1.2", &[("version", "2\n")]);
    let source = |name: &str| format!("[source.{name}]\ngit = '../up'\nrev = '{pin}'\nreleases = 'v*'\n");
    let sum = "[ $(($(cat version) + $(cat '{source:b}/version'))) -le 3 ]";
    sandbox.manifest(&[source("a"), source("b"), source("c"), component("both", sum, "source = 'a'")].concat());
    sandbox.forge("prepare c").ok();
    sandbox.write("p/build/src/c/version", "MINE");
    sandbox.forge("update").exits(1).prints(&["Update a to v1.2, b to v1.1\n"]).says(&["work that would be lost"]);
    assert_eq!(sandbox.sh("p/build/src", "cat a/version b/version c/version"), "2\n1\nMINE");
    sandbox.forge("undo").ok();
    assert_eq!(sandbox.read("p/manifest.toml").matches(&pin).count(), 3);
}

#[test]
fn update_writes_nothing_that_it_has_not_built() {
    let (sandbox, pin) = project();
    release(&sandbox, "v1.1", &[("version", "1\n")]);
    let wait = format!("cd \"$HOME\"; touch there; {}", wait_for("go"));
    sandbox.pin(&pin, &format!("tag = 'v1.0'\n{}", component("prog", &wait, "source = 'up'")));
    let meanwhile = |edit: &dyn Fn()| {
        sandbox.remove("cache");
        sandbox.forge_while("update", "home/there", |_| edit())
    };

    meanwhile(&|| sandbox.write("p/patches/up/1.patch", edit("a.txt", "a", 5, "MINE"))).exits(1).says(&["1.patch"]);
    sandbox.forge("prepare").ok();
    meanwhile(&|| sandbox.write(&format!("{TREE}/a.txt"), changed(1, "WORK"))).exits(1).says(&["would be lost"]);
    assert!(sandbox.read("p/manifest.toml").contains(&pin) && sandbox.still_holds("WORK"));
    sandbox.remove(TREE);
    meanwhile(&|| sandbox.declare("# A NOTE")).ok();
    assert!(["v1.1", "# A NOTE"].iter().all(|text| sandbox.read("p/manifest.toml").contains(text)));
    assert!(sandbox.read(&format!("{TREE}/a.txt")).contains("MINE"));
}

#[test]
fn the_nightly_request_is_opened_refreshed_and_left_to_a_person() {
    let (sandbox, _) = project();
    let answer = r#"case $2 in list) cat ~/$6;; *) shift 3; echo "$@" > ~/said; echo 7 > ~/open;; esac"#;
    sandbox.write_program("bin/gh", &format!("echo $1 $2 >> ~/calls; {answer}"));
    sandbox.sh(
        ".",
        "touch home/open home/closed home/merged; mkdir out; git init -q --bare origin; echo /build > p/.gitignore",
    );
    sandbox.commit("p", &[]);
    sandbox.sh("p", "git remote add origin ../origin; git config user.name Bot; git config user.email bot@example.org");
    let script = d4r_harness::repository().join("scripts/request-update");
    let request = || {
        let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
        Run::of(sandbox.command(&script, "p").env("PATH", path).arg("update/up").arg(sandbox.path("out")))
    };
    let night = |tag: &str| {
        release(&sandbox, tag, &[("version", tag)]);
        sandbox.forge("update --request ../out/request.md").ok();
        sandbox.sh("p", "git add -A; git diff --cached --binary > ../out/update.patch; git reset -q --hard");
        request().ok();
        sandbox.sh(
            "origin",
            "git log -1 --format=%s update/up; git show update/up:manifest.toml | grep ^tag; tail -n 1 ~/calls",
        )
    };

    request().ok().says(&["nothing has moved"]);
    assert_eq!(night("v1.1"), "Update up to v1.1\ntag = \"v1.1\"\npr create");
    assert_eq!(night("v1.2"), "Update up to v1.2\ntag = \"v1.2\"\npr edit");
    assert!(sandbox.read("home/said").starts_with("--title Update up to v1.2 --body-file"));
    sandbox.sh("origin", "git branch -f update/up $(git commit-tree -p update/up -m Mine update/up^{tree})");
    assert!(night("v1.3").starts_with("Mine\n"));
    // Once that is merged the branch is free again, but a request that was closed is not made twice.
    sandbox.sh("origin", "git rev-parse update/up > ~/merged; echo Update up to v1.4 > ~/closed; : > ~/open");
    assert!(night("v1.4").starts_with("Mine\n") && sandbox.read("home/open").is_empty());
    assert_eq!(night("v1.5"), "Update up to v1.5\ntag = \"v1.5\"\npr create");
    sandbox.write("out/update.patch", create(".github/workflows/x.yml", "x"));
    request().exits(1).says(&["more than an update does"]);
}
