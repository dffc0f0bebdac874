//! The shipped shim splits an open list on this driver: what comes between the halves runs between them, and the
//! second half keeps the first one's bindings.

use std::cell::Cell;
use std::ffi::c_void;

use d4r_direct3d::{List, Parameter, Queue};
use d4r_ngx::Shim;
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use super::game::answered;
use crate::doctor::probe::ROUNDS;
use crate::doctor::{Context, Part, Stop, Verdict};

const SHADER: &str = "cbuffer C : register(b0) { uint mark; }
    RWByteAddressBuffer word : register(u0);
    [numthreads(1, 1, 1)] void main() { word.Store(0, mark); }";

/// Submits a list in place of an evaluation.
unsafe extern "C" fn submit(_queue: *mut c_void, context: *mut c_void) {
    // SAFETY: this is the context that `run` gives, which outlives the submission.
    let (queue, list, calls) = unsafe { &*context.cast::<(&Queue, &List, Cell<u32>)>() };
    calls.set(calls.get() + 1);
    queue.submit(&[list]);
}

pub fn run(context: &Context) -> Verdict {
    let shim = Shim::open(context.need(Part::Shim)?)?;
    // HIP only picks the adapter. The gate runs without it, and is not its test.
    let card = context.parts.get(Part::Hip).and_then(|root| d4r_hip::Runtime::load(root).ok()?.dlss_device().ok());
    let known = super::adapters()?;
    let gpu = super::open(
        context,
        card.and_then(|card| d4r_interop::adapter_of(&card))
            .filter(|&luid| known.iter().any(|adapter| adapter.luid == luid)),
    )?;
    context.step("hooking the device");
    // SAFETY: the device is live.
    answered(context, "InstallCommandBackend", unsafe { (shim.install)(gpu.raw.as_raw()) })?;
    let signature = gpu.root_signature(&[Parameter::Constants(0, 1), Parameter::Uav(0)])?;
    let (pipeline, word) = (gpu.pipeline(&signature, SHADER)?, gpu.buffer(D3D12_HEAP_TYPE_DEFAULT, 4)?);
    let mut trail = gpu.buffer(D3D12_HEAP_TYPE_READBACK, 5 * 4)?;
    let places = trail.raw.clone();
    // Each part saves the mark of the part before it, and leaves its own.
    let part = |list: &List, place: u64| {
        // SAFETY: both buffers hold those four bytes.
        let save = || unsafe { list.raw.CopyBufferRegion(&places, place * 4, &word.raw, 0, 4) };
        list.in_state(&word.raw, D3D12_RESOURCE_STATE_COPY_SOURCE, save);
        list.in_state(&word.raw, D3D12_RESOURCE_STATE_UNORDERED_ACCESS, || list.dispatch(1, 1));
    };

    context.step("splitting lists");
    for round in 0..ROUNDS {
        let kind = if round % 2 == 0 { D3D12_COMMAND_LIST_TYPE_DIRECT } else { D3D12_COMMAND_LIST_TYPE_COMPUTE };
        let started = |place: u32| {
            let list = List::new(&gpu.raw, kind, Some(&pipeline))?;
            list.set_signature(&signature, None);
            list.set_constants(0, &[round * 10 + place]);
            list.set_uav(1, word.address());
            part(&list, place.into());
            Ok::<_, Stop>(list)
        };
        let (queue, before, split, between, after) =
            (Queue::new(&gpu.raw, kind)?, started(0)?, started(1)?, started(2)?, started(4)?);
        let callback = (&queue, &between, Cell::new(0_u32));
        // SAFETY: the list is open, and the context is what the callback takes.
        let status =
            unsafe { (shim.boundary)(split.raw.as_raw(), Some(submit), (&raw const callback).cast_mut().cast()) };
        answered(context, "RecordDiagnosticBoundary", status)?;
        part(&split, 3);
        [&before, &split, &between, &after].into_iter().try_for_each(List::close)?;
        queue.submit(&[&before, &split, &after]);
        queue.finish()?;
        let found = [trail.mapped(|bytes| bytes[4..].to_vec())?, gpu.read_buffer(&word)?].concat();
        if callback.2.get() != 1 || found != [0, 1, 2, 1, 4].map(|mark| (round * 10 + mark).to_le_bytes()).concat() {
            return Err(Stop::fail(format!(
                "round {}: the parts did not each run once, in order, with their bindings",
                round + 1
            )));
        }
    }
    // SAFETY: it takes nothing.
    match unsafe { (shim.live_recordings)() } {
        0 => Ok(format!("{ROUNDS} rounds on direct and compute queues keep their order and their bindings")),
        left => Err(Stop::fail(format!("{left} recordings outlive their lists"))),
    }
}
