//! The HTTP client, and the settings that say how patient the forge is with a server.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::blocking::Client;

use crate::system::error::usage;

/// Whether `url` is an `http` or `https` one.
pub fn is_http(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&scheme.to_lowercase().as_str()))
}

/// How long a server may stay silent.
pub fn timeout() -> Result<Duration> {
    Ok(Duration::from_secs(setting("D4R_FORGE_TIMEOUT", 20)?.max(1)))
}

/// How often to try again after a failure that may pass.
pub fn retries() -> Result<u64> {
    setting("D4R_FORGE_RETRIES", 3)
}

fn setting(name: &str, default: u64) -> Result<u64> {
    std::env::var(name).map_or(Ok(default), |value| {
        value.parse().ok().with_context(|| usage(format!("{name} must be a whole number, not `{value}`")))
    })
}

/// A client whose time-out is for sending a request, and then for each read, not for the whole transfer.
pub fn client(timeout: Option<Duration>) -> Result<Client> {
    // An error means that an earlier client has installed it.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs no CMake or NASM on Windows")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().user_agent(concat!("d4r-forge/", env!("CARGO_PKG_VERSION")));
    builder.timeout(timeout).build().context("cannot set up HTTP")
}
