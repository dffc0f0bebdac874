//! A stand-in for a stock OptiScaler that takes providers. **It is not OptiScaler**, and upscales nothing itself.
//!
//! `docs/contributors/optiscaler.md` lists the behaviours that it has from the real one. It reads `OptiScaler.ini`
//! beside itself, and writes what it does to `OptiScaler.log` there. `[CAS] Enabled=true` adds a pass after each
//! evaluation, which halves the picture. The export `standin_change_settings` is a change in its menu.
//!
//! It shares no definition of NGX's with d4r. A game takes its side of the interface from [`ngx`] and [`Texture11`].
#![cfg(windows)]

mod bridge;
mod config;
mod detour;
mod devices;
mod exports;
mod feature;
mod loads;
pub mod ngx;
mod nvapi;
mod parameters;
mod pass;
mod plugins;
mod provider;

use std::ffi::c_void;

use windows::Win32::Foundation::HMODULE;

pub use self::bridge::Texture11;
use self::config::{Config, note};

/// All of the start is under the loader lock, in the real one's order.
#[unsafe(no_mangle)]
extern "system" fn DllMain(module: HMODULE, reason: u32, _: *mut c_void) -> i32 {
    const PROCESS_ATTACH: u32 = 1;
    if reason == PROCESS_ATTACH {
        let config = Config::read(module);
        note(format_args!("OptiScaler stand-in, with the home {}", config.home.display()));
        loads::hook();
        devices::hook();
        loads::load_ngx_library();
        plugins::load();
        devices::probe_on_a_thread();
    }
    1
}
