//! The floating-point mode that the rewrites in a function follow: that of the function's own code.

use foldhash::HashMap;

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

/// Each function's mode. One that does not care follows its callers, and then the module.
pub(super) fn modes_in<'a>(survey: &Survey<'a>) -> HashMap<&'a str, Mode> {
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
