//! The recent turns, which go to the model with each question.
//!
//! A host's cache holds only up to the first token that has changed. So the history only grows, until a compaction
//! frees much of it at once.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use base::evidence::{Provenance, Source, Sources};
use base::store::to_json;
use models::Message;
use protocol::{RequestId, SimpleResult};

use crate::expiry;

/// A compaction keeps this many turns.
pub const KEPT_TURNS: usize = 10;
const MAX_TURNS: usize = 2 * KEPT_TURNS;
/// This is about 5,000 tokens. With the instructions and a replay, that fits a context of 16,384.
const MAX_RESULT_BYTES: usize = 16 << 10;
const DROPPED_RESULT: &str = "This result is old, and was dropped.";
/// A hosted provider takes the user's audio, and its transcript arrives later or never.
const NOT_TRANSCRIBED: &str = "(spoken words that were not transcribed)";

/// A question, and all that followed it in its turn. It holds no images.
#[derive(Debug, Clone)]
pub struct Exchange {
    pub id: RequestId,
    pub question: String,
    pub transcript: Vec<Message>,
    pub source: Source,
}

impl Exchange {
    pub fn new(id: RequestId, question: String, transcript: Vec<Message>, provenance: Provenance) -> Self {
        let words = Vec::from_iter(
            transcript.iter().filter(|it| !matches!(it, Message::User(_))).map(Message::words),
        );
        let source = Source::new(provenance, &words.join("\n"));
        Self { id, question, transcript, source }
    }
}

/// Each party has a conversation of its own. So no turn that may act has read the chat token's words, and the
/// chat token cannot push the owner's turns out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Party {
    Owner,
    ChatToken,
}

#[derive(Debug, Default)]
pub struct Histories([History; 2]);

impl Histories {
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut History> {
        self.0.iter_mut()
    }

    pub fn find(&mut self, id: &RequestId) -> Option<&mut Exchange> {
        self.iter_mut().find_map(|history| history.find(id))
    }
}

impl Index<Party> for Histories {
    type Output = History;

    fn index(&self, party: Party) -> &History {
        &self.0[party as usize]
    }
}

impl IndexMut<Party> for Histories {
    fn index_mut(&mut self, party: Party) -> &mut History {
        &mut self.0[party as usize]
    }
}

/// The recent turns, oldest first. Cloning is cheap.
#[derive(Debug, Clone, Default)]
pub struct History(Arc<VecDeque<Exchange>>);

impl History {
    pub fn push(&mut self, exchange: Exchange) {
        let exchanges = Arc::make_mut(&mut self.0);
        exchanges.push_back(exchange);
        let [earlier @ .., _latest] = exchanges.make_contiguous() else { return };
        let has_long_results =
            results(&mut *earlier).map(|result| result.len()).sum::<usize>() > MAX_RESULT_BYTES;
        if has_long_results {
            let dropped = to_json(&SimpleResult::Expired(DROPPED_RESULT));
            results(&mut *earlier)
                .filter(|it| it.len() > dropped.len())
                .for_each(|it| it.clone_from(&dropped));
        }
        if has_long_results || exchanges.len() > MAX_TURNS {
            exchanges.drain(..exchanges.len().saturating_sub(KEPT_TURNS));
        }
    }

    /// Returns whether a prompt with this history begins as one with `earlier` does.
    pub fn extends(&self, earlier: &Self) -> bool {
        let mut ours = self.messages();
        earlier.messages().all(|theirs| ours.next().is_some_and(|ours| ours.text() == theirs.text()))
    }

    fn find(&mut self, id: &RequestId) -> Option<&mut Exchange> {
        Arc::make_mut(&mut self.0).iter_mut().find(|exchange| exchange.id == *id)
    }

    pub fn forget(&mut self, ids: &[RequestId]) {
        Arc::make_mut(&mut self.0).retain(|exchange| !ids.contains(&exchange.id));
    }

    pub fn last_provenance(&self) -> Option<&Provenance> {
        self.0.back().map(|exchange| &exchange.source.provenance)
    }

    /// Returns all that a model has read, which has read `current` in this turn.
    pub fn sources(&self, current: Provenance) -> Sources {
        Sources { current, earlier: self.0.iter().map(|exchange| exchange.source.clone()).collect() }
    }

    pub fn expire_results(&mut self, ids: &[RequestId]) {
        let expired = Arc::make_mut(&mut self.0).iter_mut().filter(|exchange| ids.contains(&exchange.id));
        results(expired).for_each(|result| *result = expiry::placeholder());
    }

    /// Each turn ends with an answer, if only an empty one, which no model is shown. A prompt that
    /// overflows is cut there, so a long question that was cancelled cannot block all later ones.
    pub fn messages(&self) -> impl Iterator<Item = Message> {
        self.0.iter().flat_map(|Exchange { question, transcript, .. }| {
            let is_answered =
                matches!(transcript.last(), Some(Message::Assistant { calls, .. }) if calls.is_empty());
            let end = (!is_answered).then(|| Message::Assistant { text: String::new(), calls: Vec::new() });
            std::iter::once(Message::User(question_or_placeholder(question).into()))
                .chain(transcript.iter().cloned())
                .chain(end)
        })
    }
}

fn results<'a>(
    exchanges: impl IntoIterator<Item = &'a mut Exchange>,
) -> impl Iterator<Item = &'a mut String> {
    let messages = exchanges.into_iter().flat_map(|exchange| &mut exchange.transcript);
    messages
        .filter_map(|message| if let Message::Tool { content, .. } = message { Some(content) } else { None })
}

pub fn question_or_placeholder(question: &str) -> &str {
    if question.is_empty() { NOT_TRANSCRIBED } else { question }
}

pub fn without_images(transcript: &[Message]) -> Vec<Message> {
    let strip = |message: &Message| match message.clone() {
        Message::Tool { call_id, content, .. } => Message::Tool { call_id, content, images: Vec::new() },
        other => other,
    };
    transcript.iter().map(strip).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the history after 45 turns, and the turns at which its start changed.
    fn compactions(result_bytes: usize) -> (History, Vec<usize>) {
        let mut history = History::default();
        let compacts = |turn: &usize| {
            let result =
                Message::Tool { call_id: "1".into(), content: "x".repeat(result_bytes), images: Vec::new() };
            let before = history.clone();
            history.push(Exchange::new(
                RequestId::random(),
                turn.to_string(),
                vec![result],
                Provenance::TRUSTED,
            ));
            assert!(history.0.len() >= KEPT_TURNS.min(*turn));
            !history.extends(&before)
        };
        let turns = (1..=45).filter(compacts).collect();
        (history, turns)
    }

    #[test]
    fn the_history_only_grows_between_compactions() {
        assert_eq!(compactions(10).1, [21, 32, 43]);
    }

    #[test]
    fn long_results_are_dropped_together_but_never_the_latest() {
        let (history, turns) = compactions(3500);
        assert_eq!(turns, [6, 11, 16, 21, 26, 31, 36, 41]);
        let lengths = Vec::from_iter(history.0.iter().map(|it| it.transcript[0].text().len()));
        assert!(lengths.ends_with(&[3500; 5]) && lengths[0] < 100, "{lengths:?}");
    }
}
