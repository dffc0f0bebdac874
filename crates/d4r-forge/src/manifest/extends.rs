//! Gives a component or a profile what it takes from the one that it `extends`, before any key is read.

use std::collections::BTreeMap;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::check::reference;
use super::diagnostic::{Checked, Problem};

type Value<'i> = Spanned<DeValue<'i>>;

/// In a list, stands for the items of the list that it replaces.
const INHERITED: &str = "{inherited}";

/// Completes each entry of `[component]` and `[profile]`. What is of the wrong type is left for the reader to refuse.
pub(super) fn resolve(manifest: &mut DeTable<'_>) -> Checked<()> {
    for (kind, required) in [("component", "kind"), ("profile", "components")] {
        let Some(DeValue::Table(table)) = manifest.get_mut(kind).map(Spanned::get_mut) else { continue };
        let written: BTreeMap<String, DeTable<'_>> = table
            .iter()
            .filter_map(|(name, entry)| Some((name.get_ref().to_string(), entry.get_ref().as_table()?.clone())))
            .collect();
        for (name, entry) in table.iter_mut() {
            let DeValue::Table(own) = entry.get_mut() else { continue };
            *own = completed(kind, &written, &mut vec![name.get_ref().to_string()])?;
            if !own.contains_key(required) && !own.contains_key("extends") {
                return Err(Problem::at(entry, format!("missing key `{required}`")));
            }
        }
    }
    Ok(())
}

/// The last entry of `route`, with all that it inherits.
fn completed<'i>(kind: &str, written: &BTreeMap<String, DeTable<'i>>, route: &mut Vec<String>) -> Checked<DeTable<'i>> {
    let mut own = written[&route[route.len() - 1]].clone();
    let parent = own.get("extends").and_then(|it| Some(Spanned::new(it.span(), it.get_ref().as_str()?.to_owned())));
    let Some(parent) = parent else { return Ok(own) };
    let is_circle = route.contains(parent.get_ref());
    route.push(reference(&parent, kind, written)?);
    if is_circle {
        return Err(Problem::at(&parent, format!("these {kind}s extend each other: {}", route.join(" -> "))));
    }
    own.remove("extends");
    let mut keys = completed(kind, written, route)?;
    for (key, mut value) in own {
        match (value.get_mut(), keys.remove(&key).map(Spanned::into_inner)) {
            (DeValue::Array(added), Some(DeValue::Array(inherited))) if kind == "profile" => {
                *added = inherited.into_iter().chain(added.iter().filter(|it| !is_marker(it)).cloned()).collect();
            }
            (DeValue::Array(items), inherited) => {
                let inherited = inherited.as_ref().and_then(DeValue::as_array).map_or(&[][..], |items| items);
                let stands_for = |item| if is_marker(item) { inherited } else { std::slice::from_ref(item) };
                *items = items.iter().flat_map(stands_for).cloned().collect();
            }
            (DeValue::Table(variables), Some(DeValue::Table(mut inherited))) if key.get_ref() == "env" => {
                inherited.extend(std::mem::take(variables));
                *variables = inherited;
            }
            _ => {}
        }
        keys.insert(key, value);
    }
    Ok(keys)
}

/// Whether this is [`INHERITED`], or a command of that one word.
fn is_marker(item: &Value<'_>) -> bool {
    match item.get_ref() {
        DeValue::Array(words) => matches!(&words[..], [word] if is_marker(word)),
        other => other.as_str() == Some(INHERITED),
    }
}
