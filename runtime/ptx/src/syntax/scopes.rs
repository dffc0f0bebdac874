//! The declarations in force at a statement, for the few operands whose meaning depends on their type.

use foldhash::HashMap;

use super::{Kind, Lexer, Statement, integer, is_space};

/// A function's declarations, and the module's image references. Each is read once, and only when someone asks after it
/// was made.
#[derive(Default)]
pub(crate) struct Scopes<'a> {
    /// Each declaration's depth and text, oldest first.
    declarations: Vec<(usize, &'a str)>,
    /// How many of those are in `names`.
    read: usize,
    /// By name, or by the stem of a range. The innermost is last.
    names: HashMap<&'a str, Vec<Declared<'a>>>,
    /// Whether a vector register was ever among them.
    has_vectors: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Declared<'a> {
    /// The last word before the name, without its dot.
    pub kind: &'a str,
    /// 1 for all but a vector register.
    pub lanes: usize,
    /// It stands in a function, and hides the module's symbol of that name.
    pub is_local: bool,
    /// The N of `name<N>`.
    range: Option<u64>,
    /// Its place in `declarations`.
    order: usize,
}

impl<'a> Scopes<'a> {
    /// Takes note of the next statement.
    #[inline(always)]
    pub fn follow(&mut self, text: &'a str, statement: &Statement<'_>) {
        let source = || &text[statement.span.clone()];
        match &statement.kind {
            Kind::Declaration(space) if statement.depth > 0 && is_space(space) => {
                self.declarations.push((statement.depth, source()));
            }
            Kind::Declaration("global") if source().contains(".texref") || source().contains(".surfref") => {
                self.declarations.push((0, source()));
            }
            Kind::Function(function) if function.has_body => self.declarations.push((1, source())),
            Kind::Structure if source() == "}" => self.close(statement.depth),
            _ => {}
        }
    }

    fn close(&mut self, closed: usize) {
        while let Some(declaration) = self.declarations.pop_if(|(depth, _)| *depth >= closed) {
            if self.read > self.declarations.len() {
                self.read -= 1;
                names_in(declaration, 0).for_each(|(name, _)| _ = self.names.get_mut(name).and_then(Vec::pop));
            }
        }
    }

    fn catch_up(&mut self) {
        for (order, &declaration) in (self.read..).zip(&self.declarations[self.read..]) {
            for (name, one) in names_in(declaration, order) {
                self.has_vectors |= one.lanes > 1;
                self.names.entry(name).or_default().push(one);
            }
        }
        self.read = self.declarations.len();
    }

    /// False only if no vector register is in force, which spares looking for one.
    pub fn has_vectors(&mut self) -> bool {
        self.catch_up();
        self.has_vectors
    }

    /// The innermost declaration of `name`.
    pub fn find(&mut self, name: &str) -> Option<Declared<'a>> {
        self.catch_up();
        let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len();
        let declares = |split: usize| {
            let (all, index) = (self.names.get(&name[..split])?, name[split..].parse::<u64>().ok());
            let fits = |one: &&Declared| one.range.map_or(split == name.len(), |end| index.is_some_and(|at| at < end));
            all.iter().rev().find(fits).copied()
        };
        // An index has at most 20 digits.
        (stem.max(name.len().saturating_sub(20))..=name.len()).filter_map(declares).max_by_key(|one| one.order)
    }

    pub fn type_of(&mut self, name: &str) -> Option<&'a str> {
        self.find(name).map(|declared| declared.kind)
    }
}

fn names_in((depth, declaration): (usize, &str), order: usize) -> impl Iterator<Item = (&str, Declared<'_>)> {
    let (mut lexer, mut kind, mut lanes, mut is_register) = (Lexer::new(declaration), "", 1, false);
    std::iter::from_fn(move || {
        loop {
            if let Some(name) = lexer.name() {
                let range = lexer.eat(b'<').then(|| lexer.next().and_then(integer)).flatten();
                return Some((name, Declared { kind, lanes, is_local: depth > 0, range, order }));
            }
            match lexer.next().filter(|&token| token != "=")?.strip_prefix('.') {
                Some(space @ ("reg" | "param")) => (lanes, is_register) = (1, space == "reg"),
                Some("v2") if is_register => lanes = 2,
                Some("v4") if is_register => lanes = 4,
                Some(word) => kind = word,
                None => {}
            }
        }
    })
}
