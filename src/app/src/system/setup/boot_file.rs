//! Parses the boot file's lines of `key = value`, and writes the same lines back without their values.
//!
//! It is not TOML, because a Wi-Fi password may hold any of `\`, `"` and `#`, and must work as typed.

use std::fmt::Write;

use base::spelling::suggestion;
use base::text::{UTF_8, decode, unify_line_ends};

use super::error::{EntryError, LineError};
use super::{SetupReport, ssh};

/// This prefix marks a line that the box wrote about the line below it.
const REMARK_PREFIX: &str = "#> ";
const QUOTES: [(char, char); 6] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('„', '“'), ('”', '”')];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BootKey {
    WifiName,
    WifiPassword,
    WifiCountry,
    Ssh,
    TimeZone,
    /// A key of the configuration, by its dotted name.
    Setting(String),
}

pub struct BootEntry {
    pub key: BootKey,
    pub value: String,
    pub problem: Option<EntryError>,
    /// The key as it was typed.
    label: String,
    /// The value as it was typed, with its quotes.
    raw_value: String,
}

enum BootLine {
    /// A comment, a section's header, or a key without a value.
    Ignored(String),
    Entry(BootEntry),
    /// The line could hold a secret, so only the reason why it could not be parsed is kept.
    Unreadable(LineError),
}

pub struct BootFile(Vec<BootLine>);

impl BootFile {
    /// No encoding is guessed, since a wrong guess would alter a password.
    pub fn parse(bytes: &[u8]) -> Self {
        let text = unify_line_ends(&decode(bytes, Some(UTF_8)));
        let mut lines = Vec::new();
        let mut section = String::new();
        for typed in text.lines() {
            let line = parse_line(typed, &mut section);
            if !matches!(line, BootLine::Ignored(_)) {
                lines.pop_if(
                    |above| matches!(above, BootLine::Ignored(text) if text.starts_with(REMARK_PREFIX)),
                );
            }
            lines.push(line);
        }
        Self(lines)
    }

    pub fn has_pending(&self) -> bool {
        self.0.iter().any(|line| !matches!(line, BootLine::Ignored(_)))
    }

    pub fn entries(&mut self) -> impl Iterator<Item = &mut BootEntry> {
        self.0
            .iter_mut()
            .filter_map(|line| if let BootLine::Entry(entry) = line { Some(entry) } else { None })
    }

    pub fn add_outcomes(&self, report: &mut SetupReport) {
        for line in &self.0 {
            match line {
                BootLine::Ignored(_) => {}
                BootLine::Entry(BootEntry { label, problem, .. }) => match problem {
                    None => report.taken.push(label.clone()),
                    Some(why) => report.problems.push(format!("{label}: {why}")),
                },
                BootLine::Unreadable(why) => report.problems.push(format!("a line {why}")),
            }
        }
    }

    /// Returns the file's new text, with CRLF for Notepad. A rejected value stays if it `is_public`.
    pub fn without_values(&self, is_public: impl Fn(&BootEntry) -> bool) -> String {
        let mut text = String::new();
        for line in &self.0 {
            let _ = match line {
                BootLine::Ignored(typed) => writeln!(text, "{typed}"),
                BootLine::Unreadable(why) => writeln!(text, "# NOT TAKEN IN: a line here {why}"),
                BootLine::Entry(entry @ BootEntry { label, raw_value, .. }) => match &entry.problem {
                    None => writeln!(text, "{REMARK_PREFIX}Taken in.\n{label} ="),
                    Some(why) => {
                        let kept = if is_public(entry) { raw_value.as_str() } else { "" };
                        let why = why.to_string().replace('\n', "; ");
                        writeln!(text, "{REMARK_PREFIX}NOT TAKEN IN: {why}\n{label} = {kept}")
                    }
                },
            };
        }
        text.replace('\n', "\r\n")
    }
}

fn parse_line(typed: &str, section: &mut String) -> BootLine {
    let line =
        typed.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}'));
    if line.is_empty() || line.starts_with(['#', ';']) {
        return BootLine::Ignored(typed.into());
    } else if line.contains(|c: char| c == char::REPLACEMENT_CHARACTER || (c.is_control() && c != '\t')) {
        return BootLine::Unreadable(LineError::NotUtf8);
    } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        *section = name.trim_matches(['[', ' ']).to_lowercase();
        return BootLine::Ignored(typed.into());
    }
    // A long key is often pasted on a line of its own.
    let pair = if ssh::looks_like_key(line) { Some(("ssh_key", line)) } else { line.split_once(['=', ':']) };
    let Some((label, value)) = pair.map(|(label, value)| (label.trim(), value.trim())) else {
        return BootLine::Unreadable(LineError::NotPair);
    };
    let key = match parse_key(section, label) {
        Ok(key) => key,
        Err(why) => return BootLine::Unreadable(why),
    };
    let raw_value = value.into();
    let (value, problem) = match (unquoted(value), &key) {
        (Some(quoted), _) => (quoted, None),
        (None, BootKey::WifiName | BootKey::WifiPassword) => {
            (value, value.contains(" # ").then_some(EntryError::AmbiguousComment))
        }
        (None, _) if value.starts_with('[') => (value, None),
        (None, _) => (without_comment(value), None),
    };
    if value.is_empty() {
        return BootLine::Ignored(typed.into());
    }
    BootLine::Entry(BootEntry { key, value: value.into(), problem, label: label.into(), raw_value })
}

fn parse_key(section: &str, label: &str) -> Result<BootKey, LineError> {
    let setting = |dotted: &str| BootKey::Setting(dotted.into());
    let names = [
        ("wifi_name", BootKey::WifiName),
        ("wifi_ssid", BootKey::WifiName),
        ("ssid", BootKey::WifiName),
        ("wifi_password", BootKey::WifiPassword),
        ("wifi_country", BootKey::WifiCountry),
        ("ssh_key", BootKey::Ssh),
        ("time_zone", BootKey::TimeZone),
        ("language", setting("language")),
        ("token", setting("http.token")),
        ("model_url", setting("model.url")),
        ("model_host", setting("model.url")),
        ("model_name", setting("model.name")),
        ("model_api_key", setting("model.api_key")),
    ];
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let label = label.to_lowercase();
    let full = if section.is_empty() { label.clone() } else { format!("{section}.{label}") };
    let named = |typed: &str| names.iter().find(|(name, _)| letters(name) == letters(typed));
    match named(&full).or_else(|| named(&label)) {
        Some((_, key)) => Ok(key.clone()),
        None if full.contains('.') && full.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c)) => {
            Ok(BootKey::Setting(full))
        }
        None => Err(LineError::UnknownKey { hint: suggestion(&label, names.iter().map(|(name, _)| *name)) }),
    }
}

/// Returns the text inside the quotes, if the value is quoted. A comment may follow the quotes.
fn unquoted(value: &str) -> Option<&str> {
    QUOTES.iter().find_map(|&(open, close)| {
        let inside = value.strip_prefix(open)?;
        inside.strip_suffix(close).or_else(|| {
            let mut ends =
                inside.match_indices(close).map(|(at, mark)| (&inside[..at], &inside[at + mark.len()..]));
            ends.find(|(_, rest)| is_comment(rest)).map(|(value, _)| value)
        })
    })
}

fn without_comment(value: &str) -> &str {
    value.char_indices().find(|&(at, _)| is_comment(&value[at..])).map_or(value, |(at, _)| &value[..at])
}

fn is_comment(rest: &str) -> bool {
    rest.starts_with(char::is_whitespace) && rest.trim_start().starts_with('#')
}
