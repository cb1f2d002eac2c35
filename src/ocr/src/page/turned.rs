//! Weighs the text of a turned copy of a picture against the text of the picture as it is.

use protocol::{Rect, Rotation, Size};

use super::OcrPage;
use crate::phrase::Phrase;
use crate::word::Word;

/// Turned text is often misread, with confidence, as a few letters such as `uo` or `000`.
pub const MIN_WORD_LETTERS: usize = 4;
const MIN_DISTINCT_LETTERS: usize = 3;
/// This many sure letters that no turned word explains show that the screen is upright, whatever else is on it.
const MIN_UPRIGHT_LETTERS: usize = 8;
/// Fewer may be misreadings, if there are this many turned letters for each.
const TURNED_LETTERS_PER_MISREADING: usize = 10;
/// Less text than this may be a label.
const MIN_STRONG_LETTERS: usize = 16;
const MIN_STRONG_PHRASES: usize = 2;
/// A photograph may show a sign or the spines of some books.
const MIN_PHRASES_ON_PHOTOGRAPH: usize = 6;

/// Text that reads only once the picture is turned.
#[derive(Debug)]
pub struct TurnedText {
    pub rotation: Rotation,
    pub evidence: TurnEvidence,
    /// Its areas are in the turned picture.
    page: OcrPage,
}

/// How well the turned text shows that the whole screen is turned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TurnEvidence {
    /// The screen has upright text too, or the turned text reads badly.
    Mixed,
    /// There is little of it.
    Slight,
    Strong,
}

impl TurnedText {
    /// Returns `None` if `page` has no sure word. `upright` are the [`sure_words`] of the picture, which has that size.
    pub(crate) fn weigh(
        rotation: Rotation,
        page: OcrPage,
        upright: &[(Rect, usize)],
        size: Size,
        is_photograph: impl FnOnce() -> bool,
    ) -> Option<Self> {
        let letters =
            Some(sure_words(&page).map(|(_, letters)| letters).sum::<usize>()).filter(|&it| it > 0)?;
        let is_misreading = |area: Rect| {
            let area = rotation.turn_rect(area, size);
            page.phrases().any(|it| area.fraction_inside(it.area) > 0.5 && sure_letters(&it.words) > 0)
        };
        let upright: usize = upright.iter().filter(|it| !is_misreading(it.0)).map(|it| it.1).sum();
        let has_upright = upright >= MIN_UPRIGHT_LETTERS || upright * TURNED_LETTERS_PER_MISREADING > letters;
        let phrases = page.phrases().filter(|it| sure_letters(&it.words) > 0).count();
        let evidence = if has_upright || !is_mostly_sure(&page) {
            TurnEvidence::Mixed
        } else if letters < MIN_STRONG_LETTERS
            || phrases < MIN_STRONG_PHRASES
            || phrases < MIN_PHRASES_ON_PHOTOGRAPH && is_photograph()
        {
            TurnEvidence::Slight
        } else {
            TurnEvidence::Strong
        };
        tracing::debug!(?rotation, ?evidence, letters, phrases, upright, "found turned text");
        Some(Self { rotation, evidence, page })
    }
}

impl OcrPage {
    /// Returns the turned text of a picture that has little or no upright text. Others are not searched for any.
    pub fn turned(&self) -> Option<&TurnedText> {
        self.turned.as_deref()
    }

    /// Returns whether the whole picture is turned, so that this page has none of its text.
    pub fn is_turned(&self) -> bool {
        self.turned().is_some_and(|it| it.evidence == TurnEvidence::Strong)
    }

    /// Returns this page, and then the page of its turned text.
    pub fn with_turned(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.turned().map(|it| &it.page))
    }

    /// Returns whether the page has enough text, and reads well enough, to be upright.
    pub(crate) fn is_upright(&self) -> bool {
        sure_words(self).map(|(_, letters)| letters).sum::<usize>() >= MIN_UPRIGHT_LETTERS
            && is_mostly_sure(self)
    }
}

/// Returns the area and the number of letters of each word that is hardly a misreading.
pub fn sure_words(page: &OcrPage) -> impl Iterator<Item = (Rect, usize)> {
    let words = page.phrases().flat_map(|phrase| &phrase.words);
    words.map(|word| (word.area, sure_letters([word]))).filter(|(_, letters)| *letters > 0)
}

/// Counts the letters and digits of the words that are hardly misreadings.
pub fn sure_letters<'a>(words: impl IntoIterator<Item = &'a Word>) -> usize {
    let count = |word: &Word| {
        let letters = || word.text.chars().filter(|it| it.is_alphanumeric());
        let mut distinct = Vec::from_iter(letters());
        distinct.sort_unstable();
        distinct.dedup();
        if distinct.len() >= MIN_DISTINCT_LETTERS { letters().count() } else { 0 }
    };
    words.into_iter().filter(|word| !word.is_doubtful()).map(count).filter(|&it| it >= MIN_WORD_LETTERS).sum()
}

/// Returns whether the page reads as text does. Upside down, a quarter or more of the characters are doubtful, and
/// few make sure words. Short phrases are left out, since they are often icons.
fn is_mostly_sure(page: &OcrPage) -> bool {
    let length = |phrase: &Phrase| phrase.words.iter().map(|word| word.certainties.len()).sum::<usize>();
    let phrases = || page.all_phrases().filter(|phrase| length(phrase) >= MIN_WORD_LETTERS);
    let all: usize = phrases().map(length).sum();
    let doubtful: usize = phrases().map(Phrase::doubt_count).sum();
    4 * doubtful <= all && 3 * sure_letters(phrases().flat_map(|phrase| &phrase.words)) >= all
}
