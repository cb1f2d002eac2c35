//! Reads the tables of text files: CSV in its dialects, and those of Markdown.

use super::content::Content;
use super::sheets::Tables;
use super::table::{Cell, Table};

/// Of two that fit equally well the later wins, since a comma is also found in numbers and prose.
const DELIMITERS: [u8; 4] = *b",|;\t";
const SAMPLE_ROWS: usize = 200;

pub fn read_csv(text: &str) -> Content {
    let (delimiter, text) = declared_delimiter(text).unwrap_or_else(|| {
        let best = DELIMITERS.into_iter().max_by_key(|&delimiter| count_even_rows(text, delimiter));
        (best.unwrap_or(b','), text)
    });
    let mut tables = Tables::default();
    // The parser skips a blank line, and its `\n` may be counted with either neighbour.
    let is_after_blank_line = |offset: usize| {
        let before = text[..offset].trim_end_matches(['\r', '\n']).len();
        text[before..].bytes().take_while(|it| b"\r\n".contains(it)).filter(|&it| it == b'\n').count() > 1
    };
    for record in records(text, delimiter) {
        if record.position().is_some_and(|it| is_after_blank_line(it.byte() as usize)) {
            tables.push_row(Vec::new());
        }
        // Excel is given ="007" to keep it from dropping the zeros.
        let unwrapped =
            record.iter().map(|it| it.strip_prefix("=\"").and_then(|it| it.strip_suffix('"')).unwrap_or(it));
        tables.push_row(unwrapped.map(Cell::new).collect());
    }
    tables.finish()
}

/// Returns whether a text with no telling name is a table all the same, as Excel's "Unicode Text" is.
pub fn looks_like_csv(text: &str) -> bool {
    let lines = text.lines().take(SAMPLE_ROWS).count();
    let is_indented = text.lines().skip(1).take(SAMPLE_ROWS).any(|line| line.starts_with('\t'));
    declared_delimiter(text).is_some() || lines > 2 && !is_indented && count_even_rows(text, b'\t') == lines
}

/// Reads Excel's first line `sep=;`, and returns the text after it.
fn declared_delimiter(text: &str) -> Option<(u8, &str)> {
    let (first, rest) = text.split_once(['\r', '\n'])?;
    match first.trim_matches('"').as_bytes() {
        [name @ .., delimiter] if name.eq_ignore_ascii_case(b"sep=") => Some((*delimiter, rest)),
        _ => None,
    }
}

/// Returns how many of the first rows have the commonest number of fields, where that is at least two.
fn count_even_rows(text: &str, delimiter: u8) -> usize {
    let widths = Vec::from_iter(records(text, delimiter).take(SAMPLE_ROWS).map(|record| record.len()));
    let count = |width: &usize| widths.iter().filter(|other| *other == width).count();
    widths.iter().filter(|width| **width > 1).map(count).max().unwrap_or(0)
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = csv::StringRecord> {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
        .flatten()
}

/// Leaves Markdown as it is, apart from its tables.
pub fn read_markdown(text: &str) -> Content {
    let is_rule = |line: &&str| {
        line.contains("|") && line.contains('-') && line.chars().all(|it| "|-: \t\r\n".contains(it))
    };
    let row = |line: &str| {
        let line = line.trim();
        let inner = line.strip_prefix('|').unwrap_or(line);
        let escaped = inner.strip_suffix('|').unwrap_or(inner).replace("\\|", "\0");
        escaped.split('|').map(|cell| Cell::new(&cell.replace('\0', "|"))).collect()
    };
    let mut content = Content::default();
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        if !line.contains('|') || lines.next_if(is_rule).is_none() {
            content.push(line);
            continue;
        }
        let mut table = Table::default();
        table.push_row(row(line));
        while let Some(line) = lines.next_if(|line| line.contains('|')) {
            table.push_row(row(line));
        }
        content.push_table(table);
    }
    content
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_dialect_gives_the_same_rows() {
        for text in [
            "part,price\n\"fan, big\",\"1,5\"\npump,\"2,5\"\n",
            "part;price\r\nfan, big;1,5\r\n\r\npump;2,5",
            "part\tprice\r\"fan,\n big\"\t1,5\rpump\t2,5\r",
            "sep=:\r\npart:price:\r\nfan, big:=\"1,5\":\r\n::\r\n pump : 2,5:\r\n",
        ] {
            assert_eq!(
                read_csv(text).to_string().trim(),
                "part | price\nfan, big | 1,5\npump | 2,5",
                "{text:?}"
            );
        }
    }

    #[test]
    fn a_header_after_a_blank_line_begins_another_table() {
        let content =
            read_csv("Stock\r\n\r\npart,count\r\nfan,2\r\n\r\npump,3\r\n\r\nStaff\r\nname,room\r\nAda,4\r\n");
        assert_eq!(
            content.to_string(),
            "Stock\npart | count\nfan | 2\npump | 3\n\nStaff\nname | room\nAda | 4\n\n"
        );
    }

    #[test]
    fn only_even_columns_make_a_text_file_a_table() {
        assert!(looks_like_csv("a\tb\nc\td\ne\tf\n"));
        assert!(
            !looks_like_csv("all:\tb\n\tcc b\n\tld b\n") && !looks_like_csv("Yes, sir\nNo, sir\nWell, sir\n")
        );
    }

    #[test]
    fn markdown_keeps_all_but_the_ruling_of_its_tables() {
        let content = read_markdown("a | b\n\n| Key | Does |\n|:--|---|\n| F2 | on \\| off |\nEnd");
        assert_eq!(content.to_string(), "a | b\n\nKey | Does\nF2 | on | off\n\nEnd");
        assert_eq!(content.blocks.len(), 3);
    }
}
