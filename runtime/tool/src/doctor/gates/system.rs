//! The OS, and on Windows its display adapters and their drivers.

use crate::doctor::{Context, Verdict};

#[cfg(not(windows))]
pub fn run(context: &Context) -> Verdict {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    let release = read("/etc/os-release");
    let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or(std::env::consts::OS);
    let system = format!("{}, kernel {}", name.trim_matches('"'), read("/proc/sys/kernel/osrelease").trim());
    context.fact("os", &*system);
    context.headline("OS", &system);
    context.warn("this is not Windows, so only the gates that need no Direct3D run", "run bin\\d4r.exe on Windows");
    Ok(system)
}

#[cfg(windows)]
pub fn run(context: &Context) -> Verdict {
    use serde_json::{Value, json};
    use windows::Win32::System::SystemInformation::OSVERSIONINFOW;

    use crate::doctor::{Kind, system_function};

    const WINDOWS_11: u32 = 22000;
    const AMD: u32 = 0x1002;
    // `GetVersionEx` answers with what a program's manifest asks for.
    let mut version = OSVERSIONINFOW { dwOSVersionInfoSize: size_of::<OSVERSIONINFOW>() as u32, ..Default::default() };
    // SAFETY: that is the first function's type, and the second is only looked for.
    let is_wine = unsafe {
        system_function::<unsafe extern "system" fn(&mut OSVERSIONINFOW) -> i32>("ntdll.dll", c"RtlGetVersion")?(
            &mut version,
        );
        system_function::<extern "C" fn()>("ntdll.dll", c"wine_get_version").is_ok()
    };
    let OSVERSIONINFOW { dwMajorVersion: major, dwMinorVersion: minor, dwBuildNumber: build, .. } = version;
    let system = format!("{}Windows {major}.{minor}.{build}", if is_wine { "Wine, as " } else { "" });
    context.fact("os", &*system);
    context.headline("OS", &system);
    if is_wine {
        context.ran_on("Wine", Kind::StandIn);
    } else if build < WINDOWS_11 {
        context.warn("this is older than Windows 11, which AMD's HIP 7 asks for", "update Windows");
    }

    context.step("listing DXGI's adapters");
    let adapters = super::d3d12::adapters()?;
    adapters.iter().for_each(|adapter| context.headline("Adapter", adapter));
    let facts = adapters.iter().map(|one| {
        json!({"device": one.name, "pci_id": one.pci_id(), "luid": one.luid.to_string(), "driver": one.driver, "kind": one.kind.name()})
    });
    context.fact("adapters", Value::from_iter(facts));
    if !adapters.iter().any(|adapter| adapter.id[0] == AMD && adapter.kind == Kind::Hardware) {
        context.warn("no adapter is AMD's", "install AMD's driver, and enable the card in Device Manager");
    }
    Ok(format!("{system}; {}", adapters.iter().map(|adapter| &*adapter.name).collect::<Vec<_>>().join(", ")))
}
