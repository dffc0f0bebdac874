//! The core's functions for CUDA. Each pointer that a caller passes is what NGX's header says.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsString, c_char, c_void};
use std::io::Write;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::{env, fs};

use d4r_ngx::{CommonInfo, Handle, Object, Parameters, ParametersRef, Pointer, Status};
use standin_faults::Orders;

use crate::cuda::{Result, check_card};
use crate::feature::Feature;

type Raw = *mut c_void;

pub(crate) static ORDERS: Orders = Orders::new("NGX");
static JOURNAL: Mutex<Option<PathBuf>> = Mutex::new(None);
static CORE: Mutex<Option<Core>> = Mutex::new(None);

struct Core {
    /// The DLSS file's bytes.
    dlss: Vec<u8>,
    /// What `Init` was given, which must be the same at `Shutdown`.
    search: Option<(usize, Vec<PathBuf>)>,
    objects: BTreeMap<usize, Box<Object>>,
    features: BTreeMap<usize, (Box<Handle>, Feature)>,
}

fn locked<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().expect("a panic in an export ends the process")
}

pub(crate) fn note(line: &str) {
    if let Some(Ok(mut file)) =
        locked(&JOURNAL).as_ref().map(|path| fs::File::options().create(true).append(true).open(path))
    {
        writeln!(file, "{line}").expect("the data folder is writable");
    }
}

fn answer(function: &'static str, body: impl FnOnce() -> Result<()>) -> Status {
    if ORDERS.has(&format!("refuse:{function}")) {
        return Status::INVALID_PARAMETER;
    }
    if ORDERS.fails(function) {
        return Status::FAIL;
    }
    body()
        .inspect_err(|why| eprintln!("stand-in NGX: {function}: {why}"))
        .map_or(Status::PLATFORM_ERROR, |()| Status::SUCCESS)
}

fn with_core(function: &'static str, body: impl FnOnce(&mut Core) -> Result<()>) -> Status {
    answer(function, || body(locked(&CORE).as_mut().ok_or("not initialised")?))
}

unsafe fn path(text: *const u16) -> PathBuf {
    // SAFETY: the caller's promise.
    let units: Vec<_> = (0..).map(|index| unsafe { *text.add(index) }).take_while(|&unit| unit != 0).collect();
    OsString::from_wide(&units).into()
}

unsafe fn folders(common: &CommonInfo) -> Vec<PathBuf> {
    // SAFETY: the caller's promise.
    (0..common.path_count as usize).map(|index| unsafe { path(*common.paths.add(index)) }).collect()
}

unsafe fn init(who: String, data: *const u16, version: u32, common: Option<&CommonInfo>) -> Status {
    if !(0x13..=0x15).contains(&version) {
        return Status::OUT_OF_DATE;
    }
    answer("Init", || {
        // SAFETY: the caller's promise.
        let (data, search) = unsafe {
            (path(data), common.map(|common| (std::ptr::from_ref(common).expose_provenance(), folders(common))))
        };
        *locked(&JOURNAL) = Some(data.join("standin_ngx.log"));
        note(&format!("Init {who} version={version:#x}"));
        search.iter().flat_map(|(_, folders)| folders).for_each(|folder| note(&format!("search {}", folder.display())));
        if let Some(&CommonInfo { log: Some(log), log_level, .. }) = common {
            // SAFETY: the caller's promise.
            unsafe { log(c"the stand-in core starts".as_ptr(), log_level, 0) };
        }
        check_card()?;
        let file = match &search {
            Some((_, folders)) => folders.first().ok_or("there is no search path")?.join("nvngx_dlss.dll"),
            None => d4r_loader::loaded_file("nvngx_dlss.dll").ok_or("DLSS is not loaded")?,
        };
        let dlss = fs::read(&file).map_err(|error| format!("{}: {error}", file.display()))?;
        *locked(&CORE) = Some(Core { dlss, search, objects: BTreeMap::new(), features: BTreeMap::new() });
        Ok(())
    })
}

/// As the real one, it takes its third and fourth arguments for what its own form has there.
#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_CUDA_Init(app: u64, data: *const u16, third: usize, fourth: usize) -> Status {
    let is_sdk = env::var("STANDIN_NGX_FORM").is_ok_and(|form| form == "sdk");
    // SAFETY: the exports' contract. A small number is a version in the wrong place, where the real one would crash.
    unsafe {
        match is_sdk {
            false => init(format!("driver app={app:#x}"), data, third as u32, None),
            true if third < 0x1_0000 => Status::INVALID_PARAMETER,
            true => init(
                format!("sdk app={app:#x}"),
                data,
                fourth as u32,
                std::ptr::with_exposed_provenance::<CommonInfo>(third).as_ref(),
            ),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NVSDK_NGX_CUDA_Init_ProjectID(
    id: *const c_char,
    engine: i32,
    engine_version: *const c_char,
    data: *const u16,
    version: u32,
    common: Option<&CommonInfo>,
) -> Status {
    // SAFETY: the exports' contract.
    unsafe {
        init(
            format!("project={:?} engine={engine} {:?}", CStr::from_ptr(id), CStr::from_ptr(engine_version)),
            data,
            version,
            common,
        )
    }
}

impl Core {
    fn give(&mut self, out: &mut Raw, fill: impl FnOnce(&ParametersRef)) -> Result<()> {
        let object = Object::new();
        object.with(fill);
        *out = object.as_raw();
        self.objects.insert(out.addr(), object);
        Ok(())
    }

    fn own(&self, object: Raw) -> Result<Parameters> {
        // SAFETY: it is one of ours, which lives while the lock is held.
        let own = self.objects.get(&object.addr()).and_then(|_| unsafe { Parameters::from_raw(object) });
        own.ok_or("not an object of the core's".into())
    }
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_CUDA_AllocateParameters(out: &mut Raw) -> Status {
    with_core("AllocateParameters", |core| core.give(out, |_| ()))
}

/// Answers with half the display's size, on the caller's object.
unsafe extern "C" fn optimal_settings(object: Raw) -> Status {
    // SAFETY: the callback's contract.
    let Some(object) = (unsafe { Parameters::from_raw(object) }) else { return Status::INVALID_PARAMETER };
    for (from, to) in [(c"Width", c"OutWidth"), (c"Height", c"OutHeight")] {
        object.set(to, object.get::<u32>(from).unwrap_or(0) / 2);
    }
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_CUDA_GetCapabilityParameters(out: &mut Raw) -> Status {
    let fill = |to: &ParametersRef| {
        let (is_outdated, is_missing) = (ORDERS.has("outdated"), ORDERS.has("unavailable"));
        to.set(c"SuperSampling.Available", i32::from(!is_missing && !is_outdated));
        to.set(c"SuperSampling.NeedsUpdatedDriver", i32::from(is_outdated));
        to.set(c"SuperSampling.FeatureInitResult", if is_missing { Status::FEATURE_NOT_FOUND.0 as i32 } else { 1 });
        to.set(c"SuperSampling.MinDriverVersionMajor", 512_u32);
        to.set(c"SuperSampling.MinDriverVersionMinor", 15_u32);
        to.set(c"DLSSOptimalSettingsCallback", Pointer((optimal_settings as *const ()).expose_provenance()));
    };
    with_core("GetCapabilityParameters", |core| core.give(out, fill))
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_CUDA_DestroyParameters(object: Raw) -> Status {
    with_core("DestroyParameters", |core| core.own(object).map(|_| drop(core.objects.remove(&object.addr()))))
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_CUDA_CreateFeature(feature: u32, object: Raw, out: &mut *const Handle) -> Status {
    with_core("CreateFeature", |core| {
        let (handle, feature) = (Box::new(Handle { id: feature }), Feature::create(core.own(object)?, &core.dlss)?);
        *out = &raw const *handle;
        core.features.insert(out.addr(), (handle, feature));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_CUDA_EvaluateFeature(handle: *const Handle, object: Raw, _progress: Raw) -> Status {
    with_core("EvaluateFeature", |core| {
        if let Ok(time) = env::var("STANDIN_NGX_MILLISECONDS") {
            std::thread::sleep(std::time::Duration::from_millis(time.parse().expect("a number")));
            return Ok(());
        }
        core.features.get(&handle.addr()).ok_or("no such feature")?.1.evaluate(core.own(object)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_CUDA_ReleaseFeature(handle: *const Handle) -> Status {
    with_core("ReleaseFeature", |core| core.features.remove(&handle.addr()).map(drop).ok_or("no such feature".into()))
}

/// Fails if the caller has left objects or features behind, or has not kept the search path.
#[unsafe(no_mangle)]
extern "C" fn NVSDK_NGX_CUDA_Shutdown() -> Status {
    answer("Shutdown", || {
        let core = locked(&CORE).take().ok_or("not initialised")?;
        note("Shutdown");
        // SAFETY: the caller keeps the structure until now.
        let is_kept = core
            .search
            .as_ref()
            .is_none_or(|(at, given)| unsafe { folders(&*std::ptr::with_exposed_provenance(*at)) } == *given);
        match (core.objects.len(), core.features.len(), is_kept) {
            (0, 0, true) => Ok(()),
            left => Err(format!("objects, features, search path kept: {left:?}")),
        }
    })
}

/// How many calls there have been. The real core has no such export.
#[unsafe(no_mangle)]
extern "C" fn standin_ngx_calls() -> u64 {
    ORDERS.calls_of("")
}

/// 0 unless it is initialised. The real core has no such export.
#[unsafe(no_mangle)]
extern "C" fn standin_ngx_live_handles() -> u64 {
    locked(&CORE).as_ref().map_or(0, |core| 1 + core.objects.len() + core.features.len()) as u64
}
