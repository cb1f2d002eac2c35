//! Splits a page into passages for the search index.

use unicode_normalization::UnicodeNormalization;

use super::content::{Block, Content};
use super::table::{self, Cell, SEPARATOR, Table};

/// This is as much of a text as the embedder reads.
const MAX_PASSAGE_BYTES: usize = models::MAX_INPUT_BYTES;
/// A better break is not worth a shorter passage than this.
const MIN_PASSAGE_BYTES: usize = 120;
/// The limit on what is repeated to give a row its context, other than the header.
const MAX_CAPTION_BYTES: usize = 100;
const SUPERSCRIPT_DIGITS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";
/// The places to split, from best to worst: before a heading, or after a paragraph, sentence, line or word.
const BREAKS: [&[&str]; 5] = [
    &["\n\n#"],
    &["\n\n"],
    &[". ", ".\n", "? ", "?\n", "! ", "!\n", "。", "？", "！"],
    &["\n"],
    &[" ", "\t", "，", "、"],
];

pub fn split(page: &Content) -> Vec<String> {
    let mut passages = Vec::new();
    let mut prose = String::new();
    for block in &page.blocks {
        match block {
            Block::Text(text) => prose += &normalize(text),
            Block::Table(table) if table.bytes() <= MAX_PASSAGE_BYTES && fits_in_prose(table) => {
                prose.truncate(prose.trim_end().len());
                prose += &normalize(&format!("\n\n{table}\n"));
            }
            Block::Table(table) => split_table(&std::mem::take(&mut prose), table, &mut passages),
        }
    }
    passages.extend(split_text(&prose, MAX_PASSAGE_BYTES).map(String::from));
    passages.into_iter().map(|passage| passage.trim().to_owned()).filter(|it| !it.is_empty()).collect()
}

/// A paragraph up to this length is never split.
fn fits_in_prose(table: &Table) -> bool {
    table.to_string().len() < MAX_PASSAGE_BYTES - MIN_PASSAGE_BYTES
}

/// Gives each passage whole rows, under the table's caption and header. `prose` is the text before it.
fn split_table(prose: &str, table: &Table, passages: &mut Vec<String>) {
    let line = |row: &[Cell]| normalize(&table::join(row.iter().map(Cell::text)));
    let header_rows = table.header_rows();
    let mut prose = prose.trim_end().to_owned();
    prose.extend(table.rows()[..header_rows.start].iter().map(|title| format!("\n{}", line(title))));
    let last_paragraph = prose.rfind("\n\n").unwrap_or(0);
    let has_caption = prose.len() - last_paragraph <= MAX_CAPTION_BYTES;
    let caption = prose.split_off(if has_caption { last_paragraph } else { prose.len() });
    passages.extend(split_text(&prose, MAX_PASSAGE_BYTES).map(String::from));

    let labels = Vec::from_iter(table.labels().iter().map(|label| normalize(label)));
    let head = format!("{}\n{}", caption.trim(), table::join(labels.iter().map(String::as_str)));
    let head = head.trim();
    let fits = |head: &str, line: &str| head.len() + 1 + line.len() <= MAX_PASSAGE_BYTES;
    let mut open: Option<String> = None;
    let mut has_shown_head = false;
    for row in &table.rows()[header_rows.end..] {
        let line = line(row);
        passages.extend(open.take_if(|passage| !fits(passage, &line)));
        if fits(head, &line) {
            open.get_or_insert_with(|| head.into()).extend(["\n", &line]);
            has_shown_head = true;
        } else {
            passages.extend(split_row(&labels, row));
        }
    }
    passages.extend(open);
    passages.extend(split_text(if has_shown_head { "" } else { head }, MAX_PASSAGE_BYTES).map(String::from));
}

/// Splits a row that is too long to stand under its header. Each value gets its label instead, and each
/// passage begins with the row's first value.
fn split_row(labels: &[String], row: &[Cell]) -> Vec<String> {
    let cut = |text: &str| text[..text.floor_char_boundary(MAX_CAPTION_BYTES)].to_owned();
    let mut fields = Vec::new();
    for (column, cell) in row.iter().enumerate() {
        let label = labels.get(column).filter(|label| !label.is_empty());
        let label = label.map_or_else(String::new, |label| cut(label) + ": ");
        let room = MAX_PASSAGE_BYTES - MAX_CAPTION_BYTES - SEPARATOR.len() - label.len();
        fields.extend(split_text(&normalize(cell.text()), room).map(|piece| format!("{label}{piece}")));
    }
    let key = fields.first().map(|first| cut(first)).unwrap_or_default();
    let mut passages: Vec<String> = Vec::new();
    for field in fields {
        match passages.last_mut() {
            None => passages.push(field),
            Some(last) if last.len() + SEPARATOR.len() + field.len() <= MAX_PASSAGE_BYTES => {
                last.extend([SEPARATOR, &field]);
            }
            Some(_) => passages.push([&*key, SEPARATOR, &field].concat()),
        }
    }
    passages
}

fn split_text(text: &str, max_bytes: usize) -> impl Iterator<Item = &str> {
    let mut rest = text.trim();
    let pieces = std::iter::from_fn(move || {
        let (piece, after) = (!rest.is_empty()).then(|| rest.split_at(first_break(rest, max_bytes)))?;
        rest = after.trim_start();
        Some(piece.trim_end())
    });
    pieces.filter(|piece| piece.contains(char::is_alphanumeric))
}

fn first_break(text: &str, max_bytes: usize) -> usize {
    if text.len() <= max_bytes {
        return text.len();
    }
    let head = &text[..text.floor_char_boundary(max_bytes)];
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
            ' '..='~' => plain.push(character),
            // The index would take 1500¹ for one word.
            _ if SUPERSCRIPT_DIGITS.contains(character)
                && plain.ends_with(|it: char| it.is_ascii_digit()) =>
            {
                plain.extend([' ', character]);
            }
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
    use crate::vault::reader::table::tests::table;

    fn split(text: &str) -> Vec<String> {
        super::split(&text.to_owned().into())
    }

    fn split_after(prose: &str, rows: impl Iterator<Item = String>) -> Vec<String> {
        let mut page = Content::from(prose.to_owned());
        page.push_table(table(rows));
        super::split(&page)
    }

    #[test]
    fn each_passage_of_a_long_table_has_whole_rows_under_the_caption_and_the_header() {
        let rows = (100..200).map(|n| format!("E{n},The fan in bay {n} has stopped. Fit a new one."));
        let passages =
            split_after("Read this first.\n\nFaults\n\n", ["Code,Meaning".into()].into_iter().chain(rows));
        assert_eq!(passages[0], "Read this first.");
        let rows = passages[1..].iter().map(|it| it.strip_prefix("Faults\nCode | Meaning\n").unwrap());
        let expected = (100..200).map(|n| format!("E{n} | The fan in bay {n} has stopped. Fit a new one."));
        assert!(rows.flat_map(str::lines).eq(expected));
    }

    #[test]
    fn each_piece_of_a_wide_row_has_its_labels_and_the_first_value() {
        let row = |prefix| Vec::from_iter((0..80).map(|column| format!("{prefix}{column}"))).join(",");
        let passages = split_after("", ["label", "a", "b"].into_iter().map(row));
        let found = passages.iter().find(|it| it.contains("b77")).unwrap();
        assert!(found.starts_with("label0: b0 | ") && found.contains("| label77: b77 |"), "{found}");
    }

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
        assert_eq!(split("1500¹² for 80 m²"), ["1500 ¹² for 80 m²"]);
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
