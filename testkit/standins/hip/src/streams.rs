//! Streams and events.

use std::thread;
use std::time::Duration;

use crate::machine::{Handle, call};
use crate::status::{INVALID_HANDLE, INVALID_VALUE, NOT_READY, ORDERS};

/// Creates a stream. The only flag is `hipStreamNonBlocking`.
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamCreateWithFlags(stream: Option<&mut Handle>, flags: u32) -> i32 {
    call("hipStreamCreateWithFlags", |machine| {
        let stream = stream.filter(|_| flags <= 1).ok_or(INVALID_VALUE)?;
        *stream = machine.new_handle();
        machine.streams.insert(*stream, flags);
        Ok(())
    })
}

/// Destroys a stream. Its work still runs.
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamDestroy(stream: Handle) -> i32 {
    call("hipStreamDestroy", |machine| machine.streams.remove(&stream).map(drop).ok_or(INVALID_HANDLE))
}

/// Waits for a stream.
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamSynchronize(stream: Handle) -> i32 {
    let status = call("hipStreamSynchronize", |machine| machine.wait_for_stream(stream));
    while ORDERS.has("late-return") {
        thread::sleep(Duration::from_millis(5));
    }
    status
}

/// Holds a stream until the device has come to an event, as it was last recorded.
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> i32 {
    call("hipStreamWaitEvent", |machine| {
        machine.events.get(&event).ok_or(INVALID_HANDLE)?.map_or(Ok(()), |(place, _)| machine.hold(stream, place))
    })
}

/// Queues a function of the host, which must not call HIP.
#[unsafe(no_mangle)]
pub extern "C" fn hipLaunchHostFunc(stream: Handle, function: extern "C" fn(usize), data: usize) -> i32 {
    let work = move |_: &mut _| {
        function(data);
        Ok(())
    };
    call("hipLaunchHostFunc", |machine| machine.enqueue(stream, work).map(drop))
}

/// Creates an event.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventCreate(event: Option<&mut Handle>) -> i32 {
    call("hipEventCreate", |machine| {
        let event = event.ok_or(INVALID_VALUE)?;
        *event = machine.new_handle();
        machine.events.insert(*event, None);
        Ok(())
    })
}

/// Destroys an event.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventDestroy(event: Handle) -> i32 {
    call("hipEventDestroy", |machine| machine.events.remove(&event).map(drop).ok_or(INVALID_HANDLE))
}

/// Has the clock noted in an event.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventRecord(event: Handle, stream: Handle) -> i32 {
    call("hipEventRecord", |machine| {
        machine.events.get(&event).ok_or(INVALID_HANDLE)?;
        let place = machine.enqueue(stream, move |machine| {
            machine.events.get_mut(&event).into_iter().flatten().for_each(|(_, clock)| *clock = machine.nanoseconds);
            Ok(())
        })?;
        machine.events.insert(event, Some((place, 0)));
        Ok(())
    })
}

/// Waits until the device has come to an event.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventSynchronize(event: Handle) -> i32 {
    call("hipEventSynchronize", |machine| {
        machine.events.get(&event).ok_or(INVALID_HANDLE)?.map_or(Ok(()), |(place, _)| machine.wait_for(place))
    })
}

/// The clock's advance between two recorded events.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventElapsedTime(milliseconds: Option<&mut f32>, start: Handle, end: Handle) -> i32 {
    call("hipEventElapsedTime", |machine| {
        let clock = |event| {
            let (place, clock) = machine.events.get(&event).copied().flatten().ok_or(INVALID_HANDLE)?;
            machine.schedule.has_passed(place).then_some(clock).ok_or(NOT_READY)
        };
        *milliseconds.ok_or(INVALID_VALUE)? = ((clock(end)? as f64 - clock(start)? as f64) / 1e6) as f32;
        Ok(())
    })
}
