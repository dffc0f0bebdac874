//! Writes out `[lists]` wherever `{list:NAME}` or `{each:NAME}` stands, before any key is read.
//!
//! A copy keeps the place of what it was copied from, so a later error points at the line that a person wrote.

use std::cell::Cell;
use std::collections::BTreeMap;

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::check::reference;
use super::diagnostic::{Checked, Problem};
use super::raw::Text;

type Value<'i> = Spanned<DeValue<'i>>;

/// The most bytes that lists may add to a manifest. A few lists that name each other can make any number.
const MOST_BYTES: usize = 16 << 20;

/// Repeats one string of a list.
const LIST: &str = "{list:";
/// Repeats a command, or a key with its value.
const EACH: &str = "{each:";

/// Expands the tables that may use lists. Sources may not, as the forge rewrites their values in place.
pub(super) fn expand(manifest: &mut DeTable<'_>, written: &BTreeMap<Text, Vec<Text>>) -> Checked<()> {
    let mut lists = Lists { written, items: BTreeMap::new(), room: Cell::new(MOST_BYTES) };
    written.keys().try_for_each(|name| lists.resolve(name, &mut Vec::new()))?;
    for name in ["component", "profile", "release"] {
        manifest.get_mut(name).into_iter().try_for_each(|table| lists.expand(table))?;
    }
    Ok(())
}

struct Lists<'a> {
    written: &'a BTreeMap<Text, Vec<Text>>,
    items: BTreeMap<String, Vec<String>>,
    room: Cell<usize>,
}

/// The places where `start` opens a placeholder. `${…}` belongs to the program that gets the text.
fn openings<'t>(text: &'t str, start: &'t str) -> impl Iterator<Item = usize> {
    text.match_indices(start).map(|(at, _)| at).filter(|at| !text[..*at].ends_with('$'))
}

/// The list that the first such placeholder in `text` names.
fn named(text: &str, span: std::ops::Range<usize>, start: &str) -> Option<Text> {
    let (name, _) = text[openings(text, start).next()? + start.len()..].split_once('}')?;
    Some(Spanned::new(span, name.to_owned()))
}

impl Lists<'_> {
    /// Works out a list's items, after those of the lists that it names.
    fn resolve(&mut self, name: &Text, route: &mut Vec<String>) -> Checked<()> {
        let own = reference(name, "list", self.written)?;
        if route.contains(&own) {
            return Err(Problem::at(name, format!("these lists name each other: {} -> {own}", route.join(" -> "))));
        }
        if self.items.contains_key(&own) {
            return Ok(());
        }
        route.push(own.clone());
        let mut items = Vec::new();
        for item in &self.written[own.as_str()] {
            let text = item.get_ref();
            for inner in openings(text, LIST).filter_map(|at| named(&text[at..], item.span(), LIST)) {
                self.resolve(&inner, route)?;
            }
            let mut alone =
                DeValue::Array([Spanned::new(item.span(), DeValue::String(text.into()))].into_iter().collect());
            self.expand_value(&mut alone)?;
            let copies = alone.as_array().into_iter().flatten();
            items.extend(copies.filter_map(|copy| copy.get_ref().as_str().map(str::to_owned)));
        }
        route.pop();
        self.items.insert(own, items);
        Ok(())
    }

    fn expand(&self, value: &mut Value<'_>) -> Checked<()> {
        let stray = |start| named(value.get_ref().as_str()?, value.span(), start);
        match stray(LIST).or_else(|| stray(EACH)) {
            Some(name) => Err(Problem::at(&name, "there is nothing here that a list could repeat").hint(
                "`{list:NAME}` repeats one string of a list; `{each:NAME}` a command, or a key that holds it with its value",
            )),
            None => self.expand_value(value.get_mut()),
        }
    }

    fn expand_value(&self, value: &mut DeValue<'_>) -> Checked<()> {
        match value {
            DeValue::Array(array) => {
                let (mut waiting, mut done) = (Vec::from_iter(array.iter().rev().cloned()), Vec::new());
                while let Some(mut item) = waiting.pop() {
                    let in_word = |word: &Value<'_>, start| named(word.get_ref().as_str()?, word.span(), start);
                    let words = item.get_ref().as_array().into_iter().flatten();
                    let in_command = words.filter_map(|word| in_word(word, EACH)).next().map(|name| (EACH, name));
                    match in_command.or_else(|| Some((LIST, in_word(&item, LIST)?))) {
                        Some((start, name)) => {
                            for fill in self.fills(start, &name)?.rev() {
                                waiting.push(fill.value(&item)?);
                            }
                        }
                        None => self.expand(&mut item).map(|()| done.push(item))?,
                    }
                }
                *array = done.into_iter().collect();
            }
            DeValue::Table(table) => {
                let mut waiting = Vec::from_iter(std::mem::take(table));
                while let Some((key, mut value)) = waiting.pop() {
                    if let Some(name) = named(key.get_ref(), key.span(), EACH) {
                        for fill in self.fills(EACH, &name)? {
                            waiting.push((fill.key(&key)?, fill.value(&value)?));
                        }
                    } else {
                        self.expand(&mut value)?;
                        insert_new(table, key, value)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// One replacement for each item of the list `name`.
    fn fills<'f>(
        &'f self,
        start: &str,
        name: &'f Text,
    ) -> Checked<impl DoubleEndedIterator<Item = Fill<'f>> + use<'f>> {
        let items = &self.items[&reference(name, "list", &self.items)?];
        let placeholder = format!("{start}{}}}", name.get_ref());
        Ok(items.iter().map(move |item| Fill { placeholder: placeholder.clone(), item, name, room: &self.room }))
    }
}

fn insert_new<'i>(table: &mut DeTable<'i>, key: Spanned<DeString<'i>>, value: Value<'i>) -> Checked<()> {
    let twice = Problem::at(&key, format!("there are two keys `{}`", key.get_ref()));
    table.insert(key, value).map_or(Ok(()), |_| Err(twice))
}

/// Makes copies with one item in place of one placeholder.
struct Fill<'f> {
    placeholder: String,
    item: &'f str,
    name: &'f Text,
    room: &'f Cell<usize>,
}

impl Fill<'_> {
    fn text(&self, text: &str) -> Checked<DeString<'static>> {
        let (mut filled, mut from) = (String::new(), 0);
        for at in openings(text, &self.placeholder) {
            filled.extend([&text[from..at], self.item]);
            from = at + self.placeholder.len();
        }
        filled.push_str(&text[from..]);
        let room = self.room.get().checked_sub(filled.len() + size_of::<Value<'_>>());
        self.room.set(room.ok_or_else(|| Problem::at(self.name, "the lists make the manifest too large"))?);
        Ok(filled.into())
    }

    fn key<'i>(&self, key: &Spanned<DeString<'i>>) -> Checked<Spanned<DeString<'i>>> {
        Ok(Spanned::new(key.span(), self.text(key.get_ref())?))
    }

    fn value<'i>(&self, value: &Value<'i>) -> Checked<Value<'i>> {
        let filled = match value.get_ref() {
            DeValue::String(text) => DeValue::String(self.text(text)?),
            DeValue::Array(array) => DeValue::Array(array.iter().map(|item| self.value(item)).collect::<Checked<_>>()?),
            DeValue::Table(table) => {
                let mut filled = DeTable::new();
                table
                    .iter()
                    .try_for_each(|(key, value)| insert_new(&mut filled, self.key(key)?, self.value(value)?))?;
                DeValue::Table(filled)
            }
            other => other.clone(),
        };
        Ok(Spanned::new(value.span(), filled))
    }
}
