//! From the manifest's bytes to a [`Manifest`]: the file as a whole, names, and profiles.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use super::diagnostic::{Checked, Problem};
use super::glob::NameGlob;
use super::raw::{self, Text, Texts};
use super::{FORMAT, Manifest, Profile, check_component, check_release, check_source, extends, lists};
use crate::manifest::MANIFEST;
use crate::system::disk::is_windows_name;
use crate::system::error::{Failure, suggestion, usage};

/// Reads and checks a manifest. The error points at the line.
pub fn parse(bytes: &[u8]) -> Result<Manifest, Failure> {
    let text = decode(bytes)?;
    check(&text).map_err(|problem| problem.render(&text))
}

pub(super) fn decode(bytes: &[u8]) -> Result<String, Failure> {
    let text = String::from_utf8(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).to_vec());
    text.map_err(|error| {
        let found = if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
            "it is UTF-16".to_owned()
        } else {
            let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            format!("line {} is in another encoding", before.split(|byte| *byte == b'\n').count())
        };
        usage(format!("{MANIFEST} must be UTF-8, but {found}")).hint("save it as UTF-8")
    })
}

/// The manifest with its lists written out, and with what each component and profile inherits.
fn read(text: &str) -> Checked<raw::Manifest> {
    // A newer format has keys that this forge does not know, so the version is looked at first.
    #[derive(Deserialize)]
    struct Version {
        format: Option<Spanned<i64>>,
    }
    let mut table = DeTable::parse(text)?;
    let version = Version::deserialize(Deserializer::from(table.clone()))?;
    if let Some(format) = version.format.filter(|format| *format.get_ref() != FORMAT) {
        let message = format!("this forge reads format {FORMAT}, not format {}", format.get_ref());
        return Err(Problem::at(&format, message).hint("use a newer d4r-forge"));
    }

    // Without any list, such braces are a program's, as they were before there were lists.
    let written = raw::Manifest::deserialize(Deserializer::from(table.clone()))?;
    if !written.lists.is_empty() {
        lists::expand(table.get_mut(), &written.lists)?;
    }
    extends::resolve(table.get_mut())?;
    Ok(raw::Manifest::deserialize(Deserializer::from(table))?)
}

fn check(text: &str) -> Checked<Manifest> {
    let raw = read(text)?;
    let mut manifest = Manifest {
        name: name(&raw.project.name)?,
        version: name(&raw.project.version)?,
        default_profile: None,
        sources: table(&raw.source, check_source::check)?,
        components: table(&raw.component, |name, component| check_component::check(name, component, &raw))?,
        profiles: BTreeMap::new(),
        limits: raw.limits,
        release: check_release::check(&raw)?,
    };
    for name in raw.component.keys() {
        check_component::check_cycle(name, &manifest)?;
    }
    manifest.profiles = table(&raw.profile, |name, profile| {
        make_profile(name.get_ref(), components(&profile.components, None, &raw)?, &manifest, &raw)
    })?;
    if manifest.profiles.is_empty() {
        let all = make_profile("all", manifest.components.keys().cloned().collect(), &manifest, &raw)?;
        manifest.profiles.insert("all".into(), Profile { sources: manifest.sources.keys().cloned().collect(), ..all });
    }
    manifest.default_profile = match &raw.project.default_profile {
        Some(name) => Some(reference(name, "profile", &manifest.profiles)?),
        None => manifest.profiles.keys().find(|name| manifest.profiles.len() == 1 || *name == "all").cloned(),
    };
    Ok(manifest)
}

fn make_profile(name: &str, listed: Vec<String>, manifest: &Manifest, raw: &raw::Manifest) -> Checked<Profile> {
    let mut components = Vec::new();
    let mut owners = BTreeMap::new();
    for component in listed {
        if components.contains(&component) {
            continue;
        }
        for output in raw.component[component.as_str()].outputs.keys() {
            if let Some(other) = owners.insert(output.get_ref(), component.clone()) {
                return Err(Problem::at(output, format!("`{other}` and `{component}` both write this in `{name}`")));
            }
        }
        components.push(component);
    }
    let sources = manifest.build_order(&components).iter().flat_map(|used| used.sources.clone()).collect();
    Ok(Profile { name: name.to_owned(), components, sources })
}

/// Checks each entry of a table whose names become folder names.
fn table<R, T>(raw: &BTreeMap<Text, R>, check: impl Fn(&Text, &R) -> Checked<T>) -> Checked<BTreeMap<String, T>> {
    let mut checked: BTreeMap<String, T> = BTreeMap::new();
    for (key, value) in raw {
        if let Some(twin) = checked.keys().find(|other| other.eq_ignore_ascii_case(key.get_ref())) {
            return Err(Problem::at(key, format!("this name differs from `{twin}` only in case")));
        }
        checked.insert(name(key)?, check(key, value)?);
    }
    Ok(checked)
}

/// A name that is safe as a file name on every system and as an argument.
pub(super) fn name(text: &Text) -> Checked<String> {
    let name = text.get_ref();
    let allowed = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "._+-~".contains(c))
        && is_windows_name(name.as_bytes());
    if !allowed {
        return Err(Problem::at(text, format!("`{name}` cannot be part of a file name"))
            .hint("start with a letter or digit, and use only those and `.`, `_`, `+`, `-` and `~`"));
    }
    Ok(name.clone())
}

/// A name that `table` must have.
pub(super) fn reference<K: std::borrow::Borrow<str> + Ord, T>(
    text: &Text,
    kind: &str,
    table: &BTreeMap<K, T>,
) -> Checked<String> {
    let name = text.get_ref();
    if !table.contains_key(name.as_str()) {
        let hint = suggestion(name, table.keys().map(K::borrow));
        return Err(Problem::at(text, format!("there is no {kind} `{name}`")).hint(hint));
    }
    Ok(name.clone())
}

/// The components that these names and globs stand for. No glob matches `owner`.
pub(super) fn components(listed: &[Text], owner: Option<&Text>, raw: &raw::Manifest) -> Checked<Vec<String>> {
    let mut names = Vec::new();
    for text in listed {
        let Some(glob) = NameGlob::new(text.get_ref()) else {
            names.push(reference(text, "component", &raw.component)?);
            continue;
        };
        let matches = raw.component.keys().filter(|name| Some(*name) != owner && glob.matches(name.get_ref()));
        let before = names.len();
        names.extend(matches.map(|name| name.get_ref().clone()));
        if names.len() == before {
            return Err(Problem::at(text, format!("no component matches `{}`", text.get_ref())));
        }
    }
    Ok(names)
}

/// A `/`-separated path that stays inside its folder, without a leading `./` or a trailing `/`.
pub(super) fn inner_path(text: &Text) -> Checked<String> {
    let path = text.get_ref().trim_start_matches("./").trim_end_matches('/');
    if path.contains(['\\', ':']) || path.split('/').any(|part| ["", ".", ".."].contains(&part)) {
        return Err(Problem::at(text, format!("`{}` is not a path inside its folder", text.get_ref()))
            .hint("write a relative path, with `/` between its parts and no `..`"));
    }
    Ok(path.to_owned())
}

/// A key that the table `owner` cannot do without.
pub(super) fn required<'a, T>(value: &'a Option<T>, key: &str, owner: &Text, hint: &str) -> Checked<&'a T> {
    value.as_ref().ok_or_else(|| Problem::at(owner, format!("`{}` has no `{key}`", owner.get_ref())).hint(hint))
}

/// A key's name, and its place if it is present.
pub(super) type Key = (&'static str, Option<Range<usize>>);

pub(super) fn key<T>(name: &'static str, value: &Option<Spanned<T>>) -> Key {
    (name, value.as_ref().map(Spanned::span))
}

/// Refuses those of `keys` that are present and not `allowed` for this kind of table.
pub(super) fn only(keys: &[Key], allowed: &[&str], kind: &str) -> Checked<()> {
    match keys.iter().find(|(name, span)| span.is_some() && !allowed.contains(name)) {
        Some((name, Some(span))) => {
            let problem = Problem::new(span.clone(), format!("`{name}` is not a key of {kind}"));
            Err(if allowed.is_empty() { problem } else { problem.hint(suggestion(name, allowed.iter().copied())) })
        }
        _ => Ok(()),
    }
}

pub(super) fn string(text: &Option<Text>) -> Option<String> {
    text.as_ref().map(|text| text.get_ref().clone())
}

/// Checks each item of a list that may be absent.
pub(super) fn each<T, C: FromIterator<T>>(list: &Option<Texts>, check: impl Fn(&Text) -> Checked<T>) -> Checked<C> {
    list.iter().flat_map(Spanned::get_ref).map(check).collect()
}
