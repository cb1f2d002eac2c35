//! Loads the owner's token from the configuration, or generates one at the first start and stores it.

use std::io;
use std::path::{Path, PathBuf};

use base::config::{Config, Secret};
use base::disk;
use base::text::{UTF_8, decode};

const TOKEN_FILE: &str = "token";
/// This file exists from when a token is generated until its first use.
pub(super) const UNCLAIMED_FILE: &str = "unclaimed";

#[derive(Debug, thiserror::Error)]
#[error("the token in {} cannot be used: {cause}", .file.display())]
pub struct TokenError {
    file: PathBuf,
    cause: io::Error,
}

pub(super) fn load_or_create(config: &Config) -> Result<Secret, TokenError> {
    match load(config) {
        Err(TokenError { file, cause }) if cause.kind() == io::ErrorKind::NotFound => {
            // In this order, no power cut leaves a token that nobody can learn.
            let marked = disk::write_private(&config.data_dir.join(UNCLAIMED_FILE), b"");
            marked.map_err(|cause| TokenError { file: file.clone(), cause })?;
            let token = generate();
            save(config, &token)?;
            tracing::info!("made a token for the API, and kept it in {}", file.display());
            Ok(token)
        }
        existing => existing,
    }
}

pub fn load(config: &Config) -> Result<Secret, TokenError> {
    let file = config.data_dir.join(TOKEN_FILE);
    config.http.token.clone().map_or_else(|| read(&file).map_err(|cause| TokenError { file, cause }), Ok)
}

pub(super) fn save(config: &Config, token: &Secret) -> Result<(), TokenError> {
    let file = config.data_dir.join(TOKEN_FILE);
    let written = disk::write_private(&file, format!("{}\n", token.expose()).as_bytes());
    written.map(drop).map_err(|cause| TokenError { file, cause })
}

pub fn generate() -> Secret {
    Secret::new(hex::encode(random_bytes::<24>()))
}

pub(super) fn random_bytes<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("Linux waits for entropy rather than fail");
    bytes
}

fn read(file: &Path) -> io::Result<Secret> {
    let bytes = std::fs::read(file)?;
    let text = decode(&bytes, Some(UTF_8));
    let token = text.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(io::Error::other("it must be one word of ASCII; delete the file to have a new one made"));
    }
    Ok(Secret::new(token))
}

/// Fails if a token with fewer rights is the same as the owner's.
pub fn check_distinct(config: &Config) -> Result<(), String> {
    let owner_token = load(config).ok();
    let owner_token = owner_token.as_ref().map(Secret::expose);
    for (key, other) in
        [("http.read_only_token", &config.http.read_only_token), ("companion.token", &config.companion.token)]
    {
        if other.as_ref().is_some_and(|other| Some(other.expose()) == owner_token) {
            return Err(format!("`{key}` must differ from the owner's token"));
        }
    }
    Ok(())
}
