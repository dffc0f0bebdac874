//! A scratch folder with test kernels, vector sets and the stand-in HIP, in which `d4r` runs.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use d4r_harness::{hip_runtime_in, output_of, repository, standin};
use d4r_model::{Buffers, Case, Layer, Network, Role, Shape};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const DEVICES: [&str; 2] = ["sim", "gpu"];

pub fn dec5() -> Layer {
    Network::K.layer("dec5").unwrap()
}

pub fn tube() -> Layer {
    Network::M.layer("enc3_tube").unwrap()
}

pub fn case(layer: Layer, shape: Shape) -> Case {
    Case::new(layer, shape, layer.network().profiles()[0], 42).unwrap()
}

/// What `copy_layer.hip` gives.
pub fn copied(case: &Case) -> Buffers {
    [(Role::Output, case.inputs().remove(&Role::Input).unwrap())].into()
}

pub struct Fixture(TempDir);

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    /// Asserts the exit status, and that the output or the errors hold each text.
    #[track_caller]
    pub fn gives(&self, status: i32, texts: &[&str]) -> &Self {
        let all = format!("{}{}", self.out, self.err);
        assert!(self.status == status && texts.iter().all(|text| all.contains(text)), "status {}:\n{all}", self.status);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}:\n{}{}", self.out, self.err))
    }
}

impl Fixture {
    pub fn new() -> Self {
        let fixture = Self(tempfile::Builder::new().prefix("d4r tést ").tempdir().unwrap());
        for folder in ["kernels", "set", "hip/lib"] {
            fs::create_dir_all(fixture.path(folder)).unwrap();
        }
        std::os::unix::fs::symlink(standin("standin_hip"), hip_runtime_in(&fixture.path("hip"))).unwrap();
        fixture
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn code_object(&self, layer: Layer) -> PathBuf {
        self.path(&format!("kernels/{}.hsaco", layer.entry()))
    }

    /// Compiles `copy_layer.hip` as the layer's kernel for gfx1201, with these macros.
    pub fn kernel(&self, layer: Layer, macros: &[&str]) -> &Self {
        self.kernel_for("gfx1201", layer, macros)
    }

    pub fn kernel_for(&self, target: &str, layer: Layer, macros: &[&str]) -> &Self {
        let flags = "-x hip --offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib \
                     -fuse-cuid=none -mcode-object-version=5 -std=c++17 -O3 -Ikernels/common \
                     testkit/standins/hip/kernels/copy_layer.hip";
        let mut command = Command::new("clang-22");
        command.current_dir(repository()).args(flags.split_whitespace()).arg(format!("-DNAME={}", layer.entry()));
        command.arg(format!("--offload-arch={target}")).args((layer.network() == Network::M).then_some("-DTUBE"));
        output_of(command.args(macros.iter().map(|text| format!("-D{text}"))).arg("-o").arg(self.code_object(layer)));
        self
    }

    /// Writes `set/` with these cases of one network, and whatever `result` gives as their results.
    pub fn set(&self, cases: &[Case], result: impl Fn(&Case) -> Buffers) -> &Self {
        let record = |bytes: &[u8]| json!({"bytes": bytes.len(), "sha256": hex::encode(Sha256::digest(bytes))});
        let is_k = cases[0].layer().network() == Network::K;
        let entries = cases.iter().map(|case| {
            let Shape { width, height, sx, sy } = case.shape();
            let parameters = json!({"W": width, "H": height, "sx": sx, "sy": sy});
            let mut entry = if is_k { json!({"params": parameters}) } else { parameters };
            entry["seed"] = if is_k { case.seed().into() } else { format!("{:#x}", case.seed()).into() };
            entry[if is_k { "kernel" } else { "entry" }] = case.layer().entry().into();
            entry["name"] = case.to_string().into();
            entry["layer"] = case.layer().name().into();
            entry["profile"] = case.profile().name().into();
            for (role, bytes) in case.inputs() {
                entry["inputs"][role.name()] = record(&bytes);
            }
            for (role, bytes) in result(case) {
                entry["outputs"][role.name()] = record(&bytes);
                entry["outputs"][role.name()]["file"] = format!("{case}.{role}").into();
                fs::write(self.path(&format!("set/{case}.{role}")), bytes).unwrap();
            }
            entry
        });
        let format = if is_k { json!("k-vectors-1") } else { json!(1) };
        let index = json!({"format": format, "cases": entries.collect::<Vec<_>>()});
        fs::write(self.path("set/index.json"), index.to_string()).unwrap();
        self
    }

    pub fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.path(name)).unwrap();
        change(&mut bytes);
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn run(&self, line: &str) -> Run {
        self.run_with(line, &[])
    }

    /// The card is the second device, behind a processor's built-in graphics.
    pub fn run_with(&self, line: &str, variables: &[(&str, &str)]) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_d4r"));
        command.env_clear().env("D4R_HIP_ROOT", self.path("hip")).env("STANDIN_HIP_DEVICES", "gfx1036,gfx1201");
        command.envs(variables.iter().copied()).arg("-C").arg(self.0.path()).args(line.split_whitespace());
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: output.status.code().expect("d4r was not killed"), out, err }
    }
}
