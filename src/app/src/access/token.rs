//! Loads the owner's token from the configuration, or generates one at the first start and stores it.

use std::io;
use std::path::{Path, PathBuf};

use base::config::{Config, Secret, SettingsError};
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

/// A token with fewer rights than the owner's. It exists only as a setting.
#[derive(Clone, Copy)]
pub enum ScopedToken {
    ReadOnly,
    Companion,
}

impl ScopedToken {
    const ALL: [Self; 2] = [Self::ReadOnly, Self::Companion];

    pub(super) fn key(self) -> &'static str {
        match self {
            Self::ReadOnly => "http.read_only_token",
            Self::Companion => "companion.token",
        }
    }

    pub fn in_config(self, config: &Config) -> Option<&Secret> {
        match self {
            Self::ReadOnly => config.http.read_only_token.as_ref(),
            Self::Companion => config.companion.token.as_ref(),
        }
    }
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

pub(super) fn generate() -> Secret {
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
pub fn check_distinct(config: &Config) -> Result<(), SettingsError> {
    let Ok(owner) = load(config) else { return Ok(()) };
    let is_shared = |it: &ScopedToken| it.in_config(config).is_some_and(|it| it.expose() == owner.expose());
    match ScopedToken::ALL.into_iter().find(is_shared).map(ScopedToken::key) {
        Some(key) => Err(SettingsError::Invalid(format!("`{key}` must differ from the owner's token"))),
        None => Ok(()),
    }
}
