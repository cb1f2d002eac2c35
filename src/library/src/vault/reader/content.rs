//! What every reader gives: text and tables, in the order of reading.

use std::fmt;

use super::table::Table;

pub const PAGE_BREAK: char = '\x0c';

#[derive(Debug, Clone)]
pub enum Block {
    Text(String),
    Table(Table),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Script {
    #[default]
    Normal,
    Superscript,
    Subscript,
}

#[derive(Debug, Clone, Default)]
pub struct Content {
    pub blocks: Vec<Block>,
    /// The script of the last text.
    script: Script,
}

impl Content {
    pub fn push(&mut self, text: &str) {
        self.push_in(Script::Normal, text);
    }

    /// Marks a change of script where plain text would read as another word or number: 1500¹ is `1500^1`.
    pub fn push_in(&mut self, script: Script, text: &str) {
        let Some(next) = text.chars().next() else { return };
        let previous_script = std::mem::replace(&mut self.script, script);
        let last = self.last_char().filter(|last| script != previous_script && !last.is_whitespace());
        let mark = last.map_or("", |last| match (previous_script, script) {
            // This is an ordinal, such as 1st.
            (_, Script::Superscript) if last.is_numeric() && next.is_alphabetic() => "",
            (_, Script::Superscript) if next.is_alphanumeric() || matches!(next, '-' | '−') => "^",
            (_, Script::Subscript) if last.is_numeric() && next.is_numeric() => "_",
            (Script::Superscript, _) if next.is_alphanumeric() => " ",
            _ if last.is_numeric() && next.is_numeric() => " ",
            _ => "",
        });
        self.last_text().extend([mark, text]);
    }

    /// Marks text that is struck through as Markdown does, since it is shown but no longer holds.
    pub fn push_struck(&mut self, struck: &Self) {
        let text = struck.to_string();
        match text.trim() {
            "" => self.push(&text),
            words => self.push(&text.replacen(words, &format!("~~{words}~~"), 1)),
        }
    }

    pub fn end_word(&mut self) {
        if self.last_char().is_some_and(|last| !last.is_whitespace()) {
            self.push(" ");
        }
    }

    pub fn end_line(&mut self) {
        self.end_with("\n");
    }

    pub fn end_paragraph(&mut self) {
        self.end_with("\n\n");
    }

    pub fn push_table(&mut self, table: Table) {
        self.blocks.extend((!table.is_empty()).then_some(Block::Table(table)));
    }

    /// Adds `other` as paragraphs of its own.
    pub fn append(&mut self, other: Self) {
        for block in other.blocks {
            self.end_paragraph();
            match block {
                Block::Text(text) => self.push(&text),
                Block::Table(table) => self.push_table(table),
            }
            self.end_paragraph();
        }
    }

    /// Adds `other` so that its first text stays on the last line.
    pub fn continue_line(&mut self, mut other: Self) {
        if let Some(Block::Text(first)) = other.blocks.first() {
            self.push(first.trim_start());
            other.blocks.remove(0);
        }
        self.append(other);
    }

    pub fn last_char(&self) -> Option<char> {
        if let Some(Block::Text(text)) = self.blocks.last() { text.chars().next_back() } else { None }
    }

    pub fn bytes(&self) -> usize {
        let bytes = |block: &Block| match block {
            Block::Text(text) => text.len(),
            Block::Table(table) => table.bytes(),
        };
        self.blocks.iter().map(bytes).sum()
    }

    /// Splits at each [`PAGE_BREAK`] that has something after it.
    pub fn into_pages(mut self) -> impl Iterator<Item = Self> {
        if let Some(Block::Text(text)) = self.blocks.last_mut() {
            text.truncate(text.trim_end().len());
        }
        let mut blocks = self.blocks.into_iter();
        // The text in which the last page ended, and where the next begins in it.
        let mut rest = Some((String::new(), 0));
        std::iter::from_fn(move || {
            let (mut text, mut start) = rest.take()?;
            let mut page = Self::default();
            loop {
                if let Some((head, _)) = text[start..].split_once(PAGE_BREAK) {
                    page.push(head);
                    start += head.len() + PAGE_BREAK.len_utf8();
                    rest = Some((text, start));
                    return Some(page);
                }
                page.push(&text[start..]);
                (text, start) = (String::new(), 0);
                match blocks.next() {
                    Some(Block::Text(next)) => text = next,
                    Some(Block::Table(table)) => page.push_table(table),
                    None => return Some(page),
                }
            }
        })
    }

    fn end_with(&mut self, ending: &str) {
        if let Some(Block::Text(text)) = self.blocks.last_mut() {
            text.truncate(text.trim_end_matches(' ').len());
            while !text.ends_with(ending) {
                text.push('\n');
            }
        }
    }

    fn last_text(&mut self) -> &mut String {
        if !matches!(self.blocks.last(), Some(Block::Text(_))) {
            self.blocks.push(Block::Text(String::new()));
        }
        let Some(Block::Text(text)) = self.blocks.last_mut() else { unreachable!("one has just been added") };
        text
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { blocks: vec![Block::Text(text)], script: Script::Normal }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.blocks.iter().try_for_each(|block| match block {
            Block::Text(text) => f.write_str(text),
            Block::Table(table) => writeln!(f, "{table}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Script::*;
    use super::*;

    #[test]
    fn a_change_of_script_joins_no_numbers_and_splits_no_words() {
        for (pieces, expected) in [
            (&[(Normal, "1500"), (Superscript, "1"), (Superscript, "2"), (Normal, "30")][..], "1500^12 30"),
            (&[(Normal, "rent"), (Superscript, "a")], "rent^a"),
            (&[(Normal, "10"), (Superscript, "-3"), (Normal, " s")], "10^-3 s"),
            (&[(Normal, "1"), (Superscript, "st"), (Normal, " floor")], "1st floor"),
            (&[(Normal, "H"), (Subscript, "2"), (Normal, "O, 101"), (Subscript, "2")], "H2O, 101_2"),
        ] {
            let mut content = Content::default();
            pieces.iter().for_each(|&(script, text)| content.push_in(script, text));
            assert_eq!(content.to_string(), expected);
        }
    }
}
