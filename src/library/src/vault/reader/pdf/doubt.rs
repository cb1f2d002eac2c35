//! Tells which lines of a text layer are worth checking by OCR, and whether OCR contradicts them.
//!
//! A font may draw the right letters and name the wrong ones. Doubt only costs time, since a line is dropped
//! only if OCR confidently reads something else there, so these tests need not know every language.

use base::text::terms;
use protocol::Size;
use unicode_normalization::UnicodeNormalization;

use super::layer::PAGE_SIDE;
use crate::vault::reader::layout::{Line, is_private};

/// In the languages of the Latin script, at least these shares of the letters are among these.
const USUAL_LETTERS: [(&str, f32); 2] = [("aeiouy", 0.36), ("aeinorstlu", 0.62)];
/// A share that is short by this many standard deviations is no accident.
const MAX_DEVIATIONS: f32 = 3.0;
/// Less text than this tells nothing.
const MIN_CHARACTERS: usize = 16;
/// OCR gets at least this much of a true line right.
const MIN_SIMILARITY: f64 = 0.6;

/// Returns whether a text is unlike any language, as its encoding was lost.
pub fn is_gibberish(text: &str) -> bool {
    let tokens = || text.split_whitespace();
    let length: usize = tokens().map(str::len).sum();
    let odd: usize = tokens().filter(|token| is_odd(token)).map(str::len).sum();
    let words = tokens().filter(|token| !token.contains(|it: char| it.is_ascii_digit() || it == '_'));
    let letters = String::from_iter(words.flat_map(|word| word.nfd()).filter(char::is_ascii_alphabetic))
        .to_ascii_lowercase();
    let is_rare = |&(usual, share): &(&str, f32)| {
        let (count, found) =
            (letters.len() as f32, letters.chars().filter(|&it| usual.contains(it)).count() as f32);
        count * share - found > MAX_DEVIATIONS * (count * share * (1.0 - share)).sqrt()
    };
    length >= MIN_CHARACTERS && (2 * odd > length || USUAL_LETTERS.iter().any(is_rare))
}

/// Returns whether a text is mostly of a script that [`is_gibberish`] cannot judge.
pub fn is_foreign(text: &str) -> bool {
    2 * text.chars().filter(|it| it.is_alphabetic() && *it > '\u{24f}').count() > text.chars().count()
}

/// Returns whether a line is mostly of characters that stand for nothing.
pub fn is_meaningless(line: &Line) -> bool {
    let text = line.text();
    let count = text.chars().filter(|&it| is_void(it)).count();
    count > 1 && 2 * count > text.chars().count()
}

/// Returns whether OCR has read other text where `line` is.
pub fn is_contradicted(line: &Line, read: &[Line]) -> bool {
    let margin = Size { width: line.area.height / 2, height: line.area.height / 4 };
    let area = line.area.expanded(margin, Size { width: PAGE_SIDE, height: PAGE_SIDE });
    let words = read.iter().flat_map(|line| &line.words).filter(|word| word.area.fraction_inside(area) > 0.5);
    let seen = Vec::from_iter(words.map(|word| &*word.text)).join(" ");
    let (claimed, found) = (terms(&line.text()).concat(), terms(&seen).concat());
    !found.is_empty()
        && !seen.contains(char::REPLACEMENT_CHARACTER)
        && strsim::normalized_levenshtein(&claimed, &found) < MIN_SIMILARITY
}

/// A wrong mapping may turn the spaces into signs, or another script into accented letters.
fn is_odd(token: &str) -> bool {
    let joins_words = |three: &[u8]| {
        three[0].is_ascii_alphabetic()
            && b"!\"#$%&*+;?@^`~".contains(&three[1])
            && three[2].is_ascii_alphabetic()
    };
    let accented = token.chars().filter(|it| ('\u{80}'..='\u{ff}').contains(it)).count();
    token.contains(is_void)
        || token.as_bytes().windows(3).any(joins_words)
        || accented > 2 && 2 * accented > token.chars().count()
}

fn is_void(character: char) -> bool {
    character.is_control() || is_private(character) || character == char::REPLACEMENT_CHARACTER
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENGLISH: &str = "The warranty on the controller ends in September. Replacement disks are delivered \
        on the next working day, so keep this page with the other papers for the cabinet.";

    #[test]
    fn languages_are_not_gibberish_and_wrong_mappings_are() {
        for text in [
            ENGLISH,
            "Najemca zobowiązuje się płacić czynsz do piątego dnia każdego miesiąca.",
            "Die Schlüsselübergabe erfolgt frühestens am 1. März um 14:30 Uhr.",
            "Договор аренды квартиры заключён на один год.",
            "<glob pattern=\"*.diff\"/> errorDescription 4d 49 4d ALIAS_LIST_OFFSET",
            "E410 12.50 K7300 2028-09-30 4,200",
        ] {
            assert!(!is_gibberish(text), "{text}");
        }
        let mapped = |map: &dyn Fn(u32) -> u32| {
            let letter =
                |it: char| if it.is_alphabetic() { char::from_u32(map(it as u32)).unwrap() } else { it };
            String::from_iter(ENGLISH.chars().map(letter))
        };
        for text in
            [mapped(&|it| it + 1), mapped(&|it| it - 29), mapped(&|it| it + 0xf000), mapped(&|it| it + 0x80)]
        {
            assert!(is_gibberish(&text), "{text}");
        }
    }
}
