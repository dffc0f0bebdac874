//! One instruction, taken apart. Only those that a rewrite may want are.

use std::fmt;

use super::Lexer;

/// Operands nest no deeper than a vector in an address.
const MAX_DEPTH: usize = 2;

pub(crate) struct Instruction<'a> {
    pub guard: Option<Guard<'a>>,
    pub name: &'a str,
    /// Without their dots.
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
}

/// An instruction up to its operands.
pub(crate) struct Head<'a> {
    pub guard: Option<Guard<'a>>,
    pub name: &'a str,
    /// The name and the modifiers, as written.
    pub form: &'a str,
    /// Stands before the first operand.
    pub operands: Lexer<'a>,
}

#[derive(Clone, Copy)]
pub(crate) struct Guard<'a> {
    pub predicate: &'a str,
    pub negated: bool,
}

pub(crate) enum Operand<'a> {
    /// A register, a name, a constant or an expression of them, as written.
    Plain(&'a str),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `[a]`, or an image's `[a, {x, y}]`
    Address(Vec<Operand<'a>>),
    /// `d|p`
    Pair(Box<[Operand<'a>; 2]>),
}

impl<'a> Head<'a> {
    #[inline]
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut lexer = Lexer::new(text);
        let guard = match lexer.eat(b'@') {
            true => Some(Guard { negated: lexer.eat(b'!'), predicate: lexer.name()? }),
            false => None,
        };
        let name = lexer.name()?;
        let mut span = lexer.at - name.len()..lexer.at;
        while lexer.word().is_some() {
            span.end = lexer.at;
        }
        Some(Self { guard, name, form: &text[span], operands: lexer })
    }

    /// The modifiers of a form, without their dots.
    pub fn modifiers_in(form: &str) -> impl Iterator<Item = &str> {
        let mut lexer = Lexer::new(form);
        lexer.name();
        std::iter::from_fn(move || lexer.word())
    }
}

impl<'a> Instruction<'a> {
    /// `text` is a statement that [`super::Statements`] found to be an instruction.
    pub fn parse(text: &'a str) -> Option<Self> {
        let Head { guard, name, form, operands: mut lexer } = Head::parse(text)?;
        let mut modifiers = Vec::with_capacity(12);
        modifiers.extend(Head::modifiers_in(form));
        let operands = if lexer.eat(b';') { Vec::new() } else { list(text, &mut lexer, b';', 0)? };
        Some(Self { guard, name, modifiers, operands })
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }
}

impl Guard<'_> {
    pub fn opposite(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

impl<'a> Operand<'a> {
    pub fn plain(&self) -> Option<&'a str> {
        if let Self::Plain(text) = self { Some(text) } else { None }
    }

    /// The elements of a vector of `N`. One of one may go without its braces.
    pub fn elements<const N: usize>(&self) -> Option<[&'a str; N]> {
        let parts = if let Self::Vector(parts) = self { &parts[..] } else { std::slice::from_ref(self) };
        let mut elements = [""; N];
        for (element, part) in elements.iter_mut().zip(<&[Self; N]>::try_from(parts).ok()?) {
            *element = part.plain()?;
        }
        Some(elements)
    }
}

fn list<'a>(text: &'a str, lexer: &mut Lexer<'a>, close: u8, depth: usize) -> Option<Vec<Operand<'a>>> {
    let mut operands = Vec::with_capacity(4);
    loop {
        // Only a destination can be a pair. Elsewhere `|` is arithmetic.
        let mut next = operand(text, lexer, depth, depth == 0 && operands.is_empty())?;
        if lexer.eat(b',') {
            operands.push(next);
            continue;
        }
        if lexer.eat(b'|') {
            next = Operand::Pair(Box::new([next, operand(text, lexer, depth, true)?]));
        }
        operands.push(next);
        // `[a].unified` only says more about the address.
        while lexer.word().is_some() {}
        if !lexer.eat(b',') {
            return lexer.eat(close).then_some(operands);
        }
    }
}

#[inline(always)]
fn operand<'a>(text: &'a str, lexer: &mut Lexer<'a>, depth: usize, may_pair: bool) -> Option<Operand<'a>> {
    if depth < MAX_DEPTH && lexer.eat(b'{') {
        return list(text, lexer, b'}', depth + 1).map(Operand::Vector);
    }
    if depth < MAX_DEPTH && lexer.eat(b'[') {
        return list(text, lexer, b']', depth + 1).map(Operand::Address);
    }
    lexer.peek()?;
    let mut span = lexer.at..lexer.at;
    // Most operands are one name.
    if lexer.name().is_some() {
        span.end = lexer.at;
    }
    let mut open = 0_usize;
    loop {
        match lexer.peek()? {
            b'(' | b'[' => open += 1,
            b')' | b']' if open > 0 => open -= 1,
            b',' | b']' | b'}' | b';' if open == 0 => break,
            b'|' if open == 0 && may_pair => break,
            _ => {}
        }
        lexer.next();
        span.end = lexer.at;
    }
    (!span.is_empty()).then(|| Operand::Plain(&text[span]))
}

impl fmt::Display for Guard<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "@{}{}", if self.negated { "!" } else { "" }, self.predicate)
    }
}

impl fmt::Display for Operand<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, parts, separator, close) = match self {
            Self::Plain(text) => return formatter.write_str(text),
            Self::Vector(parts) => ("{", &parts[..], ", ", "}"),
            Self::Address(parts) => ("[", &parts[..], ", ", "]"),
            Self::Pair(parts) => ("", &parts[..], "|", ""),
        };
        for (index, part) in parts.iter().enumerate() {
            formatter.write_str(if index == 0 { open } else { separator })?;
            part.fmt(formatter)?;
        }
        formatter.write_str(close)
    }
}
