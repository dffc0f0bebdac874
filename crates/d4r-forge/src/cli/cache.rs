//! The commands that look after the cache. They need no manifest.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use indicatif::HumanBytes;
use jiff::tz::Offset;
use jiff::{Span, Timestamp};

use super::terminal;
use crate::project::cache::{self, Info, Pruned};
use crate::system::report;
use crate::updates;

/// What `prune` takes for `--older-than` if it has no option.
const DEFAULT_AGE: &str = "30d";

/// Show what the cache holds, or remove what was used least recently
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge cache info
  d4r-forge cache prune --max-size 20G --older-than 8w")]
pub struct Cache {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Show the cache's folder, and the number and size of each kind of entry
    Info {
        /// How to print it
        #[arg(long, value_enum, default_value = "text")]
        format: Format,
    },
    /// Remove the least recently used entries, but none that a running forge uses or that holds your work
    Prune {
        /// Remove entries until the rest fit, such as 500MB or 20GiB; a bare K, M, G or T counts in 1024s
        #[arg(long, value_name = "SIZE", value_parser = size)]
        max_size: Option<u64>,
        /// Remove entries unused for this long, such as 12h, 30d or 6mo [default: 30d, without --max-size]
        #[arg(long, value_name = "AGE", value_parser = time_ago)]
        older_than: Option<SystemTime>,
        /// How to print what was done
        #[arg(long, value_enum, default_value = "text")]
        format: Format,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

fn size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let factor = match unit.trim().to_ascii_lowercase().as_bytes() {
        [] | b"b" => Some(1.0),
        [prefix, rest @ ..] => {
            let base = [(&b""[..], 1024f64), (b"ib", 1024.0), (b"b", 1000.0)].into_iter().find(|it| it.0 == rest);
            base.zip(b"kmgt".iter().position(|it| it == prefix)).map(|((_, base), power)| base.powi(power as i32 + 1))
        }
    };
    let bytes = number.parse::<f64>().ok().zip(factor).map(|(number, factor)| (number * factor) as u64);
    bytes.ok_or_else(|| "write a size such as 500MB or 20GiB".into())
}

fn time_ago(text: &str) -> Result<SystemTime, String> {
    let age = if text == "0" { Some(Span::new()) } else { text.parse().ok().filter(|age: &Span| !age.is_negative()) };
    let then = age.and_then(|age| Offset::UTC.to_datetime(Timestamp::now()).checked_sub(age).ok());
    then.and_then(|then| Offset::UTC.to_timestamp(then).ok())
        .map(|then| UNIX_EPOCH + Duration::from_nanos(then.as_nanosecond().try_into().unwrap_or(0)))
        .ok_or_else(|| "write an age such as 12h, 30d or 6mo".into())
}

impl Cache {
    pub fn run(self) -> Result<()> {
        let cache = cache::Cache::from_environment()?;
        match self.action {
            Action::Info { format: Format::Text } => report::result(table(&cache.info()?)),
            Action::Info { format: Format::Json } => terminal::json(&serde_json::to_string_pretty(&cache.info()?)?),
            Action::Prune { max_size, older_than, format } => {
                let since = older_than.or(time_ago(DEFAULT_AGE).ok().filter(|_| max_size.is_none()));
                let pruned = prune(&cache, max_size, since)?;
                let (freed, left) = (HumanBytes(pruned.freed), HumanBytes(pruned.left));
                match format {
                    Format::Text => {
                        report::result(format_args!("removed {} ({freed}); {left} left", entries(pruned.removed)))
                    }
                    Format::Json => terminal::json(&serde_json::to_string_pretty(&pruned)?),
                }
            }
        }
        Ok(())
    }
}

/// Prunes, and warns of what had to stay.
fn prune(cache: &cache::Cache, max_size: Option<u64>, since: Option<SystemTime>) -> Result<Pruned> {
    let pruned = cache.prune(max_size, since, updates::tree_with_work)?;
    if pruned.in_use > 0 {
        report::warn(format_args!("kept {} that a running forge uses", entries(pruned.in_use)));
    }
    for tree in &pruned.work {
        report::warn(format_args!(
            "kept your work in {tree}; `d4r-forge clean` in its project moves it to build/saved"
        ));
    }
    Ok(pruned)
}

/// `clean --cache`: removes all that `prune` may.
pub(super) fn empty(cache: &cache::Cache) -> Result<()> {
    let pruned = prune(cache, Some(0), None)?;
    if pruned.in_use == 0 && pruned.work.is_empty() {
        cache.clear()?;
        report::step("emptied", cache.root().display());
    }
    Ok(())
}

fn entries(count: usize) -> String {
    format!("{count} {}", if count == 1 { "entry" } else { "entries" })
}

fn table(info: &Info) -> String {
    let row = |name: &str, count: usize, bytes: u64, oldest: Option<u64>| {
        let day = oldest.and_then(|seconds| Timestamp::from_second(seconds as i64).ok());
        let day = day.map(|time| format!("  oldest use {}", time.strftime("%F"))).unwrap_or_default();
        format!("{name:9}  {:>12}  {:>11}{day}", entries(count), HumanBytes(bytes).to_string())
    };
    let mut lines = vec![format!("folder     {}", info.path)];
    lines.extend(info.remote.iter().map(|remote| format!("remote     {remote}")));
    lines.extend(info.shelves.iter().map(|shelf| row(shelf.name, shelf.entries, shelf.bytes, shelf.oldest_use)));
    lines.push(row("total", info.shelves.iter().map(|shelf| shelf.entries).sum(), info.bytes, None));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_in_both_kinds_of_unit() {
        for (text, bytes) in [("0", 0), ("7 B", 7), ("2k", 2048), ("1.5GiB", 3 << 29), ("500MB", 500_000_000)] {
            assert_eq!(size(text), Ok(bytes));
        }
        for text in ["", "G", "-1", "1x", "1.2.3", "1e9", "5 Gbit"] {
            assert!(size(text).is_err(), "{text}");
        }
    }
}
