//! A prompt on its way to one host, in the form in which it is edited to suit that host.
//!
//! A call and its result are one value here, so no edit can part them.

use base::evidence::Exhibit;

use crate::message::{Message, Prompt, ToolCall, ToolSpec};
use crate::viewing::{Piece, Terms};

/// In place of a picture for which there are no words, or no room.
pub const LEFT_OUT: &str = "(picture left out)";

#[derive(Debug, Clone, Default)]
pub struct Transcript {
    pub system: String,
    pub entries: Vec<Entry>,
    pub tools: Vec<ToolSpec>,
    /// In place of the host's own cap on a reply.
    pub max_tokens: Option<u32>,
    /// Of a viewing.
    pub terms: Option<Terms>,
}

#[derive(Debug, Clone)]
pub enum Entry {
    User(String),
    /// A question about one picture, for the vision host.
    Picture {
        exhibit: Exhibit,
        question: String,
    },
    Viewing(Vec<Piece>),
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
    pub figures: Vec<Figure>,
}

#[derive(Debug, Clone)]
pub struct Figure {
    pub exhibit: Exhibit,
    /// Words that are sent instead of the picture.
    pub stand_in: Option<String>,
}

impl Transcript {
    pub fn of(prompt: &Prompt) -> Self {
        let mut transcript = Self { tools: prompt.tools.clone(), ..Self::default() };
        let mut question = "";
        for message in &prompt.messages {
            match message {
                Message::System(text) if transcript.entries.is_empty() => {
                    append_paragraph(&mut transcript.system, text);
                }
                // Most templates take a system message only at the very start.
                Message::System(text) => transcript.entries.push(Entry::User(text.clone())),
                Message::User(text) => {
                    question = text;
                    transcript.entries.push(Entry::User(text.clone()));
                }
                Message::Assistant { text, calls } => {
                    let uses = calls.iter().map(|call| ToolUse::awaiting(call, question)).collect();
                    transcript.entries.push(Entry::Assistant { text: text.clone(), uses });
                }
                Message::Tool { call_id, content, exhibits } => transcript.answer(call_id, content, exhibits),
            }
        }
        transcript
    }

    fn answer(&mut self, call_id: &str, content: &str, exhibits: &[Exhibit]) {
        let Some(used) = self.uses_mut().rfind(|used| used.call.id == call_id && used.result.is_none())
        else {
            tracing::warn!(call_id, "a tool result answers no call and is left out of the prompt");
            return;
        };
        used.result = Some(content.to_owned());
        used.figures =
            exhibits.iter().map(|exhibit| Figure { exhibit: exhibit.clone(), stand_in: None }).collect();
    }

    pub fn uses(&self) -> impl Iterator<Item = &ToolUse> {
        self.entries.iter().flat_map(Entry::uses)
    }

    pub fn uses_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut ToolUse> {
        self.entries.iter_mut().flat_map(|entry| match entry {
            Entry::Assistant { uses, .. } => uses.as_mut_slice(),
            Entry::User(_) | Entry::Picture { .. } | Entry::Viewing(_) => &mut [],
        })
    }

    /// How many figures would be sent as pictures.
    pub fn pictures(&self) -> usize {
        self.uses().flat_map(|used| &used.figures).filter(|figure| figure.stand_in.is_none()).count()
    }
}

impl Entry {
    pub fn uses(&self) -> &[ToolUse] {
        match self {
            Self::Assistant { uses, .. } => uses,
            Self::User(_) | Self::Picture { .. } | Self::Viewing(_) => &[],
        }
    }
}

impl ToolUse {
    fn awaiting(call: &ToolCall, question: &str) -> Self {
        Self { call: call.clone(), question: question.to_owned(), result: None, figures: Vec::new() }
    }
}

pub fn append_paragraph(text: &mut String, paragraph: &str) {
    if !text.is_empty() && !paragraph.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(paragraph);
}
