//! A prompt on its way to one host, in the form in which it is edited to suit that host.
//!
//! A call and its result are one value here, so no edit can part them.

use base::evidence::ModelImage;

use crate::message::{Message, Prompt, ToolCall, ToolSpec};
use crate::video_prompt::{MediaPart, VideoOptions};

/// In place of a picture for which there are no words, or no room.
pub const IMAGE_PLACEHOLDER: &str = "(picture left out)";

#[derive(Debug, Clone, Default)]
pub struct Transcript {
    pub system: String,
    pub entries: Vec<TranscriptEntry>,
    pub tools: Vec<ToolSpec>,
    /// In place of the host's own cap on a reply.
    pub max_tokens: Option<u32>,
    /// Of a viewing.
    pub video_options: Option<VideoOptions>,
}

#[derive(Debug, Clone)]
pub enum TranscriptEntry {
    User(String),
    /// A question about one picture, for the vision host.
    ImageQuestion {
        image: ModelImage,
        question: String,
    },
    Media(Vec<MediaPart>),
    Assistant {
        text: String,
        uses: Vec<ToolUse>,
    },
}

#[derive(Debug, Clone)]
pub struct ToolUse {
    pub call: ToolCall,
    /// What the user had last said.
    pub question: String,
    /// `None` if the call was never answered.
    pub result: Option<String>,
    pub images: Vec<ToolImage>,
}

#[derive(Debug, Clone)]
pub struct ToolImage {
    pub image: ModelImage,
    /// Words that are sent instead of the picture.
    pub caption: Option<String>,
}

impl Transcript {
    pub fn from_prompt(prompt: &Prompt) -> Self {
        let mut transcript = Self { tools: prompt.tools.clone(), ..Self::default() };
        let mut question = "";
        for message in &prompt.messages {
            match message {
                Message::System(text) if transcript.entries.is_empty() => {
                    append_paragraph(&mut transcript.system, text);
                }
                // Most templates take a system message only at the very start.
                Message::System(text) => transcript.entries.push(TranscriptEntry::User(text.clone())),
                Message::User(text) => {
                    question = text;
                    transcript.entries.push(TranscriptEntry::User(text.clone()));
                }
                Message::Assistant { text, calls } => {
                    let uses = calls.iter().map(|call| ToolUse::new(call, question)).collect();
                    transcript.entries.push(TranscriptEntry::Assistant { text: text.clone(), uses });
                }
                Message::Tool { call_id, content, images } => {
                    transcript.attach_result(call_id, content, images)
                }
            }
        }
        transcript
    }

    fn attach_result(&mut self, call_id: &str, content: &str, images: &[ModelImage]) {
        let Some(used) = self.uses_mut().rfind(|used| used.call.id == call_id && used.result.is_none())
        else {
            tracing::warn!(call_id, "a tool result answers no call and is left out of the prompt");
            return;
        };
        used.result = Some(content.to_owned());
        used.images = images.iter().map(|image| ToolImage { image: image.clone(), caption: None }).collect();
    }

    pub fn uses(&self) -> impl Iterator<Item = &ToolUse> {
        self.entries.iter().flat_map(TranscriptEntry::uses)
    }

    pub fn uses_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut ToolUse> {
        self.entries.iter_mut().flat_map(|entry| match entry {
            TranscriptEntry::Assistant { uses, .. } => uses.as_mut_slice(),
            TranscriptEntry::User(_) | TranscriptEntry::ImageQuestion { .. } | TranscriptEntry::Media(_) => {
                &mut []
            }
        })
    }

    /// How many figures would be sent as pictures.
    pub fn image_count(&self) -> usize {
        self.uses().flat_map(|used| &used.images).filter(|figure| figure.caption.is_none()).count()
    }
}

impl TranscriptEntry {
    pub fn uses(&self) -> &[ToolUse] {
        match self {
            Self::Assistant { uses, .. } => uses,
            Self::User(_) | Self::ImageQuestion { .. } | Self::Media(_) => &[],
        }
    }
}

impl ToolUse {
    fn new(call: &ToolCall, question: &str) -> Self {
        Self { call: call.clone(), question: question.to_owned(), result: None, images: Vec::new() }
    }
}

pub fn append_paragraph(text: &mut String, paragraph: &str) {
    if !text.is_empty() && !paragraph.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(paragraph);
}
