//! Archive sources: formats, servers that misbehave, and archives that do.

use std::io::Write;

use tar::EntryType;

use crate::fixture::{Sandbox, TREE, edit, lines};
use crate::server::{Reply, Server};

fn with_upstream() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("lib-1.0/a.txt", lines("a"));
    sandbox.write("lib-1.0/.gitignore", "*.txt\n");
    sandbox.write(&format!("lib-1.0/sub/{}/é.txt", "long".repeat(40)), "deep\n");
    sandbox.write_program("lib-1.0/configure", "true");
    sandbox.sh("lib-1.0", "ln -s a.txt link; ln configure twin; mkdir empty");
    sandbox.sh(".", "tar czf lib.tar.gz lib-1.0");
    sandbox
}

fn pin(sandbox: &Sandbox, file: &str, url: &str, rest: &str) {
    sandbox.manifest(&format!("[source.up]\nurl = {url}\nsha256 = '{}'\n{rest}", sandbox.sha256(file)));
}

#[test]
fn every_format_gives_the_same_tree() {
    let sandbox = with_upstream();
    sandbox.write("p/patches/up/1.patch", edit("a.txt", "a", 5, "five"));
    let mut expected = sandbox.files("lib-1.0");
    expected.insert("a.txt".into(), lines("a").replace("a5", "five"));
    let makers = ["tar czf x lib-1.0", "tar cJf x lib-1.0", "tar cjf x ./lib-1.0", "tar --zstd -cf x lib-1.0"];
    let labelled = ["tar cf x -V label lib-1.0", "tar czf x -V label lib-1.0"];
    for make in makers
        .into_iter()
        .chain(labelled)
        .chain(["tar cf x --format=pax -C lib-1.0 .", "zip -qry x.zip lib-1.0; mv x.zip x"])
    {
        sandbox.sh(".", make);
        sandbox.remove("p/build");
        pin(&sandbox, "x", "'../x'", "");
        sandbox.forge("prepare").ok();
        assert_eq!(sandbox.files(TREE), expected, "{make}");
        assert!(sandbox.has(&format!("{TREE}/empty")));
        assert_eq!(sandbox.sh(TREE, "git ls-files | wc -l; git rev-list --count HEAD"), "6\n2");
        sandbox.assert_clean(TREE);
    }
}

#[test]
fn subdir_and_exclude_select_a_part() {
    let sandbox = with_upstream();
    pin(&sandbox, "lib.tar.gz", "'../lib.tar.gz'", "subdir = 'sub'");
    sandbox.forge("prepare").ok();
    assert_eq!(sandbox.files(TREE), sandbox.files("lib-1.0/sub"));
    pin(&sandbox, "lib.tar.gz", "'../lib.tar.gz'", "exclude = ['sub', 'link']");
    sandbox.forge("prepare").ok();
    assert_eq!(sandbox.sh(TREE, "ls"), "a.txt\nconfigure\nempty\ntwin");
    pin(&sandbox, "lib.tar.gz", "'../lib.tar.gz'", "subdir = 'nope'");
    sandbox.forge("prepare").exits(1).says(&["no files in `nope`"]);
}

#[test]
fn files_too_large_to_gather_are_streamed() {
    let sandbox = Sandbox::new();
    sandbox.sh(".", "mkdir t; yes | head -c 17000000 > t/a; cp t/a t/b; echo c > t/c; tar cf x --sort=name t");
    pin(&sandbox, "x", "'../x'", "");
    sandbox.forge("prepare").ok();
    assert_eq!(sandbox.sha256(&format!("{TREE}/b")), sandbox.sha256("t/a"));
    sandbox.assert_clean(TREE);
}

#[test]
fn a_wrong_hash_shows_both_values_and_caches_nothing() {
    let sandbox = with_upstream();
    pin(&sandbox, "lib-1.0/a.txt", "'../lib.tar.gz'", "");
    let hashes = ["lib-1.0/a.txt", "lib.tar.gz"].map(|file| sandbox.sha256(file).to_string());
    sandbox.forge("prepare").exits(1).says(&[&hashes[0], &hashes[1]]);
    assert!(sandbox.files("cache").values().all(String::is_empty), "only locks are left");
    assert!(!sandbox.has(TREE));
}

#[test]
fn passing_faults_are_retried_and_a_broken_transfer_resumes() {
    let sandbox = with_upstream();
    let body = std::fs::read(sandbox.path("lib.tar.gz")).unwrap();
    let half = body.len() / 2;
    let server = Server::start(move |request| match (&*request.path, request.earlier, request.from) {
        ("/moved", ..) => Reply::Redirect("/busy".into()),
        ("/busy", 0 | 1, _) => Reply::Status(503),
        ("/cut" | "/no-ranges", 0, _) => Reply::Truncated(body.clone()),
        ("/stall", 0, _) => Reply::Stalled(body.clone()),
        ("/cut" | "/stall", _, Some(from)) => Reply::Partial(body.clone(), from),
        _ => Reply::Body(body.clone()),
    });
    for path in ["moved", "cut", "no-ranges", "stall"] {
        sandbox.remove("cache");
        pin(&sandbox, "lib.tar.gz", &format!("'{}/{path}'", server.url), "");
        sandbox.forge_with(&[("D4R_FORGE_TIMEOUT", "1")], "fetch").ok().says(&["will try again"]);
    }
    assert_eq!(server.requests().last().unwrap().from, Some(half));
    let asked = server.requests().len();
    sandbox.forge("prepare --offline").ok();
    assert_eq!((sandbox.files(TREE), server.requests().len()), (sandbox.files("lib-1.0"), asked));
}

#[test]
fn mirrors_are_tried_in_order_and_only_passing_faults_twice() {
    let sandbox = with_upstream();
    let body = std::fs::read(sandbox.path("lib.tar.gz")).unwrap();
    let server = Server::start(move |request| match &*request.path {
        "/good" => Reply::Body(body.clone()),
        "/other" => Reply::Body(b"another file".to_vec()),
        "/loop" => Reply::Redirect("/loop".into()),
        path => Reply::Status(path[1..].parse().unwrap()),
    });
    let with_password = server.url.replace("://", "://user:secret@");
    let mirrors = |paths: &[&str]| {
        format!("{:?}", paths.iter().map(|path| format!("{with_password}/{path}")).collect::<Vec<_>>())
    };
    pin(&sandbox, "lib.tar.gz", &mirrors(&["404", "503", "other", "loop"]), "");
    let run = sandbox.forge_with(&[("D4R_FORGE_RETRIES", "1")], "prepare").exits(1);
    assert!(!run.says(&["HTTP 404", "HTTP 503", "wrong SHA-256", "redirect"]).err.contains("secret"));
    let count = |path| server.requests().iter().filter(|request| request.path == path).count();
    assert_eq!([count("/404"), count("/503"), count("/other")], [1, 2, 1]);
    pin(&sandbox, "lib.tar.gz", &mirrors(&["404", "other", "good"]), "");
    sandbox.forge("prepare").ok().says(&["warning:", "wrong SHA-256"]);
}

/// A gzipped tarball whose names are not checked. Each member is a name, a type, a link's target and a stated size.
fn raw_tar(members: &[(&str, EntryType, &str, u64)]) -> Vec<u8> {
    let mut tar = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    for &(name, kind, link, size) in members {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        tar.write_all(header.as_bytes()).unwrap();
    }
    tar.finish().unwrap()
}

#[test]
fn nothing_in_an_archive_writes_outside_the_tree() {
    let sandbox = Sandbox::new();
    let file = |name| (name, EntryType::Regular, "", 0);
    let absolute = sandbox.path("escaped").display().to_string();
    let cases: [(&[_], &str); 10] = [
        (&[file("t/ok"), file("t/../../../../../escaped")], "`..`"),
        (&[file(&absolute)], "absolute"),
        (&[file("t/ok"), file("t/.git/hooks/x")], ".git"),
        (&[file(".git/config")], ".git"),
        (&[("t/l", EntryType::Symlink, "../../../..", 0), file("t/l/escaped")], "through the symbolic link"),
        (&[("t/h", EntryType::Link, "../../home", 0)], "`..`"),
        (&[file("t/ok"), ("t/pipe", EntryType::Fifo, "", 0)], "device or a pipe"),
        (&[("t/huge", EntryType::Regular, "", 1 << 40)], "file-bytes"),
        (&[("t/bomb", EntryType::Regular, "", 1 << 30)], "expansion"),
        (&[("t/short", EntryType::Regular, "", 100)], "ends early"),
    ];
    for (members, words) in cases {
        sandbox.write("x", raw_tar(members));
        pin(&sandbox, "x", "'../x'", "");
        sandbox.forge("prepare").exits(1).says(&[words]);
    }
    sandbox.write("x", raw_tar(&[file("a"), file("b"), file("c")]));
    pin(&sandbox, "x", "'../x'", "[limits]\nentries = 2");
    sandbox.forge("prepare").exits(1).says(&["more entries"]);
    sandbox.write("x", "<html>not found</html>");
    pin(&sandbox, "x", "'../x'", "");
    sandbox.forge("prepare").exits(1).says(&["not a .tar"]);
    assert!(!sandbox.has("escaped") && !sandbox.has("p/build/src"));
}
