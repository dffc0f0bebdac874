//! `d4r.asi`, a plugin for stock OptiScaler. It hands each new D3D12 device to the shim.
//!
//! OptiScaler loads a provider only when the game first wants DLSS. Without this plugin, the shim misses all that
//! was recorded or made before then. `docs/contributors/optiscaler.md` has more.
//!
//! It must not export `PatchResult`, by which a plugin turns OptiScaler's spoofing off.
#![cfg(windows)]

mod creation;
mod factory;
mod provider;
mod turn;

use self::provider::Provider;

/// OptiScaler calls this under the loader lock, so it makes no device, and waits for no thread.
#[unsafe(no_mangle)]
extern "C" fn InitializeASI() {
    // With no installation there is no log either.
    let Ok(Some(provider)) = std::panic::catch_unwind(Provider::find) else { return };
    provider.attempt("hooking the creation of devices", || creation::hook(provider));
}
