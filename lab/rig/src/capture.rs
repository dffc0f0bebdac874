//! A captured launch: its folder's format, and its replay. `docs/contributors/d4r.md` describes the format.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use d4r_hip::Geometry;

use crate::device::Device;
use crate::{Error, NativeKernel, Result, read_file};

/// The folder in a capture that may hold the allocations as the original launch left them.
const RECORDED_RESULTS: &str = "gpu-output";

/// The contents of allocations, by their numbers.
pub type Allocations = BTreeMap<u32, Vec<u8>>;

/// One launch with all the memory that it could reach.
#[derive(Clone, Debug)]
pub struct Capture {
    folder: PathBuf,
    /// The kernel's entry name.
    pub kernel: String,
    /// The launch as the caller gave it, before the loader symbols apply.
    pub geometry: Geometry,
    /// The argument block, with the addresses that it had then.
    pub arguments: Vec<u8>,
    /// Each allocation before the launch.
    pub allocations: Allocations,
    pointers: Vec<Pointer>,
}

/// The 8 bytes at `offset` of the arguments pointed `delta` bytes into an allocation.
#[derive(Clone, Copy, Debug)]
struct Pointer {
    offset: usize,
    allocation: u32,
    delta: u64,
}

/// What `manifest.txt` says.
struct Manifest {
    kernel: String,
    geometry: Geometry,
    argument_bytes: Option<usize>,
    /// Each allocation's base and size.
    allocations: BTreeMap<u32, (u64, u64)>,
    pointers: Vec<Pointer>,
}

/// The name of allocation `number`'s file, in a capture and in a result folder.
pub fn allocation_file(number: u32) -> String {
    format!("alloc-{number}.bin")
}

impl Capture {
    /// Reads the capture in `folder`, and checks that its parts agree.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("manifest.txt");
        let wrong = |reason| Error::Capture { path: path.clone(), reason };
        let manifest = Manifest::parse(&String::from_utf8_lossy(&read_file(&path)?)).map_err(wrong)?;
        let sized = |name: &str, size: Option<u64>| {
            let bytes = read_file(&folder.join(name))?;
            match size.filter(|&size| size != bytes.len() as u64) {
                Some(size) => Err(wrong(format!("it gives {name} {size} bytes, but the file has {}", bytes.len()))),
                None => Ok(bytes),
            }
        };
        let arguments = sized("args.bin", manifest.argument_bytes.map(|size| size as u64))?;
        manifest.check_pointers(&arguments).map_err(wrong)?;
        let allocations = manifest.allocations.iter();
        let allocations = allocations.map(|(&n, &(_, size))| Ok((n, sized(&allocation_file(n), Some(size))?)));
        let allocations = allocations.collect::<Result<_>>()?;
        let Manifest { kernel, geometry, pointers, .. } = manifest;
        Ok(Self { folder: folder.into(), kernel, geometry, arguments, allocations, pointers })
    }

    /// Launches the replacement from `kernels` on copies of the allocations, and gives them as it left them.
    pub fn replay(&self, device: &dyn Device, kernels: &Path) -> Result<Allocations> {
        let mut kernel = NativeKernel::load(device, kernels, &self.kernel)?;
        let mut memory = BTreeMap::new();
        for (&number, bytes) in &self.allocations {
            let allocation = device.allocate(bytes.len())?;
            allocation.write(0, bytes)?;
            memory.insert(number, allocation);
        }
        let mut arguments = self.arguments.clone();
        for Pointer { offset, allocation, delta } in &self.pointers {
            arguments[*offset..][..8].copy_from_slice(&(memory[allocation].address().0 + delta).to_le_bytes());
        }
        kernel.launch(self.geometry, &arguments)?;
        let mut results = self.allocations.clone();
        results.iter_mut().try_for_each(|(number, bytes)| memory[number].read(0, bytes))?;
        Ok(results)
    }

    /// An allocation as the original launch left it, if the capture has that.
    pub fn recorded_result(&self, number: u32) -> Result<Option<Vec<u8>>> {
        let path = self.folder.join(RECORDED_RESULTS).join(allocation_file(number));
        path.exists().then(|| read_file(&path)).transpose()
    }

    /// Whether results saved in `folder` would overwrite part of this or any other capture.
    pub fn is_part_of_one(folder: &Path) -> bool {
        let is_capture = |folder: &Path| folder.join("manifest.txt").exists() && folder.join("args.bin").exists();
        let Ok(folder) = folder.canonicalize() else { return false };
        let is_filled = || folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        is_capture(&folder)
            || folder.ends_with(RECORDED_RESULTS) && folder.parent().is_some_and(is_capture) && is_filled()
    }
}

fn number<T: std::str::FromStr>(word: &str) -> Result<T, String> {
    word.parse().map_err(|_| format!("{word:?} is not a decimal number in range"))
}

impl Manifest {
    fn parse(text: &str) -> Result<Self, String> {
        let mut lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        // The name becomes a file's, so it may hold nothing that leads out of the kernels' folder.
        let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte));
        let kernel = match lines.next().as_deref() {
            Some(&["kernel", name]) if is_name(name) => name.into(),
            _ => return Err("line 1 must be `kernel NAME`, with an entry name".into()),
        };
        let launch = lines.next().and_then(|words| {
            words.strip_prefix(&["launch"])?.iter().map(|word| word.parse().ok()).collect::<Option<Vec<u32>>>()
        });
        let geometry = match launch.as_deref() {
            Some(&[gx, gy, gz, bx, by, bz, shared_bytes]) if ![gx, gy, gz, bx, by, bz].contains(&0) => {
                Geometry { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes }
            }
            _ => return Err("line 2 must be `launch GX GY GZ BX BY BZ SHARED`, with sizes above 0".into()),
        };
        let mut manifest =
            Self { kernel, geometry, argument_bytes: None, allocations: BTreeMap::new(), pointers: vec![] };
        for (words, line) in lines.zip(3..) {
            manifest.add(&words).map_err(|reason| format!("line {line}: {reason}"))?;
        }
        Ok(manifest)
    }

    fn add(&mut self, words: &[&str]) -> Result<(), String> {
        match *words {
            [] => {}
            ["args", size] => self.argument_bytes = Some(number(size)?),
            ["alloc", allocation, base, size] => {
                let digits = base.strip_prefix("0x").or(base.strip_prefix("0X")).unwrap_or(base);
                let base =
                    u64::from_str_radix(digits, 16).map_err(|_| format!("{base:?} is not a hexadecimal address"))?;
                if self.allocations.insert(number(allocation)?, (base, number(size)?)).is_some() {
                    return Err(format!("allocation {allocation} is listed twice"));
                }
            }
            ["pointer", offset, allocation, delta] => {
                let (offset, allocation, delta) = (number(offset)?, number(allocation)?, number(delta)?);
                self.pointers.push(Pointer { offset, allocation, delta });
            }
            [kind, ..] if kind.starts_with("texture") || kind.starts_with("surface") => {
                return Err(format!("a launch with a {kind} record cannot be replayed"));
            }
            _ => return Err("expected `args SIZE`, `alloc N BASE SIZE` or `pointer OFFSET N DELTA`".into()),
        }
        Ok(())
    }

    /// A pointer record must say what the argument block does, and an address in the block must have a record.
    fn check_pointers(&self, arguments: &[u8]) -> Result<(), String> {
        let word = |offset: usize| Some(u64::from_le_bytes(*arguments.get(offset..)?.first_chunk()?));
        for &Pointer { offset, allocation, delta } in &self.pointers {
            let wrong = |problem: &str| format!("`pointer {offset} {allocation} {delta}` {problem}");
            let &(base, size) = self.allocations.get(&allocation).ok_or_else(|| wrong("names no listed allocation"))?;
            let address = word(offset).ok_or_else(|| wrong("lies outside args.bin"))?;
            if delta > size {
                return Err(wrong("points past its allocation's end"));
            }
            if base.checked_add(delta) != Some(address) {
                return Err(wrong(&format!("does not agree with the address {address:#x} in args.bin")));
            }
        }
        for (offset, address) in (0..).step_by(8).map_while(|offset| Some((offset, word(offset)?))) {
            let inside = self.allocations.iter().find(|(_, (base, size))| address.wrapping_sub(*base) < *size);
            if let Some((allocation, _)) = inside.filter(|_| self.pointers.iter().all(|known| known.offset != offset)) {
                return Err(format!(
                    "offset {offset} of args.bin points into allocation {allocation}, but has no record"
                ));
            }
        }
        Ok(())
    }
}
