//! Stacks as they are found: `add`, `init` on folders and Debian packages, layered folders, and others' headers.

use crate::fixture::{Sandbox, TREE, create, edit, lines};
use crate::server::{Reply, Server};

#[test]
fn add_works_out_the_pin_of_a_repository_and_of_an_archive() {
    let sandbox = Sandbox::new();
    let first = sandbox.commit("up", &[("a.txt", "1\n")]);
    sandbox.sh("up", "git tag -am Release v1.0; git archive --prefix=lib/ -o ../lib-1.0.tar.gz HEAD");
    let second = sandbox.commit("up", &[("a.txt", "2\n")]);
    let start = "\u{feff}# mine\r\n[project]\r\nname = 'a'\r\nversion = '1' # no line end";
    sandbox.write("p/manifest.toml", start);
    sandbox.write("p/deep/file", "");
    let archive = std::fs::read(sandbox.path("lib-1.0.tar.gz")).unwrap();
    let server = Server::start(move |request| match &*request.path {
        "/tar/latest" => Reply::Body(archive.clone()),
        _ => Reply::Status(404),
    });

    sandbox.forge("-C deep add old ../../up --rev v1.0").ok().prints(&["added old at", "(v1.0)"]);
    sandbox.forge("add up ../up --no-submodules --releases v*").ok();
    sandbox.forge("add lib ../lib-1.0.tar.gz").ok();
    sandbox.forge(&format!("add web {}/tar/latest", server.url.replace("//", "//me:secret@"))).ok();
    let (hash, url) = (sandbox.sha256("lib-1.0.tar.gz"), &server.url);
    let added = format!(
        "\n\n[source.old]\ngit = \"../up\"\nrev = \"{first}\"\ntag = \"v1.0\"\n\
         \n[source.up]\ngit = \"../up\"\nrev = \"{second}\"\nsubmodules = false\nreleases = \"v*\"\n\
         \n[source.lib]\nurl = \"../lib-1.0.tar.gz\"\nsha256 = \"{hash}\"\ntag = \"1.0\"\n\
         \n[source.web]\nurl = \"{url}/tar/latest\"\nsha256 = \"{hash}\"\n"
    );
    let expected = format!("{start}{}", added.replace('\n', "\r\n"));
    assert_eq!(sandbox.read("p/manifest.toml"), expected);
    sandbox.forge("prepare").ok();
    assert_eq!(
        ["old", "up", "web"].map(|name| sandbox.read(&format!("p/build/src/{name}/a.txt"))),
        ["1\n", "2\n", "1\n"]
    );

    sandbox.write("junk.tar.gz", "<html>");
    sandbox.forge("add up ../up").exits(1).says(&["has a source `up` already"]);
    for (command, cause) in [
        ("add UP ../up", "only in case"),
        ("add a/b ../absent", "`a/b` cannot be part of a file name\nhint: start with a letter"),
        ("add .x ../lib-1.0.tar.gz", "`.x` cannot be"),
        ("add x ../up --releases v[", "`releases`: unclosed"),
        ("add x ../lib-1.0.tar.gz --subdir ../y", "../y"),
        ("-C ../home init --git ../up --source a/b", "`a/b` cannot be"),
        ("-C ../home init --name a/b", "`a/b` cannot be"),
    ] {
        let said = sandbox.forge(command).exits(2).says(&[cause]).err;
        assert!(!said.contains("manifest.toml:"), "{said}");
    }
    sandbox.forge("add x ../up --rev v9").exits(1).says(&["no revision `v9`"]);
    sandbox.forge("add x ../junk.tar.gz").exits(1).says(&["not a .tar"]);
    sandbox.forge("add x ../lib-1.0.tar.gz --rev v1").exits(2);
    sandbox.forge(&format!("add x {url}/absent.zip")).exits(1).says(&["404"]);
    assert_eq!(sandbox.read("p/manifest.toml"), expected);
}

#[test]
fn add_keeps_what_was_edited_while_it_waited() {
    let sandbox = Sandbox::with_stack();
    sandbox.sh("up", "git archive -o ../lib.tar HEAD");
    let (archive, manifest) = (sandbox.path("lib.tar"), sandbox.path("p/manifest.toml"));
    let server = Server::start(move |_| {
        std::fs::write(&manifest, std::fs::read_to_string(&manifest).unwrap() + "# MINE\n").unwrap();
        Reply::Body(std::fs::read(&archive).unwrap())
    });
    sandbox.forge(&format!("add lib {}/lib.tar", server.url)).ok();
    assert!(sandbox.read("p/manifest.toml").contains("# MINE\n\n[source.lib]"));
}

#[test]
fn init_takes_over_folders_of_patches() {
    let sandbox = Sandbox::new();
    sandbox.commit("up", &[("a.txt", &lines("a"))]);
    sandbox.sh("up", "git tag v1.0");
    sandbox.write("theirs/100-v6.1-b.patch", edit("a.txt", "a", 5, "five"));
    sandbox.write("theirs/100-v6.1-a.patch", create("new", "x"));
    sandbox.write("theirs/unnumbered.diff", edit("a.txt", "a", 15, "fifteen"));
    sandbox.write("theirs/README", "Read me.\n");
    sandbox.write("p/ours/1.patch", edit("a.txt", "a", 10, "ten"));
    sandbox.write("p/patches/up/1-theirs/precious", "MINE");
    let init = "init --git ../up --rev v1.0 --patches ../theirs --patches ours";
    sandbox.forge(init).exits(1).says(&["in the way"]);
    sandbox.forge("init --git ../up --patches ../up").exits(2).says(&["holds no patch"]);
    sandbox.remove("p/patches");

    sandbox.forge(init).ok().prints(&["copied 3 patches", "took 1 patch in ours"]);
    assert!(
        sandbox.read("p/manifest.toml").contains("tag = \"v1.0\"\npatches = [\"patches/up/1-theirs\", \"ours\"]\n")
    );
    assert_eq!(sandbox.read("p/patches/up/1-theirs/series"), "100-v6.1-a.patch\n100-v6.1-b.patch\nunnumbered.diff\n");
    assert!(!sandbox.has("theirs/series"));
    sandbox.forge("prepare").ok().says(&["4 patches"]);
}

#[test]
fn layers_apply_in_turn_and_each_patch_returns_to_its_own() {
    let sandbox = Sandbox::new();
    sandbox.pin(&sandbox.commit("up", &[("a.txt", &lines("a"))]), "patches = ['generic', './board/']\n");
    sandbox.write("p/generic/0001-a.patch", edit("a.txt", "a", 5, "five"));
    sandbox.write("p/generic/0009-b.patch", create("new", "x"));
    sandbox.write("p/board/0001-a.patch", "--- a/new\n+++ b/new\n@@ -1 +1 @@\n-x\n+y\n");
    sandbox.write("p/board/.patches", "# Electron's list\n0001-a.patch\n");
    (1..=100).for_each(|number| sandbox.write(&format!("p/board/off-{number}.patch"), create("off", "x")));
    let said = sandbox.forge("prepare").ok().says(&["100 files are not listed in `.patches`"]).err;
    assert_eq!(said.matches("warning:").count(), 1, "{said}");
    assert_eq!(sandbox.read(&format!("{TREE}/new")), "y\n");
    sandbox.forge("status").ok().prints(&["generic/0001-a.patch -\n generic/0009-b.patch -\n board/0001-a.patch"]);

    sandbox.sh(TREE, "echo z > last; git add last; git commit -qm Last");
    sandbox.forge("export up").ok().prints(&["added board/0002-Last.patch", "updated board/.patches"]);
    assert_eq!(sandbox.read("p/board/.patches"), "# Electron's list\n0001-a.patch\n0002-Last.patch\n");
    sandbox.commit("up", &[("a.txt", &format!("top\n{}", lines("a"))), ("new", "x\n")]);
    sandbox.forge("bump up main").ok();
    assert_eq!(Vec::from_iter(sandbox.files("p/generic").into_keys()), ["0001-a.patch"]);
    assert!(
        sandbox.read("p/generic/0001-a.patch").contains("+five") && sandbox.read("p/board/0001-a.patch").contains("+y")
    );
    sandbox.forge("dist").ok();

    for list in ["[]", "['generic', 'generic/']", "['generic', 'absent']"] {
        sandbox.pin(&"a".repeat(40), &format!("patches = {list}"));
        sandbox.forge("prepare").exits(2);
    }
}

#[test]
fn status_reads_the_fields_of_debian_and_buildroot() {
    let sandbox = Sandbox::with_stack();
    let heads = [
        ("Description: One\nOrigin: vendor\nForwarded: not-needed\n", "Forwarded: not-needed; Origin: vendor"),
        (
            "From: A <a@example.org>\nSubject: Two\n\nWhy.\n\nUpstream: https://example.org/1\n---\n",
            "Upstream: https://example.org/1",
        ),
        ("Subject: Three\nForwarded: no\nUpstream-Status: Pending\n", "Pending"),
    ];
    for (number, (head, _)) in (3..).zip(heads) {
        sandbox.write(&format!("p/patches/up/{number}.patch"), format!("{head}{}", create(&format!("f{number}"), "x")));
    }
    let status = sandbox.forge("status --format json").ok().json();
    for (index, (_, expected)) in (2..).zip(heads) {
        assert_eq!(status["sources"][0]["patches"][index]["upstream_status"], expected);
    }
}

#[test]
fn a_failed_submodule_names_the_way_round_it() {
    let sandbox = Sandbox::new();
    sandbox.commit("up", &[(".gitmodules", "[submodule \"s\"]\npath = s\nurl = ../gone\n")]);
    sandbox.sh("up", &format!("git update-index --add --cacheinfo 160000,{},s; git commit -qm Sub", "a".repeat(40)));
    sandbox.forge("init --git ../up").ok();
    sandbox.forge("prepare").exits(1).says(&["hint:", "`submodules = false`"]);
    sandbox.remove("p/manifest.toml");
    sandbox.forge("init --git ../up --no-submodules").ok();
    sandbox.forge("prepare").ok();
}

/// Writes `pool/demo.dsc`, signed in form, for these files of `pool`.
fn describe(sandbox: &Sandbox, format: &str, files: &[&str]) {
    let row = |file: &&str| format!(" {} 1 {file}\n", sandbox.sha256(&format!("pool/{file}")));
    let text = format!(
        "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\nFormat: {format}\nSource: demo\nVersion: 1:1.0-1\n\
         Checksums-Sha256:\n{}Files:\n 00 1 other\n\n-----BEGIN PGP SIGNATURE-----\n",
        String::from_iter(files.iter().map(row))
    );
    sandbox.write("pool/demo.dsc", text);
}

#[test]
fn init_takes_over_a_debian_package() {
    let sandbox = Sandbox::new();
    sandbox.write("pool/demo-1.0/a.txt", lines("a"));
    sandbox.write("pool/demo-1.0/debian/upstreams-own", "");
    sandbox.write("pool/debian/changelog", "log\n");
    sandbox.write_program("pool/debian/rules", "true");
    sandbox.write("pool/debian/patches/series", "# why\nfixes/five\n");
    sandbox.write("pool/debian/patches/fixes/five", edit("a.txt", "a", 5, "five"));
    sandbox.write("pool/demo_1.0-1.diff", create("debian/control", "x"));
    sandbox.sh("pool", "tar czf demo_1.0.orig.tar.gz demo-1.0; tar cf demo_1.0-1.debian.tar.xz debian; gzip *.diff");
    sandbox.sh("pool", "cp demo_1.0.orig.tar.gz demo_1.0.orig-doc.tar.gz; touch demo_1.0.orig.tar.gz.asc");
    let files = ["demo_1.0.orig.tar.gz", "demo_1.0.orig.tar.gz.asc", "demo_1.0-1.debian.tar.xz"];

    sandbox.forge("init --debian ../pool/debian/changelog").exits(2).says(&["no `Format:`", "apt-get source"]);
    describe(&sandbox, "3.0 (quilt)", &[files[0], "demo_1.0.orig-doc.tar.gz", files[2]]);
    sandbox.forge("init --debian ../pool/demo.dsc").exits(1).says(&["several upstream tarballs"]);
    describe(&sandbox, "3.0 (quilt)", &files);
    sandbox.sh("pool", "cp demo_1.0-1.debian.tar.xz whole; echo >> demo_1.0-1.debian.tar.xz");
    sandbox.forge("init --debian ../pool/demo.dsc").exits(1).says(&["wrong SHA-256", "beside the .dsc file"]);
    assert!(sandbox.files("p").is_empty());
    sandbox.sh("pool", "mv whole demo_1.0-1.debian.tar.xz");

    sandbox.forge("init --debian ../pool/demo.dsc").ok().prints(&["copied 1 patch to patches/demo"]);
    assert!(sandbox.read("p/manifest.toml").contains("tag = \"1.0\""));
    describe(&sandbox, "1.0", &[files[0], "demo_1.0-1.diff.gz"]);
    let unsigned = sandbox.sh("pool", "tail -n +4 demo.dsc").replace('\n', "\r\n");
    sandbox.write("pool/demo.dsc", format!("\u{feff}{unsigned}"));
    sandbox.forge("add old ../pool/demo.dsc").ok();
    sandbox.forge("prepare").ok();
    let tree = sandbox.files("p/build/src/demo");
    assert_eq!(Vec::from_iter(tree.keys()), ["a.txt", "debian/changelog", "debian/rules"]);
    assert!(tree["a.txt"].contains("five") && tree["debian/rules"].starts_with("x "));
    assert_eq!(sandbox.read("p/build/src/old/debian/control"), "x\n");
}
