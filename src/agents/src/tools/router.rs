//! Prefetches the tool calls that a small router model expects the main model to make.
//!
//! The main model never learns of a prefetch. If its first calls include an identical one, it gets the result
//! sooner; otherwise the work is dropped. Only read-only tools can be prefetched.

use std::sync::Arc;
use std::time::Duration;

use base::evidence::DeliveryMode;
use base::text::truncate_chars;
use futures_util::FutureExt;
use models::{Message, Models, Priority, Prompt, ToolCall};
use serde_json::Value;
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::registry::CallHandle;
use super::{CallContext, Registry};

const SYSTEM: &str = "You pick tools for an assistant that watches a computer's screen. If the user's message \
    plainly needs one of these tools, call it. Otherwise reply NONE. Never answer the message.";
const MAX_PREFETCHES: usize = 2;
const MAX_QUESTION_CHARS: usize = 1000;
/// A router that takes longer gains nothing.
const ROUTER_TIMEOUT: Duration = Duration::from_secs(3);
/// An older result might differ from the one that the call would give.
const MAX_PREFETCH_AGE: Duration = Duration::from_secs(5);

/// Dropping this stops the router's request and the calls that it started.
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
        let question = Message::User(truncate_chars(question, MAX_QUESTION_CHARS));
        let messages = vec![Message::System(SYSTEM.into()), question];
        let tools = registry.prefetchable();
        Self(AbortOnDropHandle::new(tokio::spawn(async move {
            let prompt = Prompt { messages, tools, priority: Priority::Conversation };
            let calls = timeout(ROUTER_TIMEOUT, models.route(&prompt)).await.unwrap_or_default();
            let prefetch = |call: ToolCall| {
                let cache_key = registry.cache_key(&call)?;
                let began = Instant::now();
                tracing::debug!(tool = call.name, "the router has guessed a call");
                let work = registry.spawn(&call, context.clone());
                Some(Prefetch { name: call.name, cache_key, delivery: context.delivery, began, work })
            };
            calls.into_iter().filter_map(prefetch).take(MAX_PREFETCHES).collect()
        })))
    }

    /// Returns the calls that have started by now, without waiting for the router.
    pub fn into_started(self) -> Vec<Prefetch> {
        self.0.now_or_never().and_then(Result::ok).unwrap_or_default()
    }
}

/// Removes the prefetch that is identical to `call`, and returns its handle.
pub fn take_matching(
    prefetches: &mut Vec<Prefetch>,
    call: &ToolCall,
    delivery: DeliveryMode,
    registry: &Registry,
) -> Option<CallHandle> {
    let is_match = |prefetch: &Prefetch| {
        prefetch.name == call.name
            && prefetch.delivery == delivery
            && prefetch.began.elapsed() < MAX_PREFETCH_AGE
            && registry.cache_key(call).is_some_and(|cache_key| cache_key == prefetch.cache_key)
    };
    let Prefetch { name, work, .. } = prefetches.swap_remove(prefetches.iter().position(is_match)?);
    tracing::debug!(tool = name, "the router's guess was right");
    Some(work)
}
