//! The machine's cards, and the targets whose kernels an installation therefore gets.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use d4r_hip::{Device, PciAddress, Runtime, Target};

use super::Search;
use crate::dist::Dist;
use crate::{Error, Result};

/// The hidden subcommand that runs [`list`].
pub const SUBCOMMAND: &str = "list-cards";
const LIMIT: Duration = Duration::from_secs(30);
/// What a dist has even for a card that it cannot run DLSS on.
const DIAGNOSTIC: [&str; 2] = ["probe.hsaco", "pixel.hsaco"];

/// A device's name, target and PCI address.
type Row = (String, String, [u32; 3]);

/// Prints the devices of the HIP in `root`, as one line of JSON.
pub fn list(root: &Path, out: &mut dyn Write) -> Result<()> {
    let runtime = Runtime::load(root)?;
    let devices = match runtime.dlss_device() {
        Err(d4r_hip::Error::Unsupported(devices)) => devices,
        chosen => chosen.and_then(|_| runtime.devices())?,
    };
    let row = |Device { name, arch_name, pci, .. }| (name, arch_name, [pci.domain, pci.bus, pci.device]);
    Ok(writeln!(out, "{}", serde_json::json!(devices.into_iter().map(row).collect::<Vec<Row>>()))?)
}

/// Has `program` run [`list`]. In this process a crash or a hang of HIP would stop the install, and a loaded DLL could
/// not be replaced.
fn ask(program: &Path, root: &Path) -> Option<Vec<Device>> {
    let mut command = Command::new(program);
    command.arg(SUBCOMMAND).arg(root).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (mut child, start) = (command.spawn().ok()?, Instant::now());
    while child.try_wait().ok()?.is_none() {
        if start.elapsed() > LIMIT {
            let _ = child.kill();
            return None;
        }
        thread::sleep(Duration::from_millis(5));
    }
    // HIP may print lines of its own.
    let output = child.wait_with_output().ok()?.stdout;
    let rows: Vec<Row> = output.split(|&byte| byte == b'\n').find_map(|line| serde_json::from_slice(line).ok())?;
    let device = |(name, arch_name, [domain, bus, device]): Row| Device {
        name,
        arch_name,
        pci: PciAddress { domain, bus, device },
        ..Device::default()
    };
    Some(rows.into_iter().map(device).collect())
}

/// The targets of an installation.
pub struct Targets {
    chosen: Vec<Target>,
    why: &'static str,
}

fn names(targets: &[Target]) -> String {
    Vec::from_iter(targets.iter().map(Target::to_string)).join(", ")
}

/// The target of one of a dist's files, and its path below `kernels`.
fn kernel(file: &str) -> Option<(Target, &str)> {
    let inside = file.strip_prefix("kernels/")?;
    Some((Target::parse(inside.split_once('/')?.0)?, inside))
}

fn has_networks(dist: &Dist, target: Target) -> bool {
    let is_layer = |path: &str| path.ends_with(".hsaco") && !DIAGNOSTIC.iter().any(|name| path.ends_with(name));
    dist.files().filter_map(|(file, _)| kernel(file)).any(|(own, path)| own == target && is_layer(path))
}

impl Targets {
    /// `hip` is the root of the HIP that the game will use.
    pub fn choose(dist: &Dist, search: &Search, hip: Option<&Path>) -> Result<Self> {
        let served = Vec::from_iter(Target::SUPPORTED.iter().copied().filter(|&target| has_networks(dist, target)));
        let among = |wanted: &[Target]| Vec::from_iter(served.iter().copied().filter(|target| wanted.contains(target)));
        let lacks = |what: String| Error::Module {
            path: dist.root().into(),
            reason: format!("this dist has no networks for {what}; download the one named `all-cards`"),
        };
        if !search.targets.is_empty() {
            return match search.targets.iter().find(|target| !served.contains(target)) {
                Some(target) => Err(lacks(target.to_string())),
                None => Ok(Self { chosen: among(&search.targets), why: "as `--target` asks" }),
            };
        }
        let hip = hip.filter(|root| d4r_hip::runtime_in(root).exists());
        let Some(devices) = search.program.as_deref().zip(hip).and_then(|(program, root)| ask(program, root)) else {
            return Ok(Self { chosen: served, why: "all that the dist has, since HIP named no card" });
        };
        let present = Vec::from_iter(devices.iter().filter_map(Device::target));
        match (Target::SUPPORTED.iter().find(|target| present.contains(target)), among(&present)) {
            (None, _) => Err(d4r_hip::Error::Unsupported(devices).into()),
            (Some(best), chosen) if !chosen.contains(best) => Err(lacks(format!("this PC's {best}"))),
            (_, chosen) => Ok(Self { chosen, why: "for this PC" }),
        }
    }

    /// The path below `kernels` of one of a dist's files, if it is to be installed.
    pub fn wanted<'a>(&self, file: &'a str) -> Option<&'a str> {
        kernel(file).filter(|(target, _)| self.chosen.contains(target)).map(|(_, inside)| inside)
    }

    pub fn describe(&self) -> String {
        if self.chosen.is_empty() { "none".into() } else { format!("{} ({})", names(&self.chosen), self.why) }
    }
}

/// Reads a `--target`.
pub fn target_name(name: &str) -> Result<Target, String> {
    let unknown = || format!("the targets are {}", names(Target::SUPPORTED));
    let target = Target::parse(&name.to_lowercase()).ok_or_else(unknown)?;
    target.refusal().map_or(Ok(target), |reason| Err(format!("{reason}; {}", unknown())))
}
