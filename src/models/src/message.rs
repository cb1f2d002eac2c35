//! What is said to a model and what it says back, apart from any wire format.

use base::evidence::ModelImage;
use base::store::{from_json, to_json};
use rusqlite::Row;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone)]
pub enum Message {
    System(String),
    User(String),
    Assistant {
        text: String,
        calls: Vec<ToolCall>,
    },
    /// A tool's result. On the wire its pictures follow in a user message, the one place where
    /// every chat template shows them.
    Tool {
        call_id: String,
        content: String,
        images: Vec<ModelImage>,
    },
}

impl Message {
    /// As it is stored, without pictures: `content`, `calls` and `call_id`.
    pub fn to_columns(&self) -> (&str, Option<String>, Option<&str>) {
        match self {
            Self::System(text) | Self::User(text) => (text, None, None),
            Self::Assistant { text, calls } => (text, Some(to_json(calls)), None),
            Self::Tool { call_id, content, .. } => (content, None, Some(call_id)),
        }
    }

    /// Without pictures, and with `text` and `arguments` applied to its words and to those of its calls.
    pub fn map_text(&self, text: impl Fn(&str) -> String, arguments: impl Fn(&str) -> String) -> Self {
        let call = |call: &ToolCall| ToolCall { arguments: arguments(&call.arguments), ..call.clone() };
        match self {
            Self::System(words) => Self::System(text(words)),
            Self::User(words) => Self::User(text(words)),
            Self::Assistant { text: words, calls } => {
                Self::Assistant { text: text(words), calls: calls.iter().map(call).collect() }
            }
            Self::Tool { call_id, content, .. } => {
                Self::Tool { call_id: call_id.clone(), content: text(content), images: Vec::new() }
            }
        }
    }

    pub fn from_columns(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(match (row.get::<_, Option<String>>(1)?, row.get(2)?) {
            (_, Some(call_id)) => Self::Tool { call_id, content: row.get(0)?, images: Vec::new() },
            (Some(_), None) => Self::Assistant { text: row.get(0)?, calls: from_json(row, 1)? },
            (None, None) => Self::User(row.get(0)?),
        })
    }

    pub fn text(&self) -> &str {
        let (Self::System(text)
        | Self::User(text)
        | Self::Assistant { text, .. }
        | Self::Tool { content: text, .. }) = self;
        text
    }

    pub fn calls(&self) -> &[ToolCall] {
        if let Self::Assistant { calls, .. } = self { calls } else { &[] }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// Arguments that are not JSON stay the text that they are.
    pub fn parsed_arguments(&self) -> serde_json::Value {
        serde_json::from_str(&self.arguments).unwrap_or_else(|_| self.arguments.as_str().into())
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    /// A JSON schema.
    pub parameters: serde_json::Value,
}

/// Who gets a host's next free slot; the greatest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Indexing,
    /// Also gives up a slot that a question is waiting for.
    Analysis,
    Task,
    Conversation,
}

#[derive(Debug, Clone)]
pub struct Prompt {
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    pub priority: Priority,
}

/// A whole reply. One that was cut off is an error instead.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
}
