//! ZLUDA's rules: what it translates, what it drops without a word, and what fails a whole module.
//!
//! This is the one checker. Rewriting ends with it, the stand-in ZLUDA obeys it, and the tests hold to it all PTX that
//! we ship or emit.

mod forms;
pub(crate) mod grammar;
pub(crate) mod modes;
pub(crate) mod plain;
pub(crate) mod reading;
pub(crate) mod survey;

use std::fmt;

use self::reading::Plan;
use self::survey::{Flaw, Stretch, Survey, spread};
use crate::syntax::{SyntaxError, newlines};

/// What a flaw does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The parser leaves the function out.
    Drops,
    /// A later pass fails the module, unless the function was dropped.
    Fails,
    /// The module is lost in any case.
    Spoils,
}

/// A form that stock ZLUDA rejects, and that has no rewrite.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// The function or variable that ZLUDA will drop. Empty if the module's header is at fault.
    pub function: String,
    /// In the original text, counted from 1.
    pub line: usize,
    /// The instruction with its modifiers, or else the register or directive.
    pub form: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { function, line, form } = self;
        let lost = if function.is_empty() { "the whole module".into() } else { format!("`{function}`") };
        write!(formatter, "line {line}: ZLUDA will drop {lost}, as `{form}` has no rewrite")
    }
}

/// What ZLUDA will make of a module, if it gets this very text.
pub struct Report<'a> {
    text: &'a str,
    survey: Survey<'a>,
    /// For each symbol, whether the parser leaves it out.
    dropped: Vec<bool>,
}

/// Holds a module to ZLUDA's rules.
pub fn check(text: &str) -> Result<Report<'_>, SyntaxError> {
    check_around(text, &[])
}

/// The same, but for some stretches that were checked before they were copied into `text`.
pub(crate) fn check_around<'a>(text: &'a str, checked: &[Stretch]) -> Result<Report<'a>, SyntaxError> {
    let survey = Survey::of(text, checked, |_, _| Plan::Change)?;
    let mut report = Report { text, survey, dropped: Vec::new() };
    report.dropped = report.flawed(|effect| effect == Effect::Drops);
    Ok(report)
}

impl Report<'_> {
    /// All that ZLUDA lacks, in the order of the text.
    pub fn findings(&self) -> Vec<Finding> {
        self.findings_in(self.text, |offset| offset)
    }

    /// `origin` gives the offset in `original` for one in the checked text, and never goes backwards.
    pub(crate) fn findings_in(&self, original: &str, origin: impl Fn(usize) -> usize) -> Vec<Finding> {
        let Survey { symbols, flaws, .. } = &self.survey;
        let name = |symbol: Option<usize>| symbol.map_or("", |symbol| symbols[symbol].name);
        let mut all: Vec<_> = flaws.iter().map(|flaw| (flaw.offset, name(flaw.symbol), flaw.form.clone())).collect();
        let (flawed, lost) = (self.flawed(|_| true), self.lost(&|_| false));
        for (symbol, _) in symbols.iter().zip(flawed).filter(|(_, is_flawed)| !is_flawed) {
            let first = symbol.uses.iter().find(|&&(used, _)| lost[used]);
            all.extend(first.map(|&(used, offset)| (offset, symbol.name, symbols[used].name.into())));
        }
        all.sort_by_key(|&(offset, ..)| offset);
        let (mut counted, mut line) = (0, 1);
        let finding = |(offset, function, form): (usize, &str, String)| {
            let offset = origin(offset);
            line += newlines(&original.as_bytes()[counted..offset]);
            counted = offset;
            Finding { function: function.into(), line, form }
        };
        all.into_iter().map(finding).collect()
    }

    /// Whether ZLUDA leaves this function out without a word.
    pub fn drops(&self, function: &str) -> bool {
        self.survey.places.get(function).is_some_and(|&place| self.dropped[place])
    }

    /// Why the whole load fails, if it does.
    pub fn failure(&self) -> Option<String> {
        let (Survey { symbols, flaws, .. }, dropped) = (&self.survey, &self.dropped);
        let is_fatal = |flaw: &&Flaw| {
            flaw.effect == Effect::Spoils || flaw.effect == Effect::Fails && flaw.symbol.is_some_and(|at| !dropped[at])
        };
        if let Some(flaw) = flaws.iter().find(is_fatal) {
            return Some(format!("ZLUDA cannot translate `{}`", flaw.form));
        }
        // ZLUDA removes uncalled functions in one round only, and then fails on a body that no kernel reaches.
        let reached = self.reached(dropped);
        let mut kept = symbols.iter().zip(dropped).filter(|(_, is_dropped)| !**is_dropped);
        kept.find_map(|(user, _)| {
            let is_stranded = |used: usize| symbols[used].span.is_some() && !reached[used];
            let &(used, _) = user.uses.iter().find(|&&(used, _)| dropped[used] || is_stranded(used))?;
            let fate = if dropped[used] { "which ZLUDA drops" } else { "and no kernel reaches either" };
            Some(format!("`{}` uses `{}`, {fate}", user.name, symbols[used].name))
        })
    }

    /// Whether some kernel switches its rounding or its handling of subnormals. ZLUDA then compiles the whole module
    /// with strict floating point.
    pub fn is_strict(&self) -> bool {
        self.survey.is_strict()
    }

    /// The text without the functions that have a finding or are `unwanted`, and those that no kernel then reaches.
    pub fn without(&self, unwanted: &dyn Fn(&str) -> bool) -> String {
        let reached = self.reached(&self.lost(unwanted));
        let gone = self.survey.symbols.iter().zip(reached).filter(|(_, is_reached)| !is_reached);
        let defined = gone.map(|(symbol, _)| symbol).filter(|symbol| symbol.span.is_some());
        let mut gone: Vec<_> = defined
            .flat_map(|symbol| symbol.span.iter().chain(&symbol.prototypes).map(|span| (span, symbol.name)))
            .collect();
        gone.sort_by_key(|(span, _)| span.start);
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        for (span, name) in gone {
            text.extend([&self.text[copied.min(span.start)..span.start], "/* d4r left out ", name, " */"]);
            copied = copied.max(span.end);
        }
        text + &self.text[copied..]
    }

    fn flawed(&self, counts: impl Fn(Effect) -> bool) -> Vec<bool> {
        let mut flawed = vec![false; self.survey.symbols.len()];
        let flaws = self.survey.flaws.iter().filter(|flaw| counts(flaw.effect));
        flaws.filter_map(|flaw| flaw.symbol).for_each(|symbol| flawed[symbol] = true);
        flawed
    }

    /// The symbols that are flawed or unwanted, and all that use them.
    fn lost(&self, unwanted: &dyn Fn(&str) -> bool) -> Vec<bool> {
        let symbols = self.survey.symbols.iter().zip(self.flawed(|_| true));
        spread(symbols.map(|(symbol, is_flawed)| is_flawed || unwanted(symbol.name)).collect(), &self.survey.users())
    }

    /// The symbols that a kernel reaches, once some are gone.
    fn reached(&self, gone: &[bool]) -> Vec<bool> {
        let symbols = self.survey.symbols.iter().zip(gone);
        let roots = symbols.map(|(symbol, is_gone)| (symbol.is_entry || symbol.is_variable) && !is_gone);
        spread(roots.collect(), &self.survey.used())
    }
}
