//! Says commands, paths, addresses and codes so that a listener can type them.

use base::messages::Messages;

use super::decoration::is_drawing;

/// A longer number with no separator is no amount, and is said digit by digit.
pub const MAX_AMOUNT_DIGITS: usize = 6;
/// Within a code, so is a number that is longer than this, or that begins with a zero.
const MAX_WHOLE_DIGITS: usize = 3;
/// So few letters beside a sign or a digit are seldom a word.
const MAX_SPELLED_LETTERS: usize = 2;
/// After one dash, so few letters are each an option, as in `-rf`, and more are one, as in `-name`.
const MAX_OPTION_LETTERS: usize = 3;

const SIGNS: &[(char, &str)] = &[
    ('!', "sign-exclamation"),
    ('"', "sign-quote"),
    ('#', "sign-hash"),
    ('$', "sign-dollar"),
    ('%', "sign-percent"),
    ('&', "sign-ampersand"),
    ('\'', "sign-apostrophe"),
    ('(', "sign-left-parenthesis"),
    (')', "sign-right-parenthesis"),
    ('*', "sign-star"),
    ('+', "sign-plus"),
    (',', "sign-comma"),
    ('-', "sign-dash"),
    ('.', "sign-dot"),
    ('/', "sign-slash"),
    (':', "sign-colon"),
    (';', "sign-semicolon"),
    ('<', "sign-less"),
    ('=', "sign-equals"),
    ('>', "sign-greater"),
    ('?', "sign-question"),
    ('@', "sign-at"),
    ('[', "sign-left-bracket"),
    ('\\', "sign-backslash"),
    (']', "sign-right-bracket"),
    ('^', "sign-caret"),
    ('_', "sign-underscore"),
    ('`', "sign-backtick"),
    ('{', "sign-left-brace"),
    ('|', "sign-pipe"),
    ('}', "sign-right-brace"),
    ('~', "sign-tilde"),
    ('←', "sign-left-arrow"),
    ('↑', "sign-up-arrow"),
    ('→', "sign-right-arrow"),
    ('↓', "sign-down-arrow"),
];

/// Whether the case of a spelled letter is said.
#[derive(Clone, Copy, PartialEq)]
enum Capitals {
    Named,
    Unnamed,
}

/// Spells text character by character, and names its capitals, signs and spaces.
pub fn spell(text: &str, messages: &Messages) -> String {
    let spell_word = |word: &str| {
        let names = word.chars().map(|it| character(it, Capitals::Named, messages).replace(',', ""));
        Vec::from_iter(names).join(", ")
    };
    Vec::from_iter(words(text).map(spell_word)).join(&format!(", {}, ", messages.get("sign-space")))
}

/// Says a line of code, in which every sign counts.
pub fn line(line: &str, messages: &Messages) -> String {
    let mut spoken = Vec::new();
    let mut last: Option<&str> = None;
    for next in words(line) {
        spoken.extend(last.filter(|last| needs_space(last, next)).map(|_| messages.get("sign-space")));
        spoken.push(word(next, messages));
        last = Some(next);
    }
    spoken.join(" ").trim_end_matches(',').into()
}

/// Returns whether a space must be said, as it tells `rm -r / tmp` from `rm -r /tmp`. Beside an operator it means nothing.
pub fn needs_space(before: &str, after: &str) -> bool {
    let is_operator = |word: &str| word.chars().all(|it| "|&;<>=".contains(it));
    let is_unclear = |it: char| is_sign(it) || it.is_ascii_digit();
    let has_unclear_ends = before.ends_with(is_unclear) && after.starts_with(is_unclear);
    (before.ends_with(is_sign) || after.starts_with(is_sign) || has_unclear_ends)
        && !is_operator(before)
        && !is_operator(after)
}

/// Says what stands between two spaces.
pub fn word(word: &str, messages: &Messages) -> String {
    if word == "->" {
        return messages.get("sign-right-arrow");
    }
    let mut spoken = Vec::new();
    for piece in word.split_inclusive(is_sign) {
        let (part, sign) = piece.split_at(piece.trim_end_matches(is_sign).len());
        match capitals_if_spelled(part, word) {
            Some(capitals) => spoken.extend(part.chars().map(|it| character(it, capitals, messages))),
            None => spoken.extend(runs(part).map(|run| self::run(run, word, messages))),
        }
        spoken.extend(sign.chars().map(|it| character(it, Capitals::Unnamed, messages)));
    }
    spoken.join(" ")
}

pub fn is_sign(character: char) -> bool {
    character.is_ascii_punctuation() || matches!(character, '←'..='↓')
}

pub fn is_serial(digits: &str) -> bool {
    digits.len() > MAX_WHOLE_DIGITS || digits.len() > 1 && digits.starts_with('0')
}

/// Returns whether letters and digits alternate as in a hash or a key, and not as in "eth0" or "1920x1080".
pub fn is_jumble(part: &str) -> bool {
    let is_size = part.split('x').all(|side| !side.is_empty() && side.bytes().all(|it| it.is_ascii_digit()));
    part.is_ascii() && (part.starts_with("0x") || runs(part).nth(2).is_some() && !is_size)
}

/// Decides whether all of one part of `word` is spelled. A part has no signs.
fn capitals_if_spelled(part: &str, word: &str) -> Option<Capitals> {
    let has = |test: fn(char) -> bool| part.contains(test);
    let is_hex = part.strip_prefix("0x").unwrap_or(part).chars().all(|it| it.is_ascii_hexdigit())
        && has(char::is_alphabetic)
        && has(char::is_numeric);
    let is_unspeakable = part.len() <= MAX_OPTION_LETTERS || !has(|it| "aeiouy".contains(it));
    if word.strip_prefix('-') == Some(part) && has(char::is_alphabetic) && is_unspeakable {
        return Some(Capitals::Named);
    }
    let is_mixed = has(char::is_uppercase) && has(char::is_lowercase) && !is_hex;
    (is_hex || is_jumble(part)).then_some(if is_mixed { Capitals::Named } else { Capitals::Unnamed })
}

/// Says one run of `word`, which is all digits or has none.
fn run(run: &str, word: &str, messages: &Messages) -> String {
    let is_spelled = match run.len() {
        digits if run == word && run.starts_with(|it| matches!(it, '1'..='9')) => digits > MAX_AMOUNT_DIGITS,
        _ if run.starts_with(|it: char| it.is_ascii_digit()) => is_serial(run),
        _ if !run.is_ascii() => false,
        1 => true,
        // The short parts of a name such as IRQL_NOT_LESS_OR_EQUAL are words.
        letters => letters <= MAX_SPELLED_LETTERS && run != word && !word.contains('_'),
    };
    let spelled =
        || Vec::from_iter(run.chars().map(|it| character(it, Capitals::Unnamed, messages))).join(" ");
    if is_spelled { spelled() } else { run.into() }
}

fn character(character: char, capitals: Capitals, messages: &Messages) -> String {
    if let Some((_, id)) = SIGNS.iter().find(|(sign, _)| *sign == character) {
        return messages.get(id);
    }
    // Voices take a capital for a letter's name, and a small one more often for a word.
    let letter =
        || messages.with("sign-letter", &[("letter", character.to_ascii_uppercase().to_string().into())]);
    match character {
        _ if !character.is_alphabetic() => character.into(),
        _ if character.is_uppercase() && capitals == Capitals::Named => {
            messages.with("sign-capital", &[("letter", letter().into())])
        }
        _ => letter(),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| it.is_whitespace() || is_drawing(it)).filter(|word| !word.is_empty())
}

/// Splits a text wherever digits begin or end.
fn runs(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_number = text.chars().next()?.is_ascii_digit();
        let run;
        (run, text) =
            text.split_at(text.find(|it: char| it.is_ascii_digit() != is_number).unwrap_or(text.len()));
        Some(run)
    })
}
