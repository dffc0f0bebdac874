//! Lists, `extends` and globs: a manifest that uses them means the same as one that spells all out.

use d4r_forge::manifest::parse;

use crate::fixture::{HEADER, Sandbox};

#[track_caller]
fn assert_same(short: &str, long: &str) {
    let read = |body: &str| {
        let manifest = parse(format!("{HEADER}{body}").as_bytes());
        format!("{:#?}", manifest.unwrap_or_else(|error| panic!("{error}")))
    };
    assert_eq!(read(short), read(long));
}

#[test]
fn a_list_repeats_a_string_a_command_an_output_or_a_component() {
    assert_same(
        r#"[lists]
        bits = ["32", "{list:wide}"]
        wide = ["64"]
        none = []
        tools = ["a", "b"]
        [component."{each:tools}-tool"]
        kind = "command"
        run = [
            ["cc", "-m{each:bits}", "{each:tools}.c", "-o", "{out}/{each:bits}", "{list:none}"],
            ["echo", "{list:bits}-{list:tools}-{list:bits}", "${list:shell}"],
        ]
        outputs = { "{each:bits}/{each:tools}" = "{out}/{each:bits}" }
        [release]
        system-libraries = ["lib{list:bits}.so"]"#,
        &["a", "b"]
            .map(|tool| {
                format!(
                    r#"[component.{tool}-tool]
                    kind = "command"
                    run = [
                        ["cc", "-m32", "{tool}.c", "-o", "{{out}}/32"], ["cc", "-m64", "{tool}.c", "-o", "{{out}}/64"],
                        ["echo", "32-a-32", "32-b-32", "64-a-64", "64-b-64", "${{list:shell}}"],
                    ]
                    outputs = {{ "32/{tool}" = "{{out}}/32", "64/{tool}" = "{{out}}/64" }}
                    "#
                )
            })
            .into_iter()
            .chain(["[release]\nsystem-libraries = ['lib32.so', 'lib64.so']".into()])
            .collect::<String>(),
    );
}

#[test]
fn a_manifest_without_lists_passes_such_braces_on() {
    let body = "[component.c]\nkind = 'command'\nrun = [['jq', '{list:x}', '{each:y}', '{inherited}']]";
    let manifest = parse(format!("{HEADER}{body}").as_bytes()).unwrap();
    let words: Vec<&str> = manifest.components["c"].templates().map(|word| &word.0[..]).collect();
    assert_eq!(words, ["jq", "{list:x}", "{each:y}", "{inherited}"]);
}

#[test]
fn a_component_and_a_profile_take_what_they_extend() {
    assert_same(
        r#"[component]
        all = { kind = "files", needs = ["*"] }
        base = { kind = "command", run = [["a"]], tools = ["t"], env = { A = "1", B = "1" }, outputs = { x = "x" } }
        early = { extends = "more", run = [["b"], ["{inherited}"]], hosts = ["{inherited}"], outputs = { z = "z" } }
        more = { extends = "base", tools = ["{inherited}", "u"], env = { B = "2" }, outputs = { y = "y" } }
        [profile]
        large = { extends = "same", components = ["[em]*", "base"] }
        same = { extends = "small" }
        small = { components = ["base"] }"#,
        r#"[component]
        all = { kind = "files", needs = ["base", "early", "more"] }
        base = { kind = "command", run = [["a"]], tools = ["t"], env = { A = "1", B = "1" }, outputs = { x = "x" } }
        early = { kind = "command", run = [["b"], ["a"]], tools = ["t", "u"], env = { A = "1", B = "2" }, outputs.z = "z" }
        more = { kind = "command", run = [["a"]], tools = ["t", "u"], env = { A = "1", B = "2" }, outputs.y = "y" }
        [profile]
        large = { components = ["base", "early", "more"] }
        same = { components = ["base"] }
        small = { components = ["base"] }"#,
    );
}

#[test]
fn a_mistake_is_shown_at_the_line_that_was_written() {
    let files = |rest: &str| format!("[lists]\ncards = ['a', 'b']\n[component.c]\nkind = 'files'\n{rest}");
    let doubling: String = (0..40).map(|n| format!("l{n} = ['a{{list:l{0}}}', 'b{{list:l{0}}}']\n", n + 1)).collect();
    let cases = [
        (files("tools = ['{list:card}']"), "9:", "did you mean `cards`?"),
        (files("tools = ['{each:cards}']"), "9:", "nothing here that a list could repeat"),
        (files("source = '{list:cards}'"), "9:", "nothing here that a list could repeat"),
        (files("outputs = { '{each:cards}' = 'x', a = 'y' }"), "9:", "two keys `a`"),
        (files("hosts = ['{list:cards}']"), "9:", "unknown host"),
        (files("[component.d]\nextends = 'cc'"), "10:", "did you mean `c`?"),
        (files("[component.d]\nextends = ['c']"), "10:", "expected a string"),
        (files("[component.d]\nextends = 'c'\nflags = []"), "11:", "not a key of a files component"),
        (files("extends = 'd'\n[component.d]\nextends = 'c'"), "11:", "c -> d -> c"),
        (files("outputs.x = 'y'\n[component.d]\nextends = 'c'"), "9:", "`c` and `d` both write"),
        (files("[component.d]\nneeds = []"), "9:", "missing key `kind`"),
        (files("[profile.p]"), "9:", "missing key `components`"),
        (files("[profile.p]\nextends = 'p'"), "10:", "p -> p"),
        (files("[profile.p]\ncomponents = ['d*']"), "10:", "no component matches `d*`"),
        ("[lists]\na = ['{list:b}']\nb = ['x{list:a}']".into(), "7:", "a -> b -> a"),
        ("[lists]\na = 'b'".into(), "6:", "expected a sequence"),
        (format!("[lists]\n{doubling}l40 = ['{}']", "x".repeat(4000)), "", "too large"),
    ];
    for (body, line, words) in cases {
        let error = d4r_forge::error::describe(&parse(format!("{HEADER}{body}\n").as_bytes()).expect_err(&body).into());
        assert!(error.contains(&format!("manifest.toml:{line}")) && error.contains(words), "{body}\n{error}");
    }
}

#[test]
fn matched_kernels_give_the_dist_of_listed_ones_and_follow_the_folder() {
    let sandbox = Sandbox::new();
    let with = |kernels: &str| {
        sandbox
            .manifest(&format!("[component.k]\nkind = 'hip'\ncompiler = 'clang-22'\ntargets = ['gfx1201']\n{kernels}"))
    };
    let kernel = |path: &str| sandbox.write(path, "extern \"C\" __attribute__((global)) void k() {}\n");
    ["p/k/a.hip", "p/k/deep/b.hip"].into_iter().for_each(kernel);
    sandbox.write("p/k/._a.hip", "\0\x05\x16\x07");
    with("kernels = ['k/deep/b.hip', 'k/a.hip']");
    sandbox.forge("build").ok();
    let listed = sandbox.files("p/dist");
    with("kernels = ['k/**/*.hip']");
    assert!(!sandbox.forge("build").ok().err.contains("building"));
    assert_eq!(sandbox.files("p/dist"), listed);

    kernel("p/k/new/c.hip");
    sandbox.remove("p/k/a.hip");
    sandbox.forge("build").ok();
    assert_eq!(Vec::from_iter(sandbox.files("p/dist/all/kernels/gfx1201").into_keys()), ["b.hsaco", "c.hsaco"]);
    kernel("p/k/c.hip");
    sandbox.forge("build").exits(1).says(&["k/c.hip and k/new/c.hip both give c.hsaco"]);
    with("kernels = ['k/*.cu']");
    sandbox.forge("build").exits(1).says(&["no kernel matches k/*.cu"]);
}

#[test]
fn a_key_covers_just_what_globs_among_inputs_and_outputs_match() {
    let sandbox = Sandbox::new();
    ["a.txt", "notes.md", "docs/x/one.md", "docs/[old].md"].iter().for_each(|it| sandbox.write(&format!("p/{it}"), it));
    sandbox.manifest(
        r#"[component.joined]
        kind = "command"
        inputs = ["**/*.txt"]
        run = [["sh", "-c", 'cat *.txt > "$0/all.txt"; touch "$0/litter"', "{out}"]]
        outputs = { text = "{out}/*.txt" }
        [component.docs]
        kind = "files"
        outputs = { doc = "docs/*/*.md", "old.md" = "docs/[old].md" }"#,
    );
    let dist = || {
        let files = sandbox.files("p/dist/all").into_iter().filter(|(name, _)| name.ends_with(['t', 'd']));
        Vec::from_iter(files.map(|(name, text)| format!("{name}={text}"))).join(" ")
    };
    sandbox.forge("build").ok();
    assert_eq!(dist(), "doc/x/one.md=docs/x/one.md old.md=docs/[old].md text/all.txt=a.txt");
    sandbox.write("p/notes.md", "changed");
    assert!(!sandbox.forge("build").ok().err.contains("building"));

    sandbox.write("p/b.txt", "+b");
    sandbox.sh("p/docs", "mv x y");
    sandbox.forge("build").ok().says(&["input b.txt is new", "input docs/y/one.md is new"]);
    assert_eq!(dist(), "doc/y/one.md=docs/x/one.md old.md=docs/[old].md text/all.txt=a.txt+b");
    sandbox.remove("p/docs/y");
    sandbox.forge("build").exits(1).says(&["there is no docs/*/*.md for the output doc"]);
    sandbox.sh("p", "rm *.txt");
    sandbox.forge("status").ok().prints(&["the input **/*.txt does not exist"]);
}
