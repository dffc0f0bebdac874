//! Constant expressions, such as `16 + 1` or the `(0xF0 & 0xCC) | 0xAA` of a `lop3`, as ptxas evaluates them.

use std::cmp::Ordering;

use super::{Lexer, integer};

const MAX_DEPTH: usize = 32;
/// The binary operators, each before those that it starts with, and how tightly they bind.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 18] = [
    ("||", 1), ("&&", 2), ("|", 3), ("^", 4), ("&", 5), ("==", 6), ("!=", 6), ("<<", 8), (">>", 8), ("<=", 7),
    (">=", 7), ("<", 7), (">", 7), ("+", 9), ("-", 9), ("*", 10), ("/", 10), ("%", 10),
];

#[derive(Clone, Copy)]
pub(crate) enum Constant {
    /// Its bits, and whether they are unsigned.
    Integer(i64, bool),
    Float(f64),
}
use Constant::{Float, Integer};

/// `None` for anything else. A literal such as `0f3F800000` is not an expression.
pub(crate) fn evaluate(text: &str) -> Option<Constant> {
    let mut lexer = Lexer::new(text);
    choice(&mut lexer, 0).filter(|_| lexer.peek().is_none())
}

/// An integer expression's bits.
pub(crate) fn value(text: &str) -> Option<i64> {
    evaluate(text)?.bits()
}

impl Constant {
    fn bits(self) -> Option<i64> {
        if let Integer(bits, _) = self { Some(bits) } else { None }
    }

    fn truth(is_true: bool) -> Self {
        Integer(is_true.into(), false)
    }
}

fn choice(lexer: &mut Lexer<'_>, depth: usize) -> Option<Constant> {
    let condition = binary(lexer, 0, depth)?;
    if !lexer.eat(b'?') {
        return Some(condition);
    }
    let yes = choice(lexer, depth + 1).filter(|_| lexer.eat(b':'))?;
    let no = choice(lexer, depth + 1)?;
    Some(if condition.bits()? != 0 { yes } else { no })
}

/// Takes the operators that bind more tightly than `level`.
fn binary(lexer: &mut Lexer<'_>, level: u8, depth: usize) -> Option<Constant> {
    let mut left = unary(lexer, depth)?;
    loop {
        let next = OPERATORS.iter().find(|(operator, _)| lexer.is_at(operator));
        let Some(&(operator, own)) = next.filter(|&&(_, own)| own > level) else { return Some(left) };
        lexer.at += operator.len();
        left = match (left, binary(lexer, own, depth)?) {
            (Integer(a, is_unsigned), Integer(b, _)) if own == 8 => of_integers(operator, a, b, is_unsigned),
            (Integer(a, first), Integer(b, second)) => of_integers(operator, a, b, first || second),
            (Float(a), Float(b)) => of_floats(operator, a, b),
            _ => None,
        }?;
    }
}

fn of_integers(operator: &str, a: i64, b: i64, is_unsigned: bool) -> Option<Constant> {
    let [x, y] = [a, b].map(|bits| if is_unsigned { i128::from(bits.cast_unsigned()) } else { i128::from(bits) });
    let shift = u32::try_from(b).ok().filter(|&shift| shift < 64);
    let result = match operator {
        "|" => x | y,
        "^" => x ^ y,
        "&" => x & y,
        "+" => x + y,
        "-" => x - y,
        "*" => x.wrapping_mul(y),
        "/" => x.checked_div(y)?,
        "<<" => x << shift?,
        ">>" => x >> shift?,
        "%" => return Some(Integer(a.cast_unsigned().checked_rem(b.cast_unsigned())?.cast_signed(), true)),
        "||" => return Some(Constant::truth(a != 0 || b != 0)),
        "&&" => return Some(Constant::truth(a != 0 && b != 0)),
        _ => return compared(operator, x.cmp(&y)),
    };
    Some(Integer(result as i64, is_unsigned))
}

fn of_floats(operator: &str, a: f64, b: f64) -> Option<Constant> {
    Some(Float(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        _ => return compared(operator, a.partial_cmp(&b)?),
    }))
}

fn compared(operator: &str, order: Ordering) -> Option<Constant> {
    Some(Constant::truth(match operator {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        _ => return None,
    }))
}

fn unary(lexer: &mut Lexer<'_>, depth: usize) -> Option<Constant> {
    let depth = Some(depth + 1).filter(|&depth| depth <= MAX_DEPTH)?;
    match lexer.next()? {
        "(" if lexer.is_at(".s64") || lexer.is_at(".u64") => {
            let is_unsigned = lexer.word().filter(|_| lexer.eat(b')'))? == "u64";
            Some(Integer(unary(lexer, depth)?.bits()?, is_unsigned))
        }
        "(" => choice(lexer, depth).filter(|_| lexer.eat(b')')),
        "+" => unary(lexer, depth),
        "-" => unary(lexer, depth).map(|constant| match constant {
            Integer(bits, is_unsigned) => Integer(bits.wrapping_neg(), is_unsigned),
            Float(value) => Float(-value),
        }),
        "~" => Some(Integer(!unary(lexer, depth)?.bits()?, true)),
        "!" => Some(Constant::truth(unary(lexer, depth)?.bits()? == 0)),
        token => literal(token),
    }
}

fn literal(token: &str) -> Option<Constant> {
    if let Some(bits) = integer(token).map(u64::cast_signed) {
        return Some(Integer(bits, bits < 0 || token.ends_with('U')));
    }
    match token.as_bytes() {
        b"WARP_SZ" => Some(Integer(32, false)),
        [b'0', b'd' | b'D', ..] => u64::from_str_radix(&token[2..], 16).ok().map(|bits| Float(f64::from_bits(bits))),
        [b'0'..=b'9' | b'.', ..] if token.contains(['.', 'e', 'E']) => token.parse().ok().map(Float),
        _ => None,
    }
}
