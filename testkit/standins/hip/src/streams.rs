//! Streams and events.

use crate::machine::{Handle, call};
use crate::status::{INVALID_HANDLE, INVALID_VALUE};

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

/// Destroys a stream.
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamDestroy(stream: Handle) -> i32 {
    call("hipStreamDestroy", |machine| machine.streams.remove(&stream).map(drop).ok_or(INVALID_HANDLE))
}

/// Reports a kernel's fault, if there has been one.
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamSynchronize(stream: Handle) -> i32 {
    call("hipStreamSynchronize", |machine| machine.check_stream(stream).and(machine.wait()))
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

/// Notes the clock in an event.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventRecord(event: Handle, stream: Handle) -> i32 {
    call("hipEventRecord", |machine| {
        machine.check_stream(stream)?;
        *machine.events.get_mut(&event).ok_or(INVALID_HANDLE)? = Some(machine.nanoseconds);
        Ok(())
    })
}

/// Reports a kernel's fault, if there has been one.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventSynchronize(event: Handle) -> i32 {
    call("hipEventSynchronize", |machine| machine.events.get(&event).ok_or(INVALID_HANDLE).and(machine.wait()))
}

/// The clock's advance between two recorded events.
#[unsafe(no_mangle)]
pub extern "C" fn hipEventElapsedTime(milliseconds: Option<&mut f32>, start: Handle, end: Handle) -> i32 {
    call("hipEventElapsedTime", |machine| {
        let clock = |event| machine.events.get(&event).copied().flatten().ok_or(INVALID_HANDLE);
        *milliseconds.ok_or(INVALID_VALUE)? = ((clock(end)? as f64 - clock(start)? as f64) / 1e6) as f32;
        Ok(())
    })
}
