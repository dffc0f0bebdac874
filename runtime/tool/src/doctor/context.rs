//! What a gate is given, and how it reports. Each report is written at once, so it outlives a crash.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use d4r_hip::{Device, Runtime};
use serde_json::Value;

use super::journal::{Entry, Journal};
use super::{Kind, Options, Part, Parts, Stop};
use crate::device::Gpu;

/// A gate's view of the run.
///
/// Its process has the variables by which our DLLs find each [`Part`], and `D4R_DIAG_DIR` is its folder. Its standard
/// output and errors go to its log.
pub struct Context {
    /// What the user chose.
    pub options: Options,
    /// Where the parts are expected. [`Context::need`] also checks that one is there.
    pub parts: Parts,
    /// This gate's own folder, which the user keeps. Put nothing of NVIDIA's here.
    #[cfg_attr(not(windows), expect(dead_code, reason = "only the gates that load the shim need it"))]
    pub folder: PathBuf,
    /// A temporary folder that all gates of the run share. It is deleted afterwards, and never packed.
    #[cfg_attr(not(windows), expect(dead_code, reason = "only the gates that run DLSS need it"))]
    pub scratch: PathBuf,
    pub(super) journal: Journal,
}

impl Context {
    /// Logs what the gate is about to do, such as "loading HIP". A crash or a hang is reported as being "while" that.
    pub fn step(&self, doing: impl Display) {
        eprintln!("doctor: {doing}");
        self.journal.write(Entry::Step(doing.to_string()));
    }

    /// Records something for `summary.json`. A later value replaces an earlier one of the same key.
    pub fn fact(&self, key: &str, value: impl Into<Value>) {
        self.journal.write(Entry::Fact(key.into(), value.into()));
    }

    /// Adds a line such as "Driver: 32.0.1" to the block for a bug report.
    pub fn headline(&self, label: &str, text: impl Display) {
        self.journal.write(Entry::Headline(label.into(), text.to_string()));
    }

    /// Notes something that the user should know, and goes on.
    pub fn warn(&self, reason: impl Display, remedy: impl Display) {
        self.journal.write(Entry::Warning(reason.to_string(), remedy.to_string()));
    }

    /// Names a device or library that the gate runs on. `kind` is what its flags say; its name may overrule them.
    pub fn ran_on(&self, name: &str, kind: Kind) {
        self.journal.write(Entry::RanOn(name.into(), kind.max(Kind::of(name))));
    }

    /// Where to write the picture `NAME.png`, which then goes into the ZIP.
    #[cfg(windows)]
    pub fn preview(&self, name: &str) -> PathBuf {
        let file = format!("{name}.png");
        self.journal.write(Entry::Preview(file.clone()));
        self.folder.join(file)
    }

    /// A part that exists, or else a skip that says how to supply it.
    pub fn need(&self, part: Part) -> Result<&Path, Stop> {
        let row = part.row();
        let reason = match self.parts.get(part) {
            Some(path) if path.exists() => return Ok(path),
            Some(path) => format!("{} is not at {}", row.what, path.display()),
            None => format!("{} was not found", row.what),
        };
        Err(Stop::skip(reason).remedy(row.remedy))
    }

    /// Loads HIP, and gives the card that DLSS would run on or else the one of the newest family.
    pub fn device(&self) -> Result<(Runtime, Device), Stop> {
        self.step("starting HIP");
        let runtime = Runtime::load(self.need(Part::Hip)?)?;
        let device = match runtime.dlss_device() {
            Err(d4r_hip::Error::Unsupported(devices)) => {
                devices.into_iter().rev().max_by_key(Device::target).ok_or(d4r_hip::Error::NoDevice)?
            }
            chosen => chosen?,
        };
        self.ran_on(&device.name, Kind::Hardware);
        Ok((runtime, device))
    }

    /// [`Context::device`], selected for this thread and with a stream.
    pub fn gpu(&self) -> Result<Gpu, Stop> {
        let (runtime, device) = self.device()?;
        Ok(Gpu::on(runtime, device)?)
    }

    /// The folder of code objects for a device, or else a skip.
    pub fn kernels(&self, device: &Device) -> Result<PathBuf, Stop> {
        let all = self.need(Part::Kernels)?;
        let folder = device.target().map(|target| all.join(target.to_string())).filter(|folder| folder.is_dir());
        folder.ok_or_else(|| Stop::skip(format!("d4r has no kernels for {}", device.arch_name)))
    }
}
