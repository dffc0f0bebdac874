//! Decoded operations, as `exec` runs them.

use super::Dpp;
use super::operand::{Format, Operand, Span};
use super::quick::Quick;
use super::row::{ScalarKernel, VectorKernel};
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

#[derive(Clone, Copy, PartialEq)]
pub enum Control {
    /// No effect on values: a hint, or a wait for something that is never late here.
    Nothing,
    Wait(Counter),
    WaitLoadAndLds,
    WaitIdle,
    Branch,
    /// Branches if whether that scalar register is non-zero equals the flag.
    BranchIf(u8, bool),
    BarrierSignal,
    BarrierWait,
    Sleep,
    /// Sets four bits of MODE, from this one up.
    SetMode(u8),
    /// `global_inv`, which counts as a load.
    Invalidate,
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
    pub a: u8,
    pub b: u8,
    pub c: Operand,
    pub d: u8,
    /// Sign bits to flip in each register of A, B and C, and those to clear in C before that.
    pub flip: [u32; 3],
    pub clear_c: u32,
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

    /// Every register that it reads or writes.
    pub fn touches(&self) -> Vec<Span> {
        let spans = |operands: &[Operand]| operands.iter().filter_map(Operand::span).collect::<Vec<_>>();
        let vector = |op: &Vector| {
            let carry = op.carry.map(|carry| Operand::scalar(carry.into(), Format::Bit));
            [spans(&[op.result]), spans(carry.as_slice()), spans(op.sources())].concat()
        };
        let all = match self {
            Self::Control(..) => Vec::new(),
            Self::Scalar(op) => [spans(&op.results), spans(&op.sources)].concat(),
            Self::Machine(_, operands, _) => spans(&**operands),
            Self::ScalarLoad(op) => {
                let fills = op.fills().registers().step_by(8);
                let fills =
                    fills.map(|first| Span { first: first as u16, count: op.fills().count.min(8), ..op.fills() });
                let offset =
                    op.offset_register.and_then(|register| Operand::scalar(register.into(), Format::B32).span());
                fills.chain([Span::scalar(op.base, 2)]).chain(offset).collect()
            }
            Self::Vector(op) => vector(op),
            Self::Pair(ops, _) => ops.iter().flat_map(vector).collect(),
            Self::Quick(forms) => vector(&forms.1),
            Self::QuickPair(forms) => forms.1.iter().flat_map(vector).collect(),
            Self::Matrix(op) => {
                let (factors, sums) = (op.product.factor_registers(), op.product.sum_registers());
                let c = op.c.span().map(|_| Span::vector(op.c.register, sums));
                let others = [Span::vector(op.d, sums), Span::vector(op.a, factors), Span::vector(op.b, factors)];
                others.into_iter().chain(c).collect()
            }
            Self::Exchange(op) => [spans(&[op.result]), spans(&op.sources)].concat(),
            Self::Memory(op) => {
                // Loads on one counter finish in order, so one may overwrite another.
                let own = op.counters().iter().fold(0, |parts, counter| parts | counter.parts());
                let fills = Span { parts: op.fills().parts & !own, ..op.fills() };
                let data = op.data[..op.data_count()].iter().map(|&first| op.span(first, op.words()));
                [fills].into_iter().chain(data).chain(spans(&[op.vector_address, op.scalar_address])).collect()
            }
        };
        let mut unique = Vec::new();
        for span in all {
            if span.count != 0 && !unique.contains(&span) {
                unique.push(span);
            }
        }
        unique
    }
}
