//! The statements of which a module mostly consists, read at a glance. That is several times as fast as by tokens.
//!
//! A glance only ever accepts: what it does not know goes to [`super::grammar`]. A test holds the two together.

use super::grammar::special_register;
use crate::syntax::word_end;

/// An instruction whose operands ZLUDA reads, and which names no symbol and no register that ZLUDA lacks.
pub(crate) struct Plain<'a> {
    pub name: &'a str,
    /// The name and the modifiers.
    pub form: &'a str,
    pub operands: usize,
    /// With its `;`.
    pub length: usize,
}

/// Says whether a name is that of a function, or of a variable that the checker follows.
type IsSymbol<'a> = &'a dyn Fn(&str) -> bool;

/// The instruction with which `text` starts. Knows names and numbers, alone or in braces, and a name with an offset in
/// brackets, all spaced as nvcc does.
#[inline]
pub(crate) fn instruction<'a>(text: &'a str, is_symbol: IsSymbol) -> Option<Plain<'a>> {
    let bytes = text.as_bytes();
    let start = match bytes {
        [b'@', b'!', b'%', ..] => blanks_end(bytes, word_end(bytes, 3)),
        [b'@', b'%', ..] => blanks_end(bytes, word_end(bytes, 2)),
        _ => 0,
    };
    bytes.get(start).filter(|first| first.is_ascii_lowercase())?;
    let name = start..word_end(bytes, start);
    let mut form = name.clone();
    while *bytes.get(form.end)? == b'.' {
        form.end = word_end(bytes, form.end + 1);
    }
    let (mut at, mut operands) = (form.end, 0);
    loop {
        at = blanks_end(bytes, at);
        at = match *bytes.get(at)? {
            b'{' => vector(text, at, is_symbol)?,
            b'[' => address(text, at, is_symbol)?,
            b'-' | b'0'..=b'9' => number(bytes, at)?,
            _ => member_end(bytes, named(text, at, is_symbol)?),
        };
        operands += 1;
        match *bytes.get(at)? {
            b',' => at += 1,
            b';' => return Some(Plain { name: &text[name], form: &text[form], operands, length: at + 1 }),
            _ => return None,
        }
    }
}

/// Knows `.reg .b32 %a, %b;` and `.reg .b32 %r<4>;`, with any of the common types.
pub(super) fn is_declaration(text: &str) -> bool {
    let Some(rest) = text.as_bytes().strip_prefix(b".reg .") else { return false };
    let mut at = word_end(rest, 0);
    if !matches!(rest[..at], [b'b' | b'u' | b's' | b'f', b'1'..=b'8', ..] | [b'p', b'r', b'e', b'd']) {
        return false;
    }
    let mut is_first = true;
    loop {
        at = blanks_end(rest, at);
        if rest.get(at) != Some(&b'%') {
            return false;
        }
        at = word_end(rest, at + 1);
        match rest[at..] {
            [b',', ..] => (at, is_first) = (at + 1, false),
            [b'<', ref count @ .., b'>', b';'] => return is_first && count.iter().all(u8::is_ascii_digit),
            _ => return rest[at..] == *b";",
        }
    }
}

// Each of these takes where its part starts, and gives where that ends.

#[inline(always)]
fn blanks_end(bytes: &[u8], mut at: usize) -> usize {
    while matches!(bytes.get(at), Some(b' ' | b'\t' | b'\n')) {
        at += 1;
    }
    at
}

#[inline(always)]
fn member_end(bytes: &[u8], at: usize) -> usize {
    if let [b'.', b'w'..=b'z', ..] = bytes[at..] { at + 2 } else { at }
}

#[inline(always)]
fn vector(text: &str, mut at: usize, is_symbol: IsSymbol) -> Option<usize> {
    let bytes = text.as_bytes();
    loop {
        at = blanks_end(bytes, at + 1);
        at = named(text, at, is_symbol).or_else(|| number(bytes, at))?;
        match bytes.get(at)? {
            b',' => {}
            b'}' => return Some(at + 1),
            _ => return None,
        }
    }
}

#[inline(always)]
fn address(text: &str, at: usize, is_symbol: IsSymbol) -> Option<usize> {
    let (bytes, mut end) = (text.as_bytes(), named(text, at + 1, is_symbol)?);
    if *bytes.get(end)? == b'+' {
        end = number(bytes, end + 1)?;
    }
    (*bytes.get(end)? == b']').then_some(end + 1)
}

#[inline(always)]
fn named(text: &str, at: usize, is_symbol: IsSymbol) -> Option<usize> {
    let end = word_end(text.as_bytes(), at + 1);
    let is_known = match text.as_bytes().get(at..end)? {
        name @ [b'%', _, ..] => is_ordinary_register(name) || special_register(&text[at..end]).is_none(),
        [b'a'..=b'z', ..] | [b'_' | b'$', _, ..] => !is_symbol(&text[at..end]),
        _ => false,
    };
    is_known.then_some(end)
}

/// Most registers are a compiler's, such as `%r1` and `%rd12`, or start as ours do. No special one has such a name.
#[inline(always)]
fn is_ordinary_register(name: &[u8]) -> bool {
    matches!(name, [_, _] | [_, _, b'0'..=b'9', ..] | [_, b'r' | b'f', _, b'0'..=b'9', ..])
}

/// An integer, or the bits of a float.
#[inline(always)]
fn number(bytes: &[u8], at: usize) -> Option<usize> {
    let is_negative = *bytes.get(at)? == b'-';
    let start = at + usize::from(is_negative);
    let end = word_end(bytes, start);
    let is_known = match &bytes[start..end] {
        [b'0', b'x', ..] => true,
        [b'0', b'f' | b'd', ..] => !is_negative,
        digits => !digits.is_empty() && digits.iter().all(u8::is_ascii_digit),
    };
    is_known.then_some(end)
}

#[cfg(test)]
mod tests {
    use super::{instruction, is_declaration};
    use crate::syntax::{Head, Kind, Statements};
    use crate::zluda::grammar;

    const SOUND: [&str; 10] = [
        "add.s32 \t%r1, %r2, -16;",
        "@!%p1 st.global.v2.f32 [%rd1+-8], {%f1, 0f3F800000};",
        "@%p ld.shared.b32 %clock6, [%pm];",
        "and.b64 %smi, %envre, 0xFF;",
        "mma.sync {%a, %b},\n\t{%c}, {1, 0d0};",
        "ld.param.u64 %tid.x, [_k_0+4], f;",
        "bra $L__BB0_1;",
        ".reg .b32 %r<12>;",
        ".reg .pred \t%p, %q;",
        ".reg .f32 %f;",
    ];
    #[rustfmt::skip]
    const PIECES: [&str; 37] = [
        "", " ", ",", ";", "_", "%", "+", "-", "{", "}", "[", "]", "(", ".", "::", "|", "!", "@", "/**/", "\"", "0", "1",
        "4", ":", "b", "d", "e", "f", "g", "x", "U", "é", "<2>", "=", ".tex ", ", %s", "$",
    ];

    /// Whether a glance accepts the statement with which `text` starts.
    fn is_accepted(text: &str) -> bool {
        let module = format!("{{ {text}");
        let mut statements = Statements::new(&module);
        let statement = statements.read().and_then(|_| statements.read()).ok().flatten();
        let source = statement.as_ref().map_or("", |statement| &module[statement.span.clone()]);
        if let Some(plain) = instruction(text, &|name| name == "f0") {
            let head = Head::parse(source).filter(|_| source.len() == plain.length).expect(text);
            let operands = grammar::operands(&head, &mut |name| {
                assert!(name != "f0" && grammar::special_register(name).is_none(), "{text}");
            });
            assert!(matches!(statement.unwrap().kind, Kind::Instruction(name) if name == plain.name), "{text}");
            assert_eq!((plain.form, Some(plain.operands)), (head.form, operands), "{text}");
            return true;
        }
        let is_read = || grammar::variable(source, false, &mut |name| panic!("{text} uses {name}")).1;
        assert!(!is_declaration(source) || is_read(), "{text}");
        is_declaration(source)
    }

    #[test]
    fn a_glance_accepts_only_what_the_grammar_does() {
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(17), 0);
        assert!(SOUND.into_iter().all(is_accepted));
        for sound in SOUND.into_iter().cycle().take(100_000) {
            let mut text = String::from(sound);
            for _ in 0..random.usize(1..=3) {
                let start = text.floor_char_boundary(random.usize(..text.len()));
                let end = text.ceil_char_boundary(start + random.usize(..3));
                text.replace_range(start..end, PIECES[random.usize(..PIECES.len())]);
            }
            accepted += usize::from(is_accepted(&text));
        }
        assert!((5_000..50_000).contains(&accepted), "{accepted}");
    }
}
