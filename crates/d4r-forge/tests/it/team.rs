//! A team's cache: in a folder, on a real nginx, and on servers that misbehave.

use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use d4r_forge::digest::Sha256;

use crate::build::{component, ran};
use crate::fixture::{Run, Sandbox, TREE, create};
use crate::nginx::Nginx;
use crate::server::{Reply, Server};

const REMOTE: &str = "D4R_FORGE_REMOTE_CACHE";
const TOKEN: &str = "D4R_FORGE_REMOTE_CACHE_TOKEN";

/// A git source with patches, an archive, and two components of which one needs the other.
fn project() -> Sandbox {
    let sandbox = Sandbox::with_stack();
    sandbox.write("lib/file", "library\n");
    sandbox.sh(".", "tar cf lib.tar lib");
    sandbox.declare(&format!("[source.lib]\nurl = '../lib.tar'\nsha256 = '{}'", sandbox.sha256("lib.tar")));
    sandbox.declare(&component("a", "cat a.txt '{source:lib}/file'", "source = 'up'"));
    sandbox.declare(&component("b", "cat '{from:a}/a.txt'", "inputs = []"));
    sandbox
}

/// One component, and no source.
fn small() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest(&component("a", "echo a", "inputs = []"));
    sandbox
}

/// Runs the forge as a new colleague would: with nothing built, and an empty cache.
fn afresh(sandbox: &Sandbox, environment: &[(&str, &str)], arguments: &str) -> Run {
    ["cache", "p/build", "p/dist"].iter().for_each(|folder| sandbox.remove(folder));
    sandbox.forge_with(environment, arguments)
}

#[track_caller]
fn is_calm(run: Run) {
    assert!(!run.ok().err.contains("warning"));
}

/// An object as the manual describes it.
fn seal(sandbox: &Sandbox, name: &str, content: &[u8]) {
    let line = format!("{}\n", Sha256::of(format!("{name} {}", Sha256::of(content))));
    sandbox.write(&format!("team/{name}"), [line.as_bytes(), content].concat());
}

fn content(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    std::fs::read(sandbox.path(&format!("team/{name}"))).unwrap().split_off(65)
}

fn objects(sandbox: &Sandbox, kind: &str) -> Vec<String> {
    sandbox.files("team").into_keys().filter(|name| name.starts_with(&format!("v1-{kind}"))).collect()
}

#[test]
fn a_clone_elsewhere_gets_the_same_dist_from_nginx_with_no_upstream_and_no_build() {
    let sandbox = project();
    let nginx = Nginx::start(&sandbox, |settings| settings);
    let (reader, writer) =
        ([(REMOTE, &*nginx.url), (TOKEN, "READ-TOKEN")], [(REMOTE, &*nginx.url), (TOKEN, "PUSH-TOKEN")]);
    is_calm(sandbox.forge_with(&writer, "build"));
    assert!(sandbox.files("team").is_empty(), "only --push writes");
    sandbox.forge_with(&reader, "build --push").ok().says(&["cannot push", "HTTP 403", TOKEN]);
    sandbox.forge_with(&writer, "build --push").ok().says(&["pushed a", "pushed b", "pushed commit"]);
    assert_eq!((ran(&sandbox), objects(&sandbox, "").len()), ("a b".into(), 6));

    sandbox.sh(
        ".",
        ": > requests.log; rm -rf cache up lib.tar; mkdir -p else/where; cp -r p/manifest.toml p/patches else/where",
    );
    sandbox.forge_with(&reader, "-C ../else/where build --offline").exits(1).says(&["cannot"]);
    assert_eq!(sandbox.read("requests.log"), "");
    is_calm(sandbox.forge_with(&writer, "-C ../else/where build --push").says(&["downloaded a from http"]));
    assert_eq!((ran(&sandbox), sandbox.files("else/where/dist")), (String::new(), sandbox.files("p/dist")));
    sandbox.assert_clean("else/where/build/src/up");
    sandbox.forge_with(&reader, "-C ../else/where build").ok();
    let requests = sandbox.read("requests.log");
    let count = |part: &str| requests.matches(part).count();
    // Each object is read once, and a push looks at the two lists again.
    assert_eq!((count("GET"), count("v1-results"), count("PUT")), (8, 4, 0), "{requests}");

    sandbox.remove("cache/v1/builds");
    let refused = sandbox.forge_with(&[(REMOTE, &nginx.url), (TOKEN, "WRONG")], "-C ../else/where build").ok();
    assert!(!refused.says(&["HTTP 403", TOKEN]).err.contains("WRONG") && ran(&sandbox) == "a b");
    assert_eq!(sandbox.sh(".", "grep -rl -e -TOKEN cache else p team || true"), "");
}

#[test]
fn what_is_too_large_for_nginx_keeps_nothing_else_out() {
    let sandbox = small();
    sandbox.declare(&component("large", "head -c 50000 /dev/urandom", "inputs = []"));
    let nginx = Nginx::start(&sandbox, |settings| settings.replace("max_body_size 0", "max_body_size 10k"));
    let settings = [(REMOTE, &*nginx.url), (TOKEN, "PUSH-TOKEN")];
    sandbox.forge_with(&settings, "build --push").ok().says(&["HTTP 413", "pushed a"]);
    ran(&sandbox);
    is_calm(afresh(&sandbox, &settings, "build"));
    assert_eq!(ran(&sandbox), "large");
}

#[test]
fn a_folder_serves_submodules_large_files_and_fetched_patches_offline() {
    let sandbox = Sandbox::new();
    sandbox.commit("sub", &[("inner", "inner\n")]);
    sandbox.sh(".", "git init -qb main up; cd up; git lfs install --local; git lfs track '*.bin'");
    sandbox.sh("up", "git -c protocol.file.allow=always submodule -q add ../sub");
    sandbox.pin(&sandbox.commit("up", &[("x.bin", "large\n")]), "");
    sandbox.write("far.patch", create("new", "new"));
    sandbox.write("p/patches/up/1.ref", format!("url = '../far.patch'\nsha256 = '{}'", sandbox.sha256("far.patch")));
    sandbox.forge("build").ok();
    let tree = sandbox.files(TREE);
    is_calm(sandbox.forge_with(&[(REMOTE, "../team")], "build --push"));
    sandbox.sh(".", "rm -rf up sub far.patch");
    is_calm(afresh(&sandbox, &[(REMOTE, &format!("file://{}", sandbox.path("team").display()))], "prepare --offline"));
    assert_eq!(sandbox.files(TREE), tree);
}

#[test]
fn each_kind_of_damage_costs_a_build_and_the_next_push_mends_it() {
    let (sandbox, team) = (project(), [(REMOTE, "../team")]);
    sandbox.forge_with(&team, "build --push").ok();
    let (dist, sound) = (sandbox.files("p/dist"), objects(&sandbox, ""));
    ran(&sandbox);
    for damage in [
        "for f in *; do printf X | dd of=$f bs=1 seek=70 conv=notrunc status=none; done",
        "truncate -s -1 v1-outputs*; truncate -s 0 v1-file* v1-commit*",
        "set -- v1-results*; mv $1 x; mv $2 $1; mv x $2",
    ] {
        sandbox.sh("team", damage);
        afresh(&sandbox, &team, "build").ok().says(&["does not match its hash"]);
        assert_eq!((ran(&sandbox), &sandbox.files("p/dist")), ("a b".into(), &dist), "{damage}");
        sandbox.forge_with(&team, "build --push").ok();
        is_calm(afresh(&sandbox, &team, "build"));
        assert_eq!((ran(&sandbox), &objects(&sandbox, "")), (String::new(), &sound), "{damage}");
    }
}

#[test]
fn a_sealed_object_must_still_be_what_its_name_says() {
    let (sandbox, team) = (project(), [(REMOTE, "../team")]);
    sandbox.forge_with(&team, "build --push").ok();
    let dist = sandbox.files("p/dist");
    ran(&sandbox);
    // The pinned commit and its trees, but none of its files.
    sandbox.sh("up", "git rev-list --objects --filter=blob:none -1 HEAD | git pack-objects -q --stdout > ../part.pack");
    seal(&sandbox, &objects(&sandbox, "commit")[0], &std::fs::read(sandbox.path("part.pack")).unwrap());
    seal(&sandbox, &objects(&sandbox, "file")[0], b"another archive");
    let other = zstd::encode_all(&[b'x'; 500][..], 0).unwrap();
    objects(&sandbox, "outputs").iter().for_each(|name| seal(&sandbox, name, &other));
    afresh(&sandbox, &team, "build --push").ok().says(&[
        "cannot use v1-commit",
        "wrong SHA-256",
        "a.txt does not match",
    ]);
    assert_eq!((ran(&sandbox), sandbox.files("p/dist")), ("a b".into(), dist));
    is_calm(afresh(&sandbox, &team, "build"));
    assert_eq!(ran(&sandbox), "");
}

#[test]
fn a_result_cannot_name_a_file_outside_its_folder() {
    let (sandbox, team) = (small(), [(REMOTE, "../team")]);
    sandbox.forge_with(&team, "build --push").ok();
    let (list, outputs) = (objects(&sandbox, "results").remove(0), content(&sandbox, &objects(&sandbox, "outputs")[0]));
    let text = String::from_utf8(content(&sandbox, &list)).unwrap().replace("a.txt", "../../../../../../escaped");
    let files = text.split_once("\"files\":").unwrap().1.split_once(",\"tools\"").unwrap().0;
    seal(&sandbox, &format!("v1-outputs-{}", Sha256::of(files)), &outputs);
    seal(&sandbox, &list, text.as_bytes());
    afresh(&sandbox, &team, "build").ok().says(&["no dist can hold"]);
    assert!(!sandbox.has("escaped") && ran(&sandbox) == "a a");
}

#[test]
fn only_clean_results_are_pushed_and_reproduce_takes_none() {
    let (sandbox, team) = (Sandbox::new(), [(REMOTE, "../team")]);
    sandbox.write("p/input", "1");
    sandbox.manifest(&component("a", "cat input >> '{work}/all'; cat '{work}/all'", "inputs = ['input']"));
    sandbox.forge_with(&team, "build --push").ok();
    let pushed = sandbox.files("team");
    sandbox.write("p/input", "2");
    sandbox.forge_with(&team, "build --push").ok().says(&["a is not pushed"]);
    sandbox.forge_with(&team, "dist").ok();
    assert_eq!(sandbox.files("team"), pushed);
    sandbox.write("p/input", "1");
    ran(&sandbox);
    afresh(&sandbox, &team, "dist").ok();
    assert_eq!((ran(&sandbox), sandbox.read("p/dist/all/a.txt")), (String::new(), "1".into()));
    sandbox.forge_with(&team, "reproduce").ok();
    assert_eq!(ran(&sandbox), "a a");
}

#[test]
fn a_result_serves_only_where_what_it_read_is_the_same() {
    let (sandbox, team) = (Sandbox::new(), [(REMOTE, "../team")]);
    sandbox.manifest(&component("a", "f=head; echo x: ${f}er > '{out}/x.d'; cat ${f}er", "inputs = []"));
    for (header, runs) in [("1", "a"), ("2", "a"), ("1", ""), ("2", "")] {
        sandbox.write("p/header", header);
        afresh(&sandbox, &team, "build --push").ok();
        assert_eq!((ran(&sandbox), sandbox.read("p/dist/all/a.txt")), (runs.into(), header.into()));
    }
}

/// A server that answers each request with a byte every tenth of a second, for ever.
fn crawling_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut next = &b"HTTP/1.1 200 OK\r\n\r\n"[..];
            while {
                std::thread::sleep(Duration::from_millis(100));
                stream.write_all(std::mem::replace(&mut next, b"x")).is_ok()
            } {}
        }
    });
    url
}

#[test]
fn a_slow_full_broken_or_absent_cache_is_one_warning() {
    let sandbox = small();
    sandbox.declare(&component("b", "echo b", "inputs = []\nneeds = ['a']"));
    let on_put =
        |reply: fn() -> Reply| Server::start(move |it| if it.body.is_empty() { Reply::Status(404) } else { reply() });
    let redirecting = Server::start(|request| match (&request.path[..], request.body.is_empty()) {
        ("/login", _) => Reply::Body(Vec::new()),
        (_, true) => Reply::Status(404),
        _ => Reply::Redirect("/login".into()),
    });
    let stalled = Server::start(|_| Reply::Stalled(vec![0; 500]));
    let closing = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = format!("http://me:hunter2@{}/?signature=hunter2", closing.local_addr().unwrap());
    std::thread::spawn(move || closing.incoming().for_each(drop));
    sandbox.write("a-file", "");
    for (remote, arguments, words) in [
        (stalled.url.clone(), "build", "too slow"),
        (crawling_server(), "build --push", "too slow"),
        (Server::start(|_| Reply::Status(503)).url, "build --push", "HTTP 503"),
        (Server::start(|_| Reply::Truncated(vec![0; 500])).url, "build", "going on without"),
        (on_put(|| Reply::Status(507)).url, "build --push", "HTTP 507"),
        (redirecting.url, "build --push", "HTTP 302"),
        (closed, "build --push", "going on without the cache http://127.0.0.1"),
        ("../nowhere".into(), "build", "No such file"),
        ("../a-file".into(), "build --push", "cannot push"),
        ("s3://bucket".into(), "build --push", "only http, https and file"),
    ] {
        let patience = if words == "too slow" { "1" } else { "60" };
        let run =
            afresh(&sandbox, &[(REMOTE, &remote), ("D4R_FORGE_TIMEOUT", patience)], arguments).ok().says(&[words]);
        assert!(run.err.matches("warning:").count() == 1 && !run.err.contains("hunter2"), "{}", run.err);
        assert!(!run.err.contains("pushed") && ran(&sandbox) == "a b", "{}", run.err);
    }
    assert!(stalled.requests().len() <= 1 && !sandbox.has("nowhere"));
    sandbox.forge("build --push").exits(2).says(&[REMOTE]);
    sandbox.forge_with(&[(REMOTE, &stalled.url)], "build --push --offline").exits(2);
}

#[test]
fn a_folder_that_hangs_is_given_up() {
    let sandbox = small();
    sandbox.forge_with(&[(REMOTE, "../team")], "build --push").ok();
    sandbox.sh("team", "for f in *; do rm $f; mkfifo $f; done");
    afresh(&sandbox, &[(REMOTE, "../team"), ("D4R_FORGE_TIMEOUT", "1")], "build").ok().says(&["too slow"]);
    assert_eq!(ran(&sandbox), "a a");
}

#[test]
fn no_redirect_takes_a_secret_to_another_server() {
    let sandbox = small();
    sandbox.sh(".", "echo x > file; tar cf lib.tar file");
    let archive = std::fs::read(sandbox.path("lib.tar")).unwrap();
    let other = Server::start(move |request| match &request.path[..] {
        "/first" => Reply::Redirect("/second".into()),
        _ => Reply::Body(archive.clone()),
    });
    let away = format!("{}/first", other.url);
    let home = Server::start(move |request| match &request.path[..] {
        "/moved" => Reply::Redirect(away.clone()),
        _ => Reply::Redirect("/moved".into()),
    });
    let address = home.url.replace("://", "://me:password@");
    sandbox.declare(&format!("[source.lib]\nurl = '{address}/lib.tar'\nsha256 = '{}'", sandbox.sha256("lib.tar")));
    sandbox.forge("fetch").ok();
    let remote = format!("{address}/?signature=hunter2");
    let run = sandbox.forge_with(&[(REMOTE, &remote), (TOKEN, "hunter2")], "build").ok();
    assert!(!run.err.contains("hunter2"), "{}", run.err);

    let heads = |server: &Server| Vec::from_iter(server.requests().iter().map(|it| it.head.to_lowercase()));
    let (home, other) = (heads(&home), heads(&other));
    assert!(home.iter().all(|head| head.matches("authorization:").count() == 1), "{home:?}");
    assert!(home[1].contains("basic ") && home[3].contains("bearer hunter2"), "{home:?}");
    assert!(other.len() >= 4 && !other.concat().contains("authorization"), "{other:?}");
    assert!(!other.concat().contains("hunter2"), "{other:?}");
}

#[test]
fn the_command_of_a_trial_gets_no_token() {
    let sandbox = Sandbox::with_stack();
    let run = sandbox.forge_with(&[(REMOTE, "../team"), (TOKEN, "hunter2")], "try up main -- env").ok();
    assert!(!run.prints(&["D4R_FORGE_SOURCE=up"]).out.contains("hunter2"));
}

#[test]
fn a_result_from_a_shared_tree_is_not_pushed_and_the_warning_says_why() {
    let sandbox = Sandbox::with_stack();
    sandbox.declare(&component("a", "echo a > left", "source = 'up'"));
    sandbox.declare(&component("b", "cat left", "source = 'up'\nneeds = ['a']"));
    let run = sandbox.forge_with(&[(REMOTE, "../team")], "build --push").ok();
    run.says(&["a is not pushed, as it shares a folder", "b is not pushed, as it shares a folder"]);
    assert!(objects(&sandbox, "results").is_empty());
}
