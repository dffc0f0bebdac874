//! The gates that need Direct3D 12, and what they share.

pub mod dlss;
mod game;
pub mod interop;
pub mod lists;
mod picture;
pub mod pixels;
pub mod provider;

use std::ffi::OsString;
use std::fmt;
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use d4r_direct3d::{Gpu, Named};
use d4r_hip::{Device, Luid};
use windows::Win32::Foundation::HMODULE;
use windows::Win32::Graphics::Dxgi::{DXGI_ADAPTER_FLAG_SOFTWARE, IDXGIAdapter1, IDXGIDevice};
use windows::Win32::System::LibraryLoader::GetModuleFileNameW;
use windows::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows::Win32::System::Threading::GetCurrentProcess;
use windows::core::Interface;

use crate::doctor::{Context, Kind, Stop};
use crate::files::folded_name;

/// An adapter, as DXGI describes it.
pub struct Adapter {
    pub name: String,
    /// The PCI ids of its maker and its model.
    pub id: [u32; 2],
    pub luid: Luid,
    pub driver: Option<String>,
    pub kind: Kind,
}

impl Adapter {
    fn of(adapter: &IDXGIAdapter1) -> Result<Self, Stop> {
        // SAFETY: the adapter is live. Asking for this interface is how DXGI gives the driver's version.
        let (about, driver) =
            unsafe { (adapter.GetDesc1().named("GetDesc1")?, adapter.CheckInterfaceSupport(&IDXGIDevice::IID)) };
        let name = String::from_utf16_lossy(about.Description.split(|&unit| unit == 0).next().unwrap_or_default());
        let is_software = about.Flags & DXGI_ADAPTER_FLAG_SOFTWARE.0 as u32 != 0;
        // Wine's D3D12 is not AMD's, whatever card it runs on.
        let is_wine = modules().any(|file| folded_name(&file) == "wined3d.dll");
        Ok(Self {
            id: [about.VendorId, about.DeviceId],
            luid: Luid::from_parts(about.AdapterLuid.LowPart, about.AdapterLuid.HighPart),
            driver: driver
                .ok()
                .map(|version| [48, 32, 16, 0].map(|shift| ((version >> shift) as u16).to_string()).join(".")),
            kind: Kind::of(&name).max(if is_wine {
                Kind::StandIn
            } else if is_software {
                Kind::Software
            } else {
                Kind::Hardware
            }),
            name,
        })
    }

    pub fn pci_id(&self) -> String {
        format!("{:04x}:{:04x}", self.id[0], self.id[1])
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} [{}], {}, driver {}",
            self.name,
            self.pci_id(),
            self.kind.name(),
            self.driver.as_deref().unwrap_or("unknown")
        )
    }
}

/// In DXGI's order, in which the first is the one that games take.
pub fn adapters() -> Result<Vec<Adapter>, Stop> {
    let factory = d4r_direct3d::factory()?;
    // SAFETY: the factory is live.
    (0..).map_while(|index| unsafe { factory.EnumAdapters1(index) }.ok()).map(|adapter| Adapter::of(&adapter)).collect()
}

/// The adapter that a device of HIP's is: by its LUID or, where HIP gives none, by its PCI address.
pub fn adapter_of(device: &Device) -> Result<Luid, Stop> {
    let lacking = || Stop::fail(format!("no DXGI adapter has the PCI address {} of HIP's {device}", device.pci));
    d4r_interop::adapter_of(device).ok_or_else(lacking)
}

/// The device of the adapter with this LUID, or of the first.
fn open(context: &Context, luid: Option<Luid>) -> Result<Gpu, Stop> {
    context.step("creating a D3D12 device");
    let gpu = luid.map_or_else(Gpu::open, |luid| Gpu::with_luid(luid.0))?;
    let adapter = Adapter::of(&gpu.adapter()?)?;
    context.ran_on(&adapter.name, adapter.kind);
    Ok(gpu)
}

/// The files of this process's modules.
fn modules() -> impl Iterator<Item = PathBuf> {
    let mut modules = vec![HMODULE::default(); 1024];
    // SAFETY: the buffer has that size. After a failure it holds no module.
    let _ = unsafe {
        K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), size_of_val(&*modules) as u32, &mut 0)
    };
    modules.into_iter().filter(|module| !module.is_invalid()).map(|module| {
        let mut name = [0; 1024];
        // SAFETY: the buffer is writable.
        let length = unsafe { GetModuleFileNameW(Some(module), &mut name) };
        OsString::from_wide(&name[..length as usize]).into()
    })
}

/// A loaded copy of HIP's compiler that does not lie under `root`.
pub fn foreign_compiler(root: &Path) -> Option<PathBuf> {
    let is_own = |file: &Path| {
        file.canonicalize().is_ok_and(|file| root.canonicalize().is_ok_and(|root| file.starts_with(root)))
    };
    modules().find(|file| folded_name(file).starts_with("amd_comgr") && !is_own(file))
}
