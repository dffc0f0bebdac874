//! Runs a test's body in a fresh process, for code with process-wide state: loaded libraries and the environment.
//!
//! The test binary starts itself again with only the current test selected. The child reaches the same
//! [`Process::run`] and calls the body there, so a test may have only one such call.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::{dist, hip_runtime_in, standin};

/// Holds the child's scratch folder, and so marks a process as the child.
const CHILD: &str = "HARNESS_CHILD";
const FINISHED: &str = "harness: the body ran to its end";

/// The developer's own settings must not reach a test.
const HIDDEN_PREFIXES: [&str; 4] = ["D4R_", "HIP_", "HSA_", "STANDIN_"];

pub(crate) fn test_binary() -> PathBuf {
    env::current_exe().expect("a test knows its own binary")
}

/// A child process that is being described.
pub struct Process {
    /// Only the parent owns the folder.
    owner: Option<TempDir>,
    folder: PathBuf,
    launcher: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
}

impl Process {
    /// A process with none of d4r's or HIP's settings.
    #[expect(clippy::new_without_default, reason = "it creates a folder")]
    pub fn new() -> Self {
        let (owner, folder) = match env::var_os(CHILD) {
            Some(folder) => (None, folder.into()),
            None => {
                // Players' folders have spaces and accents.
                let owner = tempfile::Builder::new().prefix("d4r tést ").tempdir().expect("a temporary folder");
                let folder = owner.path().into();
                (Some(owner), folder)
            }
        };
        Self { owner, folder, launcher: Vec::new(), variables: Vec::new() }
    }

    /// A process whose `D4R_HIP_ROOT` holds the stand-in HIP, with one device for each comma-separated arch name.
    pub fn with_hip(devices: &str) -> Self {
        let process = Self::new();
        let root = process.folder.join("hip");
        process.copy(&standin("standin_hip"), &hip_runtime_in(&root));
        process.env("D4R_HIP_ROOT", root).env("STANDIN_HIP_DEVICES", devices)
    }

    /// A scratch folder that is the same in the parent and the child.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Copies a file before the child starts, creating folders as needed.
    pub fn copy(&self, from: &Path, to: &Path) {
        if self.owner.is_some() {
            fs::create_dir_all(to.parent().expect("a file has a folder")).expect("the scratch folder is writable");
            fs::copy(from, to).expect("the scratch folder is writable");
        }
    }

    /// Sets a variable in the child.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Starts the child through another program.
    pub fn launcher(mut self, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.launcher = arguments.into_iter().map(Into::into).collect();
        self
    }

    /// Runs `body` in the child, and fails unless it ran to its end and the child then exited cleanly.
    pub fn run(self, body: impl FnOnce()) {
        if self.owner.is_none() {
            body();
            println!("{FINISHED}");
            return;
        }
        let mut line = self.launcher;
        line.push(test_binary().into());
        let mut command = Command::new(&line[0]);
        let test = thread::current();
        command.args(&line[1..]).args(["--exact", "--nocapture", test.name().expect("a test's thread has its name")]);
        for (name, _) in env::vars_os() {
            if name != "D4R_TOOLS" && HIDDEN_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        // The child lacks the settings by which the forge finds its cache.
        command.env(dist::STATES, dist::states());
        let output = command.envs(self.variables).env(CHILD, &self.folder).output().expect("the test binary starts");
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success() && stdout.contains(FINISHED), "{}:\n{stdout}{stderr}", output.status);
    }
}
