//! A custom provider: where it is found, and the only calls that it gets.

use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use windows::core::HSTRING;

use crate::config::{config, note};
use crate::detour::export;
use crate::ngx::{CommonInfo, Create, Evaluate, InitExt, InitProject, Raw, Release, SUCCESS};
use crate::{loads, plugins};

const BUILT_IN: [&str; 6] = ["dlss", "xess", "fsr21", "fsr22", "fsr31", "fsr31_12"];

/// What the game's `Init` said.
pub struct Identity {
    pub app: u64,
    /// The project, the engine and its version.
    pub project: Option<(CString, i32, CString)>,
    pub data: HSTRING,
    pub sdk: u32,
}

pub static IDENTITY: Mutex<Option<Identity>> = Mutex::new(None);
static PROVIDER: OnceLock<Option<Provider>> = OnceLock::new();

pub struct Provider {
    init_ext: Option<InitExt>,
    init_project: Option<InitProject>,
    pub create: Create,
    pub evaluate: Evaluate,
    pub release: Release,
    shutdown: Option<extern "C" fn() -> u32>,
    shutdown1: Option<extern "C" fn(Raw, &mut u32) -> u32>,
    /// It stays so until `Shutdown`, whatever becomes of the device.
    is_started: AtomicBool,
}

/// `nvngx.dll`, or else the first DLL that is listed.
fn library_in(folder: &Path) -> Option<PathBuf> {
    let mut dlls: Vec<_> =
        folder.read_dir().ok()?.flatten().map(|entry| entry.file_name().to_ascii_lowercase()).collect();
    dlls.retain(|name| name.to_string_lossy().ends_with(".dll"));
    Some(folder.join(dlls.into_iter().min_by_key(|name| (name != "nvngx.dll", name.clone()))?))
}

unsafe extern "C" fn log(text: *const c_char, _: i32, _: u32) {
    // SAFETY: a message is terminated.
    note(format_args!("NGX: {}", unsafe { CStr::from_ptr(text) }.to_string_lossy()));
}

impl Provider {
    /// The provider that a key of `[Upscalers]` names. It is loaded once, and a failed load is not repeated.
    pub fn chosen(key: &str) -> Option<&'static Self> {
        let name = config().text(key)?.to_lowercase();
        PROVIDER.get_or_init(|| Self::load(&name)).as_ref()
    }

    fn load(name: &str) -> Option<Self> {
        let folder = config().home.join("custom").join(name).join("dlss");
        let file = library_in(&folder).filter(|_| !BUILT_IN.contains(&name))?;
        let module = loads::load(&file)?;
        note(format_args!("loaded the provider {}", file.display()));
        plugins::greet(module);
        // SAFETY: those are the exports' types.
        unsafe {
            Some(Self {
                init_ext: export(module, c"NVSDK_NGX_D3D12_Init_Ext"),
                init_project: export(module, c"NVSDK_NGX_D3D12_Init_ProjectID"),
                create: export(module, c"NVSDK_NGX_D3D12_CreateFeature")?,
                evaluate: export(module, c"NVSDK_NGX_D3D12_EvaluateFeature")?,
                release: export(module, c"NVSDK_NGX_D3D12_ReleaseFeature")?,
                shutdown: export(module, c"NVSDK_NGX_D3D12_Shutdown"),
                shutdown1: export(module, c"NVSDK_NGX_D3D12_Shutdown1"),
                is_started: AtomicBool::new(false),
            })
        }
    }

    /// Calls `Init`, unless one has succeeded.
    pub fn start(&self, device: Raw) -> bool {
        if self.is_started.load(SeqCst) {
            return true;
        }
        let identity = IDENTITY.lock().expect("a panic ends the process");
        let Identity { app, project, data, sdk } = identity.as_ref().expect("the game has called Init");
        let mut folders = [&config().home, &config().game].map(|folder| [&*HSTRING::from(&**folder), &[0]].concat());
        let paths = folders.each_ref().map(|folder| folder.as_ptr());
        let internal = std::ptr::null_mut();
        let common =
            CommonInfo { paths: paths.as_ptr(), path_count: 2, internal, log, log_level: 1, logs_only_here: false };
        // SAFETY: all that the arguments point to outlives the call.
        let result = unsafe {
            match (project, self.init_project, self.init_ext) {
                (Some((id, engine, version)), Some(init), _) => {
                    init(id.as_ptr(), *engine, version.as_ptr(), data.as_ptr(), device, *sdk, &common)
                }
                (_, _, Some(init)) => init(*app, data.as_ptr(), device, *sdk, &common),
                _ => return false,
            }
        };
        // The real one's information is on its stack, so a provider that keeps a pointer finds other bytes there.
        std::hint::black_box(&mut folders).iter_mut().for_each(|folder| folder[0] = u16::from(b'?'));
        note(format_args!("the provider's Init gave {result:#x}"));
        if result == SUCCESS {
            self.is_started.store(true, SeqCst);
            std::thread::sleep(Duration::from_millis(500));
        }
        result == SUCCESS
    }

    pub fn shut_down(&self) {
        let result = self.shutdown.map(|call| call()).or_else(|| Some(self.shutdown1?(std::ptr::null_mut(), &mut 0)));
        note(format_args!("the provider's Shutdown gave {:#x}", result.unwrap_or(0)));
        self.is_started.store(false, SeqCst);
    }
}
