//! The context-wide waits inside an evaluation, which a setting turns into stream order.
//!
//! The caller then believes that all its work is done while it is only queued. That is harmless until the host looks at
//! a result, or reuses memory that the work reads. Each call that could do so is noted here or settles the debt.

use std::cell::Cell;
use std::slice;

use d4r_cuda_api::abi::Handle;

use crate::error::Result;
use crate::layer::Layer;
use crate::pointers::{Opaque, Out, fetch};
use crate::records::lock;

/// Beyond this many bytes of copied sources, the next wait is a real one.
const MOST_STAGED: usize = 64 << 20;
/// `CU_EVENT_DISABLE_TIMING`.
const UNTIMED: u32 = 2;

thread_local! {
    static IS_EVALUATING: Cell<bool> = const { Cell::new(false) };
}

/// Says whether this thread is inside NGX's evaluation, and starts nothing. Whoever says so waits for the context after
/// the evaluation.
#[unsafe(no_mangle)]
extern "C" fn d4r_cuda_set_evaluating(is_evaluating: i32) {
    IS_EVALUATING.set(is_evaluating != 0);
}

pub fn synchronize(layer: &Layer) -> Result {
    if !layer.settings.stream_order {
        return layer.backend.cuCtxSynchronize();
    }
    let mut waits = lock(&layer.records.waits);
    if !IS_EVALUATING.get() || waits.uses_host || waits.has_mapped_host {
        drop(waits);
        return wait(layer);
    }
    waits.is_owed = true;
    drop(waits);
    // Each stream goes on only once the null stream has seen all the others come this far.
    let streams = layer.records.streams.handles(|_| true);
    streams.iter().try_for_each(|&stream| follow(layer, &[Handle::NULL], stream))?;
    if streams.is_empty() { Ok(()) } else { follow(layer, &streams, Handle::NULL) }
}

fn follow(layer: &Layer, followers: &[Handle], leader: Handle) -> Result {
    let backend = &layer.backend;
    let event = fetch(|event| backend.cuEventCreate(event, UNTIMED))?;
    let hold = |&follower| backend.cuStreamWaitEvent(follower, event, 0);
    let outcome = backend.cuEventRecord(event, leader).and_then(|()| followers.iter().try_for_each(hold));
    outcome.and(backend.cuEventDestroy_v2(event))
}

/// Really waits. The lock keeps another thread's upload from being queued after the wait and freed before its own.
fn wait(layer: &Layer) -> Result {
    let mut waits = lock(&layer.records.waits);
    layer.backend.cuCtxSynchronize()?;
    (waits.is_owed, waits.uses_host) = (false, false);
    waits.staged.clear();
    Ok(())
}

/// Makes up for a skipped wait, before a call that would notice.
pub fn settle(layer: &Layer) -> Result {
    let is_owed = lock(&layer.records.waits).is_owed;
    if is_owed { wait(layer) } else { Ok(()) }
}

/// Queues work that uses the caller's host memory, so the next wait must be a real one.
pub fn using_host(layer: &Layer, queue: impl FnOnce() -> Result) -> Result {
    let outcome = queue();
    if layer.settings.stream_order {
        lock(&layer.records.waits).uses_host = true;
    }
    outcome
}

/// Queues an upload. NGX fills one buffer again after each wait, and HIP may read it as late as the copy runs. So where
/// that wait would be skipped, `queue` gets a copy.
pub fn staging(layer: &Layer, source: Opaque, bytes: usize, queue: impl FnOnce(Opaque) -> Result) -> Result {
    if layer.settings.stream_order && IS_EVALUATING.get() && !source.is_null() {
        let mut waits = lock(&layer.records.waits);
        let room = MOST_STAGED - waits.staged.iter().map(Vec::len).sum::<usize>();
        // Queued work might yet write the source.
        if bytes <= room && !waits.uses_host && !waits.has_mapped_host {
            // SAFETY: the caller's source has that many bytes.
            waits.staged.push(unsafe { slice::from_raw_parts(source.cast(), bytes) }.into());
            return queue(Opaque::of(waits.staged.last().expect("it was just pushed")));
        }
    }
    using_host(layer, || queue(source))
}

pub fn map_host(layer: &Layer, address: Opaque, host: Opaque, flags: u32) -> Result {
    lock(&layer.records.waits).has_mapped_host = true;
    layer.backend.cuMemHostGetDevicePointer_v2(address, host, flags)
}

pub fn create_stream(layer: &Layer, out: Out<Handle>, flags: u32) -> Result {
    register(layer, out, |stream| layer.backend.cuStreamCreate(stream, flags))
}

pub fn create_ranked_stream(layer: &Layer, out: Out<Handle>, flags: u32, priority: i32) -> Result {
    register(layer, out, |stream| layer.backend.cuStreamCreateWithPriority(stream, flags, priority))
}

/// A new stream has missed the order that stood for an earlier wait.
fn register(layer: &Layer, out: Out<Handle>, create: impl FnOnce(Out<Handle>) -> Result) -> Result {
    if !layer.settings.stream_order {
        return create(out);
    }
    let (out, context, ()) = (out.required()?, layer.context()?, settle(layer)?);
    let stream = fetch(create)?;
    layer.records.streams.insert(stream, context, ());
    out.set(stream)
}

pub fn destroy_stream(layer: &Layer, stream: Handle) -> Result {
    // Its work runs on, and later waits must still cover it.
    let destroy = |record: Option<&()>| {
        record.map_or(Ok(()), |()| follow(layer, &[Handle::NULL], stream))?;
        layer.backend.cuStreamDestroy_v2(stream)
    };
    layer.records.streams.remove(stream, destroy).map(drop)
}

pub fn query_stream(layer: &Layer, stream: Handle) -> Result {
    settle(layer).and_then(|()| layer.backend.cuStreamQuery(stream))
}

pub fn query_event(layer: &Layer, event: Handle) -> Result {
    settle(layer).and_then(|()| layer.backend.cuEventQuery(event))
}

pub fn elapsed(layer: &Layer, milliseconds: Opaque, start: Handle, end: Handle) -> Result {
    settle(layer).and_then(|()| layer.backend.cuEventElapsedTime(milliseconds, start, end))
}
