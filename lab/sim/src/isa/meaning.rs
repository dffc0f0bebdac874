//! What an instruction does, found by its row's name. Nothing here knows an opcode or a family.

use std::collections::HashMap;

use super::memory_rows::{self, Access};
use super::operation::{Control, Machine, Route};
use super::row::Shape;
use super::scalar_rows::{self, ScalarRow};
use super::vector_rows::{self, VectorRow};
use crate::matrix::Product;

#[derive(Clone, Copy)]
pub enum Meaning {
    Scalar(&'static ScalarRow),
    /// With the row that the clamp bit selects, for an integer instruction that has one.
    Vector(&'static VectorRow, Option<&'static VectorRow>),
    Derived(Derived, &'static VectorRow),
    Control(Control),
    Machine(Machine),
    Exchange(Route),
    /// The flag lets inactive lanes supply values.
    LdsExchange(Route, bool),
    Matrix(Product),
    Access(Access),
    /// The bytes, and whether they are signed.
    ScalarLoad(u8, bool),
}

/// How an instruction uses another's row.
#[derive(Clone, Copy, PartialEq)]
pub enum Derived {
    /// Twice, from each of two registers to the other.
    Swap,
    /// On both halves, with the result's register as the last source.
    Accumulated,
}

impl Meaning {
    /// For a row that stands for all comparisons of a type, their tests in the order of their opcodes.
    pub fn tests(self) -> Option<&'static [&'static str]> {
        const FLOATS: &[&str] =
            &["lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt"];
        const INTEGERS: &[&str] = &["lt", "eq", "le", "gt", "ne", "ge"];
        let (shape, sources) = match self {
            Self::Scalar(row) => (row.shape, row.sources),
            Self::Vector(row, _) => (row.shape, row.sources),
            _ => return None,
        };
        (shape == Shape::Compare).then(|| if sources[0].is_float() { FLOATS } else { INTEGERS })
    }
}

/// Every row, by name.
pub fn all() -> HashMap<&'static str, Meaning> {
    fn list<T: Copy>(rows: &[(&'static str, T)], meaning: impl Fn(T) -> Meaning) -> Vec<(&'static str, Meaning)> {
        rows.iter().map(|&(name, what)| (name, meaning(what))).collect()
    }
    let scalar = {
        use scalar_rows::*;
        [UNARY, BINARY, COMPARISONS, IMMEDIATE, TRANSCENDENTAL].into_iter().flatten()
    };
    let vector = {
        use vector_rows::*;
        [UNARY, BINARY, COMPARISONS, OTHERS, PACKED, IEEE].into_iter().flatten()
    };
    let (saturating, plain): (Vec<&VectorRow>, Vec<_>) = vector.partition(|row| row.shape == Shape::Saturating);
    let find = |rows: &[&'static VectorRow], name: &str| rows.iter().copied().find(|row| row.name == name);
    let lists = [
        scalar.map(|row| (row.name, Meaning::Scalar(row))).collect(),
        plain.iter().map(|&row| (row.name, Meaning::Vector(row, find(&saturating, row.name)))).collect(),
        list(vector_rows::DERIVED, |(how, name)| Meaning::Derived(how, find(&plain, name).expect("the row exists"))),
        list(scalar_rows::CONTROL, Meaning::Control),
        list(scalar_rows::MACHINE, Meaning::Machine),
        list(vector_rows::EXCHANGES, Meaning::Exchange),
        list(vector_rows::MATRIX, Meaning::Matrix),
        list(memory_rows::VECTOR, Meaning::Access),
        list(memory_rows::LDS, Meaning::Access),
        list(memory_rows::LDS_EXCHANGES, |(route, fetch_inactive)| Meaning::LdsExchange(route, fetch_inactive)),
        list(memory_rows::SCALAR, |(bytes, signed)| Meaning::ScalarLoad(bytes, signed)),
    ];
    let mut all = HashMap::new();
    for (name, meaning) in lists.into_iter().flatten() {
        assert!(all.insert(name, meaning).is_none(), "two rows are named {name}");
    }
    all
}
