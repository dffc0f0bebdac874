//! Which combinations of name, modifiers and operand count ZLUDA has. The table is `forms.txt`.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::Effect;
use crate::syntax::type_size;

struct Slot {
    choices: Vec<&'static str>,
    is_optional: bool,
}

struct Row {
    slots: Vec<Slot>,
    /// A bit for each number of operands.
    counts: u8,
    fails: bool,
}

static ROWS: LazyLock<HashMap<&str, Vec<Row>>> = LazyLock::new(|| {
    let (mut groups, mut rows) = (HashMap::<&str, &str>::default(), HashMap::<_, Vec<_>>::default());
    for line in include_str!("forms.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some((name, choices)) = line.split_once(" = ") {
            groups.insert(name, choices);
            continue;
        }
        let words: Vec<_> = line.trim_start_matches("! ").split(' ').collect();
        let [names, slots @ .., counts] = &words[..] else { unreachable!("a row has names and counts") };
        let expanded = |choice: &'static str| if choice.starts_with('$') { groups[choice] } else { choice }.split('|');
        let slot = |slot: &&'static str| Slot {
            choices: slot.trim_end_matches('?').split('|').flat_map(expanded).collect(),
            is_optional: slot.ends_with('?'),
        };
        let counts = counts.split('|').fold(0, |bits, count| bits | 1 << (count.as_bytes()[0] - b'0'));
        for name in names.split('|') {
            let row = Row { slots: slots.iter().map(slot).collect(), counts, fails: line.starts_with('!') };
            rows.entry(name).or_default().push(row);
        }
    }
    rows
});

impl Row {
    fn takes(&self, modifiers: &[&str]) -> bool {
        let (mut filled, mut after_last_type) = (0_u32, 0);
        for modifier in modifiers {
            let is_type = type_size(modifier).is_some();
            let is_free = |&index: &usize| filled >> index & 1 == 0 && self.slots[index].choices.contains(modifier);
            let first = if is_type { after_last_type } else { 0 };
            let Some(index) = (first..self.slots.len()).find(is_free) else { return false };
            filled |= 1 << index;
            if is_type {
                after_last_type = index + 1;
            }
        }
        self.slots.iter().enumerate().all(|(index, slot)| slot.is_optional || filled >> index & 1 == 1)
    }
}

/// What ZLUDA makes of a name with its modifiers.
#[derive(Clone, Copy, Default)]
pub(super) struct Form {
    translated: u8,
    failing: u8,
}

impl Form {
    pub fn of(name: &str, modifiers: &[&str]) -> Self {
        let mut form = Self::default();
        for row in ROWS.get(name).into_iter().flatten().filter(|row| row.takes(modifiers)) {
            *(if row.fails { &mut form.failing } else { &mut form.translated }) |= row.counts;
        }
        form
    }

    /// `None` if ZLUDA translates it with this many operands.
    pub fn effect(self, operands: usize) -> Option<Effect> {
        let has = |counts: u8| operands < 8 && counts >> operands & 1 == 1;
        if has(self.failing) { Some(Effect::Fails) } else { (!has(self.translated)).then_some(Effect::Drops) }
    }
}
