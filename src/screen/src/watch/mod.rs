//! Runs watches, which wait for text to come or go, for stillness, or for the signal to drop.
//!
//! A watch is stored, and what it does when it fires is up to whoever takes its [`Firing`]. A wait
//! is a watch that lasts only as long as its caller.

mod poller;
mod rule;
mod spec;

use std::ops::RangeInclusive;
use std::sync::Arc;

use base::clock::Timestamp;
use base::config::Config;
use base::evidence::Audience;
use base::store::{Store, StoreError, from_json, list, to_json};
use capture::CaptureError;
use futures_util::future::join_all;
use parking_lot::Mutex;
use protocol::status::{WatchesState, WatchesStatus};
use protocol::{ScreenName, WatchId};
use rule::{Observed, WatchCondition, WatchRule, WatchTransition};
use serde::{Deserialize, Serialize};
pub use spec::{Reaction, Trigger, WatchSpec};
use tokio::sync::{mpsc, oneshot, watch};
use utoipa::ToSchema;

use crate::eyes::Eyes;
use crate::replay::Replay;

/// This limit applies to watches and to waits separately.
const MAX_WATCHES: usize = 32;
const MAX_TEXT_CHARS: usize = 200;
pub const STILL_SECONDS: RangeInclusive<f64> = 0.5..=86_400.0;
const DEFAULT_STILL_SECONDS: f64 = 10.0;

#[derive(Debug, thiserror::Error)]
pub enum WatchError {
    #[error(transparent)]
    Invalid(#[from] SpecError),
    #[error("there are {MAX_WATCHES} already, which is the limit")]
    Full,
    #[error("{MAX_WATCHES} are already waiting, which is the limit")]
    Busy,
    #[error("there is no watch {0}")]
    Unknown(WatchId),
    #[error(transparent)]
    Screen(#[from] CaptureError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Debug, thiserror::Error)]
pub enum SpecError {
    #[error("seconds: it must be from {} to {}", STILL_SECONDS.start(), STILL_SECONDS.end())]
    Seconds,
    #[error("webhook: it must name a [[webhook]] of the configuration: {known:?}")]
    Webhook { known: Vec<String> },
    #[error("text: it must have a letter or a digit, and at most {MAX_TEXT_CHARS} characters")]
    Text,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Watch {
    #[schema(value_type = i64)]
    pub id: WatchId,
    #[serde(flatten)]
    #[schema(value_type = Object)]
    pub spec: WatchSpec,
    pub description: String,
}

pub type Firing = Watch;

pub struct Watches {
    replay: Arc<Replay>,
    store: Store,
    webhooks: Vec<String>,
    entries: watch::Sender<Vec<WatchEntry>>,
    firings: mpsc::Sender<Firing>,
    error: Mutex<Option<String>>,
}

struct WatchEntry {
    screen: ScreenName,
    rule: WatchRule,
    subscriber: WatchSubscriber,
    audience: Audience,
}

enum WatchSubscriber {
    Watch(Watch),
    /// The sender is `None` once the waiter has been notified.
    Wait(Option<oneshot::Sender<()>>),
}

impl Watches {
    pub async fn load(
        config: &Config,
        replay: Arc<Replay>,
        store: Store,
    ) -> Result<(Self, mpsc::Receiver<Firing>), StoreError> {
        let read = |row: &rusqlite::Row<'_>| {
            Ok(WatchEntry::from_watch(Watch::new(row.get(0)?, from_json(row, 1)?), Some(row.get(2)?)))
        };
        let stored = store.transact(move |db| list(db, "SELECT * FROM watches ORDER BY id", [], read));
        let stored: Vec<Option<WatchEntry>> = stored.await?;
        let entries = watch::Sender::new(stored.into_iter().flatten().collect());
        let (firings, fired) = mpsc::channel(MAX_WATCHES);
        let webhooks = config.webhooks.iter().map(|webhook| webhook.name.clone()).collect();
        Ok((Self { replay, store, webhooks, entries, firings, error: Mutex::default() }, fired))
    }

    /// Polls every screen for its watches. Never returns.
    pub async fn run(&self, eyes: &Eyes) {
        join_all(self.replay.capture.screen_names().map(|screen| self.poll_screen(eyes, screen))).await;
    }

    pub async fn add(&self, spec: WatchSpec) -> Result<Watch, WatchError> {
        let (spec, condition) = self.validate(spec)?;
        let row = (to_json(&spec), condition.begins_armed(), MAX_WATCHES as i64);
        let insert = "INSERT INTO watches SELECT NULL, ?, ? WHERE (SELECT count(*) FROM watches) < ?";
        let id = self
            .store
            .transact(move |db| Ok((db.execute(insert, row)? == 1).then(|| WatchId(db.last_insert_rowid()))));
        let watch = Watch::new(id.await?.ok_or(WatchError::Full)?, spec);
        self.entries.send_modify(|entries| entries.extend(WatchEntry::from_watch(watch.clone(), None)));
        Ok(watch)
    }

    pub async fn remove(&self, id: WatchId) -> Result<(), WatchError> {
        let found =
            self.store.transact(move |db| db.execute("DELETE FROM watches WHERE id = ?", [id])).await? > 0;
        self.entries
            .send_modify(|entries| entries.retain(|entry| entry.watch().is_none_or(|watch| watch.id != id)));
        found.then_some(()).ok_or(WatchError::Unknown(id))
    }

    pub fn list(&self) -> Vec<Watch> {
        self.entries.borrow().iter().filter_map(WatchEntry::watch).cloned().collect()
    }

    /// Returns as soon as the condition holds, which may be at once. The caller bounds the wait.
    pub async fn wait(&self, spec: WatchSpec, audience: Audience) -> Result<(), WatchError> {
        let (spec, condition) = self.validate(spec)?;
        let (sender, fired) = oneshot::channel();
        let screen = spec.screen.unwrap_or_default();
        let has_room = self.entries.send_if_modified(|entries| {
            entries.retain(WatchEntry::is_active);
            let has_room = entries.iter().filter(|entry| entry.watch().is_none()).count() < MAX_WATCHES;
            let rule = WatchRule::new(condition, true, Timestamp::now());
            entries.extend(has_room.then(|| WatchEntry {
                screen,
                rule,
                subscriber: WatchSubscriber::Wait(Some(sender)),
                audience,
            }));
            has_room
        });
        if has_room && fired.await.is_ok() { Ok(()) } else { Err(WatchError::Busy) }
    }

    pub fn status(&self) -> WatchesStatus {
        let count = self.list().len();
        let webhooks = self.webhooks.clone();
        let error = self.error.lock().clone();
        let state = if count == 0 { WatchesState::Idle } else { WatchesState::Watching };
        WatchesStatus { state, count, webhooks, error }
    }

    pub fn record_failure(&self, error: String) {
        if self.error.lock().replace(error.clone()).as_ref() != Some(&error) {
            tracing::warn!("a watch is in trouble: {error}");
        }
    }

    /// Checks the spec, and fills in its defaults.
    fn validate(&self, mut spec: WatchSpec) -> Result<(WatchSpec, WatchCondition), WatchError> {
        spec.screen = Some(self.replay.capture.resolve_name(spec.screen.as_deref())?.clone());
        spec.text = spec.text.filter(|_| matches!(spec.when, Trigger::TextAppears | Trigger::TextGoes));
        spec.seconds = (spec.when == Trigger::Still).then(|| spec.seconds.unwrap_or(DEFAULT_STILL_SECONDS));
        if spec.seconds.is_some_and(|seconds| !STILL_SECONDS.contains(&seconds)) {
            return Err(SpecError::Seconds.into());
        }
        if spec.then == Reaction::Webhook || spec.webhook.is_some() {
            spec.then = Reaction::Webhook;
            if !spec.webhook.as_ref().is_some_and(|name| self.webhooks.contains(name)) {
                return Err(SpecError::Webhook { known: self.webhooks.clone() }.into());
            }
        }
        let is_short = spec.text.as_ref().is_none_or(|text| text.chars().count() <= MAX_TEXT_CHARS);
        let condition = WatchCondition::from_spec(&spec).filter(|_| is_short).ok_or(SpecError::Text)?;
        Ok((spec, condition))
    }

    /// Returns when the oldest active entry that passes `filter` was made, if there is one.
    fn needed_since(&self, screen: &ScreenName, filter: fn(&WatchCondition) -> bool) -> Option<Timestamp> {
        let entries = self.entries.borrow();
        let matching =
            entries.iter().filter(|it| it.screen == *screen && it.is_active() && filter(&it.rule.condition));
        matching.map(|entry| entry.rule.since).min()
    }

    async fn until_needed(&self, screen: &ScreenName, filter: fn(&WatchCondition) -> bool) -> Timestamp {
        let mut changes = self.entries.subscribe();
        loop {
            if let Some(since) = self.needed_since(screen, filter) {
                return since;
            }
            let _ = changes.changed().await;
        }
    }

    async fn observe(&self, screen: &ScreenName, observed: Observed<'_>, at: Timestamp, is_denied: bool) {
        let list = self.replay.text.deny_list.current();
        let mut changed = Vec::new();
        self.entries.send_if_modified(|entries| {
            for WatchEntry { rule, subscriber, .. } in entries
                .iter_mut()
                .filter(|it| it.screen == *screen && !(is_denied && list.hides_from(it.audience)))
            {
                match (rule.observe(&observed, at), subscriber) {
                    (Some(transition), WatchSubscriber::Watch(watch)) => {
                        changed.push((watch.clone(), transition))
                    }
                    (Some(WatchTransition::Fired), WatchSubscriber::Wait(waiter)) => {
                        let _ = waiter.take().map(|waiter| waiter.send(()));
                    }
                    _ => {}
                }
            }
            false
        });
        for (watch, transition) in changed {
            let id = watch.id;
            let is_armed = transition == WatchTransition::Armed;
            let stored = match is_armed || watch.spec.repeat {
                true => self.store_armed(id, is_armed).await,
                false => self.remove(id).await,
            };
            stored.unwrap_or_else(|error| self.record_failure(error.to_string()));
            if transition == WatchTransition::Fired && self.firings.try_send(watch).is_err() {
                self.record_failure(format!(
                    "watch {id} fired while {MAX_WATCHES} others were still being dealt with"
                ));
            }
        }
    }

    async fn store_armed(&self, id: WatchId, is_armed: bool) -> Result<(), WatchError> {
        let update = "UPDATE watches SET is_armed = ? WHERE id = ?";
        Ok(self.store.transact(move |db| db.execute(update, (is_armed, id)).map(drop)).await?)
    }
}

impl Watch {
    fn new(id: WatchId, spec: WatchSpec) -> Self {
        Self { id, description: spec.to_string(), spec }
    }
}

impl WatchEntry {
    fn from_watch(watch: Watch, is_armed: Option<bool>) -> Option<Self> {
        let condition = WatchCondition::from_spec(&watch.spec)?;
        let is_armed = is_armed.unwrap_or(condition.begins_armed());
        let rule = WatchRule::new(condition, is_armed, Timestamp::now());
        // A model may have set the watch, and its firing goes to every token and to webhooks.
        let audience = Audience::Other;
        Some(Self {
            screen: watch.spec.screen.clone()?,
            rule,
            subscriber: WatchSubscriber::Watch(watch),
            audience,
        })
    }

    fn watch(&self) -> Option<&Watch> {
        if let WatchSubscriber::Watch(watch) = &self.subscriber { Some(watch) } else { None }
    }

    fn is_active(&self) -> bool {
        match &self.subscriber {
            WatchSubscriber::Watch(_) => true,
            WatchSubscriber::Wait(waiter) => waiter.as_ref().is_some_and(|waiter| !waiter.is_closed()),
        }
    }
}
