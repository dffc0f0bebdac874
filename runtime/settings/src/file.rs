//! `d4r.ini`: its reader, and the text of a fresh file.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::ini::{Line, Text};
use crate::{Key, Layout, Model, Row, Settings, TABLE, variable};

fn keys() -> impl Iterator<Item = (&'static Row, Key)> {
    TABLE.iter().filter_map(|row| Some((row, row.key?)))
}

/// The text of a new `d4r.ini`.
pub fn fresh_ini(model: Model) -> String {
    let (mut text, mut section) = ("; d4r's settings, read when the game starts.\r\n".to_string(), "");
    for (row, key) in keys() {
        if std::mem::replace(&mut section, key.section) != key.section {
            _ = write!(text, "\r\n[{section}]\r\n");
        }
        let value = if row.variable == variable::MODEL { &model.to_string() } else { key.default };
        _ = write!(text, "; {}\r\n{}={value}\r\n", row.help, key.name);
    }
    text
}

/// What a `d4r.ini` comes to, for a program that passes it on through the environment.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// Each key's variable, with the file's value or else the default.
    pub variables: Vec<(&'static str, OsString)>,
    /// What was ignored, and why, as lines for a log.
    pub problems: Vec<String>,
}

/// Reads the bytes of an installation's `d4r.ini`. `variable` gives the environment, for `%NAME%` in paths.
pub fn read(file: &[u8], layout: &Layout, variable: impl Fn(&str) -> Option<OsString>) -> Reading {
    let (settings, problems) = parse(file, layout, &variable);
    let variables = keys().filter_map(|(row, _)| Some((row.variable, (row.to_variable)(&settings)?))).collect();
    Reading { variables, problems }
}

/// The keys' settings, and what was ignored.
pub(crate) fn parse(
    file: &[u8],
    layout: &Layout,
    variable: &dyn Fn(&str) -> Option<OsString>,
) -> (Settings, Vec<String>) {
    let place = Place { folder: &layout.folder, variable };
    let (mut settings, mut seen, mut problems) = (Settings::default(), Vec::new(), Vec::new());
    // A default that names an unset variable leaves its setting off.
    let set_default =
        |settings: &mut Settings, row: &Row, key: Key| _ = (row.set_from_file)(settings, key.default, &place);
    keys().for_each(|(row, key)| set_default(&mut settings, row, key));
    let text = Text::decode(file);
    if text.is_none() {
        problems.push("d4r.ini is not text, so the defaults apply; save it as UTF-8".into());
    }
    let mut section = &[][..];
    for (number, line) in (1..).zip(text.iter().flat_map(Text::lines)) {
        let mut problem = |why: &str| {
            problems.push(format!("d4r.ini, line {number}, {:?}: {why}", String::from_utf8_lossy(line.trim_ascii())));
        };
        let (name, text) = match Line::parse(line) {
            Line::Entry(name, text) => (name, text),
            other => {
                match other {
                    Line::Section(name) => section = name,
                    Line::Other => problem("ignored, since it is neither [SECTION] nor KEY=VALUE"),
                    _ => {}
                }
                continue;
            }
        };
        let Some((row, key)) = keys().find(|(_, key)| name.eq_ignore_ascii_case(key.name.as_bytes())) else {
            problem("ignored, since there is no such key");
            continue;
        };
        if !section.eq_ignore_ascii_case(key.section.as_bytes()) {
            problem(&format!("ignored, since it belongs under [{}]", key.section));
            continue;
        }
        if seen.contains(&key.name) {
            problem("this replaces an earlier line");
            set_default(&mut settings, row, key);
        }
        seen.push(key.name);
        let given = bare(row, text).and_then(|text| {
            let is_default = text.is_empty() || text.eq_ignore_ascii_case("auto");
            if is_default { Ok(()) } else { (row.set_from_file)(&mut settings, text, &place) }
        });
        if let Err(why) = given {
            problem(&format!("{why}; {} applies", key.default));
        }
    }
    (settings, problems)
}

/// A value without its quotes or its comment. A folder's name may hold `;` and `#`, so there a space must come first.
fn bare<'a>(row: &Row, text: &'a [u8]) -> Result<&'a str, &'static str> {
    let is_comment =
        |at: usize| matches!(text[at], b';' | b'#') && (!row.is_path || at == 0 || text[at - 1].is_ascii_whitespace());
    let text = match text {
        [b'"', rest @ ..] => &rest[..rest.iter().position(|&byte| byte == b'"').ok_or("a quote is not closed")?],
        _ => &text[..(0..text.len()).find(|&at| is_comment(at)).unwrap_or(text.len())],
    };
    str::from_utf8(text).map(str::trim).map_err(|_| "the file must be saved as UTF-8 for these letters")
}

/// What a path in the file is read against.
pub(crate) struct Place<'a> {
    folder: &'a Path,
    variable: &'a dyn Fn(&str) -> Option<OsString>,
}

impl Place<'_> {
    /// Replaces each `%NAME%`, and starts a relative path at the file.
    pub fn resolve(&self, mut text: &str) -> Result<PathBuf, &'static str> {
        let mut whole = OsString::new();
        while let Some((before, rest)) = text.split_once('%')
            && let Some((name, after)) = rest.split_once('%')
        {
            whole.push(before);
            whole.push(if name.is_empty() {
                "%".into()
            } else {
                (self.variable)(name).ok_or("that variable is not set")?
            });
            text = after;
        }
        whole.push(text);
        Ok(self.folder.join(whole))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(file: impl AsRef<[u8]>) -> Reading {
        read(file.as_ref(), &Layout { folder: "/g".into() }, |name| (name == "LOCALAPPDATA").then(|| "/local".into()))
    }

    fn get<'a>(reading: &'a Reading, variable: &str) -> &'a str {
        reading.variables.iter().find(|(name, _)| *name == variable).unwrap().1.to_str().unwrap()
    }

    #[test]
    fn a_fresh_file_says_what_no_file_does() {
        let empty = reading("");
        assert_eq!(reading(fresh_ini(Model::K)), empty);
        assert_eq!((get(&empty, "D4R_MODEL"), get(&empty, "ZLUDA_CACHE_DIR")), ("K", r"/local\d4r\cache"));
        assert_eq!(get(&reading(fresh_ini(Model::Game)), "D4R_MODEL"), "game");
    }

    #[test]
    fn names_ignore_case_and_comments_end_a_value() {
        let read = reading(
            "# top\n [dlss] ; here\nMODEL = dlss4.5;why\nshowwatermark=Yes # on\nBiasMask=auto\n[Debug]\nLog=\"Verbose\"\n\
             [Paths]\nNativeDir=C#;1/100%% ; mine\nCacheDir = \"/a ;b\"",
        );
        assert_eq!(read.problems, [""; 0]);
        for (variable, value) in [
            ("D4R_MODEL", "M"),
            ("D4R_SHIM_WATERMARK", "1"),
            ("D4R_BIAS_MASK", "0"),
            ("D4R_ZLUDA_VERBOSE", "1"),
            ("D4R_ZLUDA_NATIVE_DIR", "/g/C#;1/100%"),
            ("ZLUDA_CACHE_DIR", "/a ;b"),
        ] {
            assert_eq!(get(&read, variable).replace(std::path::MAIN_SEPARATOR, "/"), value);
        }
    }

    #[test]
    fn what_is_wrong_is_named_and_the_default_applies() {
        for (file, problem) in [
            (&b"[DLSS]\nModel=Z"[..], r#"line 2, "Model=Z": it must be K, M, E, L or game; K applies"#),
            (b"[DLSS]\nModel=M\nModel=K", "line 3, \"Model=K\": this replaces an earlier line"),
            (b"Model=M", "belongs under [DLSS]"),
            (b"[DLSS]\nModle=M", "no such key"),
            (b"[DLSS]\nModel: M", "neither [SECTION] nor KEY=VALUE"),
            (b"[DLSS]\nModel=\"M", "a quote is not closed"),
            (b"[Interop]\nWaitSeconds=0", "from 0.001 to 3600; 30 applies"),
            (b"[Interop]\nWaitSeconds=nan", "from 0.001 to 3600"),
            (b"[Paths]\nNativeDir=caf\xE9", "saved as UTF-8"),
            (b"[Paths]\nNativeDir=%NOPE%", "not set"),
            (b"[\0D\0", "is not text"),
        ] {
            let read = reading(file);
            assert!(matches!(&read.problems[..], [only] if only.contains(problem)), "{:?}", read.problems);
            assert_eq!(read.variables, reading("").variables);
        }
    }
}
