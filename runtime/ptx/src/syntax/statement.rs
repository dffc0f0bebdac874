//! Cuts a module into statements. Line ends mean nothing in PTX, not even after the directives that have no `;`.

use std::ops::Range;

use super::{Lexer, SyntaxError};

pub(crate) struct Statement<'a> {
    pub kind: Kind<'a>,
    /// From its first token to its last, with the `;`.
    pub span: Range<usize>,
    /// The number of open scopes around it.
    pub depth: usize,
}

pub(crate) enum Kind<'a> {
    /// `.version`, `.target` or `.address_size`, without the dot.
    Header(&'a str),
    /// A label, a brace, a pragma or debug information.
    Structure,
    /// A variable or the like, with its first word after the linkage: mostly a state space.
    Declaration(&'a str),
    /// A function up to its `{`, or a prototype with its `;`.
    Function(Function<'a>),
    /// An instruction, with the part of its name before the first dot.
    Instruction(&'a str),
}

pub(crate) struct Function<'a> {
    pub name: &'a str,
    pub is_entry: bool,
    pub has_body: bool,
    /// Whether it has `.maxntid` or `.reqntid`.
    pub is_bounded: bool,
    /// What stands between the parentheses after the name.
    pub parameters: Range<usize>,
    /// Where directives such as `.maxntid` start.
    pub signature_end: usize,
}

pub(crate) struct Statements<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    depth: usize,
}

type Parsed<T> = Result<T, &'static str>;

impl<'a> Statements<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, lexer: Lexer::new(text), depth: 0 }
    }

    /// The next statement, or `None` at the end of a well-formed module.
    #[inline(always)]
    pub fn read(&mut self) -> Result<Option<Statement<'a>>, SyntaxError> {
        let first = self.lexer.peek();
        let (start, depth) = (self.lexer.at, self.depth);
        let kind = match first {
            None if depth == 0 => return Ok(None),
            None => Err("the module ends inside a function"),
            Some(b'.') => self.directive(),
            Some(mark @ (b'{' | b'}' | b';')) => self.mark(mark),
            Some(_) => self.instruction(),
        };
        let kind = kind.map_err(|what| SyntaxError::at(self.text, start, what))?;
        Ok(Some(Statement { kind, span: start..self.lexer.at, depth }))
    }

    /// Moves to the start of the next statement, and gives the blanks and comments before that.
    #[inline]
    pub fn skip_gap(&mut self) -> Range<usize> {
        let start = self.lexer.at;
        self.lexer.peek();
        start..self.lexer.at
    }

    /// Goes on after the statement that ends at `offset`. No scope may open or close on the way there.
    pub fn skip_to(&mut self, offset: usize) {
        self.lexer.at = offset;
    }

    fn mark(&mut self, mark: u8) -> Parsed<Kind<'a>> {
        self.lexer.at += 1;
        match mark {
            b'{' => self.depth += 1,
            b'}' => self.depth = self.depth.checked_sub(1).ok_or("this `}` closes nothing")?,
            _ => {}
        }
        Ok(Kind::Structure)
    }

    fn finish(&mut self, kind: Kind<'a>) -> Parsed<Kind<'a>> {
        self.lexer.skip_statement().map(|()| kind).ok_or("the statement has no `;`")
    }

    #[inline(always)]
    fn instruction(&mut self) -> Parsed<Kind<'a>> {
        if self.lexer.eat(b'@') {
            self.lexer.eat(b'!');
            self.lexer.name().ok_or("expected a predicate after `@`")?;
        }
        let name = self.lexer.name().ok_or("expected a statement")?;
        if self.lexer.eat(b':') {
            Ok(Kind::Structure)
        } else if self.depth == 0 {
            Err("expected a directive")
        } else {
            self.finish(Kind::Instruction(name))
        }
    }

    fn directive(&mut self) -> Parsed<Kind<'a>> {
        loop {
            return match self.lexer.word().ok_or("expected a directive")? {
                "visible" | "extern" | "weak" | "common" => continue,
                word @ ("version" | "target" | "address_size") => self.bare_arguments(1).map(|()| Kind::Header(word)),
                "file" => self.bare_arguments(2).map(|()| Kind::Structure),
                "loc" => self.bare_arguments(3).map(|()| Kind::Structure),
                "section" => self.lexer.find(|&token| token == "}").map(|_| Kind::Structure).ok_or("unclosed section"),
                "pragma" => self.finish(Kind::Structure),
                word @ ("entry" | "func") => self.function(word == "entry").map(Kind::Function),
                word => self.finish(Kind::Declaration(word)),
            };
        }
    }

    /// Takes the next token if it is `mark`, and otherwise stays at the end of the last one.
    fn follows(&mut self, mark: u8) -> bool {
        let end = self.lexer.at;
        let found = self.lexer.eat(mark);
        if !found {
            self.lexer.at = end;
        }
        found
    }

    /// The arguments of a directive that has no `;`: `count` tokens, then any further ones after commas.
    fn bare_arguments(&mut self, count: usize) -> Parsed<()> {
        const CUT: &str = "the directive is cut short";
        self.lexer.nth(count - 1).ok_or(CUT)?;
        while self.follows(b',') {
            match self.lexer.next().ok_or(CUT)? {
                "inlined_at" => self.lexer.nth(2),
                "function_name" => self.lexer.next().and_then(|label| match self.follows(b'+') {
                    true => self.lexer.next(),
                    false => Some(label),
                }),
                token => Some(token),
            }
            .ok_or(CUT)?;
        }
        Ok(())
    }

    /// What stands in the parentheses that follow, if any do.
    fn parentheses(&mut self) -> Parsed<Range<usize>> {
        let mut open = usize::from(self.follows(b'('));
        let mut inside = self.lexer.at..self.lexer.at;
        while open > 0 {
            match self.lexer.next().ok_or("a `(` is not closed")? {
                "(" => open += 1,
                ")" => open -= 1,
                _ => {}
            }
            inside.end = self.lexer.at - 1;
        }
        Ok(inside)
    }

    fn function(&mut self, is_entry: bool) -> Parsed<Function<'a>> {
        // `.attribute(…)`, then the results.
        while self.lexer.word().is_some() {
            self.parentheses()?;
        }
        self.parentheses()?;
        let name = self.lexer.name().ok_or("the function has no name")?;
        let parameters = self.parentheses()?;
        let signature_end = self.lexer.at;
        let mut is_bounded = false;
        let has_body = loop {
            if self.lexer.peek() == Some(b'{') {
                break true;
            }
            match self.lexer.next().ok_or("the function has neither a body nor a `;`")? {
                ";" => break false,
                ".maxntid" | ".reqntid" => is_bounded = true,
                ".pragma" => self.lexer.skip_statement().ok_or("the pragma has no `;`")?,
                _ => {}
            }
        };
        Ok(Function { name, is_entry, has_body, is_bounded, parameters, signature_end })
    }
}
