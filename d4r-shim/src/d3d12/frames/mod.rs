//! A frame's way through the game's queue.
//!
//! ```text
//! queue:   prefix | input copies, signal |      wait      | output copy | suffix, later lists | signal
//! engine:                                | DLSS, signal |
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | `session` | what lives from `Init` to `Shutdown` |
//! | `evaluation` | the snapshot that `EvaluateFeature` takes |
//! | `feature`, `receiver` | queuing a feature's frames and waiting for them; the front's end of one in the engine |
//! | `ticket`, `buffers` | a frame's fences and lists; the shared buffers |

mod buffers;
mod evaluation;
mod feature;
mod receiver;
mod session;
mod ticket;

pub use evaluation::Evaluation;
pub use session::{Session, hook_early, tidy_up};
