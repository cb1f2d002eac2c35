//! What the box says by itself, where the model has failed or has found nothing.

use models::Message;
use protocol::{ChatEvent, ChatState, Failure};

use super::{Author, Effect, Inquiry, ModelFailure, Phase, Turn, Work};
use crate::foreground::ocr_answer::OcrAnswer;
use crate::foreground::topic::Topic;
use crate::foreground::trouble;
use crate::tools;

pub const NOTHING_FOUND: &str = "I found nothing about that in the screen's recording.";
pub const CUT_SHORT: &str = "I could not finish looking through the screen's recording.";
const NO_MATCH: &str = "I found nothing about that.";

impl Turn {
    pub(super) fn on_model_failure(&mut self, failure: ModelFailure) {
        if let Some(plain) = self.plain_news.take().filter(|_| self.answer.heard().is_empty()) {
            return self.close_with(&plain);
        }
        let about_screen = self.has_replayed() || Topic::of(&self.question) != Topic::Other;
        let failure = match failure {
            ModelFailure::Absent => Failure::new(
                trouble::NO_MODEL,
                "no model is set up, so only questions about the screen can be answered; set `url` in [model]",
            ),
            ModelFailure::Failed(failure) => failure,
            ModelFailure::CutOff(failure) => return self.finish(ChatState::Failed, Some(failure)),
        };
        // Half a reply is a reply that was cut off, whatever cut it.
        if !about_screen || !self.answer.heard().is_empty() {
            return self.finish(ChatState::Failed, Some(failure));
        }
        self.close_sequence();
        self.phase = Phase::Reading(Some(failure));
        self.effects.push(Effect::Start(Work::ReadScreen));
    }

    pub(super) fn on_screen_read(
        &mut self,
        why: Option<Failure>,
        OcrAnswer { text: read, entries, clearance }: OcrAnswer,
    ) {
        let (text, spoken) = match why {
            Some(why) => (
                format!("{}, so this answer comes from OCR.\n{read}", trouble::in_writing(&why)),
                format!("{} I will read the screen myself.\n{read}", trouble::in_plain_words(&why)),
            ),
            None => (read.clone(), read),
        };
        self.cite(entries);
        self.add(&text, &spoken);
        self.transcript.push(Message::Assistant { text, calls: Vec::new() });
        self.clearance.require(clearance);
        self.has_unmarked_screen_text = true;
        self.finish(ChatState::Completed, None);
    }

    pub(super) fn close_with(&mut self, words: &str) {
        self.add(words, words);
        self.transcript.push(Message::Assistant { text: words.into(), calls: Vec::new() });
        self.finish(ChatState::Completed, None);
    }

    pub(super) fn conclude(&mut self) {
        match self.inquiry {
            Inquiry::Fruitless if self.has_replayed() => self.add(NOTHING_FOUND, NOTHING_FOUND),
            Inquiry::Abandoned if self.has_replayed() => self.add(CUT_SHORT, CUT_SHORT),
            Inquiry::Fruitless | Inquiry::Abandoned => self.add(NO_MATCH, NO_MATCH),
            Inquiry::NotBegun | Inquiry::Answered => {}
        }
        self.finish(ChatState::Completed, None);
    }

    /// A search of the timeline or the vault is an inquiry too.
    fn has_replayed(&self) -> bool {
        self.transcript.iter().flat_map(Message::calls).any(|call| call.name == tools::REPLAY)
    }

    fn add(&mut self, written: &str, spoken: &str) {
        let text = self.answer.append(written);
        self.emit(ChatEvent::AssistantDelta { text });
        self.effects.push(Effect::Say {
            text: spoken.into(),
            message: self.transcript.len(),
            author: Author::Box,
        });
    }
}
