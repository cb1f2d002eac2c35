//! Starting the tools that a small model expects the main one to call.
//!
//! The main model never learns of a guess. If its first calls include the very same one, it gets
//! the result sooner; otherwise the work is dropped. Only tools that read can be guessed.

use std::sync::Arc;
use std::time::Duration;

use base::evidence::Delivery;
use futures_util::FutureExt;
use models::{Message, Models, Priority, Prompt, ToolCall};
use serde_json::Value;
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::executor::{Running, start};
use super::{Context, Registry};

const SYSTEM: &str = "You pick tools for an assistant that watches a computer's screen. If the user's message \
    plainly needs one of these tools, call it. Otherwise reply NONE. Never answer the message.";
const MOST_GUESSES: usize = 2;
const MOST_CHARACTERS: usize = 1000;
/// A router that takes longer gains nothing.
const PATIENCE: Duration = Duration::from_secs(3);
/// An older result might differ from the one that the call would give.
const GOOD_FOR: Duration = Duration::from_secs(5);

/// Dropping it stops the router, and the calls.
pub struct Guessing(AbortOnDropHandle<Vec<Guess>>);

pub struct Guess {
    name: String,
    gist: Value,
    delivery: Delivery,
    began: Instant,
    work: Running,
}

impl Guessing {
    pub fn begin(models: Models, registry: Arc<Registry>, question: &str, context: Context) -> Self {
        let question = Message::User(question.chars().take(MOST_CHARACTERS).collect());
        let (messages, tools) = (vec![Message::System(SYSTEM.into()), question], registry.guessable());
        Self(AbortOnDropHandle::new(tokio::spawn(async move {
            let prompt = Prompt { messages, tools, priority: Priority::Conversation };
            let calls = timeout(PATIENCE, models.route(&prompt)).await.unwrap_or_default();
            let guess = |call: ToolCall| {
                let (gist, began) = (registry.gist(&call)?, Instant::now());
                tracing::debug!(tool = call.name, "the router has guessed a call");
                let work = start(&registry, &call, context.clone());
                Some(Guess { name: call.name, gist, delivery: context.delivery, began, work })
            };
            calls.into_iter().filter_map(guess).take(MOST_GUESSES).collect()
        })))
    }

    /// Those that are under way by now.
    pub fn end(self) -> Vec<Guess> {
        self.0.now_or_never().and_then(Result::ok).unwrap_or_default()
    }
}

/// The work of the guess that is this very call.
pub fn take(
    guesses: &mut Vec<Guess>,
    call: &ToolCall,
    delivery: Delivery,
    registry: &Registry,
) -> Option<Running> {
    let is_right = |guess: &Guess| {
        guess.name == call.name
            && guess.delivery == delivery
            && guess.began.elapsed() < GOOD_FOR
            && registry.gist(call).is_some_and(|gist| gist == guess.gist)
    };
    let Guess { name, work, .. } = guesses.swap_remove(guesses.iter().position(is_right)?);
    tracing::debug!(tool = name, "the router's guess was right");
    Some(work)
}
