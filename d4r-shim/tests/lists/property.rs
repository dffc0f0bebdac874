//! For any calls and splits, each draw sees the state that it would have seen unsplit, and each evaluation comes at
//! its place in the batch and is told the true state of every subresource.

use d4r_nvngx::recording::*;
use fastrand::Rng;

use crate::model::{Gpu, Op, RESOURCES, SHAPE, SUBRESOURCES, Step};

/// Makes valid lists from few distinct values, so that calls often repeat and overlap.
struct Game {
    random: Rng,
    heaps: Vec<Option<u32>>,
}

impl Game {
    fn many<T>(&mut self, most: usize, mut one: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.random.usize(0..=most)).map(|_| one(self)).collect()
    }

    fn pipe(&mut self) -> Pipe {
        if self.random.bool() { Pipe::Graphics } else { Pipe::Compute }
    }

    /// A parameter's index says what it holds; constants are at 4 and 63.
    fn view(&mut self) -> (u32, RootKind) {
        let index = self.random.u32(0..4);
        (index, [RootKind::Table, RootKind::Cbv, RootKind::Srv, RootKind::Uav][index as usize])
    }

    fn constants(&mut self) -> (u32, u32, u32) {
        let offset = self.random.choice([0, 0, 1, 3, 7, 60, 63]).unwrap();
        let count = if self.random.u8(..20) == 0 { 64 - offset } else { self.random.u32(0..4).min(64 - offset) };
        (self.random.choice([4, 63]).unwrap(), offset, count)
    }

    fn signature(&mut self, pipe: Pipe) -> Op {
        Op::Signature(pipe, Some(self.random.u32(0..2)))
    }

    fn new_heaps(&mut self) -> Op {
        self.heaps = vec![Some(self.random.u32(0..2)), Some(7)];
        self.random.shuffle(&mut self.heaps);
        self.heaps.truncate(self.random.usize(1..=2));
        Op::Heaps(self.heaps.clone())
    }

    /// A call that a bundle may hold too.
    fn binding(&mut self) -> Op {
        let (pipe, (index, kind), (constants, offset, count)) = (self.pipe(), self.view(), self.constants());
        match self.random.u8(..18) {
            0..5 => {
                let (setting, object) =
                    (self.random.choice(Setting::ALL).unwrap(), self.random.u32(0..3).checked_sub(1));
                Op::Set(setting, object, [self.random.u32(..), 1, 2], self.many(5, |game| game.random.u8(..)))
            }
            5 => self.signature(pipe),
            6..9 => Op::Root(pipe, index, kind, self.random.u64(..)),
            9..12 => Op::Constants(pipe, constants, offset, (0..count).map(|_| [self.random.u8(..); 4]).collect()),
            12 => Op::VertexBuffers(self.random.u32(0..29), self.many(4, |game| [game.random.u64(..); 2])),
            13 => Op::Heaps(self.heaps.clone()),
            14 => Op::Indirect(self.many(3, |game| match game.random.u8(..4) {
                0 => Overwritten::VertexBuffer(game.random.u32(0..32)),
                1 => Overwritten::IndexBuffer,
                2 => Overwritten::Root(pipe, 1, RootKind::Cbv),
                _ => Overwritten::Constants(pipe, constants, offset, count),
            })),
            _ => Op::Draw,
        }
    }

    fn barrier(&mut self) -> Op {
        let [levels, slices, planes] = SHAPE.map(|size| {
            let first = self.random.u32(0..size);
            Span(first, self.random.u32(1..=size - first))
        });
        let one = Subresources::Index(self.random.u32(0..SUBRESOURCES));
        let range = self.random.choice([Subresources::ALL, one, Subresources::Range(levels, slices, planes)]).unwrap();
        Op::Barrier(self.random.usize(0..RESOURCES), range, self.random.u32(..))
    }

    fn list(&mut self) -> Vec<Op> {
        let mut ops = vec![self.new_heaps()];
        for _ in 0..self.random.usize(0..120) {
            match self.random.u8(..60) {
                0 => ops.extend([Op::ClearState, self.new_heaps()]),
                1 => ops.push(self.new_heaps()),
                2..4 => {
                    let signatures = vec![self.signature(Pipe::Graphics), self.signature(Pipe::Compute)];
                    ops.push(Op::Bundle([signatures, self.many(12, Self::binding)].concat()));
                }
                4 => ops.push(Op::RenderPass),
                5 => ops.push(Op::Signature(self.pipe(), None)),
                6 => ops.push(Op::StreamOutputs(self.random.u32(0..3), self.many(2, |game| [game.random.u64(..); 3]))),
                7..9 => ops.push(Op::BeginEvent(self.random.u32(..), self.many(6, |game| game.random.u8(..)))),
                9..11 => ops.push(Op::EndEvent),
                11..15 => ops.push(self.barrier()),
                15..18 => ops.push(Op::Evaluate),
                _ => ops.push(self.binding()),
            }
        }
        ops
    }
}

/// A boundary is the number of its suffix.
pub type Numbered = Recording<u32, usize>;

/// What the hooks do with a call.
pub fn note(recording: &mut Numbered, op: &Op) {
    match op {
        Op::Set(setting, object, numbers, bytes) => {
            recording.apply(Call::Set(*setting, Value { object: object.as_ref(), numbers: *numbers, bytes }));
        }
        Op::Heaps(heaps) => recording.apply(Call::Heaps(heaps)),
        Op::Signature(pipe, signature) => recording.apply(Call::Signature(*pipe, signature.as_ref())),
        &Op::Root(pipe, index, kind, value) => recording.apply(Call::Root(pipe, index, kind, value)),
        Op::Constants(pipe, index, offset, words) => recording.apply(Call::Constants(*pipe, *index, *offset, words)),
        Op::VertexBuffers(first, views) => recording.apply(Call::VertexBuffers(*first, views)),
        Op::StreamOutputs(first, views) => recording.apply(Call::StreamOutputs(*first, views)),
        Op::ClearState => recording.clear_state(),
        Op::Indirect(overwritten) => recording.execute_indirect(Some(overwritten)),
        Op::Bundle(ops) => {
            let mut bundle = Numbered::new(true);
            ops.iter().for_each(|op| note(&mut bundle, op));
            bundle.close();
            recording.execute_bundle(Some(&bundle));
        }
        Op::RenderPass => {
            recording.begin_render_pass(false);
            recording.end_render_pass();
        }
        Op::BeginEvent(metadata, data) => recording.events().begin(*metadata, data),
        Op::EndEvent => recording.events().end(),
        &Op::Barrier(resource, range, state) => {
            recording.barrier(ResourceId(resource), range, Condition::In(ResourceState::Legacy(state)));
        }
        Op::Draw | Op::Evaluate => {}
    }
}

pub fn random_list(seed: u64) -> Vec<Op> {
    Game { random: Rng::with_seed(seed), heaps: Vec::new() }.list()
}

/// The native lists that the hooks fill, and a GPU that runs them.
struct Device {
    lists: Vec<Vec<Op>>,
    gpu: Gpu,
    ledger: Ledger,
    evaluations_left: usize,
}

impl Device {
    /// Records the game's calls, and gives the number of the prefix.
    fn record(&mut self, recording: &mut Numbered, ops: &[Op]) -> usize {
        recording.reset().for_each(drop);
        let prefix = self.lists.len();
        let mut current = Vec::new();
        for op in ops {
            note(recording, op);
            if !matches!(op, Op::Evaluate) {
                current.push(op.clone());
                continue;
            }
            let mut suffix = Vec::new();
            recording.splittable(&[]).unwrap().replay(|call| suffix.push(call.into()));
            for (metadata, data) in recording.events().iter() {
                current.push(Op::EndEvent);
                suffix.push(Op::BeginEvent(metadata, data.into()));
            }
            assert_eq!(Gpu::new().run(&current), 0, "a prefix leaves an event open");
            self.lists.push(std::mem::replace(&mut current, suffix));
            recording.cut(self.lists.len());
        }
        self.lists.push(current);
        recording.close();
        prefix
    }
}

impl Queue<usize> for Device {
    type List = usize;
    type Error = ();

    fn suffix(boundary: &usize) -> usize {
        *boundary
    }

    fn enter(&mut self, transitions: &Transitions) {
        self.ledger.enter(transitions);
    }

    fn execute(&mut self, lists: &[usize]) {
        lists.iter().for_each(|&list| _ = self.gpu.run(&self.lists[list]));
    }

    fn evaluate(&mut self, _: &usize) -> Result<(), ()> {
        self.evaluations_left = self.evaluations_left.checked_sub(1).ok_or(())?;
        let all = (0..RESOURCES).flat_map(|resource| (0..SUBRESOURCES).map(move |index| (ResourceId(resource), index)));
        let states = all.map(|(resource, index)| {
            match self.ledger.last(&Subresource { resource, index, levels: SHAPE[0], slices: SHAPE[1] })? {
                Condition::In(ResourceState::Legacy(state)) => Some(state),
                other => panic!("no barrier left {other:?}"),
            }
        });
        self.gpu.steps.push(Step::Evaluation(states.collect()));
        Ok(())
    }
}

/// Three frames of three reused lists, with random batches of them. Gives the steps unsplit and split.
fn play(seed: u64, evaluations_left: usize) -> (Vec<Step>, Vec<Step>) {
    let mut game = Game { random: Rng::with_seed(seed), heaps: Vec::new() };
    let mut unsplit = Gpu::new();
    let mut device = Device { lists: Vec::new(), gpu: Gpu::new(), ledger: Ledger::default(), evaluations_left };
    let mut recordings = [(); 3].map(|()| Numbered::new(false));
    for _ in 0..3 {
        let lists = [(); 3].map(|()| game.list());
        let prefixes = [0, 1, 2].map(|index| device.record(&mut recordings[index], &lists[index]));
        let batch = game.many(4, |game| game.random.usize(0..3));
        batch.iter().for_each(|&index| _ = unsplit.run(&lists[index]));
        let left = device.evaluations_left;
        let outcome = submit(&mut device, batch.iter().map(|&index| (prefixes[index], Some(&recordings[index]))));
        let evaluations = batch.iter().flat_map(|&index| &lists[index]).filter(|op| matches!(op, Op::Evaluate));
        assert_eq!(outcome.is_err(), evaluations.count() > left);
    }
    (unsplit.steps, device.gpu.steps)
}

#[test]
fn splitting_changes_nothing_that_a_draw_sees() {
    let (mut draws, mut evaluations) = (0, 0);
    for seed in 0..1000 {
        let (unsplit, split) = play(seed, usize::MAX);
        assert_eq!(unsplit.len(), split.len(), "seed {seed}");
        for (place, (expected, found)) in unsplit.iter().zip(&split).enumerate() {
            assert_eq!(expected, found, "seed {seed}, step {place}");
            *if matches!(found, Step::Draw(_)) { &mut draws } else { &mut evaluations } += 1;
        }
    }
    assert!(draws > 50_000 && evaluations > 15_000, "only {draws} draws and {evaluations} evaluations");
}

#[test]
fn every_draw_runs_after_a_failed_evaluation() {
    let mut failures = 0;
    for seed in 0..200 {
        let (mut unsplit, split) = play(seed, seed as usize % 5);
        let mut successes = 0..seed % 5;
        failures +=
            unsplit.extract_if(.., |step| matches!(step, Step::Evaluation(_)) && successes.next().is_none()).count();
        assert_eq!(unsplit, split, "seed {seed}");
    }
    assert!(failures > 1000);
}
