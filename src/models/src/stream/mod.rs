//! Turns the bytes of a streamed reply into text and tool calls, wherever the network splits them.

mod chunk;
mod thinking;

pub use chunk::PromptUsage;
use chunk::{Choice, Chunk, ToolCallDelta};
use protocol::status::ServerKind;
use serde::Deserialize;
use serde_json::Value;
pub use thinking::{Reasoning, ThinkingFilter};

use crate::error::CallError;
use crate::error_reply;
use crate::message::{Reply, ToolCall};

/// These limits guard against a host that ignores the token cap.
const MAX_REPLY_BYTES: usize = 256 * 1024;
const MAX_EVENT_BYTES: usize = 1024 * 1024;
const MAX_CALLS: usize = 64;

/// Receives visible text as it arrives.
pub type OnText<'a> = dyn FnMut(&str) + Send + 'a;

/// Receives a reply's text. Streamed text cannot be taken back, so nothing is retried after the first of it.
pub struct TextSink<'a> {
    on_text: &'a mut OnText<'a>,
    has_output: bool,
}

impl<'a> TextSink<'a> {
    pub fn new(on_text: &'a mut OnText<'a>) -> Self {
        Self { on_text, has_output: false }
    }

    pub fn push(&mut self, text: &str) {
        self.has_output = true;
        (self.on_text)(text);
    }

    pub fn has_output(&self) -> bool {
        self.has_output
    }
}

#[derive(Debug, Default)]
pub struct StreamDecoder {
    /// The bytes that do not yet form a whole line.
    pending: Vec<u8>,
    thinking: ThinkingFilter,
    /// The visible text of the bytes that are being read.
    unsent: Vec<String>,
    /// Each line is a JSON object, as Ollama sends them, and not a server-sent event.
    is_json_lines: bool,
    usage: Option<PromptUsage>,
    is_cut_off: bool,
    calls: Vec<(Option<u64>, ToolCall)>,
    reply_bytes: usize,
    state: StreamState,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum StreamState {
    #[default]
    Generating,
    /// The model has stopped; only statistics may follow.
    Finished,
    /// The host has sent `[DONE]`.
    Done,
}

impl StreamDecoder {
    /// Creates a decoder for the reply to `request`.
    pub fn new(server: ServerKind, reasoning: Reasoning, request: &[u8]) -> Self {
        let thinking = ThinkingFilter::new(reasoning, str::from_utf8(request).unwrap_or_default());
        Self { thinking, is_json_lines: server == ServerKind::Ollama, ..Self::default() }
    }

    pub fn usage(&self) -> Option<PromptUsage> {
        self.usage
    }

    pub fn reasoning(&self) -> Reasoning {
        self.thinking.habit()
    }

    pub fn feed(&mut self, bytes: &[u8], on_text: &mut OnText<'_>) -> Result<(), CallError> {
        let outcome = self.read(bytes);
        self.pass_on(on_text);
        outcome
    }

    fn read(&mut self, bytes: &[u8]) -> Result<(), CallError> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.is_done() {
                break;
            }
            self.pending.extend_from_slice(piece);
            if self.pending.len() > MAX_EVENT_BYTES {
                return Err(CallError::Oversized(format!("an event of over {MAX_EVENT_BYTES} bytes")));
            }
            if piece.ends_with(b"\n") && !self.is_json_body() {
                let line = std::mem::take(&mut self.pending);
                self.handle_line(&line)?;
            }
        }
        Ok(())
    }

    /// Returns whether nothing more needs to be read.
    pub fn is_done(&self) -> bool {
        self.state == StreamState::Done
    }

    /// Handles the end of the connection, which is an error unless the model had finished.
    pub fn finish(&mut self, end_reason: &str, on_text: &mut OnText<'_>) -> Result<Reply, CallError> {
        let last = std::mem::take(&mut self.pending);
        let last = last.strip_prefix(b"data:").unwrap_or(&last).trim_ascii();
        if last == b"[DONE]" || serde_json::from_slice::<Value>(last).is_ok() {
            self.handle_event(last)?;
            self.pass_on(on_text);
        }
        if self.state == StreamState::Generating {
            return Err(CallError::Interrupted(end_reason.to_owned()));
        }
        if self.is_cut_off {
            return Err(CallError::CutOff);
        }
        self.unsent.push(self.thinking.finish());
        self.pass_on(on_text);

        let mut calls: Vec<_> = self.calls.drain(..).map(|(_, call)| call).collect();
        if calls.iter().any(|call| call.name.is_empty()) {
            return Err(CallError::Malformed("a tool call without a name".into()));
        }
        for call in calls.iter_mut().filter(|call| call.arguments.trim().is_empty()) {
            call.arguments = "{}".into();
        }
        Ok(Reply { text: self.thinking.answer().to_owned(), calls })
    }

    /// Returns whether the body is one JSON document, which may span lines, rather than an event stream.
    fn is_json_body(&self) -> bool {
        !self.is_json_lines && self.pending.starts_with(b"{")
    }

    fn handle_line(&mut self, line: &[u8]) -> Result<(), CallError> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if let Some(data) = line.strip_prefix(b"data:").or(self.is_json_lines.then_some(line)) {
            self.handle_event(data.trim_ascii())
        } else if let Some(error) = line.strip_prefix(b"error:") {
            // Older llama-servers gave errors a field of their own.
            Err(error_reply::classify(200, error, None))
        } else {
            Ok(())
        }
    }

    fn handle_event(&mut self, data: &[u8]) -> Result<(), CallError> {
        if data.is_empty() {
            return Ok(());
        }
        if data == b"[DONE]" {
            self.state = StreamState::Done;
            return Ok(());
        }
        let malformed =
            |error: serde_json::Error| CallError::Malformed(error_reply::sanitize(&error.to_string()));
        let json: Value = serde_json::from_slice(data).map_err(malformed)?;
        if error_reply::is_error(&json) {
            return Err(error_reply::classify(200, data, None));
        }
        let chunk = Chunk::deserialize(json).map_err(malformed)?;
        self.usage = chunk.usage().or(self.usage);
        chunk.into_choice().map_or(Ok(()), |choice| self.handle_choice(choice))
    }

    fn handle_choice(&mut self, choice: Choice) -> Result<(), CallError> {
        let delta = choice.delta.unwrap_or_default();
        if delta.has_reasoning() {
            self.thinking.on_separate_reasoning();
        }
        if let Some(content) = delta.content {
            self.count_bytes(&content)?;
            let habit = self.reasoning();
            let visible = self.thinking.push(&content);
            if self.reasoning() != habit {
                // The text so far has turned out to be reasoning.
                self.unsent.clear();
            }
            self.unsent.push(visible);
        }
        for fragment in delta.tool_calls.into_iter().flatten() {
            self.merge_call_delta(fragment)?;
        }
        match choice.finish_reason.as_deref() {
            None | Some("") => {}
            Some(reason @ ("abort" | "cancelled" | "content_filter" | "error" | "timeout")) => {
                return Err(CallError::Interrupted(format!("it stopped with \"{reason}\"")));
            }
            Some(reason) => {
                self.is_cut_off |= reason == "length";
                self.state = StreamState::Finished;
            }
        }
        Ok(())
    }

    /// Appends a fragment to the call with its index. Some hosts give every call the same index, or none, so
    /// a name under a new id starts the next call.
    fn merge_call_delta(&mut self, fragment: ToolCallDelta) -> Result<(), CallError> {
        let function = fragment.function.unwrap_or_default();
        let id = fragment.id.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        let arguments = match function.arguments {
            None => String::new(),
            Some(Value::String(text)) => text,
            Some(object) => object.to_string(),
        };
        [&id, &name, &arguments].into_iter().try_for_each(|part| self.count_bytes(part))?;

        let starts_another = |call: &ToolCall| {
            let has_own_id = !id.is_empty() && id != call.id;
            !name.is_empty() && !call.name.is_empty() && (has_own_id || fragment.index.is_none())
        };
        let latest = self.calls.iter_mut().rfind(|(index, _)| *index == fragment.index);
        match latest.map(|(_, call)| call).filter(|call| !starts_another(call)) {
            Some(call) => {
                if call.id.is_empty() {
                    call.id = id;
                }
                if call.name != name {
                    call.name += &name;
                }
                call.arguments += &arguments;
            }
            None => self.calls.push((fragment.index, ToolCall { id, name, arguments })),
        }
        if self.calls.len() > MAX_CALLS {
            return Err(CallError::Oversized(format!("over {MAX_CALLS} tool calls")));
        }
        Ok(())
    }

    fn count_bytes(&mut self, part: &str) -> Result<(), CallError> {
        self.reply_bytes += part.len();
        if self.reply_bytes > MAX_REPLY_BYTES {
            return Err(CallError::Oversized(format!("over {MAX_REPLY_BYTES} bytes")));
        }
        Ok(())
    }

    fn pass_on(&mut self, on_text: &mut OnText<'_>) {
        self.unsent.drain(..).filter(|text| !text.is_empty()).for_each(|text| on_text(&text));
    }
}
