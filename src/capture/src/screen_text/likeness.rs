//! Tells how two readings in the same place are related.

use base::text::fold_confusable;
use ocr::Phrase;

/// OCR invents or loses these characters between two letters, at a speck or a pointer's edge.
const NOISE_CHARS: [char; 7] = [' ', '.', ',', '-', '\'', '‘', '’'];
/// A text cursor is read as one of these.
const CURSOR_CHARS: [char; 3] = ['_', '|', ' '];
/// Two readings of one line differ in their ends by up to this many pixels, which is less than a letter.
const EDGE_TOLERANCE: u32 = 4;

/// Returns whether both are one text, of which one reading may be wrong.
pub fn are_same(old: &Phrase, new: &Phrase) -> bool {
    let is_as_wide = old.area.width.abs_diff(new.area.width) <= EDGE_TOLERANCE;
    without_marks(old) == without_marks(new)
        || is_as_wide && normalize(&old.text).eq(normalize(&new.text))
        || is_as_wide
            && [(new, old), (old, new)]
                .iter()
                .any(|(bad, good)| bad.doubt_count() > 0 && bad.is_fragment_of(good))
}

/// Returns whether `long` is `short` with more at its end, or with what had been hidden.
pub fn has_grown(short: &Phrase, long: &Phrase) -> bool {
    let unspaced = |text: &str| text.trim_end_matches(CURSOR_CHARS).replace(' ', "");
    let is_continued = short.area.x.abs_diff(long.area.x) <= EDGE_TOLERANCE
        && unspaced(&long.text).starts_with(&unspaced(&short.text));
    short.area.width + EDGE_TOLERANCE < long.area.width && (is_continued || short.is_fragment_of(long))
}

pub fn are_similar(old: &Phrase, new: &Phrase) -> bool {
    strsim::normalized_levenshtein(&old.text, &new.text) >= 0.5
}

/// Leaves out a cursor, and the lone character as which a spinner or an icon is read.
fn without_marks(phrase: &Phrase) -> &str {
    let is_lone = |word: &str| word.chars().count() == 1;
    let text = phrase.text.trim_end_matches(CURSOR_CHARS);
    let is_count = |word: &str| word.contains(|it: char| it.is_ascii_digit()) && phrase.doubt_count() == 0;
    let text =
        text.split_once(' ').filter(|(first, _)| is_lone(first) && !is_count(first)).map_or(text, |it| it.1);
    let is_sign = |word: &str| is_lone(word) && !word.contains(char::is_alphanumeric);
    text.rsplit_once(' ').filter(|(_, last)| is_sign(last)).map_or(text, |it| it.0)
}

/// Removes from a text what differs between two readings of it. Marks beside a digit stay, and so do all
/// other marks: they may be a sign, a decimal point or a ticked box.
fn normalize(text: &str) -> impl Iterator<Item = char> {
    let is_noise = move |&(at, _): &(usize, char)| {
        let (before, after) =
            (text[..at].trim_end_matches(NOISE_CHARS), text[at..].trim_start_matches(NOISE_CHARS));
        text[at..].starts_with(NOISE_CHARS)
            && before.ends_with(char::is_alphabetic)
            && after.starts_with(char::is_alphabetic)
    };
    text.char_indices()
        .filter(move |it| !is_noise(it))
        .flat_map(|(_, it)| it.to_lowercase())
        .map(fold_confusable)
}
