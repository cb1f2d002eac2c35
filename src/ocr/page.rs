//! The words that were read, put back into lines.

use crate::picture::Rect;

/// Out of 100. Below this, a phrase is mostly icons and texture read as letters.
const LEAST_CONFIDENCE: f32 = 55.0;

#[derive(Debug, Clone)]
struct Word {
    text: String,
    area: Rect,
    confidence: f32,
}

/// Words that stand together.
#[derive(Debug, Clone, PartialEq)]
pub struct Phrase {
    pub text: String,
    pub area: Rect,
}

#[derive(Debug, Clone, Default)]
pub struct Page {
    /// From top to bottom, each from left to right.
    lines: Vec<Vec<Word>>,
}

impl Page {
    /// Reads Tesseract's table of words, for a picture that was enlarged by `scale`.
    pub(super) fn from_tsv(table: &str, scale: f64) -> Self {
        let mut words: Vec<Word> = table.lines().filter_map(|row| parse_word(row, scale)).collect();
        words.sort_by_key(|word| word.area.y.midpoint(word.area.bottom()));
        let mut lines = Vec::<Vec<Word>>::new();
        for word in words {
            match lines.last_mut() {
                Some(line) if line.iter().all(|other| side_by_side(other.area, word.area)) => line.push(word),
                _ => lines.push(vec![word]),
            }
        }
        for line in &mut lines {
            line.sort_by_key(|word| word.area.x);
        }
        Self { lines }
    }

    pub fn text(&self) -> String {
        self.text_where(|_| true)
    }

    /// The phrases that reach into `region`, whole, since a changed number means little without its label.
    pub fn text_at(&self, region: Rect) -> String {
        self.text_where(|word| word.area.share_within(region) > 0.4)
    }

    /// In reading order.
    pub fn phrases(&self) -> impl Iterator<Item = Phrase> {
        self.lines
            .iter()
            .flat_map(|line| line.chunk_by(is_one_phrase))
            .filter(|words| is_legible(words))
            .map(joined)
    }

    /// Where these words stand, whatever their case and punctuation. Where they are a whole phrase,
    /// as on a button, the places in which they are only part of one do not count.
    pub fn find(&self, text: &str) -> Vec<Phrase> {
        let bare = |text: &str| {
            text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>()
        };
        let (wanted, mut found) = (bare(text), Vec::new());
        for phrase in
            self.lines.iter().flat_map(|line| line.chunk_by(is_one_phrase)).filter(|_| !wanted.is_empty())
        {
            for start in (0..phrase.len()).filter(|&start| !bare(&phrase[start].text).is_empty()) {
                let mut runs = (start + 1..=phrase.len()).map(|end| joined(&phrase[start..end]));
                let run = runs
                    .find(|run| bare(&run.text).len() >= wanted.len())
                    .filter(|run| bare(&run.text) == wanted);
                found.extend(run.map(|run| (bare(&joined(phrase).text) == wanted, run)));
            }
        }
        let some_are_whole = found.iter().any(|(is_whole, _)| *is_whole);
        found.into_iter().filter(|(is_whole, _)| *is_whole == some_are_whole).map(|(_, run)| run).collect()
    }

    fn text_where(&self, wanted: impl Fn(&Word) -> bool) -> String {
        let lines = self.lines.iter().map(|line| {
            let phrases = line
                .chunk_by(is_one_phrase)
                .filter(|phrase| is_legible(phrase) && phrase.iter().any(&wanted));
            phrases.flatten().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
        });
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

fn joined(words: &[Word]) -> Phrase {
    let text = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
    Phrase { text, area: words.iter().map(|word| word.area).reduce(Rect::union).unwrap_or_default() }
}

fn parse_word(row: &str, scale: f64) -> Option<Word> {
    let [.., left, top, width, height, confidence, text] = row.split('\t').collect::<Vec<_>>()[..] else {
        return None;
    };
    let pixels = |field: &str| Some((field.parse::<f64>().ok()? / scale).round() as u32);
    let area = Rect { x: pixels(left)?, y: pixels(top)?, width: pixels(width)?, height: pixels(height)? };
    let word = Word { text: text.trim().to_owned(), area, confidence: confidence.parse().ok()? };
    (!word.text.is_empty()).then_some(word)
}

/// Allows for a dash and a comma, which share a line without overlapping each other.
fn side_by_side(a: Rect, b: Rect) -> bool {
    let apart = a.y.midpoint(a.bottom()).abs_diff(b.y.midpoint(b.bottom()));
    apart * 3 <= a.height.max(b.height).max(12) * 2
}

fn is_one_phrase(left: &Word, right: &Word) -> bool {
    right.area.x.saturating_sub(left.area.right()) * 2 <= left.area.height.max(right.area.height) * 3
}

fn is_legible(phrase: &[Word]) -> bool {
    let letters = |word: &Word| word.text.chars().filter(|c| c.is_alphanumeric()).count() as f32;
    let count: f32 = phrase.iter().map(letters).sum();
    let confidence = phrase.iter().map(|word| word.confidence * letters(word)).sum::<f32>() / count.max(1.0);
    // Specks are read as one or two letters, and seldom with much confidence.
    confidence >= if count < 3.0 { 85.0 } else { LEAST_CONFIDENCE }
}
