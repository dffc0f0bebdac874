//! Patches, archives, repositories and caches as people really have them: read rightly, or refused with the cause.

use std::os::unix::process::CommandExt;

use crate::build::{component, ran};
use crate::fixture::{FORGE, Run, Sandbox, TREE, create, edit, lines};

fn pin_archive(sandbox: &Sandbox, rest: &str) {
    sandbox.manifest(&format!("[source.up]\nurl = '../x'\nsha256 = '{}'\n{rest}", sandbox.sha256("x")));
}

#[test]
fn a_diff_that_is_appended_to_a_mail_applies_or_the_patch_is_refused() {
    let (mail, bare) = ("git format-patch --stdout -1 HEAD~", "git format-patch --no-stat --stdout -1 HEAD~");
    for (script, applies) in [
        (format!("{mail}; git diff HEAD~"), true),
        (format!("{mail} --no-signature; git show --stat -p"), true),
        (format!("{mail}; git diff --stat -p HEAD~"), true),
        (format!("{mail} --attach; git diff HEAD~"), true),
        (format!("{mail} --interdiff=HEAD~2; git diff HEAD~"), true),
        (format!("{bare}; git diff HEAD~"), true),
        (format!("{bare} --no-signature; echo; git diff HEAD~"), false),
        (format!("{bare}; git show --stat -p"), false),
        (format!("{mail}; git show --stat -p --format=%s"), false),
        ("echo 'Subject: x'; git diff HEAD~2 HEAD~; git diff --stat -p HEAD~".into(), false),
    ] {
        let sandbox = Sandbox::new();
        sandbox.pin(&sandbox.commit("up", &[("a", "a\n"), ("b", "b\n")]), "");
        sandbox.commit("up", &[("a", "A\n")]);
        sandbox.commit("up", &[("b", "B\n")]);
        sandbox.sh("up", &format!("mkdir -p ../p/patches/up; ({script}) > ../p/patches/up/1.patch"));
        match applies {
            true => assert_eq!(
                (sandbox.forge("prepare").code, sandbox.files(TREE)),
                (Some(0), sandbox.files("up")),
                "{script}"
            ),
            false => drop(sandbox.forge("prepare").exits(1).says(&["may be part of the message", "hint:"])),
        }
    }
}

#[test]
fn an_appended_diff_in_disguise_is_refused() {
    for how in ["--color=always", "| sed 's/^/  /'", "| iconv -t UTF-16LE"] {
        let sandbox = Sandbox::new();
        sandbox.pin(&sandbox.commit("up", &[("a", "a\n"), ("b", "b\n")]), "");
        sandbox.commit("up", &[("a", "A\n")]);
        let patch = format!("git format-patch --stdout -1; echo B > b; git diff {how}");
        sandbox.sh("up", &format!("mkdir -p ../p/patches/up; ({patch}) > ../p/patches/up/1.patch"));
        sandbox.forge("prepare").exits(1).says(&["1.patch, line", "indented, coloured or in UTF-16"]);
    }
}

#[test]
fn names_with_odd_characters_go_through_git_diff_and_export() {
    let names = [
        "a b",
        " lead",
        "trail ",
        "t\tab",
        "new\nline",
        "q\"uote",
        "back\\slash",
        "é",
        "d b/c b/d",
        "-x",
        "#h",
        "c\r",
        "x 2020-01-01 10:00:00",
        "a*[",
        "\u{202e}r",
    ];
    let sandbox = Sandbox::new();
    sandbox.pin(
        &sandbox.commit("up", &Vec::from_iter([("plain", "1\n")].into_iter().chain(names.map(|name| (name, "1\n"))))),
        "",
    );
    for name in names {
        sandbox.write(&format!("up/{name}"), "2\n");
        sandbox.write(&format!("up/new/{name}"), "");
    }
    sandbox.sh("up", "chmod +x ./*\\ *; git mv plain 'to ä\"'; git add -A; mkdir -p ../p/patches/up");
    for diff in ["git diff", "git -c core.quotePath=false diff", "git diff --no-prefix --no-renames"] {
        sandbox.sh("up", &format!("{diff} --cached > ../p/patches/up/1.patch"));
        sandbox.forge("prepare").ok();
        assert_eq!(sandbox.files(TREE), sandbox.files("up"), "{diff}");
    }
    sandbox.sh(TREE, "git commit -q --amend -m Odd");
    sandbox.forge("export up").ok();
    assert_eq!(sandbox.files(TREE), sandbox.files("up"));
}

#[test]
fn a_series_file_may_end_its_lines_in_cr() {
    let sandbox = Sandbox::with_stack();
    sandbox.write("p/patches/up/series", "# Ours.\r0001-a.patch\r0002-b.patch\r");
    sandbox.forge("prepare").ok().says(&["2 patches"]);
}

#[test]
fn archives_as_macos_and_tar_make_them_give_the_folders_files() {
    let sandbox = Sandbox::new();
    sandbox.write("lib/sub/a.txt", "a\n");
    sandbox.write("._lib", "\0\x05\x16\x07");
    sandbox.sh(
        ".",
        ": > .DS_Store; ln lib/sub/a.txt lib/first; truncate -s 300k lib/sub/holes; echo end >> lib/sub/holes",
    );
    for make in [
        "tar cf x ._lib lib .DS_Store",
        "tar cf x --format=v7 lib",
        "tar cf x --format=pax --sparse lib",
        "tar cf x --format=gnu --sparse --incremental lib",
        "zip -qr x.zip ._lib lib; mv x.zip x",
        "tar cf x lib/first lib",
    ] {
        sandbox.sh(".", make);
        for (rest, folder) in [("", "lib"), ("subdir = 'sub'", "lib/sub")] {
            pin_archive(&sandbox, rest);
            sandbox.forge("prepare").ok();
            assert!(sandbox.files(TREE) == sandbox.files(folder), "{make} {rest}");
        }
    }
    sandbox.sh(".", "tar cf x --format=pax --sparse --sparse-version=0.1 lib");
    pin_archive(&sandbox, "");
    sandbox.forge("prepare").exits(1).says(&["sparse file"]);
}

#[test]
fn git_may_be_configured_as_people_do() {
    let mut settings = vec!["git config core.splitIndex true", "git config feature.manyFiles true", "git gc -q"];
    // Reftables came with git 2.45, and moving to them with 2.46.
    let sandbox = Sandbox::new();
    let has_reftables =
        sandbox.sh(".", "git init -q t; git -C t refs migrate --ref-format=reftable && echo yes || true") == "yes";
    settings.extend(has_reftables.then_some("rm -rf .git/logs; git refs migrate --ref-format=reftable"));
    for setting in settings {
        let sandbox = Sandbox::with_stack();
        let old = sandbox.sh("up", "git rev-parse HEAD");
        sandbox.sh("p", &format!("git init -q; {setting}; git update-index --add --cacheinfo 160000,{old},up"));
        sandbox.forge("prepare").ok();
        sandbox.sh(TREE, &format!("{setting}; echo more >> a.txt; git commit -qam More; : > ignored.o"));
        sandbox.forge("export up").ok();
        sandbox.sh(TREE, "echo MINE > s; git add s; rm s");
        sandbox.forge("prepare --force").ok().says(&["saved staged changes"]);
        let new = sandbox.commit("up", &[("a.txt", &lines("a").replace("a5", "theirs"))]);
        sandbox.forge("bump up").exits(1);
        sandbox.sh(TREE, "git checkout -q --theirs a.txt; git add a.txt");
        sandbox.forge("bump --continue").ok();
        assert_eq!(sandbox.sh("p", "git rev-parse :up"), new, "{setting}");
        sandbox.forge("status").ok().prints(&["source up ready"]);
        sandbox.assert_clean(TREE);
    }
}

#[test]
fn an_old_repositorys_odd_modes_are_no_work() {
    let sandbox = Sandbox::new();
    sandbox.commit("up", &[("a.txt", &lines("a")), ("b", "b\n")]);
    let odd = r#"store() { git hash-object -t $1 -w --literally --stdin; }
        t=$(git cat-file tree HEAD^{tree} | sed 's/100644 /100664 /g' | store tree)
        c=$(printf 'tree %s\nauthor Nobody 0 +0000\ncommitter Nobody <> 0 +0000\n\nOld\n' $t | store commit)
        git update-ref HEAD $c; echo $c"#;
    sandbox.pin(&sandbox.sh("up", odd), "");
    sandbox.forge("prepare").ok();
    sandbox.sh(TREE, "touch b; git status");
    sandbox.forge("status").ok().prints(&["source up ready"]);
    sandbox.sh(TREE, "echo more >> a.txt; git commit -qam More");
    sandbox.forge("export up").ok();
    assert!(!sandbox.read("p/patches/up/0001-More.patch").contains("mode"));
}

#[test]
fn the_tracked_branch_wins_over_a_tag_of_its_name() {
    let sandbox = Sandbox::with_stack();
    sandbox.sh("up", "git tag main HEAD~");
    let (pin, newest) = (sandbox.sh("up", "git rev-parse HEAD"), sandbox.commit("up", &[("new", "")]));
    // The second is not read in place.
    sandbox.sh(".", "git clone -q --mirror up partial; : > partial/objects/pack/x.promisor");
    for url in ["../up", "../partial"] {
        sandbox.manifest(&format!("[source.up]\ngit = '{url}'\nrev = '{pin}'\ntrack = 'main'"));
        assert_eq!(sandbox.forge("audit --format json").json()["sources"][0]["newest_good"], newest);
        sandbox.forge("bump up").ok();
        assert!(sandbox.read("p/manifest.toml").contains(&newest));
    }
}

#[test]
fn a_crate_inside_the_projects_workspace_gets_the_remedy() {
    let sandbox = Sandbox::new();
    sandbox.pin(&sandbox.commit("up", &[("Cargo.toml", "[package]\nname = 'x'"), ("src/lib.rs", "")]), "");
    sandbox.declare("[component.x]\nkind = 'cargo'\nsource = 'up'");
    sandbox.write("p/Cargo.toml", "[workspace]\n");
    sandbox.forge("build").exits(1).says(&["hint: cargo takes the upstream", "exclude = [\"build\"]"]);
    sandbox.write("p/Cargo.toml", "[workspace]\nexclude = [\"build\"]");
    sandbox.forge("build").ok();
}

#[test]
fn a_link_among_the_outputs_is_copied_with_a_warning_and_its_target_counts() {
    let sandbox = Sandbox::new();
    let links = |more: &str| {
        format!(
            "[component.a]\nkind = 'command'\ninputs = []\noutputs.lib = '{{out}}'\n\
             run = [['sh', '-c', 'cd \"$0\"; ln -s ~/far far; {more}', '{{out}}']]"
        )
    };
    sandbox.manifest(&links("echo code > x.1; ln -s x.1 x"));
    for text in ["one", "two"] {
        sandbox.write("home/far", text);
        sandbox.forge("build").ok().says(&["no symbolic links", "lib/far, lib/x"]);
        assert_eq!(sandbox.sh("p/dist/all/lib", "cat x far"), format!("code\n{text}"));
    }
    for broken in ["ln -s nowhere x", "ln -s . x"] {
        sandbox.manifest(&links(broken));
        sandbox.forge("build").exits(1).says(&["build/out/a/x is a symbolic link that leads nowhere, or in a circle"]);
    }
}

#[test]
fn limits_hold_before_the_work_and_with_a_warm_cache() {
    let sandbox = Sandbox::with_stack();
    sandbox.forge("prepare").ok();
    let manifest = sandbox.read("p/manifest.toml");
    sandbox.declare("[limits]\nfile-bytes = 10");
    ["prepare", "fetch"].iter().for_each(|command| drop(sandbox.forge(command).exits(1).says(&["file-bytes"])));
    sandbox.write("p/manifest.toml", &manifest);
    for (script, words) in [
        ("truncate -s 300G patches/up/0003-x.patch", "limit"),
        ("mkfifo patches/up/0003-x.patch", "not a plain file"),
        ("mkfifo patches/up/series", "not a plain file"),
        ("mkdir -p overlay/up; truncate -s 300G overlay/up/x", "file-bytes"),
    ] {
        sandbox.sh("p", script);
        sandbox.forge("prepare").exits(1).says(&[words]);
        sandbox.sh("p", "rm -rf overlay patches/up/0003* patches/up/series");
    }
    sandbox.sh(".", "tar cf x up/a.txt up/src");
    for limit in ["", "entries = 2", "file-bytes = 10", "total-bytes = 100"] {
        pin_archive(&sandbox, &format!("[limits]\n{limit}"));
        sandbox.forge("fetch").exits(i32::from(!limit.is_empty())).says(&[limit.split(' ').next().unwrap()]);
    }
}

#[test]
fn every_command_heals_a_damaged_cache() {
    let flip = r#"for f in $(find cache -name "$0"); do cp $f t
        printf XXXX | dd of=t bs=1 seek=$(($(wc -c < t) / 2)) conv=notrunc status=none; mv -f t $f; done"#;
    let damages =
        [flip.replace("$0", "*.pack"), flip.replace("$0", "*.idx"), "find cache -name '*.pack' -delete".into()];
    let sandbox = Sandbox::with_stack();
    sandbox.commit("up", &[("new", "")]);
    sandbox.sh("up", ": > .git/objects/pack/x.promisor");
    sandbox.forge("prepare").ok();
    sandbox.sh(TREE, "echo more >> a.txt; git commit -qam More");
    for command in ["export up", "fetch", "audit", "bump up --dry-run"] {
        for damage in &damages {
            sandbox.forge(command).ok();
            sandbox.sh(".", damage);
            sandbox.forge(command).ok().says(&["is damaged"]);
        }
    }
}

#[test]
fn a_shortage_of_memory_is_not_taken_for_damage() {
    let sandbox = Sandbox::new();
    sandbox.sh(".", "mkdir lib; truncate -s 400M lib/zeros; zip -qr1 x.zip lib; mv x.zip x");
    pin_archive(&sandbox, "");
    sandbox.forge("fetch").ok();
    sandbox.sh(".", "rm -r x cache/v1/downloads");
    let limited = format!("ulimit -d 200000; exec '{FORGE}' prepare");
    let run = Run::of(sandbox.command("sh", "p").args(["-c", &limited])).exits(1).says(&["emory"]);
    assert!(!run.err.contains("damaged"), "{}", run.err);
    sandbox.forge("fetch").ok();
}

#[test]
fn a_read_only_cache_serves_what_it_has_and_the_rest_is_built() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", "cat a.txt", "source = 'up'"));
    sandbox.forge("build").ok();
    sandbox.declare(&component("b", "echo b", "inputs = []"));
    sandbox.write("lib/file", "");
    sandbox.sh(".", "tar cf x lib; rm -rf up p/build p/dist home/ran");
    sandbox.declare(&format!("[source.lib]\nurl = '../x'\nsha256 = '{}'", sandbox.sha256("x")));
    sandbox.sh(".", &format!("cp '{FORGE}' forge; chmod -R a+rwX .; chmod -R a-w cache"));
    let mut forge = sandbox.command(sandbox.path("forge"), "p");
    // Root may write anywhere.
    if rustix::process::geteuid().is_root() {
        forge.uid(65534).gid(65534);
    }
    let run = Run::of(forge.arg("build"));
    sandbox.sh(".", "chmod -R u+w cache");
    run.ok();
    assert!(ran(&sandbox) == "b" && sandbox.has("p/build/src/lib/file") && sandbox.has("p/build/spill/builds"));
}

#[test]
fn upstreams_control_and_direction_characters_are_escaped_in_every_report() {
    let sandbox = Sandbox::with_stack();
    let hostile = "\u{202e}\u{2066}\u{9b}\x1b[2J";
    sandbox.write("up/a.txt", lines("a").replace("a5", hostile));
    sandbox.sh("up", &format!("git commit -qam 'x{hostile}'"));
    sandbox
        .write("p/patches/up/0003-c.patch", format!("Subject: c\n\nUpstream-Status: \u{202e}\n{}", create("c", "c")));
    sandbox.write("p/patches/up/0001-a.patch", edit("a.txt", "a", 5, "five"));
    for command in [
        "audit",
        "audit --format json",
        "audit --format markdown",
        "audit --format html",
        "status",
        "status --format json",
    ] {
        let said = sandbox.forge(command).out;
        assert!(
            said.contains("202e") && !said.contains(['\u{202e}', '\u{2066}', '\u{9b}', '\x1b']),
            "{command}: {said}"
        );
    }
}
