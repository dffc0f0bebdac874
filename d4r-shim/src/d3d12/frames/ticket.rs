//! What one frame needs on a queue: two lists and two fences.
//!
//! Each fence has one writer at a time, so no value can come after a higher one, however queues and failures
//! interleave. The queue sets `progress` after the input copies, and again after the batch. The engine sets `result`.

use std::sync::{Arc, Mutex};

use d4r_direct3d::List;
use d4r_interop::{Share, Timeline};
use windows::Win32::Graphics::Direct3D12::*;

use super::buffers::Crossing;
use crate::d3d12::lists::device_of;
use crate::engine::dlss::Mark;
use crate::failure::Result;
use crate::locked;

/// Frames that a queue had not finished when their feature went.
static ORPHANS: Mutex<Vec<Flight>> = Mutex::new(Vec::new());

/// A value of a fence, as D3D12 sees it.
#[derive(Clone)]
pub struct Point(pub Timeline, pub u64);

impl Point {
    /// A removed device's fences have reached every value.
    pub fn is_reached(&self) -> bool {
        self.0.reached() >= self.1
    }
}

pub struct Ticket {
    pub kind: D3D12_COMMAND_LIST_TYPE,
    pub bring: List,
    pub fetch: List,
    progress: (Timeline, Arc<Share>),
    result: (Timeline, Arc<Share>),
    round: u64,
}

impl Ticket {
    /// A ticket with open lists for this queue, and fences of this device.
    pub fn new(device: &ID3D12Device, queue: &ID3D12CommandQueue, kind: D3D12_COMMAND_LIST_TYPE) -> Result<Self> {
        let fence = || Timeline::new(device).and_then(|timeline| Ok((timeline.clone(), timeline.share()?)));
        let owner = device_of(queue)?;
        let list = || List::new(&owner, kind, None);
        Ok(Self { kind, bring: list()?, fetch: list()?, progress: fence()?, result: fence()?, round: 1 })
    }

    /// The same ticket for another frame, once its last one is done.
    pub fn renew(self) -> Result<Self> {
        self.bring.reset(None)?;
        self.fetch.reset(None)?;
        Ok(Self { round: self.round + 1, ..self })
    }

    pub fn inputs(&self) -> Point {
        Point(self.progress.0.clone(), 2 * self.round - 1)
    }

    pub fn result(&self) -> Point {
        Point(self.result.0.clone(), self.round)
    }

    pub fn done(&self) -> Point {
        Point(self.progress.0.clone(), 2 * self.round)
    }

    /// [`Self::inputs`] and [`Self::result`], as HIP sees them.
    pub fn marks(&self) -> [Mark; 2] {
        [Mark(self.progress.1.clone(), self.inputs().1), Mark(self.result.1.clone(), self.round)]
    }
}

/// A frame on a queue. It holds none of the game's textures, since that would keep a swap chain from resizing.
pub struct Flight {
    pub ticket: Ticket,
    pub _crossings: Vec<Arc<Crossing>>,
    /// Held so that no other queue gets its address.
    pub _queue: ID3D12CommandQueue,
}

impl Flight {
    pub fn is_done(&self) -> bool {
        self.ticket.done().is_reached()
    }
}

/// Frees flights, now or at a later call, once their queues have finished them. Says whether it freed any.
pub fn retire(flights: Vec<Flight>) -> bool {
    let mut orphans = locked(&ORPHANS);
    orphans.extend(flights);
    let done: Vec<_> = orphans.extract_if(.., |flight| flight.is_done()).collect();
    drop(orphans);
    !done.is_empty()
}
