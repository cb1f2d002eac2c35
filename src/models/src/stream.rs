//! Turns the bytes of a streamed reply into text and tool calls, wherever the network splits them.

use base::config::Secret;
use serde::Deserialize;
use serde_json::Value;

use crate::error::Fault;
use crate::message::{Reply, ToolCall};
use crate::refusal;
use crate::thinking::ThinkingFilter;

/// Bounds for a host that ignores the token cap.
const MAX_REPLY_BYTES: usize = 256 * 1024;
const MAX_EVENT_BYTES: usize = 1024 * 1024;
const MAX_CALLS: usize = 64;

/// Receives visible text as it arrives.
pub type OnText<'a> = dyn FnMut(&str) + Send + 'a;

#[derive(Debug, Default)]
pub struct Decoder {
    /// Hidden in the errors that a stream carries.
    key: Option<Secret>,
    /// Bytes that are not yet a whole line.
    pending: Vec<u8>,
    thinking: ThinkingFilter,
    text: String,
    calls: Vec<(Option<u64>, ToolCall)>,
    reply_bytes: usize,
    progress: Progress,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum Progress {
    #[default]
    Writing,
    /// The model has stopped; only statistics may follow.
    Finished,
    /// The host has said `[DONE]`.
    Done,
}

// Hosts differ in which of these they leave out and which they set to null.
#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
}

#[derive(Deserialize)]
struct Choice {
    /// A host that does not stream sends everything as one `message`.
    #[serde(alias = "message")]
    delta: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: Option<String>,
    tool_calls: Option<Vec<Fragment>>,
}

#[derive(Deserialize)]
struct Fragment {
    index: Option<u64>,
    id: Option<String>,
    function: Option<Function>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<Value>,
}

impl Decoder {
    pub fn hiding(key: Option<Secret>) -> Self {
        Self { key, ..Self::default() }
    }

    pub fn feed(&mut self, bytes: &[u8], on_text: &mut OnText<'_>) -> Result<(), Fault> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.is_done() {
                break;
            }
            self.pending.extend_from_slice(piece);
            if self.pending.len() > MAX_EVENT_BYTES {
                return Err(Fault::Oversized(format!("an event of over {MAX_EVENT_BYTES} bytes")));
            }
            if piece.ends_with(b"\n") && !self.holds_document() {
                let line = std::mem::take(&mut self.pending);
                self.line(&line, on_text)?;
            }
        }
        Ok(())
    }

    /// Nothing more needs to be read.
    pub fn is_done(&self) -> bool {
        self.progress == Progress::Done
    }

    /// The connection has ended, for the reason given. That is a fault unless the model had finished.
    pub fn finish(mut self, ending: &str, on_text: &mut OnText<'_>) -> Result<Reply, Fault> {
        let last = std::mem::take(&mut self.pending);
        let last = last.strip_prefix(b"data:").unwrap_or(&last).trim_ascii();
        if last == b"[DONE]" || serde_json::from_slice::<Value>(last).is_ok() {
            self.event(last, on_text)?;
        }
        if self.progress == Progress::Writing {
            return Err(Fault::Interrupted(ending.to_owned()));
        }
        let rest = self.thinking.finish();
        self.show(&rest, on_text);

        let mut calls: Vec<_> = self.calls.into_iter().map(|(_, call)| call).collect();
        if calls.iter().any(|call| call.name.is_empty()) {
            return Err(Fault::Malformed("a tool call without a name".into()));
        }
        for call in calls.iter_mut().filter(|call| call.arguments.trim().is_empty()) {
            call.arguments = "{}".into();
        }
        Ok(Reply { text: self.text, calls })
    }

    /// The body is one JSON document rather than events, and may span lines.
    fn holds_document(&self) -> bool {
        self.pending.starts_with(b"{")
    }

    fn line(&mut self, line: &[u8], on_text: &mut OnText<'_>) -> Result<(), Fault> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.event(data.trim_ascii(), on_text)
        } else if let Some(error) = line.strip_prefix(b"error:") {
            // Older llama-servers gave errors a field of their own.
            Err(refusal::classify(200, error, None, self.key.as_ref()))
        } else {
            Ok(())
        }
    }

    fn event(&mut self, data: &[u8], on_text: &mut OnText<'_>) -> Result<(), Fault> {
        if data.is_empty() {
            return Ok(());
        }
        if data == b"[DONE]" {
            self.progress = Progress::Done;
            return Ok(());
        }
        let key = self.key.as_ref();
        let malformed = |error: serde_json::Error| Fault::Malformed(refusal::quote(&error.to_string(), key));
        let json: Value = serde_json::from_slice(data).map_err(malformed)?;
        if refusal::is_error(&json) {
            return Err(refusal::classify(200, data, None, key));
        }
        let chunk = Chunk::deserialize(json).map_err(malformed)?;
        chunk.choices.into_iter().flatten().next().map_or(Ok(()), |choice| self.choice(choice, on_text))
    }

    fn choice(&mut self, choice: Choice, on_text: &mut OnText<'_>) -> Result<(), Fault> {
        let delta = choice.delta.unwrap_or_default();
        if let Some(content) = delta.content {
            self.count(&content)?;
            let visible = self.thinking.push(&content);
            self.show(&visible, on_text);
        }
        for fragment in delta.tool_calls.into_iter().flatten() {
            self.join(fragment)?;
        }
        match choice.finish_reason.as_deref() {
            None | Some("") => {}
            Some("length") => return Err(Fault::CutOff),
            Some(reason @ ("abort" | "cancelled" | "content_filter" | "error" | "timeout")) => {
                return Err(Fault::Interrupted(format!("it stopped with \"{reason}\"")));
            }
            Some(_) => self.progress = Progress::Finished,
        }
        Ok(())
    }

    /// Adds a fragment to the call with its index. Some hosts give every call the same index, or
    /// none; there a name under a new id starts the next call.
    fn join(&mut self, fragment: Fragment) -> Result<(), Fault> {
        let function = fragment.function.unwrap_or_default();
        let (id, name) = (fragment.id.unwrap_or_default(), function.name.unwrap_or_default());
        let arguments = match function.arguments {
            None => String::new(),
            Some(Value::String(text)) => text,
            Some(object) => object.to_string(),
        };
        [&id, &name, &arguments].into_iter().try_for_each(|part| self.count(part))?;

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
            return Err(Fault::Oversized(format!("over {MAX_CALLS} tool calls")));
        }
        Ok(())
    }

    fn count(&mut self, part: &str) -> Result<(), Fault> {
        self.reply_bytes += part.len();
        if self.reply_bytes > MAX_REPLY_BYTES {
            return Err(Fault::Oversized(format!("over {MAX_REPLY_BYTES} bytes")));
        }
        Ok(())
    }

    fn show(&mut self, visible: &str, on_text: &mut OnText<'_>) {
        if !visible.is_empty() {
            self.text += visible;
            on_text(visible);
        }
    }
}
