//! D3D12's buffers and fences.
//!
//! A mapping is a copy in the simulator. D3D12's bytes come over only when a stream reaches a wait, and HIP's go back
//! only when one reaches a signal, so a caller that forgets either, or puts it on the wrong stream, sees stale pixels.
//! A wait fails unless the fence has the value already: on AMD's driver it did not order other streams, so the host
//! must have waited. The offsets are written out here again, not shared with `d4r-hip`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, mpsc};
use std::thread;
use std::time::Duration;

use d4r_direct3d::{Buffer, Gpu, Queue, created};
use windows::Win32::Graphics::Direct3D12::*;

use crate::machine::{Handle, Machine, call, is_weightless, machine};
use crate::schedule::Place;
use crate::sharing;
use crate::status::*;

struct Memory {
    gpu: Gpu,
    buffer: Buffer,
    shared: usize,
    /// The mapping's address, and the bytes that both sides last agreed on.
    mapping: Option<(u64, Vec<u8>)>,
}

#[derive(Default)]
pub(crate) struct Imports {
    memory: BTreeMap<Handle, Memory>,
    fences: BTreeMap<Handle, ID3D12Fence>,
}

impl Imports {
    pub fn count(&self) -> usize {
        self.memory.len() + self.fences.len()
    }

    /// Forgets the mapping at an address, and says whether there was one.
    pub fn unmap(&mut self, address: u64) -> bool {
        self.memory.values_mut().any(|memory| memory.mapping.take_if(|(at, _)| *at == address).is_some())
    }
}

fn refused(why: &str) -> i32 {
    eprintln!("stand-in HIP: {why}");
    INVALID_VALUE
}

fn require(holds: bool, why: &str) -> Result<(), i32> {
    if holds { Ok(()) } else { Err(refused(why)) }
}

fn failed(error: impl ToString) -> i32 {
    refused(&error.to_string())
}

/// A structure's words, if the words from `reserved` on are 0.
fn words<const N: usize>(given: Option<&[u64; N]>, reserved: usize) -> Result<&[u64; N], i32> {
    let is_clean = |words: &&[u64; N]| words[reserved..N - 1].iter().all(|&word| word == 0);
    given.filter(is_clean).ok_or_else(|| refused("a structure is null, or has reserved words that are not 0"))
}

/// Imports a committed buffer.
#[unsafe(no_mangle)]
pub extern "C" fn hipImportExternalMemory(out: Option<&mut Handle>, description: Option<&[u64; 13]>) -> i32 {
    call("hipImportExternalMemory", |machine| {
        let &[kind, shared, name, size, flags, ..] = words(description, 5)?;
        require((kind as u32, name, flags as u32) == (5, 0, 1), "not a dedicated D3D12 resource")?;
        let raw: ID3D12Resource = sharing::object(shared as usize).ok_or_else(|| refused("not a resource's handle"))?;
        // SAFETY: the resource is live.
        let (device, description) = unsafe { (created::<ID3D12Device>("", |out| raw.GetDevice(out)), raw.GetDesc()) };
        let device = device.map_err(failed)?;
        require(description.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER, "not a buffer")?;
        // SAFETY: the device is live.
        let allocated = unsafe { device.GetResourceAllocationInfo(0, &[description]) }.SizeInBytes;
        require(size == allocated, "the size is not the allocation's")?;
        let gpu = Gpu { queue: Queue::new(&device, D3D12_COMMAND_LIST_TYPE_DIRECT).map_err(failed)?, raw: device };
        let (out, buffer) = (out.ok_or(INVALID_VALUE)?, Buffer { raw, size: description.Width as usize });
        *out = machine.new_handle();
        machine.imports.memory.insert(*out, Memory { gpu, buffer, shared: shared as usize, mapping: None });
        Ok(())
    })
}

/// Maps a whole buffer, once. Its content counts as uninitialised until a wait.
#[unsafe(no_mangle)]
pub extern "C" fn hipExternalMemoryGetMappedBuffer(
    out: Option<&mut u64>,
    import: Handle,
    range: Option<&[u64; 11]>,
) -> i32 {
    call("hipExternalMemoryGetMappedBuffer", |machine| {
        let &[offset, size, ..] = words(range, 2)?;
        let (out, memory) = (out.ok_or(INVALID_VALUE)?, machine.imports.memory.get_mut(&import).ok_or(INVALID_HANDLE)?);
        require(
            (offset, size as usize) == (0, memory.buffer.size) && memory.mapping.is_none(),
            "not the whole buffer",
        )?;
        *out = machine.device.allocate(memory.buffer.size).map_err(explained(OUT_OF_MEMORY))?;
        memory.mapping = Some((*out, Vec::new()));
        Ok(())
    })
}

/// Fails, and keeps the import, unless its mapping is freed and its handle still open.
#[unsafe(no_mangle)]
pub extern "C" fn hipDestroyExternalMemory(import: Handle) -> i32 {
    call("hipDestroyExternalMemory", |machine| {
        let memory = machine.imports.memory.get(&import).ok_or(INVALID_HANDLE)?;
        require(memory.mapping.is_none() && sharing::is_open(memory.shared), "an import is released out of order")?;
        machine.imports.memory.remove(&import);
        Ok(())
    })
}

/// Imports a fence.
#[unsafe(no_mangle)]
pub extern "C" fn hipImportExternalSemaphore(out: Option<&mut Handle>, description: Option<&[u64; 12]>) -> i32 {
    call("hipImportExternalSemaphore", |machine| {
        let &[kind, shared, ..] = words(description, 2)?;
        let fence =
            sharing::object(shared as usize).filter(|_| kind as u32 == 4).ok_or_else(|| refused("not a fence"))?;
        let out = out.ok_or(INVALID_VALUE)?;
        *out = machine.new_handle();
        machine.imports.fences.insert(*out, fence);
        Ok(())
    })
}

/// Lets go of a fence.
#[unsafe(no_mangle)]
pub extern "C" fn hipDestroyExternalSemaphore(import: Handle) -> i32 {
    call("hipDestroyExternalSemaphore", |machine| {
        machine.imports.fences.remove(&import).map(drop).ok_or(INVALID_HANDLE)
    })
}

type Parameters<'a> = Option<&'a [u64; 18]>;

/// The one fence of a call, the value that it has, and the value that is named.
fn fence(
    machine: &Machine,
    import: Option<&Handle>,
    given: Parameters,
    count: u32,
) -> Result<(ID3D12Fence, u64, u64), i32> {
    require(count == 1, "not one fence")?;
    let fence = import.and_then(|import| machine.imports.fences.get(import)).ok_or(INVALID_HANDLE)?;
    // SAFETY: the fence is live.
    Ok((fence.clone(), unsafe { fence.GetCompletedValue() }, words(given, 1)?[0]))
}

fn bring_bytes(machine: &mut Machine) -> Result<(), i32> {
    for Memory { gpu, buffer, mapping, .. } in machine.imports.memory.values_mut().filter(|_| !is_weightless()) {
        let Some((address, agreed)) = mapping else { continue };
        *agreed = gpu.read_buffer(buffer).map_err(failed)?;
        machine.device.write(*address, agreed).map_err(explained(INVALID_VALUE))?;
    }
    Ok(())
}

fn return_bytes(machine: &mut Machine) -> Result<(), i32> {
    for Memory { gpu, buffer, mapping, .. } in machine.imports.memory.values_mut().filter(|_| !is_weightless()) {
        let Some((address, agreed)) = mapping else { continue };
        let mut bytes = vec![0; buffer.size];
        if machine.device.read(*address, &mut bytes).is_ok() && bytes != *agreed {
            gpu.write_buffer(buffer, &bytes).map_err(failed)?;
            *agreed = bytes;
        }
    }
    Ok(())
}

/// Has the card come to a place soon, since a queue may be waiting for it.
fn run_unasked(place: Place) {
    static CARD: LazyLock<mpsc::Sender<Place>> = LazyLock::new(|| {
        let (sender, places) = mpsc::channel();
        let run = |place| {
            if !machine().schedule.has_passed(place) {
                thread::sleep(Duration::from_millis(2));
                _ = machine().wait_for(place);
            }
        };
        thread::spawn(move || places.into_iter().for_each(run));
        sender
    });
    CARD.send(place).expect("the thread never ends");
}

/// Has D3D12's bytes brought into every mapping.
#[unsafe(no_mangle)]
pub extern "C" fn hipWaitExternalSemaphoresAsync(
    import: Option<&Handle>,
    given: Parameters,
    count: u32,
    stream: Handle,
) -> i32 {
    call("hipWaitExternalSemaphoresAsync", |machine| {
        let (_, reached, value) = fence(machine, import, given, count)?;
        require(reached >= value, "the host has not waited for the fence")?;
        machine.enqueue(stream, bring_bytes).map(drop)
    })
}

/// Has what HIP has changed taken back to D3D12, and the fence set. As on Windows, a failure to set it goes unreported.
#[unsafe(no_mangle)]
pub extern "C" fn hipSignalExternalSemaphoresAsync(
    import: Option<&Handle>,
    given: Parameters,
    count: u32,
    stream: Handle,
) -> i32 {
    call("hipSignalExternalSemaphoresAsync", |machine| {
        let (fence, reached, value) = fence(machine, import, given, count)?;
        require(value > reached, "the fence would not rise")?;
        let is_lost = ORDERS.has("lost-signal");
        let signal = move |machine: &mut Machine| {
            // SAFETY: the fence is live.
            return_bytes(machine).map(|()| _ = (!is_lost).then(|| unsafe { fence.Signal(value) }))
        };
        machine.check_card().and(machine.enqueue(stream, signal)).map(run_unasked)
    })
}
