//! A stand-in for AMD's HIP runtime, which runs its launches in the simulator with every check on.
//!
//! | Variable, read at each call | Meaning |
//! |---|---|
//! | `STANDIN_HIP_DEVICES` | the devices' `gcnArchName`s, separated by commas |
//! | `STANDIN_HIP_FAIL` | as `standin-faults` says; a failure is `hipErrorUnknown` |
//! | `STANDIN_HIP_FAULT` | the same, or: `leak`, as HIP 7.2 does; `lost-signal`, which never sets a fence |
//! | | `idle`, `idle:KERNEL`: launches do nothing; `flip:N`: a copy of N bytes to the host has a wrong bit |
//! | | `late-return`: a wait for a stream sees its work done, but returns only when the variable changes |
//! | `STANDIN_HIP_VERSION` | `HIP_VERSION`, by default that of 7.17.26386 |
//! | `STANDIN_HIP_D3D12` | when set, the last device is Wine's D3D12 adapter, and shares its buffers and fences |
//! | | with the value `laptop`, DXGI also lists another adapter before it |
//! | `STANDIN_HIP_COMPILER` | on Windows, a DLL that `hipInit` loads, as the real one loads COMGR |
//! | `STANDIN_HIP_MATRIX` | `exact` or, by default, `hardware`: how a matrix instruction sums |
//! | `STANDIN_HIP_SEED` | read once: the seed for the order of the streams' work |
//! | `STANDIN_HIP_NO_LUID` | when set, every LUID is 0, as in ROCm 7.14 |
//! | `STANDIN_HIP_WEIGHTLESS` | when set, launches and copies on the device do nothing, so that their callers can be timed |
//!
//! Work runs later than it is queued, as `schedule` says. As on a card, a kernel's fault shows only at the next call
//! that waits, and then stays; its report goes to standard error. The clock is not time: it advances one nanosecond for
//! each instruction that a wave executes.

mod copies;
mod devices;
#[cfg(windows)]
mod external;
mod images;
#[cfg(windows)]
mod laptop;
mod machine;
mod memory;
mod modules;
mod queries;
mod schedule;
#[cfg(windows)]
mod sharing;
mod status;
mod streams;
