//! The walk over a module that hands each statement to its rule.

use std::ops::Range;

use super::library::{self, Library};
use super::mode::{Mode, modes_in};
use super::roundings::{Roundings, Step};
use super::site::{Rule, Site, emit};
use super::{Options, arithmetic, fp8, image, logic, matrix, memory, operands};
use crate::syntax::{Function, Instruction, Kind, Lexer, Scopes, Statements, SyntaxError, is_space};
use crate::zluda::grammar::has_range_in_list;
use crate::zluda::reading::Plan;
use crate::zluda::survey::{Stretch, Survey};

/// Most loads, stores and conversions need nothing, and a glance at their text spares taking them apart.
fn rule_for(name: &str, text: &str, amd: bool) -> Option<Rule> {
    Some(match name {
        "ld" | "st" | "atom" if memchr::memchr(b':', text.as_bytes()).is_some() => memory::hints,
        "cp" => memory::copy,
        "createpolicy" => memory::policy,
        "cvt" if text.contains("e4m3") || text.contains("e5m2") => fp8::convert,
        "fma" if text.contains("f16") => arithmetic::fma,
        "ex2" if text.contains("f16x2") => arithmetic::ex2,
        "mma" => matrix::mma,
        "wmma" => matrix::wmma,
        "movmatrix" => matrix::transpose,
        "tex" => image::fetch,
        _ if !amd => return None,
        "red" => memory::reduce,
        "tanh" => arithmetic::tanh,
        "lop3" => logic::lookup,
        "set" | "setp" if text.contains("f16") => logic::compare,
        "tld4" => image::gather,
        "sust" => image::store,
        _ => return None,
    })
}

/// The rewritten text, and where it came from.
pub(super) struct Output {
    pub text: String,
    /// What was checked in the input, at its place in `text`.
    pub stretches: Vec<Stretch>,
    /// Each change's place in the output without its prelude, and in the input.
    edits: Vec<[Range<usize>; 2]>,
    prelude: Range<usize>,
}

impl Output {
    pub fn changes(&self) -> usize {
        self.edits.len()
    }

    /// The offset in the input for one in the output. All of a change maps to its start.
    pub fn origin(&self, offset: usize) -> usize {
        let offset = offset - offset.saturating_sub(self.prelude.start).min(self.prelude.len());
        match self.edits[..self.edits.partition_point(|[new, _]| new.start <= offset)].last() {
            Some([new, old]) if offset < new.end => old.start,
            Some([new, old]) => old.end + (offset - new.end),
            None => offset,
        }
    }
}

pub(super) struct Pass<'a> {
    text: &'a str,
    site: Site<'a>,
    roundings: &'a Roundings,
    /// How much of the text the output covers.
    copied: usize,
    edits: Vec<[Range<usize>; 2]>,
}

impl Pass<'_> {
    pub fn run(text: &str, options: &Options) -> Result<Output, SyntaxError> {
        let roundings = &if options.amd { Roundings::find(text)? } else { Roundings::default() };
        let survey = Survey::of(text, &[], |name, span| match roundings.at(span.start) {
            Some(_) => Plan::LeaveMode,
            None => rule_for(name, &text[span], options.amd).map_or(Plan::Keep, |_| Plan::Change),
        })?;
        let (modes, mut stretches) = (modes_in(&survey), survey.stretches);
        let mut ahead = stretches.iter_mut().peekable();
        let (out, library, scopes) = (String::with_capacity(text.len() * 2), Library::default(), Scopes::default());
        let site = Site { out, options: *options, library, scopes, mode: Mode::default(), kernel: None };
        let mut pass = Pass { text, site, roundings, copied: 0, edits: Vec::new() };
        let (mut statements, mut header_end, mut is_active) = (Statements::new(text), 0, true);
        while let Some(statement) = statements.read()? {
            if let Some(Stretch { span, .. }) = ahead.next_if(|next| next.span.start == statement.span.start) {
                statements.skip_to(span.end);
                let start = pass.site.out.len() + (span.start - pass.copied);
                *span = start..start + span.len();
                continue;
            }
            pass.site.scopes.follow(text, &statement);
            let (span, source) = (statement.span.clone(), &text[statement.span]);
            match statement.kind {
                Kind::Header(word) if pass.edits.is_empty() => {
                    header_end = span.end;
                    let is_too_old = word == "target" && !options.amd && is_before_sm_80(source);
                    is_active &= !is_too_old && !text[header_end..].starts_with(library::MARK);
                }
                _ if !is_active => {}
                Kind::Instruction(name) => pass.instruction(name, span)?,
                _ if !options.amd => {}
                Kind::Function(function) if function.has_body => {
                    pass.site.mode = modes[function.name];
                    pass.site.kernel = function.is_entry.then(|| &text[span.end..]);
                    pass.header(&function, span.end);
                }
                Kind::Declaration(space) if is_space(space) && (statement.depth == 0 || has_range_in_list(source)) => {
                    pass.edit(span, |site| split(site, source));
                }
                _ => {}
            }
        }
        let Pass { site: Site { mut out, library, .. }, edits, copied, .. } = pass;
        out += &text[copied..];
        let prelude = if edits.is_empty() { String::new() } else { library.prelude(options.bitcode) };
        out.insert_str(header_end, &prelude);
        for Stretch { span, .. } in stretches.iter_mut().filter(|stretch| stretch.span.start >= header_end) {
            *span = span.start + prelude.len()..span.end + prelude.len();
        }
        Ok(Output { text: out, stretches, edits, prelude: header_end..header_end + prelude.len() })
    }

    /// Puts what `write` appends in the place of `span`, unless it gives `None`.
    fn edit(&mut self, span: Range<usize>, write: impl FnOnce(&mut Site<'_>) -> Option<()>) {
        self.site.out += &self.text[self.copied..span.start];
        self.copied = span.start;
        let start = self.site.out.len();
        if write(&mut self.site).is_some() {
            self.copied = span.end;
            self.edits.push([start..self.site.out.len(), span]);
        } else {
            self.site.out.truncate(start);
        }
    }

    /// Gives a kernel its launch bound, and takes out pragmas, which ZLUDA reads only in a body.
    fn header(&mut self, function: &Function<'_>, end: usize) {
        let start = function.signature_end;
        if let Some(threads) = self.site.options.max_threads.filter(|_| function.is_entry && !function.is_bounded) {
            self.edit(start..start, |site| {
                emit!(site, "\n.maxntid {threads}, 1, 1");
                Some(())
            });
        }
        let mut lexer = Lexer::new(&self.text[start..end]);
        while let Some(word) = lexer.find(|&token| token == ".pragma") {
            let from = lexer.at - word.len();
            lexer.skip_statement();
            self.edit(start + from..start + lexer.at, |_| Some(()));
        }
    }

    fn instruction(&mut self, name: &str, span: Range<usize>) -> Result<(), SyntaxError> {
        let source = &self.text[span.clone()];
        let rule: Option<Rule> = match self.roundings.at(span.start) {
            Some(Step::Sum { is_swapped: false }) => Some(arithmetic::add_half::<1>),
            Some(Step::Sum { is_swapped: true }) => Some(arithmetic::add_half::<2>),
            Some(Step::Truncation) => Some(arithmetic::truncate),
            Some(Step::Conversion) => Some(arithmetic::convert),
            None => rule_for(name, source, self.site.options.amd),
        };
        let is_awkward = operands::are_awkward(name, source, &mut self.site);
        // Our registers would hide the instruction's own.
        if rule.is_none() && !is_awkward || source.contains("%d4r_") {
            return Ok(());
        }
        let instruction = Instruction::parse(source)
            .ok_or_else(|| SyntaxError::at(self.text, span.start, "cannot read the instruction's operands"))?;
        self.edit(span, |site| {
            site.out += "{";
            if let Some(guard) = instruction.guard {
                emit!(site, "\n\t{} bra $d4r_skip;", guard.opposite());
            }
            if is_awkward { operands::simplify(site, &instruction, rule) } else { rule?(site, &instruction) }?;
            site.out += if instruction.guard.is_some() { "\n$d4r_skip:\n\t}" } else { "\n\t}" };
            Some(())
        });
        Ok(())
    }
}

/// Gives each name of a declaration one of its own. ZLUDA reads a module's variable, or a range such as `%r<4>`, only
/// there.
fn split(site: &mut Site<'_>, declaration: &str) -> Option<()> {
    let mut lexer = Lexer::new(declaration);
    while lexer.clone().name().is_none() {
        lexer.next()?;
    }
    let (kind, mut copied) = (&declaration[..lexer.at], 0);
    while let Some(token) = lexer.next() {
        match token {
            "=" => return None,
            "," => {
                emit!(site, "{}; {kind} ", &declaration[copied..lexer.at - 1]);
                copied = lexer.at;
            }
            _ => {}
        }
    }
    (copied > 0).then(|| site.out += &declaration[copied..])
}

/// NVIDIA's compiler refuses what the rules write in a module for such a target. ZLUDA does not care.
fn is_before_sm_80(target: &str) -> bool {
    let number = |name: &str| name.strip_prefix("sm_")?.parse::<u32>().ok();
    Lexer::new(target).filter_map(number).any(|sm| sm < 80)
}
