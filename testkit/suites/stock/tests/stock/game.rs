//! The game's process: it loads OptiScaler, and then asks for NGX and NVAPI by their usual names.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::{env, mem};

use standin_optiscaler::ngx::{InitExt, InitProject, Parameters, SUCCESS};
use windows::Win32::Foundation::HMODULE;
use windows::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress, LoadLibraryW};
use windows::core::{HSTRING, PCSTR};

pub const OPTISCALER: &str = "OptiScaler.asi";
pub const FINISHED: &str = "the game ran to its end";
/// Marks the game's process, and holds the folder that it is to take for Windows'.
pub const SYSTEM: &str = "STANDIN_GAME_SYSTEM";

/// Calls exports or D3D12, with valid arguments.
macro_rules! call {
    ($($calls:tt)*) => {
        // SAFETY: see above.
        unsafe { $($calls)* }
    };
}
pub(crate) use call;

pub fn load(name: impl Into<HSTRING>) -> HMODULE {
    call!(LoadLibraryW(&name.into())).unwrap()
}

pub fn is_loaded(name: &str) -> bool {
    call!(GetModuleHandleW(&HSTRING::from(name))).is_ok()
}

pub fn export<F>(module: HMODULE, name: &CStr) -> Option<F> {
    call!(GetProcAddress(module, PCSTR(name.as_ptr().cast())).map(|function| mem::transmute_copy(&function)))
}

pub fn set_env(name: &str, value: impl AsRef<std::ffi::OsStr>) {
    // SAFETY: on Windows the environment is locked.
    unsafe { env::set_var(name, value) }
}

/// NGX, as the game has loaded it.
#[derive(Clone, Copy)]
pub struct Ngx(pub HMODULE);

/// In the game's process, runs `body` and then ends the process with no more ado, as games do.
pub fn as_the_game(body: impl FnOnce(Ngx)) {
    let Some(system) = env::var_os(SYSTEM) else { return };
    set_env("SystemRoot", system);
    assert!(!is_loaded("d3d12.dll"), "D3D12 comes after the plugin");
    let optiscaler = load(&*env::current_exe().unwrap().with_file_name(OPTISCALER));
    let ngx = Ngx(load("nvngx.dll"));
    assert_eq!(ngx.0, optiscaler);
    body(ngx);
    println!("{FINISHED}");
    std::process::exit(0);
}

impl Ngx {
    pub fn function<F>(self, name: &CStr) -> F {
        export(self.0, name).unwrap()
    }

    fn data_folder() -> HSTRING {
        HSTRING::from(&*env::current_dir().unwrap())
    }

    pub fn init(self) -> Self {
        let init = self.function::<InitExt>(c"NVSDK_NGX_D3D12_Init_Ext");
        assert_eq!(call!(init(0xABC, Self::data_folder().as_ptr(), null_mut(), 0x15, null())), SUCCESS);
        self
    }

    pub fn init_project(self) -> Self {
        let (init, data) = (self.function::<InitProject>(c"NVSDK_NGX_D3D12_Init_ProjectID"), Self::data_folder());
        let project = c"0F71CA1E-5CA1-E42A-AC1E-5CA1E0A11E55".as_ptr();
        assert_eq!(call!(init(project, 1, c"5.4".as_ptr(), data.as_ptr(), null_mut(), 0x15, null())), SUCCESS);
        self
    }

    pub fn parameters(self) -> Parameters {
        let mut parameters = None;
        self.function::<extern "C" fn(&mut Option<Parameters>) -> u32>(c"NVSDK_NGX_D3D12_GetCapabilityParameters")(
            &mut parameters,
        );
        parameters.unwrap()
    }

    pub fn change_settings(self) {
        self.function::<extern "C" fn()>(c"standin_change_settings")();
    }

    pub fn shut_down(self) {
        assert_eq!(self.function::<extern "C" fn() -> u32>(c"NVSDK_NGX_D3D12_Shutdown")(), SUCCESS);
    }
}
