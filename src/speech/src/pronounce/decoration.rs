//! Drops what is drawn on a line, and is no part of its text. Where that parted two texts, a comma stays.

use std::sync::LazyLock;

use base::messages::Messages;
use regex::{Captures, Regex};

use super::pattern;

/// One of these at the start of a line points at a row, or is a bullet.
const MARKERS: &[&str] = &["- ", "-- ", "+ ", "* ", "> ", ">>", "->", "=>", "» ", "→ ", "· "];

/// A rule or a dot leader. A file's permissions look like a rule, so they are matched first, and kept.
static RULE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?<kept>[-bcdlps](?:r[-w][-sx])(?:[-r][-w][-stx]){2})",
        r"|[-=_*#~+|<]*(?:---|===|___|\*\*\*|###|~~~)[-=_*#~+|>]*",
        r"|(?:\. ?){4,}(?::(?: |$))?|[·…]{2,}",
    ))
});
static CHECK_BOX: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^| )(?:\[([ xX*])\]|\(([ *])\))( |$)"));
/// A value or a button in brackets. `sort < in > out` is neither.
static BRACKETED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(^|[ "])(?:\[([^\[\]]*)\]|<([^<> ](?:[^<>]*[^<> ])?)>)([ ".,:;?!]|$)"#,
        r"|(^|  )< ([^<>]*) >(  |$)",
    ))
});

/// Returns whether a character is a control, a border, a block, a shape, a bullet, a spinner or an icon.
pub fn is_drawing(character: char) -> bool {
    character.is_control()
        || matches!(character, '•' | '‣' | '\u{fffd}' | '\u{2500}'..='\u{25ff}' | '\u{2794}'..='\u{27bf}'
            | '❯' | '\u{2800}'..='\u{28ff}' | '\u{e000}'..='\u{f8ff}')
}

/// Drops what no keyboard types, and the cursor at the line's end. Every kind of space becomes the plain one.
pub fn without_drawing(line: &str) -> String {
    let is_blank = |it: char| is_drawing(it) || it.is_whitespace();
    let mut kept = String::with_capacity(line.len());
    for character in line.trim_matches(is_blank).chars() {
        match character {
            '│' | '┃' | '║' => kept += " , ",
            other => kept.push(if is_blank(other) { ' ' } else { other }),
        }
    }
    kept.truncate(kept.strip_suffix(" _").unwrap_or(&kept).len());
    kept
}

/// Drops what is drawn with a keyboard's signs.
pub fn without_ornaments(line: &str, messages: &Messages) -> String {
    let line = RULE.replace_all(line, |found: &Captures<'_>| match found.name("kept") {
        Some(kept) => kept.as_str().to_owned(),
        None => " , ".into(),
    });
    let mut line = match line.trim().strip_prefix('|').and_then(|row| row.strip_suffix('|')) {
        Some(table_row) => table_row.replace('|', " , "),
        None => line.into_owned(),
    };
    // Two neighbours share the space between them, so one pass finds only every other.
    for _ in 0..2 {
        let told = CHECK_BOX.replace_all(&line, |found: &Captures<'_>| {
            let is_checked = found.get(2).or(found.get(3)).is_some_and(|mark| mark.as_str() != " ");
            format!(" , {} , ", messages.get(if is_checked { "sign-checked" } else { "sign-unchecked" }))
        });
        line = BRACKETED.replace_all(&told, "$1$2$3$4$5$6$7").into_owned();
    }
    without_marker(line.trim_matches([' ', ','])).into()
}

fn without_marker(line: &str) -> &str {
    // GRUB puts its star right before the entry's name.
    let before_name = || line.strip_prefix(['*', '>', '→']).filter(|it| it.starts_with(char::is_uppercase));
    let rest = MARKERS.iter().find_map(|marker| line.strip_prefix(marker)).or_else(before_name);
    rest.map_or(line, |rest| rest.strip_suffix(" --").unwrap_or(rest))
}
