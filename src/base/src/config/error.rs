//! What can be wrong with a configuration. No message repeats a value that could be a secret.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use super::load::SETTINGS_FILE;
use super::setting::Layer;

const MISTAKES_SHOWN: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("permission denied reading {}: run this as the service's user, or with sudo", path.display())]
    Forbidden { path: PathBuf },
    #[error("there is no home directory to keep data in: set data_dir or AFTERIMAGE_DATA_DIR")]
    NoDataDir,
    #[error("{}", list(.0, Mistake::to_string))]
    Invalid(Vec<Mistake>),
}

impl ConfigError {
    /// For a draft of `file`, whose line numbers would mean nothing to anyone.
    pub(super) fn of_draft(&self, file: &Path) -> String {
        let Self::Invalid(mistakes) = self else { return self.to_string() };
        list(mistakes, |mistake| match &mistake.origin {
            Origin::File { path, .. } if **path == *file => mistake.message.clone(),
            _ => mistake.to_string(),
        })
    }
}

#[derive(Debug)]
pub struct Mistake {
    origin: Origin,
    message: String,
}

impl Mistake {
    pub(super) fn line_in(&self, file: &Path) -> Option<usize> {
        match &self.origin {
            Origin::File { path, line } if **path == *file => Some(*line),
            _ => None,
        }
    }
}

impl From<Mistake> for ConfigError {
    fn from(mistake: Mistake) -> Self {
        Self::Invalid(vec![mistake])
    }
}

/// Where a value was written.
#[derive(Debug, Clone)]
pub(super) enum Origin {
    File { path: Arc<Path>, line: usize },
    Variable(String),
}

impl Origin {
    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake { origin: self.clone(), message: message.into() }
    }

    /// With the variable's name, if it is one.
    pub fn layer(&self) -> (Layer, Option<String>) {
        match self {
            Self::File { path, .. } if path.ends_with(SETTINGS_FILE) => (Layer::Settings, None),
            Self::File { .. } => (Layer::File, None),
            Self::Variable(name) => (Layer::Variable, Some(name.clone())),
        }
    }

    /// What a relative path written here is relative to. Empty means the working directory.
    pub fn folder(&self) -> &Path {
        match self {
            Self::File { path, .. } => path.parent().unwrap_or(Path::new("")),
            Self::Variable(_) => Path::new(""),
        }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Origin::File { path, line } => write!(f, "{}, line {line}: {}", path.display(), self.message),
            Origin::Variable(name) => write!(f, "{name}: {}", self.message),
        }
    }
}

fn list(mistakes: &[Mistake], describe: impl Fn(&Mistake) -> String) -> String {
    let mut lines: Vec<_> = mistakes.iter().take(MISTAKES_SHOWN).map(describe).collect();
    if mistakes.len() > MISTAKES_SHOWN {
        lines.push(format!("and {} more", mistakes.len() - MISTAKES_SHOWN));
    }
    lines.join("\n")
}
