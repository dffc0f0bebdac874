//! What needs no D3D12: the worker in real time, a feature's health, and the reading of a game's parameters.
#![cfg(not(windows))]

mod health;
mod request;
mod worker;
