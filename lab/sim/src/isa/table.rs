//! Looks rows up by opcode, with each family of comparisons spelled out.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::row::{Row, ScalarKernel, Shape, VectorKernel};
use super::{Decoded, scalar_rows, vector_rows};

pub struct Entry<K: 'static> {
    pub name: &'static str,
    pub row: &'static Row<K>,
    /// For a comparison, the outcomes that it accepts.
    pub variant: u32,
}

pub struct Table<K: 'static> {
    encoding: &'static str,
    /// By opcode, and by whether the row is the saturating variant.
    entries: HashMap<(u32, bool), Entry<K>>,
}

const FLOAT_TESTS: &[&str] = &["lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt"];
const INTEGER_TESTS: &[&str] = &["lt", "eq", "le", "gt", "ne", "ge"];

impl<K> Table<K> {
    fn new(encoding: &'static str) -> Self {
        Self { encoding, entries: HashMap::new() }
    }

    /// Adds rows from opcode `base` on. Comparisons get `compare` as the first word of their names.
    fn with(mut self, base: u32, compare: &str, rows: &'static [Row<K>]) -> Self {
        for row in rows {
            let mut add = |variant, name: String| {
                let key = (base + row.opcode + variant, row.shape == Shape::Saturating);
                let earlier = self.entries.insert(key, Entry { name: name.leak(), row, variant });
                assert!(earlier.is_none(), "two rows have the opcode of {}", row.name);
            };
            if row.shape == Shape::Compare {
                let tests = if row.sources[0].is_float() { FLOAT_TESTS } else { INTEGER_TESTS };
                (1..).zip(tests).for_each(|(variant, test)| add(variant, format!("{compare}_{test}_{}", row.name)));
            } else {
                add(0, row.name.replace("v_cmp", compare));
            }
        }
        self
    }

    pub fn get(&self, opcode: u32) -> Decoded<&Entry<K>> {
        self.entries.get(&(opcode, false)).ok_or_else(|| unknown(self.encoding, opcode))
    }

    pub fn saturating(&self, opcode: u32) -> Option<&Entry<K>> {
        self.entries.get(&(opcode, true))
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.entries.values().map(|entry| entry.name)
    }
}

pub fn unknown(encoding: &str, opcode: u32) -> String {
    format!("{encoding} opcode {opcode} has no row")
}

/// Looks up one of the short lists of instructions that are not arithmetic.
pub fn find<T: Copy>(list: &[(u32, &'static str, T)], opcode: u32) -> Option<(&'static str, T)> {
    list.iter().find(|row| row.0 == opcode).map(|row| (row.1, row.2))
}

type Scalar = LazyLock<Table<ScalarKernel>>;
pub static SOP1: Scalar = LazyLock::new(|| Table::new("SOP1").with(0, "", scalar_rows::SOP1));
pub static SOP2: Scalar = LazyLock::new(|| Table::new("SOP2").with(0, "", scalar_rows::SOP2));
pub static SOPC: Scalar = LazyLock::new(|| Table::new("SOPC").with(0, "s_cmp", scalar_rows::SOPC));
pub static SOPK: Scalar = LazyLock::new(|| Table::new("SOPK").with(0, "", scalar_rows::SOPK));
pub static TRANSCENDENTAL: Scalar = LazyLock::new(|| Table::new("VOP3").with(0, "", scalar_rows::TRANSCENDENTAL));

/// Where the short encodings' opcodes lie among VOP3's.
pub const COMPARE_TO_EXEC: u32 = 128;
pub const VOP2_BASE: u32 = 256;
pub const VOP1_BASE: u32 = 384;

pub static VOP3: LazyLock<Table<VectorKernel>> = LazyLock::new(|| {
    Table::new("VOP3")
        .with(0, "v_cmp", vector_rows::VOPC)
        .with(COMPARE_TO_EXEC, "v_cmpx", vector_rows::VOPC)
        .with(VOP2_BASE, "", vector_rows::VOP2)
        .with(VOP1_BASE, "", vector_rows::VOP1)
        .with(0, "", vector_rows::VOP3)
});
pub static VOP3P: LazyLock<Table<VectorKernel>> = LazyLock::new(|| Table::new("VOP3P").with(0, "", vector_rows::VOP3P));
