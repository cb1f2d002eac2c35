//! Decodes the reader network's scores into letters, each with its probability.
//!
//! The reader is trained by connectionist temporal classification (CTC): at each step it scores every
//! letter and a blank, and a text is what is left when repeats are merged and blanks dropped. The
//! best class of each step can lose a letter whose score is spread over two steps, so a beam search
//! adds up the paths of each text. No dictionary is used, so a code is never bent towards a word.

use std::sync::LazyLock;

use crate::script;
use crate::script::ExpectedScripts;

/// The characters of classes 1 and up. Class 0 is the blank.
static ALPHABET: LazyLock<Vec<char>> =
    LazyLock::new(|| include_str!("../weights/alphabet.txt").trim_end_matches('\n').chars().collect());
const BEAM_WIDTH: usize = 6;
/// A class whose score is this far below the best has less than a hundredth of its probability.
const PRUNE_MARGIN: f32 = 4.6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Letter {
    pub character: char,
    pub step: u32,
    pub certainty: Certainty,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Certainty {
    pub probability: f32,
    /// The next likeliest character, unless the doubt is about an extra or a missing letter.
    pub alternative: Option<char>,
}

/// One candidate text for the steps so far.
#[derive(Clone, Default)]
struct Hypothesis {
    letters: Vec<(char, u32)>,
    /// The probabilities of the paths that end in a blank, and of those that end in the last letter.
    p_blank: f32,
    p_letter: f32,
}

pub fn decode(scores: &[f32], expected: ExpectedScripts) -> Vec<Letter> {
    let priors = Vec::from_iter([0.0].into_iter().chain(ALPHABET.iter().map(|&it| expected.prior(it))));
    let fresh = || vec![Hypothesis { p_blank: 1.0, ..Hypothesis::default() }];
    let mut letters = Vec::new();
    let mut beam = fresh();
    for (step, scores) in (0..).zip(scores.chunks_exact(priors.len())) {
        match &likely_classes(scores, &priors)[..] {
            // Every path passes through a certain blank, so the text before it is final.
            [(None, _)] if beam.len() == 1 && beam[0].letters.is_empty() => {}
            [(None, _)] => emit_best(&std::mem::replace(&mut beam, fresh()), &mut letters),
            classes => beam = extend(&beam, classes, step),
        }
    }
    emit_best(&beam, &mut letters);
    letters
}

/// Returns the classes that survive pruning, with their probabilities. `None` is the blank.
fn likely_classes(scores: &[f32], priors: &[f32]) -> Vec<(Option<char>, f32)> {
    // Most steps are a certain blank, which one pass without branches shows.
    let limit = scores[0] - PRUNE_MARGIN;
    if scores[1..].iter().map(|score| u32::from(*score > limit)).sum::<u32>() == 0 {
        return vec![(None, 1.0)];
    }
    let biased = scores.iter().zip(priors).map(|(score, prior)| score + prior).enumerate();
    let mut classes = Vec::from_iter(
        biased
            .filter(|(_, score)| *score > limit)
            .map(|(class, score)| (class.checked_sub(1).map(|at| ALPHABET[at]), score)),
    );
    let best = classes.iter().map(|(_, score)| *score).fold(f32::MIN, f32::max);
    classes.retain(|(_, score)| *score > best - PRUNE_MARGIN);
    let total: f32 = classes.iter().map(|(_, score)| (score - best).exp()).sum();
    classes.into_iter().map(|(class, score)| (class, (score - best).exp() / total)).collect()
}

/// Advances the beam by one step. The result has the likeliest first, and its probabilities sum to one.
fn extend(beam: &[Hypothesis], classes: &[(Option<char>, f32)], step: u32) -> Vec<Hypothesis> {
    let mut next = Vec::<Hypothesis>::new();
    let mut add = |new: Hypothesis| match next.iter_mut().find(|it| it.text().eq(new.text())) {
        Some(known) => {
            if new.probability() > known.probability() {
                known.letters = new.letters;
            }
            known.p_blank += new.p_blank;
            known.p_letter += new.p_letter;
        }
        None if new.probability() > 0.0 => next.push(new),
        None => {}
    };
    for (old, &(class, probability)) in beam.iter().flat_map(|old| classes.iter().map(move |it| (old, it))) {
        let with = |letters, p_blank, p_letter| Hypothesis { letters, p_blank, p_letter };
        let Some(character) = class else {
            add(with(old.letters.clone(), old.probability() * probability, 0.0));
            continue;
        };
        let repeated = if old.text().last() == Some(character) { old.p_letter } else { 0.0 };
        add(with(old.letters.clone(), 0.0, repeated * probability));
        let longer = [&old.letters[..], &[(character, step)]].concat();
        add(with(longer, 0.0, (old.probability() - repeated) * probability));
    }
    next.sort_by(|a, b| b.probability().total_cmp(&a.probability()));
    next.truncate(BEAM_WIDTH);
    let total: f32 = next.iter().map(Hypothesis::probability).sum();
    for it in &mut next {
        it.p_blank /= total;
        it.p_letter /= total;
    }
    next
}

/// Appends the best hypothesis. Each other one lowers the certainty of the letters in which it differs.
fn emit_best(beam: &[Hypothesis], letters: &mut Vec<Letter>) {
    let Some((best, others)) = beam.split_first() else { return };
    let start = letters.len();
    let sure = Certainty { probability: 1.0, alternative: None };
    letters.extend(best.letters.iter().map(|&(character, step)| Letter { character, step, certainty: sure }));
    // A difference in spacing does not make a letter doubtful.
    let places = Vec::from_iter((start..letters.len()).filter(|&at| letters[at].character != ' '));
    let ours = script::shapes(best.text());
    for other in others {
        for (at, alternative) in differences(&ours, &script::shapes(other.text())) {
            let place =
                places.get(at).copied().or_else(|| letters.iter().rposition(|it| it.character != ' '));
            if let Some(place) = place {
                letters[place].certainty.add_doubt(other.probability(), alternative);
            }
        }
    }
}

/// Returns each index at which two readings differ, with their character if the lengths are equal. If `ours`
/// lacks a character at its end, the index lies beyond it.
pub fn differences(ours: &[char], theirs: &[char]) -> Vec<(usize, Option<char>)> {
    let differing = ours.iter().zip(theirs).enumerate().filter(|(_, (a, b))| a != b);
    let mut differing = differing.map(|(at, (_, &alternative))| (at, Some(alternative)));
    if ours.len() == theirs.len() {
        differing.collect()
    } else {
        vec![(differing.next().map_or(ours.len().min(theirs.len()), |(at, _)| at), None)]
    }
}

impl Certainty {
    /// Lowers the probability. The first alternative is kept, so pass the likeliest first.
    pub fn add_doubt(&mut self, probability: f32, alternative: Option<char>) {
        *self = Self {
            probability: (self.probability - probability).max(0.0),
            alternative: self.alternative.or(alternative),
        };
    }
}

impl Hypothesis {
    fn text(&self) -> impl Iterator<Item = char> {
        self.letters.iter().map(|(character, _)| *character)
    }

    fn probability(&self) -> f32 {
        self.p_blank + self.p_letter
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step lists its classes with their probabilities. `_` is the blank.
    fn decoded(steps: &[&[(char, f32)]]) -> Vec<(char, u32, Option<char>)> {
        let scores = steps.iter().flat_map(|step| {
            let score = |class| step.iter().find(|it| it.0 == class).map_or(-30.0, |it| it.1.ln());
            [score('_')]
                .into_iter()
                .chain(ALPHABET.iter().map(move |&it| if it == '_' { -30.0 } else { score(it) }))
        });
        let letters = decode(&Vec::from_iter(scores), ExpectedScripts::Latin).into_iter();
        letters
            .map(|it| {
                (it.character, (it.certainty.probability * 100.0).round() as u32, it.certainty.alternative)
            })
            .collect()
    }

    #[test]
    fn a_repeat_is_one_letter_unless_a_blank_separates_it() {
        let [zero, blank] = [&[('0', 1.0)][..], &[('_', 1.0)]];
        assert_eq!(decoded(&[zero, zero, blank, zero]), [('0', 100, None); 2]);
    }

    #[test]
    fn a_letter_that_is_spread_over_two_steps_is_kept() {
        let faint = &[('R', 0.4), ('_', 0.6)][..];
        assert_eq!(
            decoded(&[faint, faint, &[('_', 1.0)], &[('A', 1.0)]]),
            [('R', 64, None), ('A', 100, None)]
        );
    }

    #[test]
    fn a_doubt_falls_on_its_own_letter_and_names_the_alternative() {
        let steps = [&[('7', 1.0)][..], &[('0', 0.7), ('O', 0.3)], &[('B', 1.0)]];
        assert_eq!(decoded(&steps), [('7', 100, None), ('0', 70, Some('O')), ('B', 100, None)]);
    }

    #[test]
    fn a_letter_that_may_be_missing_is_a_doubt_on_the_one_before() {
        let steps =
            [&[('1', 1.0)][..], &[('_', 1.0)], &[('.', 0.4), ('_', 0.6)], &[('_', 1.0)], &[('5', 1.0)]];
        assert_eq!(decoded(&steps), [('1', 60, None), ('5', 100, None)]);
    }
}
