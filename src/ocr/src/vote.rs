//! Combines several readings of a line into one by a weighted vote.

use protocol::Rect;

use crate::ctc::differences;
use crate::script;
use crate::word::Word;

/// The weight of a reading that found nothing where another found a word.
const BLANK_WEIGHT: f32 = 0.5;

/// One reading's text for a segment of the line.
struct Ballot<'a> {
    words: Vec<&'a Word>,
    shapes: Vec<char>,
    /// The probability that the whole text is right.
    weight: f32,
}

/// Picks the best reading of each segment. The words keep their height from the first reading.
pub fn tally(readings: &[Vec<Word>]) -> Vec<Word> {
    let [first, _, ..] = readings else { return readings.concat() };
    let mut words = Vec::new();
    for segment in segments(readings) {
        words.extend(pick_winner(Vec::from_iter(
            readings.iter().map(|reading| Ballot::new(reading, segment)),
        )));
    }
    if let Some(Rect { y, height, .. }) = first.first().map(|word| word.area) {
        words.iter_mut().for_each(|word| word.area = Rect { y, height, ..word.area });
    }
    words
}

/// Cuts the line wherever all readings have a space.
fn segments(readings: &[Vec<Word>]) -> Vec<Rect> {
    let mut areas = Vec::from_iter(readings.iter().flatten().map(|word| word.area));
    areas.sort_by_key(|area| area.x);
    areas.dedup_by(|next, segment| {
        let overlaps = next.x <= segment.right();
        *segment = if overlaps { segment.union(*next) } else { *segment };
        overlaps
    });
    areas
}

/// Picks the text with the most support. Each character's probability is its mean over the ballots.
fn pick_winner(ballots: Vec<Ballot>) -> Vec<Word> {
    let support = |it: &Ballot| -> f32 {
        ballots.iter().filter(|other| other.shapes == it.shapes).map(|other| other.weight).sum()
    };
    let best = ballots.iter().rev().max_by(|a, b| support(a).total_cmp(&support(b)));
    let Some(winner) = best else { return Vec::new() };
    let mut words = Vec::from_iter(winner.words.iter().copied().cloned());
    let mut certainties = Vec::from_iter(words.iter_mut().flat_map(|word| &mut word.certainties));
    let share = 1.0 / ballots.len() as f32;
    for ballot in ballots.iter().filter(|it| it.shapes == winner.shapes) {
        for ((ours, theirs), won) in
            certainties.iter_mut().zip(ballot.probabilities()).zip(winner.probabilities())
        {
            ours.probability += share * (theirs - won);
        }
    }
    let last = certainties.len().saturating_sub(1);
    for (at, alternative) in ballots.iter().flat_map(|ballot| differences(&winner.shapes, &ballot.shapes)) {
        if let Some(certainty) = certainties.get_mut(at.min(last)) {
            certainty.add_doubt(share, alternative);
        }
    }
    words
}

impl<'a> Ballot<'a> {
    fn new(reading: &'a [Word], segment: Rect) -> Self {
        let words =
            Vec::from_iter(reading.iter().filter(|it| (segment.x..=segment.right()).contains(&it.area.x)));
        let shapes = script::shapes(words.iter().flat_map(|word| word.text.chars()));
        let mut ballot = Self { words, shapes, weight: BLANK_WEIGHT };
        if !ballot.words.is_empty() {
            ballot.weight = ballot.probabilities().product();
        }
        ballot
    }

    fn probabilities(&self) -> impl Iterator<Item = f32> {
        self.words.iter().flat_map(|word| &word.certainties).map(|it| it.probability)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Phrase;

    fn tallied(readings: [&str; 3]) -> (String, Vec<String>) {
        let phrase = Phrase::new(tally(&readings.map(|text| Phrase::typeset(text, 0, 0).words)));
        (phrase.text.clone(), phrase.doubts(str::to_owned).iter().map(|doubt| doubt.to_string()).collect())
    }

    #[test]
    fn each_word_goes_to_the_majority_and_dissent_is_a_doubt() {
        let (text, doubts) = tallied(["disk O5B8 failed", "disk 05B8 failed", "disk 05B8 fai1ed"]);
        assert_eq!(text, "disk 05B8 failed");
        assert_eq!(doubts, ["character 1 of 05B8 may be O", "character 4 of failed may be 1"]);
    }

    #[test]
    fn a_sure_reading_outweighs_two_unsure_ones() {
        assert_eq!(tallied(["port 8#80", "port 8080", "port 8#80"]).0, "port 8080");
    }

    #[test]
    fn a_word_that_only_one_reading_saw_and_doubted_is_dropped() {
        assert_eq!(tallied(["Save #", "Save", "Save"]), ("Save".into(), vec![]));
    }
}
