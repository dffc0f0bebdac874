//! Types, and reading and writing operands as any type.

use std::fmt;

use super::{Target, Writer};

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    /// `f`, `s`, or another for unsigned bits.
    pub letter: char,
    pub bits: u32,
    pub lanes: u32,
}

impl Type {
    pub const fn integer(bits: u32) -> Self {
        Self { letter: 'b', bits, lanes: 1 }
    }

    pub fn parse(word: &str) -> Option<Self> {
        match word {
            "pred" => Some(Self::integer(1)),
            "e4m3x2" | "e5m2x2" => Some(Self::integer(16)),
            "f16x2" => Some(Self { letter: 'f', bits: 16, lanes: 2 }),
            _ if !word.starts_with(['b', 'u', 's', 'f']) => None,
            _ => Some(Self { letter: word.chars().next()?, bits: word[1..].parse().ok()?, lanes: 1 }),
        }
    }

    /// The last type among some modifiers, with their `v2` or `v4`.
    pub fn of(words: &[&str]) -> Self {
        let kind = words.iter().rev().find_map(|word| Self::parse(word)).unwrap_or(Self::integer(32));
        let lanes = [("v2", 2), ("v4", 4)].into_iter().find(|(word, _)| words.contains(word));
        Self { lanes: lanes.map_or(kind.lanes, |(_, lanes)| lanes), ..kind }
    }

    pub fn is_float(self) -> bool {
        self.letter == 'f'
    }

    pub fn size(self) -> u32 {
        self.bits * self.lanes
    }

    /// The same bits as a vector with this many elements.
    fn split(self, lanes: usize) -> Self {
        let lanes = lanes as u32;
        if lanes == self.lanes { self } else { Self { lanes, ..Self::integer(self.size() / lanes) } }
    }

    fn element(self) -> Self {
        Self { lanes: 1, ..self }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.is_float(), self.bits) {
            (2.., ..) => write!(formatter, "<{} x {}>", self.lanes, self.element()),
            (_, true, bits) => formatter.write_str(["half", "float", "double"][bits as usize / 32]),
            (_, false, bits) => write!(formatter, "i{bits}"),
        }
    }
}

/// The operands of a list, without looking into brackets.
pub fn split(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_end = |letter| {
        depth += i32::from("{[(".contains(letter)) - i32::from("}])".contains(letter));
        letter == ',' && depth == 0
    };
    list.split(is_end).map(str::trim).filter(|operand| !operand.is_empty()).collect()
}

/// What stands in an operand's brackets, or else the operand.
pub fn inside(operand: &str) -> Vec<&str> {
    split(if operand.starts_with(['{', '[', '(']) { &operand[1..operand.len() - 1] } else { operand })
}

fn literal(text: &str) -> Option<i64> {
    match text.get(..2) {
        Some("0x" | "0f" | "0d") => u64::from_str_radix(&text[2..], 16).ok().map(u64::cast_signed),
        _ => text.parse().ok(),
    }
}

impl Writer {
    pub(super) fn slot(&self, name: &str) -> Option<(String, Type)> {
        self.scopes.iter().rev().find_map(|(_, registers)| registers.get(name)).cloned()
    }

    /// The same bits, cut or filled with zeros.
    pub(super) fn cast(&mut self, value: &str, from: Type, to: Type) -> String {
        match from.size().cmp(&to.size()) {
            _ if from.to_string() == to.to_string() => value.into(),
            std::cmp::Ordering::Equal => self.value(&format!("bitcast {from} {value} to {to}")),
            std::cmp::Ordering::Less => self.value(&format!("zext {from} {value} to {to}")),
            std::cmp::Ordering::Greater => self.value(&format!("trunc {from} {value} to {to}")),
        }
    }

    pub(super) fn read(&mut self, operand: &str, wanted: Type) -> String {
        let (value, kind) = match (&inside(operand)[..], self.slot(operand)) {
            (_, Some((slot, kind))) => (self.value(&format!("load {kind}, {slot}")), kind),
            (&[only], _) if only != operand => return self.read(only, wanted),
            (parts @ [_, _, ..], _) => {
                let (kind, mut vector) = (wanted.split(parts.len()), String::from("poison"));
                for (index, part) in parts.iter().enumerate() {
                    let element = self.read(part, kind.element());
                    vector = self
                        .value(&format!("insertelement {kind} {vector}, {} {element}, i32 {index}", kind.element()));
                }
                (vector, kind)
            }
            _ => self.unusual(operand, wanted),
        };
        self.cast(&value, kind, wanted)
    }

    /// A constant, a vector's member, a special register or a variable's address.
    fn unusual(&mut self, operand: &str, wanted: Type) -> (String, Type) {
        if let Some(number) = literal(operand) {
            let spare = 64 - wanted.size();
            return ((number << spare >> spare).to_string(), Type::integer(wanted.size()));
        }
        let (name, member) = operand.split_once('.').unwrap_or((operand, ""));
        if let Some((_, kind)) = self.slot(name) {
            let (vector, index) = (self.read(name, kind), "xyzw".find(member).expect("a member"));
            return (self.value(&format!("extractelement {kind} {vector}, i32 {index}")), kind.element());
        }
        let call = match name {
            "__d4r_null_image" => return (format!("ptrtoint (ptr addrspace(1) @{name} to i64)"), Type::integer(64)),
            "%tid" => format!("workitem.id.{member}()"),
            "%ctaid" => format!("workgroup.id.{member}()"),
            "%laneid" => "mbcnt.lo(i32 -1, i32 0)".into(),
            "shared" => return ("0".into(), Type::integer(32)),
            _ => panic!("cannot read `{operand}`"),
        };
        let value =
            if self.target == Target::Host { "0".into() } else { self.value(&format!("call i32 @llvm.amdgcn.{call}")) };
        (value, Type::integer(32))
    }

    pub(super) fn write(&mut self, operand: &str, value: &str, kind: Type) {
        if let [only] = inside(operand)[..] {
            let (slot, own) = self.slot(only).unwrap_or_else(|| panic!("cannot write `{operand}`"));
            let value = self.cast(value, kind, own);
            self.code += &format!("store {own} {value}, {slot}\n");
            return;
        }
        let vector = kind.split(inside(operand).len());
        let value = self.cast(value, kind, vector);
        for (index, part) in inside(operand).into_iter().enumerate() {
            let element = self.value(&format!("extractelement {vector} {value}, i32 {index}"));
            self.write(part, &element, vector.element());
        }
    }

    /// `[register+offset]`, with its type.
    pub(super) fn pointer(&mut self, address: &str, is_shared: bool) -> String {
        let address = inside(address)[0];
        let (base, offset) = address.split_once('+').unwrap_or((address, "0"));
        let offset = literal(offset).expect("the offset is a number");
        let (space, base) = match (is_shared, self.read(base, Type::integer(if is_shared { 32 } else { 64 }))) {
            (true, at) => (3, self.value(&format!("getelementptr i8, ptr addrspace(3) @shared, i32 {at}"))),
            (false, at) => (1, self.value(&format!("inttoptr i64 {at} to ptr addrspace(1)"))),
        };
        let pointer = self.value(&format!("getelementptr i8, ptr addrspace({space}) {base}, i32 {offset}"));
        format!("ptr addrspace({space}) {pointer}")
    }
}
