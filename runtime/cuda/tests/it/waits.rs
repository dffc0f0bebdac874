//! NGX's waits for the whole context, as stream order. The stand-in HIP runs work, and reads its sources, late.

use d4r_harness::Process;

use crate::client::*;

fn with_stream_order() -> Process {
    machine().env("D4R_CUDA_STREAM_ORDER", "1")
}

/// Runs `body` as the shim runs an evaluation, and gives how often the host waited within it.
fn evaluate(body: impl FnOnce()) -> u64 {
    let before = device_waits();
    call(export("d4r_cuda_set_evaluating"), &[1]);
    body();
    call(export("d4r_cuda_set_evaluating"), &[0]);
    let waits = device_waits() - before;
    ok!(cuCtxSynchronize());
    assert_eq!(device_waits(), before + waits + 1, "outside an evaluation a wait is real");
    waits
}

/// As NGX uploads its weights: all from one buffer, which it fills again after each wait.
fn waits_for_five_uploads() -> u64 {
    start();
    let (weights, buffer) = (upload(&[0; 20]), made!(cuMemAllocHost(4)).unwrap());
    let waits = evaluate(|| {
        for number in 0..5_u32 {
            // SAFETY: the buffer has four bytes.
            unsafe { (buffer as *mut u32).write_unaligned(number + 1) };
            ok!(cuMemcpyHtoDAsync(weights + 4 * u64::from(number), buffer, 4, 0));
            ok!(cuCtxSynchronize());
        }
    });
    assert_eq!(words(&download(weights, 20)), [1, 2, 3, 4, 5]);
    waits
}

#[test]
fn by_default_every_wait_is_real() {
    machine().run(|| assert_eq!(waits_for_five_uploads(), 5));
}

#[test]
fn uploads_from_one_host_buffer_survive_skipped_waits() {
    with_stream_order().run(|| assert_eq!(waits_for_five_uploads(), 0));
}

#[test]
fn a_skipped_wait_orders_streams_that_take_no_turns() {
    with_stream_order().run(|| {
        start();
        let memory = upload(&[0; 31]);
        let streams = [made!(cuStreamCreate(1)).unwrap(), made!(cuStreamCreate(1)).unwrap(), 0];
        let waits = evaluate(|| {
            ok!(cuMemsetD8Async(memory, 7, 1, streams[1]));
            for (step, stream) in (0..30).zip(streams.iter().cycle()) {
                ok!(cuCtxSynchronize());
                ok!(cuMemcpyDtoDAsync(memory + step + 1, memory + step, 1, *stream));
            }
        });
        assert_eq!((waits, download(memory, 31)), (0, vec![7; 31]));
    });
}

#[test]
fn the_host_never_sees_that_a_wait_was_skipped() {
    with_stream_order().run(|| {
        start();
        let (memory, mut host) = (upload(&[0; 2]), [0_u8; 2]);
        let (stream, event) = (made!(cuStreamCreate(1)).unwrap(), made!(cuEventCreate(0)).unwrap());
        let read_back = evaluate(|| {
            ok!(cuMemsetD8Async(memory, 3, 2, stream));
            ok!(cuMemcpyDtoHAsync(host.as_mut_ptr(), memory, 2, stream));
            ok!(cuCtxSynchronize());
            assert_eq!(host, [3; 2]);
            ok!(cuMemsetD8Async(memory, 4, 2, stream));
            ok!(cuCtxSynchronize());
            assert_eq!(download(memory, 2), [4; 2]);
        });
        let timed = evaluate(|| {
            ok!(cuEventRecord(event, stream));
            ok!(cuCtxSynchronize());
            made!(cuEventElapsedTime(event, event)).unwrap();
        });
        assert_eq!([read_back, timed], [2, 1]);

        evaluate(|| {
            ok!(cuMemsetD8Async(memory, 5, 2, stream));
            ok!(cuStreamDestroy(stream));
            ok!(cuCtxSynchronize());
            assert_eq!(download(memory, 2), [5; 2]);
        });
    });
}
