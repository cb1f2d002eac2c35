//! Prepares a sentence for TTS by removing its Markdown, which a voice would spell out.

/// Returns the text to speak, which is empty if nothing in `sentence` can be said.
pub fn to_spoken_text(sentence: &str) -> String {
    let line = sentence.trim();
    if ["```", "~~~"].iter().any(|fence| line.strip_prefix(fence).is_some_and(|rest| !rest.contains(fence))) {
        return String::new();
    }
    let line = without_link_targets(line.trim_start_matches(['#', '>', ' ']));
    let line = ["- ", "+ ", "• "].iter().find_map(|bullet| line.strip_prefix(bullet)).unwrap_or(&line);
    let bare = line
        .replace("**", "")
        .replace(['`', '~'], "")
        .replace(['*', '_', '[', ']', '|'], " ")
        .replace(char::is_control, " ");

    let mut words: Vec<String> = Vec::new();
    for word in bare.split_whitespace() {
        let follows_a_number = words.last().is_some_and(|last| last.ends_with(|c: char| c.is_ascii_digit()));
        words.push(match word.strip_prefix('s') {
            Some(rest) if follows_a_number && !rest.contains(char::is_alphanumeric) => {
                format!("seconds{rest}")
            }
            _ => word.to_owned(),
        });
    }
    let plain = words.join(" ");
    if plain.contains(char::is_alphanumeric) { plain } else { String::new() }
}

/// Keeps only the label of each link, such as `[the manual](https://...)`.
fn without_link_targets(mut line: &str) -> String {
    let mut kept = String::new();
    while let Some((label, rest)) = line.split_once("](")
        && let Some((_, rest)) = rest.split_once(')')
    {
        kept += label;
        line = rest;
    }
    kept + line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_goes_and_words_stay() {
        for (written, spoken) in [
            ("\n## The **disk** is `full`.", "The disk is full."),
            ("- See [the log](http://box/a.txt), then _retry_", "See the log, then retry"),
            ("| ERR_DISK | -5 |", "ERR DISK -5"),
            ("-5 is below 0", "-5 is below 0"),
            ("12.5 s ago, for 2 frames (0.07 s):", "12.5 seconds ago, for 2 frames (0.07 seconds):"),
            ("3 screens in C#", "3 screens in C#"),
            ("[[h@'loU]]", "h@'loU"),
            ("```Error 3*4```", "Error 3 4"),
            ("```rust", ""),
            ("|---|---|", ""),
        ] {
            assert_eq!(to_spoken_text(written), spoken);
        }
    }
}
