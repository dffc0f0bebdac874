//! Turns the forms that stock ZLUDA rejects or gets wrong into ones that it has.
//!
//! [`rule_for`] picks a rule by an instruction's name. A rule writes a scope of its own in the instruction's place, and
//! writes the destination only after it has read every source, as the two may be one register.

mod arithmetic;
mod fp8;
mod image;
mod library;
mod matrix;
mod memory;
mod site;

use std::fmt;

use self::library::Library;
use self::site::{Outcome, Site, emit};
use crate::syntax::{Instruction, Kind, Lexer, Scopes, Statements, SyntaxError, newlines};

/// What a rewrite may assume and use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Options {
    /// The module goes to ZLUDA on an AMD card. Without this the output is plain PTX for NVIDIA's driver: no library
    /// calls, no bitcode, no launch bounds, and no findings.
    pub amd: bool,
    /// f16 matrix steps add in f64 and round once, which is slow (`D4R_ZLUDA_WMMA_F16_REFERENCE`).
    pub exact_f16: bool,
    /// Matrix steps call our bitcode, for which patched ZLUDA answered this hash (`D4R_ZLUDA_WMMA`).
    pub bitcode: Option<u64>,
    /// With `bitcode`, e4m3 steps call it too (`D4R_ZLUDA_WMMA_FP8`).
    pub wmma_fp8: bool,
    /// With `wmma_fp8`, they use the FP8 instruction instead of widening to f16 (`D4R_ZLUDA_WMMA_FP8_NATIVE`).
    pub native_fp8: bool,
    /// The `.maxntid` for kernels that state no bound.
    pub max_threads: Option<u32>,
}

impl Options {
    /// The bitcode's file, in a target's folder of code objects.
    pub const BITCODE_FILE: &str = "mma.bc";
    /// The baseline for stock ZLUDA.
    pub const ZLUDA: Self =
        Self { amd: true, exact_f16: true, bitcode: None, wmma_fp8: true, native_fp8: false, max_threads: Some(256) };
    /// For a layer in front of NVIDIA's own driver.
    pub const NVIDIA: Self = Self { amd: false, exact_f16: false, max_threads: None, ..Self::ZLUDA };
}

/// A form that stock ZLUDA rejects, and that has no rewrite.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// The function that ZLUDA will drop.
    pub function: String,
    /// In the original text, counted from 1.
    pub line: usize,
    /// The instruction with its modifiers.
    pub form: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { function, line, form } = self;
        write!(formatter, "line {line}: ZLUDA will drop `{function}`, as `{form}` has no rewrite")
    }
}

/// A module as ZLUDA should get it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rewritten {
    /// Without a NUL at the end.
    pub text: String,
    /// How many places changed. With none, `text` is the input.
    pub changes: usize,
    /// In the order of the text.
    pub findings: Vec<Finding>,
}

type Rule = fn(&mut Site<'_>, &Instruction<'_>) -> Outcome;

/// Most loads, stores and conversions need nothing, and a glance at their text spares taking them apart.
fn rule_for(name: &str, text: &str) -> Option<Rule> {
    Some(match name {
        "ld" | "st" | "atom" if memchr::memchr(b':', text.as_bytes()).is_some() => memory::hints,
        "cp" => memory::copy,
        "createpolicy" => memory::policy,
        "cvt" if text.contains("satfinite") => fp8::convert,
        "fma" if text.contains("relu") || text.contains("ftz") || text.contains("sat") => arithmetic::fma,
        "ex2" if text.contains("f16x2") => arithmetic::ex2,
        "mma" => matrix::mma,
        "wmma" => matrix::wmma,
        "movmatrix" => matrix::transpose,
        "tex" => image::fetch,
        "tld4" => image::gather,
        "sust" => image::store,
        "suld" | "sured" | "suq" | "txq" | "stmatrix" | "wgmma" | "mbarrier" => |_, _| Outcome::Rejected,
        _ => return None,
    })
}

/// Rewrites a module. All else stays byte for byte, and the same input always gives the same output.
pub fn rewrite(text: &str, options: &Options) -> Result<Rewritten, SyntaxError> {
    let mut pass = Pass::new(text, options);
    let mut statements = Statements::new(text);
    let (mut function, mut header_end, mut is_active) = ("", 0, true);
    while let Some(statement) = statements.read()? {
        pass.site.scopes.follow(text, &statement);
        match statement.kind {
            Kind::Header(word) if pass.changes == 0 => {
                header_end = statement.span.end;
                let is_too_old = word == "target" && !options.amd && is_before_sm_80(&text[statement.span]);
                is_active &= !is_too_old && !text[header_end..].starts_with(library::MARK);
            }
            Kind::Function(header) => {
                function = header.name;
                let wants_bound = is_active && options.amd && header.is_entry && header.has_body && !header.is_bounded;
                if let Some(threads) = options.max_threads.filter(|_| wants_bound) {
                    pass.copy_to(header.signature_end);
                    emit!(pass.site, "\n.maxntid {threads}, 1, 1");
                    pass.changes += 1;
                }
            }
            Kind::Instruction(name) if is_active => {
                if let Some(rule) = rule_for(name, &text[statement.span.clone()]) {
                    pass.apply(rule, function, statement.span)?;
                }
            }
            _ => {}
        }
    }
    pass.copy_to(text.len());
    let Pass { site: Site { mut out, library, .. }, changes, findings, .. } = pass;
    if changes > 0 {
        out.insert_str(header_end, &library.prelude(options.bitcode));
    }
    Ok(Rewritten { text: out, changes, findings })
}

/// NVIDIA's compiler refuses what the rules write in a module for such a target. ZLUDA does not care.
fn is_before_sm_80(target: &str) -> bool {
    let number = |name: &str| name.strip_prefix("sm_")?.parse::<u32>().ok();
    Lexer::new(target).filter_map(number).any(|sm| sm < 80)
}

struct Pass<'a> {
    text: &'a str,
    site: Site<'a>,
    /// How much of the text the output covers.
    copied: usize,
    changes: usize,
    findings: Vec<Finding>,
    /// Where the last finding starts.
    counted: usize,
}

impl<'a> Pass<'a> {
    fn new(text: &'a str, options: &Options) -> Self {
        let out = String::with_capacity(text.len() * 2);
        let site = Site { out, options: *options, library: Library::default(), scopes: Scopes::default() };
        Self { text, site, copied: 0, changes: 0, findings: Vec::new(), counted: 0 }
    }

    fn copy_to(&mut self, end: usize) {
        self.site.out += &self.text[self.copied..end];
        self.copied = end;
    }

    fn apply(&mut self, rule: Rule, function: &str, span: std::ops::Range<usize>) -> Result<(), SyntaxError> {
        let instruction = Instruction::parse(&self.text[span.clone()])
            .ok_or_else(|| SyntaxError::at(self.text, span.start, "cannot read the instruction's operands"))?;
        self.copy_to(span.start);
        let start = self.site.out.len();
        emit!(self.site, "{{");
        if let Some(guard) = instruction.guard {
            emit!(self.site, "\n\t{} bra $d4r_skip;", guard.opposite());
        }
        // Our registers would hide the instruction's own.
        let clashes = self.text[span.clone()].contains("%d4r_");
        let outcome = if clashes { Outcome::Rejected } else { rule(&mut self.site, &instruction) };
        if outcome == Outcome::Replaced {
            self.site.out += if instruction.guard.is_some() { "\n$d4r_skip:\n\t}" } else { "\n\t}" };
            self.copied = span.end;
            self.changes += 1;
            return Ok(());
        }
        self.site.out.truncate(start);
        if outcome == Outcome::Rejected && self.site.options.amd {
            let lines = newlines(&self.text.as_bytes()[self.counted..span.start]);
            let line = self.findings.last().map_or(1, |last| last.line) + lines;
            let form = [&[instruction.name], &instruction.modifiers[..]].concat().join(".");
            self.findings.push(Finding { function: function.into(), line, form });
            self.counted = span.start;
        }
        Ok(())
    }
}
