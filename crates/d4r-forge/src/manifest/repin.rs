//! Moves a pin in the manifest's text. Only what describes the pin changes: comments, layout and line ends stay.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::package::{Cpe, Purl};
use super::{Pin, Source};

type Keys = BTreeMap<Spanned<String>, Spanned<Value>>;

#[derive(Deserialize)]
struct Sources {
    source: BTreeMap<String, Keys>,
}

/// The manifest with the source `name` at `pin`, which is of the same kind as its present one. The source loses its
/// `tag` if that moves it.
pub fn repin(bytes: &[u8], name: &str, pin: &Pin) -> Result<Vec<u8>> {
    let moved = with_pin(bytes, name, pin)?;
    if moved == bytes {
        Ok(moved)
    } else {
        edit(&moved, name, |keys, text| Vec::from_iter(note(keys, text, "tag", None)))
    }
}

/// The manifest with the pin and the tag of `new`.
pub fn repin_source(bytes: &[u8], new: &Source) -> Result<Vec<u8>> {
    let moved = with_pin(bytes, &new.name, &new.pin)?;
    edit(&moved, &new.name, |keys, text| Vec::from_iter(note(keys, text, "tag", new.tag.as_deref())))
}

/// A version that the source states is the old pin's, and would mislead scanners. So a move takes it away.
fn with_pin(bytes: &[u8], name: &str, pin: &Pin) -> Result<Vec<u8>> {
    let moved = edit(bytes, name, |keys, _| values(keys, pin))?;
    if moved == bytes {
        return Ok(moved);
    }
    edit(&moved, name, |keys, text| {
        let stated = |key: &str| Some(keys.get(key)?.get_ref().as_str()?.trim());
        let purl = stated("purl").and_then(|it| Some(it.parse::<Purl>().ok()?.without_version()?.to_string()));
        let cpe = stated("cpe").and_then(|it| Some(it.parse::<Cpe>().ok()?.without_version()?.to_string()));
        let names = [("purl", purl), ("cpe", cpe)].into_iter();
        let version = note(keys, text, "version", None).filter(|_| !matches!(pin, Pin::Crate(_)));
        names.filter_map(|(key, new)| note(keys, text, key, Some(&new?))).chain(version).collect()
    })
}

/// Some of the text, and what takes its place.
type Edit = (Range<usize>, String);

fn edit(bytes: &[u8], name: &str, edits: impl FnOnce(&Keys, &str) -> Vec<Edit>) -> Result<Vec<u8>> {
    let mut text = super::check::decode(bytes)?;
    let Sources { source } = toml::from_str(&text)?;
    let mut edits = edits(source.get(name).with_context(|| format!("the manifest has no source `{name}`"))?, &text);
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    edits.into_iter().for_each(|(span, new)| text.replace_range(span, &new));
    let mark = &bytes[..if bytes.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 }];
    Ok([mark, text.as_bytes()].concat())
}

fn values(keys: &Keys, pin: &Pin) -> Vec<Edit> {
    let text = |key: &str, new: String| {
        let old =
            keys.get(key).filter(|old| !old.get_ref().as_str().is_some_and(|it| it.eq_ignore_ascii_case(&new)))?;
        Some((old.span(), Value::from(new).to_string()))
    };
    let edits = match pin {
        Pin::Git(pin) => vec![text("rev", pin.rev.to_string())],
        Pin::Crate(pin) => vec![text("version", pin.version.clone()), text("sha256", pin.sha256.into())],
        Pin::Archive(pin) => {
            let list = Value::from(pin.urls.clone());
            let urls = if let [url] = &pin.urls[..] { url.clone().into() } else { list.clone() };
            let url = keys.get("url").filter(|old| ![&urls, &list].contains(&old.get_ref()));
            let from = pin.tracked.as_ref().and_then(|tracked| text("track-from", tracked.from.clone()?));
            vec![url.map(|old| (old.span(), urls.to_string())), text("sha256", pin.sha256.into()), from]
        }
    };
    edits.into_iter().flatten().collect()
}

/// Sets, adds or removes a key that describes the pin. A new one follows the pin, and is written as that is: in a
/// table, with a dotted key or inline.
fn note(keys: &Keys, text: &str, name: &str, new: Option<&str>) -> Option<Edit> {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let line_end = |at: usize| text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length);
    // `source.up.` in `source.up.rev = …`.
    let key_start = |key: &Spanned<String>| {
        let line = line_start(key.span().start);
        text[line..key.span().start].rfind(['{', ',']).map_or(line, |mark| line + mark + 1)
    };
    let comma_after =
        |value: &Spanned<Value>| text[value.span().end..].trim_start_matches([' ', '\t']).starts_with(',');
    let is_inline =
        |value: &Spanned<Value>| comma_after(value) || text[value.span().end..].trim_start().starts_with('}');
    match (keys.get_key_value(name), new.map(Value::from)) {
        (Some((_, old)), Some(new)) => (*old.get_ref() != new).then(|| (old.span(), new.to_string())),
        (Some((key, old)), None) => {
            let (start, end) = (key_start(key), old.span().end);
            let span = if comma_after(old) {
                start..end + text[end..].find(',')? + 1
            } else if is_inline(old) {
                text[..start].rfind(',')?..end
            } else if text[end..line_end(end)].contains('#') {
                start..end + text[end..].find('#')?
            } else {
                start..text[end..].find('\n').map_or(text.len(), |length| end + length + 1)
            };
            Some((span, String::new()))
        }
        (None, Some(new)) => {
            let (key, pin) = keys.get_key_value("rev").or(keys.get_key_value("sha256"))?;
            let lead = &text[key_start(key)..key.span().start];
            let (at, separator) = match is_inline(pin) {
                true => (pin.span().end, ","),
                false => (line_end(pin.span().end), if text.contains("\r\n") { "\r\n" } else { "\n" }),
            };
            Some((at..at, format!("{separator}{lead}{name} = {new}")))
        }
        (None, None) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_comes_and_goes_in_the_manifests_own_style() {
        for (without, with) in [
            ("[source.up]\ngit = 'x'\nrev = 'R' # why\n", "[source.up]\ngit = 'x'\nrev = 'R' # why\ntag = \"v1\"\n"),
            (
                "[source.up]\r\n  rev = 'R'\r\n  git = 'x'",
                "[source.up]\r\n  rev = 'R'\r\n  tag = \"v1\"\r\n  git = 'x'",
            ),
            ("[source]\nup.rev = 'R'\nup.git = 'x'", "[source]\nup.rev = 'R'\nup.tag = \"v1\"\nup.git = 'x'"),
            ("[source]\nup = { git = 'x', rev = 'R' }", "[source]\nup = { git = 'x', rev = 'R', tag = \"v1\" }"),
            ("[source]\nup = { rev = 'R', git = 'x' }", "[source]\nup = { rev = 'R', tag = \"v1\", git = 'x' }"),
        ] {
            let whole =
                |text: &str| format!("[project]\nname = 'a'\nversion = '1'\n{}", text.replace('R', &"a".repeat(40)));
            for (from, to) in [(whole(without), whole(with)), (whole(with), whole(without))] {
                let new = &crate::manifest::parse(to.as_bytes()).unwrap().sources["up"];
                assert_eq!(String::from_utf8(repin_source(from.as_bytes(), new).unwrap()).unwrap(), to);
            }
        }
    }
}
