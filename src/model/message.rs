//! What is said to a model and what it says back, apart from any wire format.

use serde::{Deserialize, Serialize};

use crate::evidence::Exhibit;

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
        exhibits: Vec<Exhibit>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always valid JSON.
    pub arguments: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    /// A JSON schema.
    pub parameters: serde_json::Value,
}

/// Who gets a host's next free slot; the greatest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    #[cfg_attr(not(test), expect(dead_code, reason = "nothing is indexed by a model yet"))]
    Indexing,
    #[cfg_attr(not(test), expect(dead_code, reason = "there is no background agent yet"))]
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
