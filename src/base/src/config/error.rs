//! Configuration errors. No message repeats a value that could be a secret.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use super::load::SETTINGS_FILE;
use super::setting::Layer;

const MAX_DIAGNOSTICS_SHOWN: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("permission denied reading {}: run this as the service's user, or with sudo", path.display())]
    Forbidden { path: PathBuf },
    #[error("there is no home directory to keep data in: set data_dir or AFTERIMAGE_DATA_DIR")]
    NoDataDir,
    #[error("{}", format_diagnostics(.0, Diagnostic::to_string))]
    Invalid(Vec<Diagnostic>),
}

impl ConfigError {
    /// Describes the error without line numbers in `file`, since the user never sees the draft.
    pub(super) fn describe_for_draft(&self, file: &Path) -> String {
        let Self::Invalid(diagnostics) = self else { return self.to_string() };
        format_diagnostics(diagnostics, |diagnostic| match &diagnostic.origin {
            ValueOrigin::File { path, .. } if **path == *file => diagnostic.message.clone(),
            _ => diagnostic.to_string(),
        })
    }
}

#[derive(Debug)]
pub struct Diagnostic {
    origin: ValueOrigin,
    message: String,
}

impl Diagnostic {
    pub(super) fn line_in(&self, file: &Path) -> Option<usize> {
        match &self.origin {
            ValueOrigin::File { path, line } if **path == *file => Some(*line),
            _ => None,
        }
    }
}

impl From<Diagnostic> for ConfigError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Invalid(vec![diagnostic])
    }
}

/// The place where a value was written.
#[derive(Debug, Clone)]
pub(super) enum ValueOrigin {
    File { path: Arc<Path>, line: usize },
    Variable(String),
}

impl ValueOrigin {
    pub fn diagnostic(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { origin: self.clone(), message: message.into() }
    }

    /// Returns the layer, and the variable's name if the value came from one.
    pub fn layer(&self) -> (Layer, Option<String>) {
        match self {
            Self::File { path, .. } if path.ends_with(SETTINGS_FILE) => (Layer::Settings, None),
            Self::File { .. } => (Layer::File, None),
            Self::Variable(name) => (Layer::Variable, Some(name.clone())),
        }
    }

    /// Returns the folder that relative paths start from. An empty path means the working directory.
    pub fn base_dir(&self) -> &Path {
        match self {
            Self::File { path, .. } => path.parent().unwrap_or(Path::new("")),
            Self::Variable(_) => Path::new(""),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            ValueOrigin::File { path, line } => {
                write!(f, "{}, line {line}: {}", path.display(), self.message)
            }
            ValueOrigin::Variable(name) => write!(f, "{name}: {}", self.message),
        }
    }
}

fn format_diagnostics(diagnostics: &[Diagnostic], describe: impl Fn(&Diagnostic) -> String) -> String {
    let mut lines: Vec<_> = diagnostics.iter().take(MAX_DIAGNOSTICS_SHOWN).map(describe).collect();
    if diagnostics.len() > MAX_DIAGNOSTICS_SHOWN {
        lines.push(format!("and {} more", diagnostics.len() - MAX_DIAGNOSTICS_SHOWN));
    }
    lines.join("\n")
}
