//! `nvapi64.dll`: the NVAPI calls that NGX makes, answered for the AMD card that HIP finds.
//!
//! `abi` has NVAPI's types, `gpu` and `session` decide every answer in safe code, and `exports` only moves values
//! through the caller's pointers. Loading the DLL starts nothing; HIP is loaded by `NvAPI_Initialize`.
//! `docs/contributors/nvapi.md` is the manual.

mod abi;
mod backend;
mod exports;
mod gpu;
mod session;

use std::sync::LazyLock;

use d4r_dll::Log;

static LOG: LazyLock<Log> = LazyLock::new(|| Log::from_env("nvapi"));
