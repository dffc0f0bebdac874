//! Arrays, textures and surfaces.
//!
//! The simulator has no image instructions, so an array is plain rows. The objects lie in host memory, as the real ones
//! do, and have their shape: a descriptor at 0, a texture's sampler at 48, and host data, here 0xEE, behind them.
//!
//! The descriptor is six 64-bit words. The first has the real format field of the card's family, and the rest are made
//! up: the pixels' address, the width, the height, the depth, and HIP's format with the channels above it.

use std::collections::BTreeMap;

use crate::devices::selected_target;
use crate::machine::{Handle, Machine, call};
use crate::status::{INVALID_HANDLE, INVALID_VALUE, NOT_SUPPORTED, OUT_OF_MEMORY, explained};

const LARGEST_SIDE: u64 = 16384;

type Objects = BTreeMap<u64, Box<[u64; 16]>>;

#[derive(Default)]
pub(crate) struct Images {
    pub arrays: BTreeMap<Handle, Array>,
    pub textures: Objects,
    pub surfaces: Objects,
}

#[derive(Clone, Copy)]
pub(crate) struct Array {
    /// Without its first word.
    descriptor: [u64; 5],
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
    let descriptor = [address, width, height, depth, layout];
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

/// The card's code for a format. Integers of 8 and 16 bits can be shown as fractions.
fn format_code(layout: u64, as_fractions: bool) -> u64 {
    let codes = match layout as u32 {
        1 if as_fractions => [1, 14, 42],
        8 if as_fractions => [2, 15, 43],
        2 if as_fractions => [7, 23, 51],
        9 if as_fractions => [8, 24, 52],
        1 => [5, 18, 46],
        8 => [6, 19, 47],
        2 => [11, 27, 55],
        9 => [12, 28, 56],
        16 => [13, 29, 57],
        3 => [20, 48, 61],
        10 => [21, 49, 62],
        _ => [22, 50, 63],
    };
    codes[(layout >> 33) as usize]
}

/// RDNA2 has 14 more packed formats before those of four channels.
fn rdna2_code(later: u64) -> u64 {
    if later < 42 { later } else { later + 14 }
}

fn add(objects: &mut Objects, descriptor: [u64; 5], as_fractions: bool, sampler: &[u64]) -> Result<u64, i32> {
    // Cards before RDNA have other fields. The width's low bits share the word.
    let field = match &selected_target()?[..5] {
        "gfx12" => format_code(descriptor[4], as_fractions) << 17,
        "gfx11" => format_code(descriptor[4], as_fractions) << 20,
        "gfx10" => rdna2_code(format_code(descriptor[4], as_fractions)) << 20,
        _ => 0xFF << 20,
    };
    let words = [&[(field | 3 << 30) << 32], &descriptor[..], sampler].concat();
    let object = Box::new(std::array::from_fn(|index| words.get(index).copied().unwrap_or(0xEEEE_EEEE_EEEE_EEEE)));
    let address = object.as_ptr().expose_provenance() as u64;
    objects.insert(address, object);
    Ok(address)
}

fn descriptor_of(machine: &Machine, array: u64) -> Result<[u64; 5], i32> {
    Ok(machine.images.arrays.get(&(array as Handle)).ok_or(INVALID_HANDLE)?.descriptor)
}

/// Creates a texture over an array or pitched memory. It refuses anisotropy and all about levels, and gives the first
/// axis's address mode to all.
#[unsafe(no_mangle)]
pub extern "C" fn hipTexObjectCreate(
    texture: Option<&mut u64>,
    resource: Option<&[u64; 18]>,
    sampling: Option<&[u32; 10]>,
    _view: usize,
) -> i32 {
    call("hipTexObjectCreate", |machine| {
        let (texture, &[kind, handle, layout, width, height, ..]) = texture.zip(resource).ok_or(INVALID_VALUE)?;
        let &[mode, _, _, filter, flags, 0, _, 0, 0, 0] = sampling.ok_or(INVALID_VALUE)? else {
            return Err(NOT_SUPPORTED);
        };
        let descriptor = match kind as u32 {
            0 => descriptor_of(machine, handle)?,
            3 => pixel_bytes(layout).map(|_| [handle, width, height, 0, layout])?,
            _ => return Err(INVALID_VALUE),
        };
        let in_texels = flags & 2 == 0;
        let clamp = if in_texels { [2, 2, 2, 6] } else { [0, 2, 1, 6] }[mode as usize % 4];
        let sampler = [(clamp * 0o111) | u64::from(in_texels) << 15, u64::from(filter) << 20, 0, 0];
        *texture = add(&mut machine.images.textures, descriptor, flags & 1 == 0, &sampler)?;
        Ok(())
    })
}

/// Waits for every stream and frees a texture. Any other handle ends the process, as it would with the real runtime.
#[unsafe(no_mangle)]
pub extern "C" fn hipTexObjectDestroy(texture: u64) -> i32 {
    call("hipTexObjectDestroy", |machine| {
        assert!(machine.images.textures.remove(&texture).is_some(), "stand-in HIP: {texture:#x} is not a texture");
        _ = machine.wait();
        Ok(())
    })
}

/// Creates a surface over an array.
#[unsafe(no_mangle)]
pub extern "C" fn hipCreateSurfaceObject(surface: Option<&mut u64>, resource: Option<&[u64; 8]>) -> i32 {
    call("hipCreateSurfaceObject", |machine| {
        let (surface, resource) = surface.zip(resource.filter(|words| words[0] as u32 == 0)).ok_or(INVALID_VALUE)?;
        let descriptor = descriptor_of(machine, resource[1])?;
        *surface = add(&mut machine.images.surfaces, descriptor, false, &[])?;
        Ok(())
    })
}

/// Waits for every stream and frees a surface. Any other handle ends the process.
#[unsafe(no_mangle)]
pub extern "C" fn hipDestroySurfaceObject(surface: u64) -> i32 {
    call("hipDestroySurfaceObject", |machine| {
        assert!(machine.images.surfaces.remove(&surface).is_some(), "stand-in HIP: {surface:#x} is not a surface");
        _ = machine.wait();
        Ok(())
    })
}
