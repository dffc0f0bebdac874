//! The installed shim, which is loaded when the first device is made.

use std::error::Error;
use std::ffi::c_void;
use std::path::Path;
use std::sync::OnceLock;

use d4r_dll::Log;
use d4r_loader::Library;
use d4r_settings::Layout;
use windows::Win32::Graphics::Direct3D12::ID3D12Device;
use windows::core::{IUnknown, Interface};

pub type Outcome = Result<(), Box<dyn Error>>;

type Install = unsafe extern "C" fn(device: *mut c_void) -> u32;

pub struct Provider {
    layout: Layout,
    /// The shim's own.
    log: Log,
}

impl Provider {
    /// Looks in each folder that may be OptiScaler's home: the one above its plugins, and then its two defaults.
    pub fn find() -> Option<&'static Self> {
        static FOUND: OnceLock<Provider> = OnceLock::new();
        let (own, program) = (d4r_loader::own_file()?, std::env::current_exe().ok()?);
        let game = program.parent()?;
        let homes =
            own.ancestors().nth(2).map(Path::to_owned).into_iter().chain([game.join("OptiScaler"), game.into()]);
        // OptiScaler denies that the shim's own file exists.
        let layout = homes.map(|home| Layout::of_provider(&home)).find(|layout| layout.ini().is_file())?;
        Some(FOUND.get_or_init(|| Self { log: Log::new("nvngx", Some(layout.folder.clone()), false), layout }))
    }

    /// Runs a step whose failure or panic is logged, and never reaches the game.
    pub fn attempt(&self, doing: &str, step: impl FnOnce() -> Outcome) {
        if let Some(Err(error)) = self.log.guard("the plugin", step) {
            self.log.line(format!("the plugin failed while {doing}: {error}; the first frames may be faulty"));
        }
    }

    /// Has the shim hook a new device. The shim logs its own failures.
    pub fn hand_over(&self, device: &IUnknown) {
        self.attempt("handing over a device", || {
            // No lock is held around the load, which takes the loader's.
            let shim = Library::load_exactly(&self.layout.provider_shim())?;
            // SAFETY: that is the export's type, and the device is live.
            unsafe {
                shim.function::<Install>("d4r_D3D12_InstallCommandBackend")?(device.cast::<ID3D12Device>()?.as_raw())
            };
            Ok(())
        });
    }
}
