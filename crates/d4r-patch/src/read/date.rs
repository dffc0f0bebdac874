//! The dates of mail headers, `git log` and `diff -u`.

use jiff::fmt::strtime;
use jiff::tz::Offset;

use crate::Time;

/// The orders in which those write a date, once the weekday, the zone and commas are gone.
const FORMATS: [&str; 10] = [
    "%d %b %Y %T",
    "%b %d %T %Y",
    "%Y-%m-%d %T%.f",
    "%Y/%m/%d %T%.f",
    "%d %b %Y %R",
    "%b %d %Y %T",
    "%Y-%m-%d %R",
    "%Y-%m-%d",
    "%d %b %Y",
    "%b %d %Y",
];
const ZONES: [(&str, i8); 14] = [
    ("Z", 0),
    ("UT", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("CET", 1),
    ("CEST", 2),
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];
const DAY: i64 = 86_400;

/// Reads `Tue, 3 Mar 2020 10:00:00 +0100`, `Tue Mar 3 10:00:00 2020` or `2020-03-03 10:00:00.000 +0100`.
/// Without a zone the time counts as UTC.
pub(super) fn parse(text: &[u8]) -> Option<Time> {
    let text = str::from_utf8(text).ok().filter(|text| text.len() < 100)?.split('(').next()?.trim();
    if let Ok(pieces) = jiff::fmt::temporal::Pieces::parse(text) {
        let time = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        return at(time, pieces.to_numeric_offset().unwrap_or(Offset::UTC));
    }
    let words = text.split([' ', '\t', ',']).filter(|word| !word.is_empty() && strtime::parse("%a", word).is_err());
    let (zones, words): (Vec<&str>, Vec<&str>) = words.partition(|word| zone(word).is_some());
    let text = words.join(" ");
    let time = FORMATS.iter().find_map(|format| jiff::civil::DateTime::strptime(format, &text).ok())?;
    at(time, zones.last().and_then(|word| zone(word)).unwrap_or(Offset::UTC))
}

fn at(time: jiff::civil::DateTime, zone: Offset) -> Option<Time> {
    let seconds = zone.to_timestamp(time).ok().filter(|_| time.year() >= 1900)?.as_second();
    Some(Time { seconds, offset_minutes: zone.seconds() / 60 })
}

fn zone(word: &str) -> Option<Offset> {
    match ZONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
        Some((_, hours)) => Offset::from_hours(*hours).ok(),
        None => strtime::parse("%z", word.replace(':', "")).ok()?.offset(),
    }
}

/// Whether this is the time that `diff -N` gives a missing file. Old versions wrote it in local time without a zone.
pub(super) fn is_epoch(time: Time) -> bool {
    time.seconds == 0 || (time.offset_minutes == 0 && time.seconds.abs() < DAY && time.seconds % 900 == 0)
}
