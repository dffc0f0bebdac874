//! `d4r games`: the stores' games that have DLSS, and the state of d4r in each.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde_json::{Value, json};

use super::options::{Format, write_json};
use crate::Result;
use crate::dist::{Dist, Sha256};
use crate::install::stores::{Catalogue, Title};
use crate::install::{Game, Installation, Located, Played, has_dlss};

#[derive(Args)]
pub struct Arguments {
    /// The dist that installations are compared with [default: the one that this program lies in]
    #[arg(long, value_name = "DIR")]
    dist: Option<PathBuf>,
    /// How to print the results
    #[arg(long, default_value = "text")]
    format: Format,
}

/// A game with DLSS.
pub struct Row {
    pub title: Title,
    /// One of the words in `docs/players/install.md`.
    state: &'static str,
    detail: Option<String>,
    frames: Option<u64>,
}

impl Row {
    fn of(title: Title, dist: Option<&Dist>) -> Self {
        let row = |state, detail| Self { title: title.clone(), state, detail, frames: None };
        let game = match Game::locate(&title.folder) {
            Ok(Located::Game(game)) => game,
            Ok(Located::Unclear(_)) => return row("unclear", Some("several programs may be the game".into())),
            Err(error) => return row("unclear", Some(error.to_string())),
        };
        if !game.has_d4r() {
            return game
                .check()
                .map_or_else(|error| row("unsuitable", Some(error.to_string())), |()| row("not installed", None));
        }
        let checked = Installation::of(&game).and_then(|installation| {
            Ok((installation.damage().or(installation.problems()?.into_iter().next()), installation.played()))
        });
        let released = dist.and_then(|dist| dist.hash("bin/d4r_nvngx.dll"));
        match checked {
            Err(error) => row("broken", Some(error.to_string())),
            Ok((Some(fault), _)) => row("broken", Some(fault)),
            Ok((None, played)) => {
                let is_other = released.is_some_and(|hash| Sha256::of_file(&game.shim()).ok() != Some(hash));
                let frames = if let Played::Called(run) = &played { Some(run.tally.ran) } else { None };
                Self {
                    frames,
                    ..row(if is_other { "installed, from another dist" } else { "installed" }, Some(played.to_string()))
                }
            }
        }
    }

    /// The name, the store and the state, with the name filling `width` columns.
    pub fn line(&self, width: usize) -> String {
        let detail = self.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        format!("{:width$}  {:5}  {}{detail}", self.title.name, self.title.store, self.state)
    }

    fn to_json(&self) -> Value {
        let Title { name, store, folder } = &self.title;
        json!({
            "name": name, "store": store, "folder": folder.to_string_lossy(), "state": self.state, "detail": self.detail,
            "frames": self.frames,
        })
    }
}

/// Looks into every game of the stores', and warns of records that cannot be read.
pub fn list(dist: Option<&Dist>) -> Vec<Row> {
    let Catalogue { titles, problems } = Catalogue::read();
    problems.iter().for_each(|problem| eprintln!("warning: {problem}"));
    titles.into_iter().filter(|title| has_dlss(&title.folder)).map(|title| Row::of(title, dist)).collect()
}

pub fn name_width(rows: &[Row]) -> usize {
    rows.iter().map(|row| row.title.name.chars().count()).max().unwrap_or(0)
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    let dist = arguments.dist.as_deref().map(Dist::open).transpose()?.or_else(|| Dist::find(None).ok());
    let rows = list(dist.as_ref());
    match arguments.format {
        Format::Json => {
            write_json(out, &json!({"format": 1, "games": Value::from_iter(rows.iter().map(Row::to_json))}))?
        }
        Format::Text if rows.is_empty() => {
            writeln!(out, "No Steam, Epic or GOG game with DLSS was found. `d4r install` also takes a game's folder.")?;
        }
        Format::Text => {
            let width = name_width(&rows);
            rows.iter().try_for_each(|row| writeln!(out, "{}", row.line(width)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
