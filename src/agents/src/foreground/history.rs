//! The recent turns, which go to the model with each question.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use base::evidence::{Provenance, Source, Sources};
use models::Message;
use protocol::RequestId;

use crate::expiry;

pub const MAX_HISTORY_TURNS: usize = 10;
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
        if exchanges.len() == MAX_HISTORY_TURNS {
            exchanges.pop_front();
        }
        exchanges.push_back(exchange);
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
        for message in expired.flat_map(|exchange| &mut exchange.transcript) {
            if let Message::Tool { content, .. } = message {
                *content = expiry::placeholder();
            }
        }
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
