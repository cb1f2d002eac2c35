//! Matches whole words and numbers with their punctuation, whatever their case, accents and spacing.

use std::ops::Range;

use base::text::{fold_confusable, is_unspaced};
use ocr::Word;
use unicode_normalization::UnicodeNormalization;

/// The screen may have these marks where the text has only a space.
const OPTIONAL_MARKS: [char; 9] = [':', ',', '-', '[', ']', '(', ')', '"', '\''];
/// A doubtful reading resembles a text if no more than one in this many characters differs.
const CHARS_PER_MISREADING: usize = 4;

#[derive(Debug, Clone)]
pub struct Literal(Vec<Glyph>);

/// One character that is not a space.
#[derive(Debug, Clone)]
struct Glyph {
    /// The character in lower case, without its accent.
    plain: char,
    is_capital: bool,
    follows_space: bool,
    bytes: Range<usize>,
    /// Its word has both letters and digits, so either may be the other misread.
    is_in_code: bool,
    /// A capital could stand here: the word begins here, or is in capitals.
    may_be_capital: bool,
}

impl Literal {
    /// Returns `None` if the text is blank.
    pub fn new(text: &str) -> Option<Self> {
        Some(glyphs(text)).filter(|it| !it.is_empty()).map(Self)
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let shown = glyphs(text);
        let found = (0..shown.len()).filter_map(|start| {
            let end = self.end_of_match(&shown, start)?;
            let is_whole = !is_within_word(&shown, start) && !is_within_word(&shown, end);
            is_whole.then(|| shown[start].bytes.start..shown[end - 1].bytes.end)
        });
        found.collect()
    }

    /// Returns whether a run of these words is nearly the text, with a doubt to explain the difference.
    pub fn resembles(&self, words: &[Word]) -> bool {
        let fold = |glyphs: &[Glyph]| Vec::from_iter(glyphs.iter().map(|it| fold_confusable(it.plain)));
        let wanted = fold(&self.0);
        let max_edits = wanted.len() / CHARS_PER_MISREADING;
        (0..words.len()).any(|start| {
            let (mut run, mut has_doubt) = (Vec::new(), false);
            for word in &words[start..] {
                run.extend(fold(&glyphs(&word.text)));
                has_doubt |= word.is_doubtful();
                if run.len() > wanted.len() + max_edits {
                    break;
                } else if has_doubt && strsim::generic_levenshtein(&run, &wanted) <= max_edits {
                    return true;
                }
            }
            false
        })
    }

    fn end_of_match(&self, shown: &[Glyph], start: usize) -> Option<usize> {
        let mut at = start;
        for (index, wanted) in self.0.iter().enumerate() {
            let may_skip = index > 0 && wanted.follows_space;
            while may_skip && !shown.get(at)?.reads_as(wanted) && is_optional_mark(shown, at) {
                at += 1;
            }
            let glyph = shown.get(at).filter(|glyph| glyph.reads_as(wanted))?;
            let is_within_digits = index > 0 && wanted.is_digit() && self.0[index - 1].is_digit();
            if is_within_digits && glyph.follows_space != wanted.follows_space {
                return None;
            }
            at += 1;
        }
        Some(at)
    }
}

impl Glyph {
    fn is_digit(&self) -> bool {
        self.plain.is_numeric()
    }

    fn is_alphanumeric(&self) -> bool {
        self.plain.is_alphanumeric() && !is_unspaced(self.plain)
    }

    /// Returns whether OCR may have made this glyph of `wanted`.
    fn reads_as(&self, wanted: &Self) -> bool {
        match (self.plain, wanted.plain) {
            (shown, wanted) if shown == wanted => true,
            ('i', 'l') => self.is_capital,
            ('l', 'i') => !self.is_capital && self.may_be_capital,
            (shown, other) => {
                fold_confusable(shown) == fold_confusable(other) && (self.is_in_code || wanted.is_in_code)
            }
        }
    }
}

/// Returns whether the place before the glyph `at` is inside a word or a number, such as `can't`, `1.2` or `-5`.
fn is_within_word(shown: &[Glyph], at: usize) -> bool {
    let touching =
        |at: usize| shown.get(at).filter(|it| at > 0 && !it.follows_space).map(|it| (&shown[at - 1], it));
    let is_joiner = |at: usize| {
        touching(at).zip(touching(at + 1)).is_some_and(|((before, mark), (_, after))| match mark.plain {
            '.' | ',' | ':' => before.is_digit() && after.is_digit(),
            '-' | '_' | '\'' => before.is_alphanumeric() && after.is_alphanumeric(),
            _ => false,
        })
    };
    touching(at).is_some_and(|(before, after)| {
        before.is_alphanumeric() && after.is_alphanumeric()
            || before.plain == '-' && after.is_digit()
            || is_joiner(at)
            || is_joiner(at - 1)
    })
}

/// A mark that belongs to a number, or ends a count, is never optional.
fn is_optional_mark(shown: &[Glyph], at: usize) -> bool {
    let precedes_digit = shown.get(at + 1).is_some_and(|next| next.is_digit() && !next.follows_space);
    match shown[at].plain {
        ',' if shown[at - 1].is_digit() => false,
        '-' | ':' if precedes_digit => false,
        mark => OPTIONAL_MARKS.contains(&mark),
    }
}

fn glyphs(text: &str) -> Vec<Glyph> {
    let mut glyphs = Vec::<Glyph>::new();
    let mut follows_space = true;
    for (start, character) in text.char_indices() {
        let bytes = start..start + character.len_utf8();
        // The blocks of combining marks for other scripts hold vowels, which must count.
        let parts =
            character.nfkd().flat_map(char::to_lowercase).filter(|it| !('\u{300}'..='\u{36f}').contains(it));
        for plain in parts.map(to_ascii_mark) {
            if plain.is_whitespace() {
                follows_space = true;
                continue;
            }
            let last = glyphs.last_mut().filter(|_| !follows_space);
            match last.and_then(|last| Some((ligature(last.plain, plain)?, last))) {
                Some((joined, last)) => (last.plain, last.bytes.end) = (joined, bytes.end),
                None => glyphs.push(Glyph {
                    plain,
                    is_capital: character.is_uppercase(),
                    follows_space: std::mem::take(&mut follows_space),
                    bytes: bytes.clone(),
                    is_in_code: false,
                    may_be_capital: false,
                }),
            }
        }
    }
    for word in glyphs.chunk_by_mut(|a, b| a.is_alphanumeric() && b.is_alphanumeric() && !b.follows_space) {
        let is_code = word.iter().any(Glyph::is_digit) && !word.iter().all(Glyph::is_digit);
        let is_in_capitals = word.iter().all(|it| it.is_capital || it.is_digit() || it.plain == 'l');
        for (at, glyph) in word.iter_mut().enumerate() {
            glyph.is_in_code = is_code;
            glyph.may_be_capital = at == 0 || is_in_capitals;
        }
    }
    glyphs
}

/// Returns the letter that two narrow ones look like.
fn ligature(first: char, second: char) -> Option<char> {
    match (first, second) {
        ('r', 'n') => Some('m'),
        ('v', 'v') => Some('w'),
        _ => None,
    }
}

/// OCR gives curly quotes and long dashes in their ASCII forms.
fn to_ascii_mark(character: char) -> char {
    match character {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '‐' | '–' | '—' | '−' => '-',
        other => other,
    }
}
