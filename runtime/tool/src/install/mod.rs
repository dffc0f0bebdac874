//! Puts d4r into a game's folder, and takes it out again. `docs/players/install.md` is the manual.
//!
//! | Module | Job |
//! |---|---|
//! | `game` | finds the folder of the real executable, and any anti-cheat |
//! | `contents`, `optiscaler` | what an installation holds |
//! | `journal` | the record of what is ours and what it replaced |
//! | `plan` | the steps from the folder as it is to the one that is wanted; it changes nothing |
//! | `apply` | carries them out, in an order that can be cut off anywhere |

mod apply;
mod contents;
mod game;
mod journal;
mod optiscaler;
mod plan;

pub use contents::Choices;
pub use game::Game;
pub(crate) use optiscaler::problems as optiscaler_problems;
pub use plan::Plan;

/// The DLLs of an installation that are missing or not as they were installed.
pub(crate) fn damaged_files(game: &Game) -> crate::Result<Vec<String>> {
    let store = journal::Store::of(&game.folder);
    let mut files = journal::Journal::parse(store.read()?.as_deref(), &store)?.files;
    files.retain(|path, entry| {
        let is_whole =
            crate::dist::Sha256::of_file(&game.folder.join(path)).is_ok_and(|hash| entry.ours.contains(&hash));
        path.to_lowercase().ends_with(".dll") && !is_whole
    });
    Ok(files.into_keys().collect())
}
