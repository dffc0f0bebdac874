//! NGX as the game sees it. There is no `NVSDK_NGX_CUDA_` function. Each pointer is what NGX's header says.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};

use d4r_direct3d::{List, created};
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::{Interface, PCWSTR};

use crate::bridge::Bridge;
use crate::feature::Feature;
use crate::ngx::{FAIL, Parameters, Raw, SUCCESS};
use crate::parameters::capabilities;
use crate::provider::{IDENTITY, Identity};

/// By the number in their handles. A D3D11 game's feature has a bridge.
type Features = BTreeMap<u32, (Feature, Option<Bridge>)>;

fn features() -> MutexGuard<'static, Features> {
    static FEATURES: Mutex<Features> = Mutex::new(BTreeMap::new());
    FEATURES.lock().expect("a panic ends the process")
}

fn add(feature: Feature, bridge: Option<Bridge>, handle: &mut *mut u32) -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1_000_000);
    let number = NEXT.fetch_add(1, SeqCst);
    features().insert(number, (feature, bridge));
    *handle = Box::into_raw(Box::new(number));
    SUCCESS
}

/// The provider hears nothing of the game's `Init`.
fn remember(identity: Identity) -> u32 {
    *IDENTITY.lock().expect("a panic ends the process") = Some(identity);
    SUCCESS
}

/// The game's list, as the client's type. That wants an allocator too, which is not used.
unsafe fn borrowed(list: Raw) -> List {
    // SAFETY: the caller passes a live list.
    unsafe {
        let raw = ID3D12GraphicsCommandList::from_raw_borrowed(&list).expect("the game passes a list").clone();
        let device: ID3D12Device = created("GetDevice", |out| raw.GetDevice(out)).expect("a list has a device");
        List { allocator: device.CreateCommandAllocator(raw.GetType()).expect("a device makes allocators"), raw }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_Init_Ext(app: u64, data: PCWSTR, _: Raw, sdk: u32, _: Raw) -> u32 {
    // SAFETY: the export's contract.
    remember(Identity { app, project: None, data: unsafe { data.to_hstring() }, sdk })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D11_Init_Ext(app: u64, data: PCWSTR, device: Raw, sdk: u32, common: Raw) -> u32 {
    // SAFETY: the export's contract.
    unsafe { NVSDK_NGX_D3D12_Init_Ext(app, data, device, sdk, common) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_Init_ProjectID(
    project: *const c_char,
    engine: i32,
    version: *const c_char,
    data: PCWSTR,
    _: Raw,
    sdk: u32,
    _: Raw,
) -> u32 {
    // SAFETY: the export's contract.
    let (id, version, data) = unsafe { (CStr::from_ptr(project), CStr::from_ptr(version), data.to_hstring()) };
    remember(Identity { app: 0x1337, project: Some((id.into(), engine, version.into())), data, sdk })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_GetCapabilityParameters(out: *mut Parameters) -> u32 {
    // SAFETY: the export's contract.
    unsafe { out.write(capabilities()) };
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_CreateFeature(
    list: Raw,
    _: u32,
    parameters: Parameters,
    out: &mut *mut u32,
) -> u32 {
    // SAFETY: the export's contract.
    add(Feature::create("Upscalers.Dx12Upscaler", &unsafe { borrowed(list) }.raw, parameters), None, out)
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D11_CreateFeature(_: Raw, _: u32, parameters: Parameters, out: &mut *mut u32) -> u32 {
    let (bridge, feature) = Bridge::create(parameters).expect("D3D12 works");
    add(feature, Some(bridge), out)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_EvaluateFeature(list: Raw, handle: &u32, parameters: Parameters, _: Raw) -> u32 {
    // SAFETY: the export's contract.
    let (list, state) = (unsafe { borrowed(list) }, D3D12_RESOURCE_STATE_UNORDERED_ACCESS);
    features().get_mut(handle).map_or(FAIL, |(feature, _)| feature.evaluate(&list, parameters, state))
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D11_EvaluateFeature(_: Raw, handle: &u32, parameters: Parameters, _: Raw) -> u32 {
    match features().get_mut(handle) {
        Some((feature, Some(bridge))) => bridge.evaluate(feature, parameters).expect("D3D12 works"),
        _ => FAIL,
    }
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_ReleaseFeature(handle: &u32) -> u32 {
    let removed = features().remove(handle);
    removed.map(|(feature, _bridge)| feature.release()).map_or(FAIL, |()| SUCCESS)
}

/// The provider is shut down only if a feature is still current, and that feature is never released.
#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_Shutdown() -> u32 {
    let features = std::mem::take(&mut *features());
    features.values().find_map(|(feature, _)| feature.provider()).inspect(|provider| provider.shut_down());
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn standin_change_settings() {
    features().values_mut().for_each(|(feature, _)| feature.change());
}
