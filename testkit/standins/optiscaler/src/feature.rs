//! One of the game's features, and the upscaler behind it: the provider's feature, or a substitute.

use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::thread;
use std::time::Duration;

use d4r_direct3d::{List, created};
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use crate::config::{config, note};
use crate::ngx::{FAIL, Parameters, Resource12, SUCCESS, SUPER_SAMPLING};
use crate::parameters::PRESETS;
use crate::pass::Pass;
use crate::provider::Provider;

/// Bits 0, 1, 2, 3, 5 and 6.
const KEPT_FLAGS: u32 = 0b110_1111;
const RELEASE_DELAY: Duration = Duration::from_secs(2);

/// The provider's feature.
struct Provided {
    provider: &'static Provider,
    handle: usize,
    pass: Option<Pass>,
}

enum Upscaler {
    Provided(Provided),
    /// Another upscaler, which here leaves the output alone.
    Substitute,
    /// A re-creation, with so many more of the game's calls before the new feature.
    Changing(u32),
}

pub struct Feature {
    /// The key of `[Upscalers]` for the game's API.
    key: &'static str,
    output_size: [u32; 2],
    upscaler: Upscaler,
}

fn output_size(parameters: Parameters) -> [u32; 2] {
    [c"OutWidth", c"OutHeight"].map(|key| parameters.get(key).unwrap_or(0))
}

fn rewrite_for_creation(parameters: Parameters) {
    let flags = parameters.get::<u32>(c"DLSS.Feature.Create.Flags").unwrap_or(0);
    parameters.set(c"DLSS.Feature.Create.Flags", flags & KEPT_FLAGS);
    for key in [c"Width", c"Height", c"OutWidth", c"OutHeight"] {
        parameters.set(key, parameters.get::<u32>(key).unwrap_or(0));
    }
    if config().switch("DLSS.RenderPresetOverride", false) {
        let preset = config().text("DLSS.RenderPresetForAll").and_then(|text| text.parse().ok()).unwrap_or(0_u32);
        PRESETS.into_iter().for_each(|key| parameters.set(key, preset));
    }
    if parameters.get(c"PerfQualityValue") == Some(4) {
        parameters.set(c"PerfQualityValue", 2);
    }
}

impl Provided {
    fn create(key: &str, list: &ID3D12GraphicsCommandList, parameters: Parameters) -> Option<Self> {
        // SAFETY: the list is live.
        let device: ID3D12Device = created("GetDevice", |out| unsafe { list.GetDevice(out) }).ok()?;
        let provider = Provider::chosen(key).filter(|provider| provider.start(device.as_raw()))?;
        rewrite_for_creation(parameters);
        let mut own = 1_000_000;
        let mut handle = &raw mut own;
        // SAFETY: the arguments are live. The output already points at a handle, which the provider must not use.
        let result = unsafe { (provider.create)(list.as_raw(), SUPER_SAMPLING, parameters, &mut handle) };
        note(format_args!("the provider's CreateFeature gave {result:#x}"));
        (result == SUCCESS).then(|| Self { provider, handle: handle.expose_provenance(), pass: None })
    }

    fn evaluate(&mut self, list: &List, parameters: Parameters, output_state: D3D12_RESOURCE_STATES) -> u32 {
        let raw = with_exposed_provenance_mut(parameters.get::<Resource12>(c"Output").unwrap_or_default().0);
        // SAFETY: the game's output is a live resource, or null.
        let Some(output) = (unsafe { ID3D12Resource::from_raw_borrowed(&raw) }) else { return FAIL };
        if config().switch("CAS.Enabled", false) && self.pass.is_none() {
            self.pass = Some(Pass::new(output).expect("the pass can be made"));
        }
        let typed = |resource: &ID3D12Resource| Resource12(resource.as_raw().expose_provenance());
        parameters.set(c"Sharpness", 0_f32);
        parameters.set(c"Output", typed(self.pass.as_ref().map_or(output, |pass| &pass.input.raw)));
        let handle = with_exposed_provenance_mut(self.handle);
        // SAFETY: the arguments are live.
        let result = unsafe { (self.provider.evaluate)(list.raw.as_raw(), handle, parameters, null_mut()) };
        parameters.set(c"Output", typed(output));
        if result != SUCCESS {
            note(format_args!("notice: the provider's EvaluateFeature gave {result:#x}"));
            return FAIL;
        }
        self.pass.iter().for_each(|pass| pass.record(list, output, output_state));
        SUCCESS
    }

    /// The pass's textures are freed as soon as the provider returns.
    fn release(self) {
        // SAFETY: the handle is the provider's, and is not used again.
        let result = unsafe { (self.provider.release)(with_exposed_provenance_mut(self.handle)) };
        note(format_args!("the provider's ReleaseFeature gave {result:#x}"));
    }
}

impl Upscaler {
    fn create(key: &str, list: &ID3D12GraphicsCommandList, parameters: Parameters, substitute: &str) -> Self {
        Provided::create(key, list, parameters).map(Self::Provided).unwrap_or_else(|| {
            note(format_args!("chose the substitute {substitute}"));
            Self::Substitute
        })
    }
}

impl Feature {
    /// The game sees success, whatever becomes of the provider.
    pub fn create(key: &'static str, list: &ID3D12GraphicsCommandList, parameters: Parameters) -> Self {
        Self { key, output_size: output_size(parameters), upscaler: Upscaler::create(key, list, parameters, "FSR 2") }
    }

    /// Begins a re-creation. The old feature is released later, on another thread.
    pub fn change(&mut self) {
        if let Upscaler::Provided(old) = std::mem::replace(&mut self.upscaler, Upscaler::Changing(2)) {
            thread::spawn(move || {
                thread::sleep(RELEASE_DELAY);
                old.release();
            });
        }
    }

    pub fn evaluate(&mut self, list: &List, parameters: Parameters, output_state: D3D12_RESOURCE_STATES) -> u32 {
        if std::mem::replace(&mut self.output_size, output_size(parameters)) != self.output_size {
            self.change();
        }
        match &mut self.upscaler {
            Upscaler::Changing(0) => self.upscaler = Upscaler::create(self.key, &list.raw, parameters, "XeSS"),
            Upscaler::Changing(calls) => *calls -= 1,
            _ => {}
        }
        match &mut self.upscaler {
            Upscaler::Provided(provided) => provided.evaluate(list, parameters, output_state),
            _ => SUCCESS,
        }
    }

    pub fn release(self) {
        if let Upscaler::Provided(provided) = self.upscaler {
            provided.release();
        }
    }

    pub fn provider(&self) -> Option<&'static Provider> {
        if let Upscaler::Provided(provided) = &self.upscaler { Some(provided.provider) } else { None }
    }
}
