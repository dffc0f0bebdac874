//! Where a team's cache lies: a folder, or a server that has GET and PUT. Names have no folders, so none need be made.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use reqwest::blocking::{Body, Client, Response};
use reqwest::{Method, StatusCode, Url};

use crate::system::disk::{self, At};
use crate::system::http;

/// The variable with a server's bearer token.
pub const TOKEN: &str = "D4R_FORGE_REMOTE_CACHE_TOKEN";

pub(super) enum Place {
    Folder(PathBuf),
    Server {
        url: Url,
        token: Option<String>,
        client: OnceLock<Client>,
    },
    /// What was given is neither.
    Nowhere(String),
}

/// An answer that asking again would not change.
#[derive(Debug, thiserror::Error)]
pub(super) struct Refusal(pub StatusCode);

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "HTTP {}", self.0)?;
        if matches!(self.0.as_u16(), 401 | 403) { write!(f, "; check {TOKEN}") } else { Ok(()) }
    }
}

impl Place {
    /// A URL, or a path from the current folder.
    pub fn named(text: &std::ffi::OsStr) -> Self {
        let Some(url) = text.to_str().filter(|text| text.contains("://")) else {
            return std::path::absolute(text).map_or_else(|error| Self::Nowhere(error.to_string()), Self::Folder);
        };
        let token = std::env::var(TOKEN).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        match Url::parse(url) {
            Ok(parsed) if http::is_http(url) => Self::Server { url: parsed, token, client: OnceLock::new() },
            Ok(parsed) => match parsed.to_file_path().ok().filter(|_| parsed.scheme() == "file") {
                Some(folder) => Self::Folder(folder),
                None => Self::Nowhere("only http, https and file URLs are supported".into()),
            },
            Err(error) => Self::Nowhere(error.to_string()),
        }
    }

    /// The object's bytes; `None` if there is none of this name.
    pub fn open(&self, name: &str) -> Result<Option<Box<dyn Read>>> {
        let Self::Folder(folder) = self else {
            let response = self.send(Method::GET, name, None)?;
            return match response.status() {
                StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
                _ => Ok(Some(Box::new(accepted(response)?))),
            };
        };
        folder.metadata().at("open", folder)?;
        let file = disk::if_present(File::open(folder.join(name))).at("read", &folder.join(name))?;
        Ok(file.map(|file| Box::new(file) as _))
    }

    /// Creates a folder that is not there yet.
    pub fn make(&self) -> Result<()> {
        if let Self::Folder(folder) = self { disk::make_folder(folder) } else { Ok(()) }
    }

    /// Stores an object of `size` bytes. In a folder it appears whole or not at all.
    pub fn store(&self, name: &str, mut bytes: impl Read + Send + 'static, size: u64) -> Result<()> {
        let Self::Folder(folder) = self else {
            return accepted(self.send(Method::PUT, name, Some(Body::sized(bytes, size)))?).map(drop);
        };
        // With the usual mode, as a temporary file's would keep the team out.
        let staged = tempfile::Builder::new().prefix(".part-").make_in(folder, |path| disk::create(path, false));
        let (mut file, path) = staged.at("write to", folder)?.into_parts();
        io::copy(&mut bytes, &mut file).at("write to", folder)?;
        drop(file);
        fs::rename(&path, folder.join(name)).at("write to", folder)
    }

    fn send(&self, method: Method, name: &str, body: Option<Body>) -> Result<Response> {
        let (mut url, token, client) = match self {
            Self::Server { url, token, client } => (url.clone(), token, client),
            Self::Nowhere(reason) => bail!("{reason}"),
            Self::Folder(_) => unreachable!("a folder takes no requests"),
        };
        let client = match client.get() {
            Some(client) => client,
            None => http::client(None).map(|new| client.get_or_init(|| new))?,
        };
        url.path_segments_mut().ok().context("this URL has no path")?.pop_if_empty().push(name);
        if token.is_some() {
            // These would be a second `Authorization`, which servers refuse.
            let _ = url.set_username("").and_then(|()| url.set_password(None));
        }
        let mut request = client.request(method, url);
        request = token.iter().fold(request, |request, token| request.bearer_auth(token));
        request = body.into_iter().fold(request, |request, body| request.body(body));
        Ok(http::send(request).map_err(reqwest::Error::without_url)?)
    }
}

fn accepted(response: Response) -> Result<Response> {
    match response.status() {
        status if status.is_success() => Ok(response),
        status if matches!(status.as_u16(), 408 | 429 | 500 | 502..=504) => bail!("HTTP {status}"),
        status => bail!(Refusal(status)),
    }
}

/// A URL is shown without its password and its query, which may be a signature.
impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Server { url, .. } => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
            Self::Nowhere(_) => write!(f, "${}", super::remote::VARIABLE),
        }
    }
}
