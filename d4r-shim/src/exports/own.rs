//! d4r's own exports: two for OptiScaler and our plugin for it, and three for programs that test the shim.

use d4r_ngx::{Handle, Status};
use windows::Win32::Graphics::Direct3D12::ID3D12CommandQueue;
use windows::core::Interface;

use super::{Raw, answer, com, evaluation};
use crate::d3d12::frames::hook_early;
use crate::d3d12::lists::{Submission, contained, live_recordings, split};
use crate::failure::Failure;

/// OptiScaler calls this inside its `DllMain` and then unloads us, so it must not even open the log.
#[unsafe(no_mangle)]
extern "C" fn d4r_WindowsBackendVersion() -> u32 {
    1
}

/// Hooks a device's lists and queues.
#[unsafe(no_mangle)]
unsafe extern "C" fn d4r_D3D12_InstallCommandBackend(device: Raw) -> Status {
    // SAFETY: the export's contract.
    answer("InstallCommandBackend", || hook_early(&unsafe { com("first argument", device) }?))
}

/// Evaluates at once, for a caller that has submitted all producers to `queue` itself.
#[unsafe(no_mangle)]
unsafe extern "C" fn d4r_D3D12_EvaluateAtBoundary(queue: Raw, handle: Option<&Handle>, object: Raw) -> Status {
    answer("EvaluateAtBoundary", || {
        // SAFETY: the export's contract.
        let queue: ID3D12CommandQueue = unsafe { com("queue", queue) }?;
        // SAFETY: the export's contract.
        unsafe { evaluation(&queue, handle, object) }?.map_or(Ok(()), |evaluation| evaluation.run(&queue))
    })
}

/// Splits an open list, and has `callback(queue, context)` called in place of an evaluation.
#[unsafe(no_mangle)]
unsafe extern "C" fn d4r_D3D12_RecordDiagnosticBoundary(
    list: Raw,
    callback: Option<unsafe extern "C" fn(Raw, Raw)>,
    context: Raw,
) -> Status {
    answer("RecordDiagnosticBoundary", || {
        let callback = callback.ok_or_else(|| Failure::invalid("the callback is null"))?;
        let context = context.expose_provenance();
        let evaluate = move |submission: &Submission| {
            // SAFETY: the caller keeps the context valid for as long as it submits the list.
            unsafe { callback(submission.queue.as_raw(), std::ptr::with_exposed_provenance_mut(context)) };
            Ok(())
        };
        // SAFETY: the export's contract.
        Ok(split(&unsafe { com("first argument", list) }?, Vec::new(), evaluate)?)
    })
}

/// For leak checks: 0 once every list is released and its work is done.
#[unsafe(no_mangle)]
extern "C" fn d4r_D3D12_LiveRecordings() -> u64 {
    contained("LiveRecordings", live_recordings).unwrap_or(u64::MAX)
}
