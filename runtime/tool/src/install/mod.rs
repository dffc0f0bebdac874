//! Puts d4r into a game's folder, and takes it out again. `docs/players/install.md` is the manual.
//!
//! | Module | Job |
//! |---|---|
//! | `optiscaler` | how to know an OptiScaler, its routes to the shim, and its settings |
//! | `footprint`, `journal` | the paths that can be ours; the record of those that are, and of what they replaced |
//! | `game` | the stores' games, and the folder of a game's real executable |
//! | `options`, `parts`, `hip` | what the user chose, and the file for each part: named, searched for or remembered |
//! | `cards` | the machine's cards, and so the kernels that it needs |
//! | `contents` | what an installation holds |
//! | `plan` | the steps from the folder as it is to the one that is wanted, in an order that can be cut off anywhere |
//! | `status`, `played` | what an installation is like now, and whether DLSS has run in it |

pub(crate) mod cards;
mod contents;
mod footprint;
mod game;
mod hip;
mod journal;
mod options;
pub(crate) mod optiscaler;
mod parts;
mod plan;
mod played;
mod status;

pub use game::Game;
pub(crate) use game::{Located, has_dlss, stores};
pub use options::{Choices, Search};
pub(crate) use parts::Lack;
pub use plan::Plan;
pub(crate) use played::Played;
pub(crate) use status::Installation;
