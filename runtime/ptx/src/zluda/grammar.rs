//! The operands, declarations and function headers that ZLUDA's parser reads. It is much narrower than PTX.

use super::Effect;
use crate::syntax::{Function, Head, Lexer};

/// The number of an instruction's operands, if ZLUDA can read them. `named` gets each name in them.
pub(crate) fn operands<'a>(head: &Head<'a>, named: &mut impl FnMut(&'a str)) -> Option<usize> {
    let (mut lexer, mut count) = (head.operands.clone(), 0);
    while !lexer.eat(b';') {
        if count > 0 && !lexer.eat(b',') {
            return None;
        }
        if lexer.eat(b'[') {
            list(&mut lexer, b']', |lexer| operand(lexer, named))?;
        } else if head.name == "call" && lexer.eat(b'(') {
            if !lexer.eat(b')') {
                list(&mut lexer, b')', |lexer| operand(lexer, named))?;
            }
        } else {
            lexer.eat(b'!');
            operand(&mut lexer, named)?;
            if count == 0 && matches!(head.name, "setp" | "shfl") && lexer.eat(b'|') {
                operand(&mut lexer, named)?;
            }
        }
        count += 1;
    }
    Some(count)
}

fn list<'a>(lexer: &mut Lexer<'a>, close: u8, mut item: impl FnMut(&mut Lexer<'a>) -> Option<()>) -> Option<()> {
    loop {
        item(lexer)?;
        if !lexer.eat(b',') {
            return lexer.eat(close).then_some(());
        }
    }
}

fn operand<'a>(lexer: &mut Lexer<'a>, named: &mut impl FnMut(&'a str)) -> Option<()> {
    if lexer.eat(b'{') {
        return list(lexer, b'}', |lexer| element(lexer, named).map(drop));
    }
    match element(lexer, named)? {
        true if lexer.eat(b'+') => number(lexer),
        true => lexer.word().map_or(Some(()), |member| (member.len() == 1).then_some(())),
        false => Some(()),
    }
}

/// A name or a number. Says whether it was a name.
#[inline]
fn element<'a>(lexer: &mut Lexer<'a>, named: &mut impl FnMut(&'a str)) -> Option<bool> {
    match lexer.name() {
        Some("_" | "%") => None,
        Some("WARP_SZ") => Some(false),
        Some(name) => {
            named(name);
            Some(true)
        }
        None => number(lexer).map(|()| false),
    }
}

/// Only an integer may have a sign, and a decimal fraction needs a digit after its point.
fn number(lexer: &mut Lexer<'_>) -> Option<()> {
    let (is_negative, token) = (lexer.eat(b'-'), lexer.next()?);
    let is_known = match token.as_bytes() {
        [b'0', b'x' | b'X', ..] => true,
        [b'0', b'f' | b'F' | b'd' | b'D', ..] => !is_negative,
        _ => match token.split_once('.') {
            Some((_, fraction)) => !is_negative && fraction.starts_with(|digit: char| digit.is_ascii_digit()),
            None => token.trim_end_matches('U').bytes().all(|digit| digit.is_ascii_digit()),
        },
    };
    is_known.then_some(())
}

/// What becomes of a statement that ZLUDA cannot parse. Its tokeniser gives up on the whole text.
pub(super) fn effect_of_unread(statement: &str) -> Effect {
    let is_foreign = |token: &str| matches!(token, "_" | "%" | "*" | "/" | "~" | "&" | "^" | "?") || !token.is_ascii();
    if Lexer::new(statement).any(is_foreign) { Effect::Spoils } else { Effect::Drops }
}

/// Whether a declaration has a range such as `%r<4>` beside other names.
pub(crate) fn has_range_in_list(declaration: &str) -> bool {
    let has = |mark: u8| memchr::memchr(mark, declaration.as_bytes()).is_some();
    has(b'<') && has(b',') && ["<", ","].iter().all(|mark| Lexer::new(declaration).any(|token| token == *mark))
}

/// The names that a variable's declaration makes, and whether ZLUDA can read it. `named` gets those that it refers to.
pub(super) fn variable<'a>(
    declaration: &'a str,
    is_global: bool,
    named: &mut impl FnMut(&'a str),
) -> (Vec<&'a str>, bool) {
    let (mut lexer, mut names) = (Lexer::new(declaration), Vec::new());
    let is_foreign = |word: &str| matches!(word, ".surfref" | ".samplerref" | ".attribute" | ".common" | ".tex");
    let mut is_read = !has_range_in_list(declaration);
    while lexer.peek().is_some() && !lexer.eat(b'=') {
        match lexer.name() {
            Some(name) => names.push(name),
            None => is_read &= !lexer.next().is_some_and(is_foreign),
        }
    }
    is_read &= !is_global || names.len() == 1;
    if lexer.peek().is_some() {
        is_read &= operand(&mut lexer, named).is_some() && lexer.eat(b';');
    }
    (names, is_read)
}

/// The first thing in a function's header that ZLUDA cannot read. `text` is the module's, and `end` the header's.
pub(super) fn unread_header<'a>(text: &'a str, function: &Function<'_>, end: usize) -> Option<&'a str> {
    if !text[..function.signature_end].ends_with(')') {
        return Some("a missing parameter list");
    }
    let is_foreign = |word: &&str| matches!(*word, ".shared" | ".const" | ".local") || word.ends_with("ref");
    let is_tuning = |word: &&str| matches!(*word, ".maxnreg" | ".maxntid" | ".reqntid" | ".minnctapersm" | ".noreturn");
    let words = |part: &'a str| Lexer::new(part).filter(|token| token.starts_with('.'));
    let in_parameters = words(&text[function.parameters.clone()]).find(is_foreign);
    in_parameters.or_else(|| words(&text[function.signature_end..end]).find(|word| !is_tuning(word)))
}

/// What a special register does to its function, if ZLUDA lacks it.
#[inline]
pub(super) fn special_register(name: &str) -> Option<Effect> {
    let name = name.strip_prefix('%').filter(|name| name.len() > 2)?;
    let is_missing = match name {
        "warpid"
        | "nwarpid"
        | "smid"
        | "nsmid"
        | "gridid"
        | "clock64"
        | "clock_hi"
        | "lanemask_eq"
        | "lanemask_gt"
        | "is_explicit_cluster"
        | "current_graph_exec" => true,
        _ if name.starts_with("envreg") => return Some(Effect::Drops),
        _ if name.starts_with("pm") => name.as_bytes()[2].is_ascii_digit(),
        _ => {
            ["globaltimer", "cluster", "ncluster", "reserved_smem"].iter().any(|family| name.starts_with(family))
                || name.ends_with("_smem_size")
        }
    };
    is_missing.then_some(Effect::Fails)
}
