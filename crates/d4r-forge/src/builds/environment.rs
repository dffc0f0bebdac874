//! The environment of a component's commands: what is needed to find tools and reach the network, and no more.

use std::ffi::OsString;

use anyhow::{Context, Result};

use crate::system::error::usage;
use crate::system::process::Environment;

/// Variables that pass through, in any case. A final `*` stands for any ending. None counts in a fingerprint.
#[rustfmt::skip]
const PASSED: &[&str] = &[
    // Where things are.
    "PATH", "HOME", "TMPDIR", "TEMP", "TMP", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR",
    // Rust's tools and registries.
    "CARGO_HOME", "CARGO_HTTP_*", "CARGO_NET_*", "CARGO_REGISTRIES_*", "CARGO_REGISTRY_*", "CARGO_SOURCE_*", "RUSTUP_*",
    // Proxies, certificates and keys.
    "ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "SSL_CERT_*",
    "SSH_AUTH_SOCK",
    // Compiler launchers.
    "CARGO_BUILD_RUSTC_WRAPPER", "RUSTC_WRAPPER", "CCACHE_*", "SCCACHE_*", "CMAKE_C_COMPILER_LAUNCHER",
    "CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_HIP_COMPILER_LAUNCHER",
];

/// What Windows programs and Visual Studio's tools cannot do without.
#[rustfmt::skip]
const PASSED_ON_WINDOWS: &[&str] = &[
    "ALLUSERSPROFILE", "APPDATA", "COMMONPROGRAM*", "COMSPEC", "LOCALAPPDATA", "NUMBER_OF_PROCESSORS", "OS", "PATHEXT",
    "PROCESSOR_*", "PROGRAM*", "SYSTEMDRIVE", "SYSTEMROOT", "USERPROFILE", "WINDIR", "WINE*",
    "INCLUDE", "LIB", "LIBPATH", "UCRTVERSION", "UNIVERSALCRTSDKDIR", "VCINSTALLDIR", "VCTOOLS*", "VISUALSTUDIOVERSION",
    "VSCMD_*", "VSINSTALLDIR", "WINDOWSSDK*",
];

fn is_passed(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut patterns = PASSED.iter().chain(PASSED_ON_WINDOWS.iter().filter(|_| cfg!(windows)));
    patterns.any(|pattern| pattern.strip_suffix('*').map_or(*pattern == name, |start| name.starts_with(start)))
}

/// The variables that pass through, with a fixed locale and time zone.
pub fn base() -> Environment {
    let passed = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed));
    passed.chain([("LC_ALL", "C.UTF-8"), ("TZ", "UTC")].map(|(name, value)| (name.into(), value.into()))).collect()
}

/// Sets a variable. Windows has `Path`, and takes `PATH` for the same one.
pub fn set(environment: &mut Environment, name: &str, value: impl Into<OsString>) {
    environment.retain(|known, _| !(cfg!(windows) && known.eq_ignore_ascii_case(name)));
    environment.insert(name.into(), value.into());
}

/// The PATH of an environment.
pub fn path(environment: &Environment) -> Option<&OsString> {
    environment.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH")).map(|(_, path)| path)
}

/// The caller's `SOURCE_DATE_EPOCH`, which outranks the pin's date.
pub fn epoch_override() -> Result<Option<i64>> {
    let value = std::env::var("SOURCE_DATE_EPOCH").ok().filter(|value| !value.is_empty());
    let parse = |value: String| {
        let seconds = value.parse::<u32>().ok().map(i64::from);
        seconds.with_context(|| usage(format!("SOURCE_DATE_EPOCH must be seconds since 1970, not `{value}`")))
    };
    value.map(parse).transpose()
}
