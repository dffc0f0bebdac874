//! Arrays, textures and surfaces.
//!
//! The simulator has no image instructions, so an array is plain rows and its descriptor is made up: six 64-bit words
//! for the pixels' address, width, height, depth, format and channels. The objects have the real ones' shape: that
//! descriptor at 0, a texture's sampler at 48, and host data, here 0xEE, behind them.

use std::collections::{BTreeMap, BTreeSet};

use crate::machine::{Handle, Machine, call};
use crate::status::{INVALID_HANDLE, INVALID_VALUE, OUT_OF_MEMORY, explained};

const OBJECT_BYTES: usize = 128;
const LARGEST_SIDE: u64 = 16384;

#[derive(Default)]
pub(crate) struct Images {
    pub arrays: BTreeMap<Handle, Array>,
    textures: BTreeSet<u64>,
    surfaces: BTreeSet<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Array {
    descriptor: [u64; 6],
    pub address: u64,
    pub pitch: u64,
    pub rows: u64,
}

/// HIP has none of CUDA's normalised or packed formats. `layout` is the format, with the channels above it.
fn pixel_bytes(layout: u64) -> Result<u64, i32> {
    let channels = Some(layout >> 32).filter(|channels| matches!(channels, 1 | 2 | 4)).ok_or(INVALID_VALUE)?;
    match layout as u32 {
        1 | 8 => Ok(channels),
        2 | 9 | 16 => Ok(2 * channels),
        3 | 10 | 32 => Ok(4 * channels),
        _ => Err(INVALID_VALUE),
    }
}

fn create(
    machine: &mut Machine,
    out: Option<&mut Handle>,
    [width, height, depth, layout]: [u64; 4],
) -> Result<(), i32> {
    let out = out.filter(|_| width > 0 && width.max(height).max(depth) <= LARGEST_SIDE).ok_or(INVALID_VALUE)?;
    let (pitch, rows) = (width * pixel_bytes(layout)?, height.max(1));
    let address = machine.device.allocate((pitch * rows * depth.max(1)) as usize).map_err(explained(OUT_OF_MEMORY))?;
    let descriptor = [address, width, height, depth, layout & 0xFFFF_FFFF, layout >> 32];
    *out = machine.new_handle();
    machine.images.arrays.insert(*out, Array { descriptor, address, pitch, rows });
    Ok(())
}

/// Creates an array of one or two dimensions, whose pixels count as uninitialised.
#[unsafe(no_mangle)]
pub extern "C" fn hipArrayCreate(array: Option<&mut Handle>, descriptor: Option<&[u64; 3]>) -> i32 {
    call("hipArrayCreate", |machine| {
        let &[width, height, layout] = descriptor.ok_or(INVALID_VALUE)?;
        create(machine, array, [width, height, 0, layout])
    })
}

/// Creates an array of up to three dimensions. The flags are ignored.
#[unsafe(no_mangle)]
pub extern "C" fn hipArray3DCreate(array: Option<&mut Handle>, descriptor: Option<&[u64; 4]>) -> i32 {
    call("hipArray3DCreate", |machine| create(machine, array, *descriptor.ok_or(INVALID_VALUE)?))
}

/// Frees an array.
#[unsafe(no_mangle)]
pub extern "C" fn hipArrayDestroy(array: Handle) -> i32 {
    call("hipArrayDestroy", |machine| {
        _ = machine.wait();
        let array = machine.images.arrays.remove(&array).ok_or(INVALID_HANDLE)?;
        machine.device.free(array.address).map_err(explained(INVALID_VALUE))
    })
}

fn object(machine: &mut Machine, descriptor: [u64; 6], sampler: &[u8]) -> Result<u64, i32> {
    let mut bytes = [descriptor.map(u64::to_le_bytes).as_flattened(), sampler].concat();
    bytes.resize(OBJECT_BYTES, 0xEE);
    machine.device.upload(&bytes).map_err(explained(OUT_OF_MEMORY))
}

fn descriptor_of(machine: &Machine, array: u64) -> Result<[u64; 6], i32> {
    Ok(machine.images.arrays.get(&(array as Handle)).ok_or(INVALID_HANDLE)?.descriptor)
}

/// Creates a texture over an array or pitched memory. Its sampler is the first 32 bytes of `sampling`.
#[unsafe(no_mangle)]
pub extern "C" fn hipTexObjectCreate(
    texture: Option<&mut u64>,
    resource: Option<&[u64; 18]>,
    sampling: Option<&[u8; 32]>,
    _view: usize,
) -> i32 {
    call("hipTexObjectCreate", |machine| {
        let (texture, &[kind, handle, layout, width, height, ..]) = texture.zip(resource).ok_or(INVALID_VALUE)?;
        let descriptor = match kind as u32 {
            0 => descriptor_of(machine, handle)?,
            3 => pixel_bytes(layout).map(|_| [handle, width, height, 0, layout & 0xFFFF_FFFF, layout >> 32])?,
            _ => return Err(INVALID_VALUE),
        };
        *texture = object(machine, descriptor, sampling.ok_or(INVALID_VALUE)?)?;
        machine.images.textures.insert(*texture);
        Ok(())
    })
}

/// Frees a texture. Any other handle ends the process, as it would with the real runtime.
#[unsafe(no_mangle)]
pub extern "C" fn hipTexObjectDestroy(texture: u64) -> i32 {
    call("hipTexObjectDestroy", |machine| {
        assert!(machine.images.textures.remove(&texture), "stand-in HIP: {texture:#x} is not a texture");
        _ = machine.wait();
        machine.device.free(texture).map_err(explained(INVALID_VALUE))
    })
}

/// Creates a surface over an array.
#[unsafe(no_mangle)]
pub extern "C" fn hipCreateSurfaceObject(surface: Option<&mut u64>, resource: Option<&[u64; 8]>) -> i32 {
    call("hipCreateSurfaceObject", |machine| {
        let (surface, resource) = surface.zip(resource.filter(|words| words[0] as u32 == 0)).ok_or(INVALID_VALUE)?;
        *surface = object(machine, descriptor_of(machine, resource[1])?, &[])?;
        machine.images.surfaces.insert(*surface);
        Ok(())
    })
}

/// Frees a surface. Any other handle ends the process.
#[unsafe(no_mangle)]
pub extern "C" fn hipDestroySurfaceObject(surface: u64) -> i32 {
    call("hipDestroySurfaceObject", |machine| {
        assert!(machine.images.surfaces.remove(&surface), "stand-in HIP: {surface:#x} is not a surface");
        _ = machine.wait();
        machine.device.free(surface).map_err(explained(INVALID_VALUE))
    })
}
