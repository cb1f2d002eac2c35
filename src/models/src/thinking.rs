//! Keeps reasoning out of streamed text, for hosts that leave `<think>` blocks in it.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Debug, Default)]
pub struct ThinkingFilter {
    /// An unfinished block, or what may be the start of its tag.
    held: String,
    has_shown: bool,
}

impl ThinkingFilter {
    /// The part of the text so far that is now known to be visible.
    pub fn push(&mut self, piece: &str) -> String {
        self.held.push_str(piece);
        let mut visible = String::new();
        while let Some(start) = self.held.find(OPEN)
            && let Some(length) = self.held[start..].find(CLOSE)
        {
            visible += &self.show(start);
            self.held.drain(..length + CLOSE.len());
        }
        let partial_tag = || self.held.rfind('<').filter(|&at| OPEN.starts_with(&self.held[at..]));
        let certain = self.held.find(OPEN).or_else(partial_tag).unwrap_or(self.held.len());
        visible + &self.show(certain)
    }

    /// The rest. An unclosed tag in the middle of a complete answer was a quotation, not a block.
    pub fn finish(&mut self) -> String {
        let only_thought = !self.has_shown && self.held.starts_with(OPEN);
        self.show(if only_thought { 0 } else { self.held.len() })
    }

    fn show(&mut self, length: usize) -> String {
        let text = &self.held[..length];
        let visible = if self.has_shown { text } else { text.trim_start() }.to_owned();
        self.held.drain(..length);
        self.has_shown |= !visible.is_empty();
        visible
    }
}
