//! Shared buffers and the shared fence, by the code that the shim uses.

use std::sync::Arc;
use std::time::Duration;

use d4r_direct3d::{Buffer, Gpu};
use d4r_hip::Geometry;
use d4r_interop::{Bridge, Fence, PixelKernels, SharedBuffer};
use windows::Win32::Foundation::{GetHandleInformation, HANDLE};
use windows::Win32::System::Threading::{GetCurrentProcess, GetProcessHandleCount};

use crate::doctor::gates::hip::Probe;
use crate::doctor::probe::{ROUNDS, Round, THREADS, bytes_of};
use crate::doctor::{Context, Stop, Verdict};
use crate::files;

const WAIT: Duration = Duration::from_secs(5);

/// The card's D3D12 device, and HIP's end of a fence on it.
pub fn bridge(context: &Context) -> Result<(Gpu, Bridge), Stop> {
    let (runtime, device) = context.device()?;
    runtime.select(&device)?;
    let kernels = PixelKernels::load(&runtime, files::read(&context.kernels(&device)?.join(d4r_pixel::CODE_OBJECT))?)?;
    let gpu = super::open(context, Some(super::adapter_of(&device)?))?;
    context.step("importing a fence");
    let bridge = Bridge::new(&runtime, Arc::new(Fence::new(&gpu.raw, WAIT)?), kernels)?;
    Ok((gpu, bridge))
}

/// D3D12 writes two vectors, HIP adds them in place, and D3D12 reads the sums.
pub fn round_trip(context: &Context) -> Verdict {
    let ((gpu, bridge), probe) = (bridge(context)?, Probe::load(context)?);
    context.step("importing a buffer");
    let size = 3 * 4 * Round::new(0).count as usize;
    let shared = SharedBuffer::new(&bridge, size as u64)?;
    let buffer = Buffer { raw: shared.resource().clone(), size };
    context.step("passing buffers between D3D12 and HIP");
    for round in (0..ROUNDS).map(Round::new) {
        let (count, start) = (round.count as usize, shared.address().0);
        gpu.write_buffer(&buffer, &bytes_of(&[vec![f32::NAN; count], round.a.clone(), round.b.clone()].concat()))?;
        bridge.acquire(bridge.fence().signal(&gpu.queue.raw)?)?;
        bridge.finish()?;
        let addresses = [0, 1, 2].map(|part| (start + part * 4 * count as u64).to_le_bytes());
        let geometry = Geometry::new([round.count.div_ceil(THREADS), 1, 1], [THREADS, 1, 1]);
        probe.program.launch(
            "probe_vector_add",
            geometry,
            &[addresses.as_flattened(), &round.count.to_le_bytes()].concat(),
        )?;
        probe.gpu.mark()?.synchronize()?;
        bridge.fence().hold(&gpu.queue.raw, bridge.release()?)?;
        let bytes = gpu.read_buffer(&buffer)?;
        round
            .check_vector_add(&Vec::from_iter(bytes.as_chunks().0[..count].iter().copied().map(f32::from_le_bytes)))?;
    }
    Ok(format!("a shared buffer and fence carry {ROUNDS} rounds both ways"))
}

fn open_handles() -> i64 {
    let mut count = 0;
    // SAFETY: the outputs are writable, and any number may be asked about.
    unsafe {
        if GetProcessHandleCount(GetCurrentProcess(), &mut count).is_ok() && count > 0 {
            return count.into();
        }
        // Wine does not count. Handles are small multiples of 4.
        (1..2048)
            .filter(|number| GetHandleInformation(HANDLE(std::ptr::without_provenance_mut(4 * number)), &mut 0).is_ok())
            .count() as i64
    }
}

pub fn map_cycles(context: &Context) -> Verdict {
    const CYCLES: i64 = 64;
    const BYTES: i64 = 4 << 20;
    let (_gpu, bridge) = bridge(context)?;
    context.step("mapping and releasing buffers");
    let after = |cycles| -> Result<_, Stop> {
        (0..cycles).try_for_each(|_| SharedBuffer::new(&bridge, BYTES as u64).map(drop))?;
        Ok((open_handles(), bridge.runtime().free_memory()? as i64))
    };
    // The first cycles fill the driver's pools.
    let (before, after) = (after(4)?, after(CYCLES)?);
    let (handles, bytes) = (after.0 - before.0, before.1 - after.1);
    context.fact("handles", [before.0, after.0]);
    context.fact("free_bytes", [before.1, after.1]);
    let line = format!("{CYCLES} cycles left {handles} more handles open, and {} MiB less free", bytes >> 20);
    // A leak costs one of each in every cycle. Other programs move the free memory too.
    if handles >= CYCLES / 2 || bytes >= CYCLES / 2 * BYTES {
        context.warn(
            "this HIP leaks mapped buffers, as 7.2 does; d4r reuses its own, so only a larger size costs memory",
            "if video memory runs short, restart the game; TheRock's HIP does not leak",
        );
    }
    Ok(line)
}
