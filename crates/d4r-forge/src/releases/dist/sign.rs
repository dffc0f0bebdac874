//! Signatures in minisign's format, made with its keys.

use std::fs::{self, File};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use base64::Engine;
use minisign::{PublicKey, SecretKey, SignatureBox};

use crate::system::disk::{self, At};
use crate::system::error::{fail, usage};

const PASSWORD: &str = "D4R_FORGE_KEY_PASSWORD";

/// Where a file's signature lies.
pub fn signature_path(file: &Path) -> PathBuf {
    disk::with_suffix(file, ".minisig")
}

/// Reads a secret key, and unlocks it if it has a password.
pub fn read_secret_key(path: &Path) -> Result<SecretKey> {
    let text = fs::read_to_string(path).with_context(|| usage(format!("cannot read the key {}", path.display())))?;
    // minisign leaves the checksum of a key without a password at zero, which the library's own reader refuses.
    let bytes = text.lines().nth(1).and_then(|line| base64::engine::general_purpose::STANDARD.decode(line.trim()).ok());
    let key = bytes.and_then(|bytes| SecretKey::from_bytes(&bytes).ok()).with_context(|| {
        usage(format!("{} is not a minisign secret key", path.display())).hint("`minisign -G` makes one")
    })?;
    if !key.is_encrypted() {
        return Ok(key);
    }
    let password = std::env::var(PASSWORD).ok();
    if password.is_none() && !std::io::stdin().is_terminal() {
        bail!(usage(format!("{} needs a password", path.display())).hint(format!("set {PASSWORD}")));
    }
    SecretKey::from_box(text.into(), password).with_context(|| format!("cannot unlock {}", path.display()))
}

/// Writes the signature of `file` beside it.
pub(super) fn sign(file: &Path, key: &SecretKey) -> Result<()> {
    let comment = format!("file:{}\thashed", super::file_name(file));
    let signature = minisign::sign(None, key, File::open(file).at("read", file)?, Some(&comment), None);
    disk::write(&signature_path(file), signature.with_context(|| format!("cannot sign {}", file.display()))?.to_bytes())
}

/// Fails unless the signature beside `file` was made with `key`, which is a public key or the path of one.
pub fn check(file: &Path, key: &str) -> Result<()> {
    if file.is_dir() {
        bail!(usage("a folder has no signature").hint("give `--key` with the archive that it came from"));
    }
    let public = if Path::new(key).exists() { PublicKey::from_file(key) } else { PublicKey::from_base64(key) };
    let public =
        public.ok().with_context(|| usage(format!("`{key}` is not a minisign public key or a file of one")))?;
    let (content, path) = (File::open(file).at("read", file)?, signature_path(file));
    let signature = fs::read_to_string(&path).at("read the signature", &path)?;
    SignatureBox::from_string(&signature)
        .and_then(|signature| minisign::verify(&public, &signature, content, true, false, false))
        .with_context(|| fail(format!("{} is not signed by this key", file.display())).hint("do not use this file"))
}
