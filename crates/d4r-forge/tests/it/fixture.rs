//! A project, an upstream repository, a cache and a home folder, in one temporary folder.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use bstr::ByteSlice;
use d4r_forge::digest::Sha256;

pub const FORGE: &str = env!("CARGO_BIN_EXE_d4r-forge");
pub const HEADER: &str = "format = 1\n[project]\nname = \"demo\"\nversion = \"1.0\"\n";

/// What a command did.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self::from(command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; run scripts/test")))
    }

    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Standard error holds each of `parts`.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        parts.iter().for_each(|part| assert!(self.err.contains(part), "no {part:?} in:\n{}", self.err));
        self
    }

    /// Standard output holds each of `parts`, with runs of spaces taken as one.
    #[track_caller]
    pub fn prints(self, parts: &[&str]) -> Self {
        let squeezed = self.out.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        parts.iter().for_each(|part| assert!(squeezed.contains(part), "no {part:?} in:\n{}", self.out));
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error} in:\n{}{}", self.out, self.err))
    }
}

/// Paths are relative to the temporary folder. The project is `p`, and the usual upstream is `up`.
pub struct Sandbox(tempfile::TempDir);

/// The prepared tree of the source `up`.
pub const TREE: &str = "p/build/src/up";

impl Sandbox {
    pub fn new() -> Self {
        Self::below(std::env::temp_dir()).unwrap()
    }

    /// One that waits for no disk, where the system has such a folder. It may be small, and forbid running programs.
    pub fn in_memory() -> Self {
        Self::below("/dev/shm".into()).unwrap_or_else(|_| Self::new())
    }

    fn below(parent: PathBuf) -> std::io::Result<Self> {
        let sandbox = Self(tempfile::Builder::new().prefix("forge test ").tempdir_in(parent)?);
        ["p", "home"].iter().try_for_each(|folder| fs::create_dir(sandbox.path(folder))).map(|()| sandbox)
    }

    pub fn with_stack() -> Self {
        Self::new().stacked()
    }

    /// With an upstream that has `a.txt` and `b.txt`, pinned, and a patch for each.
    pub fn stacked(self) -> Self {
        self.commit("up", &[("old.txt", "history\n")]);
        let files = [("a.txt", &lines("a")[..]), ("src/b.txt", &lines("b")), (".gitignore", "*.o\n")];
        self.pin(&self.commit("up", &files), "");
        self.write("p/patches/up/0001-a.patch", edit("a.txt", "a", 5, "five"));
        self.write("p/patches/up/0002-b.patch", edit("src/b.txt", "b", 9, "nine"));
        self
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_program(&self, path: &str, script: &str) {
        // A file that this process has open for writing while another test forks cannot be run for a moment.
        self.write(&format!("{path}.text"), format!("#!/bin/sh\n{script}\n"));
        self.sh(".", &format!("install -m 755 '{path}.text' '{path}' && rm '{path}.text'"));
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn remove(&self, path: &str) {
        d4r_forge::disk::remove(&self.path(path)).unwrap();
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn sha256(&self, path: &str) -> Sha256 {
        Sha256::of_file(&self.path(path)).unwrap()
    }

    /// Writes the project's manifest; `body` follows `[project]`.
    pub fn manifest(&self, body: &str) {
        self.write("p/manifest.toml", format!("{HEADER}{body}"));
    }

    /// A manifest whose source `up` is at this commit; `rest` follows its `rev`.
    pub fn pin(&self, rev: &str, rest: &str) {
        self.manifest(&format!("[source.up]\ngit = \"../up\"\nrev = \"{rev}\"\n{rest}"));
    }

    /// Adds to the end of the manifest.
    pub fn declare(&self, more: &str) {
        self.write("p/manifest.toml", format!("{}\n{more}\n", self.read("p/manifest.toml")));
    }

    /// A program in `folder`, cut off from the user's settings, cache and proxies.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, folder: &str) -> Command {
        let mut command = Command::new(program);
        let real_home = std::env::home_dir().unwrap();
        let real = |name, folder| std::env::var_os(name).unwrap_or(real_home.join(folder).into());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(self.path(folder));
        command.env("CARGO_HOME", real("CARGO_HOME", ".cargo")).env("RUSTUP_HOME", real("RUSTUP_HOME", ".rustup"));
        command.env("HOME", self.path("home")).env("D4R_FORGE_CACHE", self.path("cache"));
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// Runs the forge in the project; `arguments` are split at spaces.
    pub fn forge(&self, arguments: &str) -> Run {
        self.forge_with(&[], arguments)
    }

    pub fn forge_with(&self, environment: &[(&str, &str)], arguments: &str) -> Run {
        Run::of(self.command(FORGE, "p").envs(environment.iter().copied()).args(arguments.split_whitespace()))
    }

    /// Starts the forge, and has the test's `meanwhile` run once the file `signal` has appeared. That gets the forge's
    /// process id, and `home/go` appears after it.
    pub fn forge_while(&self, arguments: &str, signal: &str, meanwhile: impl FnOnce(u32)) -> Run {
        self.sh(".", &format!("rm -f home/go {signal}"));
        let mut command = self.command(FORGE, "p");
        let child = command.args(arguments.split_whitespace()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let child = child.unwrap();
        self.sh(".", &wait_for(signal));
        meanwhile(child.id());
        self.write("home/go", "");
        Run::from(child.wait_with_output().unwrap())
    }

    /// Whether some file of the project or its `build/` holds `text`.
    pub fn still_holds(&self, text: &str) -> bool {
        let files = d4r_forge::disk::files_below(&self.path("p")).unwrap();
        files.iter().any(|file| !file.is_symlink() && fs::read(file).is_ok_and(|bytes| bytes.contains_str(text)))
    }

    /// Runs a script that must succeed, as a git user with a name, and gives its trimmed output.
    #[track_caller]
    pub fn sh(&self, folder: &str, script: &str) -> String {
        let mut command = self.command("sh", folder);
        for role in ["AUTHOR", "COMMITTER"] {
            let settings = [("NAME", "Tester"), ("EMAIL", "tester@example.org"), ("DATE", "1700000000 +0100")];
            command.envs(settings.map(|(key, value)| (format!("GIT_{role}_{key}"), value)));
        }
        Run::of(command.args(["-ec", script])).ok().out.trim().to_owned()
    }

    /// Commits these files, and whatever else has changed, in a repository that is created if need be.
    pub fn commit(&self, repository: &str, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, content)| self.write(&format!("{repository}/{path}"), content));
        let subject = format!("Change {}", files.first().map_or("files", |(path, _)| path));
        let init = "[ -d .git ] || git init -qb main";
        self.sh(repository, &format!("{init}; git add -Af; git commit -qm '{subject}'; git rev-parse HEAD"))
    }

    /// Each file below `folder`, `.git` aside: its content, after `x ` if it is executable or `-> ` if it is a link.
    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        let root = self.path(folder);
        let describe = |file: &Path| match file.read_link() {
            Ok(target) => format!("-> {}", target.display()),
            Err(_) => {
                let mark = if file.metadata().unwrap().permissions().mode() & 0o100 == 0 { "" } else { "x " };
                format!("{mark}{}", String::from_utf8_lossy(&fs::read(file).unwrap()))
            }
        };
        let files = d4r_forge::disk::files_below(&root).unwrap().into_iter();
        let named = files.map(|file| (file.strip_prefix(&root).unwrap().display().to_string(), file));
        let kept = named.filter(|(name, _)| !name.split('/').any(|part| part == ".git"));
        kept.map(|(name, file)| (name, describe(&file))).collect()
    }

    /// Git finds the prepared tree sound, and nothing changed in it.
    #[track_caller]
    pub fn assert_clean(&self, tree: &str) {
        assert_eq!(self.sh(tree, "git fsck --strict --no-dangling 2>&1; git status --porcelain"), "");
    }
}

/// Whether the seeded and the exhaustive tests run in full, as in CI, and not only a sample of their cases.
pub fn is_thorough() -> bool {
    std::env::var_os("D4R_FORGE_THOROUGH").is_some()
}

/// A line of shell that waits for a file to appear, for at most a minute.
pub fn wait_for(file: &str) -> String {
    format!("for i in $(seq 3000); do [ -e {file} ] && break; sleep 0.02; done; ls {file} >/dev/null")
}

/// Twenty numbered lines: `a1` to `a20`.
pub fn lines(stem: &str) -> String {
    (1..=20).map(|n| format!("{stem}{n}\n")).collect()
}

/// A plain patch that replaces one of [`lines`], with a line of context on each side.
pub fn edit(path: &str, stem: &str, line: usize, new: &str) -> String {
    let (before, after) = (line - 1, line + 1);
    let hunk = format!("@@ -{before},3 +{before},3 @@\n {stem}{before}\n-{stem}{line}\n+{new}\n {stem}{after}\n");
    format!("--- a/{path}\n+++ b/{path}\n{hunk}")
}

/// A patch that creates a file of one line.
pub fn create(path: &str, line: &str) -> String {
    format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{line}\n")
}
