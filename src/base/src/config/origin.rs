//! Where a value was written, and a complaint about it that points there.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use protocol::word_enum;
use utoipa::ToSchema;

pub const SETTINGS_FILE: &str = "settings.toml";

word_enum! {
    #[derive(ToSchema)]
    pub enum SettingOrigin { Default, File, Settings, Variable, Flag }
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
    pub fn layer(&self) -> (SettingOrigin, Option<String>) {
        match self {
            Self::File { path, .. } if path.ends_with(SETTINGS_FILE) => (SettingOrigin::Settings, None),
            Self::File { .. } => (SettingOrigin::File, None),
            Self::Variable(name) => (SettingOrigin::Variable, Some(name.clone())),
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

#[derive(Debug)]
pub struct Diagnostic {
    origin: ValueOrigin,
    pub(super) message: String,
}

impl Diagnostic {
    pub(super) fn line_in(&self, file: &Path) -> Option<usize> {
        match &self.origin {
            ValueOrigin::File { path, line } if **path == *file => Some(*line),
            _ => None,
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
