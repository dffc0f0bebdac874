//! The floating-point mode that the rewrites in a function follow: that of the function's own code.

use std::collections::HashMap;

use super::roundings::Roundings;
use crate::zluda::modes::Needs;
use crate::zluda::survey::{Survey, spread};

#[derive(Clone, Copy, Default)]
pub(super) struct Mode {
    /// f32's subnormals count as zero.
    pub flushes: bool,
    /// f32's rounding as a modifier, if the function has one and no other.
    pub rounding: Option<&'static str>,
    /// The module switches modes with no help from us.
    pub is_strict: bool,
}

/// The module is read for this only once a rule asks.
pub(super) struct Modes<'a> {
    text: &'a str,
    roundings: &'a Roundings,
    all: Option<HashMap<&'a str, Mode>>,
    function: &'a str,
    current: Option<Mode>,
}

impl<'a> Modes<'a> {
    pub fn new(text: &'a str, roundings: &'a Roundings) -> Self {
        Self { text, roundings, all: None, function: "", current: None }
    }

    pub fn enter(&mut self, function: &'a str) {
        (self.function, self.current) = (function, None);
    }

    pub fn current(&mut self) -> Mode {
        *self.current.get_or_insert_with(|| {
            let all = self.all.get_or_insert_with(|| modes_in(self.text, self.roundings));
            all.get(self.function).copied().unwrap_or_default()
        })
    }
}

/// A function that does not care follows its callers, and then the module.
fn modes_in<'a>(text: &'a str, roundings: &Roundings) -> HashMap<&'a str, Mode> {
    if ![".ftz", ".rz", ".rm", ".rp"].iter().any(|modifier| text.contains(modifier)) {
        return HashMap::new();
    }
    // The pass itself reports a broken module.
    let survey = Survey::of_modes(text, |offset| roundings.at(offset).is_some()).unwrap_or_default();
    let (own, is_strict) = (survey.needs_with_callees(), survey.is_strict());
    let of_module = own.iter().fold(Needs::default(), |all, &needs| all | needs);
    let with_callers = spread(own.clone(), &survey.used());
    let mode = |place: usize| {
        let flushes = [own[place], with_callers[place], of_module].into_iter().find_map(Needs::flushes);
        let rounding = with_callers[place].rounding();
        Mode { flushes: flushes.unwrap_or(false), rounding, is_strict }
    };
    survey.places.iter().map(|(&name, &place)| (name, mode(place))).collect()
}
