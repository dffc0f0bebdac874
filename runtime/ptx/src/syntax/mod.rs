//! PTX as tokens, statements and instructions. Each is a view of the text, so a rewrite can leave the rest untouched.

pub(crate) mod constant;
mod instruction;
mod scopes;
mod statement;
mod token;

pub(crate) use instruction::{Head, Instruction, Operand};
pub(crate) use scopes::Scopes;
pub(crate) use statement::{Function, Kind, Statement, Statements};
pub(crate) use token::{Lexer, integer, is_space, type_size, word_end};

/// Text that is not PTX.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {what}")]
pub struct SyntaxError {
    /// Counted from 1.
    pub line: usize,
    /// The fault.
    pub what: &'static str,
}

impl SyntaxError {
    pub(crate) fn at(text: &str, offset: usize, what: &'static str) -> Self {
        Self { line: 1 + newlines(&text.as_bytes()[..offset]), what }
    }
}

pub(crate) fn newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
