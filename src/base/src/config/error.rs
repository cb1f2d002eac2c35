//! Configuration errors. No message repeats a value that could be a secret.

use std::io;
use std::path::{Path, PathBuf};

use super::origin::Diagnostic;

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
        format_diagnostics(diagnostics, |diagnostic| match diagnostic.line_in(file) {
            Some(_) => diagnostic.message.clone(),
            None => diagnostic.to_string(),
        })
    }
}

impl From<Diagnostic> for ConfigError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Invalid(vec![diagnostic])
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{0}")]
    Invalid(String),
    #[error("`{key}` is set by {by}, which overrides the settings; change it there")]
    Overridden { key: String, by: String },
    /// The configuration fails to load even without the change.
    #[error(transparent)]
    Unusable(ConfigError),
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
}

/// Each message says why a value is refused, and continues a sentence that starts with the key.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ValueError {
    #[error("{0}")]
    Invalid(&'static str),
    #[error("must be a whole number from {min} to {max}")]
    OutOfRange { min: i64, max: i64 },
    #[error("must be a number from {min} to {max}")]
    NoDecimalInRange { min: i32, max: i32 },
    #[error("must be one of {}{hint}", choices.join(", "))]
    UnknownChoice { choices: Vec<String>, hint: String },
    #[error("must be auto, none, /dev/videoN, file:PATH, x11:DISPLAY or vnc:HOST:PORT{hint}")]
    UnknownSource { hint: String },
    #[error(
        "must be an XKB layout, such as de or us(dvorak), and XKB has no layout `{0}`; `localectl list-x11-keymap-layouts` lists them"
    )]
    UnknownLayout(String),
    #[error(
        "must be an XKB layout, and `{layout}` has no variant `{variant}`; `localectl list-x11-keymap-variants {layout}` lists them"
    )]
    UnknownVariant { layout: String, variant: String },
    #[error("appears in URLs: use up to {max_bytes} ASCII letters, digits, `-` and `_`")]
    UnsafeName { max_bytes: usize },
    #[error("is not a URL like {scheme}://gpu-box:8080: {cause}")]
    NotUrl { scheme: &'static str, cause: url::ParseError },
    #[error("must start with {}://", .0.join(":// or "))]
    WrongScheme(&'static [&'static str]),
}

impl From<&'static str> for ValueError {
    fn from(why: &'static str) -> Self {
        Self::Invalid(why)
    }
}

fn format_diagnostics(diagnostics: &[Diagnostic], describe: impl Fn(&Diagnostic) -> String) -> String {
    let mut lines: Vec<_> = diagnostics.iter().take(MAX_DIAGNOSTICS_SHOWN).map(describe).collect();
    if diagnostics.len() > MAX_DIAGNOSTICS_SHOWN {
        lines.push(format!("and {} more", diagnostics.len() - MAX_DIAGNOSTICS_SHOWN));
    }
    lines.join("\n")
}
