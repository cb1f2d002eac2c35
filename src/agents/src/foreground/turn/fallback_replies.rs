//! The replies that the firmware gives by itself when the model has failed or has found nothing.

use base::evidence::{Denial, Provenance};
use models::Message;
use protocol::{ChatEvent, ChatState, ErrorInfo};

use super::{Author, Effect, ModelFailure, SearchState, Turn, TurnJob, TurnPhase};
use crate::foreground::intent::may_be_about_screen;
use crate::foreground::ocr_answer::OcrAnswer;
use crate::foreground::spoken_errors;
use crate::tasks::PlainReply;
use crate::tools;

impl Turn {
    pub(super) fn on_model_failure(&mut self, failure: ModelFailure) {
        if let Some(fallback) = self.fallback.take().filter(|_| self.answer.streamed().is_empty()) {
            return self.finish_with(&fallback);
        }
        // Whoever says "stop" does not want the screen read out.
        if matches!(failure, ModelFailure::Absent)
            && PlainReply::parse(&self.question) == Some(PlainReply::Stop)
        {
            return self.finish_with(&self.messages.get("answer-stopped"));
        }
        let can_read = matches!(failure, ModelFailure::Absent)
            || self.has_replayed()
            || self.quotes.iter().any(|quote| quote.answers)
            || may_be_about_screen(&self.question);
        let failure = match failure {
            ModelFailure::Absent => ErrorInfo::new(
                spoken_errors::NO_MODEL,
                "no model is set up; give its address in the setting `model.url`",
            ),
            ModelFailure::Failed(failure) => failure,
            ModelFailure::CutOff(failure) => return self.finish(ChatState::Failed, Some(failure)),
        };
        // A partly streamed reply counts as cut off, whatever the cause, so OCR does not take over.
        if !can_read || !self.answer.streamed().is_empty() {
            return self.finish(ChatState::Failed, Some(failure));
        }
        self.close_sequence();
        self.phase = TurnPhase::Reading(Some(failure));
        self.effects.push(Effect::Start(TurnJob::ReadScreen));
    }

    pub(super) fn on_screen_read(
        &mut self,
        why: Option<ErrorInfo>,
        answer: OcrAnswer,
        verdict: Result<(), Denial>,
    ) {
        let OcrAnswer { text: read, citations, provenance, .. } = answer;
        let messages = &self.messages;
        let (mut text, spoken) = match why {
            Some(why) => (
                format!("{read}\n{}", spoken_errors::for_text(&why, messages)),
                format!(
                    "{read}\n{} {}",
                    spoken_errors::for_speech(&why, messages),
                    messages.get("fault-read-myself")
                ),
            ),
            None => (read.clone(), read),
        };
        if let Err(denial) = verdict {
            self.is_private = true;
            self.effects.push(Effect::KeepPrivate);
            text.extend([
                "\n",
                &messages.with("answer-not-kept", &[("cause", denial.describe(messages).into())]),
            ]);
        }
        self.cite(citations);
        self.say_own_text(&text, &spoken);
        self.transcript.push(Message::Assistant { text, calls: Vec::new() });
        self.provenance.merge(provenance.unwrap_or(Provenance::UNTRUSTED));
        self.finish(ChatState::Completed, None);
    }

    pub(super) fn finish_with(&mut self, text: &str) {
        self.say_own_text(text, text);
        self.transcript.push(Message::Assistant { text: text.into(), calls: Vec::new() });
        self.finish(ChatState::Completed, None);
    }

    pub(super) fn note_denial(&mut self, denial: Option<Denial>) {
        self.denial = self.denial.take().or(denial.filter(|denial| denial.phrase().is_some()));
    }

    pub(super) fn conclude(&mut self) {
        self.cite_quotes();
        if let Some(denial) = self.denial.take() {
            let values = [
                ("cause", denial.describe(&self.messages).into()),
                ("phrase", denial.phrase().unwrap_or_default().into()),
            ];
            let [written, spoken] = ["answer-kept-from-model", "answer-kept-from-model-spoken"]
                .map(|id| self.messages.with(id, &values));
            self.say_own_text(&written, &spoken);
            return self.finish(ChatState::Completed, None);
        }
        let id = match self.search {
            SearchState::NothingYet if self.has_replayed() => "answer-not-in-recording",
            SearchState::Abandoned if self.has_replayed() => "answer-search-incomplete",
            SearchState::NothingYet | SearchState::Abandoned => "answer-no-match",
            SearchState::NotStarted | SearchState::Answered => {
                return self.finish(ChatState::Completed, None);
            }
        };
        let remark = self.messages.get(id);
        self.say_own_text(&remark, &remark);
        self.finish(ChatState::Completed, None);
    }

    /// Tells a replay from a search of the timeline or the vault, which is staged too.
    fn has_replayed(&self) -> bool {
        self.transcript.iter().flat_map(Message::calls).any(|call| call.name == tools::REPLAY)
    }

    fn say_own_text(&mut self, written: &str, spoken: &str) {
        let text = self.answer.append(written);
        self.emit(ChatEvent::AssistantDelta { text });
        let message = self.transcript.len();
        self.effects.push(Effect::Say { text: spoken.into(), message, author: Author::Firmware });
    }
}
