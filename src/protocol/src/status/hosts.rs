//! The status of the model and speech hosts.

use serde::{Deserialize, Serialize};

use crate::word_enum;

word_enum! {
    pub enum HostRole { Chat, Vision, Fallback, Embeddings, Router }
    pub enum ServerKind { LlamaServer, Ollama, Vllm, LmStudio, TrtllmServe, Other }
    pub enum SpeechRole { Stt, Tts }
    pub enum SpeechHostState { Untried, Ready, Unavailable }
    /// The coordinates in which a model names a place on a picture.
    pub enum PointingSpace {
        /// The picture's pixels.
        Pixels,
        /// From 0 to 1000 along each side.
        Thousandths,
        /// The model sees no pictures, so it has no space of its own.
        NoVision,
        /// The model missed in its trial.
        Unknown,
    }
    pub enum HostState {
        /// No host is configured.
        Off,
        /// The host has not answered or failed yet.
        Connecting,
        Ready,
        /// Questions are answered, but some host is unavailable. Only the overall state can have this value.
        Degraded,
        Unavailable,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelStatus {
    pub state: HostState,
    pub hosts: Vec<HostStatus>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HostStatus {
    pub role: HostRole,
    pub url: String,
    pub state: HostState,
    pub server: Option<ServerKind>,
    pub name: Option<String>,
    pub vision: Option<bool>,
    pub tools: Option<bool>,
    pub context_tokens: Option<u32>,
    /// This is `None` until the model has been tried.
    pub pointing: Option<PointingSpace>,
    /// What the host has said or shown that it refuses or limits, in words.
    #[serde(default)]
    pub limits: Vec<String>,
    #[serde(default)]
    pub usage: TokenUsage,
    /// The latest error, which is kept until the host recovers.
    pub error: Option<String>,
}

/// The tokens of all prompts since the host was set up, as it counted them.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct TokenUsage {
    pub prompt_tokens: u64,
    /// These came from the host's cache. Not every host says.
    pub cached_tokens: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum EmbeddingsStatus {
    Host(HostStatus),
    Absent { state: HostState },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SpeechHostStatus {
    pub role: SpeechRole,
    pub url: String,
    /// The result of the latest call.
    pub state: SpeechHostState,
    pub error: Option<String>,
}

impl ModelStatus {
    pub fn from_hosts(hosts: Vec<HostStatus>) -> Self {
        let chat_hosts = hosts.iter().filter(|host| matches!(host.role, HostRole::Chat | HostRole::Fallback));
        let any_chat_host = |state| chat_hosts.clone().any(|host| host.state == state);
        let any_unavailable = hosts.iter().any(|host| host.state == HostState::Unavailable);
        let state = match (any_chat_host(HostState::Ready), any_chat_host(HostState::Connecting)) {
            (true, _) if any_unavailable => HostState::Degraded,
            (true, _) => HostState::Ready,
            (false, true) => HostState::Connecting,
            (false, false) => HostState::Unavailable,
        };
        Self { state, hosts }
    }
}
