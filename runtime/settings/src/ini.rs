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

    /// The file's bytes, stored as it was.
    pub fn encode(&self) -> Vec<u8> {
        let wide = |bytes: fn(u16) -> [u8; 2]| {
            [0xFEFF].into_iter().chain(String::from_utf8_lossy(&self.bytes).encode_utf16()).flat_map(bytes).collect()
        };
        match self.encoding {
            Encoding::Plain => self.bytes.clone(),
            Encoding::MarkedUtf8 => [&b"\xEF\xBB\xBF"[..], &self.bytes].concat(),
            Encoding::Utf16Le => wide(u16::to_le_bytes),
            Encoding::Utf16Be => wide(u16::to_be_bytes),
        }
    }

    /// Gives a key a value, which must be one line. Every line that has the key is changed, from its value on. If none
    /// has, one is added after the section's last entry, with the file's own line end. All else stays as it is.
    pub fn set(&mut self, section: &str, key: &str, value: &str) {
        let end_of = |line: &[u8]| line.iter().copied().skip_while(|byte| !b"\r\n".contains(byte)).collect::<Vec<_>>();
        let mut lines: Vec<Vec<u8>> = self.lines().map(Into::into).collect();
        let end = lines.first().map(|line| end_of(line)).filter(|end| !end.is_empty()).unwrap_or(b"\r\n".into());
        let (mut is_inside, mut last, mut is_set) = (false, None, false);
        for (index, line) in lines.iter_mut().enumerate() {
            match Line::parse(line) {
                Line::Section(name) => is_inside = name.eq_ignore_ascii_case(section.as_bytes()),
                Line::Entry(name, old) if is_inside && name.eq_ignore_ascii_case(key.as_bytes()) => {
                    let start = line.trim_ascii_end().len() - old.len();
                    line.splice(start..start + old.len(), value.bytes());
                    is_set = true;
                }
                Line::Entry(..) => {}
                Line::Blank | Line::Other => continue,
            }
            last = if is_inside { Some(index) } else { last };
        }
        if !is_set {
            let at = last.map_or(lines.len(), |index| index + 1);
            let mut added = vec![format!("{key}={value}")];
            if last.is_none() {
                added.insert(0, format!("[{section}]"));
                added.splice(..0, lines.last().filter(|line| !line.trim_ascii().is_empty()).map(|_| String::new()));
            }
            if let Some(open) = lines[..at].last_mut().filter(|line| end_of(line).is_empty()) {
                open.extend(&end);
            }
            lines.splice(at..at, added.iter().map(|line| [line.as_bytes(), &end].concat()));
        }
        self.bytes = lines.concat();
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
    fn setting_a_key_changes_nothing_else() {
        for (before, after) in [
            ("", "[S]\r\nK=v\r\n"),
            ("; K=1\n[s] ; why\n  k = old \n[T]\nK=1\n[S]\nK=", "; K=1\n[s] ; why\n  k = v \n[T]\nK=1\n[S]\nK=v"),
            ("[S]\r\nA=1\r\n\r\n; about T\r\n[T]\r\nK=1", "[S]\r\nA=1\r\nK=v\r\n\r\n; about T\r\n[T]\r\nK=1"),
            ("[T]\r[S]", "[T]\r[S]\rK=v\r"),
            ("K=1\n[T]\nA=1", "K=1\n[T]\nA=1\n\n[S]\nK=v\n"),
        ] {
            let mut text = Text::decode(before.as_bytes()).unwrap();
            for _ in 0..2 {
                text.set("S", "K", "v");
                assert_eq!(str::from_utf8(&text.encode()), Ok(after));
            }
        }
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
            assert_eq!(Text::decode(file).unwrap().encode(), file);
        }
        for damaged in [&b"\xFF\xFEa"[..], b"\xFF\xFE\0\xD8", b"a\0b\0"] {
            assert_eq!(Text::decode(damaged), None);
        }
    }
}
