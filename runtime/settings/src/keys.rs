//! The keys of `d4r.ini`: one table gives the reader and the text of a fresh file.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

use crate::ini::{Line, Text};
use crate::{InitForm, Layout, Model, boolean, wait_limit};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Switch,
    Model,
    InitForm,
    Seconds,
    Log,
    Folder,
}

struct Key {
    section: &'static str,
    name: &'static str,
    default: &'static str,
    kind: Kind,
    variable: &'static str,
    /// The comment in a fresh file. A key without one is left out of it.
    help: &'static str,
}

macro_rules! keys {
    ($([$section:ident] $name:ident = $default:literal, $kind:ident, $variable:literal, $help:literal;)*) => {
        [$(Key {
            section: stringify!($section), name: stringify!($name), default: $default, kind: Kind::$kind,
            variable: $variable, help: $help,
        },)*]
    };
}

const KEYS: [Key; 12] = keys! {
    [DLSS] Model = "K", Model, "D4R_MODEL", "K (DLSS 4), M (DLSS 4.5), E, L, or game for the game's own choice.";
    [DLSS] ShowWatermark = "false", Switch, "D4R_SHIM_WATERMARK", "Lets DLSS draw its watermark.";
    [DLSS] BiasMask = "false", Switch, "D4R_BIAS_MASK", "Hands DLSS the game's bias mask. DLSS may refuse it.";
    [DLSS] InitForm = "driver", InitForm, "D4R_NGX_INIT", "driver for the core from NVIDIA's display driver, or sdk.";
    [Kernels] FastMath = "false", Switch, "D4R_ZLUDA_FAST_MATH", "Native kernels with less work and looser rounding.";
    [Kernels] NativeFp8 = "false", Switch, "D4R_ZLUDA_WMMA_FP8_NATIVE", "fp8 matrix instructions in patched ZLUDA.";
    [Interop] WaitSeconds = "30", Seconds, "D4R_WAIT_SECONDS", "How long a frame may take. A start gets 20 times this.";
    [Interop] AsyncInterop = "false", Switch, "D4R_ASYNC_INTEROP", "";
    [Debug] ValidateOutput = "false", Switch, "D4R_VALIDATE_OUTPUT", "Fails a frame that holds a NaN or an infinity.";
    [Debug] Log = "normal", Log, "D4R_ZLUDA_VERBOSE", "normal, or verbose for a line at each launch.";
    [Paths] CacheDir = r"%LOCALAPPDATA%\d4r\cache", Folder, "ZLUDA_CACHE_DIR", "Patched ZLUDA's translations.";
    [Paths] NativeDir = "native", Folder, "D4R_ZLUDA_NATIVE_DIR", "The kernels. Relative paths start at this file.";
};

/// The text of a new `d4r.ini`.
pub fn fresh_ini(model: Model) -> String {
    let (mut text, mut section) = ("; d4r's settings, read when the game starts.\r\n".to_string(), "");
    for key in KEYS.iter().filter(|key| !key.help.is_empty()) {
        if std::mem::replace(&mut section, key.section) != key.section {
            _ = write!(text, "\r\n[{section}]\r\n");
        }
        let value = if key.kind == Kind::Model { &model.to_string() } else { key.default };
        _ = write!(text, "; {}\r\n{}={value}\r\n", key.help, key.name);
    }
    text
}

/// What a `d4r.ini` comes to.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// Each key's variable, with the file's value or else the default.
    pub variables: Vec<(&'static str, OsString)>,
    /// What was ignored, and why, as lines for a log.
    pub problems: Vec<String>,
}

/// Reads the bytes of an installation's `d4r.ini`. `variable` gives the environment, for `%NAME%` in paths.
pub fn read(file: &[u8], layout: &Layout, variable: impl Fn(&str) -> Option<OsString>) -> Reading {
    let value_of = |key: &Key, text: &str| value(key.kind, text, &layout.folder, &variable);
    let defaults = KEYS.each_ref().map(|key| value_of(key, key.default).ok());
    let (mut values, mut seen, mut problems) = (defaults.clone(), [false; KEYS.len()], Vec::new());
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
        let Some(index) = KEYS.iter().position(|key| name.eq_ignore_ascii_case(key.name.as_bytes())) else {
            problem("ignored, since there is no such key");
            continue;
        };
        let key = &KEYS[index];
        if !section.eq_ignore_ascii_case(key.section.as_bytes()) {
            problem(&format!("ignored, since it belongs under [{}]", key.section));
            continue;
        }
        if std::mem::replace(&mut seen[index], true) {
            problem("this replaces an earlier line");
        }
        let given = bare(key.kind, text).and_then(|text| {
            let is_default = text.is_empty() || text.eq_ignore_ascii_case("auto");
            if is_default { Ok(None) } else { value_of(key, text).map(Some) }
        });
        let given = given.inspect_err(|why| problem(&format!("{why}; {} applies", key.default)));
        values[index] = given.ok().flatten().or_else(|| defaults[index].clone());
    }
    let variables = KEYS.iter().zip(values).filter_map(|(key, value)| Some((key.variable, value?))).collect();
    Reading { variables, problems }
}

/// A value without its quotes or its comment. A folder's name may hold `;` and `#`, so there a space must come first.
fn bare(kind: Kind, text: &[u8]) -> Result<&str, &'static str> {
    let is_comment = |at: usize| {
        matches!(text[at], b';' | b'#') && (kind != Kind::Folder || at == 0 || text[at - 1].is_ascii_whitespace())
    };
    let text = match text {
        [b'"', rest @ ..] => &rest[..rest.iter().position(|&byte| byte == b'"').ok_or("a quote is not closed")?],
        _ => &text[..(0..text.len()).find(|&at| is_comment(at)).unwrap_or(text.len())],
    };
    str::from_utf8(text).map(str::trim).map_err(|_| "the file must be saved as UTF-8 for these letters")
}

/// The variable's value for a key's text.
fn value(
    kind: Kind,
    text: &str,
    folder: &Path,
    variable: &impl Fn(&str) -> Option<OsString>,
) -> Result<OsString, &'static str> {
    let flag = |on| if on { "1" } else { "0" }.into();
    match kind {
        Kind::Switch => boolean(text).map(flag),
        Kind::Model => text.parse::<Model>().map(|model| model.to_string().into()),
        Kind::InitForm => text.parse::<InitForm>().map(|_| text.into()),
        Kind::Seconds => wait_limit(text).map(|_| text.into()),
        Kind::Log if text.eq_ignore_ascii_case("normal") => Ok(flag(false)),
        Kind::Log if text.eq_ignore_ascii_case("verbose") => Ok(flag(true)),
        Kind::Log => Err("it must be normal or verbose"),
        Kind::Folder => Ok(folder.join(expand(text, variable)?).into()),
    }
}

fn expand(mut text: &str, variable: &impl Fn(&str) -> Option<OsString>) -> Result<OsString, &'static str> {
    let mut whole = OsString::new();
    while let Some((before, rest)) = text.split_once('%')
        && let Some((name, after)) = rest.split_once('%')
    {
        whole.push(before);
        whole.push(if name.is_empty() { "%".into() } else { variable(name).ok_or("that variable is not set")? });
        text = after;
    }
    whole.push(text);
    Ok(whole)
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
            assert_eq!(get(&read, variable), value);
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
