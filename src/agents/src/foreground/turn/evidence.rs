//! What a turn's model is shown, and which of it the answer cites.

use base::evidence::{ModelImage, repeats};
use base::text::truncate_chars;
use models::Message;
use protocol::{ChatEvent, Citation};
use screen::eyes::GroundingEvidence;

use super::{Reminder, Turn};
use crate::foreground::intent::may_be_about_screen;
use crate::foreground::prompt;

const MAX_REMINDED_CHARS: usize = 300;

impl Turn {
    pub(super) fn on_grounded(&mut self, evidence: GroundingEvidence) {
        // Every message is grounded, but few of them miss a screen that was left out.
        if !evidence.has_answer() && may_be_about_screen(&self.question) {
            self.note_denial(evidence.denial);
        }
        self.provenance.merge(evidence.provenance);
        self.quotes = evidence.quotes;
    }

    /// Returns the transcript as a model gets it.
    pub fn transcript_with_reminders(&self) -> Vec<Message> {
        let mut messages = self.transcript.clone();
        for (at, reminder) in self.reminders.iter().rev() {
            messages.insert(*at, Message::System(reminder.clone()));
        }
        messages
    }

    pub(super) fn add_due_reminder(&mut self) {
        let Some(reminder) = self.due_reminder.take().filter(|_| self.fallback.is_none()) else { return };
        let rule =
            if reminder == Reminder::QuestionAndSkipRule { prompt::SKIP_RULE } else { prompt::ANSWER_RULE };
        let question = truncate_chars(&self.question, MAX_REMINDED_CHARS);
        self.reminders.push((self.transcript.len(), format!("The user asked: {question}\n{rule}")));
    }

    /// Leaves out the images that the model has been shown in this turn.
    pub(super) fn unseen(&self, images: Vec<ModelImage>) -> Vec<ModelImage> {
        let shown = self.transcript.iter().flat_map(|message| match message {
            Message::Tool { images, .. } => images.as_slice(),
            _ => &[],
        });
        let mut unseen = Vec::<ModelImage>::new();
        for image in images {
            let is_same = |it: &ModelImage| it.image == image.image;
            if !shown.clone().any(is_same) && !unseen.iter().any(is_same) {
                unseen.push(image);
            }
        }
        unseen
    }

    pub(super) fn cite(&mut self, citations: Vec<Citation>) {
        self.has_own_evidence |= !citations.is_empty();
        for citation in citations {
            // A later stage cites the same images again, and may have their OCR text by now.
            let is_same = |it: &&mut Citation| {
                it.image_url == citation.image_url && it.kind == citation.kind && it.region == citation.region
            };
            match self.citations.iter_mut().find(is_same) {
                Some(known) => *known = citation,
                None => self.add_citation(citation),
            }
        }
    }

    /// Cites the quotes that the answer repeats. An answer in other words, with no other evidence, rests on those
    /// that match the question.
    pub(super) fn cite_quotes(&mut self) {
        let (repeated, mut others): (Vec<_>, Vec<_>) = std::mem::take(&mut self.quotes)
            .into_iter()
            .partition(|quote| repeats(self.answer.text(), &quote.citation.text));
        others.retain(|quote| quote.answers && repeated.is_empty() && self.citations.is_empty());
        for quote in repeated.into_iter().chain(others) {
            if self.citations.iter().all(|cited| cited.text != quote.citation.text) {
                self.has_own_evidence |= quote.answers;
                self.add_citation(quote.citation);
            }
        }
    }

    fn add_citation(&mut self, citation: Citation) {
        self.citations.push(citation.clone());
        self.emit(ChatEvent::Evidence(citation));
    }
}
