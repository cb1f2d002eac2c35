//! Finds one given text wherever it stands, however JSON, a URL or HTML has escaped its characters.

use std::fmt;
use std::ops::Range;

use regex::{Regex, RegexBuilder};

/// The placeholder that is shown instead of a secret.
pub const HIDDEN: &str = "[secret]";
/// A shorter text matches only as a whole word, so that the PIN 1234 leaves the error 51234 alone.
const MIN_INFIX_BYTES: usize = 8;
/// The characters that OCR takes for each other.
const LOOK_ALIKES: [&str; 2] = ["0Oo", "1Iil"];

#[derive(Clone)]
pub struct TextPattern {
    text: String,
    regex: Regex,
}

impl TextPattern {
    pub fn exact(text: &str) -> Self {
        Self::new(text, false)
    }

    /// Also matches in another case or spacing, and as OCR may have misread it.
    pub fn loose(text: &str) -> Self {
        Self::new(text, true)
    }

    fn new(text: &str, is_loose: bool) -> Self {
        let spell = |character: char| match LOOK_ALIKES.iter().find(|it| it.contains(character)) {
            Some(look_alikes) if is_loose => format!("[{look_alikes}]"),
            _ if is_loose && character.is_whitespace() => format!(r"(?:\s|{})*", spellings(character)),
            _ => format!("(?:{})", spellings(character)),
        };
        let build = |pattern: &str| RegexBuilder::new(pattern).case_insensitive(is_loose).build();
        // Thousands of characters with all their escapes pass the size limit of a regex.
        let regex = build(&String::from_iter(text.chars().map(spell)))
            .or_else(|_| RegexBuilder::new(&regex::escape(text)).size_limit(usize::MAX).build());
        Self { text: text.into(), regex: regex.expect("an escaped literal is a valid regex") }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.find(text).next().is_some()
    }

    /// A quick test for serialised JSON, in which the `n` of an escape would pass for part of a word.
    pub(super) fn may_be_in(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    pub fn hide(&self, text: &str) -> String {
        hide_ranges(text, self.find(text).collect(), 0)
    }

    pub(super) fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let is_in_word = |at: usize| {
            let around = text.as_bytes().get(at.wrapping_sub(1)..=at);
            at > 0 && around.is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric))
        };
        let found = self.regex.find_iter(text).map(|it| it.range());
        found.filter(move |it| {
            let is_whole = self.text.len() >= MIN_INFIX_BYTES || !is_in_word(it.start) && !is_in_word(it.end);
            is_whole && !is_in_placeholder(text, it)
        })
    }
}

impl fmt::Debug for TextPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

fn is_in_placeholder(text: &str, found: &Range<usize>) -> bool {
    let mut starts = found.end.saturating_sub(HIDDEN.len())..=found.start;
    starts.any(|start| text.as_bytes()[start..].starts_with(HIDDEN.as_bytes()))
}

/// Returns `text` from the offset `from` on, with one placeholder for each run of `ranges`.
pub(super) fn hide_ranges(text: &str, mut ranges: Vec<Range<usize>>, from: usize) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut shown = String::new();
    let mut done = from;
    for range in ranges {
        if range.start >= done {
            shown += &text[done..range.start];
            shown += HIDDEN;
        }
        done = done.max(range.end);
    }
    shown + &text[done..]
}

/// Returns the alternatives of a regex for each way to write `character`, escaped once or repeatedly.
fn spellings(character: char) -> String {
    let code = u32::from(character);
    let literal = regex::escape(&character.to_string());
    let json =
        String::from_iter(character.encode_utf16(&mut [0; 2]).iter().map(|it| format!(r"\\+u{it:04x}")));
    let percent = String::from_iter(character.to_string().bytes().map(|it| format!("%(?:25)*{it:02x}")));
    let html = format!("&(?:amp;)*#(?:0*{code}|x0*{code:x});");
    let named = match character {
        '&' => "|&(?:amp;)+",
        '<' => "|&(?:amp;)*lt;",
        '>' => "|&(?:amp;)*gt;",
        '"' => "|&(?:amp;)*quot;",
        '\'' => "|&(?:amp;)*apos;",
        '/' => "|&(?:amp;)*sol;",
        '+' => "|&(?:amp;)*plus;",
        '=' => "|&(?:amp;)*equals;",
        ' ' => r"|\+|&(?:amp;)*nbsp;",
        '\t' => r"|\\+t",
        '\n' => r"|\\+n",
        '\r' => r"|\\+r",
        _ => "",
    };
    let backslashes = if character.is_ascii_punctuation() { r"\\*" } else { "" };
    format!("(?i-u:{json}|{percent}|{html}){named}|{backslashes}{literal}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_found_in_any_escaping() {
        let pattern = TextPattern::exact("a/b+c=\"é&\\9");
        for written in [
            r#"a/b+c="é&\9"#,
            r#"a\/b\u002Bc=\"\u00e9&\\9"#,
            r#"a/b+c=\\\"é&\\\\9"#,
            "a%2Fb%2bc%3D%22%C3%A9%26%5C9",
            "a%252Fb+c%253D%2522é%2526%255C9",
            r"a&#x2F;b&#43;c&#061;&quot;&#233;&amp;\9",
        ] {
            assert_eq!(pattern.hide(&format!("key={written}.")), "key=[secret].");
        }
        assert!(TextPattern::exact(&"😀\"".repeat(2048)).is_in(&"😀\"".repeat(2049)));
    }

    #[test]
    fn a_short_text_is_found_only_as_a_word_and_never_in_the_placeholder() {
        assert_eq!(
            TextPattern::exact("1234").hide("1234: 51234, 12345 (1234)"),
            "[secret]: 51234, 12345 ([secret])"
        );
        assert_eq!(TextPattern::exact("secret").hide("[secret] secret"), "[secret] [secret]");
        assert!(
            TextPattern::loose("zanzibar oil").is_in("ZANZ1BAR0il")
                && !TextPattern::loose("Ada").is_in("adapter")
        );
    }
}
