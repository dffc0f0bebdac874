//! A seeded model of a maintainer's day. After each step, the dist must be that of a clean build, with no cache.
//!
//! The commands behave as `make` does: they go by times, and keep their objects in `{work}` and in the tree. One of
//! them never notices a deletion, so only a release, and a clone that shares the cache, are held to its result.

use std::collections::BTreeMap;

use crate::fixture::{FORGE, Run, Sandbox, TREE, is_thorough, wait_for};

const MANIFEST: &str = r#"
[component.timed]
kind = "command"
inputs = ["text"]
tools = ["tool"]
run = [["sh", "{root}/make.sh", "text", "{work}", "{out}/o"]]
outputs = { timed = "{out}/o" }

[component.in-tree]
kind = "command"
source = "up"
run = [["sh", "{root}/make.sh", "src", "obj", "{out}/o"]]
outputs = { in-tree = "{out}/o" }

[component.careless]
kind = "command"
inputs = ["text"]
run = [
    ["cp", "-r", "text/.", "{work}"],
    ["sh", "-c", 'cat "$0"/*.txt "$1/timed" > "$2"', "{work}", "{from:timed}", "{out}/o"],
]
outputs = { careless = "{out}/o" }

[component.cargo]
kind = "cargo"
cargo-profile = "dev"
outputs = { rust = "{artifacts}/libx.rlib" }

[component.hip]
kind = "hip"
compiler = "compiler"
kernels = ["gpu/k.hip"]
targets = ["gfx1201"]
"#;

/// Files that the model changes, each with the text around a number.
const FILES: [(&str, &str, &str); 7] = [
    ("text/a.txt", "a", "\n"),
    ("text/b.txt", "b", "\n"),
    ("overlay/up/src/c.txt", "c", "\n"),
    ("x/src/one.rs", "pub const N: u32 = ", ";\n"),
    ("x/src/two.rs", "pub const N: u32 = ", ";\n"),
    ("data/outside", "data", "\n"),
    ("common/v.h", "#define V ", "\n"),
];

const STEPS: [&str; 10] = [
    "an edit",
    "restored times",
    "a swap by renaming",
    "a rename",
    "deletions",
    "a new tool",
    "a kill",
    "a stop",
    "edits during a build",
    "an ignored file",
];

struct Model {
    sandbox: Sandbox,
    random: fastrand::Rng,
    /// Each version that a file has had, kept with its time.
    backups: Vec<(&'static str, String)>,
}

impl Model {
    fn new(seed: u64) -> Self {
        let sandbox = Sandbox::with_stack();
        sandbox.declare(MANIFEST);
        let pause = format!("[ ! -e ~/pause ] || {{ rm ~/pause; touch ~/paused; {}; }}", wait_for("~/go"));
        let make = r#"mkdir -p "$2"; for f in "$1"/*.txt; do o=$2/${f##*/}.o
            [ "$o" -nt "$f" ] || cat "$f" > "$o"; cat "$o"; done"#;
        let tool = r#"[ "$1" != text ] || { [ -e "$2/tool" ] || tool > "$2/tool"; cat "$2/tool"; }"#;
        sandbox.write("p/make.sh", format!("{{ {make}; {tool}; }} > \"$3\"; {pause}"));
        sandbox.write(
            "p/Cargo.toml",
            "[workspace]\nresolver = '3'\nmembers = ['x']\n[profile.dev]\ndebug = false\nincremental = false",
        );
        sandbox.write("p/x/Cargo.toml", "[package]\nname = 'x'\nedition = '2024'");
        sandbox.write(
            "p/x/src/lib.rs",
            "pub mod one; pub mod two; pub static D: &str = include_str!(\"../../data/outside\");",
        );
        let kernel = "#include \"../common/v.h\"\nextern \"C\" __attribute__((global)) void k(int *p) { *p = V + T; }";
        sandbox.write("p/gpu/k.hip", kernel);
        sandbox.write_program("home/bin/tool", "cat ~/version");
        sandbox.write_program("home/bin/compiler", "[ $1 = --version ] && exec tool; exec clang-22 -DT=$(tool) \"$@\"");
        sandbox.write("home/version", "1\n");
        let mut model = Self { sandbox, random: fastrand::Rng::with_seed(seed), backups: Vec::new() };
        (0..FILES.len()).for_each(|index| model.edit(index));
        model.sandbox.sh("p", "cargo generate-lockfile -q --offline");
        model
    }

    fn path(&self) -> String {
        format!("{}:{}", self.sandbox.path("home/bin").display(), std::env::var("PATH").unwrap())
    }

    fn forge(&self, folder: &str, cache: &str, command: &str) -> Run {
        let mut forge = self.sandbox.command(FORGE, folder);
        Run::of(
            forge
                .env("PATH", self.path())
                .env("D4R_FORGE_CACHE", self.sandbox.path(cache))
                .args([command, "--offline"]),
        )
    }

    fn edit(&mut self, index: usize) {
        let ((file, before, after), backup) = (FILES[index], format!("backup{}", self.backups.len()));
        self.sandbox.write(&format!("p/{file}"), format!("{before}{}{after}", self.random.u16(..)));
        self.sandbox.sh(".", &format!("cp -p p/{file} {backup}"));
        self.backups.push((file, backup));
    }

    /// Starts a build that has work to do, and does `meanwhile` in the middle of a command.
    fn build_while(&mut self, meanwhile: &str) {
        self.edit(0);
        let build = format!("PATH='{}' '{FORGE}' -C p build --offline 2>/dev/null & forge=$!", self.path());
        let paused = wait_for("home/paused");
        let script =
            format!("rm -f home/go home/paused; touch home/pause; {build}; {paused}; {meanwhile}; touch home/go");
        self.sandbox.sh(".", &format!("{script}; wait $forge || true"));
    }

    /// Takes the step that [`STEPS`] has at `kind`.
    fn act(&mut self, kind: usize) {
        let sh = |model: &Self, script: &str| drop(model.sandbox.sh(".", script));
        match kind {
            0 => {
                let any = self.random.usize(..FILES.len());
                self.edit(any);
            }
            1 => {
                // Each file gets a new version, is built, and gets an earlier one back with its old time.
                (0..FILES.len()).for_each(|index| self.edit(index));
                self.forge("p", "cache", "build").ok();
                for (file, ..) in FILES {
                    let earlier: Vec<&String> = self.backups.iter().filter(|it| it.0 == file).map(|it| &it.1).collect();
                    let backup = earlier[self.random.usize(..earlier.len() - 1)];
                    sh(self, &format!("cp -p {backup} p/{file}"));
                }
            }
            2 => sh(self, "cd p/x/src; mv one.rs t; mv two.rs one.rs; mv t two.rs"),
            3 => sh(self, "cd p/text; mv b.txt z.txt || echo new > b.txt"),
            4 => sh(self, "rm -f p/text/z.txt p/text/b.txt p/overlay/up/src/c.txt"),
            5 => self.sandbox.write("home/version", format!("{}\n", self.random.u16(..))),
            6 => self.build_while("kill -KILL $forge"),
            7 => self.build_while("kill -TERM $forge"),
            8 => self.build_while("echo during >> p/text/a.txt; echo added > p/text/y.txt"),
            _ => sh(self, &format!("echo stray > {TREE}/src/b.txt.o")),
        }
    }

    /// The dist of a fresh clone, with this cache.
    fn clone_with(&self, cache: &str) -> BTreeMap<String, String> {
        self.sandbox.sh(".", "rm -rf q empty; mkdir q; tar c -C p --exclude ./build --exclude ./dist . | tar x -C q");
        self.forge("q", cache, "build").ok();
        self.hashes("q")
    }

    fn hashes(&self, project: &str) -> BTreeMap<String, String> {
        let folder = format!("{project}/dist/all");
        let mut files = self.sandbox.files(&folder);
        files.iter_mut().for_each(|(path, text)| *text = self.sandbox.sha256(&format!("{folder}/{path}")).to_string());
        files
    }

    fn check(&mut self, history: &str) {
        let mut clean = self.clone_with("empty");
        let run = self.forge("p", "cache", "build").ok();
        let mut built = self.hashes("p");
        let has_noticed =
            self.forge("p", "cache", "status").out.lines().any(|it| it.contains("careless") && it.contains("earlier"));
        assert!(built["careless"] == clean["careless"] || has_noticed, "after {history}\n{}", run.err);
        if self.random.bool() {
            assert_eq!(self.clone_with("cache"), clean, "a second clone, after {history}");
        }
        let documents = ["dist.json", "SHA256SUMS", "sbom.cdx.json", "THIRD-PARTY-LICENSES.txt"];
        clean.retain(|path, _| !documents.contains(&&path[..]));
        built.retain(|path, _| clean.contains_key(path));
        built.insert("careless".into(), clean["careless"].clone());
        assert_eq!(built, clean, "`build`, after {history}\n{}", run.err);
        if self.random.bool() {
            let run = self.forge("p", "cache", "dist").ok();
            let mut released = self.hashes("p");
            released.retain(|path, _| !documents.contains(&&path[..]));
            assert_eq!(released, clean, "`dist`, after {history}\n{}", run.err);
        }
    }
}

fn run(seed: u64, steps: usize) {
    let (mut model, mut history) = (Model::new(seed), format!("seed {seed}"));
    model.forge("p", "cache", "build").ok();
    let mut kinds: Vec<usize> = (0..STEPS.len()).collect();
    model.random.shuffle(&mut kinds);
    for kind in kinds.into_iter().take(steps) {
        model.act(kind);
        history += &format!(", {}", STEPS[kind]);
        model.check(&history);
    }
}

#[test]
fn every_dist_equals_that_of_a_clean_build() {
    match std::env::var("D4R_FORGE_SEED") {
        Ok(seed) => run(seed.parse().unwrap(), STEPS.len()),
        Err(_) if is_thorough() => (1..=4).for_each(|seed| run(seed, STEPS.len())),
        Err(_) => run(1, 2),
    }
}
