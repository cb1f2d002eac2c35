//! Watches: waiting for text to come or go, for stillness, or for the signal to drop.
//!
//! A watch is stored, and what it does when it fires is up to whoever takes its [`Firing`]. A wait
//! is a watch that lasts only as long as its caller.

mod lookout;
mod rule;
mod terms;

use std::ops::RangeInclusive;
use std::sync::Arc;

use base::clock::Timestamp;
use base::config::Config;
use base::store::{Store, StoreError, from_json, to_json};
use capture::ReplayError;
use futures_util::future::join_all;
use parking_lot::Mutex;
use rule::{Change, Condition, Fact, Rule};
use serde::Serialize;
pub use terms::{Reaction, Trigger, WatchTerms};
use tokio::sync::{mpsc, oneshot, watch};
use utoipa::ToSchema;

use crate::eyes::Eyes;
use crate::replay::Replay;

/// Of watches, and of waits.
const MOST: usize = 32;
const LONGEST_TEXT: usize = 200;
pub const STILL_SECONDS: RangeInclusive<f64> = 0.5..=86_400.0;
const USUAL_STILL_SECONDS: f64 = 10.0;

#[derive(Debug, thiserror::Error)]
pub enum WatchError {
    #[error("{0}")]
    Invalid(String),
    #[error("there are {MOST} already, which is the limit")]
    Full,
    #[error("{MOST} are already waiting, which is the limit")]
    Busy,
    #[error("there is no watch {0}")]
    Unknown(i64),
    #[error(transparent)]
    Screen(#[from] ReplayError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Watch {
    pub id: i64,
    #[serde(flatten)]
    #[schema(value_type = Object)]
    pub terms: WatchTerms,
    pub description: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct WatchesStatus {
    /// `idle` or `watching`.
    state: &'static str,
    count: usize,
    /// The names that a watch may call.
    webhooks: Vec<String>,
    /// The latest thing that went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub type Firing = Watch;

pub struct Watches {
    replay: Arc<Replay>,
    store: Store,
    webhooks: Vec<String>,
    entries: watch::Sender<Vec<Entry>>,
    firings: mpsc::Sender<Firing>,
    error: Mutex<Option<String>>,
}

struct Entry {
    screen: String,
    rule: Rule,
    owner: Owner,
}

enum Owner {
    Watch(Watch),
    /// `None` once it has been told.
    Wait(Option<oneshot::Sender<()>>),
}

impl Watches {
    pub async fn load(
        config: &Config,
        replay: Arc<Replay>,
        store: Store,
    ) -> Result<(Self, mpsc::Receiver<Firing>), StoreError> {
        let read = |row: &rusqlite::Row<'_>| {
            Ok(Entry::of_watch(Watch::new(row.get(0)?, from_json(row, 1)?), Some(row.get(2)?)))
        };
        let stored = store.transact(move |db| {
            db.prepare("SELECT * FROM watches ORDER BY id")?.query_map([], read)?.collect()
        });
        let stored: Vec<Option<Entry>> = stored.await?;
        let (entries, (firings, fired)) =
            (watch::Sender::new(stored.into_iter().flatten().collect()), mpsc::channel(MOST));
        let webhooks = config.webhooks.iter().map(|webhook| webhook.name.clone()).collect();
        Ok((Self { replay, store, webhooks, entries, firings, error: Mutex::default() }, fired))
    }

    /// Never returns.
    pub async fn run(&self, eyes: &Eyes) {
        join_all(self.replay.capture.screen_names().map(|screen| self.look_out(eyes, screen))).await;
    }

    pub async fn add(&self, terms: WatchTerms) -> Result<Watch, WatchError> {
        let (terms, condition) = self.complete(terms)?;
        let row = (to_json(&terms), condition.begins_armed(), MOST as i64);
        let insert = "INSERT INTO watches SELECT NULL, ?, ? WHERE (SELECT count(*) FROM watches) < ?";
        let id = self
            .store
            .transact(move |db| Ok((db.execute(insert, row)? == 1).then(|| db.last_insert_rowid())));
        let watch = Watch::new(id.await?.ok_or(WatchError::Full)?, terms);
        self.entries.send_modify(|entries| entries.extend(Entry::of_watch(watch.clone(), None)));
        Ok(watch)
    }

    pub async fn remove(&self, id: i64) -> Result<(), WatchError> {
        let found =
            self.store.transact(move |db| db.execute("DELETE FROM watches WHERE id = ?", [id])).await? > 0;
        self.entries
            .send_modify(|entries| entries.retain(|entry| entry.watch().is_none_or(|watch| watch.id != id)));
        found.then_some(()).ok_or(WatchError::Unknown(id))
    }

    pub fn list(&self) -> Vec<Watch> {
        self.entries.borrow().iter().filter_map(Entry::watch).cloned().collect()
    }

    /// Returns as soon as the condition holds, which may be at once. The caller bounds the wait.
    pub async fn wait(&self, terms: WatchTerms) -> Result<(), WatchError> {
        let (terms, condition) = self.complete(terms)?;
        let ((tell, told), screen) = (oneshot::channel(), terms.screen.unwrap_or_default());
        let has_room = self.entries.send_if_modified(|entries| {
            entries.retain(Entry::is_wanted);
            let has_room = entries.iter().filter(|entry| entry.watch().is_none()).count() < MOST;
            let rule = Rule::new(condition, true, Timestamp::now());
            entries.extend(has_room.then(|| Entry { screen, rule, owner: Owner::Wait(Some(tell)) }));
            has_room
        });
        if has_room && told.await.is_ok() { Ok(()) } else { Err(WatchError::Busy) }
    }

    pub fn status(&self) -> WatchesStatus {
        let (count, webhooks, error) = (self.list().len(), self.webhooks.clone(), self.error.lock().clone());
        WatchesStatus { state: if count == 0 { "idle" } else { "watching" }, count, webhooks, error }
    }

    pub fn note_failure(&self, error: String) {
        if self.error.lock().replace(error.clone()).as_ref() != Some(&error) {
            tracing::warn!("a watch is in trouble: {error}");
        }
    }

    /// Checks the terms, and fills in their defaults.
    fn complete(&self, mut terms: WatchTerms) -> Result<(WatchTerms, Condition), WatchError> {
        let refuse = |why: String| Err(WatchError::Invalid(why));
        terms.screen = Some(self.replay.capture.name_of(terms.screen.as_deref())?.into());
        terms.text = terms.text.filter(|_| matches!(terms.when, Trigger::TextAppears | Trigger::TextGoes));
        terms.seconds = (terms.when == Trigger::Still).then(|| terms.seconds.unwrap_or(USUAL_STILL_SECONDS));
        if terms.seconds.is_some_and(|seconds| !STILL_SECONDS.contains(&seconds)) {
            return refuse(format!(
                "seconds: it must be from {} to {}",
                STILL_SECONDS.start(),
                STILL_SECONDS.end()
            ));
        }
        if terms.then == Reaction::Webhook || terms.webhook.is_some() {
            terms.then = Reaction::Webhook;
            if !terms.webhook.as_ref().is_some_and(|name| self.webhooks.contains(name)) {
                return refuse(format!(
                    "webhook: it must name a [[webhook]] of the configuration: {:?}",
                    self.webhooks
                ));
            }
        }
        let is_short = terms.text.as_ref().is_none_or(|text| text.chars().count() <= LONGEST_TEXT);
        match Condition::of(&terms).filter(|_| is_short) {
            Some(condition) => Ok((terms, condition)),
            None => refuse(format!(
                "text: it must have a letter or a digit, and at most {LONGEST_TEXT} characters"
            )),
        }
    }

    /// When the oldest entry of that kind was made, if there is one.
    fn needed_since(&self, screen: &str, is_meant: fn(&Condition) -> bool) -> Option<Timestamp> {
        let entries = self.entries.borrow();
        let meant =
            entries.iter().filter(|it| it.screen == screen && it.is_wanted() && is_meant(&it.rule.condition));
        meant.map(|entry| entry.rule.since).min()
    }

    async fn until_needed(&self, screen: &str, is_meant: fn(&Condition) -> bool) -> Timestamp {
        let mut changes = self.entries.subscribe();
        loop {
            if let Some(since) = self.needed_since(screen, is_meant) {
                return since;
            }
            let _ = changes.changed().await;
        }
    }

    async fn tell(&self, screen: &str, fact: Fact<'_>, at: Timestamp) {
        let mut changed = Vec::new();
        self.entries.send_if_modified(|entries| {
            for Entry { rule, owner, .. } in entries.iter_mut().filter(|entry| entry.screen == screen) {
                match (rule.learn(&fact, at), owner) {
                    (Some(change), Owner::Watch(watch)) => changed.push((watch.clone(), change)),
                    (Some(Change::Fired), Owner::Wait(waiter)) => {
                        let _ = waiter.take().map(|waiter| waiter.send(()));
                    }
                    _ => {}
                }
            }
            false
        });
        for (watch, change) in changed {
            let (id, is_armed) = (watch.id, change == Change::Armed);
            let stored = match is_armed || watch.terms.repeat {
                true => self.store_arming(id, is_armed).await,
                false => self.remove(id).await,
            };
            stored.unwrap_or_else(|error| self.note_failure(error.to_string()));
            if change == Change::Fired && self.firings.try_send(watch).is_err() {
                self.note_failure(format!(
                    "watch {id} fired while {MOST} others were still being dealt with"
                ));
            }
        }
    }

    async fn store_arming(&self, id: i64, is_armed: bool) -> Result<(), WatchError> {
        let update = "UPDATE watches SET is_armed = ? WHERE id = ?";
        Ok(self.store.transact(move |db| db.execute(update, (is_armed, id)).map(drop)).await?)
    }
}

impl Watch {
    fn new(id: i64, terms: WatchTerms) -> Self {
        Self { id, description: terms.to_string(), terms }
    }
}

impl Entry {
    fn of_watch(watch: Watch, is_armed: Option<bool>) -> Option<Self> {
        let condition = Condition::of(&watch.terms)?;
        let is_armed = is_armed.unwrap_or(condition.begins_armed());
        let rule = Rule::new(condition, is_armed, Timestamp::now());
        Some(Self { screen: watch.terms.screen.clone()?, rule, owner: Owner::Watch(watch) })
    }

    fn watch(&self) -> Option<&Watch> {
        if let Owner::Watch(watch) = &self.owner { Some(watch) } else { None }
    }

    fn is_wanted(&self) -> bool {
        match &self.owner {
            Owner::Watch(_) => true,
            Owner::Wait(waiter) => waiter.as_ref().is_some_and(|waiter| !waiter.is_closed()),
        }
    }
}
