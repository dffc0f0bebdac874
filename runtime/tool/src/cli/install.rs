//! `d4r install` and `d4r uninstall`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use crate::Result;
use crate::install::{Choices, Game, Plan, Search};

#[derive(Args)]
pub struct Uninstall {
    /// The game's folder, its executable, or its name as `d4r games` lists it
    game: PathBuf,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
pub struct Install {
    #[command(flatten)]
    target: Uninstall,
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    choices: Choices,
}

pub fn install(Install { target, search, choices }: Install, out: &mut dyn Write) -> Result<ExitCode> {
    let game = Game::find(&target.game)?;
    let done = format!("Installed in {0}\nNext: d4r doctor --game \"{0}\"", game.folder.display());
    run(&Plan::install_with(&game, &choices, &search.with_memory().with_cards())?, &target, &done, out)
}

pub fn uninstall(target: &Uninstall, out: &mut dyn Write) -> Result<ExitCode> {
    let game = Game::find(&target.game)?;
    run(&Plan::uninstall(&game)?, target, &format!("Uninstalled from {}", game.folder.display()), out)
}

fn run(plan: &Plan, target: &Uninstall, done: &str, out: &mut dyn Write) -> Result<ExitCode> {
    show(plan, out)?;
    if target.dry_run {
        writeln!(out, "Nothing was changed, because of --dry-run.")?;
    } else {
        carry_out(plan, out)?;
        writeln!(out, "{done}")?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn show(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{plan}")?;
    plan.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    Ok(())
}

pub fn carry_out(plan: &Plan, out: &mut dyn Write) -> Result<()> {
    plan.apply(&mut || ())?;
    match plan.remember() {
        Ok(Some(folder)) => writeln!(out, "The parts are remembered in {}, for the next game.", folder.display())?,
        Ok(None) => {}
        Err(error) => eprintln!("warning: the parts are not remembered, so keep the downloads: {error}"),
    }
    Ok(())
}
