//! One pass over a module: its functions, who calls whom, the modes that they need, and each thing that ZLUDA lacks.

use std::collections::HashMap;
use std::ops::Range;

use super::forms::Form;
use super::modes::Needs;
use super::{Effect, grammar};
use crate::syntax::{Function, Head, Kind, Lexer, Scopes, Statement, Statements, SyntaxError, is_space};

/// A function, or a variable that ZLUDA drops or whose initialiser names a symbol.
#[derive(Default)]
pub(crate) struct Symbol<'a> {
    pub name: &'a str,
    pub is_entry: bool,
    /// Its definition. A function that is only declared has none.
    pub span: Option<Range<usize>>,
    /// Its declarations without a body.
    pub prototypes: Vec<Range<usize>>,
    /// Each symbol that it names, and where.
    pub uses: Vec<(usize, usize)>,
    /// The host can ask for it, so it stays where no kernel uses it.
    pub is_variable: bool,
    /// Those of its own instructions.
    pub needs: Needs,
}

/// Something that ZLUDA lacks.
pub(crate) struct Flaw {
    /// `None` in the module's header.
    pub symbol: Option<usize>,
    pub offset: usize,
    pub form: String,
    pub effect: Effect,
}

#[derive(Default)]
pub(crate) struct Survey<'a> {
    pub symbols: Vec<Symbol<'a>>,
    pub flaws: Vec<Flaw>,
    pub places: HashMap<&'a str, usize>,
}

#[derive(Default)]
struct Pass<'a> {
    text: &'a str,
    wants_flaws: bool,
    survey: Survey<'a>,
    scopes: Scopes<'a>,
    forms: HashMap<&'a str, (Form, Needs)>,
    /// The function that is open.
    current: Option<usize>,
    /// Where the present statement starts.
    offset: usize,
}

impl<'a> Survey<'a> {
    pub fn of(text: &'a str) -> Result<Self, SyntaxError> {
        Self::read(Pass { text, wants_flaws: true, ..Pass::default() }, |_| false)
    }

    /// Only the calls and the modes, which is faster. Instructions at the offsets that `is_leaving` accepts ask
    /// nothing of f32's mode.
    pub fn of_modes(text: &'a str, is_leaving: impl Fn(usize) -> bool) -> Result<Self, SyntaxError> {
        Self::read(Pass { text, ..Pass::default() }, is_leaving)
    }

    fn read(mut pass: Pass<'a>, is_leaving: impl Fn(usize) -> bool) -> Result<Self, SyntaxError> {
        let (text, mut statements) = (pass.text, Statements::new(pass.text));
        while let Some(statement) = statements.read()? {
            pass.scopes.follow(text, &statement);
            pass.offset = statement.span.start;
            pass.read(&statement, &is_leaving);
        }
        Ok(pass.survey)
    }

    /// For each symbol, those that use it.
    pub fn users(&self) -> Vec<Vec<usize>> {
        let mut users = vec![Vec::new(); self.symbols.len()];
        for (user, symbol) in self.symbols.iter().enumerate() {
            symbol.uses.iter().for_each(|&(used, _)| users[used].push(user));
        }
        users
    }

    /// For each symbol, those that it uses.
    pub fn used(&self) -> Vec<Vec<usize>> {
        self.symbols.iter().map(|symbol| symbol.uses.iter().map(|&(used, _)| used).collect()).collect()
    }

    /// For each function, its needs with those of all that it calls.
    pub fn needs_with_callees(&self) -> Vec<Needs> {
        spread(self.symbols.iter().map(|symbol| symbol.needs).collect(), &self.users())
    }

    /// Whether ZLUDA compiles the module with strict floating point.
    pub fn is_strict(&self) -> bool {
        self.symbols.iter().zip(self.needs_with_callees()).any(|(symbol, needs)| symbol.is_entry && needs.clash())
    }
}

/// Joins each value into those at the ends of its edges, until nothing changes.
pub(crate) fn spread<T>(mut values: Vec<T>, edges: &[Vec<usize>]) -> Vec<T>
where
    T: Copy + PartialEq + std::ops::BitOr<Output = T>,
{
    let mut pending: Vec<_> = (0..values.len()).collect();
    while let Some(from) = pending.pop() {
        for &to in &edges[from] {
            if values[to] | values[from] != values[to] {
                values[to] = values[to] | values[from];
                pending.push(to);
            }
        }
    }
    values
}

impl<'a> Pass<'a> {
    fn read(&mut self, statement: &Statement<'a>, is_leaving: impl Fn(usize) -> bool) {
        let source = &self.text[statement.span.clone()];
        match &statement.kind {
            Kind::Header("target") if Lexer::new(source).any(|token| token == ",") => self.flag(source, Effect::Spoils),
            Kind::Function(function) => self.function(function, statement.span.clone()),
            // The indirect call that uses it is flagged.
            Kind::Declaration("callprototype") => {}
            Kind::Declaration(space) if self.wants_flaws => self.variable(source, space, statement.span.clone()),
            Kind::Instruction(_) => self.instruction(source, is_leaving(self.offset)),
            Kind::Structure if statement.depth == 1 && source == "}" => {
                let span = self.current.take().and_then(|closed| self.survey.symbols[closed].span.as_mut());
                span.into_iter().for_each(|span| span.end = statement.span.end);
            }
            _ => {}
        }
    }

    fn flag(&mut self, form: &str, effect: Effect) {
        let form = form.split_whitespace().collect::<Vec<_>>().join(" ");
        self.survey.flaws.push(Flaw { symbol: self.current, offset: self.offset, form, effect });
    }

    fn symbol(&mut self, name: &'a str) -> usize {
        let Survey { symbols, places, .. } = &mut self.survey;
        *places.entry(name).or_insert_with(|| {
            symbols.push(Symbol { name, ..Symbol::default() });
            symbols.len() - 1
        })
    }

    fn function(&mut self, function: &Function<'a>, span: Range<usize>) {
        let place = self.symbol(function.name);
        if function.has_body {
            self.current = Some(place);
            if let Some(form) = grammar::unread_header(self.text, function, span.end) {
                self.flag(form, Effect::Drops);
            }
            let symbol = &mut self.survey.symbols[place];
            (symbol.is_entry, symbol.span) = (function.is_entry, Some(span));
        } else {
            self.survey.symbols[place].prototypes.push(span);
        }
    }

    fn variable(&mut self, source: &'a str, space: &str, span: Range<usize>) {
        let (places, offset, mut uses) = (&self.survey.places, self.offset, Vec::new());
        let mut named = |name| uses.extend(places.get(name).map(|&used| (used, offset)));
        let (mut names, is_read) = grammar::variable(source, self.current.is_none(), &mut named);
        let effect = || grammar::effect_of_unread(source);
        if let Some(current) = self.current {
            self.survey.symbols[current].uses.extend(uses);
            if !is_read || !is_space(space) {
                self.flag(source.split(['=', ';']).next().unwrap_or(source), effect());
            }
            return;
        }
        if space == "alias" {
            // The second name is the function that it stands for.
            names.truncate(1);
        }
        for name in names.into_iter().filter(|_| !is_read || !uses.is_empty()) {
            let place = self.symbol(name);
            let symbol = &mut self.survey.symbols[place];
            (symbol.is_variable, symbol.span) = (true, Some(span.clone()));
            if is_read {
                symbol.uses.clone_from(&uses);
            } else {
                let form = format!("the declaration of {name}");
                self.survey.flaws.push(Flaw { symbol: Some(place), offset, form, effect: effect() });
            }
        }
    }

    fn instruction(&mut self, source: &'a str, is_leaving: bool) {
        let (Some(head), Some(current)) = (Head::parse(source), self.current) else { return };
        let modifiers = || Head::modifiers_in(head.form).collect::<Vec<_>>();
        let judge = || (Form::of(head.name, &modifiers()), Needs::of(head.name, &modifiers()));
        let (form, needs) = *self.forms.entry(head.form).or_insert_with(judge);

        let Self { survey: Survey { symbols, places, .. }, scopes, offset, .. } = self;
        let (symbol, mut missing) = (&mut symbols[current], None);
        symbol.needs = symbol.needs | if is_leaving { needs.beyond_f32() } else { needs };
        if !self.wants_flaws && head.name != "call" {
            return;
        }
        let uses_before = symbol.uses.len();
        // A branch names a label. Outside calls, a name with `%` is not worth looking up.
        let may_be_symbol = |name: &&str| head.name == "call" || head.name != "bra" && !name.starts_with('%');
        let count = grammar::operands(&head, &mut |name| {
            if let Some(effect) = grammar::special_register(name).filter(|_| scopes.find(name).is_none()) {
                missing = Some((name, effect));
            } else if let Some(&used) = Some(name).filter(may_be_symbol).and_then(|it| places.get(it)) {
                let is_hidden = used != current && scopes.find(name).is_some_and(|declared| declared.is_local);
                symbol.uses.extend((!is_hidden).then_some((used, *offset)));
            }
        });
        let effect = match count {
            None => Some(grammar::effect_of_unread(source)),
            // An indirect call. Its prototype has a `_`.
            Some(_) if head.name == "call" && symbol.uses.len() == uses_before => Some(Effect::Spoils),
            Some(count) => form.effect(count).or_else(|| moves_other_vector(&head, scopes).then_some(Effect::Fails)),
        };
        if let Some(effect) = effect {
            self.flag(&[&[head.name], &modifiers()[..]].concat().join("."), effect);
        }
        if let Some((name, effect)) = missing {
            self.flag(name, effect);
        }
    }
}

/// Whether it moves a whole vector register as another type. ZLUDA converts only between scalars.
pub(crate) fn moves_other_vector(head: &Head<'_>, scopes: &mut Scopes<'_>) -> bool {
    if head.name != "mov" || !head.form.contains(".v") {
        return false;
    }
    let kind = Head::modifiers_in(head.form).last();
    let is_other = |name| scopes.find(name).is_some_and(|register| register.lanes > 1 && Some(register.kind) != kind);
    head.operands.clone().any(is_other)
}
