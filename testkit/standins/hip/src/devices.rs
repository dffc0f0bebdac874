//! Start-up, and the devices' descriptions.
//!
//! Every device has an RX 9070 XT's marketing name and a wave size of 65536, so code that trusts either is caught.
//! The offsets are written out here again, not shared with `d4r-hip`, so that a slip in one shows.

use std::cell::Cell;
use std::env;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use crate::status::*;

static INIT_CALLS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static SELECTED: Cell<usize> = const { Cell::new(0) };
}

fn arch_names() -> Vec<String> {
    env::var("STANDIN_HIP_DEVICES").unwrap_or_default().split_terminator(',').map(Into::into).collect()
}

/// The LUID of the D3D12 adapter that the last device stands for, if it stands for one.
fn adapter_luid() -> Option<[u8; 8]> {
    #[cfg(windows)]
    if let Some(kind) = env::var_os("STANDIN_HIP_D3D12") {
        let luid = crate::sharing::supply();
        if kind == "laptop" {
            crate::laptop::add_adapter();
        }
        return Some(luid);
    }
    None
}

/// The target of the device that this thread has selected.
pub(crate) fn selected_target() -> Result<String, i32> {
    let arch_name = arch_names().into_iter().nth(SELECTED.get()).ok_or(NO_DEVICE)?;
    Ok(arch_name.split(':').take(1).collect())
}

/// How often `hipInit` has been called. The real runtime has no such export.
#[unsafe(no_mangle)]
pub extern "C" fn standin_init_calls() -> u32 {
    INIT_CALLS.load(Ordering::SeqCst)
}

/// Takes a while, as the real one does, so that callers who race really overlap.
#[unsafe(no_mangle)]
pub extern "C" fn hipInit(flags: u32) -> i32 {
    INIT_CALLS.fetch_add(1, Ordering::SeqCst);
    #[cfg(windows)]
    if let Some(compiler) = env::var_os("STANDIN_HIP_COMPILER") {
        let compiler = windows::core::HSTRING::from(compiler);
        // SAFETY: the test names a DLL that starts nothing.
        unsafe { windows::Win32::System::LibraryLoader::LoadLibraryW(&compiler) }.expect("a DLL");
    }
    if adapter_luid().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    answer("hipInit", || match flags {
        0 if arch_names().is_empty() => NO_DEVICE,
        0 => SUCCESS,
        _ => INVALID_VALUE,
    })
}

/// Counts the devices; none is an error.
#[unsafe(no_mangle)]
pub extern "C" fn hipGetDeviceCount(count: Option<&mut i32>) -> i32 {
    answer("hipGetDeviceCount", || {
        let Some(count) = count else { return INVALID_VALUE };
        *count = arch_names().len() as i32;
        if *count == 0 { NO_DEVICE } else { SUCCESS }
    })
}

/// Describes device `n`: LUID bytes `[0x10 + n, 2, 3, 4, 5, 6, 7, 8]`, PCI address `0001:(3 + n):1f`.
#[unsafe(no_mangle)]
pub extern "C" fn hipGetDevicePropertiesR0600(properties: Option<&mut [u8; 1472]>, ordinal: i32) -> i32 {
    answer("hipGetDevicePropertiesR0600", || {
        let Some(properties) = properties else { return INVALID_VALUE };
        let Some(arch_name) = arch_names().into_iter().nth(ordinal as usize) else { return INVALID_DEVICE };
        properties.fill(0xA5);
        let mut put = |offset: usize, bytes: &[u8]| properties[offset..][..bytes.len()].copy_from_slice(bytes);
        put(0, format!("AMD Radeon RX 9070 XT (stand-in {ordinal})\0").as_bytes());
        let adapter = adapter_luid().filter(|_| ordinal as usize + 1 == arch_names().len());
        let luid = adapter.unwrap_or([0x10 + ordinal as u8, 2, 3, 4, 5, 6, 7, 8]);
        put(272, &if env::var_os("STANDIN_HIP_NO_LUID").is_some() { [0; 8] } else { luid });
        for (offset, word) in [(280, 1), (308, 65536), (584, 3 + ordinal), (588, 0x1f), (592, 1)] {
            put(offset, &word.to_ne_bytes());
        }
        put(1160, format!("{arch_name}\0").as_bytes());
        SUCCESS
    })
}

/// Selects a device for this thread. That decides only which code objects load; all devices share one memory.
#[unsafe(no_mangle)]
pub extern "C" fn hipSetDevice(ordinal: i32) -> i32 {
    answer("hipSetDevice", || {
        if ordinal as usize >= arch_names().len() {
            return INVALID_DEVICE;
        }
        SELECTED.set(ordinal as usize);
        SUCCESS
    })
}

/// `HIP_VERSION`.
#[unsafe(no_mangle)]
pub extern "C" fn hipRuntimeGetVersion(version: Option<&mut i32>) -> i32 {
    answer("hipRuntimeGetVersion", || {
        let Some(version) = version else { return INVALID_VALUE };
        *version = env::var("STANDIN_HIP_VERSION").map_or(71_726_386, |number| number.parse().expect("a number"));
        SUCCESS
    })
}
