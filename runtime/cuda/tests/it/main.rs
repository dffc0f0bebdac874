//! The layer over stand-ins for ZLUDA and HIP: the dist's DLL under Wine, and the Linux build.

#[macro_use]
mod client;
mod arrays;
mod contexts;
mod failures;
mod gaps;
#[cfg(target_os = "linux")]
mod headers;
mod heap;
mod launches;
mod lookup;
mod natives;
#[cfg(target_os = "linux")]
mod preparation;
mod programs;
mod rescue;
mod waits;
