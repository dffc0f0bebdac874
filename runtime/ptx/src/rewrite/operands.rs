//! Operands that ZLUDA cannot read become ones that it can: constant expressions are folded, and a sink, a vector's
//! member in braces or a whole vector register goes through scalar registers of ours.

use super::site::{Rule, Site, emit};
use crate::syntax::constant::{self, Constant};
use crate::syntax::{Head, Instruction, Lexer, Operand, type_size};
use crate::zluda::reading::moves_other_vector;
use crate::zluda::{grammar, plain};

const MEMBERS: [&str; 4] = ["x", "y", "z", "w"];

/// The rules for these want each vector's elements by name.
fn takes_apart(name: &str) -> bool {
    matches!(name, "tex" | "tld4" | "sust" | "mma" | "wmma" | "red")
}

/// Whether [`simplify`] may have something to do.
#[inline]
pub(super) fn are_awkward(name: &str, instruction: &str, site: &mut Site<'_>) -> bool {
    if !site.options.amd && name != "tex" {
        return false;
    }
    let (seeks_vector, mut has_vector) = (takes_apart(name) && site.scopes.has_vectors(), false);
    if !seeks_vector && name != "mov" && plain::instruction(instruction, &|_| false).is_some() {
        return false;
    }
    let Some(head) = Head::parse(instruction) else { return false };
    let is_read = grammar::operands(&head, &mut |name| {
        has_vector |= seeks_vector && site.scopes.find(name).is_some_and(|register| register.lanes > 1);
    });
    is_read.is_none() || has_vector || moves_other_vector(&head, &mut site.scopes)
}

/// Writes the instruction with simple operands, through its rule if that applies.
pub(super) fn simplify(site: &mut Site<'_>, instruction: &Instruction<'_>, rule: Option<Rule>) -> Option<()> {
    let mut plan = Plan { instruction, registers: 0, is_changed: false, after: String::new() };
    let mut text = [&[instruction.name], &instruction.modifiers[..]].concat().join(".");
    for (index, operand) in instruction.operands.iter().enumerate() {
        text += if index == 0 { " " } else { ", " };
        text += &plan.operand(site, operand, index == 0)?;
    }
    text += ";";
    let (simple, start) = (Instruction::parse(&text)?, site.out.len());
    if rule.and_then(|rule| rule(site, &simple)).is_none() {
        site.out.truncate(start);
        (plan.is_changed && site.options.amd).then(|| emit!(site, "\n\t{text}"))?;
    }
    site.out += &plan.after;
    Some(())
}

struct Plan<'a> {
    instruction: &'a Instruction<'a>,
    registers: usize,
    is_changed: bool,
    /// The moves that follow the instruction.
    after: String,
}

impl Plan<'_> {
    fn operand(&mut self, site: &mut Site<'_>, operand: &Operand<'_>, is_written: bool) -> Option<String> {
        let (open, parts, separator, close) = match operand {
            Operand::Plain(text) => return self.plain(site, text, is_written),
            Operand::Vector(parts) => ("{", &parts[..], ", ", "}"),
            Operand::Address(parts) => ("[", &parts[..], ", ", "]"),
            Operand::Pair(parts) => ("", &parts[..], "|", ""),
        };
        let part = |(index, part): (usize, &Operand<'_>)| match (operand, part.plain()) {
            (Operand::Vector(_), Some(text)) => self.element(site, text, parts.len(), is_written),
            (Operand::Pair(_), Some("_")) if index == 1 => Some(self.register(site, "pred")),
            (Operand::Address(_), _) => self.operand(site, part, false),
            _ => self.operand(site, part, is_written),
        };
        let parts = parts.iter().enumerate().map(part).collect::<Option<Vec<_>>>()?;
        Some(format!("{open}{}{close}", parts.join(separator)))
    }

    fn plain(&mut self, site: &mut Site<'_>, text: &str, is_written: bool) -> Option<String> {
        let name = self.instruction.name;
        match site.scopes.find(text).map(|register| register.lanes) {
            _ if name == "call" => Some(self.arguments(text)),
            _ if text == "_" && name == "setp" => Some(self.register(site, "pred")),
            _ if text == "_" => self.sink(site, 1),
            Some(lanes @ 2..) if takes_apart(name) || name == "mov" => {
                let member = |member| self.element(site, &format!("{text}.{member}"), lanes, is_written);
                let members = MEMBERS[..lanes].iter().map(member).collect::<Option<Vec<_>>>()?;
                Some(format!("{{{}}}", members.join(", ")))
            }
            _ => Some(self.folded(text)),
        }
    }

    /// A call's operand: a function, or a list in parentheses.
    fn arguments(&mut self, text: &str) -> String {
        let Some(list) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else { return text.into() };
        let (mut lexer, mut start, mut arguments) = (Lexer::new(list), 0, Vec::new());
        while lexer.any(|token| token == ",") {
            arguments.push(self.folded(&list[start..lexer.at - 1]));
            start = lexer.at;
        }
        arguments.push(self.folded(&list[start..]));
        format!("({})", arguments.join(","))
    }

    /// One of `count` in braces.
    fn element(&mut self, site: &mut Site<'_>, text: &str, count: usize, is_written: bool) -> Option<String> {
        if text == "_" {
            return self.sink(site, count);
        }
        let mut lexer = Lexer::new(text);
        let (Some(vector), Some(_)) = (lexer.name(), lexer.word()) else { return Some(self.folded(text)) };
        // Special registers such as `%tid` have no declaration.
        let kind = format!("b{}", 8 * site.scopes.type_of(vector).map_or(Some(4), type_size)?);
        let ours = self.register(site, &kind);
        match is_written {
            true => self.after += &format!("\n\tmov.{kind} {text}, {ours};"),
            false => emit!(site, "\n\tmov.{kind} {ours}, {text};"),
        }
        Some(ours)
    }

    /// A register for the `_` among `count` results.
    fn sink(&mut self, site: &mut Site<'_>, count: usize) -> Option<String> {
        let bytes = match (self.instruction.name, &self.instruction.modifiers[..]) {
            ("mov", [whole]) => type_size(whole)? / count as u64,
            ("tex" | "tld4", [.., kind, _]) | (_, [.., kind]) => type_size(kind)?,
            _ => return None,
        };
        Some(self.register(site, &format!("b{}", 8 * bytes)))
    }

    fn register(&mut self, site: &mut Site<'_>, kind: &str) -> String {
        let name = format!("%d4r_operand{}", self.registers);
        emit!(site, "\n\t.reg .{kind} {name};");
        (self.registers, self.is_changed) = (self.registers + 1, true);
        name
    }

    /// A constant as one literal, or a name with one offset. Anything else stays.
    fn folded(&mut self, text: &str) -> String {
        let is_literal = Lexer::new(text).count() == 1 && !text.starts_with("0b") && !text.starts_with("0B");
        let as_offset = || {
            let mut lexer = Lexer::new(text);
            let base = lexer.name().filter(|_| matches!(lexer.peek(), Some(b'+' | b'-')))?;
            Some(format!("{base}+{}", constant::value(&text[lexer.at..])?))
        };
        let folded = match constant::evaluate(text) {
            Some(Constant::Integer(bits, _)) if !is_literal => bits.to_string(),
            Some(Constant::Float(value)) => format!("0d{:016X}", value.to_bits()),
            _ => as_offset().unwrap_or_else(|| text.into()),
        };
        self.is_changed |= folded != text;
        folded
    }
}
