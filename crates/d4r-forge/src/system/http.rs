//! The HTTP client, and the settings that say how patient the forge is with a server.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{AUTHORIZATION, LOCATION};
use reqwest::redirect::Policy;

use crate::system::error::usage;

const MOST_REDIRECTS: usize = 10;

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
/// Only [`send`] follows redirects.
pub fn client(timeout: Option<Duration>) -> Result<Client> {
    // An error means that an earlier client has installed it.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs no CMake or NASM on Windows")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().user_agent(concat!("d4r-forge/", env!("CARGO_PKG_VERSION")));
    builder.timeout(timeout).redirect(Policy::none()).build().context("cannot set up HTTP")
}

/// Sends a request, and follows redirects unless it has a stream to upload. Credentials end at the first other server.
///
/// reqwest's own way sends them again once that server redirects to itself, and tells it the query as the `Referer`.
pub fn send(request: RequestBuilder) -> reqwest::Result<Response> {
    let (client, request) = request.build_split();
    let mut request = request?;
    for _ in 0..MOST_REDIRECTS {
        let Some(copy) = request.try_clone() else { break };
        let response = client.execute(copy)?;
        let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
        let next = location.and_then(|location| request.url().join(str::from_utf8(location.as_bytes()).ok()?).ok());
        let Some(next) = next else { return Ok(response) };
        if next.origin() != request.url().origin() {
            request.headers_mut().remove(AUTHORIZATION);
        }
        *request.url_mut() = next;
    }
    client.execute(request)
}
