//! Gathers all that can be searched: what is stored, and what the streams hold that is not.
//!
//! While the timeline is not recording, the streams' rows are put in a database in RAM, so that one search
//! serves both.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::run_blocking;
use base::clock::Timestamp;
use base::evidence::Audience;
use base::store::{self, Store, StoreError};
use capture::{CaptureError, Screen};
use futures_util::future::join_all;
use parking_lot::Mutex;
use protocol::{Seconds, WallTime};
use rusqlite::Connection;

use super::Timeline;
use super::rows::{self, Occurrence};
use crate::scrollback::{self, Row, RowTranscript};

/// A search waits this long for the streams to reach the moment of asking.
const READ_TIMEOUT: Duration = Duration::from_secs(5);

pub struct History {
    store: Store,
    /// The rows that are not stored. Their ids are above those that are.
    unstored: Option<Arc<Mutex<Connection>>>,
    /// The spans of the last minute whose text is not known.
    unread: Vec<Range<Timestamp>>,
}

impl Timeline {
    pub(super) async fn history(&self) -> Result<History, StoreError> {
        let asked_at = Timestamp::now();
        let is_recording = self.is_recording();
        let mut history = History { store: self.store.clone(), unstored: None, unread: Vec::new() };
        if is_recording && tokio::time::timeout(READ_TIMEOUT, self.catch_up()).await.is_err() {
            let screens = self.replay.capture.screens().filter(|screen| screen.text.is_on());
            let read_until = screens.map(|screen| screen.text.read_until()).min();
            history.unread.extend(read_until.map(|time| time.min(asked_at)..asked_at));
        }
        // With a full disk, what is stored can still be searched.
        let _ = self.write().await;
        if is_recording {
            return Ok(history);
        }
        let (stored_until, last_id) = self.inner.lock().buffer.stored_until();
        let mut occurrences = Vec::new();
        let read = self.replay.capture.screens().map(async |screen| (screen, self.rows_of(screen).await));
        // One conversion serves all, so that the lines of one frame get one time.
        let zero = Timestamp::default().wall_time();
        for (screen, RowTranscript { rows, unread, .. }) in join_all(Vec::from_iter(read)).await {
            history.unread.extend(unread);
            let occurrence = |Row { id, text, began, ended, area }| Occurrence {
                id: last_id + id as i64,
                screen: screen.name.clone(),
                text,
                began: zero + began.seconds().0,
                lasted: ended.map(|ended| Seconds(ended - began)),
                place: area,
            };
            occurrences.extend(rows.into_iter().filter(|row| row.began >= stored_until).map(occurrence));
        }
        if !occurrences.is_empty() {
            history.unstored = Some(Arc::new(run_blocking(move || index(occurrences)).await?.into()));
        }
        Ok(history)
    }

    /// Returns what a screen's stream holds. Like the timeline, that leaves out denied screens for everyone.
    async fn rows_of(&self, screen: &Screen) -> RowTranscript {
        let span = self.replay.capture.span();
        match scrollback::read_ring(&self.replay.text, screen, span, Audience::Other, READ_TIMEOUT).await {
            Ok(Some((_, transcript))) => transcript,
            Ok(None) | Err(CaptureError::Paused) => RowTranscript::default(),
            Err(_) => RowTranscript::all_unread(Timestamp::now().earlier_by(span)..Timestamp::now()),
        }
    }
}

impl History {
    /// Returns the parts of `span` whose text is not known.
    pub fn unread_within(&self, span: &Range<WallTime>) -> impl Iterator<Item = Range<WallTime>> {
        let within =
            |it: &Range<Timestamp>| it.start.wall_time().max(span.start)..it.end.wall_time().min(span.end);
        self.unread.iter().map(within).filter(|it| !it.is_empty())
    }

    /// Runs `query` on what is stored and then on what is not, and returns all that it finds.
    pub async fn query<T: Send + 'static>(
        &self,
        query: impl Fn(&Connection) -> rusqlite::Result<Vec<T>> + Clone + Send + 'static,
    ) -> Result<Vec<T>, StoreError> {
        let on_store = query.clone();
        let mut found = self.store.transact(move |db| on_store(db)).await?;
        found.extend(self.query_unstored(query).await?);
        Ok(found)
    }

    pub async fn query_unstored<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<Vec<T>> + Send + 'static,
    ) -> Result<Vec<T>, StoreError> {
        let Some(db) = self.unstored.clone() else { return Ok(Vec::new()) };
        run_blocking(move || Ok(query(&db.lock())?)).await
    }
}

fn index(mut occurrences: Vec<Occurrence>) -> Result<Connection, StoreError> {
    occurrences.sort_by_key(|occurrence| occurrence.id);
    let mut db = store::open_in_memory()?;
    let transaction = db.transaction()?;
    rows::put(&transaction, &occurrences)?;
    transaction.commit()?;
    Ok(db)
}
