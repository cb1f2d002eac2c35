//! Reads one event of a reply. Hosts differ in which fields they leave out and which they set to null.

use serde::Deserialize;
use serde_json::Value;

/// The tokens of one prompt, as the host counted them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PromptUsage {
    pub tokens: u32,
    /// These came from the host's cache. Not every host says.
    pub cached: Option<u32>,
}

#[derive(Deserialize)]
pub struct Chunk {
    choices: Option<Vec<Choice>>,
    #[serde(default)]
    usage: Value,
    /// llama-server adds this to its last event.
    #[serde(default)]
    timings: Value,
    #[serde(flatten)]
    ollama: OllamaChunk,
}

#[derive(Deserialize)]
struct OllamaChunk {
    message: Option<Delta>,
    done: Option<bool>,
    done_reason: Option<String>,
    prompt_eval_count: Option<u32>,
    prompt_eval_cached_count: Option<u32>,
}

#[derive(Deserialize)]
pub struct Choice {
    /// A host that does not stream sends everything as one `message`.
    #[serde(alias = "message")]
    pub delta: Option<Delta>,
    pub finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Delta {
    pub content: Option<String>,
    pub tool_calls: Option<Vec<ToolCallDelta>>,
    reasoning_content: Option<Value>,
    reasoning: Option<Value>,
    thinking: Option<Value>,
}

#[derive(Deserialize)]
pub struct ToolCallDelta {
    pub index: Option<u64>,
    pub id: Option<String>,
    pub function: Option<FunctionDelta>,
}

#[derive(Default, Deserialize)]
pub struct FunctionDelta {
    pub name: Option<String>,
    pub arguments: Option<Value>,
}

impl Chunk {
    pub fn usage(&self) -> Option<PromptUsage> {
        let count = |value: &Value| value.as_u64().and_then(|count| u32::try_from(count).ok());
        let cached = count(&self.usage["prompt_tokens_details"]["cached_tokens"])
            .or(count(&self.timings["cache_n"]))
            .or(self.ollama.prompt_eval_cached_count);
        let by_timings =
            count(&self.timings["prompt_n"]).map(|read| read.saturating_add(cached.unwrap_or(0)));
        let tokens = count(&self.usage["prompt_tokens"]).or(by_timings).or(self.ollama.prompt_eval_count);
        tokens.filter(|&tokens| tokens > 0).map(|tokens| PromptUsage { tokens, cached })
    }

    pub fn into_choice(self) -> Option<Choice> {
        let OllamaChunk { message, done, done_reason, .. } = self.ollama;
        let finish_reason = |done: bool| done.then(|| done_reason.unwrap_or_else(|| "stop".into()));
        let by_ollama = done.map(|done| Choice { delta: message, finish_reason: finish_reason(done) });
        self.choices.into_iter().flatten().next().or(by_ollama)
    }
}

impl Delta {
    pub fn has_reasoning(&self) -> bool {
        let fields = [&self.reasoning_content, &self.reasoning, &self.thinking];
        fields.into_iter().flatten().any(|field| field.as_str().is_some_and(|text| !text.is_empty()))
    }
}
