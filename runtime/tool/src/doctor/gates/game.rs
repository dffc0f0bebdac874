//! The installation in a game, and what its logs say. Nothing is loaded.

use d4r_ptx::KernelList;

use crate::dist::{Dist, Sha256};
use crate::doctor::{Context, Part, Stop, Verdict};
use crate::install::optiscaler::Route;
use crate::install::{Game, Installation, Played};
use crate::scan::Scan;

/// How many of DLSS's layers are listed for native kernels.
fn listed_layers(context: &Context, installation: &Installation) -> Result<usize, Stop> {
    context.step("scanning DLSS");
    let scan = Scan::of(&installation.layout.dlss())?;
    let list = std::fs::read_to_string(installation.layout.native().join(KernelList::FILE_NAME)).unwrap_or_default();
    let list = KernelList::parse(&list)?;
    let listed = scan.layers().filter(|(_, entry, identity)| list.allows(&entry.name, *identity)).count();
    if listed < scan.layers().count() {
        context.warn(
            "not all of DLSS's layers are listed for native kernels, so it will be slow",
            "install again, with a known DLSS version",
        );
    }
    Ok(listed)
}

pub fn installed(context: &Context) -> Verdict {
    let game = Game::find(context.need(Part::Game)?)?;
    let installation = Installation::of(&game)?;
    if let Some(damage) = installation.damage() {
        return Err(Stop::fail(damage));
    }
    let (layout, is_provider) = (&installation.layout, installation.route == Route::Provider);
    let route = if is_provider { "provider" } else { "patched" };
    context.fact("route", route);
    context.fact("optiscaler", installation.optiscaler());
    context.headline("Route", route);
    game.warnings().iter().for_each(|warning| context.warn(warning, "see the player's guide"));
    let reading =
        d4r_settings::read(&std::fs::read(layout.ini()).unwrap_or_default(), layout, |name| Some(name.into()));
    reading.problems.iter().for_each(|problem| context.warn(problem, "mend that line"));
    let released = context.parts.get(Part::Dist).and_then(|root| Dist::open(root).ok()?.hash("bin/d4r_nvngx.dll"));
    if released.is_some_and(|hash| Sha256::of_file(&game.shim()).ok() != Some(hash)) {
        context.warn("the installed shim is not this dist's", "run `d4r install` on the game again");
    }
    if is_provider && installation.plugin().is_none() {
        let reason = "OptiScaler will not load d4r's plugin, so the first frames with DLSS may be faulty";
        context.warn(reason, "run `d4r install` on the game again");
    }
    let listed = listed_layers(context, &installation)?;
    match &installation.problems()?[..] {
        [] => Ok(format!(
            "OptiScaler, as {}, leads to the shim; {listed} layers are listed for native kernels; {}",
            installation.optiscaler().unwrap_or_default(),
            installation.played()
        )),
        problems => Err(Stop::fail(problems.join("; "))),
    }
}

pub fn played(context: &Context) -> Verdict {
    const REPORT: &str = "mend what the other gates find, and play again; if it persists, report it with the ZIP";
    const CHOOSE: &str = "choose DLSS in the game's settings, and d4r in OptiScaler's menu";
    let game = Game::find(context.need(Part::Game)?)?;
    let played = Installation::of(&game)?.played();
    context.headline("Played", &played);
    let run = match &played {
        Played::Never | Played::BeforeInstall | Played::Uncounted => {
            let remedy = "start the game and choose DLSS; if this stays, the game does not load OptiScaler, so install \
                          it under another name, from the menu of d4r.exe or with `--as NAME`";
            return Err(Stop::skip(&played).remedy(remedy));
        }
        Played::NotCalled => return Err(Stop::fail(format!("{played}, so any upscaling was another's")).remedy(CHOOSE)),
        Played::Called(run) => run,
    };
    context.fact("frames", run.tally.ran);
    context.fact("failed_frames", run.tally.failed);
    let why = run.failure.as_ref().map(|line| format!("; the log says: {line}")).unwrap_or_default();
    if run.tally.ran == 0 {
        let instead = if run.was_replaced { ", so OptiScaler took another upscaler" } else { "" };
        return Err(Stop::fail(format!("{played}{instead}{why}")).remedy(REPORT));
    }
    if run.was_replaced {
        let reason = format!("{played}, but then d4r refused a feature, so OptiScaler took another upscaler{why}");
        return Err(Stop::fail(reason).remedy(REPORT));
    }
    if run.tally.failed > run.tally.ran {
        return Err(Stop::fail(format!("most frames were not upscaled: {played}{why}")).remedy(REPORT));
    }
    if run.tally.failed > 0 {
        context.warn(
            format_args!("{} frames were not upscaled{why}", run.tally.failed),
            "if they are many, report it with the ZIP",
        );
    }
    if run.is_outdated {
        context.warn("OptiScaler has run since, without DLSS", CHOOSE);
    }
    Ok(played.to_string())
}
