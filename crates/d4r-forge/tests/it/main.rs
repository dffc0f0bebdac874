//! Tests of the `d4r-forge` command, on local repositories and a loopback server.
//!
//! The fixtures use `sh` and Unix permissions, so these run on Unix; `scripts/test-forge-wine` tests the Windows build.
#![cfg(unix)]

mod adoption;
mod archives;
mod audit;
mod build;
mod bump;
mod checks;
mod crates;
mod cuts;
mod dist;
mod documents;
mod export;
mod fixture;
mod git_sources;
mod guides;
mod habits;
mod init;
mod keys;
mod layers;
mod leftovers;
mod manifest;
mod model;
mod nginx;
mod ordinary;
mod own_rules;
mod prepare;
mod product;
mod proof;
mod recovery;
mod releases;
mod repair;
mod reproduce;
mod rewritten;
mod scanners;
mod server;
mod shorthand;
mod stops;
mod take_over;
mod team;
mod undo;
mod updates;
mod upkeep;
mod work;
