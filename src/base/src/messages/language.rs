//! The language that the user speaks.

use std::str::FromStr;

/// A language without its region, as a lower-case code of ISO 639.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Language(String);

impl Language {
    pub fn code(&self) -> &str {
        &self.0
    }
}

impl FromStr for Language {
    type Err = &'static str;

    /// Also takes a locale, such as `de-AT` or `pt_BR.UTF-8`.
    fn from_str(typed: &str) -> Result<Self, &'static str> {
        let code = typed.trim().split(['-', '_']).next().unwrap_or_default();
        let is_code = (2..=3).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_code.then(|| Self(code.to_ascii_lowercase())).ok_or("must be a language's code, such as en or de")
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
