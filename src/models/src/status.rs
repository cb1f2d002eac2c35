//! How the hosts are doing, for `/api/status` and `afterimage doctor`.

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
    /// Not heard from yet.
    Connecting,
    Ready,
    /// Of the hosts together: questions are answered, but one of them is unavailable.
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
    /// The latest failure, until the host has shown that it is over.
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
        let answerer_is = |state| {
            hosts
                .iter()
                .any(|host| matches!(host.role, HostRole::Chat | HostRole::Fallback) && host.state == state)
        };
        let one_is_down = hosts.iter().any(|host| host.state == HostState::Unavailable);
        let state = match (answerer_is(HostState::Ready), answerer_is(HostState::Connecting)) {
            (true, _) if one_is_down => HostState::Degraded,
            (true, _) => HostState::Ready,
            (false, true) => HostState::Connecting,
            (false, false) => HostState::Unavailable,
        };
        Self { state, hosts }
    }
}
