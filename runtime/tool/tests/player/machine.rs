//! A player's machine made of stand-ins, on which `d4r` runs: this build on Linux, the dist's own under Wine.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use d4r_harness::{dist, hip_runtime_in, standin};
use serde_json::Value;
use tempfile::TempDir;

/// The player's name, which is also that of the folder that holds everything.
pub const USER: &str = "Zoë Quill";

pub struct Machine {
    folder: TempDir,
    variables: BTreeMap<OsString, OsString>,
}

impl Machine {
    /// With the dist alone: no HIP, no ZLUDA.
    pub fn bare() -> Self {
        let machine = Self { folder: tempfile::tempdir().unwrap(), variables: BTreeMap::new() };
        let home = machine.path("");
        fs::create_dir(&home).unwrap();
        // Vulkan runs on lavapipe even where there is a GPU.
        let machine = if cfg!(unix) {
            machine.env("VK_ICD_FILENAMES", "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json")
        } else {
            machine
        };
        // The remembered parts and the stores' records are the machine's own.
        let folders = [
            ("HOME", ""),
            ("USERPROFILE", ""),
            ("XDG_DATA_HOME", "data"),
            ("LOCALAPPDATA", "data"),
            ("ProgramData", "shared"),
            ("ProgramFiles(x86)", "programs"),
        ];
        let machine = folders.into_iter().fold(machine, |machine, (name, folder)| machine.env(name, home.join(folder)));
        machine.env("USER", USER).env("USERNAME", USER)
    }

    /// With the stand-in HIP in `hip/`, and one device for each comma-separated arch name.
    pub fn with_hip(devices: &str) -> Self {
        let machine = Self::bare();
        let root = machine.path("hip");
        machine.put(&standin("standin_hip"), &hip_runtime_in(&root));
        machine.env("D4R_HIP_ROOT", root).env("STANDIN_HIP_DEVICES", devices)
    }

    /// Adds our CUDA layer over the stand-in ZLUDA, whose translations are the code objects in `translated/`.
    pub fn with_zluda(self) -> Self {
        let translated = self.path("translated");
        self.put(&dist("kernels/gfx1201/probe.hsaco"), &translated.join("probe_pattern.hsaco"));
        let machine = self.env("D4R_CUDA_BACKEND", standin("standin_zluda")).env("STANDIN_ZLUDA_KERNELS", translated);
        if cfg!(windows) { machine } else { machine.env("D4R_NVCUDA_DLL", standin("nvcuda")) }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.into(), value.as_ref().into());
        self
    }

    /// A path in the player's folder, which is where the command starts.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(USER).join(name)
    }

    /// Copies a built file. A hard link would change the original's status time, and so make the dist stale.
    pub fn put(&self, from: &Path, to: &Path) {
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::copy(from, to).unwrap();
    }

    /// Adds stand-ins for NVIDIA's files in `nvidia/`, and makes the last device Wine's adapter.
    #[cfg(windows)]
    pub fn with_dlss(self) -> Self {
        self.put(&standin("standin_ngx"), &self.path("nvidia/_nvngx.dll"));
        self.write("nvidia/nvngx_dlss.dll", dlss([310, 7, 0, 0]));
        self.env("STANDIN_HIP_D3D12", "1")
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        let _ = fs::remove_file(self.path(name));
        fs::write(self.path(name), bytes).unwrap();
    }

    /// A dist in the player's folder, with those files of the real one whose paths hold one of the texts.
    pub fn dist_with(&self, name: &str, texts: &[&str]) {
        let sums = fs::read_to_string(dist("SHA256SUMS")).unwrap();
        let lines: Vec<_> = sums.lines().filter(|line| texts.iter().any(|text| line[66..].contains(text))).collect();
        lines
            .iter()
            .for_each(|line| self.write(&format!("{name}/{}", &line[66..]), fs::read(dist(&line[66..])).unwrap()));
        self.write(&format!("{name}/SHA256SUMS"), lines.join("\n"));
    }

    /// `d4r`, with none of the developer's settings.
    pub fn command(&self) -> Command {
        let mut command =
            Command::new(if cfg!(windows) { dist("bin/d4r.exe") } else { env!("CARGO_BIN_EXE_d4r").into() });
        for (name, _) in env::vars_os() {
            if ["D4R_", "HIP_", "HSA_", "STANDIN_", "ROCM_"]
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command.envs(&self.variables).current_dir(self.path(""));
        command
    }

    pub fn finish(&self, command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let summary = fs::read(self.path("out/summary.json")).ok().and_then(|text| serde_json::from_slice(&text).ok());
        Run {
            status: output.status.code().unwrap_or(-1),
            out,
            err,
            summary: summary.unwrap_or_default(),
            folder: self.path("out"),
        }
    }

    /// Runs `d4r doctor --out out LINE`, on `dist/runtime` unless the line names another.
    pub fn doctor(&self, line: &str) -> Run {
        let mut command = self.command();
        command.args(["doctor", "--out", "out"]).args(line.split_whitespace());
        if cfg!(unix) && !line.contains("--dist") {
            command.arg("--dist").arg(dist(""));
        }
        self.finish(&mut command)
    }
}

/// A small DLL, with this text after it.
pub fn dll(text: &str) -> Vec<u8> {
    [fs::read(dist("bin/nvapi64.dll")).unwrap(), text.into()].concat()
}

pub fn dlss(version: [u16; 4]) -> Vec<u8> {
    standin_ngx::library::dlss(&dll(""), version)
}

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
    pub summary: Value,
    folder: PathBuf,
}

impl Run {
    /// Asserts the exit status, and that the output or the errors hold each text, however its lines were broken.
    #[track_caller]
    pub fn gives(&self, status: i32, texts: &[&str]) -> &Self {
        let all = format!("{}{}", self.out, self.err);
        let words = all.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            self.status == status && texts.iter().all(|text| words.contains(text)),
            "status {}:\n{all}",
            self.status
        );
        self
    }

    /// Asserts a gate's status, and that its object in the summary holds each text. Gives that object.
    #[track_caller]
    pub fn gate(&self, name: &str, status: &str, texts: &[&str]) -> &Value {
        let gate = self.summary["gates"].as_array().into_iter().flatten().find(|gate| gate["name"] == name);
        let gate = gate.unwrap_or_else(|| panic!("no gate {name}:\n{}{}", self.out, self.err));
        let holds = |text: &&str| gate.to_string().contains(text);
        assert!(gate["status"] == status && texts.iter().all(holds), "{gate:#}\n{}", self.log(name));
        gate
    }

    /// The gate's own folder, as the user keeps it.
    pub fn folder(&self, gate: &str) -> PathBuf {
        self.folder.join(self.summary["run"].as_str().unwrap()).join(gate)
    }

    /// What the gate's process printed.
    pub fn log(&self, gate: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.folder(gate).join("output.log")).unwrap_or_default()).into()
    }

    /// Each file of the ZIP, by its path there, such as `hip/output.log`.
    pub fn zip(&self) -> BTreeMap<String, Vec<u8>> {
        let path = self.folder.join(format!("{}.zip", self.summary["run"].as_str().unwrap()));
        let mut archive = zip::ZipArchive::new(fs::File::open(path).unwrap()).unwrap();
        let count = archive.len();
        let entry = |index| {
            let (mut file, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
            file.read_to_end(&mut bytes).unwrap();
            (String::from_utf8(file.name_raw().into()).unwrap(), bytes)
        };
        (0..count).map(entry).collect()
    }
}
