//! Seeded histories whose right answer is known.
//!
//! A file is a list of functions. Each of our features is a run of patches to one function, and upstream takes,
//! squashes, reworks, reverts or contradicts them while it renames files, moves functions and changes the indentation.

use fastrand::Rng;

use crate::course::{Fate, carry};
use crate::fixture::{Files, cases, tree};

const FILES: usize = 3;
const FUNCTIONS: usize = 5;

#[derive(Clone)]
struct Function {
    name: usize,
    /// Far enough from the body that a change to it merges.
    remark: String,
    body: Vec<String>,
}

#[derive(Clone)]
struct Source {
    path: String,
    indent: &'static str,
    functions: Vec<Function>,
}

#[derive(Clone)]
struct World(Vec<Source>);

impl World {
    fn files(&self) -> Files {
        let text = |source: &Source| {
            let function = |Function { name, remark, body }: &Function| {
                let framed = |part: &str| Vec::from_iter((0..4).map(|line| format!("{part}_{name}_{line}();")));
                let lines = [vec![remark.clone()], framed("enter"), body.clone(), framed("leave")].concat();
                let lines = String::from_iter(lines.iter().map(|line| format!("{}{line}\n", source.indent)));
                format!("void function_{name}()\n{{\n{lines}}}\n\n")
            };
            String::from_iter(source.functions.iter().map(function))
        };
        self.0.iter().flat_map(|source| tree(&[(&source.path, &text(source))])).collect()
    }

    fn function(&mut self, name: usize) -> &mut Function {
        self.0[name / FUNCTIONS].functions.iter_mut().find(|function| function.name == name).unwrap()
    }
}

fn line(random: &mut Rng, author: &str) -> String {
    format!("{author}_{}();", random.u32(..))
}

/// A run of patches to one function.
struct Feature {
    function: usize,
    /// The body at the pin, and after each patch.
    bodies: Vec<Vec<String>>,
    fates: Vec<Fate>,
}

impl Feature {
    /// The first patch changes the middle line; each later one reworks what the one before it wrote.
    fn new(random: &mut Rng, function: usize, pinned: Vec<String>) -> Self {
        let mut body = pinned.clone();
        let kind = random.u8(..5);
        match kind {
            0 => drop(body.remove(1)),
            1 | 2 => body.insert(1, line(random, "ours")),
            _ => body[1] = line(random, "ours"),
        }
        let mut bodies = vec![pinned, body.clone()];
        for _ in 0..if kind == 0 { 0 } else { random.usize(..3) } {
            if random.bool() {
                body[1] = line(random, "ours")
            } else {
                body.insert(1, line(random, "ours"))
            }
            bodies.push(body.clone());
        }
        Self { function, fates: vec![Fate::Kept; bodies.len() - 1], bodies }
    }

    /// Has upstream do something about it, in the commits that follow `history`.
    fn advance(&mut self, random: &mut Rng, world: &mut World, history: &mut Vec<Files>) {
        let (next, last) = (history.len() + 1, self.bodies.len() - 1);
        let body = &mut world.function(self.function).body;
        match (self.fates[0], random.u8(..6)) {
            (Fate::Kept, 0) => {
                *body = Vec::from_iter(body.iter().map(|_| line(random, "theirs")));
                self.fates.fill(Fate::Clashes(next));
            }
            (Fate::Kept, 1 | 2) => {
                for patch in 0..last {
                    history.extend((patch > 0).then(|| world.files()));
                    world.function(self.function).body = self.bodies[patch + 1].clone();
                    self.fates[patch] = Fate::Taken(next + patch);
                }
            }
            (Fate::Kept | Fate::Undone(_), 3 | 4) => {
                *body = self.bodies[last].clone();
                self.fates.fill(Fate::Taken(next));
            }
            (Fate::Taken(_), 0 | 1) => {
                *body = self.bodies[0].clone();
                self.fates.fill(Fate::Undone(next));
            }
            (Fate::Taken(_), _) => {
                body.iter_mut().filter(|it| it.starts_with("ours")).for_each(|it| *it = line(random, "reworked"));
            }
            _ => {}
        }
    }
}

/// One commit that concerns none of our features.
fn rearrange(random: &mut Rng, world: &mut World) {
    let source = &mut world.0[random.usize(..FILES)];
    match random.u8(..3) {
        0 => source.path = format!("folder{}/file.c", random.u32(..)),
        1 => source.indent = random.choice(["\t", "  ", "    "]).unwrap(),
        _ => {
            let function = source.functions.remove(random.usize(..FUNCTIONS));
            source.functions.insert(random.usize(..FUNCTIONS), function);
        }
    }
}

#[test]
fn each_patch_meets_its_known_fate_and_no_line_of_ours_is_lost() {
    let mut seen = [0; 4];
    for seed in 0..cases(100) {
        let random = &mut Rng::with_seed(seed);
        let mut function =
            |name| Function { name, remark: line(random, "remark"), body: [0; 3].map(|_| line(random, "pin")).into() };
        let mut world = World(Vec::from_iter((0..FILES).map(|file| {
            let functions = (0..FUNCTIONS).map(|index| function(file * FUNCTIONS + index)).collect();
            Source { path: format!("file{file}.c"), indent: "\t", functions }
        })));
        let mut names = Vec::from_iter(0..FILES * FUNCTIONS);
        random.shuffle(&mut names);
        let feature = |name: &usize| Feature::new(random, *name, world.function(*name).body.clone());
        let mut features = Vec::from_iter(names[..6].iter().map(feature));
        let (mut ours, mut states) = (world.clone(), vec![world.files()]);
        for Feature { function, bodies, .. } in &features {
            for body in &bodies[1..] {
                ours.function(*function).body = body.clone();
                states.push(ours.files());
            }
        }

        let mut history = Vec::new();
        for _ in 0..16 {
            if random.u8(..4) == 0 {
                rearrange(random, &mut world);
            } else {
                features[random.usize(..6)].advance(random, &mut world, &mut history);
                world.function(random.usize(..FILES * FUNCTIONS)).remark = line(random, "remark");
            }
            history.push(world.files());
        }

        let (mut fates, result) = carry(&states, &history);
        for Feature { function, bodies, fates: expected } in &features {
            let found = Vec::from_iter(fates.drain(..expected.len()));
            // The patches that build on one that clashes are never tried.
            let known = if matches!(expected[0], Fate::Clashes(_)) { 1 } else { expected.len() };
            assert_eq!(found[..known], expected[..known], "seed {seed}, function {function}: {bodies:?}");
            let kind = match expected[0] {
                Fate::Kept => 0,
                Fate::Undone(_) => 1,
                Fate::Taken(_) => 2,
                Fate::Clashes(_) => 3,
            };
            seen[kind] += 1;
            if kind < 2 {
                world.function(*function).body = bodies.last().unwrap().clone();
            }
        }
        assert!(result == world.files(), "seed {seed}: the files differ");
    }
    assert!(seen.iter().all(|count| *count > 30), "{seen:?}");
}
