//! A folder to run the forge and git in, away from the user's settings.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// What a command took.
pub struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
    pub succeeded: bool,
}

/// The forge's project is `p`, and git's repository `g`.
pub struct Bench(tempfile::TempDir);

impl Bench {
    pub fn new() -> Result<Self> {
        let bench = Self(tempfile::tempdir()?);
        ["p", "g"].iter().try_for_each(|name| std::fs::create_dir(bench.path(name)))?;
        bench.sh("git init -q -b main").map(|_| bench)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<Path>, folder: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.path(folder)).env("D4R_FORGE_CACHE", self.path("cache"));
        command.env("GIT_CONFIG_GLOBAL", self.path("none")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.envs([("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "gc.auto"), ("GIT_CONFIG_VALUE_0", "0")]);
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Bench").env(format!("GIT_{role}_EMAIL"), "bench@example.org");
        }
        command
    }

    /// Runs a script in git's repository, and gives what it prints.
    pub fn sh(&self, script: &str) -> Result<String> {
        let output = self.command("sh", "g").args(["-ec", script]).output()?;
        ensure!(output.status.success(), "`{script}` failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    }

    /// Times the forge; that of `$D4R_FORGE`, if it is set.
    pub fn forge(&self, arguments: &[&str]) -> Result<Cost> {
        let forge = std::env::var("D4R_FORGE").unwrap_or(env!("CARGO_BIN_EXE_d4r-forge").to_owned());
        self.time("p", &[&[forge.as_str()], arguments].concat())
    }

    /// Times a command in git's repository.
    pub fn git(&self, script: &str) -> Result<Cost> {
        self.time("g", &["sh", "-ec", script])
    }

    fn time(&self, folder: &str, words: &[&str]) -> Result<Cost> {
        let (mut command, started) = (self.command("time", folder), Instant::now());
        command.args(["-q", "-f", "%M", "-o", "../peak"]).args(words).stdout(Stdio::null()).stderr(Stdio::null());
        let succeeded = command.status().context("cannot run GNU time")?.success();
        let seconds = started.elapsed().as_secs_f64();
        let megabytes = std::fs::read_to_string(self.path("peak"))?.trim().parse::<f64>()? * 1024.0 / 1e6;
        Ok(Cost { seconds, megabytes, succeeded })
    }
}
