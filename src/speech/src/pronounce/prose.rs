//! Leaves the words and numbers of a line to the voice, and picks out what it would get wrong.

use base::messages::Messages;

use super::code;

const OPENERS: &[char] = &['"', '\'', '(', '“', '„', '‘', '«', '¿', '¡'];
const CLOSERS: &[char] = &['"', '\'', ')', '”', '“', '’', '»', '.', ',', ':', ';', '?', '!', '…'];

/// What stands between two spaces, with a sentence's punctuation set apart.
struct Token<'a> {
    before: &'a str,
    word: &'a str,
    after: &'a str,
}

pub fn line(line: &str, messages: &Messages) -> String {
    let mut spoken = String::new();
    let mut last_code: Option<&str> = None;
    let mut tokens = line.split_whitespace().map(Token::new).peekable();
    while let Some(Token { before, word, mut after }) = tokens.next() {
        if word.is_empty() && after == "," {
            spoken.extend(spoken.ends_with(|it| !CLOSERS.contains(&it) || it == ')').then_some(','));
            continue;
        }
        // These join a sentence's parts, but they end a command, as in `su -` and `make &`.
        let is_last = !after.is_empty() || tokens.peek().is_none_or(|next| next.word == "|");
        let is_code = is_code(word) || matches!(word, "-" | "&") && is_last;
        let said = if is_code {
            let space = last_code.filter(|last| before.is_empty() && code::needs_space(last, word));
            space.map(|_| messages.get("sign-space") + " ").unwrap_or_default() + &code::word(word, messages)
        } else if is_number(word)
            && let Some(unit) =
                tokens.next_if(|next| after.is_empty() && next.word == "s" && next.before.is_empty())
        {
            after = unit.after;
            let number = if word == "1" { 1.into() } else { word.into() };
            messages.with("sign-seconds", &[("number", number)])
        } else if let Some(number) = word.strip_prefix('-').filter(|it| is_number(it)) {
            // Some voices drop the sign.
            format!("{} {number}", messages.get("sign-minus"))
        } else {
            word.into()
        };
        last_code = (is_code && after.is_empty()).then_some(word);
        let said = if after.is_empty() { &said } else { said.trim_end_matches(',') };
        spoken.extend([" ", before, said, after]);
    }
    spoken.trim_matches([' ', ',']).into()
}

impl<'a> Token<'a> {
    fn new(text: &'a str) -> Self {
        // Bold type may span sentences, and then Markdown sees only half of it.
        let text = text.strip_prefix("**").filter(|it| it.starts_with(char::is_alphanumeric)).unwrap_or(text);
        let ends_word = |it: &&str| it.ends_with(|it: char| it.is_alphanumeric() || CLOSERS.contains(&it));
        let text = text.strip_suffix("**").filter(ends_word).unwrap_or(text);

        let (before, rest) = text.split_at(text.len() - text.trim_start_matches(OPENERS).len());
        let mut end = rest.trim_end_matches(CLOSERS).len();
        let (word, after) = rest.split_at(end);
        let dots = after.len() - after.trim_start_matches('.').len();
        // These dots name a folder, and this parenthesis closes one of the word's own.
        if word.is_empty() && before.is_empty() && dots <= 2 || word.ends_with('/') && dots == 2 {
            end += dots;
        } else if word.contains('(') && !word.contains(')') && after.starts_with(')') {
            end += 1;
        }
        // After a path or an option, a semicolon more likely parts two commands than two clauses.
        end += usize::from(after == ";" && is_code(word));
        Self { before, word: &rest[..end], after: &rest[end..] }
    }
}

fn is_number(word: &str) -> bool {
    word.starts_with(|it: char| it.is_ascii_digit())
        && word.chars().all(|it| matches!(it, '0'..='9' | '.' | ','))
}

fn is_code(word: &str) -> bool {
    let is_unread = |(at, sign): (usize, &str)| !is_prose_sign(&word[..at], sign, &word[at + sign.len()..]);
    let digits = || word.split(|it: char| !it.is_ascii_digit());
    let has_serial = digits().any(|run| run.len() > code::MAX_AMOUNT_DIGITS);
    // Unlike "COM1" and "1080p", "E-4127" and "ORA-01017" have to be heard digit by digit.
    let is_numbered = word.starts_with(char::is_alphabetic) && digits().any(code::is_serial);
    word.match_indices(code::is_sign).any(is_unread)
        || has_serial
        || is_numbered
        || word.split(code::is_sign).any(code::is_jumble)
        || ['.', ':'].into_iter().any(|sign| word.matches(sign).count() >= 3 && !word.contains("..."))
}

/// Returns whether a sign has its everyday use between these texts, so that a voice says it or rightly leaves it out.
fn is_prose_sign(before: &str, sign: &str, after: &str) -> bool {
    let (last, next) = (before.chars().next_back(), after.chars().next());
    let is_digit = |it: Option<char>| it.is_some_and(|it| it.is_ascii_digit());
    let is_capital = |it: Option<char>| it.is_some_and(char::is_uppercase);
    let is_within = [last, next].into_iter().all(|it| it.is_some_and(char::is_alphanumeric));
    let is_in_number = is_digit(last) && is_digit(next);
    match sign {
        // Some voices drop the dash of "UTF-8" and "6.1-18", and others say a minus.
        "-" if is_digit(next) && before.contains(|it: char| it.is_alphabetic() || it == '.') => false,
        "-" => {
            next.is_none_or(|it| last.is_some() && it != '-') && last != Some('-')
                || last.is_none() && is_number(after)
        }
        "'" | "," => last.is_some(),
        "&" => is_within || last.is_none() && next.is_none(),
        "(" => next != Some(')'),
        ")" => true,
        "%" => is_digit(last) && next.is_none() || last.is_none() && next.is_none(),
        "$" => last.is_none() && is_number(after) || is_digit(last) && next.is_none(),
        ":" => is_in_number,
        // A date, "GNU/Linux" and "On/Off" are no paths.
        "/" if is_in_number => before.contains('/') || after.contains('/'),
        "/" => is_within && is_capital(before.chars().next()) && is_capital(next),
        "." => is_in_number || is_initials(before, after) || is_ellipsis(before, after),
        _ => false,
    }
}

/// Matches "e.g" and "U.S", but not "a.c++" or "a.out".
fn is_initials(before: &str, after: &str) -> bool {
    let is_initial = |it: &str| it.len() == 1 && it.starts_with(char::is_alphabetic);
    before.split('.').chain(after.split('.')).all(is_initial)
}

fn is_ellipsis(before: &str, after: &str) -> bool {
    let (start, end) = (before.trim_end_matches('.'), after.trim_start_matches('.'));
    before.len() - start.len() + after.len() - end.len() == 2
}
