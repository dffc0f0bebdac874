//! What a launch executed, and the cost model on top of that.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::Serialize;

use crate::chip::Family;

/// A class of instructions with one cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// WMMA with f16 operands.
    Wmma,
    /// WMMA with fp8 operands.
    WmmaFp8,
    /// Anything with an f64 operand or result.
    Float64,
    /// Exponentials, logarithms, roots, reciprocals and sines.
    Transcendental,
    /// Vector multiplies of 32-bit integers.
    Multiply32,
    /// Any other vector arithmetic.
    Vector,
    /// A dual-issue pair, counted once.
    Dual,
    /// LDS accesses, and exchanges that go through the LDS unit.
    Lds,
    /// Global, flat and scratch accesses, and cache operations.
    Memory,
    /// Scalar arithmetic.
    Scalar,
    /// Scalar loads.
    ScalarMemory,
    /// Branches, waits, barriers and hints.
    Control,
}

impl Class {
    /// [`cycles_on`](Self::cycles_on) gfx12.
    pub const fn cycles(self) -> u64 {
        self.cycles_on(Family::Gfx12)
    }

    /// Cycles of the vector issue pipe. The scalar unit and the sequencer have issue ports of their own.
    /// gfx11 has no fp8, so there such a product costs what its widened form does.
    pub const fn cycles_on(self, family: Family) -> u64 {
        match self {
            Self::Float64 => 32,
            Self::Wmma | Self::WmmaFp8 if matches!(family, Family::Gfx11) => 32,
            Self::Wmma => 16,
            Self::WmmaFp8 => 8,
            Self::Transcendental | Self::Multiply32 => 4,
            Self::Vector | Self::Dual | Self::Lds | Self::Memory => 1,
            Self::Scalar | Self::ScalarMemory | Self::Control => 0,
        }
    }

    /// The name that it has in JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Wmma => "wmma",
            Self::WmmaFp8 => "wmma_fp8",
            Self::Float64 => "float64",
            Self::Transcendental => "transcendental",
            Self::Multiply32 => "multiply32",
            Self::Vector => "vector",
            Self::Dual => "dual",
            Self::Lds => "lds",
            Self::Memory => "memory",
            Self::Scalar => "scalar",
            Self::ScalarMemory => "scalar_memory",
            Self::Control => "control",
        }
    }
}

/// What ran, summed over all waves. An instruction counts once for its wave, however many lanes were active.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Work-groups.
    pub groups: u64,
    /// Waves.
    pub waves: u64,
    /// Instructions by class.
    pub by_class: BTreeMap<Class, u64>,
    /// Instructions by mnemonic. Each half of a dual-issue pair counts under its own.
    pub by_opcode: BTreeMap<&'static str, u64>,
    /// Bytes that active lanes moved through the LDS unit.
    pub lds_bytes: u64,
    /// Bytes that active lanes and scalar loads moved to or from global and scratch memory.
    pub global_bytes: u64,
}

/// Modelled cycles of one SIMD. This is a model, not a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Pipes {
    /// The sum of [`Class::cycles_on`].
    pub vector_issue: u64,
    /// LDS bytes / 64.
    pub lds: u64,
    /// Global bytes / 32.
    pub global_memory: u64,
    /// The part of `vector_issue` that is WMMA.
    pub wmma: u64,
}

impl Pipes {
    /// The cycles of the busiest pipe.
    pub fn busiest(&self) -> u64 {
        self.vector_issue.max(self.lds).max(self.global_memory)
    }

    /// The share of the busiest pipe's cycles in which the matrix unit works, from 0 to 1.
    pub fn wmma_share(&self) -> f64 {
        self.wmma as f64 / self.busiest().max(1) as f64
    }
}

impl Counts {
    /// All instructions.
    pub fn instructions(&self) -> u64 {
        self.by_class.values().sum()
    }

    /// The instructions of one class.
    pub fn class(&self, class: Class) -> u64 {
        self.by_class.get(&class).copied().unwrap_or(0)
    }

    /// [`pipes_on`](Self::pipes_on) gfx12.
    pub fn pipes(&self) -> Pipes {
        self.pipes_on(Family::Gfx12)
    }

    /// The cost of all this, for code of that family.
    pub fn pipes_on(&self, family: Family) -> Pipes {
        let cycles = |class: Class| self.class(class) * class.cycles_on(family);
        Pipes {
            vector_issue: self.by_class.keys().copied().map(cycles).sum(),
            lds: self.lds_bytes.div_ceil(64),
            global_memory: self.global_bytes.div_ceil(32),
            wmma: cycles(Class::Wmma) + cycles(Class::WmmaFp8),
        }
    }
}

impl AddAssign<&Counts> for Counts {
    fn add_assign(&mut self, other: &Counts) {
        self.groups += other.groups;
        self.waves += other.waves;
        self.lds_bytes += other.lds_bytes;
        self.global_bytes += other.global_bytes;
        for (&class, count) in &other.by_class {
            *self.by_class.entry(class).or_default() += count;
        }
        for (&opcode, count) in &other.by_opcode {
            *self.by_opcode.entry(opcode).or_default() += count;
        }
    }
}
