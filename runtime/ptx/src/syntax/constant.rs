//! Integer constant expressions, such as `16 + 1` or the `(0xF0 & 0xCC) | 0xAA` of a `lop3`.

use super::{Lexer, integer};

const MAX_DEPTH: usize = 32;
/// The binary operators, from the loosest to the tightest. A shift is its character twice.
const LEVELS: [&[u8]; 6] = [b"|", b"^", b"&", b"<>", b"+-", b"*/%"];

/// `None` for anything else, and where the result would depend on a value's signedness.
pub(crate) fn value(text: &str) -> Option<i64> {
    let mut lexer = Lexer::new(text);
    binary(&mut lexer, 0, 0).filter(|_| lexer.peek().is_none())
}

fn binary(lexer: &mut Lexer<'_>, level: usize, depth: usize) -> Option<i64> {
    let Some(operators) = LEVELS.get(level) else { return unary(lexer, depth) };
    let mut left = binary(lexer, level + 1, depth)?;
    while let Some(&operator) = operators.iter().find(|&&operator| lexer.eat(operator)) {
        if b"<>".contains(&operator) && !lexer.eat(operator) {
            return None;
        }
        let right = binary(lexer, level + 1, depth)?;
        left = match operator {
            b'|' => left | right,
            b'^' => left ^ right,
            b'&' => left & right,
            b'+' => left.wrapping_add(right),
            b'-' => left.wrapping_sub(right),
            b'*' => left.wrapping_mul(right),
            b'<' => left.checked_shl(right.try_into().ok()?)?,
            _ if left < 0 || right < 0 => return None,
            b'>' => left.checked_shr(right.try_into().ok()?)?,
            b'/' => left.checked_div(right)?,
            _ => left.checked_rem(right)?,
        };
    }
    Some(left)
}

fn unary(lexer: &mut Lexer<'_>, depth: usize) -> Option<i64> {
    let depth = Some(depth + 1).filter(|&depth| depth <= MAX_DEPTH)?;
    match lexer.next()? {
        "(" => binary(lexer, 0, depth).filter(|_| lexer.eat(b')')),
        "+" => unary(lexer, depth),
        "-" => unary(lexer, depth).map(i64::wrapping_neg),
        "~" => unary(lexer, depth).map(|value| !value),
        "!" => unary(lexer, depth).map(|value| i64::from(value == 0)),
        "WARP_SZ" => Some(32),
        literal => integer(literal).map(u64::cast_signed),
    }
}
