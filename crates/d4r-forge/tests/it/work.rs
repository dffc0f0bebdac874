//! Nothing that a person has made is destroyed, and no conflict marker becomes a patch.

use std::sync::{Arc, Mutex, mpsc};

use crate::build::component;
use crate::fixture::{Run, Sandbox, TREE, create, lines, wait_for};
use crate::server::{Reply, Server};

/// Runs the forge with a server that answers with `body` only once `meanwhile` has run. `start` gets the server's URL,
/// and gives the command.
fn while_downloading(sandbox: &Sandbox, body: Vec<u8>, start: impl FnOnce(&str) -> String, meanwhile: &str) -> Run {
    let ((asked, has_asked), (go, may_go)) = (mpsc::channel(), mpsc::channel());
    let may_go = Arc::new(Mutex::new(may_go));
    let server = Server::start(move |_| {
        asked.send(()).unwrap();
        may_go.lock().unwrap().recv().map_or(Reply::Status(500), |()| Reply::Body(body.clone()))
    });
    let command = start(&server.url);
    std::thread::scope(|scope| {
        let forge = scope.spawn(|| sandbox.forge(&command));
        has_asked.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
        sandbox.sh("p", meanwhile);
        go.send(()).unwrap();
        forge.join().unwrap()
    })
}

/// A prepared archive with a patch, and the bytes of its next version.
fn with_two_versions(second: &str) -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::new();
    for (version, text) in [("1", lines("a")), ("2", second.to_owned())] {
        sandbox.write("lib/a.txt", text);
        sandbox.sh(".", &format!("tar cf {version}.tar lib"));
    }
    sandbox.manifest(&format!("[source.up]\nurl = '../1.tar'\nsha256 = '{}'\n", sandbox.sha256("1.tar")));
    sandbox.write("p/patches/up/0001-a.patch", crate::fixture::edit("a.txt", "a", 5, "five"));
    sandbox.forge("prepare").ok();
    let bytes = std::fs::read(sandbox.path("2.tar")).unwrap();
    (sandbox, bytes)
}

#[test]
fn work_done_while_a_server_is_slow_stops_the_command() {
    let edits = [
        "echo MINE >> build/src/up/a.txt",
        "echo MINE > build/src/up/new",
        "cd build/src/up; git commit --allow-empty -qm MINE",
    ];
    for second in [lines("a") + "more\n", lines("a").replace("a5", "theirs")] {
        for meanwhile in edits {
            let (sandbox, bytes) = with_two_versions(&second);
            let before = sandbox.read("p/manifest.toml");
            while_downloading(&sandbox, bytes, |url| format!("bump up {url}/2.tar"), meanwhile)
                .exits(1)
                .says(&["would be lost"]);
            assert!(sandbox.still_holds("MINE") && sandbox.read("p/manifest.toml") == before, "{meanwhile}");
        }
    }
    for (command, code) in [("prepare", 1), ("build", 1), ("prepare --force", 0)] {
        let (sandbox, bytes) = with_two_versions(&(lines("a") + "more\n"));
        let repin = |url: &str| {
            sandbox.manifest(&format!("[source.up]\nurl = '{url}/2.tar'\nsha256 = '{}'\n", sandbox.sha256("2.tar")));
            command.to_owned()
        };
        while_downloading(&sandbox, bytes, repin, edits[0]).exits(code);
        assert!(sandbox.still_holds("MINE"), "{command}");
    }
}

#[test]
fn the_patches_and_the_manifest_may_be_edited_while_a_server_is_slow() {
    let (sandbox, bytes) = with_two_versions(&format!("top\n{}", lines("a")));
    while_downloading(&sandbox, bytes, |url| format!("bump up {url}/2.tar"), "echo '# MINE' >> manifest.toml").ok();
    assert!(sandbox.read("p/manifest.toml").ends_with("# MINE\n"));

    // The export waits for a patch that lives elsewhere, and the user rewrites one that it is about to replace.
    let (sandbox, _) = with_two_versions("");
    sandbox.write("far.patch", create("far", "away"));
    let reference = |url: &str| format!("url = ['{url}', '../far.patch']\nsha256 = '{}'", sandbox.sha256("far.patch"));
    let start = |url: &str| {
        sandbox.write("p/patches/up/0002-far.ref", reference(url));
        sandbox
            .sh(".", "mkdir -p cache/v1/downloads; cp far.patch cache/v1/downloads/$(sha256sum far.patch | cut -c-64)");
        sandbox.forge("prepare").ok();
        sandbox.sh(TREE, "git reset -q --hard upstream; rm -r ../../../../cache/v1/downloads");
        "export up".to_owned()
    };
    let body = sandbox.read("far.patch").into_bytes();
    while_downloading(&sandbox, body, start, "sed -i s/five/MINE/ patches/up/0001*")
        .exits(1)
        .says(&["changed meanwhile"]);
    assert!(sandbox.read("p/patches/up/0001-a.patch").contains("MINE"));
}

#[test]
fn a_patch_that_is_edited_after_a_cut_is_saved_when_the_job_is_finished() {
    let sandbox = Sandbox::with_stack();
    sandbox.forge("prepare").ok();
    sandbox.sh(TREE, "git reset -q --hard upstream; echo x > x; git add x; git commit -qm One");
    sandbox.sh(TREE, "echo y >> src/b.txt; git commit -qam 0002-b.patch");
    sandbox.write("p/patches/up/0001-One.patch/README", "");
    sandbox.forge("export up").exits(1).says(&["finishes the job"]);
    sandbox.sh("p/patches/up", "rm -r 0001-One.patch; echo MINE >> 0002-b.patch");
    sandbox.forge("status").ok().says(&["0002-b.patch has changed meanwhile"]).prints(&["source up ready"]);
    assert!(sandbox.still_holds("MINE"));
}

#[test]
fn clean_keeps_excluded_files_and_worktrees_and_saves_ignored_files() {
    for (work, name) in [
        ("echo MINE > notes; echo notes >> .git/info/exclude", "excluded file: notes"),
        ("git worktree add -q --detach ~/second", "the worktree second"),
        ("git checkout -q upstream; git commit --allow-empty -qm x; git checkout -q patched", "the branch `upstream`"),
    ] {
        let sandbox = Sandbox::with_stack();
        sandbox.declare(&component("a", "date > made", "source = 'up'"));
        sandbox.forge("build").ok();
        sandbox.sh(TREE, work);
        sandbox.forge("clean").exits(1).says(&[name]);
        sandbox.forge("clean --force").ok();
        sandbox.sh("home", "[ ! -d second ] || git -C second log -1");
    }
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", &format!("date > built.o; touch ~/paused; {}", wait_for("~/go")), "source = 'up'"));
    sandbox.forge_while("build", "home/paused", |_| sandbox.write(&format!("{TREE}/during"), "MINE")).ok();
    sandbox.write(&format!("{TREE}/after.o"), "MINE");
    sandbox.forge("clean").ok();
    assert_eq!(sandbox.sh("p", "ls build/saved/*"), "after.o\nduring");
}

#[test]
fn what_the_forge_did_not_put_in_dist_or_build_stays() {
    let sandbox = crate::dist::of_files("");
    for foreign in ["dist/all/app.desktop", "dist/all/dist.json", "build/out/notes"] {
        sandbox.write(&format!("p/{foreign}"), "MINE");
        ["build", "dist"].iter().for_each(|command| drop(sandbox.forge(command).exits(1).says(&["did not make"])));
        sandbox.forge("clean");
        assert_eq!(sandbox.read(&format!("p/{foreign}")), "MINE");
        sandbox.sh("p", "rm -rf build dist");
    }
    for command in ["build", "clean"] {
        sandbox.forge("dist").ok();
        sandbox.sh(
            "p/dist",
            "cp -r all backup; echo ADDED > all/more; echo CHANGED > all/x/readme; : > demo-1.0-all.notes",
        );
        sandbox.forge(command).ok().says(&["saved from dist/all"]);
        assert!(sandbox.still_holds("ADDED") && sandbox.still_holds("CHANGED"));
        sandbox.sh("p", "rm -r build/saved dist/backup dist/demo-1.0-all.notes");
    }
}

#[test]
fn the_build_folder_ignores_itself_but_not_the_projects_own_files() {
    let sandbox = Sandbox::with_stack();
    sandbox.write("p/build/gen.sh", "");
    sandbox.forge("build").ok();
    assert_eq!(sandbox.sh("p", "git init -q; git add -A; git ls-files build"), "build/gen.sh");
}

#[test]
fn no_marker_is_exported_unless_a_patch_file_has_it() {
    for (text, file) in
        [("<<<<<<< HEAD", "a.txt"), (">>>>>>>>>> theirs\r", "a.txt"), ("=======", "a.txt"), ("||||||| base", "ours")]
    {
        let sandbox = Sandbox::with_stack();
        sandbox.write("p/overlay/up/ours", "o\n");
        sandbox.forge("prepare").ok();
        let before = sandbox.files("p/patches");
        sandbox.sh(TREE, &format!("echo '{text}' >> {file}; git commit -qam Oops"));
        sandbox.forge("export up").exits(1).says(&["conflict marker", file]);
        assert_eq!(sandbox.files("p/patches"), before);
    }
    let sandbox = Sandbox::with_stack();
    sandbox.write("p/patches/up/0003-fixture.patch", create("fixture", "<<<<<<< ours"));
    sandbox.forge("prepare").ok();
    sandbox.sh(TREE, "printf 'Example\\n=======\\n<<<<<<<<<<<<\\n' >> fixture; git commit -qa --amend --no-edit");
    sandbox.forge("export up").ok();
}

#[test]
fn a_bump_goes_on_with_no_marker_and_no_unmerged_file() {
    let sandbox = Sandbox::with_stack();
    sandbox.commit("up", &[("a.txt", &lines("a").replace("a5", "theirs"))]);
    sandbox.forge("bump up main").exits(1);
    let unmerge = "h=$(git rev-parse :.gitignore)
        printf '0 %040d 0\\t.gitignore\\n100644 %s 2\\t.gitignore\\n' 0 $h | git update-index --index-info";
    for (work, words) in [
        ("git checkout -q --conflict=diff3 a.txt; git add a.txt", "a.txt still has conflict markers"),
        ("sed -i '/^[<>|]/d' a.txt", "a.txt still has conflict markers"),
        ("sed -i /=/d a.txt; echo '>>>>>>> stash' >> src/b.txt", "src/b.txt still has conflict markers"),
        (&format!("git checkout -q src; {unmerge}"), ".gitignore is unmerged"),
    ] {
        sandbox.sh(TREE, work);
        sandbox.forge("bump --continue").exits(1).says(&[words]);
    }
    sandbox.sh(TREE, "git add .gitignore");
    sandbox.forge("bump --continue").ok();
}

#[test]
fn a_project_and_cache_that_release_0_1_0_left_at_a_conflict_go_on() {
    let sandbox = Sandbox::new();
    sandbox.write("sample.tar.gz", include_bytes!("release-0.1.0.tar.gz"));
    // Without upstream, only the old cache can serve.
    sandbox.sh(".", "tar xf sample.tar.gz --no-same-owner");
    sandbox.forge("status").ok().prints(&["source up edited", "an unfinished bump"]);
    sandbox.forge("bump --continue").exits(1).says(&["b still has conflict markers"]);
    sandbox.write(&format!("{TREE}/b"), "second\n");
    sandbox.forge("bump --continue").ok();
    sandbox.forge("build").ok();
    assert_eq!(sandbox.read("p/dist/all/both"), "first\nsecond\n");
    sandbox.forge("clean").ok();
}
