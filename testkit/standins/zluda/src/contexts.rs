//! Devices, which are HIP's, and contexts, which lie on a stack for each thread.

use std::cell::RefCell;

use d4r_hip::Device;

use crate::hip::{code, hip, runtime};
use crate::modules;
use crate::state::*;

thread_local! {
    static STACK: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

pub fn device(ordinal: i32) -> Result<Device, i32> {
    runtime()?.device(ordinal).map_err(code)
}

pub fn name(out: At, length: i32, ordinal: i32) -> Status {
    let name = format!("{} [ZLUDA]", device(ordinal)?.name);
    let room = usize::try_from(length - 1).map_err(|_| INVALID_VALUE)?;
    let (first, bytes) = (out.pointer::<u8>()?, name.bytes().take(room).chain([0]));
    // SAFETY: the caller has room for `length` bytes.
    bytes.enumerate().for_each(|(index, byte)| unsafe { first.add(index).write(byte) });
    Ok(())
}

pub fn luid(luid: At, node_mask: At, ordinal: i32) -> Status {
    let device = device(ordinal)?;
    luid.set(device.luid.0).and(node_mask.set(device.node_mask))
}

pub fn uuid(uuid: At, ordinal: i32) -> Status {
    uuid.set([device(ordinal)?.luid.0; 2])
}

/// The largest block, the wave, the PCI address, cooperative launch, and compute capability 8.5.
pub fn attribute(value: At, attribute: u32, ordinal: i32) -> Status {
    let pci = device(ordinal)?.pci;
    let known = [(1, 1024), (10, 32), (33, pci.bus), (34, pci.device), (50, pci.domain), (75, 8), (76, 5), (95, 1)];
    value.set(known.iter().find(|(number, _)| *number == attribute).ok_or(INVALID_VALUE)?.1)
}

pub fn depth() -> usize {
    STACK.with_borrow(Vec::len)
}

pub fn top() -> u64 {
    STACK.with_borrow(|stack| stack.last().copied().unwrap_or(0))
}

pub fn current(state: &State) -> Result<u64, i32> {
    Some(top()).filter(|context| state.contexts.contains_key(context)).ok_or(INVALID_CONTEXT)
}

fn select(state: &State, context: u64) -> Status {
    hip("hipSetDevice", &[*state.contexts.get(&context).ok_or(INVALID_CONTEXT)? as u64])
}

pub fn push(state: &State, context: u64) -> Status {
    select(state, context).map(|()| STACK.with_borrow_mut(|stack| stack.push(context)))
}

pub fn pop(state: &State) -> Result<u64, i32> {
    let context = STACK.with_borrow_mut(Vec::pop).ok_or(INVALID_CONTEXT)?;
    _ = select(state, top());
    Ok(context)
}

fn add(state: &mut State, ordinal: i32) -> Result<u64, i32> {
    device(ordinal)?;
    let context = state.new_handle();
    state.contexts.insert(context, ordinal);
    Ok(context)
}

pub fn create(state: &mut State, out: At, ordinal: i32) -> Status {
    out.set(0_u64)?;
    let context = add(state, ordinal)?;
    push(state, context).inspect_err(|_| _ = state.contexts.remove(&context))?;
    out.set(context)
}

pub fn destroy(state: &mut State, context: u64) -> Status {
    state.contexts.remove(&context).map(drop).ok_or(INVALID_CONTEXT)
}

pub fn retain(state: &mut State, out: At, ordinal: i32) -> Status {
    let (context, count) = match state.primaries.get(&ordinal) {
        Some(&primary) => primary,
        None => (add(state, ordinal)?, 0),
    };
    state.primaries.insert(ordinal, (context, count + 1));
    out.set(context)
}

pub fn release(state: &mut State, ordinal: i32) -> Status {
    let (_, count) = state.primaries.get_mut(&ordinal).filter(|(_, count)| *count > 0).ok_or(INVALID_CONTEXT)?;
    *count -= 1;
    if *count == 0 { reset(state, ordinal) } else { Ok(()) }
}

pub fn reset(state: &mut State, ordinal: i32) -> Status {
    if let Some(&(context, _)) = state.primaries.get(&ordinal) {
        modules::unload_all(state, context);
    }
    Ok(())
}
