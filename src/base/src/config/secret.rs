//! A value that must not be shown.

use std::fmt;
use std::str::FromStr;

use super::ValueError;
use crate::privacy::{HIDDEN, hide_secret};

/// A shorter key is a placeholder, such as "x".
const MIN_KEY_BYTES: usize = 6;

/// A token or key. It prints as `[secret]`, so it cannot reach a log by accident.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(secret: impl Into<String>) -> Self {
        Self(secret.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Removes the secret from a host's reply, since some hosts quote the key that they reject.
    pub fn redact(&self, text: &str) -> String {
        hide_secret(text, &self.0, MIN_KEY_BYTES)
    }
}

impl FromStr for Secret {
    type Err = ValueError;

    fn from_str(typed: &str) -> Result<Self, ValueError> {
        if typed.is_empty() || !typed.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("travels in an HTTP header, so it must be printable ASCII without spaces".into());
        }
        Ok(Self::new(typed))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}
