//! Holds a prompt in a form that can be edited to suit one host.
//!
//! A tool call and its result are one value here, so that no edit can separate them.

use base::evidence::ModelImage;

use crate::message::{MediaPart, Message, Prompt, ToolCall, ToolSpec, VideoOptions};

/// The text that replaces an image for which there is no caption, or no room.
pub const IMAGE_PLACEHOLDER: &str = "(picture left out)";
const NO_TOOLS_NOTICE: &str =
    "No tool can be called here. Answer from what you are given, and say so if that is not enough.";

#[derive(Debug, Clone, Default)]
pub struct Transcript {
    pub system: String,
    pub entries: Vec<TranscriptEntry>,
    pub tools: Vec<ToolSpec>,
    /// Overrides the host's configured limit on the reply.
    pub max_tokens: Option<u32>,
    pub video_options: Option<VideoOptions>,
}

#[derive(Debug, Clone)]
pub enum TranscriptEntry {
    User(String),
    /// A question about one image, for the vision host.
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
    /// The user's last message before the call.
    pub question: String,
    /// The result, unless the call was never answered.
    pub result: Option<String>,
    pub images: Vec<ToolImage>,
}

#[derive(Debug, Clone)]
pub struct ToolImage {
    pub original: ModelImage,
    /// If set, this text is sent instead of the image.
    pub caption: Option<String>,
}

impl Transcript {
    pub fn from_entry(entry: TranscriptEntry) -> Self {
        Self { entries: vec![entry], ..Self::default() }
    }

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
        let is_unanswered = |it: &&mut ToolUse| it.call.id == call_id && it.result.is_none();
        let Some(tool_use) = self.uses_mut().rfind(is_unanswered) else {
            tracing::warn!(call_id, "a tool result answers no call and is left out of the prompt");
            return;
        };
        tool_use.result = Some(content.to_owned());
        tool_use.set_images(images);
    }

    pub fn uses(&self) -> impl Iterator<Item = &ToolUse> {
        self.entries.iter().flat_map(|entry| match entry {
            TranscriptEntry::Assistant { uses, .. } => uses.as_slice(),
            _ => &[],
        })
    }

    pub fn uses_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut ToolUse> {
        self.entries.iter_mut().flat_map(|entry| match entry {
            TranscriptEntry::Assistant { uses, .. } => uses.as_mut_slice(),
            _ => &mut [],
        })
    }

    /// Returns the number of tool images that would be sent as images rather than as captions.
    pub fn image_count(&self) -> usize {
        self.uses().flat_map(|tool_use| &tool_use.images).filter(|image| image.caption.is_none()).count()
    }

    /// Returns the number of images in a prompt about a recording.
    pub fn frame_count(&self) -> usize {
        let parts = self.entries.iter().flat_map(|entry| match entry {
            TranscriptEntry::Media(parts) => parts.as_slice(),
            _ => &[],
        });
        parts.filter(|part| matches!(part, MediaPart::Image(_))).count()
    }

    /// Leaves at most `keep` images in a prompt about a recording, evenly spread and with the last among them.
    pub fn thin_frames(&mut self, keep: usize) {
        let count = self.frame_count();
        let parts = self.entries.iter_mut().flat_map(|entry| match entry {
            TranscriptEntry::Media(parts) if count > keep => parts.as_mut_slice(),
            _ => &mut [],
        });
        for (index, frame) in parts.filter(|part| matches!(part, MediaPart::Image(_))).enumerate() {
            if index * keep / count == (index + 1) * keep / count {
                *frame = MediaPart::Text(IMAGE_PLACEHOLDER.into());
            }
        }
    }

    /// Instructions name their tools, and a model that has none would write a call in place of an answer.
    pub fn withdraw_tools(&mut self) {
        if !std::mem::take(&mut self.tools).is_empty() {
            append_paragraph(&mut self.system, NO_TOOLS_NOTICE);
        }
    }
}

impl ToolUse {
    pub fn new(call: &ToolCall, question: &str) -> Self {
        Self { call: call.clone(), question: question.to_owned(), result: None, images: Vec::new() }
    }

    pub fn set_images(&mut self, images: &[ModelImage]) {
        self.images = images.iter().map(|it| ToolImage { original: it.clone(), caption: None }).collect();
    }
}

pub fn append_paragraph(text: &mut String, paragraph: &str) {
    if !text.is_empty() && !paragraph.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(paragraph);
}
