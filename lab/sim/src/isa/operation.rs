//! Decoded operations, as `exec` runs them.

use super::Dpp;
use super::operand::{Format, Operand, Span};
use super::quick::Quick;
use super::row::{ScalarKernel, VectorKernel};
use crate::chip::Family;
use crate::matrix::Product;

pub enum Operation {
    Control(Control, u16),
    Scalar(Box<Scalar>),
    /// A scalar instruction that reads or changes the machine's state: its result, its source and its immediate.
    Machine(Machine, Box<[Operand; 2]>, u16),
    ScalarLoad(ScalarLoad),
    Vector(Box<Vector>),
    /// An operation of the kind above or below, after its quicker form.
    Quick(Box<(Quick, Vector)>),
    QuickPair(Box<([Quick; 2], [Vector; 2])>),
    /// Two operations that both read before either writes: dual issue, with the second name, or packed halves.
    Pair(Box<[Vector; 2]>, Option<&'static str>),
    Matrix(Box<Matrix>),
    Exchange(Box<Exchange>),
    Memory(Box<Memory>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Counter {
    Load,
    Lds,
    Scalar,
}

/// Which counters a wait's immediate speaks of.
#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    Load,
    Lds,
    Scalar,
    LoadAndLds,
    /// gfx11 has one counter for these two. Scalar loads in flight only make it wait longer, so LDS keeps its order.
    LdsAndScalar,
    All,
    Idle,
}

impl Wait {
    /// The counters, each with how many instructions may stay in flight.
    #[inline(always)]
    pub fn limits(self, immediate: u16) -> [(Counter, u16); 3] {
        const ANY: u16 = u16::MAX;
        let field = |at: u16| immediate >> at & 0x3f;
        let [load, lds, scalar] = match self {
            Self::Load => [field(0), ANY, ANY],
            Self::Lds => [ANY, field(0), ANY],
            Self::Scalar => [ANY, ANY, field(0)],
            Self::LoadAndLds => [field(8), field(0), ANY],
            Self::LdsAndScalar => [ANY, field(0), field(0)],
            Self::All => [field(10), field(4), field(4)],
            Self::Idle => [0; 3],
        };
        // Scalar loads finish in any order, so only a wait for all of them proves anything.
        [(Counter::Load, load), (Counter::Lds, lds), (Counter::Scalar, if scalar == 0 { 0 } else { ANY })]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Control {
    /// No effect on values: a hint, or a wait for something that is never late here.
    Nothing,
    Wait(Wait),
    /// Waits for results of the arithmetic units.
    WaitAlu,
    Branch,
    /// Branches if whether that scalar register is non-zero equals the flag.
    BranchIf(u8, bool),
    BarrierSignal,
    BarrierWait,
    /// gfx11's: the signal and the wait in one.
    Barrier,
    Message,
    Sleep,
    /// Sets four bits of MODE, from this one up.
    SetMode(u8),
    /// Empties a cache. gfx12 counts that as a load.
    Invalidate {
        counted: bool,
    },
    WriteBack,
    Trap,
    End,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    GetPc,
    /// Jumps to the source, and leaves the return address in the result.
    Jump,
    GetMode,
    SetMode,
    Clock,
    ReadRelative,
    WriteRelative,
}

pub struct Scalar {
    pub kernel: ScalarKernel,
    pub sources: [Operand; 3],
    pub results: [Operand; 3],
    pub source_count: u8,
    pub result_count: u8,
    pub clamp: bool,
}

#[derive(Clone, Copy)]
pub struct ScalarLoad {
    pub bytes: u8,
    pub signed: bool,
    pub result: u8,
    pub base: u8,
    pub offset_register: Option<u8>,
    pub offset: i32,
}

impl ScalarLoad {
    pub fn fills(&self) -> Span {
        Span::scalar(self.result, usize::from(self.bytes).div_ceil(4))
    }
}

pub struct Vector {
    pub kernel: VectorKernel,
    pub source_count: u8,
    pub clamp: bool,
    /// The scalar register of a second result, which is a lane mask.
    pub carry: Option<u8>,
    pub dpp: Option<Box<Dpp>>,
    pub result: Operand,
    pub sources: [Operand; 4],
}

impl Vector {
    #[inline(always)]
    pub fn sources(&self) -> &[Operand] {
        &self.sources[..self.source_count.into()]
    }
}

pub struct Matrix {
    pub product: Product,
    pub family: Family,
    /// On gfx11 f16 sums lie in one half of each register. This is where it starts.
    pub shift: u8,
    pub a: u8,
    pub b: u8,
    pub c: Operand,
    pub d: u8,
    /// Sign bits to flip in each register of A, B and C, and those to clear in C before that.
    pub flip: [u32; 3],
    pub clear_c: u32,
}

impl Matrix {
    /// The registers of A and of B.
    pub fn factors(&self) -> [Span; 2] {
        [self.a, self.b].map(|first| Span::vector(first, self.product.factor_registers(self.family)))
    }

    /// The registers of D.
    pub fn sums(&self) -> Span {
        Span::vector(self.d, self.product.sum_registers(self.family))
    }
}

/// Ways to move values between lanes, or between registers by index.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    ReadFirstLane,
    ReadLane,
    WriteLane,
    /// Each lane picks from its own row of 16, or from the other.
    Row {
        other: bool,
        per_lane: bool,
    },
    Pull,
    Push,
    Swizzle,
    /// Whether M0 is added to the source's register, and to the result's.
    Relative(bool, bool),
}

pub struct Exchange {
    pub route: Route,
    pub result: Operand,
    /// The value, then what selects it.
    pub sources: [Operand; 3],
    pub offset: u16,
    pub fetch_inactive: bool,
    /// Whether an inactive lane supplies zero. If not, the result keeps its value.
    pub zero_inactive: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Global,
    Flat,
    Lds,
    Scratch,
}

/// The part of a register that a narrow access uses.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Whole,
    Low,
    High,
}

/// Gives the new value from the old one, the data and the comparand.
pub type Update = fn(u64, u64, u64) -> u64;

#[derive(Clone, Copy)]
pub enum Action {
    Load { signed: bool },
    Store,
    Atomic { update: Update, compares: bool, returns: bool },
}

pub struct Memory {
    pub space: Space,
    pub action: Action,
    /// Of each piece.
    pub bytes: u8,
    pub part: Part,
    /// An address is the sum of these two and a piece's offset.
    pub vector_address: Operand,
    pub scalar_address: Operand,
    pub pieces: u8,
    pub offsets: [i32; 2],
    /// The data of each piece; for an atomic, the data and the comparand.
    pub data: [u8; 2],
    pub result: u8,
}

impl Memory {
    pub fn words(&self) -> usize {
        usize::from(self.bytes).div_ceil(4)
    }

    fn span(&self, first: u8, count: usize) -> Span {
        let parts = match self.part {
            Part::High => Span::HIGH,
            Part::Low => Span::LOW,
            Part::Whole => Span::WHOLE,
        };
        Span { parts, ..Span::vector(first, count) }
    }

    /// The registers that it loads, which may be none.
    pub fn fills(&self) -> Span {
        let loads = matches!(self.action, Action::Load { .. } | Action::Atomic { returns: true, .. });
        self.span(self.result, if loads { self.words() * usize::from(self.pieces) } else { 0 })
    }

    pub fn data_count(&self) -> usize {
        match self.action {
            Action::Load { .. } => 0,
            Action::Store => self.pieces.into(),
            Action::Atomic { compares, .. } => 1 + usize::from(compares),
        }
    }

    pub fn counters(&self) -> &'static [Counter] {
        match (self.space, self.fills().count) {
            (Space::Lds, _) | (Space::Flat, 0) => &[Counter::Lds],
            (Space::Flat, _) => &[Counter::Load, Counter::Lds],
            (_, 0) => &[],
            _ => &[Counter::Load],
        }
    }
}

impl Counter {
    /// This counter's bits in [`Span::parts`].
    pub fn parts(self) -> u8 {
        3 << (2 * self as u8)
    }
}

impl Operation {
    /// Adds the quicker form, where there is one.
    pub fn quickened(self) -> Self {
        match self {
            Self::Vector(op) if let Some(quick) = Quick::new(&op) => Self::Quick(Box::new((quick, *op))),
            Self::Pair(ops, _) if let [Some(first), Some(second)] = ops.each_ref().map(Quick::new) => {
                Self::QuickPair(Box::new(([first, second], *ops)))
            }
            other => other,
        }
    }

    /// The registers that it reads, and those that it writes.
    pub fn registers(&self) -> [Vec<Span>; 2] {
        let spans = |operands: &[Operand]| operands.iter().filter_map(Operand::span).collect::<Vec<_>>();
        let vector = |ops: &[Vector]| {
            let carries = ops.iter().filter_map(|op| Operand::scalar(op.carry?.into(), Format::Bit).span());
            let results = ops.iter().filter_map(|op| op.result.span()).chain(carries);
            [ops.iter().flat_map(|op| spans(op.sources())).collect(), results.collect()]
        };
        match self {
            Self::Control(..) => Default::default(),
            Self::Scalar(op) => [spans(&op.sources), spans(&op.results)],
            Self::Machine(_, operands, _) => [spans(&operands[1..]), spans(&operands[..1])],
            Self::ScalarLoad(op) => {
                let fills = op.fills().registers().step_by(8);
                let fills =
                    fills.map(|first| Span { first: first as u16, count: op.fills().count.min(8), ..op.fills() });
                let offset =
                    op.offset_register.and_then(|register| Operand::scalar(register.into(), Format::B32).span());
                [[Span::scalar(op.base, 2)].into_iter().chain(offset).collect(), fills.collect()]
            }
            Self::Vector(op) => vector(std::slice::from_ref(op)),
            Self::Pair(ops, _) => vector(&**ops),
            Self::Quick(forms) => vector(std::slice::from_ref(&forms.1)),
            Self::QuickPair(forms) => vector(&forms.1),
            Self::Matrix(op) => {
                let c = op.c.span().map(|_| Span { first: op.c.register.into(), ..op.sums() });
                [op.factors().into_iter().chain(c).collect(), vec![op.sums()]]
            }
            Self::Exchange(op) => [spans(&op.sources), spans(&[op.result])],
            Self::Memory(op) => {
                // Loads on one counter finish in order, so one may overwrite another.
                let own = op.counters().iter().fold(0, |parts, counter| parts | counter.parts());
                let fills = Span { parts: op.fills().parts & !own, ..op.fills() };
                let data = op.data[..op.data_count()].iter().map(|&first| op.span(first, op.words()));
                [data.chain(spans(&[op.vector_address, op.scalar_address])).collect(), vec![fills]]
            }
        }
    }

    /// Every register that it reads or writes.
    pub fn touches(&self) -> Vec<Span> {
        let mut unique = Vec::new();
        for span in self.registers().into_iter().rev().flatten() {
            if span.count != 0 && !unique.contains(&span) {
                unique.push(span);
            }
        }
        unique
    }
}
