//! Splits a page into passages for the search index.

use unicode_normalization::UnicodeNormalization;

/// This is as much of a text as the embedder reads.
const MAX_PASSAGE_BYTES: usize = models::MAX_INPUT_BYTES;
/// A better break is not worth a shorter passage than this.
const MIN_PASSAGE_BYTES: usize = 120;
/// The places to split, from best to worst: before a heading, or after a paragraph, sentence, line or word.
const BREAKS: [&[&str]; 5] = [
    &["\n\n#"],
    &["\n\n"],
    &[". ", ".\n", "? ", "?\n", "! ", "!\n", "。", "？", "！"],
    &["\n"],
    &[" ", "\t", "，", "、"],
];

pub fn split(page: &str) -> Vec<String> {
    let page = normalize(page);
    let mut passages = Vec::new();
    let mut rest = page.trim();
    while !rest.is_empty() {
        let (passage, after) = rest.split_at(first_break(rest));
        if passage.contains(char::is_alphanumeric) {
            passages.push(passage.trim_end().into());
        }
        rest = after.trim_start();
    }
    passages
}

fn first_break(text: &str) -> usize {
    if text.len() <= MAX_PASSAGE_BYTES {
        return text.len();
    }
    let head = &text[..text.floor_char_boundary(MAX_PASSAGE_BYTES)];
    let last = |mark: &&str| head.rfind(mark).map(|at| at + mark.trim_end_matches('#').len());
    let mut breaks = BREAKS.iter().filter_map(|marks| marks.iter().filter_map(last).max());
    breaks.find(|&at| at >= MIN_PASSAGE_BYTES).unwrap_or(head.len())
}

/// Maps text that looks the same to the same characters, so that it is searched and split alike.
fn normalize(page: &str) -> String {
    let mut plain = String::with_capacity(page.len());
    for character in page.replace("\r\n", "\n").nfc() {
        match character {
            '\n' | '\r' | '\x0b' | '\u{85}' | '\u{2028}' | '\u{2029}' => {
                plain.truncate(plain.trim_end_matches([' ', '\t']).len());
                plain.extend((!plain.ends_with("\n\n")).then_some('\n'));
            }
            '\t' => plain.push('\t'),
            'ﬀ'..='ﬆ' => plain.extend(character.nfkc()),
            // These are a soft hyphen, a zero-width space, a word joiner and a byte order mark.
            '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}' => {}
            _ if character.is_whitespace() => plain.push(' '),
            _ if character.is_control() => {}
            _ => plain.push(character),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_sentence_stays_whole_across_its_lines_and_a_heading_stays_with_its_text() {
        let sentence = "The tenant shall pay\nthe rent on the first day\nof each month.";
        let passages = split(&format!("{sentence} ").repeat(20));
        assert!(passages.len() > 2);
        assert!(passages.iter().all(|it| it.starts_with("The") && it.ends_with("month.")));
        let passages = split(&format!("{}\n\n## Pets\n\n{}", "Rent. ".repeat(50), "Cats. ".repeat(50)));
        assert!(passages[1].starts_with("## Pets\n\nCats."), "{passages:?}");
    }

    #[test]
    fn what_looks_the_same_is_the_same() {
        assert_eq!(
            split("o\u{fb03}ce\u{a0}cafe\u{301} \r\n\r\n\r\nhy\u{ad}phen\rend\0"),
            ["office café\n\nhyphen\nend"]
        );
    }

    proptest! {
        #[test]
        fn no_letter_is_lost_and_no_passage_is_too_long(page in "([a-zé密]{1,300}[ .\n#。]{0,4}){0,20}") {
            let passages = split(&page);
            prop_assert!(passages.iter().all(|passage| (1..=MAX_PASSAGE_BYTES).contains(&passage.len())));
            let letters = |text: &str| String::from_iter(text.chars().filter(|c| c.is_alphanumeric()));
            prop_assert_eq!(letters(&passages.concat()), letters(&page));
        }
    }
}
