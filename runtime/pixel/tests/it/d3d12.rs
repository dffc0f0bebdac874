//! The reference and the DXGI table against D3D12's own typed loads and stores.

use d4r_d3d12::windows::Win32::Graphics::Direct3D12::*;
use d4r_d3d12::windows::Win32::Graphics::Dxgi::Common::*;
use d4r_d3d12::{Gpu, Parameter, Texture};
use d4r_model::pixel::{self, Coding};
use d4r_pixel::{DXGI_FORMATS, DxgiFormat, Format};

use crate::images::{self, WIDTH};

/// Copies a texture to another through a typed load and a typed store.
struct Copier {
    gpu: Gpu,
    signature: ID3D12RootSignature,
    pipeline: ID3D12PipelineState,
}

impl Copier {
    fn new() -> Self {
        let gpu = Gpu::open();
        let signature = gpu.root_signature(&[Parameter::SrvTable(0), Parameter::UavTable(0)]);
        let hlsl = "Texture2D<float4> from : register(t0);
            RWTexture2D<float4> to : register(u0);
            [numthreads(37, 1, 1)] void main(uint3 i : SV_DispatchThreadID) { to[i.xy] = from[i.xy]; }";
        Self { pipeline: gpu.pipeline(&signature, hlsl), gpu, signature }
    }

    fn texture(&self, dxgi: DXGI_FORMAT, flags: D3D12_RESOURCE_FLAGS, format: Format, image: &[u8]) -> Texture {
        let texture = self.gpu.texture(dxgi, WIDTH, images::height(format, image), flags);
        self.gpu.write_texture(&texture, image);
        texture
    }

    fn copy(&self, from: &Texture, view: DXGI_FORMAT, dxgi: DXGI_FORMAT) -> Vec<u8> {
        let height = from.footprint.Height;
        let to = self.gpu.texture(dxgi, WIDTH, height, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS);
        let heap = self.gpu.descriptors(2);
        self.gpu.run(|list| {
            list.set_signature(&self.signature, Some(&heap));
            list.set_pipeline(&self.pipeline);
            list.set_table(0, heap.srv(0, from, view));
            list.set_table(1, heap.uav(1, &to, dxgi));
            list.in_state(&from.raw, D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE, || {
                list.in_state(&to.raw, D3D12_RESOURCE_STATE_UNORDERED_ACCESS, || list.dispatch(WIDTH / 37, height));
            });
        });
        self.gpu.read_texture(&to)
    }
}

fn dxgi(row: &DxgiFormat) -> DXGI_FORMAT {
    DXGI_FORMAT(row.number as i32)
}

/// The format through which a shader sees such pixels.
fn view(format: Format) -> DXGI_FORMAT {
    let typed =
        |row: &&DxgiFormat| row.format == format && !row.name.ends_with("TYPELESS") && !row.name.starts_with('D');
    DXGI_FORMATS.iter().find(typed).map_or(DXGI_FORMAT_R24_UNORM_X8_TYPELESS, dxgi)
}

fn is_depth(row: &DxgiFormat) -> bool {
    row.name.starts_with('D') || ["R32G8X24_TYPELESS", "R24G8_TYPELESS"].contains(&row.name)
}

fn flags(row: &DxgiFormat) -> D3D12_RESOURCE_FLAGS {
    if is_depth(row) { D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL } else { D3D12_RESOURCE_FLAG_NONE }
}

#[test]
fn typed_loads_give_the_references_values_for_every_code() {
    let copier = Copier::new();
    // `R32_FLOAT_X8X24` and `R24_UNORM_X8` serve as views here. No view reads `R32_UINT` as floats, and Wine lacks the last.
    let untried = ["_X8", "R32_UINT", "SHAREDEXP"];
    for row in DXGI_FORMATS.iter().filter(|row| !untried.iter().any(|part| row.name.contains(part))) {
        let image = images::every_code(row.format);
        let texture = copier.texture(dxgi(row), flags(row), row.format, &image);
        let view = if row.name.contains("8X24") { DXGI_FORMAT_R32_FLOAT_X8X24_TYPELESS } else { view(row.format) };
        let loaded = copier.copy(&texture, view, DXGI_FORMAT_R32G32B32A32_FLOAT);
        for (found, expected) in pixel::decode(Format::Rgba32Float, &loaded).zip(pixel::decode(row.format, &image)) {
            for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
                let coding = pixel::channels(row.format).iter().find(|channel| channel.0 == index);
                let agrees = match coding.map(|channel| channel.1) {
                    // lavapipe multiplies by a rounded reciprocal.
                    Some(Coding::Unorm(_) | Coding::Snorm16 | Coding::Snorm8) => {
                        found.to_bits().abs_diff(expected.to_bits()) <= 1
                    }
                    // Direct3D allows half a code, and lavapipe's polynomial uses that.
                    Some(Coding::Srgb) => Coding::Srgb.encode(found) == Coding::Srgb.encode(expected),
                    _ => Coding::Float32.encode(found) == Coding::Float32.encode(expected),
                };
                assert!(agrees, "{} channel {index}: D3D12 loads {found:e}, the reference {expected:e}", row.name);
            }
        }
    }
}

#[test]
fn typed_stores_give_the_references_codes_for_every_f16() {
    let copier = Copier::new();
    let image = images::every_code(Format::Rgba16Float);
    let source = view(Format::Rgba16Float);
    let texture = copier.texture(source, D3D12_RESOURCE_FLAG_NONE, Format::Rgba16Float, &image);
    let has_no_store = [Format::Rgba8Srgb, Format::Bgra8Srgb, Format::R24Unorm, Format::Rgb9E5Float];
    for &format in Format::ALL.iter().filter(|format| !has_no_store.contains(format)) {
        let stored = copier.copy(&texture, source, view(format));
        for (found, given) in pixel::decode(format, &stored).zip(pixel::decode(Format::Rgba16Float, &image)) {
            for &(index, coding) in pixel::channels(format) {
                let (found, given) = (found[index], given[index]);
                let within = |low, steps| (f64::from(found) - f64::from(given.clamp(low, 1.0))).abs() * steps <= 0.6;
                let agrees = match coding {
                    // Vulkan leaves this open, so Wine does not give Direct3D's zero.
                    Coding::Unorm(_) | Coding::Snorm16 | Coding::Snorm8 if given.is_nan() => continue,
                    // Direct3D allows 0.6 of a step, and lavapipe's f32 product needs that at 16 bits.
                    Coding::Unorm(16) => within(0.0, 65535.0),
                    Coding::Snorm16 => within(-1.0, 32767.0),
                    _ => coding.encode(found) == coding.encode(given),
                };
                assert!(agrees, "{format:?} channel {index}: D3D12 stores {given:e} as {found:e}");
            }
        }
    }
}
