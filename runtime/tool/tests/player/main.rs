//! `d4r doctor`, `d4r install` and `d4r uninstall`, on Linux and under Wine.

#[cfg(windows)]
mod direct3d;
mod doctor;
mod game;
mod install;
mod machine;
