//! NGX's functions for D3D12. Each pointer that a caller passes is null or what NGX's header says.

use std::ffi::c_char;

use d4r_hip::Luid;
use d4r_interop::luid_of;
use d4r_ngx::{CommonInfo, DiscoveryInfo, Handle, Requirement, SUPER_SAMPLING, Status};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::IDXGIAdapter;

use super::{Raw, answer, answer_freeing, com, evaluation, id_of, lifecycle, monitor, objects, parameters};
use crate::d3d12::lists;
use crate::engine::dlss::{Identity, Name, check_adapter};
use crate::engine::statistics;
use crate::engine::worker::Worker;
use crate::failure::{Failure, Result};
use crate::request::Creation;
use crate::{LOG, settings};

/// Where a result goes. It is null for a caller that passed null.
type Out<'a, T> = Option<&'a mut std::mem::MaybeUninit<T>>;

fn give<T>(out: Out<T>, value: impl FnOnce() -> Result<T>) -> Result<()> {
    out.ok_or_else(|| Failure::invalid("the pointer for the result is null"))?.write(value()?);
    Ok(())
}

/// Like [`give`], and a failure leaves null.
fn give_pointer<T>(mut out: Out<*mut T>, value: impl FnOnce() -> Result<*mut T>) -> Result<()> {
    out.as_mut().map(|out| out.write(std::ptr::null_mut()));
    give(out, value)
}

fn super_sampling(feature: u32) -> Result<()> {
    let other =
        || Failure::new(Status::FEATURE_NOT_SUPPORTED, format!("d4r has super sampling only, not feature {feature}"));
    (feature == SUPER_SAMPLING).then_some(()).ok_or_else(other)
}

unsafe fn init(name: Name, data: *const u16, device: Raw, version: u32, common: *const CommonInfo) -> Result<()> {
    // SAFETY: the exports' contract.
    let (device, identity) = unsafe { (com("device", device)?, Identity::new(name, data, version, common)) };
    lifecycle::start(&device, identity)?;
    lifecycle::current().map(|session| monitor::start(session.settings().wait_limit))
}

/// The SDK's library passes the common information and then the version. The core's own export takes only the version,
/// which no aligned address can be.
#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_Init(
    app: u64,
    data: *const u16,
    device: Raw,
    common: *const CommonInfo,
    version: u32,
) -> Status {
    let is_version = !common.is_null() && (common.addr() < 0x1_0000 || !common.is_aligned());
    let (common, version) = if is_version { (std::ptr::null(), common.addr() as u32) } else { (common, version) };
    // SAFETY: the exports' contract.
    answer("Init", || unsafe { init(Name::App(app), data, device, version, common) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_Init_Ext(
    app: u64,
    data: *const u16,
    device: Raw,
    version: u32,
    common: *const CommonInfo,
) -> Status {
    // SAFETY: the exports' contract.
    answer("Init_Ext", || unsafe { init(Name::App(app), data, device, version, common) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_Init_ProjectID(
    id: *const c_char,
    engine: i32,
    engine_version: *const c_char,
    data: *const u16,
    device: Raw,
    version: u32,
    common: *const CommonInfo,
) -> Status {
    // SAFETY: the exports' contract.
    answer("Init_ProjectID", || unsafe {
        init(Name::project(id, engine, engine_version)?, data, device, version, common)
    })
}

/// Asks HIP on a thread of its own, so that there is a limit, and a start that is under way is not waited for.
fn verdict_on(adapter: Luid) -> u32 {
    if d4r_loader::holds_loader_lock() {
        LOG.line("HIP cannot start inside a DllMain, so the adapter counts as supported until Init".into());
        return Requirement::SUPPORTED;
    }
    let ask = || {
        d4r_loader::pin().map_err(Failure::platform)?;
        Worker::start()?.run("starting HIP", settings::load().0.wait_limit, move |(): &mut ()| check_adapter(adapter))
    };
    let Err(why) = ask() else { return Requirement::SUPPORTED };
    LOG.line(format!("DLSS cannot run on the adapter {adapter}: {why}"));
    Requirement::ADAPTER_UNSUPPORTED
}

/// Goes by the adapter's LUID, since OptiScaler may falsify its vendor. It needs no `Init`, and starts only HIP.
#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_GetFeatureRequirements(
    adapter: Raw,
    asked: Option<&DiscoveryInfo>,
    out: Out<Requirement>,
) -> Status {
    let verdict = || {
        // SAFETY: the exports' contract.
        let description = unsafe { com::<IDXGIAdapter>("adapter", adapter)?.GetDesc() }.map_err(Failure::platform)?;
        if asked.ok_or_else(|| Failure::invalid("the discovery information is null"))?.feature != SUPER_SAMPLING {
            return Ok(Requirement::NOT_IMPLEMENTED);
        }
        Ok(verdict_on(luid_of(description.AdapterLuid)))
    };
    answer("GetFeatureRequirements", || give(out, || verdict().map(Requirement::new)))
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_AllocateParameters(out: Out<Raw>) -> Status {
    answer("AllocateParameters", || give_pointer(out, || Ok(objects::allocate(None))))
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_GetCapabilityParameters(out: Out<Raw>) -> Status {
    answer("GetCapabilityParameters", || {
        give_pointer(out, || Ok(objects::allocate(Some(lifecycle::current()?.capabilities))))
    })
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_GetParameters(out: Out<Raw>) -> Status {
    answer("GetParameters", || give_pointer(out, || Ok(objects::shared(lifecycle::current()?.capabilities))))
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_DestroyParameters(object: Raw) -> Status {
    answer_freeing("DestroyParameters", || objects::destroy(object))
}

/// The shim allocates DLSS's scratch memory itself.
#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_GetScratchBufferSize(feature: u32, _parameters: Raw, out: Out<usize>) -> Status {
    answer("GetScratchBufferSize", || give(out, || super_sampling(feature).map(|()| 0)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_CreateFeature(
    list: Raw,
    feature: u32,
    object: Raw,
    out: Out<*mut Handle>,
) -> Status {
    let create = || {
        super_sampling(feature)?;
        // SAFETY: the exports' contract.
        let (list, parameters) = unsafe { (lists::com::<ID3D12GraphicsCommandList>(list), parameters(object)?) };
        let session = lifecycle::resume(list.as_ref().and_then(|list| lists::device_of(list).ok()).as_ref())?;
        // The first frame may be on this list, which was then opened before the hooks. It is followed from here on.
        let _ = list.as_ref().map(lists::followed);
        let creation = Creation::read(parameters, session.settings().model.preset())?;
        let (id, from, to) = (session.create(creation)?, creation.render_size, creation.output_size);
        let preset = creation.preset().map_or("DLSS's default preset".into(), |letter| format!("preset {letter}"));
        LOG.line(format!("feature {id}: {} by {} to {} by {}, {preset}", from[0], from[1], to[0], to[1]));
        // Its four bytes are never freed, so a handle that is used after its release is refused, not misread.
        Ok(Box::into_raw(Box::new(Handle { id })))
    };
    answer("CreateFeature", || give_pointer(out, create))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_EvaluateFeature(
    list: Raw,
    handle: Option<&Handle>,
    object: Raw,
    _progress: Raw,
) -> Status {
    answer("EvaluateFeature", || {
        // SAFETY: the exports' contract.
        let list: ID3D12GraphicsCommandList = unsafe { com("command list", list) }?;
        // SAFETY: the exports' contract.
        let Some(evaluation) = (unsafe { evaluation(&list, handle, object) })? else { return Ok(()) };
        evaluation.record(&list).inspect_err(|_| statistics::count(false))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_EvaluateFeature_C(
    list: Raw,
    handle: Option<&Handle>,
    object: Raw,
    progress: Raw,
) -> Status {
    // SAFETY: the same contract.
    unsafe { NVSDK_NGX_D3D12_EvaluateFeature(list, handle, object, progress) }
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_ReleaseFeature(handle: Option<&Handle>) -> Status {
    answer_freeing("ReleaseFeature", || lifecycle::release(id_of(handle)?))
}

fn shut_down(device: Option<&ID3D12Device>) -> Result<()> {
    let (is_down, result) = lifecycle::stop(device);
    if is_down {
        objects::empty_all();
    }
    result
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_Shutdown() -> Status {
    answer_freeing("Shutdown", || shut_down(None))
}

/// Null stands for every device.
#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_Shutdown1(device: Raw) -> Status {
    // SAFETY: the exports' contract.
    let device = || (!device.is_null()).then(|| unsafe { com("device", device) }).transpose();
    answer_freeing("Shutdown1", || shut_down(device()?.as_ref()))
}
