//! Launches. Unless a diagnostic is on, one that succeeds allocates nothing and touches no file.
#![expect(clippy::too_many_arguments, reason = "CUDA's own signatures")]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use d4r_cuda_api::abi::{Handle, LaunchConfig, LaunchCounts};
use d4r_hip::Geometry;

use super::arguments::Arguments;
use super::{capture, functions};
use crate::error::Result;
use crate::layer::Layer;
use crate::log::LOG;
use crate::pointers::{In, Opaque, Out};

static NATIVE: AtomicU64 = AtomicU64::new(0);
static TRANSLATED: AtomicU64 = AtomicU64::new(0);

/// Writes the counts since the DLL was loaded, and starts nothing. Answers 0, or 1 for a null pointer.
#[unsafe(no_mangle)]
unsafe extern "C" fn d4r_cuda_launch_counts(counts: Out<LaunchCounts>) -> i32 {
    let outcome = counts.set(LaunchCounts { native: NATIVE.load(Relaxed), translated: TRANSLATED.load(Relaxed) });
    outcome.map_or_else(|error| error.code, |()| 0)
}

struct Launch<'a> {
    function: Handle,
    geometry: Geometry,
    stream: Handle,
    parameters: Opaque<'a>,
    extra: Opaque<'a>,
}

pub fn kernel(
    layer: &Layer,
    function: Handle,
    gx: u32,
    gy: u32,
    gz: u32,
    bx: u32,
    by: u32,
    bz: u32,
    shared_bytes: u32,
    stream: Handle,
    parameters: Opaque,
    extra: Opaque,
) -> Result {
    let geometry = Geometry { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes };
    Launch { function, geometry, stream, parameters, extra }.run(layer, |parameters, extra| {
        layer.backend.cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared_bytes, stream, parameters, extra)
    })
}

pub fn configured(
    layer: &Layer,
    config: In<LaunchConfig>,
    function: Handle,
    parameters: Opaque,
    extra: Opaque,
) -> Result {
    let LaunchConfig { grid, block, shared_bytes, stream, attribute_count, .. } = config.get()?;
    let function = if attribute_count == 0 { function } else { functions::translated(layer, function)? };
    Launch { function, geometry: Geometry { grid, block, shared_bytes }, stream, parameters, extra }
        .run(layer, |parameters, extra| layer.backend.cuLaunchKernelEx(config, function, parameters, extra))
}

pub fn cooperative(
    layer: &Layer,
    function: Handle,
    gx: u32,
    gy: u32,
    gz: u32,
    bx: u32,
    by: u32,
    bz: u32,
    shared_bytes: u32,
    stream: Handle,
    parameters: Opaque,
) -> Result {
    let function = functions::translated(layer, function)?;
    let geometry = Geometry { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes };
    Launch { function, geometry, stream, parameters, extra: Opaque::NULL }.run(layer, |parameters, _| {
        layer.backend.cuLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared_bytes, stream, parameters)
    })
}

impl Launch<'_> {
    /// `translated` hands the launch to the backend, with these parameters and this `extra`.
    #[inline]
    fn run(self, layer: &Layer, translated: impl Fn(Opaque, Opaque) -> Result) -> Result {
        let Some(function) = functions::find(layer, self.function)? else {
            translated(self.parameters, self.extra)?;
            self.count(layer, "(unread module)", false);
            return Ok(());
        };
        let (name, arguments) = (&function.entry.name, Arguments::new(&function.entry, self.parameters, self.extra)?);
        let launch = || match &function.native {
            Some(native) => arguments.with_block(|block| native.launch(self.geometry, self.stream, block)),
            None => arguments.with_pointers(|pointers| translated(pointers, Opaque::NULL)),
        };
        if function.is_captured {
            arguments.with_block(|block| capture::around(layer, name, self.geometry, block, &launch))?;
        } else {
            launch()?;
        }
        self.count(layer, name, function.native.is_some());
        Ok(())
    }

    #[inline]
    fn count(&self, layer: &Layer, name: &str, is_native: bool) {
        let (count, kind) = if is_native { (&NATIVE, "native") } else { (&TRANSLATED, "translated") };
        count.fetch_add(1, Relaxed);
        if layer.settings.verbose {
            let Geometry { grid, block, .. } = self.geometry;
            LOG.write(&format!("{kind} launch of {name}: grid {grid:?}, block {block:?}"));
        }
    }
}
