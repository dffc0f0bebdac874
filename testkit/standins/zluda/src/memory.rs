//! The memory calls that are more than HIP's.

use crate::contexts;
use crate::hip::hip;
use crate::state::*;

/// ZLUDA's allocations come zeroed.
pub fn allocate(state: &State, out: At, bytes: u64) -> Status {
    contexts::current(state)?;
    hip("hipMalloc", &[out.word(), bytes])?;
    let address = out.get(0)?;
    hip("hipMemsetD8", &[address, 0, bytes]).inspect_err(|_| _ = hip("hipFree", &[address]))
}

pub fn allocate_host(state: &mut State, out: At, bytes: usize) -> Status {
    let mut memory = vec![0; bytes.max(1)];
    let address = memory.as_mut_ptr().expose_provenance() as u64;
    out.set(address)?;
    state.host_memory.insert(address, memory);
    Ok(())
}

/// The structure is HIP's, but for the numbers of two kinds of memory.
pub fn copy_2d(copy: At) -> Status {
    let mut words: [u64; 16] = copy.get(0)?;
    for kind in [2, 9] {
        words[kind] = *[1, 2, 10, 11].get((words[kind] as u32).wrapping_sub(1) as usize).ok_or(INVALID_VALUE)?;
    }
    hip("hipMemcpyParam2D", &[words.as_ptr().expose_provenance() as u64])
}
