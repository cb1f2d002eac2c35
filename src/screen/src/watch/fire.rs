//! Fires a watch, and says what keeps one from working.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::{Audience, Denial};
use base::store::StoreError;
use capture::CaptureState;
use protocol::status::OcrState;
use protocol::{ChangedList, Event, WallTime, WatchFiring};
use tokio::time::timeout;

use super::condition::Subject;
use super::firings::{self, FiringId, FiringImage};
use super::probe::Finding;
use super::{MAX_WATCHES, Watch, WatchEntry, Watches, rows};

/// A firing goes without a picture if none can be had within this time.
const IMAGE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Firing {
    pub watch: Watch,
    /// The time of the frame.
    pub time: WallTime,
    /// This is `None` if it could not be stored.
    record: Option<FiringId>,
}

impl Watches {
    /// The watch fires even if that cannot be stored.
    pub(super) async fn fire(
        &self,
        watch: &Watch,
        Finding { at, sighting, .. }: Finding,
    ) -> Result<(), StoreError> {
        let (id, repeats, time) = (watch.id, watch.spec.repeat, at.wall_time());
        let firing = WatchFiring {
            id,
            screen: watch.spec.screen.clone().unwrap_or_default(),
            description: watch.description.clone(),
            at: at.seconds(),
            time,
            sighting,
            image_url: None,
            error: None,
        };
        let stored = self.store.transact(move |db| {
            if repeats { rows::set_armed(db, id, false) } else { rows::delete(db, id).map(drop) }?;
            firings::insert(db, &firing)
        });
        let stored = stored.await;
        if !repeats {
            self.end(id);
        }
        let record = stored.as_ref().ok().copied();
        record.into_iter().for_each(|record| self.add_image(record, watch, at));
        if let Err(refused) = self.firings.try_send(Firing { watch: watch.clone(), time, record }) {
            let why = format!("{MAX_WATCHES} others were still being dealt with");
            self.report(&refused.into_inner(), Err(why)).await;
        }
        stored.map(drop)
    }

    /// Neither the watch nor its reaction waits for the picture. They are made one at a time.
    fn add_image(&self, record: FiringId, watch: &Watch, at: Timestamp) {
        let (replay, turn) = (Arc::clone(&self.eyes.replay), Arc::clone(&self.image_turn));
        let (store, events) = (self.store.clone(), self.events.clone());
        let screen = watch.spec.screen.clone().unwrap_or_default();
        tokio::spawn(async move {
            let take = async {
                let _turn = turn.lock().await;
                FiringImage::take(&replay, &screen, at).await
            };
            let Ok(Some(image)) = timeout(IMAGE_TIMEOUT, take).await else { return };
            match store.transact(move |db| firings::set_image(db, record, &image)).await {
                Ok(()) => events.publish(Event::Changed { list: ChangedList::Watches }),
                Err(error) => tracing::warn!("the picture of a watch's firing is lost: {error}"),
            }
        });
    }

    /// Notes what came of a firing's reaction. The watch shows a failure until a later one succeeds.
    pub async fn report(&self, firing: &Firing, outcome: Result<(), String>) {
        let Firing { watch: Watch { id, .. }, record, .. } = *firing;
        let failure = outcome.as_ref().err().map(|why| format!("it fired, but {why}"));
        let entry = self.entries.borrow().iter().find(|entry| entry.watch.id == id).cloned();
        let earlier = entry.and_then(|entry| std::mem::replace(&mut *entry.failure.lock(), failure.clone()));
        if let Err(why) = outcome {
            self.record_failure(format!("watch {id} fired, but {why}"));
            if let Some(record) = record {
                let stored = self.store.transact(move |db| firings::set_error(db, record, &why)).await;
                stored.unwrap_or_else(|error| self.record_failure(error.to_string()));
            }
        }
        if earlier.or(failure).is_some() {
            self.announce_change();
        }
    }

    /// Returns why a watch cannot fire at present, or else why its last firing failed.
    pub(super) fn trouble(&self, entry: &WatchEntry) -> Option<String> {
        let blindness = self.blindness(entry).map(|why| format!("it cannot see the screen, because {why}"));
        blindness.or_else(|| entry.failure.lock().clone())
    }

    fn blindness(&self, WatchEntry { watch, condition, .. }: &WatchEntry) -> Option<String> {
        if !self.eyes.is_enabled {
            return Some("the setting `eyes.enabled` is off".into());
        }
        let text = &self.eyes.replay.text;
        let screen = match text.capture.screen(watch.spec.screen.as_deref().unwrap_or_default()) {
            Ok(screen) => screen,
            Err(error) => return Some(error.to_string()),
        };
        let denial = || {
            let shown =
                screen.text.shown().filter(|_| text.deny_list.current().hides_from(Audience::Other))?;
            shown.verdict.denied_phrase().map(|phrase| Denial::Phrase(phrase.into()).to_string())
        };
        match (screen.state(), &condition.subject, text.ocr.status().state) {
            (CaptureState::Live, Subject::Text(_), OcrState::Failed { error }) => Some(error),
            (CaptureState::Live, Subject::Text(_) | Subject::Image(_), _) => denial(),
            (CaptureState::Live, ..) | (CaptureState::Fault(_), Subject::Signal, _) => None,
            (state, ..) => Some(state.describe(&screen.name)),
        }
    }
}
