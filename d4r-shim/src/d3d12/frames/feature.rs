//! One feature, as the game's threads see it: its frames on their queues.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use d4r_interop::{Form, Timeline};
use windows::Win32::Graphics::Direct3D12::ID3D12CommandQueue;

use super::buffers::{Buffers, Crossing, Supply};
use super::receiver::{Receiver, Reporter, Stop};
use super::ticket::{self, Flight, Point, Ticket};
use crate::d3d12::lists::{Afterwards, Direction, Located, Submission, unobserved};
use crate::engine::dlss::{Dlss, Work, released, worker};
use crate::engine::health::Health;
use crate::engine::statistics::{Phase, Stopwatch};
use crate::engine::worker::{Booking, Receipt};
use crate::failure::{Failure, Result};
use crate::request::{Creation, Frame};
use crate::settings::Settings;
use crate::{LOG, locked};

/// How long a release waits for what was submitted after the feature's last frame.
const LATER_WORK_LIMIT: Duration = Duration::from_secs(1);

/// What a session's features share.
pub struct Host {
    pub supply: Supply,
    pub settings: Settings,
    pub stop: Stop,
}

impl Host {
    pub fn check_device(&self) -> Result<()> {
        // SAFETY: the device is live.
        Ok(unsafe { self.supply.device.GetDeviceRemovedReason() }.map_err(d4r_interop::Error::Removed)?)
    }

    /// Fails if no frame can run any more.
    pub fn check(&self) -> Result<()> {
        self.stop.check().and_then(|()| self.stop.noted(self.check_device()))
    }
}

/// Whether the submitting thread waits for its frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Asynchronous,
    Synchronous,
}

/// What a submission needs of a frame, apart from its textures.
pub struct Plan {
    pub frame: Frame,
    /// One for each texture. The output is the last.
    pub forms: Vec<Form>,
    /// [`Health::gaps`] when it was recorded.
    pub gaps: u64,
}

#[derive(Default)]
struct Traffic {
    buffers: Buffers,
    flights: Vec<Flight>,
    spare_tickets: Vec<Ticket>,
    /// The queue of the last frame.
    queue: Option<ID3D12CommandQueue>,
    gaps: u64,
}

impl Traffic {
    fn ticket(&mut self, supply: &Supply, queue: &ID3D12CommandQueue) -> Result<Ticket> {
        self.spare_tickets.extend(self.flights.extract_if(.., |flight| flight.is_done()).map(|flight| flight.ticket));
        // SAFETY: the queue is live.
        let kind = unsafe { queue.GetDesc() }.Type;
        match self.spare_tickets.iter().position(|ticket| ticket.kind == kind) {
            Some(index) => self.spare_tickets.swap_remove(index).renew(),
            None => Ticket::new(&supply.device, queue, kind),
        }
    }
}

pub struct Feature {
    pub id: u32,
    pub creation: Creation,
    pub host: Arc<Host>,
    pub health: Arc<Health>,
    /// `None` once the feature is being released.
    traffic: Mutex<Option<Traffic>>,
}

impl Feature {
    pub fn new(id: u32, creation: Creation, host: Arc<Host>) -> Self {
        Self { id, creation, host, health: Arc::default(), traffic: Some(Traffic::default()).into() }
    }

    /// Puts a frame at this point of the queue. Any failure is also kept for the game's next call.
    pub fn submit(&self, plan: &Plan, at: Result<Submission>, order: Order, afterwards: &mut Afterwards) -> Result<()> {
        let (health, stop, mut stopwatch) = (self.health.clone(), self.host.stop.clone(), Stopwatch::start());
        let mut reporter = Some(Reporter { feature: self.id, size: plan.frame.size(), health, stop });
        // The hooks must not take our lists for the game's, nor their barriers for the game's states.
        let queued = at.and_then(|at| unobserved(|| self.enqueue(plan, &at, order, &mut reporter, afterwards)));
        // Once the engine has the frame, it has the reporter too.
        reporter.inspect(|reporter| reporter.report(&queued));
        stopwatch.lap(Phase::Held);
        self.host.stop.noted(queued)
    }

    fn enqueue(
        &self,
        plan: &Plan,
        &Submission { queue, ref resources }: &Submission,
        order: Order,
        reporter: &mut Option<Reporter>,
        afterwards: &mut Afterwards,
    ) -> Result<()> {
        let (worker, settings) = (worker()?, &self.host.settings);
        let seat = worker.seat();
        let mut traffic = locked(&self.traffic);
        let traffic = traffic.as_mut().ok_or_else(released)?;
        self.host.check()?;
        let ticket = traffic.ticket(&self.host.supply, queue)?;
        let crossings = traffic.buffers.choose(&self.host.supply, &plan.forms, queue)?;
        record(&ticket, resources, &crossings, plan.frame.output_base())?;

        let has_gap = std::mem::replace(&mut traffic.gaps, plan.gaps) != plan.gaps;
        let frame = if has_gap { plan.frame.with_reset() } else { plan.frame };
        let images = crossings.iter().map(|crossing| (crossing.rows, crossing.share())).collect();
        let ([inputs, result], id) = (ticket.marks(), self.id);
        let work = Work { frame, images, inputs, result, stopwatch: Stopwatch::start() };
        traffic.queue = Some(queue.clone());
        let ticket = &traffic.flights.push_mut(Flight { ticket, _crossings: crossings, _queue: queue.clone() }).ticket;
        let (inputs, result, done, last) = (ticket.inputs(), ticket.result(), ticket.done(), queue.clone());
        afterwards.push(Box::new(move || {
            done.0.signal_on(&last, done.1).unwrap_or_else(|error| LOG.line(format!("cannot end a frame: {error}")));
        }));

        // SAFETY: the list is closed, and its flight keeps it until it has run.
        let execute =
            |list: &d4r_direct3d::List| unsafe { queue.ExecuteCommandLists(&[Some(list.raw.clone().into())]) };
        execute(&ticket.bring);
        inputs.0.signal_on(queue, inputs.1)?;
        inputs.0.set_event_at(inputs.1, worker.bell())?;
        let reporter = reporter.take().expect("a frame is queued once");
        let booking = Booking {
            feature: id,
            handover: Box::new(Receiver { reporter, inputs, result: result.clone() }),
            limit: if self.health.is_warm() { settings.wait_limit } else { settings.long_limit() },
            input_limit: (order == Order::Synchronous).then_some(settings.wait_limit),
        };
        let receipt = seat.submit(booking, move |dlss, is_wanted| dlss.evaluate(id, work, is_wanted));
        if order == Order::Synchronous {
            receipt.wait()?;
        }
        // Only now, when the engine is bound to set the fence.
        result.0.wait_on(queue, result.1).map_err(|error| Failure::from(error).fatal())?;
        execute(&ticket.fetch);
        Ok(())
    }

    /// Takes no further frame, and waits for all that was submitted with or after the last ones: OptiScaler frees what
    /// the suffix reads as soon as a release returns. Other features go on meanwhile.
    pub fn drain(&self) -> Result<()> {
        let Some(Traffic { flights, queue, .. }) = locked(&self.traffic).take() else { return Ok(()) };
        let waited = match flights.iter().try_for_each(|flight| self.wait_for(&flight.ticket.done())) {
            Err(error) if self.host.check_device().is_ok() => {
                Err(Failure::platform(error).after("the game's queue has not finished the feature's frames"))
            }
            _ => Ok(()),
        };
        if let (Some(queue), Ok(()), Ok(())) = (&queue, &waited, self.host.check_device())
            && let Err(error) = self.let_finish(queue)
        {
            LOG.line(format!("feature {}: not waiting for the queue's later work: {error}", self.id));
        }
        worker()?.cancel(self.id, &released());
        let_go(move || drop((ticket::retire(flights), queue)));
        waited
    }

    /// Waits only briefly for the rest of a queue's work, which may itself be waiting for this thread.
    fn let_finish(&self, queue: &ID3D12CommandQueue) -> d4r_interop::Result<()> {
        let fence = Timeline::new(&self.host.supply.device)?;
        fence.signal_on(queue, 1)?;
        fence.wait(1, LATER_WORK_LIMIT)
    }

    fn wait_for(&self, Point(fence, value): &Point) -> d4r_interop::Result<()> {
        let limit = self.host.settings.wait_limit;
        loop {
            // A job may translate kernels for minutes, and has a limit of its own.
            let is_held_up = || worker().is_ok_and(|worker| worker.is_busy_beyond(limit));
            match fence.wait(*value, limit) {
                Err(d4r_interop::Error::Timeout { .. }) if is_held_up() => {}
                outcome => return outcome,
            }
        }
    }
}

/// Releases D3D12 objects: here, or on the worker if this thread holds the loader's lock. Ours may be the last
/// reference to a queue or a device, which then joins its threads, and they need that lock to end.
pub fn let_go(release: impl FnOnce() + Send + 'static) {
    match worker() {
        Ok(worker) if d4r_loader::holds_loader_lock() => {
            worker.post("letting go", Duration::MAX, |_| {
                release();
                Ok(())
            });
        }
        _ => release(),
    }
}

/// Waits for a job that frees things, unless the job could be waiting for the loader's lock, which this thread holds.
pub fn finish_freeing(receipt: Receipt<Dlss>) -> Result<()> {
    if d4r_loader::holds_loader_lock() { Ok(()) } else { receipt.wait() }
}

/// Records both of a ticket's lists. Nothing has reached the queue if that fails.
fn record(ticket: &Ticket, resources: &[Located], crossings: &[Arc<Crossing>], base: [u32; 2]) -> Result<()> {
    let (bring, fetch) = (&ticket.bring.raw, &ticket.fetch.raw);
    let mut images = resources.iter().zip(crossings);
    let (output, crossing) = images.next_back().expect("a frame has an output");
    for (input, crossing) in images {
        input.while_copying(bring, Direction::Source, || crossing.transfer.copy_in(bring, input.resource))?;
    }
    // The output is fetched even after a failure, so a new buffer starts with what the texture holds.
    if crossing.is_blank.load(Relaxed) {
        output
            .while_copying(bring, Direction::Source, || crossing.transfer.copy_part_in(bring, output.resource, base))?;
    }
    output.while_copying(fetch, Direction::Destination, || crossing.transfer.copy_out(fetch, output.resource, base))?;
    ticket.bring.close()?;
    ticket.fetch.close()?;
    crossing.is_blank.store(false, Relaxed);
    Ok(())
}
