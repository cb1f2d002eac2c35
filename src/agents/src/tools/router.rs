//! Starting the tools that a small model expects the main one to call.
//!
//! The main model never learns of a guess. If its first calls include the very same one, it gets
//! the result sooner; otherwise the work is dropped. Only tools that read can be guessed.

use std::sync::Arc;
use std::time::Duration;

use base::evidence::DeliveryMode;
use futures_util::FutureExt;
use models::{Message, Models, Priority, Prompt, ToolCall};
use serde_json::Value;
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::executor::{CallHandle, start};
use super::{CallContext, Registry};

const SYSTEM: &str = "You pick tools for an assistant that watches a computer's screen. If the user's message \
    plainly needs one of these tools, call it. Otherwise reply NONE. Never answer the message.";
const MAX_PREFETCHES: usize = 2;
const MAX_QUESTION_CHARS: usize = 1000;
/// A router that takes longer gains nothing.
const ROUTER_TIMEOUT: Duration = Duration::from_secs(3);
/// An older result might differ from the one that the call would give.
const MAX_PREFETCH_AGE: Duration = Duration::from_secs(5);

/// Dropping it stops the router, and the calls.
pub struct Prefetcher(AbortOnDropHandle<Vec<Prefetch>>);

pub struct Prefetch {
    name: String,
    cache_key: Value,
    delivery: DeliveryMode,
    began: Instant,
    work: CallHandle,
}

impl Prefetcher {
    pub fn start(models: Models, registry: Arc<Registry>, question: &str, context: CallContext) -> Self {
        let question = Message::User(question.chars().take(MAX_QUESTION_CHARS).collect());
        let (messages, tools) = (vec![Message::System(SYSTEM.into()), question], registry.prefetchable());
        Self(AbortOnDropHandle::new(tokio::spawn(async move {
            let prompt = Prompt { messages, tools, priority: Priority::Conversation };
            let calls = timeout(ROUTER_TIMEOUT, models.route(&prompt)).await.unwrap_or_default();
            let prefetch = |call: ToolCall| {
                let (cache_key, began) = (registry.cache_key(&call)?, Instant::now());
                tracing::debug!(tool = call.name, "the router has guessed a call");
                let work = start(&registry, &call, context.clone());
                Some(Prefetch { name: call.name, cache_key, delivery: context.delivery, began, work })
            };
            calls.into_iter().filter_map(prefetch).take(MAX_PREFETCHES).collect()
        })))
    }

    /// Those that are under way by now.
    pub fn into_started(self) -> Vec<Prefetch> {
        self.0.now_or_never().and_then(Result::ok).unwrap_or_default()
    }
}

/// The work of the guess that is this very call.
pub fn take_matching(
    prefetches: &mut Vec<Prefetch>,
    call: &ToolCall,
    delivery: DeliveryMode,
    registry: &Registry,
) -> Option<CallHandle> {
    let is_right = |prefetch: &Prefetch| {
        prefetch.name == call.name
            && prefetch.delivery == delivery
            && prefetch.began.elapsed() < MAX_PREFETCH_AGE
            && registry.cache_key(call).is_some_and(|cache_key| cache_key == prefetch.cache_key)
    };
    let Prefetch { name, work, .. } = prefetches.swap_remove(prefetches.iter().position(is_right)?);
    tracing::debug!(tool = name, "the router's guess was right");
    Some(work)
}
