//! Cache hints, reductions, and asynchronous copies that fill with zeros.

use super::site::{Site, emit, ptx};
use crate::syntax::{Instruction, Lexer, Operand, integer, type_size};

fn is_hint(modifier: &str) -> bool {
    modifier.starts_with("L1::") || modifier.starts_with("L2::")
}

/// The operands without the cache policy.
fn proper_operands<'a, 'b>(instruction: &'a Instruction<'b>) -> &'a [Operand<'b>] {
    let count = instruction.operands.len().saturating_sub(usize::from(instruction.has("L2::cache_hint")));
    &instruction.operands[..count]
}

fn write_without_hints(site: &mut Site<'_>, instruction: &Instruction<'_>, operands: &[Operand<'_>]) {
    ptx!(site, "#0", instruction.name);
    site.out.extend(instruction.modifiers.iter().filter(|word| !is_hint(word)).flat_map(|word| [".", word]));
    for (index, operand) in operands.iter().enumerate() {
        emit!(site, "{} {operand}", if index == 0 { "" } else { "," });
    }
    site.out.push(';');
}

/// Eviction, prefetch and cache hints change no result.
pub(super) fn hints(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    if !instruction.modifiers.iter().any(|word| is_hint(word)) {
        return None;
    }
    write_without_hints(site, instruction, proper_operands(instruction));
    Some(())
}

/// `red` is an `atom` whose result nobody reads.
pub(super) fn reduce(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let [address, value] = proper_operands(instruction) else { return None };
    let bits = 8 * instruction.modifiers.iter().copied().find_map(type_size).filter(|_| !instruction.has("async"))?;
    let lanes = if let Operand::Vector(values) = value { values.len() } else { 1 };
    emit!(site, "\n\t.reg .b{bits} %d4r_old<{lanes}>;\n\tatom");
    site.out.extend(instruction.modifiers.iter().filter(|word| !is_hint(word)).flat_map(|word| [".", word]));
    let old = Vec::from_iter((0..lanes).map(|lane| format!("%d4r_old{lane}"))).join(", ");
    match lanes {
        1 => emit!(site, " {old}, {address}, {value};"),
        _ => emit!(site, " {{{old}}}, {address}, {value};"),
    }
    Some(())
}

/// Stock has only the simplest way to make a policy, and nothing reads one once the hints are gone.
pub(super) fn policy(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    match (&instruction.modifiers[..], instruction.operands.first()) {
        (["fractional", _, "b64"], _) => None,
        (_, Some(Operand::Plain(policy))) if site.options.amd => {
            ptx!(site, "mov.b64 #0, 0;", policy);
            Some(())
        }
        _ => None,
    }
}

/// `cp.async`. Stock copies everything, whatever a register says about the source's size.
pub(super) fn copy(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    match (&instruction.modifiers[..], proper_operands(instruction)) {
        _ if !instruction.has("ca") && !instruction.has("cg") => None,
        (_, [_, _, _]) => hints(site, instruction),
        (_, [_, _, _, Operand::Plain(limit)]) => partial_copy(site, instruction, limit),
        _ => None,
    }
}

fn partial_copy(site: &mut Site<'_>, instruction: &Instruction<'_>, limit: &str) -> Option<()> {
    let whole = &instruction.operands[..3];
    let [Operand::Address(to), Operand::Address(from), Operand::Plain(size)] = whole else { return None };
    let (to, from) = (to[0].plain()?, from[0].plain()?);
    let base = Lexer::new(from).name()?;
    let offset = &from[base.len()..];

    ptx!(
        site,
        ".reg .b32 %_count, %_byte;
        .reg .b64 %_from, %_at, %_low, %_high, %_bits;
        .reg .pred %_p;"
    );
    // A predicate in the size's place says to ignore the source.
    match limit.strip_prefix('!') {
        Some(wanted) => ptx!(site, "selp.b32 %_count, #0, 0, #1;", size, wanted),
        None if site.scopes.type_of(limit) == Some("pred") => ptx!(site, "selp.b32 %_count, 0, #0, #1;", size, limit),
        None => ptx!(site, "mov.b32 %_count, #0;", limit),
    }
    ptx!(
        site,
        "setp.lt.u32 %_p, %_count, #0;
        @%_p bra $d4r_part;",
        size
    );
    write_without_hints(site, instruction, whole);
    // No byte beyond the wanted ones may be read: the source's memory can end there.
    ptx!(
        site,
        "bra $d4r_done;
        $d4r_part:
        mov.u64 %_from, #0;
        mov.b64 %_low, 0;
        mov.b64 %_high, 0;
        $d4r_byte:
        setp.eq.b32 %_p, %_count, 0;
        @%_p bra $d4r_fill;
        sub.u32 %_count, %_count, 1;
        cvt.u64.u32 %_at, %_count;
        add.u64 %_at, %_at, %_from;
        ld.global.u8 %_byte, [%_at#1];
        shr.b64 %_bits, %_low, 56;
        shl.b64 %_high, %_high, 8;
        or.b64 %_high, %_high, %_bits;
        cvt.u64.u32 %_bits, %_byte;
        shl.b64 %_low, %_low, 8;
        or.b64 %_low, %_low, %_bits;
        bra $d4r_byte;
        $d4r_fill:",
        base,
        offset
    );
    match integer(size)? {
        4 => ptx!(site, "cvt.u32.u64 %_byte, %_low;\n st.shared.b32 [#0], %_byte;", to),
        8 => ptx!(site, "st.shared.b64 [#0], %_low;", to),
        16 => ptx!(site, "st.shared.v2.b64 [#0], {%_low, %_high};", to),
        _ => return None,
    }
    ptx!(site, "$d4r_done:");
    Some(())
}
