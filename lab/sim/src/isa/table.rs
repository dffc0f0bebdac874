//! Reads `opcodes.txt` into one table for each family, from an encoding and an opcode to a mnemonic and its meaning.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Decoded;
use super::meaning::{self, Meaning};
use crate::chip::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop3,
    Vop3p,
    Vopd,
    Ds,
    Flat,
    Global,
    Scratch,
    Mubuf,
}

impl Encoding {
    const SECTIONS: [Self; 13] = {
        use Encoding::*;
        [Sop1, Sop2, Sopc, Sopk, Sopp, Smem, Vop3, Vop3p, Vopd, Ds, Flat, Global, Mubuf]
    };

    fn name(self) -> String {
        format!("{self:?}").to_uppercase()
    }
}

pub struct Entry {
    pub name: &'static str,
    pub meaning: Meaning,
    /// For a comparison, the outcomes that it accepts.
    pub variant: u32,
}

impl Entry {
    pub fn misplaced<T>(&self) -> Decoded<T> {
        Err(format!("opcodes.txt lists {} under an encoding that cannot hold it", self.name))
    }
}

#[derive(Default)]
pub struct Table(HashMap<(Encoding, u32), Entry>);

pub fn of(family: Family) -> &'static Table {
    static GFX11: LazyLock<Table> = LazyLock::new(|| Table::read(1));
    static GFX12: LazyLock<Table> = LazyLock::new(|| Table::read(2));
    match family {
        Family::Gfx11 => &GFX11,
        Family::Gfx12 => &GFX12,
    }
}

impl Table {
    /// The instructions that have an opcode in that column.
    fn read(column: usize) -> Self {
        let (meanings, mut table, mut encoding) = (meaning::all(), Self::default(), Encoding::Sop1);
        for line in include_str!("opcodes.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(section) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                let known = Encoding::SECTIONS.into_iter().find(|encoding| encoding.name() == section);
                encoding = known.expect("each section of opcodes.txt is an encoding");
                continue;
            }
            let words: Vec<_> = line.split_whitespace().collect();
            if words[column] != "-" {
                let (opcode, row) = (words[column].parse(), words.get(3).unwrap_or(&words[0]));
                let (Ok(opcode), Some(&meaning)) = (opcode, meanings.get(row)) else {
                    panic!("this line of opcodes.txt has no opcode, or names no row: {line}");
                };
                table.spell_out(encoding, opcode, words[0], meaning);
            }
        }
        table
    }

    /// Adds every instruction that one line stands for.
    fn spell_out(&mut self, encoding: Encoding, opcode: u32, name: &'static str, meaning: Meaning) {
        let mut add = |encoding, variant, name: &'static str| {
            let earlier = self.0.insert((encoding, opcode + variant), Entry { name, meaning, variant });
            assert!(earlier.is_none(), "two instructions have the opcode of {name}");
        };
        if let Some((tests, (verb, kind))) = meaning.tests().zip(name.rsplit_once('_')) {
            (1..).zip(tests).for_each(|(variant, test)| add(encoding, variant, format!("{verb}_{test}_{kind}").leak()));
        } else if encoding == Encoding::Flat {
            let scratch = (!name.starts_with("atomic")).then_some(Encoding::Scratch);
            for space in [Encoding::Flat, Encoding::Global].into_iter().chain(scratch) {
                add(space, 0, format!("{}_{name}", space.name().to_lowercase()).leak());
            }
        } else {
            add(encoding, 0, name);
        }
    }

    pub fn get(&self, encoding: Encoding, opcode: u32) -> Decoded<&Entry> {
        self.0.get(&(encoding, opcode)).ok_or_else(|| format!("{} opcode {opcode} has no row", encoding.name()))
    }

    pub fn mnemonics(&self) -> impl Iterator<Item = &'static str> {
        self.0.values().map(|entry| entry.name)
    }
}
