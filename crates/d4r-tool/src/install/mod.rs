//! Puts d4r into a game's folder, and takes it out again. `docs/install.md` is the manual.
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
