//! Holds what a host can do: what it says of itself, less what it has refused.

use protocol::status::ServerKind;
use serde_json::Value;

use crate::limit::{Field, Limit};
use crate::priority_queue::Capacity;

/// Most servers batch their requests and have no slots to count.
const DEFAULT_SLOTS: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Capabilities {
    /// The model name that is sent in requests.
    pub name: String,
    pub server: ServerKind,
    pub tools: bool,
    pub vision: bool,
    pub audio: bool,
    /// The host accepts video files. Unlike the other flags, this is never assumed.
    pub video: bool,
    pub context_tokens: Option<u32>,
    /// The host left vision unstated, so `vision` holds only until it refuses an image.
    pub(super) vision_assumed: bool,
    pub(super) slots: usize,
    /// Each slot has its own cache of the prompt, and all may draw on one pool of tokens, as in llama-server.
    pub(super) has_slot_caches: bool,
    limits: Vec<Limit>,
}

impl Capabilities {
    /// A capability that the host does not deny is assumed.
    pub(super) fn assumed(name: String, server: ServerKind) -> Self {
        Self {
            name,
            server,
            tools: true,
            vision: true,
            audio: true,
            video: false,
            context_tokens: None,
            vision_assumed: true,
            slots: DEFAULT_SLOTS,
            has_slot_caches: false,
            limits: Vec::new(),
        }
    }

    pub(super) fn state_vision(&mut self, vision: bool) {
        self.vision_assumed = false;
        if !vision {
            self.restrict(Limit::NoVision);
        }
    }

    pub(super) fn restrict(&mut self, limit: Limit) {
        match limit {
            Limit::NoTools => self.tools = false,
            Limit::NoVision => self.vision = false,
            Limit::Context(tokens) => self.context_tokens = Some(tokens),
            _ => {}
        }
        self.limits.retain(|&other| !limit.replaces(other));
        self.limits.push(limit);
    }

    pub(super) fn limits(&self) -> &[Limit] {
        &self.limits
    }

    pub(super) fn has(&self, limit: Limit) -> bool {
        self.limits.contains(&limit)
    }

    pub(super) fn takes(&self, field: Field) -> bool {
        let is_known = field != Field::ResponseFormat
            || !matches!(self.server, ServerKind::TrtllmServe | ServerKind::Other);
        is_known && !self.has(Limit::NoField(field))
    }

    pub(super) fn max_images(&self) -> usize {
        let allowed = self.limits.iter().filter_map(|limit| match *limit {
            Limit::NoVision => Some(0),
            Limit::MaxImages(count) => Some(count),
            _ => None,
        });
        allowed.min().unwrap_or(usize::MAX)
    }

    /// Returns the context that prompts are shortened to. A size that was only stated is not kept to, because
    /// the host's own count is better than our estimate.
    pub(super) fn enforced_context(&self) -> Option<u32> {
        self.context_tokens.filter(|&tokens| self.has(Limit::Context(tokens)))
    }

    /// vLLM refuses a request unless the prompt and the longest reply fit together.
    pub(super) fn reply_tokens(&self, wanted: u32) -> u32 {
        self.limits.iter().fold(wanted, |tokens, limit| match *limit {
            Limit::MaxReplyTokens(most) => tokens.min(most),
            Limit::Context(context) => tokens.min(context.div_ceil(4)),
            _ => tokens,
        })
    }

    /// llama-server does not say whether its slots share their context, so they are taken to.
    pub(super) fn capacity(&self) -> Capacity {
        Capacity { slots: self.slots, tokens: self.context_tokens.filter(|_| self.has_slot_caches) }
    }
}

/// Rejects zero, which hosts write for "unknown".
pub(super) fn positive_u32(value: &Value) -> Option<u32> {
    value.as_u64().and_then(|count| u32::try_from(count).ok()).filter(|&count| count > 0)
}
