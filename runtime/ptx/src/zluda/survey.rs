//! What is known of a module: its functions, who calls whom, the modes that they need, and each thing that ZLUDA lacks.

use std::ops::Range;

use foldhash::HashMap;

use super::Effect;
use super::modes::Needs;

/// A function, or a variable that ZLUDA drops or whose initialiser names a symbol.
#[derive(Default)]
pub(crate) struct Symbol<'a> {
    pub name: &'a str,
    pub is_entry: bool,
    /// Its definition. A function that is only declared has none.
    pub span: Option<Range<usize>>,
    /// Its declarations without a body.
    pub prototypes: Vec<Range<usize>>,
    /// Each symbol that it names, and where.
    pub uses: Vec<(usize, usize)>,
    /// The host can ask for it, so it stays where no kernel uses it.
    pub is_variable: bool,
    /// Those of its own instructions.
    pub needs: Needs,
}

/// Something that ZLUDA lacks.
pub(crate) struct Flaw {
    /// `None` in the module's header.
    pub symbol: Option<usize>,
    pub offset: usize,
    pub form: String,
    pub effect: Effect,
}

/// Instructions in a row that have no flaw and name no symbol. That stays so whatever is rewritten around them, so they
/// are read only once.
pub(crate) struct Stretch {
    pub span: Range<usize>,
    pub needs: Needs,
}

#[derive(Default)]
pub(crate) struct Survey<'a> {
    pub symbols: Vec<Symbol<'a>>,
    pub flaws: Vec<Flaw>,
    pub places: HashMap<&'a str, usize>,
    pub stretches: Vec<Stretch>,
}

impl Survey<'_> {
    /// For each symbol, those that use it.
    pub fn users(&self) -> Vec<Vec<usize>> {
        let mut users = vec![Vec::new(); self.symbols.len()];
        for (user, symbol) in self.symbols.iter().enumerate() {
            symbol.uses.iter().for_each(|&(used, _)| users[used].push(user));
        }
        users
    }

    /// For each symbol, those that it uses.
    pub fn used(&self) -> Vec<Vec<usize>> {
        self.symbols.iter().map(|symbol| symbol.uses.iter().map(|&(used, _)| used).collect()).collect()
    }

    /// For each function, its needs with those of all that it calls.
    pub fn needs_with_callees(&self) -> Vec<Needs> {
        spread(self.symbols.iter().map(|symbol| symbol.needs).collect(), &self.users())
    }

    /// Whether ZLUDA compiles the module with strict floating point.
    pub fn is_strict(&self) -> bool {
        self.symbols.iter().zip(self.needs_with_callees()).any(|(symbol, needs)| symbol.is_entry && needs.clash())
    }
}

/// Joins each value into those at the ends of its edges, until nothing changes.
pub(crate) fn spread<T>(mut values: Vec<T>, edges: &[Vec<usize>]) -> Vec<T>
where
    T: Copy + PartialEq + std::ops::BitOr<Output = T>,
{
    let mut pending: Vec<_> = (0..values.len()).collect();
    while let Some(from) = pending.pop() {
        for &to in &edges[from] {
            if values[to] | values[from] != values[to] {
                values[to] = values[to] | values[from];
                pending.push(to);
            }
        }
    }
    values
}
