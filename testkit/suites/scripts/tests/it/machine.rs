//! A make-believe machine: a copy of the scripts, an empty home, and a PATH of stand-in commands that record calls.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use d4r_harness::{output_of, repository};

/// The real programs that the scripts may assume, because Debian marks them essential.
const ESSENTIAL: &str = "bash cat cp cut dirname env flock grep head ln mkdir mktemp mv nice realpath rm sed sort tail \
                         tee timeout touch true";

pub struct Machine {
    folder: tempfile::TempDir,
}

pub struct Outcome {
    pub status: i32,
    /// Standard error, which also has a line `+ NAME ARGUMENTS` for each recorded call, in order.
    pub text: String,
}

impl Outcome {
    pub fn count(&self, text: &str) -> usize {
        self.text.matches(text).count()
    }

    #[track_caller]
    pub fn assert(&self, status: i32, in_order: &[&str]) -> &Self {
        assert_eq!(self.status, status, "{}", self.text);
        let mut rest = self.text.as_str();
        for text in in_order {
            rest = rest.split_once(text).unwrap_or_else(|| panic!("no {text:?} at its place in:\n{}", self.text)).1;
        }
        self
    }

    #[track_caller]
    pub fn assert_lacks(&self, texts: &[&str]) -> &Self {
        texts.iter().for_each(|text| assert!(!self.text.contains(text), "{text:?} is in:\n{}", self.text));
        self
    }
}

fn real(program: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap();
    env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.exists()).unwrap()
}

impl Machine {
    /// A fresh Debian, as root, whose apt installs by linking files from `available/` into the PATH.
    pub fn fresh() -> Self {
        let machine = Self { folder: tempfile::Builder::new().prefix("my hôme ").tempdir().unwrap() };
        for folder in ["bin", "available", "project/target/release", "project/target/debug", "sysroot/lib/rustlib"] {
            fs::create_dir_all(machine.path(folder)).unwrap();
        }
        let sources = ["scripts", ".ci", "Cargo.toml"].map(|name| repository().join(name));
        output_of(Command::new("cp").arg("-r").args(sources).arg(machine.path("project")));
        for program in ESSENTIAL.split(' ') {
            symlink(real(program), machine.path("bin").join(program)).unwrap();
        }
        for profile in ["release", "debug"] {
            machine.script(&format!("project/target/{profile}/d4r-forge"), "echo \"+ d4r-forge $*\" >&2");
        }
        machine.script("project/testkit/suites/stock/Cargo.toml", "[target.'cfg(windows)'.dev-dependencies]");
        for suite in ["checks", "overlays"] {
            machine.script(&format!("project/testkit/suites/{suite}/Cargo.toml"), "[dev-dependencies]");
        }
        machine.script("bin/id", "echo 0");
        machine.script("bin/ldconfig", "cat ~/libraries 2>/dev/null");
        machine.script("bin/apt-get", include_str!("apt-get.sh"));
        machine.script("available/cargo", include_str!("cargo.sh"));
        machine.script("available/rustc", include_str!("rustc.sh"));
        machine
    }

    /// The same with rustup, whose `target add` runs `target_add`.
    pub fn with_rustup(target_add: &str) -> Self {
        let machine = Self::fresh();
        for program in ["cargo", "rustc"] {
            symlink(machine.path("available").join(program), machine.path("bin").join(program)).unwrap();
        }
        machine.recorded("rustup", target_add);
        machine
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(path)
    }

    /// A child writes the file: one that this process had open could be inherited by a parallel test's child, and
    /// would then be too busy to run.
    pub fn script(&self, path: &str, body: &str) {
        let write = r#"mkdir -p "${1%/*}" && rm -f "$1" && printf '#!/bin/bash\n%s\n' "$2" >"$1" && chmod +x "$1""#;
        output_of(Command::new("bash").args(["-c", write, "-"]).arg(self.path(path)).arg(body));
    }

    pub fn recorded(&self, program: &str, body: &str) {
        self.script(&format!("bin/{program}"), &format!("echo \"+ {program} $*\" >&2\n{body}"));
    }

    pub fn use_real(&self, program: &str) {
        let link = self.path("bin").join(program);
        let _ = fs::remove_file(&link);
        symlink(real(program), link).unwrap();
    }

    /// Runs a command line in the project's folder.
    pub fn run(&self, line: &str) -> Outcome {
        let mut bash = Command::new(self.path("bin/bash"));
        bash.args(["-euo", "pipefail", "-c", line]).current_dir(self.path("project")).stdin(Stdio::null());
        let output = bash.env_clear().env("HOME", self.path("")).env("PATH", self.path("bin")).output().unwrap();
        Outcome { status: output.status.code().unwrap_or(-1), text: String::from_utf8_lossy(&output.stderr).into() }
    }
}
