//! The tokeniser. A token is a slice of the text: a name, a `.word`, a number, a string, or one other character.

/// Bytes that continue a name or a `.word`.
static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte as usize] = matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$');
        byte += 1u8;
    }
    table
};

/// An unclosed comment or string ends with the text, where the statement parser notices what is missing.
#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    text: &'a str,
    /// The end of the last token.
    pub at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    fn byte(&self, offset: usize) -> u8 {
        self.text.as_bytes().get(self.at + offset).copied().unwrap_or(0)
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Moves to the start of the next token, and gives its first byte.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t'..=b'\r' => self.at += 1,
                b'/' | b'#' if self.skip_comment() => {}
                byte => return Some(byte),
            }
        }
    }

    /// The preprocessor's line markers count as comments.
    #[inline(never)]
    fn skip_comment(&mut self) -> bool {
        let rest = self.rest();
        let length = match rest {
            [b'/', b'*', inside @ ..] => memchr::memmem::find(inside, b"*/").map(|end| end + 4),
            [b'/', b'/', ..] | [b'#', ..] => memchr::memchr(b'\n', rest),
            _ => return false,
        };
        self.at += length.unwrap_or(rest.len());
        true
    }

    /// Takes the next token if it is this character.
    #[inline]
    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.at += usize::from(found);
        found
    }

    /// Whether the next token starts a run of these characters.
    pub fn is_at(&mut self, marks: &str) -> bool {
        self.peek().is_some() && self.rest().starts_with(marks.as_bytes())
    }

    /// Takes the next token if it is a `.word`, and gives it without the dot.
    #[inline(always)]
    pub fn word(&mut self) -> Option<&'a str> {
        self.eat(b'.').then(|| {
            let start = self.at;
            self.skip_dotted_word();
            &self.text[start..self.at]
        })
    }

    /// Takes the next token if it is a name.
    #[inline(always)]
    pub fn name(&mut self) -> Option<&'a str> {
        matches!(self.peek()?, b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'%').then(|| {
            let start = self.at;
            self.at += 1;
            self.skip_word();
            &self.text[start..self.at]
        })
    }

    /// Moves past the next `;` that is a token, faster than by reading those before it.
    pub fn skip_statement(&mut self) -> Option<()> {
        loop {
            self.at += memchr::memchr3(b';', b'/', b'"', self.rest())?;
            if self.eat(b';') {
                return Some(());
            }
            self.next()?;
        }
    }

    #[inline]
    fn skip_dotted_word(&mut self) {
        self.skip_word();
        while self.byte(0) == b':' && self.byte(1) == b':' {
            self.at += 2;
            self.skip_word();
        }
    }

    #[inline]
    fn skip_word(&mut self) {
        self.at = word_end(self.text.as_bytes(), self.at);
    }
}

/// The end of the bytes from `at` on that continue a name or a `.word`.
#[inline(always)]
pub(crate) fn word_end(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| IN_WORD[usize::from(byte)]) {
        at += 1;
    }
    at
}

impl<'a> Iterator for Lexer<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        let first = self.peek()?;
        let start = self.at;
        self.at += 1;
        match first {
            b'.' => self.skip_dotted_word(),
            b'0'..=b'9' => {
                self.skip_word();
                if self.byte(0) == b'.' && !self.byte(1).is_ascii_alphabetic() {
                    self.at += 1;
                    self.skip_word();
                }
                let has_exponent = self.text[start..self.at]
                    .strip_suffix(['e', 'E'])
                    .is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'));
                if has_exponent && matches!(self.byte(0), b'+' | b'-') {
                    self.at += 1;
                    self.skip_word();
                }
            }
            b'"' => self.at += memchr::memchr(b'"', self.rest()).map_or(self.rest().len(), |end| end + 1),
            _ if first == b'%' || IN_WORD[usize::from(first)] => self.skip_word(),
            _ => self.at = self.text.ceil_char_boundary(self.at),
        }
        Some(&self.text[start..self.at])
    }
}

/// The value of an integer literal, in any of PTX's bases.
pub(crate) fn integer(token: &str) -> Option<u64> {
    let digits = token.strip_suffix('U').unwrap_or(token);
    match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => u64::from_str_radix(&digits[2..], 2),
        [b'0', ..] => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    }
    .ok()
}

/// Whether a word, given without its dot, says where a variable lies.
pub(crate) fn is_space(word: &str) -> bool {
    matches!(word, "reg" | "local" | "param" | "global" | "const" | "shared")
}

/// The bytes of a type, given without its dot.
pub(crate) fn type_size(name: &str) -> Option<u64> {
    match name {
        "b8" | "u8" | "s8" => Some(1),
        "b16" | "u16" | "s16" | "f16" | "bf16" => Some(2),
        "b32" | "u32" | "s32" | "f32" | "f16x2" | "bf16x2" => Some(4),
        "b64" | "u64" | "s64" | "f64" | "texref" | "samplerref" | "surfref" => Some(8),
        "b128" => Some(16),
        _ => None,
    }
}
