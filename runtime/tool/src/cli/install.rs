//! `d4r install` and `d4r uninstall`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use crate::Result;
use crate::install::{Choices, Game, Plan};

#[derive(Args)]
pub struct Uninstall {
    /// The game's folder, or its executable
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
    choices: Choices,
}

pub fn install(Install { target, choices }: &Install, out: &mut dyn Write) -> Result<ExitCode> {
    let game = Game::find(&target.game)?;
    let done = format!("Installed in {0}\nNext: d4r doctor --game \"{0}\"", game.folder.display());
    carry_out(Plan::install(&game, choices)?, target, &done, out)
}

pub fn uninstall(target: &Uninstall, out: &mut dyn Write) -> Result<ExitCode> {
    let game = Game::find(&target.game)?;
    carry_out(Plan::uninstall(&game)?, target, &format!("Uninstalled from {}", game.folder.display()), out)
}

fn carry_out(plan: Plan, target: &Uninstall, done: &str, out: &mut dyn Write) -> Result<ExitCode> {
    write!(out, "{plan}")?;
    plan.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    if target.dry_run {
        writeln!(out, "Nothing was changed, because of --dry-run.")?;
    } else {
        plan.apply(&mut || ())?;
        writeln!(out, "{done}")?;
    }
    Ok(ExitCode::SUCCESS)
}
