//! A tool's result as text alone, for a hosted provider: no picture of the screen leaves the LAN.

use std::time::Duration;

use base::evidence::Exhibit;

use crate::message::{Priority, ToolCall};
use crate::models::Models;
use crate::request::EVIDENCE_NOTICE;
use crate::sight::Sight;
use crate::transcript::{Entry, Figure, LEFT_OUT, ToolUse, Transcript, append_paragraph};

/// Short enough for three stages within a sequence's lifetime. OCR text fills in after it.
const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Debug)]
pub struct Narrator {
    models: Option<Models>,
    sight: Sight,
}

impl Narrator {
    pub fn new(models: Option<Models>) -> Self {
        Self { models, sight: Sight::new(None) }
    }

    pub async fn tell(&self, question: &str, call: &ToolCall, result: &str, exhibits: &[Exhibit]) -> String {
        let mut told = result.to_owned();
        if exhibits.is_empty() {
            return told;
        }
        let figures =
            exhibits.iter().map(|exhibit| Figure { exhibit: exhibit.clone(), stand_in: None }).collect();
        let uses = vec![ToolUse { call: call.clone(), question: question.to_owned(), result: None, figures }];
        let mut transcript = Transcript {
            entries: vec![Entry::Assistant { text: String::new(), uses }],
            ..Transcript::default()
        };
        let seer = self.models.as_ref().map(|models| (models.seer(), PATIENCE));
        self.sight.put_into_words_by(seer, &mut transcript, Priority::Conversation).await;

        append_paragraph(&mut told, EVIDENCE_NOTICE);
        for Figure { exhibit, stand_in } in transcript.uses().flat_map(|used| &used.figures) {
            append_paragraph(
                &mut told,
                &format!("{}\n{}", exhibit.label, stand_in.as_deref().unwrap_or(LEFT_OUT)),
            );
        }
        told
    }
}
