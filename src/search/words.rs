//! Text as FTS5 needs it. Its tokeniser folds case and accents, but finds no words in CJK.

const MOST_TERMS: usize = 64;
/// They are in nearly every passage, so a question would match them all.
const COMMON: &[&str] = &[
    "a", "an", "the", "i", "me", "my", "you", "your", "it", "is", "are", "was", "do", "does", "did", "of",
    "to", "in", "on", "for", "and", "or", "what", "which", "s", "about", "that", "this",
];

/// Each CJK character becomes a word.
pub fn for_index(text: &str) -> String {
    let spaced =
        |character| if is_unspaced(character) { format!(" {character} ") } else { character.to_string() };
    text.chars().map(spaced).collect()
}

/// Matches any of the text's words, or of its pairs of CJK characters. `None` if it has none.
///
/// Every term is quoted and holds no punctuation, so no text is ever read as FTS5's syntax.
pub fn query(text: &str) -> Option<String> {
    let is_separator =
        |c: char| c.is_whitespace() || c.is_control() || c.is_ascii_punctuation() || is_unspaced_stop(c);
    let characters: Vec<_> = text.to_lowercase().chars().collect();
    let runs = characters
        .split(|&c| is_separator(c))
        .flat_map(|word| word.chunk_by(|&a, &b| is_unspaced(a) == is_unspaced(b)));
    let terms = runs.flat_map(|run| match run {
        [first, _, ..] if is_unspaced(*first) => {
            run.windows(2).map(|pair| format!("{} {}", pair[0], pair[1])).collect()
        }
        word => vec![word.iter().collect::<String>()],
    });
    let terms: Vec<_> = terms.filter(|term| term.contains(char::is_alphanumeric)).take(MOST_TERMS).collect();
    let is_telling = |term: &&String| !COMMON.contains(&term.as_str());
    let has_telling = terms.iter().any(|term| is_telling(&term));
    let quoted: Vec<_> = terms
        .iter()
        .filter(|term| !has_telling || is_telling(term))
        .map(|term| format!("\"{term}\""))
        .collect();
    (!quoted.is_empty()).then(|| quoted.join(" OR "))
}

/// Han, kana, Hangul and Thai. Korean has spaces, but its words carry their endings with them.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e01}'..='\u{e5b}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3134f}')
}

fn is_unspaced_stop(character: char) -> bool {
    matches!(character, '\u{2010}'..='\u{2027}' | '\u{3000}'..='\u{303f}' | '！' | '，' | '：' | '；' | '？')
}
