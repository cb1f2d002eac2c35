//! Recognises keys and passwords by their form, or by the name that they are given.
//!
//! Hashes, ids and error codes look just as random, so randomness alone never makes a key.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const PASSWORD_NAME: &str = "(?i-u:pass(?:word|wd|wort|phrase)|[_-](?:pass|pwd|psk)|\\bpsk)";
const KEY_NAME: &str = "(?i-u:secret|token|(?:api|access|account|secret|private|auth)[_-]?key)";
/// A value ends at a space, at the next parameter, or at the quote that closes a string around it.
const VALUE: &str = r#"([^\s"'=]\S*?)(?:[&;][A-Za-z_]+=|["'](?:[,}\]\s]|$)|\s|$)"#;
const QUOTED_VALUE: &str = r#"(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)')"#;
const ISSUED_KEYS: &[&str] = &[
    "(?:sk|xai|nvapi|glpat|tskey|pypi|xox[a-z]|xapp)-[A-Za-z0-9_-]{16,}",
    "(?:gh[pousr]|hf|gsk|npm|whsec|dop_v1|[sr]k_live|[sr]k_test)_[A-Za-z0-9]{16,}",
    "github_pat_[A-Za-z0-9_]{22,}",
    "AIza[A-Za-z0-9_-]{30,}",
    r"ya29\.[A-Za-z0-9_.-]{20,}",
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{2,}\.[A-Za-z0-9_-]*",
];
const NOT_VALUES: &[&str] = &["true", "false", "yes", "no", "on", "off", "none", "null", "nil"];
const MIN_KEY_BYTES: usize = 16;

/// The secret is the group of `regex` that took part in the match, if it passes `is_secret`.
struct Shape {
    regex: Regex,
    is_secret: fn(&str) -> bool,
}

static SHAPES: LazyLock<Vec<Shape>> = LazyLock::new(|| {
    let name = format!("(?:{PASSWORD_NAME}|{KEY_NAME})");
    let is = r#"["']?[ \t]*[:=][ \t]*"#;
    vec![
        Shape::new(&format!(r"(?-u:\b)({})", ISSUED_KEYS.join("|")), is_random),
        Shape::new(r"(?-u:\b)(A[KS]IA[A-Z0-9]{16})(?-u:\b)", |_| true),
        Shape::new(r"BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-+\s*((?s:[^-].*?))\s*-+ ?END", |_| true),
        Shape::new(r"(?i-u:\bbearer) +([A-Za-z0-9._~+/=-]{8,})", is_random),
        Shape::new(r#"(?i-u:authorization["']?: *["']?(?:basic|bearer|token)) +([^\s"']+)"#, is_value),
        Shape::new(r#"://[^\s:/@"]*:([^\s/"]+)@"#, is_value),
        Shape::new(&format!("{name}={VALUE}"), is_value),
        Shape::new(&format!("{name}={QUOTED_VALUE}"), is_value),
        Shape::new(&format!("{PASSWORD_NAME}{is}{QUOTED_VALUE}"), is_value),
        // Prose, prompts and source code have these forms too: "Password: incorrect", "token = next()".
        Shape::new(&format!("(?:{PASSWORD_NAME}{is}|--password +){VALUE}"), is_password),
        Shape::new(&format!(r#"(?:{KEY_NAME}{is}["']?|--{KEY_NAME} +){VALUE}"#), is_key),
    ]
});

static BASE64_LINE: LazyLock<Shape> =
    LazyLock::new(|| Shape::new("([A-Za-z0-9+/]{40,}=*|[A-Za-z0-9+/]{6,}=+(?m:$))", has_both_cases));

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    SHAPES.iter().flat_map(|shape| shape.find(text))
}

/// A screen gives a private key line by line, and only its first or last line says what it is.
pub fn shows_private_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-") || text.contains("PRIVATE KEY BLOCK-")
}

pub fn find_private_key_lines(text: &str) -> Vec<Range<usize>> {
    BASE64_LINE.find(text)
}

impl Shape {
    fn new(pattern: &str, is_secret: fn(&str) -> bool) -> Self {
        Self { regex: Regex::new(pattern).expect("a valid regex"), is_secret }
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut from = 0;
        // What ends one value may be the name of the next, so the search goes on from the value's end.
        while let Some(value) =
            self.regex.captures_at(text, from).and_then(|groups| groups.iter().skip(1).flatten().next())
        {
            from = value.end();
            found.extend((self.is_secret)(value.as_str()).then(|| value.range()));
        }
        found
    }
}

/// Rules out a setting, a variable and what has been hidden already.
fn is_value(text: &str) -> bool {
    let is_variable = text.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    });
    let is_bracketed =
        |(open, close)| text.starts_with(open) && text.trim_end_matches([',', '.']).ends_with(close);
    text.contains(char::is_alphanumeric)
        && !is_variable
        && ![('<', '>'), ('[', ']'), ('{', '}')].into_iter().any(is_bracketed)
        && !NOT_VALUES.iter().any(|word| word.eq_ignore_ascii_case(text.trim_end_matches([',', ';', '.'])))
}

fn is_password(text: &str) -> bool {
    let word = text.trim_end_matches(['.', ',', ';', ':', '!', '?']);
    let is_code = word.starts_with("0x") || word.starts_with('/') || word.contains(['(', '[']);
    is_value(word)
        && word.len() >= 6
        && !is_code
        && word.contains(|c: char| c.is_ascii_digit() || "!@#$%^&*+".contains(c))
}

fn is_key(text: &str) -> bool {
    text.len() >= MIN_KEY_BYTES && is_password(text) && is_random(text)
}

fn is_random(text: &str) -> bool {
    let capitals = text.bytes().filter(u8::is_ascii_uppercase).count();
    let longest_word = text.split(['-', '_', '.']).map(str::len).max().unwrap_or_default();
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    capitals > 1 && has_both_cases(text) || digits > 2 || longest_word >= MIN_KEY_BYTES
}

fn has_both_cases(text: &str) -> bool {
    text.contains(char::is_uppercase) && text.contains(char::is_lowercase)
}
