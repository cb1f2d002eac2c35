//! Renders a tool's result as text for a hosted provider, so that no image of the screen leaves the LAN.

use std::time::Duration;

use base::evidence::ModelImage;

use crate::caption::Captioner;
use crate::message::{Priority, ToolCall};
use crate::models::Models;
use crate::request::EVIDENCE_NOTICE;
use crate::transcript::{
    IMAGE_PLACEHOLDER, ToolImage, ToolUse, Transcript, TranscriptEntry, append_paragraph,
};

/// This leaves time for three stages within a sequence's lifetime. OCR text is used after the timeout.
const CAPTION_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Debug)]
pub struct TextOnlyRenderer {
    models: Models,
    captioner: Captioner,
}

impl TextOnlyRenderer {
    pub fn new(models: Models) -> Self {
        Self { models, captioner: Captioner::new(None) }
    }

    pub async fn render(
        &self,
        question: &str,
        call: &ToolCall,
        result: &str,
        images: &[ModelImage],
    ) -> String {
        let mut rendered = result.to_owned();
        if images.is_empty() {
            return rendered;
        }
        let mut tool_use = ToolUse::new(call, question);
        tool_use.set_images(images);
        let mut transcript =
            Transcript::from_entry(TranscriptEntry::Assistant { text: String::new(), uses: vec![tool_use] });
        let host = self.models.vision_host().ok();
        let vision = host.as_deref().map(|host| (host, CAPTION_TIMEOUT));
        self.captioner.caption(vision, &mut transcript, 0, Priority::Conversation).await;

        append_paragraph(&mut rendered, EVIDENCE_NOTICE);
        for ToolImage { original, caption } in transcript.uses().flat_map(|tool_use| &tool_use.images) {
            let caption = caption.as_deref().unwrap_or(IMAGE_PLACEHOLDER);
            append_paragraph(&mut rendered, &format!("{}\n{caption}", original.label));
        }
        rendered
    }
}
