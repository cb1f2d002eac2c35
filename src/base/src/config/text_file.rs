//! Reads a small text file, however an editor encoded it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::error::ConfigError;
use super::origin::ValueOrigin;
use crate::text::{self, UTF_8};

const MAX_KIB: usize = 256;

pub fn read(path: &Path) -> Result<String, ConfigError> {
    let bytes = read_bounded(path).map_err(|cause| match cause.kind() {
        io::ErrorKind::PermissionDenied => ConfigError::Forbidden { path: path.into() },
        _ => ConfigError::Unreadable { path: path.into(), cause },
    })?;
    decode(path, &bytes)
}

/// Returns what [`read`] would if `path` held these bytes.
pub fn decode(path: &Path, bytes: &[u8]) -> Result<String, ConfigError> {
    if bytes.len() > MAX_KIB * 1024 {
        let cause = io::Error::other(format!("it is larger than {MAX_KIB} KiB"));
        return Err(ConfigError::Unreadable { path: path.into(), cause });
    }
    let text = text::unify_line_ends(&text::decode(bytes, Some(UTF_8)));
    match text.lines().position(is_garbled) {
        Some(index) => {
            let origin = ValueOrigin::File { path: path.into(), line: index + 1 };
            Err(origin.diagnostic("this is not UTF-8 text; save the file as UTF-8").into())
        }
        None => Ok(text),
    }
}

/// Works like [`read`], but treats a missing file as empty.
pub fn read_optional(path: &Path) -> Result<String, ConfigError> {
    match read(path) {
        Err(ConfigError::Unreadable { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {
            Ok(String::new())
        }
        outcome => outcome,
    }
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_KIB as u64 * 1024 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A comment in a legacy encoding does no harm; a value would be silently altered.
fn is_garbled(line: &str) -> bool {
    !line.trim_start().starts_with('#') && line.contains([char::REPLACEMENT_CHARACTER, '\0'])
}
