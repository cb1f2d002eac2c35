//! Describes the state of the hosts for `/api/status` and `afterimage doctor`.

use serde::Serialize;

use crate::capabilities::Capabilities;
use crate::error::ModelError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HostRole {
    Chat,
    Vision,
    Fallback,
    Embeddings,
    Router,
}

impl std::fmt::Display for HostRole {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Chat => "chat",
            Self::Vision => "vision",
            Self::Fallback => "fallback",
            Self::Embeddings => "embeddings",
            Self::Router => "router",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HostState {
    /// The host has not answered or failed yet.
    Connecting,
    Ready,
    /// Questions are answered, but some host is unavailable. Only the overall state can have this value.
    Degraded,
    Unavailable,
}

#[derive(Debug, Clone, Serialize)]
pub struct ModelStatus {
    pub state: HostState,
    pub hosts: Vec<HostStatus>,
}

#[derive(Debug, Clone, Serialize)]
pub struct HostStatus {
    pub role: HostRole,
    pub url: String,
    pub state: HostState,
    pub name: Option<String>,
    pub vision: Option<bool>,
    pub tools: Option<bool>,
    pub context_tokens: Option<u32>,
    /// The latest error, which is kept until the host recovers.
    pub error: Option<String>,
}

#[derive(Debug)]
pub struct HostProbe {
    pub role: HostRole,
    pub url: String,
    pub outcome: Result<Capabilities, ModelError>,
}

impl ModelStatus {
    pub(super) fn from_hosts(hosts: Vec<HostStatus>) -> Self {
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
