//! The bridge for D3D11 games: OptiScaler's own D3D12 device, queue and list, and copies of the game's textures.

use std::ffi::CStr;
use std::ptr::with_exposed_provenance_mut;
use std::sync::LazyLock;

use d4r_direct3d::{Gpu, List, Result};
use windows::Win32::Foundation::E_NOINTERFACE;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;
use windows::core::{GUID, HRESULT, Interface};

use crate::config::note;
use crate::feature::Feature;
use crate::ngx::{AUTO_EXPOSURE, Parameters, Raw, Resource11, Untyped};

/// Stands for a D3D11 texture, since Wine shares none with D3D12. Any method but `IUnknown`'s ends the process.
#[repr(C)]
pub struct Texture11 {
    vtable: *const *const (),
    format: DXGI_FORMAT,
    size: [u32; 2],
    /// Its pixels, with no padding.
    pub bytes: Vec<u8>,
}

extern "system" fn query(_: Raw, _: *const GUID, out: &mut Raw) -> HRESULT {
    *out = std::ptr::null_mut();
    E_NOINTERFACE
}

extern "system" fn count(_: Raw) -> u32 {
    1
}

extern "system" fn misused() {
    note("a D3D11 texture was used as a D3D12 resource");
    std::process::abort()
}

const VTABLE: &[*const (); 16] = &{
    let mut methods = [misused as *const (); 16];
    (methods[0], methods[1], methods[2]) = (query as _, count as _, count as _);
    methods
};

impl Texture11 {
    /// A texture with these pixels.
    pub fn new(format: DXGI_FORMAT, size: [u32; 2], bytes: Vec<u8>) -> Self {
        Self { vtable: VTABLE.as_ptr(), format, size, bytes }
    }
}

pub struct Bridge {
    gpu: &'static Gpu,
    list: List,
}

impl Bridge {
    /// Also creates the feature, on the bridge's open list.
    pub fn create(parameters: Parameters) -> Result<(Self, Feature)> {
        // All features share the device and the queue.
        static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open().expect("D3D12 works"));
        let gpu = &*GPU;
        let list = gpu.list()?;
        let feature = Feature::create("Upscalers.Dx11Upscaler", &list.raw, parameters);
        list.close()?;
        Ok((Self { gpu, list }, feature))
    }

    /// Images go to the provider as `void*`, in the common state and with no barrier.
    pub fn evaluate(&self, feature: &mut Feature, parameters: Parameters) -> Result<u32> {
        let is_auto = parameters.get::<u32>(c"DLSS.Feature.Create.Flags").unwrap_or(0) & AUTO_EXPOSURE != 0;
        // With auto exposure the game's exposure stays where it is.
        let exposure = Some(c"ExposureTexture").filter(|_| !is_auto);
        let mut shared = Vec::new();
        for key in [c"Color", c"Depth", c"MotionVectors", c"Output"].into_iter().chain(exposure) {
            let Some(theirs) = texture(parameters, key) else { continue };
            let [width, height] = theirs.size;
            let ours = self.gpu.texture(theirs.format, width, height, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS)?;
            self.gpu.write_texture(&ours, &theirs.bytes)?;
            parameters.set(key, Untyped(ours.raw.as_raw().expose_provenance()));
            shared.push((key, theirs, ours));
        }

        // The queue waits for D3D11's signal, which the real one has flushed by now.
        // SAFETY: the queue and the fence are live.
        let _fence = unsafe {
            let fence: ID3D12Fence = self.gpu.raw.CreateFence(1, D3D12_FENCE_FLAG_NONE).expect("a device makes fences");
            self.gpu.queue.raw.Wait(&fence, 1).expect("a queue can wait");
            fence
        };
        self.list.reset(None)?;
        let result = feature.evaluate(&self.list, parameters, D3D12_RESOURCE_STATE_COMMON);
        self.list.close()?;
        self.gpu.queue.submit(&[&self.list]);
        self.gpu.queue.finish()?;

        for (key, theirs, ours) in shared {
            theirs.bytes = self.gpu.read_texture(&ours)?;
            parameters.set(key, Resource11(std::ptr::from_mut(theirs).expose_provenance()));
        }
        Ok(result)
    }
}

fn texture<'a>(parameters: Parameters, key: &CStr) -> Option<&'a mut Texture11> {
    // SAFETY: a D3D11 game's image is null or one of these, which it leaves alone during the call.
    unsafe { with_exposed_provenance_mut::<Texture11>(parameters.get::<Resource11>(key)?.0).as_mut() }
}
