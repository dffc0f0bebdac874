//! The declarations in force at a statement, for the few operands whose meaning depends on their type.

use super::{Kind, Lexer, Statement, integer};

/// Declarations of registers and image references, each with its depth. They are read only when someone asks.
#[derive(Default)]
pub(crate) struct Scopes<'a>(Vec<(usize, &'a str)>);

impl<'a> Scopes<'a> {
    /// Takes note of the next statement.
    #[inline]
    pub fn follow(&mut self, text: &'a str, statement: &Statement<'_>) {
        let span = statement.span.clone();
        match &statement.kind {
            Kind::Declaration("reg") => self.0.push((statement.depth, &text[span])),
            Kind::Declaration("global") if text[span.clone()].contains("ref") => self.0.push((0, &text[span])),
            Kind::Function(function) if function.has_body => self.0.push((1, &text[function.parameters.clone()])),
            Kind::Structure if &text[span] == "}" => {
                while self.0.pop_if(|(depth, _)| *depth >= statement.depth).is_some() {}
            }
            _ => {}
        }
    }

    /// The last word of the innermost declaration of `name`, without its dot.
    pub fn type_of(&self, name: &str) -> Option<&'a str> {
        self.0.iter().rev().find_map(|(_, declaration)| declared_type(declaration, name))
    }
}

fn declared_type<'a>(declaration: &'a str, name: &str) -> Option<&'a str> {
    let (mut lexer, mut kind) = (Lexer::new(declaration), None);
    while let Some(token) = lexer.next() {
        let declares = if let Some(word) = token.strip_prefix('.') {
            kind = Some(word);
            false
        } else if lexer.eat(b'<') {
            let count = integer(lexer.next()?)?;
            name.strip_prefix(token).and_then(|index| index.parse().ok()).is_some_and(|index: u64| index < count)
        } else {
            token == name
        };
        if declares {
            return kind;
        }
    }
    None
}
