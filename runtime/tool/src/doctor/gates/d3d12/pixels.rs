//! Each plane's formats, from a real texture through the pixel kernels, against the CPU reference.

use d4r_direct3d::{Gpu, Texture};
use d4r_hip::Memory;
use d4r_interop::{Bridge, Form, Stage};
use d4r_model::SplitMix64;
use d4r_model::pixel::{convert, encode};
use d4r_pixel::{DxgiFormat, Plane, Surface};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;

use crate::doctor::{Context, Stop, Verdict};

/// A width that ends in part of a work-group, and whose rows need padding.
const WIDTH: u32 = 259;
const HEIGHT: u32 = 17;

pub fn run(context: &Context) -> Verdict {
    let (gpu, bridge) = super::interop::bridge(context)?;
    let (mut passed, mut absent) = (0, Vec::new());
    for plane in Plane::ALL {
        for row in plane.accepted().filter(|row| !row.name.ends_with("TYPELESS")) {
            context.step(format_args!("converting {plane} in {}", row.name));
            let is_depth = row.name.starts_with('D');
            let flags = if is_depth { D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL } else { D3D12_RESOURCE_FLAG_NONE };
            match gpu.texture(DXGI_FORMAT(row.number as i32), WIDTH, HEIGHT, flags) {
                Ok(texture) => cross(&gpu, &bridge, plane, row, &texture).map(|()| passed += 1)?,
                // Then no game has one either.
                Err(_) => absent.push(row.name),
            }
        }
    }
    bridge.fence().check_device()?;
    context.fact("not_offered", absent.clone());
    if passed == 0 {
        return Err(Stop::fail("the device makes no texture"));
    }
    Ok(format!(
        "{passed} pairs of plane and format equal the CPU at {WIDTH}x{HEIGHT}; the device lacks {} more",
        absent.len()
    ))
}

fn cross(gpu: &Gpu, bridge: &Bridge, plane: Plane, row: &DxgiFormat, texture: &Texture) -> Result<(), Stop> {
    let (ngx, mut random) = (plane.ngx_format(), SplitMix64::new(row.number.into()));
    let (from, to) = if plane == Plane::Output { (ngx, row.format) } else { (row.format, ngx) };
    let given =
        encode(from, (0..WIDTH * HEIGHT).map(|_| [(); 4].map(|()| (random.draw() >> 40) as f32 / (1 << 24) as f32)));
    let stage = Stage::new(bridge, Form::of(plane, &texture.raw)?)?;
    let mut bytes = vec![0; (WIDTH * HEIGHT * ngx.bytes()) as usize];
    let memory = Memory::new(bridge.runtime(), bytes.len())?;
    let own = Surface { address: memory.address().0, pitch: WIDTH * ngx.bytes(), format: ngx };

    if plane == Plane::Output {
        memory.write(0, &given)?;
        bridge.acquire(bridge.fence().signal(&gpu.queue.raw)?)?;
        // SAFETY: both hold an image of that size.
        unsafe { bridge.convert(own, stage.for_ngx(), WIDTH, HEIGHT) }?;
        stage.encode(bridge)?;
        bridge.fence().hold(&gpu.queue.raw, bridge.release()?)?;
        gpu.run(|list| {
            list.in_state(&texture.raw, D3D12_RESOURCE_STATE_COPY_DEST, || {
                stage.transfer().copy_out(&list.raw, &texture.raw, [0, 0])
            })
        })?;
        bytes = gpu.read_texture(texture)?;
    } else {
        gpu.write_texture(texture, &given)?;
        gpu.run(|list| {
            list.in_state(&texture.raw, D3D12_RESOURCE_STATE_COPY_SOURCE, || {
                stage.transfer().copy_in(&list.raw, &texture.raw)
            })
        })?;
        bridge.acquire(bridge.fence().signal(&gpu.queue.raw)?)?;
        stage.decode(bridge)?;
        // SAFETY: both hold an image of that size.
        unsafe { bridge.convert(stage.for_ngx(), own, WIDTH, HEIGHT) }?;
        bridge.finish()?;
        memory.read(0, &mut bytes)?;
    }
    let expected = convert(from, to, &given);
    let Some(at) = expected.iter().zip(&bytes).position(|(expected, found)| expected != found) else { return Ok(()) };
    let pixel = at as u32 / to.bytes();
    Err(Stop::fail(format!("{plane} in {} is wrong from pixel {}, {} on", row.name, pixel % WIDTH, pixel / WIDTH)))
}
