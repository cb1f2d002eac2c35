//! Splits text into sentences as it streams in.

/// A sentence this long is cut at a space, so that speech need not wait for all of it.
const SOFT_LIMIT_BYTES: usize = 240;

#[derive(Debug, Default)]
pub struct SentenceSplitter(String);

impl SentenceSplitter {
    /// Returns the sentences that `text` completes, each with the space before it.
    pub fn push(&mut self, text: &str) -> Vec<String> {
        let mut complete = Vec::new();
        for character in text.chars() {
            let limit = if character.is_whitespace() { SOFT_LIMIT_BYTES } else { 2 * SOFT_LIMIT_BYTES };
            if self.0.len() >= limit || ends_before(&self.0, character) {
                complete.push(self.flush());
            }
            self.0.push(character);
        }
        complete
    }

    pub fn flush(&mut self) -> String {
        std::mem::take(&mut self.0)
    }
}

/// Returns whether `sentence` is complete, given that `next` follows it.
pub fn ends_before(sentence: &str, next: char) -> bool {
    match sentence.trim_end_matches(is_closer).chars().next_back() {
        // CJK stops need no space after them.
        Some(last) if is_cjk_stop(last) => !is_closer(next) && !is_cjk_stop(next),
        Some(last) if is_stop(last) && !is_within_command(sentence) => next.is_whitespace(),
        _ => next == '\n' && !sentence.trim().is_empty(),
    }
}

/// A stop ends nothing within a code span, and a dot that stands alone is a folder, as in `git add . && make`.
fn is_within_command(sentence: &str) -> bool {
    sentence.matches('`').count() % 2 == 1 || [" .", " .."].iter().any(|folder| sentence.ends_with(folder))
}

pub fn is_stop(character: char) -> bool {
    matches!(character, '.' | '!' | '?' | '…' | '।' | '؟') || is_cjk_stop(character)
}

pub fn is_cjk_stop(character: char) -> bool {
    matches!(character, '。' | '！' | '？' | '｡')
}

fn is_closer(character: char) -> bool {
    matches!(character, '"' | '\'' | ')' | ']' | '*' | '_' | '`' | '”' | '’' | '»' | '」' | '』' | '）')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_at_stops_lines_and_length_and_none_is_lost() {
        let mut splitter = SentenceSplitter::default();
        assert_eq!(splitter.push("It is 3.5 \"now.\" Why"), ["It is 3.5 \"now.\""]);
        assert_eq!(splitter.push("?\n- one\n失败。好"), [" Why?", "\n- one", "\n失败。"]);
        assert_eq!(splitter.flush(), "好");
        assert_eq!(
            splitter.push("Run `ls a? b` or cd .. now. Ou ? "),
            ["Run `ls a? b` or cd .. now.", " Ou ?"]
        );
        splitter.flush();

        let endless = "word ".repeat(100) + &"x".repeat(1000);
        let cut = splitter.push(&endless);
        assert!(cut[0].ends_with("word") && cut.iter().all(|piece| piece.len() <= 2 * SOFT_LIMIT_BYTES));
        assert_eq!(cut.concat() + &splitter.flush(), endless);
    }
}
