//! Reads `language`, the language that the user speaks.

use std::str::FromStr;

use super::ValueError;
use super::keys::Keys;

/// A language without its region, as a lower-case code of ISO 639.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Language(String);

impl Language {
    pub(super) fn read(keys: &mut Keys) -> Option<Self> {
        let help = "You speak the language with this code, such as `de`. It chooses speech to text, the voice, OCR \
                    and the box's own words.";
        keys.parsed("language", help).default_is("English, but Whisper detects what you speak")
    }

    pub fn code(&self) -> &str {
        &self.0
    }
}

impl FromStr for Language {
    type Err = ValueError;

    /// Also takes a locale, such as `de-AT` or `pt_BR.UTF-8`.
    fn from_str(typed: &str) -> Result<Self, ValueError> {
        let code = typed.trim().split(['-', '_']).next().unwrap_or_default();
        let is_code = (2..=3).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_code
            .then(|| Self(code.to_ascii_lowercase()))
            .ok_or("must be a language's code, such as en or de".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_locale_gives_its_language_and_a_name_is_refused() {
        let codes = ["DE", "pt_BR.UTF-8", "yue-HK", "german", "d", "-v"]
            .map(|it| it.parse().ok().map(|Language(code)| code));
        assert_eq!(
            codes.each_ref().map(Option::as_deref),
            [Some("de"), Some("pt"), Some("yue"), None, None, None]
        );
    }
}
