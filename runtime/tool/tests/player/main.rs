//! `d4r doctor`, `games`, `guide`, `install` and `uninstall`, on Linux and under Wine.

mod cards;
#[cfg(windows)]
mod direct3d;
mod doctor;
mod downloads;
mod executables;
mod game;
mod guards;
mod guide;
mod install;
mod machine;
mod optiscalers;
mod pc;
mod pe;
mod played;
mod stores;
mod upgrade;
