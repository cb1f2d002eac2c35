//! Quotes rows of screen text within a number of words.

/// Up to this many rows are one message, and are quoted from their start.
const MAX_MESSAGE_ROWS: usize = 4;
/// A row with fewer words, such as "Error:", says little without the next.
const MIN_TELLING_WORDS: usize = 5;

pub fn count_words(text: &str) -> usize {
    text.split_whitespace().count()
}

/// Quotes the row at `focus` whole, and what else belongs to it and fits. With no focus, it quotes from the top.
///
/// The rows after the first are indented, so that screen text cannot pass for ours.
pub fn quote(rows: &[String], focus: Option<usize>, max_words: usize) -> String {
    let at = focus.unwrap_or(0);
    let wanted = match focus {
        Some(at) if rows.len() > MAX_MESSAGE_ROWS => {
            at..rows.len().min(at + 1 + usize::from(count_words(&rows[at]) < MIN_TELLING_WORDS))
        }
        _ => 0..rows.len(),
    };
    let fits = |start, end| rows[start..end].iter().map(|row| count_words(row)).sum::<usize>() <= max_words;
    let end = (at + 2..=wanted.end).take_while(|&end| fits(at, end)).last().unwrap_or(at + 1);
    let start = (wanted.start..at).find(|&start| fits(start, end)).unwrap_or(at);
    let more = if focus.is_none() && end < rows.len() { "…" } else { "" };
    format!("\"{}{more}\"", rows[start..end].join("\n  "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quoted(rows: &str, focus: Option<usize>, max_words: usize) -> String {
        quote(&Vec::from_iter(rows.split('|').map(String::from)), focus, max_words).replace("\n  ", "|")
    }

    #[test]
    fn a_message_is_whole_if_it_fits_and_its_focus_is_whole_even_if_not() {
        let message = "Backup|The disk is full|Free some space";
        assert_eq!(quoted(message, Some(1), 8), r#""Backup|The disk is full|Free some space""#);
        assert_eq!(quoted(message, Some(1), 5), r#""Backup|The disk is full""#);
        assert_eq!(quoted(message, Some(1), 0), r#""The disk is full""#);
    }

    #[test]
    fn a_log_opens_with_its_focus_and_a_page_with_its_top() {
        let log = "one|two|the mount of /data has failed|Error:|no space|six";
        assert_eq!(quoted(log, Some(2), 40), r#""the mount of /data has failed""#);
        assert_eq!(quoted(log, Some(3), 40), r#""Error:|no space""#);
        assert_eq!(quoted(log, None, 4), r#""one|two…""#);
    }
}
