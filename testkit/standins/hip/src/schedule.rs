//! When queued work runs: as late as HIP allows, and in a seeded order, so that a missing wait gives a wrong result.
//!
//! A stream's work runs in order. The null stream and the blocking streams also wait for each other's earlier work.
//! Nothing else is promised. Work runs only while somebody waits, be it the host or a queue behind a fence, and each
//! step then goes to any stream that could take it.

use std::collections::{BTreeMap, VecDeque};
use std::env;

use crate::machine::{Handle, Machine};
use crate::status::{INVALID_HANDLE, LAUNCH_FAILURE};

pub(crate) const NULL_STREAM: Handle = 0;
const NON_BLOCKING: u32 = 1;

/// A stream, and how many of its steps must have run.
pub(crate) type Place = (Handle, u64);

type Work = Box<dyn FnOnce(&mut Machine) -> Result<(), i32> + Send>;

#[derive(Default)]
struct Lane {
    steps: VecDeque<(Vec<Place>, Work)>,
    done: u64,
}

pub(crate) struct Schedule {
    lanes: BTreeMap<Handle, Lane>,
    random: fastrand::Rng,
}

impl Default for Schedule {
    fn default() -> Self {
        let seed = env::var("STANDIN_HIP_SEED").map_or(0, |seed| seed.parse().expect("a number"));
        Self { lanes: BTreeMap::new(), random: fastrand::Rng::with_seed(seed) }
    }
}

impl Schedule {
    pub fn has_passed(&self, (stream, count): Place) -> bool {
        self.lanes.get(&stream).is_none_or(|lane| lane.done >= count)
    }

    fn end_of(&self, stream: Handle) -> Place {
        (stream, self.lanes.get(&stream).map_or(0, |lane| lane.done + lane.steps.len() as u64))
    }

    fn next(&mut self) -> Work {
        let is_free =
            |lane: &Lane| lane.steps.front().is_some_and(|(after, _)| after.iter().all(|&at| self.has_passed(at)));
        let free: Vec<_> = self.lanes.iter().filter(|(_, lane)| is_free(lane)).map(|(&stream, _)| stream).collect();
        let lane = self.random.choice(free).and_then(|stream| self.lanes.get_mut(&stream));
        let lane = lane.expect("a step waits only for earlier ones");
        lane.done += 1;
        lane.steps.pop_front().expect("the lane is free").1
    }
}

impl Machine {
    /// Queues work, and gives the place after it. A failure in it is the card's fault.
    pub fn enqueue(
        &mut self,
        stream: Handle,
        work: impl FnOnce(&mut Machine) -> Result<(), i32> + Send + 'static,
    ) -> Result<Place, i32> {
        let blocking = self.streams.iter().filter(|(_, flags)| *flags & NON_BLOCKING == 0).map(|(&stream, _)| stream);
        let others = match stream {
            NULL_STREAM => blocking.collect(),
            _ if self.streams.get(&stream).ok_or(INVALID_HANDLE)? & NON_BLOCKING == 0 => vec![NULL_STREAM],
            _ => Vec::new(),
        };
        let after = others.into_iter().map(|other| self.schedule.end_of(other)).collect();
        self.schedule.lanes.entry(stream).or_default().steps.push_back((after, Box::new(work)));
        Ok(self.schedule.end_of(stream))
    }

    /// Holds a stream's later work until a place is passed.
    pub fn hold(&mut self, stream: Handle, until: Place) -> Result<(), i32> {
        self.enqueue(stream, |_| Ok(()))?;
        let step = self.schedule.lanes.get_mut(&stream).and_then(|lane| lane.steps.back_mut());
        step.expect("it was just queued").0.push(until);
        Ok(())
    }

    /// Runs work until a place is passed. A faulted card drops its work.
    pub fn wait_for(&mut self, place: Place) -> Result<(), i32> {
        while !self.schedule.has_passed(place) {
            let work = self.schedule.next();
            self.faulted = self.faulted || work(self).is_err();
        }
        self.check_card()
    }

    /// Waits for a stream, and for what its next work would wait for.
    pub fn wait_for_stream(&mut self, stream: Handle) -> Result<(), i32> {
        self.device_waits += u64::from(self.streams.get(&stream).is_none_or(|flags| flags & NON_BLOCKING == 0));
        let end = self.enqueue(stream, |_| Ok(()))?;
        self.wait_for(end)
    }

    /// Waits for every stream.
    pub fn wait(&mut self) -> Result<(), i32> {
        self.device_waits += 1;
        let ends: Vec<_> = self.schedule.lanes.keys().map(|&stream| self.schedule.end_of(stream)).collect();
        ends.into_iter().for_each(|end| _ = self.wait_for(end));
        self.schedule.lanes.retain(|stream, _| *stream == NULL_STREAM || self.streams.contains_key(stream));
        self.check_card()
    }

    /// Fails once a fault has happened.
    pub fn check_card(&self) -> Result<(), i32> {
        if self.faulted { Err(LAUNCH_FAILURE) } else { Ok(()) }
    }
}
