//! Decides what a task's model is shown of the screen, and in which coordinates.
//!
//! A host reads only what a step adds to the prompt, so that is what a step costs. An observation therefore has a
//! budget. If the screen's text is over it, what the model has already been shown is left out first.

#[cfg(test)]
mod tests;
pub mod tokens;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use base::text::{STOP_WORDS, terms};
use models::pointing::{Coordinates, PointingSpace};
use protocol::{ScreenPhrase, Size};

/// A step may add 1,500 tokens. The rest is for the call, the chat template, a note, and errors of the estimate.
const RESULT_TOKENS: usize = 1250;
/// An observation gets this much text whatever else its step has cost.
const MIN_TEXT_TOKENS: usize = 150;

/// How much a picture is worth beside the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PictureNeed {
    None,
    /// It is sent if all the text fits beside it.
    AfterText,
    /// It is sent if some text fits beside it.
    BeforeText,
    Always,
}

#[derive(Debug)]
pub struct Observer {
    space: PointingSpace,
    has_vision: bool,
    /// The present reply is from a model that is known to point in `space`.
    may_estimate: bool,
    tokens_per_call: usize,
    /// What the action before the next observation has cost, and what it needs.
    action: Option<(usize, PictureNeed)>,
    /// The size of the latest observation.
    screen: Option<Size>,
    hasher: RandomState,
    /// The hashes of the texts of the latest observation.
    texts: HashSet<u64>,
    /// The hashes of those of its phrases that the model has been shown, and that have not moved since.
    shown: HashSet<u64>,
    /// The places that the latest refusal listed.
    listed: Vec<[u32; 2]>,
}

/// The part of an observation that fits in its step.
pub struct Excerpt {
    pub phrases: Vec<ScreenPhrase>,
    pub has_picture: bool,
    /// This says what is left out, if anything is.
    pub note: Option<String>,
}

/// The order in which phrases are chosen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Highlighted,
    AskedFor,
    Appeared,
    NotShown,
    Shown,
}

impl Default for Observer {
    fn default() -> Self {
        Self {
            space: PointingSpace::Unknown,
            has_vision: false,
            may_estimate: false,
            tokens_per_call: RESULT_TOKENS,
            action: None,
            screen: None,
            hasher: RandomState::new(),
            texts: HashSet::new(),
            shown: HashSet::new(),
            listed: Vec::new(),
        }
    }
}

impl Observer {
    /// Returns whether the space has changed, which makes the earlier observations misleading.
    pub fn set_model(&mut self, space: PointingSpace, has_vision: bool) -> bool {
        self.has_vision = has_vision;
        std::mem::replace(&mut self.space, space) != space
    }

    /// Divides the step's budget. `is_from_that_model` is false if another host has answered in its place.
    pub fn begin_reply(&mut self, calls: usize, is_from_that_model: bool) {
        self.tokens_per_call = RESULT_TOKENS / calls.max(1);
        self.may_estimate = is_from_that_model && self.space != PointingSpace::Unknown;
        self.action = None;
    }

    /// Charges the next observation with the result of the action or the wait that it follows.
    pub fn note_action(&mut self, tokens: usize, picture: PictureNeed) {
        self.action = Some((tokens, picture));
    }

    /// The model's context no longer holds the earlier observations.
    pub fn forget_shown(&mut self) {
        self.shown.clear();
    }

    pub fn coordinates(&self, screen: Size) -> Coordinates {
        Coordinates::new(self.space, screen)
    }

    /// Converts a pixel of the screen that was last observed.
    pub fn to_model(&self, pixel: [u32; 2]) -> Option<[u32; 2]> {
        Some(self.coordinates(self.screen?).to_model(pixel))
    }

    pub fn note_listed(&mut self, places: Vec<[u32; 2]>) {
        self.listed = places;
    }

    /// Returns whether a point means what the model meant. Unless its space is known, it must have copied the point
    /// from the `phrases` of its observation, or from a refusal.
    pub fn can_trust(&self, point: [f64; 2], phrases: impl Iterator<Item = [u32; 2]>) -> bool {
        self.may_estimate || phrases.chain(self.listed.iter().copied()).any(|it| it.map(f64::from) == point)
    }

    /// Chooses from a screen's `phrases`, which stay in their order. `spent` is what the rest of the result costs.
    pub fn excerpt(
        &mut self,
        screen: Size,
        mut phrases: Vec<ScreenPhrase>,
        question: &str,
        picture: PictureNeed,
        spent: usize,
    ) -> Excerpt {
        self.screen = Some(screen);
        let coordinates = self.coordinates(screen);
        phrases.iter_mut().for_each(|phrase| phrase.at = coordinates.to_model(phrase.at));
        let costs = Vec::from_iter(phrases.iter().map(|phrase| tokens::of_json(phrase) + 1));
        let whole: usize = costs.iter().sum();

        let (action_tokens, after_action) = self.action.take().unwrap_or((0, PictureNeed::None));
        let room = self.tokens_per_call.saturating_sub(spent + action_tokens);
        let picture_tokens = tokens::of_picture(coordinates.picture);
        // A model without vision gets a description in its place, which takes another model's call.
        let has_picture = match picture.max(if self.has_vision { after_action } else { PictureNeed::None }) {
            PictureNeed::None => false,
            PictureNeed::AfterText => picture_tokens + whole <= room,
            PictureNeed::BeforeText => picture_tokens + whole.min(MIN_TEXT_TOKENS) <= room,
            PictureNeed::Always => true,
        };
        let room = room.saturating_sub(if has_picture { picture_tokens } else { 0 }).max(MIN_TEXT_TOKENS);

        let ranks = self.rank(&phrases, question);
        let is_chosen = if whole <= room { vec![true; phrases.len()] } else { choose(&ranks, &costs, room) };
        let is_known = |at: usize| is_chosen[at] || self.shown.contains(&self.key(&phrases[at]));
        let known = Vec::from_iter((0..phrases.len()).filter(|&at| is_known(at)));
        self.shown = known.iter().map(|&at| self.key(&phrases[at])).collect();
        self.texts = phrases.iter().map(|phrase| self.hasher.hash_one(&phrase.text)).collect();

        let unseen = phrases.len() - known.len();
        let mut is_chosen = is_chosen.into_iter();
        phrases.retain(|_| is_chosen.next() == Some(true));
        Excerpt { note: describe_omission(known.len() - phrases.len(), unseen), phrases, has_picture }
    }

    fn rank(&self, phrases: &[ScreenPhrase], question: &str) -> Vec<Rank> {
        let question = question.to_lowercase();
        let words = question.split_whitespace().filter(|word| !STOP_WORDS.contains(word));
        let asked = Vec::from_iter(words.flat_map(terms));
        let rank = |phrase: &ScreenPhrase| match phrase {
            _ if phrase.highlighted => Rank::Highlighted,
            _ if !asked.is_empty() && terms(&phrase.text).iter().any(|it| asked.contains(it)) => {
                Rank::AskedFor
            }
            _ if !self.texts.contains(&self.hasher.hash_one(&phrase.text)) => Rank::Appeared,
            _ if !self.shown.contains(&self.key(phrase)) => Rank::NotShown,
            _ => Rank::Shown,
        };
        phrases.iter().map(rank).collect()
    }

    fn key(&self, phrase: &ScreenPhrase) -> u64 {
        self.hasher.hash_one((&phrase.text, phrase.at))
    }
}

/// Takes phrases by rank until the next does not fit. The first is always taken, so every look gets further.
fn choose(ranks: &[Rank], costs: &[usize], room: usize) -> Vec<bool> {
    let mut order = Vec::from_iter((0..ranks.len()).filter(|&at| ranks[at] != Rank::Shown));
    order.sort_by_key(|&at| ranks[at]);
    let mut is_chosen = vec![false; ranks.len()];
    let mut used = 0;
    for at in order {
        if used > 0 && used + costs[at] > room {
            break;
        }
        used += costs[at];
        is_chosen[at] = true;
    }
    is_chosen
}

fn describe_omission(unchanged: usize, unseen: usize) -> Option<String> {
    let notes = [
        (unchanged, "phrases that you were shown are still there."),
        (unseen, "more did not fit; eyes_screen gives the next."),
    ];
    let notes = notes.iter().filter(|(count, _)| *count > 0).map(|(count, note)| format!("{count} {note}"));
    Some(Vec::from_iter(notes).join(" ")).filter(|note| !note.is_empty())
}
