//! NGX's functions for D3D12. Each pointer that a caller passes is null or what NGX's header says.

use std::ffi::c_char;

use d4r_hip::Runtime;
use d4r_ngx::{CommonInfo, DiscoveryInfo, Handle, Requirement, SUPER_SAMPLING, Status};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::IDXGIAdapter;

use super::evaluation::Evaluation;
use super::identity::{Identity, Name};
use super::session::{Session, luid_of};
use super::{Raw, answer, com, objects, parameters};
use crate::failure::{Failure, Result};
use crate::request::Creation;
use crate::{LOG, commands, settings};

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

pub(super) fn id_of(handle: Option<&Handle>) -> Result<u32> {
    handle.map(|handle| handle.id).ok_or_else(|| Failure::invalid("the handle is null"))
}

fn super_sampling(feature: u32) -> Result<()> {
    let other =
        || Failure::new(Status::FEATURE_NOT_SUPPORTED, format!("d4r has super sampling only, not feature {feature}"));
    (feature == SUPER_SAMPLING).then_some(()).ok_or_else(other)
}

unsafe fn init(name: Name, data: *const u16, device: Raw, version: u32, common: *const CommonInfo) -> Result<()> {
    // SAFETY: the exports' contract.
    unsafe { Session::start(com("device", device)?, Identity::new(name, data, version, common)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_Init(
    app: u64,
    data: *const u16,
    device: Raw,
    common: *const CommonInfo,
    version: u32,
) -> Status {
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

/// Goes by the adapter's LUID, since OptiScaler may falsify its vendor. It needs no `Init`, and starts only HIP.
///
/// That happens on the caller's thread, which may hold the loader's lock: the worker could not start then.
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
        let luid = luid_of(description.AdapterLuid);
        let device = settings::hip_root().and_then(|root| Ok(Runtime::load(&root)?.dlss_device_at(luid)?));
        let Err(why) =
            device.and_then(|device| device.ok_or_else(|| Failure::platform("it is no RDNA4 card of HIP's")))
        else {
            return Ok(Requirement::SUPPORTED);
        };
        LOG.line(format!("DLSS cannot run on the adapter {luid}: {why}"));
        Ok(Requirement::ADAPTER_UNSUPPORTED)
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
        give_pointer(out, || Ok(objects::allocate(Some(Session::current()?.capabilities))))
    })
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_GetParameters(out: Out<Raw>) -> Status {
    answer("GetParameters", || give_pointer(out, || Ok(objects::shared(Session::current()?.capabilities))))
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_DestroyParameters(object: Raw) -> Status {
    answer("DestroyParameters", || objects::destroy(object))
}

/// The shim allocates DLSS's scratch memory itself.
#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_GetScratchBufferSize(feature: u32, _parameters: Raw, out: Out<usize>) -> Status {
    answer("GetScratchBufferSize", || give(out, || super_sampling(feature).map(|()| 0)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_CreateFeature(
    _list: Raw,
    feature: u32,
    object: Raw,
    out: Out<*mut Handle>,
) -> Status {
    let create = || {
        super_sampling(feature)?;
        let session = Session::current()?;
        // SAFETY: the exports' contract.
        let creation = Creation::read(unsafe { parameters(object) }?, session.settings.model.preset())?;
        let id = session.create(creation)?;
        let (from, to, model) = (creation.render_size, creation.output_size, session.settings.model);
        LOG.line(format!("feature {id}: {} by {} to {} by {}, model {model}", from[0], from[1], to[0], to[1]));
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
        let (list, (evaluation, uses)) = unsafe {
            (
                com::<ID3D12GraphicsCommandList>("command list", list)?,
                Evaluation::take(id_of(handle)?, parameters(object)?)?,
            )
        };
        evaluation.session().check_device(&commands::device_of(&list)?)?;
        Ok(commands::split(&list, uses, move |submission| evaluation.run(submission).map_err(|failure| failure.text))?)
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
    answer("ReleaseFeature", || Session::current()?.release(id_of(handle)?).map(|()| Session::leave_removed_device()))
}

fn shut_down(device: Option<&ID3D12Device>) -> Result<()> {
    let (is_down, result) = Session::stop(device);
    if is_down {
        objects::empty_all();
    }
    result
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_D3D12_Shutdown() -> Status {
    answer("Shutdown", || shut_down(None))
}

/// Null stands for every device.
#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_D3D12_Shutdown1(device: Raw) -> Status {
    // SAFETY: the exports' contract.
    let device = || (!device.is_null()).then(|| unsafe { com("device", device) }).transpose();
    answer("Shutdown1", || shut_down(device()?.as_ref()))
}
