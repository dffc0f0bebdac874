//! Finds where a module rounds half away from zero as nvcc's `roundf` does: an `add.rz` of x and a half with x's sign,
//! directly followed by `cvt.rzi`. That one rounding mode would make ZLUDA compile the whole module strictly.
//!
//! So would the module's own conversions between f32 and halves, which nvcc writes without `.ftz` even amid `.ftz`
//! arithmetic. Where there is a rounding to rewrite, they are found too.

use foldhash::HashMap;

use crate::syntax::{Head, Instruction, Kind, Lexer, Operand, Statements, SyntaxError, constant};

const SIGN: u32 = 0x8000_0000;
const HALF: u32 = 0x3F00_0000;

#[derive(Clone, Copy)]
pub(super) enum Step {
    /// The `add.rz`. If swapped, the half comes first.
    Sum { is_swapped: bool },
    /// The `cvt.rzi`.
    Truncation,
    /// A conversion between f32 and halves, whose result is the same whether or not f32's subnormals are flushed.
    Conversion,
}

/// The two steps of each rounding, and the conversions, by their offsets.
#[derive(Default)]
pub(super) struct Roundings(HashMap<usize, Step>);

/// What a register is known to hold. An unknown value has a number, which its sign and its half share.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    Constant(u32),
    Unknown(usize),
    SignOf(usize),
    HalfOf(usize),
}

/// An instruction. In a function's list `None` is a label or a brace, after which nothing is known.
struct Line<'a> {
    offset: usize,
    name: &'a str,
    source: &'a str,
}

impl Roundings {
    pub fn find(text: &str) -> Result<Self, SyntaxError> {
        let (mut found, mut statements) = (Self::default(), Statements::new(text));
        let (mut lines, mut has_sum, mut header) = (Vec::new(), false, "");
        let mut conversions = Vec::new();
        if memchr::memmem::find(text.as_bytes(), b".rz.").is_none() {
            return Ok(found);
        }
        while let Some(statement) = statements.read()? {
            let source = &text[statement.span.clone()];
            match statement.kind {
                Kind::Instruction(name) => {
                    has_sum |= name == "add" && source.contains(".rz");
                    conversions.extend((name == "cvt" && converts_halves(source)).then_some(statement.span.start));
                    lines.push(Some(Line { offset: statement.span.start, name, source }));
                }
                Kind::Function(function) if function.has_body => header = source,
                Kind::Structure if statement.depth == 1 && source == "}" => {
                    if std::mem::take(&mut has_sum) {
                        found.add_function(header, &lines);
                    }
                    lines.clear();
                }
                Kind::Structure if source.starts_with('.') => {}
                _ => lines.push(None),
            }
        }
        if !found.0.is_empty() {
            found.0.extend(conversions.into_iter().map(|offset| (offset, Step::Conversion)));
        }
        Ok(found)
    }

    #[inline]
    pub fn at(&self, offset: usize) -> Option<Step> {
        self.0.get(&offset).copied()
    }

    fn add_function<'a>(&mut self, header: &'a str, lines: &[Option<Line<'a>>]) {
        let mut registers = Registers::default();
        // The caller writes a parameter.
        for name in Lexer::new(header).chain(lines.iter().flatten().flat_map(Line::written)) {
            registers.uses.entry(name).or_default().writes += 1;
        }
        for (line, next) in lines.iter().zip(&lines[1..]) {
            let Some(line) = line else {
                registers.known = HashMap::default();
                continue;
            };
            if let Some(next) = next.as_ref().filter(|next| (line.name, next.name) == ("add", "cvt"))
                && let Some(is_swapped) = registers.rounding(line.source, next.source)
            {
                self.0.extend([(line.offset, Step::Sum { is_swapped }), (next.offset, Step::Truncation)]);
            }
            registers.follow(line);
        }
    }
}

impl<'a> Line<'a> {
    /// The tokens of the first operand, which may be written unless it is an address.
    fn written(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let (tokens, mut depth) = (Head::parse(self.source).map_or(Lexer::new(""), |head| head.operands), 0);
        tokens.take_while(move |token| {
            depth += i32::from(matches!(*token, "{" | "(")) - i32::from(matches!(*token, "}" | ")"));
            depth > 0 || !matches!(*token, "," | ";" | "[")
        })
    }
}

fn converts_halves(cvt: &str) -> bool {
    cvt.contains("f16")
        && Instruction::parse(cvt).is_some_and(|cvt| {
            matches!(cvt.modifiers[..], ["f32", "f16"] | ["rn", "f16" | "f16x2", "f32"] | ["rn", "ftz", "f16", "f32"])
        })
}

#[derive(Default)]
struct Uses {
    writes: usize,
    /// Its value, if it is written once, with a constant.
    constant: Option<u32>,
}

#[derive(Default)]
struct Registers<'a> {
    uses: HashMap<&'a str, Uses>,
    /// Since the last label.
    known: HashMap<&'a str, Value>,
    unknowns: usize,
}

fn literal(text: &str) -> Option<u32> {
    match text.as_bytes() {
        [b'0', b'f' | b'F', ..] => u32::from_str_radix(&text[2..], 16).ok(),
        _ if text.contains('.') => text.parse().ok().map(f32::to_bits),
        _ => constant::value(text).map(|value| value as u32),
    }
}

impl<'a> Registers<'a> {
    fn value(&mut self, operand: &Operand<'a>) -> Option<Value> {
        let text = operand.plain()?;
        if let Some(bits) = literal(text).or_else(|| self.uses.get(text)?.constant) {
            return Some(Value::Constant(bits));
        }
        // Neither a vector's member nor an expression is followed.
        Lexer::new(text).name().filter(|&name| name == text)?;
        self.unknowns += 1;
        Some(*self.known.entry(text).or_insert(Value::Unknown(self.unknowns)))
    }

    fn result(&mut self, instruction: &Instruction<'a>) -> Option<Value> {
        use Value::*;
        let (None, ["b32" | "u32" | "s32" | "f32"]) = (instruction.guard, &instruction.modifiers[..]) else {
            return None;
        };
        let (a, b) = match &instruction.operands[..] {
            [_, a] if instruction.name == "mov" => return self.value(a),
            [_, a, b] => (self.value(a)?, self.value(b)?),
            _ => return None,
        };
        match (instruction.name, a, b) {
            ("and", Unknown(x), Constant(SIGN)) | ("and", Constant(SIGN), Unknown(x)) => Some(SignOf(x)),
            ("or", SignOf(x), Constant(HALF)) | ("or", Constant(HALF), SignOf(x)) => Some(HalfOf(x)),
            ("copysign", Unknown(x), Constant(size)) if size & !SIGN == HALF => Some(HalfOf(x)),
            _ => None,
        }
    }

    fn follow(&mut self, line: &Line<'a>) {
        // Only these give a known value, so the others are not worth taking apart.
        let matters = matches!(line.name, "mov" | "and" | "or" | "copysign");
        let instruction = matters.then(|| Instruction::parse(line.source)).flatten();
        let result = instruction.and_then(|one| one.operands.first()?.plain().zip(self.result(&one)));
        if !self.known.is_empty() {
            line.written().for_each(|name| _ = self.known.remove(name));
        }
        if let Some((name, value)) = result
            && let Some(uses) = self.uses.get_mut(name)
        {
            if let (Value::Constant(bits), 1) = (value, uses.writes) {
                uses.constant = Some(bits);
            }
            self.known.insert(name, value);
        }
    }

    /// Whether the half comes first, if the two instructions are a rounding.
    fn rounding(&mut self, add: &'a str, cvt: &'a str) -> Option<bool> {
        let (add, cvt) = (Instruction::parse(add)?, Instruction::parse(cvt)?);
        let (("add", None, ["rz", "f32"] | ["rz", "ftz", "f32"]), [Operand::Plain(sum), a, b]) =
            ((add.name, add.guard, &add.modifiers[..]), &add.operands[..])
        else {
            return None;
        };
        let (("cvt", None, ["rzi", _, "f32"] | ["rzi", "ftz", _, "f32"]), [Operand::Plain(_), Operand::Plain(source)]) =
            ((cvt.name, cvt.guard, &cvt.modifiers[..]), &cvt.operands[..])
        else {
            return None;
        };
        match (self.value(a)?, self.value(b)?) {
            _ if source != sum => None,
            (Value::Unknown(x), Value::HalfOf(of)) if x == of => Some(false),
            (Value::HalfOf(of), Value::Unknown(x)) if x == of => Some(true),
            _ => None,
        }
    }
}
