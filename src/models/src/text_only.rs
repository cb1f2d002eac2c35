//! A tool's result as text alone, for a hosted provider: no picture of the screen leaves the LAN.

use std::time::Duration;

use base::evidence::ModelImage;

use crate::caption::Captioner;
use crate::message::{Priority, ToolCall};
use crate::models::Models;
use crate::request::EVIDENCE_NOTICE;
use crate::transcript::{
    IMAGE_PLACEHOLDER, ToolImage, ToolUse, Transcript, TranscriptEntry, append_paragraph,
};

/// Short enough for three stages within a sequence's lifetime. OCR text fills in after it.
const CAPTION_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Debug)]
pub struct TextOnlyRenderer {
    models: Option<Models>,
    captioner: Captioner,
}

impl TextOnlyRenderer {
    pub fn new(models: Option<Models>) -> Self {
        Self { models, captioner: Captioner::new(None) }
    }

    pub async fn render(
        &self,
        question: &str,
        call: &ToolCall,
        result: &str,
        images: &[ModelImage],
    ) -> String {
        let mut told = result.to_owned();
        if images.is_empty() {
            return told;
        }
        let figures = images.iter().map(|image| ToolImage { image: image.clone(), caption: None }).collect();
        let uses = vec![ToolUse {
            call: call.clone(),
            question: question.to_owned(),
            result: None,
            images: figures,
        }];
        let mut transcript = Transcript {
            entries: vec![TranscriptEntry::Assistant { text: String::new(), uses }],
            ..Transcript::default()
        };
        let seer = self.models.as_ref().map(|models| (models.vision_host(), CAPTION_TIMEOUT));
        self.captioner.caption_all_with(seer, &mut transcript, Priority::Conversation).await;

        append_paragraph(&mut told, EVIDENCE_NOTICE);
        for ToolImage { image, caption } in transcript.uses().flat_map(|used| &used.images) {
            append_paragraph(
                &mut told,
                &format!("{}\n{}", image.label, caption.as_deref().unwrap_or(IMAGE_PLACEHOLDER)),
            );
        }
        told
    }
}
