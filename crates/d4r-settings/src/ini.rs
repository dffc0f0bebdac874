//! The syntax of INI files, as Windows' editors save them.

/// How a file's text is stored, going by its byte order mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// No mark: UTF-8, or a code page that agrees with ASCII.
    Plain,
    /// UTF-8 with a mark.
    MarkedUtf8,
    /// What Notepad calls Unicode.
    Utf16Le,
    /// UTF-16, big-endian.
    Utf16Be,
}

/// A file without its mark. UTF-16 has become UTF-8, and any other bytes are as they were.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    /// How the file was stored.
    pub encoding: Encoding,
    /// Its contents.
    pub bytes: Vec<u8>,
}

impl Text {
    /// Reads a file. `None` if it is damaged UTF-16, or holds a NUL, as UTF-16 with no mark does.
    pub fn decode(file: &[u8]) -> Option<Self> {
        let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
            let (pairs, []) = bytes.as_chunks() else { return None };
            String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok().map(String::into_bytes)
        };
        let (encoding, bytes) = match file {
            [0xEF, 0xBB, 0xBF, rest @ ..] => (Encoding::MarkedUtf8, rest.into()),
            [0xFF, 0xFE, rest @ ..] => (Encoding::Utf16Le, wide(rest, u16::from_le_bytes)?),
            [0xFE, 0xFF, rest @ ..] => (Encoding::Utf16Be, wide(rest, u16::from_be_bytes)?),
            _ => (Encoding::Plain, file.into()),
        };
        (!bytes.contains(&0)).then_some(Self { encoding, bytes })
    }

    /// The lines, each with its end: LF, CR LF, a lone CR, or nothing for the last.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.chunk_by(|&this, &next| this != b'\n' && (this != b'\r' || next == b'\n'))
    }
}

/// What one line says. Its parts have no white space around them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// Nothing, or a comment after `;` or `#`.
    Blank,
    /// `[NAME]`.
    Section(&'a [u8]),
    /// `KEY = VALUE`. The value is the rest of the line, since programs differ on comments there.
    Entry(&'a [u8], &'a [u8]),
    /// None of those.
    Other,
}

impl<'a> Line<'a> {
    /// Reads a line, with or without its end.
    pub fn parse(line: &'a [u8]) -> Self {
        let split = |text: &'a [u8], mark| {
            let at = text.iter().position(|&byte| byte == mark)?;
            Some((text[..at].trim_ascii(), text[at + 1..].trim_ascii()))
        };
        match line.trim_ascii() {
            [] | [b';' | b'#', ..] => Self::Blank,
            [b'[', rest @ ..] => split(rest, b']').map_or(Self::Other, |(name, _)| Self::Section(name)),
            text => split(text, b'=').map_or(Self::Other, |(key, value)| Self::Entry(key, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_ends() {
        let text = Text::decode(b"a\r\nb\n\nc\r\rd").unwrap();
        assert_eq!(text.lines().collect::<Vec<_>>(), [&b"a\r\n"[..], b"b\n", b"\n", b"c\r", b"\r", b"d"]);
    }

    #[test]
    fn marks_give_the_encoding() {
        for (file, encoding) in [
            (&b"\xC3\xA9"[..], Encoding::Plain),
            (b"\xEF\xBB\xBF\xC3\xA9", Encoding::MarkedUtf8),
            (b"\xFF\xFE\xE9\0", Encoding::Utf16Le),
            (b"\xFE\xFF\0\xE9", Encoding::Utf16Be),
        ] {
            assert_eq!(Text::decode(file), Some(Text { encoding, bytes: "é".into() }));
        }
        for damaged in [&b"\xFF\xFEa"[..], b"\xFF\xFE\0\xD8", b"a\0b\0"] {
            assert_eq!(Text::decode(damaged), None);
        }
    }
}
