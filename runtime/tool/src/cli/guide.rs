//! `d4r guide`, which is also what a double click in Explorer starts: asks its way through the other commands' steps.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{games, install};
use crate::dist::Dist;
use crate::files::{in_any_case, path_in};
use crate::install::{Choices, Game, Lack, Located, Plan, Search, optiscaler};
use crate::supplies::Supplies;
use crate::{Error, Result, doctor};

#[derive(Args)]
pub struct Arguments {
    /// The game, so that it is not asked for
    pub game: Option<PathBuf>,
    /// The unpacked dist [default: the one that this program lies in]
    #[arg(long, value_name = "DIR")]
    pub dist: Option<PathBuf>,
}

#[derive(Clone, Copy)]
enum Action {
    Check,
    Install,
    InstallDownloads,
    Rename,
    Remove,
}

/// What can be done in a game that has d4r. The player's guide quotes these words.
const ACTIONS: [(&str, Action); 5] = [
    ("Check d4r, and whether DLSS ran", Action::Check),
    ("Update or repair d4r", Action::Install),
    ("Update d4r from new downloads", Action::InstallDownloads),
    ("Load OptiScaler under another name", Action::Rename),
    ("Remove d4r", Action::Remove),
];

struct Guide<'a> {
    input: &'a mut dyn BufRead,
    out: &'a mut dyn Write,
    dist: Dist,
}

pub fn run(arguments: Arguments, input: &mut dyn BufRead, out: &mut dyn Write) -> Result<ExitCode> {
    writeln!(out, "d4r runs NVIDIA's DLSS on AMD cards. Do not use it in a game with anti-cheat.")?;
    let mut guide = Guide { input, out, dist: Dist::find(arguments.dist.as_deref())? };
    let game = guide.choose_game(arguments.game)?;
    writeln!(guide.out, "\nThe game is in {}", game.folder.display())?;
    let action = match game.has_d4r() {
        true => ACTIONS[guide.choose("d4r is installed there. What now?", &ACTIONS.map(|(words, _)| words))?].1,
        false => Action::Install,
    };
    let mut search = Search::default().with_memory().with_cards();
    match action {
        Action::Check => return guide.check(&game),
        Action::Remove => return guide.carry_out(&Plan::uninstall(&game)?, "Remove d4r?").map(|_| ExitCode::SUCCESS),
        Action::Install => search.name = guide.ask_about_other_mod(&game)?,
        Action::InstallDownloads => search.from.push(guide.ask_for_downloads()?),
        Action::Rename => {
            let names = game.free_names();
            search.name = Some(names[guide.choose("Which name?", &names)?].into());
        }
    }
    guide.install(&game, search)
}

impl Guide<'_> {
    /// An answer, without the quotes that Explorer puts around a path that is dragged in.
    fn ask(&mut self, question: &str) -> Result<String> {
        write!(self.out, "{question} ").and_then(|()| self.out.flush())?;
        let mut answer = Vec::new();
        match self.input.read_until(b'\n', &mut answer) {
            Ok(1..) => Ok(String::from_utf8_lossy(&answer).trim().trim_matches('"').into()),
            _ => Err(Error::Usage("the question got no answer, so nothing more was done".into())),
        }
    }

    fn agrees(&mut self, question: &str) -> Result<bool> {
        loop {
            match &*self.ask(&format!("{question} [Y/n]"))?.to_lowercase() {
                "" | "y" | "yes" => return Ok(true),
                "n" | "no" => return Ok(false),
                _ => {}
            }
        }
    }

    fn list(&mut self, lines: &[impl AsRef<str>]) -> io::Result<()> {
        (1..).zip(lines).try_for_each(|(number, line)| writeln!(self.out, "{number:3}. {}", line.as_ref()))
    }

    fn choose(&mut self, question: &str, choices: &[impl AsRef<str>]) -> Result<usize> {
        writeln!(self.out, "{question}")?;
        self.list(choices)?;
        loop {
            if let Some(index) = index_in(&self.ask("Type a number:")?, choices.len()) {
                return Ok(index);
            }
        }
    }

    fn choose_game(&mut self, given: Option<PathBuf>) -> Result<Game> {
        if let Some(given) = given {
            return self.settle(Game::locate(&given)?);
        }
        writeln!(self.out, "\nLooking for Steam, Epic and GOG games with DLSS...")?;
        let rows = games::list(Some(&self.dist));
        self.list(&Vec::from_iter(rows.iter().map(|row| row.line(games::name_width(&rows)))))?;
        let question = match rows.len() {
            0 => "None was found. Drag the game's folder here, and press Enter:",
            _ => "Type a game's number, or drag another game's folder here, and press Enter:",
        };
        loop {
            let answer = self.ask(question)?;
            let path =
                index_in(&answer, rows.len()).map_or(PathBuf::from(&answer), |index| rows[index].title.folder.clone());
            match Game::locate(&path) {
                Ok(located) => return self.settle(located),
                Err(_) if answer.is_empty() => {}
                Err(error) => writeln!(self.out, "{error}")?,
            }
        }
    }

    fn settle(&mut self, located: Located) -> Result<Game> {
        match located {
            Located::Game(game) => Ok(*game),
            Located::Unclear(programs) => {
                let lines = Vec::from_iter(programs.iter().map(|program| program.describe()));
                Game::find(&programs[self.choose("Which of these is the game itself?", &lines)?].path)
            }
        }
    }

    fn ask_for_downloads(&mut self) -> Result<PathBuf> {
        let home = path_in(if cfg!(windows) { "USERPROFILE" } else { "HOME" });
        let usual = home.and_then(|home| in_any_case(&home, "Downloads"));
        let default =
            usual.as_ref().map(|folder| format!(", or only Enter for {}", folder.display())).unwrap_or_default();
        loop {
            let answer = self.ask(&format!("Drag the folder with the downloads here, and press Enter{default}:"))?;
            match if answer.is_empty() { usual.clone() } else { Some(answer.into()) } {
                Some(folder) if folder.exists() => return Ok(folder),
                Some(folder) => writeln!(self.out, "{} does not exist.", folder.display())?,
                None => {}
            }
        }
    }

    /// Another name for OptiScaler, if a mod has the usual one and the player wants to keep it.
    fn ask_about_other_mod(&mut self, game: &Game) -> Result<Option<String>> {
        let usual = optiscaler::NAMES[0];
        let has_optiscaler = optiscaler::copies_in(&game.folder).iter().any(optiscaler::is_loaded);
        if has_optiscaler || in_any_case(&game.folder, usual).is_none() {
            return Ok(None);
        }
        let names = game.free_names();
        let lines = names.iter().map(|name| format!("Keep that mod, and load OptiScaler as {name}"));
        let lines: Vec<_> =
            lines.chain([format!("Set that mod aside until d4r is removed, and use {usual}")]).collect();
        let index =
            self.choose(&format!("Another mod is there as {usual}, which is OptiScaler's usual name."), &lines)?;
        Ok(names.get(index).map(|name| name.to_string()))
    }

    fn install(&mut self, game: &Game, mut search: Search) -> Result<ExitCode> {
        let supplies = Supplies { dist: Some(self.dist.root().into()), ..Supplies::default() };
        let choices = Choices { supplies, ..Choices::default() };
        let plan = loop {
            match Plan::try_install(game, &choices, &search) {
                Ok(plan) => break plan,
                Err(Lack::Other(error)) => return Err(error),
                Err(Lack::Parts(missing)) => {
                    writeln!(self.out, "\nd4r also needs these, which it does not download:{missing}")?
                }
            }
            // A folder that is given again is searched again, since the player may have added to it.
            let folder = self.ask_for_downloads()?;
            search.from.extend(Some(folder).filter(|folder| !search.from.contains(folder)));
            writeln!(self.out, "Searching...")?;
        };
        if self.carry_out(&plan, "Install?")? {
            writeln!(
                self.out,
                "Start the game, and choose DLSS in its settings. Afterwards, this program tells whether DLSS ran."
            )?;
            if self.agrees("Test this PC first? That can take some minutes.")? {
                return self.check(game);
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn carry_out(&mut self, plan: &Plan, question: &str) -> Result<bool> {
        writeln!(self.out).and_then(|()| install::show(plan, self.out))?;
        let agrees = self.agrees(question)?;
        if agrees {
            install::carry_out(plan, self.out)?;
        }
        writeln!(self.out, "{}", if agrees { "Done." } else { "Nothing was changed." })?;
        Ok(agrees)
    }

    fn check(&mut self, game: &Game) -> Result<ExitCode> {
        doctor::run(doctor::Arguments::for_game(&game.folder, self.dist.root()), self.out)
    }
}

fn index_in(answer: &str, count: usize) -> Option<usize> {
    answer.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < count)
}
