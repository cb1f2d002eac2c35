//! Tells Latin from Cyrillic, which share the shapes of many letters.

/// The reader network emits this for a run of letters outside its alphabet.
pub const FOREIGN: char = char::REPLACEMENT_CHARACTER;
const LATIN_HOMOGLYPHS: &str = "ABCEHIKMOPTXËÏaceiopxyëï";
const CYRILLIC_HOMOGLYPHS: &str = "АВСЕНІКМОРТХЁЇасеіорхуёї";
const MAX_ACRONYM_LENGTH: usize = 3;
/// Unless a Cyrillic language is listed, Cyrillic has to be twenty times as likely, so that 3 is not З.
const CYRILLIC_PENALTY: f32 = -3.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExpectedScripts {
    Latin,
    LatinOrCyrillic,
}

impl ExpectedScripts {
    /// Returns the bias that is added to the letter's score.
    pub fn prior(self, letter: char) -> f32 {
        if self == Self::Latin && is_cyrillic(letter) { CYRILLIC_PENALTY } else { 0.0 }
    }
}

/// Normalises a reading for comparison, by dropping spaces and mapping homoglyphs to Latin.
pub fn shapes(text: impl Iterator<Item = char>) -> Vec<char> {
    text.filter(|&it| it != ' ').map(to_latin).collect()
}

fn to_latin(letter: char) -> char {
    map_homoglyph(letter, CYRILLIC_HOMOGLYPHS, LATIN_HOMOGLYPHS)
}

/// Rewrites each run of letters in one script: that of its unambiguous letters, or else of the majority.
pub fn unify(line: &mut [&mut String]) {
    let [has_latin, has_cyrillic] =
        [is_only_latin, is_only_cyrillic].map(|test| line.iter().any(|word| word.contains(test)));
    for word in line {
        let mut letters = Vec::from_iter(word.chars());
        let is_code = word.contains(char::is_numeric);
        let is_ordinary_word =
            !has_latin && letters.len() > MAX_ACRONYM_LENGTH && word.chars().all(char::is_alphabetic);
        for run in letters.split_mut(|it| !it.is_alphabetic()) {
            let [latin, cyrillic, as_cyrillic] = [is_only_latin, is_only_cyrillic, is_cyrillic]
                .map(|test| run.iter().filter(|it| test(**it)).count());
            let to_cyrillic = if latin == cyrillic {
                has_cyrillic && !is_code && (is_ordinary_word || 2 * as_cyrillic >= run.len())
            } else {
                cyrillic > latin
            };
            for letter in run {
                *letter = if to_cyrillic {
                    map_homoglyph(*letter, LATIN_HOMOGLYPHS, CYRILLIC_HOMOGLYPHS)
                } else {
                    to_latin(*letter)
                };
            }
        }
        **word = String::from_iter(letters);
    }
}

fn is_only_latin(letter: char) -> bool {
    letter.is_alphabetic() && !is_cyrillic(letter) && !LATIN_HOMOGLYPHS.contains(letter)
}

fn is_only_cyrillic(letter: char) -> bool {
    is_cyrillic(letter) && !CYRILLIC_HOMOGLYPHS.contains(letter)
}

fn map_homoglyph(letter: char, from: &str, to: &str) -> char {
    from.chars().zip(to.chars()).find(|(it, _)| *it == letter).map_or(letter, |(_, mapped)| mapped)
}

fn is_cyrillic(letter: char) -> bool {
    matches!(letter, '\u{400}'..='\u{4ff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_word_mixes_the_scripts() {
        for (read, wanted) in [
            ("\u{421}ancel \u{41e}K 0x\u{410}7", "Cancel OK 0xA7"),
            ("O\u{448}\u{438}\u{431}\u{43a}a USB-\u{434}\u{438}c\u{43a}a", "Ошибка USB-диска"),
            ("диск c\u{43e} ACE", "диск со ACE"),
            ("диск 0\u{445}\u{421}0", "диск 0xC0"),
            ("TEKCT ОШИБКИ", "ТЕКСТ ОШИБКИ"),
        ] {
            let mut line = Vec::from_iter(read.split(' ').map(String::from));
            unify(&mut Vec::from_iter(&mut line));
            assert_eq!(line.join(" "), wanted);
        }
    }
}
