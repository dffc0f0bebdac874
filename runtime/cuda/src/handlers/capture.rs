//! Writes launches in the format that `d4r replay` reads. A capture that fails is logged, and the launch still runs.

use std::path::{Path, PathBuf};
use std::{fs, io};

use d4r_cuda_api::abi::Handle;
use d4r_hip::Geometry;

use crate::error::{Error, Result};
use crate::layer::Layer;
use crate::log::LOG;
use crate::pointers::Opaque;
use crate::records::{Captures, lock};

/// Each allocation's base and size. Its place is its number.
type Allocations = Vec<(Handle, usize)>;

/// Runs `launch`, and saves what its arguments reach before and after, unless this kernel is at its limit.
pub fn around(layer: &Layer, name: &str, geometry: Geometry, block: &[u8], launch: &dyn Fn() -> Result) -> Result {
    let mut progress = lock(&layer.records.captures);
    let taken = progress.taken.get(name).copied().unwrap_or(0);
    let Some(root) = layer.settings.capture_folder.as_ref().filter(|_| taken < layer.settings.capture_limit) else {
        drop(progress);
        return launch();
    };
    progress.taken.insert(name.into(), taken + 1);
    let before = new_folder(&mut progress, root, name).and_then(|folder| {
        let (manifest, allocations) = describe(layer, name, geometry, block);
        save(layer, &folder, &allocations)?;
        fs::write(folder.join("args.bin"), block)?;
        // Last, so that a capture that has a manifest is whole.
        fs::write(folder.join("manifest.txt"), manifest)?;
        Ok((folder, allocations))
    });
    let launched = launch();
    let saved = before.and_then(|(folder, allocations)| match launched {
        Ok(()) => save(layer, &folder.join("gpu-output"), &allocations).map(|()| folder),
        Err(_) => Ok(folder),
    });
    LOG.line(match saved {
        Ok(folder) => format!("captured {}; it may hold NVIDIA's weights, so do not publish it", folder.display()),
        Err(error) => format!("cannot capture {name} in {}: {error}", root.display()),
    });
    launched
}

/// Never a folder that an earlier run left.
fn new_folder(progress: &mut Captures, root: &Path, name: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(root)?;
    loop {
        let folder = root.join(format!("replay-{:06}-{name}", progress.next_number));
        progress.next_number += 1;
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            outcome => return outcome.map(|()| folder),
        }
    }
}

fn describe(layer: &Layer, name: &str, geometry: Geometry, block: &[u8]) -> (String, Allocations) {
    let Geometry { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes } = geometry;
    let size = block.len();
    let mut manifest = format!("kernel {name}\nlaunch {gx} {gy} {gz} {bx} {by} {bz} {shared_bytes}\nargs {size}\n");
    let mut allocations = Allocations::new();
    for (offset, &word) in (0..).step_by(8).zip(block.as_chunks().0) {
        let word = Handle(u64::from_le_bytes(word));
        if let Some(kind) = image_kind(layer, word) {
            manifest += &format!("{kind} {offset}\n");
        } else if let Some((base, size)) = allocation_at(layer, word) {
            let number = allocations.iter().position(|&(known, _)| known == base).unwrap_or(allocations.len());
            if number == allocations.len() {
                allocations.push((base, size));
                manifest += &format!("alloc {number} {base:?} {size}\n");
            }
            manifest += &format!("pointer {offset} {number} {}\n", word.0 - base.0);
        }
    }
    (manifest, allocations)
}

fn image_kind(layer: &Layer, handle: Handle) -> Option<&'static str> {
    let records = &layer.records;
    let own = || records.textures.get(handle, |_| "texture").or(records.surfaces.get(handle, |_| "surface"));
    records.foreign_images.get(handle, |&kind| kind).or_else(own)
}

fn allocation_at(layer: &Layer, address: Handle) -> Option<(Handle, usize)> {
    let (mut base, mut size) = (Handle::NULL, 0);
    layer.backend.cuMemGetAddressRange_v2((&mut base).into(), (&mut size).into(), address).ok()?;
    (address.0.checked_sub(base.0)? < size as u64).then_some((base, size))
}

fn save(layer: &Layer, folder: &Path, allocations: &Allocations) -> io::Result<()> {
    let failed = |error: Error| io::Error::other(error.to_string());
    layer.backend.cuCtxSynchronize().map_err(failed)?;
    fs::create_dir_all(folder)?;
    for (number, &(base, size)) in allocations.iter().enumerate() {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size)?;
        bytes.resize(size, 0_u8);
        layer.backend.cuMemcpyDtoH_v2(Opaque::of_mut(&mut bytes), base, size).map_err(failed)?;
        fs::write(folder.join(format!("alloc-{number}.bin")), bytes)?;
    }
    Ok(())
}
