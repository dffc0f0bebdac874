//! `ExecuteCommandLists`: submits the pieces of split lists, with their evaluations between them.

use std::convert::Infallible;

use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use super::arguments::array;
use super::hook::{contained, hook, is_unobserved, unobserved};
use super::tracked::{Boundary, recording_of};
use super::{Afterwards, Raw, ledger, submitted};
use crate::d3d12::recording::{self, Transitions};
use crate::{LOG, locked};

/// Each step but `execute` keeps a panic to itself, so that the game's lists are submitted whatever happens.
struct Queue<'a, F> {
    object: &'a ID3D12CommandQueue,
    execute: F,
    afterwards: Afterwards,
}

impl<F: Fn(&[Raw])> recording::Queue<Boundary> for Queue<'_, F> {
    type List = Raw;
    type Error = Infallible;

    fn suffix(boundary: &Boundary) -> Raw {
        boundary.suffix.list.as_raw()
    }

    fn enter(&mut self, transitions: &Transitions) {
        contained("entering barriers", || ledger::enter(transitions));
    }

    fn execute(&mut self, lists: &[Raw]) {
        unobserved(|| (self.execute)(lists));
    }

    fn evaluate(&mut self, boundary: &Boundary) -> Result<(), Infallible> {
        if !d4r_loader::is_ending() {
            let at = || submitted(self.object, &boundary.uses);
            contained("an evaluation", || locked(&boundary.callback)(at(), &mut self.afterwards));
        }
        Ok(())
    }
}

/// The lists must be live and closed.
unsafe fn submit(object: &ID3D12CommandQueue, lists: &[Raw], execute: impl Fn(&[Raw])) {
    // SAFETY: the caller's promise.
    let batch = lists.iter().map(|&list| (list, unsafe { recording_of(list) }));
    let mut queue = Queue { object, execute, afterwards: Afterwards::new() };
    let Ok(()) = recording::submit(&mut queue, batch.clone());
    for boundary in batch.filter_map(|(_, recording)| recording).flat_map(|recording| recording.boundaries()) {
        if let Err(error) = boundary.suffix.hold_for(object) {
            LOG.line(format!("cannot learn when a suffix has run: {error}"));
        }
    }
    queue.afterwards.into_iter().for_each(|step| step());
}

hook!(ID3D12CommandQueue_Vtbl::ExecuteCommandLists(count: u32, lists: *const Raw), |this, original| {
    match ID3D12CommandQueue::from_raw_borrowed(&this) {
        Some(queue) if !is_unobserved() && !lists.is_null() => {
            let execute = |lists: &[Raw]| original(this, lists.len() as u32, lists.as_ptr());
            contained("ExecuteCommandLists", || submit(queue, array(lists, count), execute));
        }
        _ => original(this, count, lists),
    }
});
