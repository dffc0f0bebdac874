//! What a module offers: its kernels, and where their parameters lie in an argument block.

use crate::syntax::{Kind, Lexer, Statement, Statements, SyntaxError, integer, type_size};

/// No driver takes a larger argument block.
const MAX_ARGUMENT_BYTES: u64 = 1 << 16;

/// A module's kernels.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outline {
    /// Each `.entry` that has a body, in order.
    pub entries: Vec<Entry>,
    /// Whether there is a device function or a variable outside shared memory.
    has_more: bool,
}

/// A kernel.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// As `cuModuleGetFunction` asks for it.
    pub name: String,
    /// In order.
    pub parameters: Vec<Parameter>,
}

/// A parameter's place in the argument block, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Parameter {
    /// From the block's start.
    pub offset: usize,
    /// Without padding.
    pub size: usize,
}

impl Outline {
    /// Reads a whole module.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let mut outline = Self { entries: Vec::new(), has_more: false };
        let mut statements = Statements::new(text);
        while let Some(Statement { kind, span, depth }) = statements.read()? {
            match kind {
                Kind::Function(function) if function.is_entry && function.has_body => {
                    let parameters = parameters(&text[function.parameters])
                        .ok_or_else(|| SyntaxError::at(text, span.start, "cannot lay out the kernel's parameters"))?;
                    outline.entries.push(Entry { name: function.name.into(), parameters });
                }
                Kind::Function(function) => outline.has_more |= !function.is_entry,
                Kind::Declaration(space) => outline.has_more |= depth == 0 && space != "shared",
                _ => {}
            }
        }
        Ok(outline)
    }

    /// The kernel, if the module holds only that and shared memory. Once it is replaced, nothing is left to translate.
    pub fn lone_kernel(&self) -> Option<&Entry> {
        self.entries.first().filter(|_| self.entries.len() == 1 && !self.has_more)
    }
}

impl Entry {
    /// Where the last parameter ends.
    pub fn argument_bytes(&self) -> usize {
        self.parameters.last().map_or(0, |last| last.offset + last.size)
    }
}

fn parameters(list: &str) -> Option<Vec<Parameter>> {
    let mut lexer = Lexer::new(list);
    let (mut parameters, mut end) = (Vec::new(), 0_u64);
    while lexer.peek().is_some() {
        let (mut element, mut lanes, mut alignment, mut is_pointer) = (None, 1, 1, false);
        while let Some(word) = lexer.word() {
            match word {
                "ptr" => is_pointer = true,
                // After `.ptr` it is the alignment of what is pointed at.
                "align" if is_pointer => _ = lexer.next(),
                "align" => alignment = integer(lexer.next()?)?,
                "v2" => lanes = 2,
                "v4" => lanes = 4,
                _ => element = element.or(type_size(word)),
            }
        }
        lexer.name()?;
        let mut size = element? * lanes;
        let offset = end.checked_next_multiple_of(alignment.max(size))?;
        while lexer.eat(b'[') {
            size = size.checked_mul(integer(lexer.next()?)?)?;
            lexer.eat(b']').then_some(())?;
        }
        end = offset.checked_add(size).filter(|&end| end <= MAX_ARGUMENT_BYTES)?;
        parameters.push(Parameter { offset: offset as usize, size: size as usize });
        if !lexer.eat(b',') && lexer.peek().is_some() {
            return None;
        }
    }
    Some(parameters)
}
