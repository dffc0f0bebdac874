//! The pass over a module that makes its [`Survey`].

use std::ops::Range;

use foldhash::HashMap;

use super::forms::Form;
use super::modes::Needs;
use super::plain::{self, Plain};
use super::survey::{Flaw, Stretch, Survey, Symbol};
use super::{Effect, grammar};
use crate::syntax::{Function, Head, Kind, Lexer, Scopes, Statement, Statements, SyntaxError, is_space};

/// What a rewrite plans for an instruction.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Plan {
    Keep,
    Change,
    /// It changes so that it asks nothing of f32's mode.
    LeaveMode,
}

/// What follows from an instruction's name and modifiers.
#[derive(Clone, Copy)]
struct Judged {
    form: Form,
    needs: Needs,
    /// What its operands are declared as matters, so a glance is not enough.
    looks_closer: bool,
}

/// What is known of an instruction once it is read.
struct Verdict<'a> {
    name: &'a str,
    end: usize,
    needs: Needs,
    /// It has no flaw, and names no symbol.
    is_quiet: bool,
}

#[derive(Default)]
struct Pass<'a> {
    text: &'a str,
    survey: Survey<'a>,
    scopes: Scopes<'a>,
    forms: HashMap<&'a str, Judged>,
    /// The function that is open.
    current: Option<usize>,
    /// Where the present statement starts.
    offset: usize,
}

impl<'a> Survey<'a> {
    /// Reads a module, except for the stretches that are `known`. `plan` gets each other instruction's name and span,
    /// and those that it keeps may become [`Self::stretches`].
    pub fn of(
        text: &'a str,
        known: &[Stretch],
        plan: impl Fn(&str, Range<usize>) -> Plan,
    ) -> Result<Self, SyntaxError> {
        let (mut pass, mut statements) = (Pass { text, ..Pass::default() }, Statements::new(text));
        let mut known = known.iter().peekable();
        loop {
            let gap = statements.skip_gap();
            pass.offset = gap.end;
            if let Some(stretch) = known.next_if(|next| next.span.start == gap.end) {
                pass.need(stretch.needs);
                statements.skip_to(stretch.span.end);
                continue;
            }
            let mut verdict = pass.glance();
            if verdict.is_none() {
                let Some(statement) = statements.read()? else { return Ok(pass.survey) };
                verdict = pass.read(&statement);
            }
            let Some(Verdict { name, end, needs, is_quiet }) = verdict else { continue };
            statements.skip_to(end);
            let plan = plan(name, gap.end..end);
            pass.need(if plan == Plan::LeaveMode { needs.beyond_f32() } else { needs });
            if is_quiet && plan == Plan::Keep {
                match pass.survey.stretches.last_mut().filter(|last| last.span.end == gap.start) {
                    Some(last) => (last.span.end, last.needs) = (end, last.needs | needs),
                    None => pass.survey.stretches.push(Stretch { span: gap.end..end, needs }),
                }
            }
        }
    }
}

impl<'a> Pass<'a> {
    /// Gives a verdict on an instruction.
    fn read(&mut self, statement: &Statement<'a>) -> Option<Verdict<'a>> {
        self.scopes.follow(self.text, statement);
        let source = &self.text[statement.span.clone()];
        match &statement.kind {
            Kind::Header("target") if Lexer::new(source).any(|token| token == ",") => self.flag(source, Effect::Spoils),
            Kind::Function(function) => self.function(function, statement.span.clone()),
            // The indirect call that uses it is flagged.
            Kind::Declaration("callprototype") => {}
            Kind::Declaration(_) if self.current.is_some() && plain::is_declaration(source) => {}
            Kind::Declaration(space) => self.variable(source, space, statement.span.clone()),
            Kind::Instruction(_) => return self.instruction(source),
            Kind::Structure if statement.depth == 1 && source == "}" => {
                let span = self.current.take().and_then(|closed| self.survey.symbols[closed].span.as_mut());
                span.into_iter().for_each(|span| span.end = statement.span.end);
            }
            _ => {}
        }
        None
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

    fn need(&mut self, needs: Needs) {
        if let Some(current) = self.current {
            self.survey.symbols[current].needs = self.survey.symbols[current].needs | needs;
        }
    }

    /// The verdict on the next statement, if that is a plain instruction.
    #[inline(always)]
    fn glance(&mut self) -> Option<Verdict<'a>> {
        let (rest, places) = (self.current.map(|_| &self.text[self.offset..])?, &self.survey.places);
        let Plain { name, form, operands, length } = plain::instruction(rest, &|name| places.contains_key(name))?;
        let judged = Some(self.judge(name, form)).filter(|judged| !judged.looks_closer)?;
        let effect = judged.form.effect(operands).inspect(|&effect| self.flag(form, effect));
        Some(Verdict { name, end: self.offset + length, needs: judged.needs, is_quiet: effect.is_none() })
    }

    #[inline(always)]
    fn judge(&mut self, name: &str, form: &'a str) -> Judged {
        self.forms.get(form).copied().unwrap_or_else(|| {
            let modifiers: Vec<_> = Head::modifiers_in(form).collect();
            let looks_closer = name == "call" || moves_vector(name, form);
            let judged = Judged { form: Form::of(name, &modifiers), needs: Needs::of(name, &modifiers), looks_closer };
            self.forms.insert(form, judged);
            judged
        })
    }

    fn instruction(&mut self, source: &'a str) -> Option<Verdict<'a>> {
        let (head, current) = (Head::parse(source)?, self.current?);
        let notes = |survey: &Survey| survey.flaws.len() + survey.symbols[current].uses.len();
        let (Judged { form, needs, .. }, before) = (self.judge(head.name, head.form), notes(&self.survey));
        self.operands(&head, source, form, current);
        let is_quiet = notes(&self.survey) == before;
        Some(Verdict { name: head.name, end: self.offset + source.len(), needs, is_quiet })
    }

    fn operands(&mut self, head: &Head<'a>, source: &str, form: Form, current: usize) {
        let Self { survey: Survey { symbols, places, .. }, scopes, offset, .. } = self;
        let (symbol, mut missing) = (&mut symbols[current], None);
        let uses_before = symbol.uses.len();
        // A branch names a label. Outside calls, a name with `%` is not worth looking up.
        let may_be_symbol = |name: &&str| head.name == "call" || head.name != "bra" && !name.starts_with('%');
        let count = grammar::operands(head, &mut |name| {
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
            Some(count) => form.effect(count).or_else(|| moves_other_vector(head, scopes).then_some(Effect::Fails)),
        };
        if let Some(effect) = effect {
            let words: Vec<_> = [head.name].into_iter().chain(Head::modifiers_in(head.form)).collect();
            self.flag(&words.join("."), effect);
        }
        if let Some((name, effect)) = missing {
            self.flag(name, effect);
        }
    }
}

fn moves_vector(name: &str, form: &str) -> bool {
    name == "mov" && form.contains(".v")
}

/// Whether it moves a whole vector register as another type. ZLUDA converts only between scalars.
pub(crate) fn moves_other_vector(head: &Head<'_>, scopes: &mut Scopes<'_>) -> bool {
    if !moves_vector(head.name, head.form) || !scopes.has_vectors() {
        return false;
    }
    let kind = Head::modifiers_in(head.form).last();
    let is_other = |name| scopes.find(name).is_some_and(|register| register.lanes > 1 && Some(register.kind) != kind);
    head.operands.clone().filter(|token| !matches!(*token, "," | "{" | "}" | ";")).any(is_other)
}
