//! Keeps reasoning out of streamed text, for hosts that leave `<think>` blocks in it.

const OPEN_TAG: &str = "<think>";
const CLOSE_TAG: &str = "</think>";

#[derive(Debug, Default)]
pub struct ThinkingFilter {
    /// An unfinished block, or what may be the start of its opening tag.
    pending: String,
    has_output: bool,
}

impl ThinkingFilter {
    /// Adds text, and returns whatever is now known to be visible.
    pub fn push(&mut self, piece: &str) -> String {
        self.pending.push_str(piece);
        let mut visible = String::new();
        while let Some(start) = self.pending.find(OPEN_TAG)
            && let Some(length) = self.pending[start..].find(CLOSE_TAG)
        {
            visible += &self.emit(start);
            self.pending.drain(..length + CLOSE_TAG.len());
        }
        let partial_tag = || self.pending.rfind('<').filter(|&at| OPEN_TAG.starts_with(&self.pending[at..]));
        let certain = self.pending.find(OPEN_TAG).or_else(partial_tag).unwrap_or(self.pending.len());
        visible + &self.emit(certain)
    }

    /// Returns the remaining text. An unclosed tag in the middle of a complete answer is kept as a quotation.
    pub fn finish(&mut self) -> String {
        let only_thought = !self.has_output && self.pending.starts_with(OPEN_TAG);
        self.emit(if only_thought { 0 } else { self.pending.len() })
    }

    fn emit(&mut self, length: usize) -> String {
        let text = &self.pending[..length];
        let visible = if self.has_output { text } else { text.trim_start() }.to_owned();
        self.pending.drain(..length);
        self.has_output |= !visible.is_empty();
        visible
    }
}
