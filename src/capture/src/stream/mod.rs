//! Holds one screen's stream of text: the frames that wait to be read, and what has been read of the others.
//!
//! The capture thread adds a patch of each frame, which the [`cutter`] makes, and never waits. If the patches
//! outgrow their limit they are left out, and the reader decodes those frames from the ring. The reader's
//! updates go into the [`transcript`], and to every [`Follower`].

mod cutter;
mod transcript;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
pub use cutter::Cutter;
use ocr::Patch;
use parking_lot::{Condvar, Mutex};
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;
pub use transcript::{Arrival, Line, LineId, ShownText, Transcript, Update};

use crate::ring::Frame;

/// This holds six frames of a 1080p screen that changes all over, and minutes of typing.
const MAX_QUEUED_BYTES: usize = 12 << 20;
const MAX_QUEUED_FRAMES: usize = 128;
/// A follower that falls further behind gets the rest from the transcript.
const MAX_QUEUED_UPDATES: usize = 32;

pub struct TextStream {
    inner: Mutex<StreamInner>,
    has_work: Condvar,
    read_until: watch::Sender<Timestamp>,
    updates: broadcast::Sender<Update>,
}

#[derive(Default)]
struct StreamInner {
    /// A reader has been started.
    is_on: bool,
    queue: VecDeque<QueuedFrame>,
    queued_bytes: usize,
    /// The last frame was queued, so the next patch need only have what has changed.
    is_continuous: bool,
    /// The time of the newest frame, if it was not queued.
    skipped: Option<Timestamp>,
    retry_at: Timestamp,
    /// Someone waits for the text of the frame of this time.
    awaited: Option<Timestamp>,
    /// A reset cancels and replaces this token. Nothing that was read under an earlier one is kept.
    session: CancellationToken,
    transcript: Transcript,
    /// The time before which the transcript has been dropped.
    oldest: Timestamp,
    shown: Option<Arc<ShownText>>,
}

/// Gives the updates of a stream in order.
pub struct Follower<'a> {
    stream: &'a TextStream,
    updates: Option<broadcast::Receiver<Update>>,
    reached: Timestamp,
}

impl Follower<'_> {
    /// The first update has what is shown already. After a lag, one update has the lines of all that were
    /// missed, and gives their span as unread. This is cancel-safe.
    pub async fn next(&mut self) -> Update {
        let has_begun = self.updates.is_some();
        if let Some(updates) = &mut self.updates
            && let Ok(update) = updates.recv().await
        {
            self.reached = update.at;
            return update;
        }
        let inner = self.stream.inner.lock();
        let at = self.stream.read_until();
        let missed = std::mem::replace(&mut self.reached, at)..at + Duration::from_nanos(1);
        self.updates = Some(self.stream.updates.subscribe());
        Update {
            at,
            shown: inner.shown.clone(),
            changed: inner.transcript.within(&missed).lines().cloned().collect(),
            retracted: Vec::new(),
            unread: has_begun.then_some(missed),
        }
    }
}

pub(crate) struct QueuedFrame {
    pub frame: Arc<Frame>,
    pub patch: Patch,
    /// The frame before it was not queued.
    pub follows_skip: bool,
}

/// What the stream needs of the next frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Changes,
    WholeFrame,
}

impl Default for TextStream {
    fn default() -> Self {
        Self {
            inner: Mutex::default(),
            has_work: Condvar::new(),
            read_until: watch::Sender::default(),
            updates: broadcast::Sender::new(MAX_QUEUED_UPDATES),
        }
    }
}

impl TextStream {
    /// Returns false if the eyes are switched off, or the screen has no source.
    pub fn is_on(&self) -> bool {
        self.inner.lock().is_on
    }

    pub fn follow(&self) -> Follower<'_> {
        Follower { stream: self, updates: None, reached: self.read_until() }
    }

    /// Returns what the last frame that was read shows.
    pub fn shown(&self) -> Option<Arc<ShownText>> {
        self.inner.lock().shown.clone()
    }

    /// Returns the lines that were shown within `span`. What the reader has not reached yet is unread.
    pub fn transcript(&self, span: &Range<Timestamp>) -> Transcript {
        let inner = self.inner.lock();
        let mut transcript = inner.transcript.within(span);
        let rest = span.start.max(self.read_until() + Duration::from_nanos(1))..span.end;
        (!rest.is_empty()).then(|| transcript.add_unread(rest));
        transcript
    }

    /// Returns the time of the last frame that has been read, or given up as unread.
    pub fn read_until(&self) -> Timestamp {
        *self.read_until.borrow()
    }

    /// Has the frame of that time read without the usual delay, and waits for it. The caller bounds the wait.
    pub async fn until_read(&self, frame: Timestamp) {
        {
            let mut inner = self.inner.lock();
            if !inner.is_on || self.read_until() >= frame {
                return;
            }
            inner.awaited = inner.awaited.max(Some(frame));
        }
        self.has_work.notify_one();
        let _ = self.read_until.subscribe().wait_for(|read_until| *read_until >= frame).await;
    }

    pub(crate) fn turn_on(&self) {
        self.inner.lock().is_on = true;
    }

    pub(crate) fn wanted(&self) -> Option<Wanted> {
        let inner = self.inner.lock();
        let has_room = |share| {
            inner.queued_bytes < MAX_QUEUED_BYTES / share && inner.queue.len() < MAX_QUEUED_FRAMES / share
        };
        match inner.is_continuous {
            true => has_room(1).then_some(Wanted::Changes),
            false => (inner.is_on && has_room(4) && inner.retry_at <= Timestamp::now())
                .then_some(Wanted::WholeFrame),
        }
    }

    /// Takes each frame that capture records, with the patch that was wanted of it.
    pub(crate) fn push(&self, frame: Option<Arc<Frame>>, patch: Option<(Wanted, Patch)>) {
        let mut inner = self.inner.lock();
        let follows_skip = !std::mem::take(&mut inner.is_continuous);
        inner.skipped = frame.as_ref().map(|frame| frame.meta.at);
        if let Some((frame, (wanted, patch))) = frame.zip(patch)
            && (wanted == Wanted::WholeFrame || !follows_skip)
        {
            inner.is_continuous = true;
            inner.skipped = None;
            inner.queued_bytes += patch.bytes();
            inner.queue.push_back(QueuedFrame { frame, patch, follows_skip });
            self.has_work.notify_one();
        }
    }

    /// Returns the session, and its next frame if one comes in time.
    pub(crate) fn pop(&self, timeout: Duration) -> (CancellationToken, Option<QueuedFrame>) {
        let mut inner = self.inner.lock();
        if inner.queue.is_empty() && inner.awaited.is_none() {
            self.has_work.wait_for(&mut inner, timeout);
        }
        let next = inner.queue.pop_front();
        inner.queued_bytes -= next.as_ref().map_or(0, |it| it.patch.bytes());
        (inner.session.clone(), next)
    }

    /// Returns the time of the newest frame, if it was not queued and no other waits.
    pub(crate) fn newest_skipped(&self) -> Option<Timestamp> {
        let mut inner = self.inner.lock();
        let is_idle = inner.queue.is_empty();
        inner.skipped.take_if(|_| is_idle)
    }

    /// Ends the session after an error. The frames that come within `delay` stay unread.
    pub(crate) fn fail_for(&self, delay: Duration) {
        let mut inner = self.inner.lock();
        let retry_at = Timestamp::now() + delay;
        let unread = Some(self.read_until()..retry_at);
        let since = self.read_until() + Duration::from_nanos(1);
        self.reset(&mut inner, since);
        self.apply(&mut inner, Update { at: since, unread, ..Update::default() });
        inner.retry_at = retry_at;
        self.read_until.send_replace(retry_at);
    }

    /// Returns whether someone waits for the frame of that time, or for an earlier one.
    pub(crate) fn take_awaited(&self, frame: Timestamp) -> bool {
        let mut inner = self.inner.lock();
        let is_idle = inner.queue.is_empty();
        inner.awaited.take_if(|awaited| is_idle || *awaited <= frame).is_some()
    }

    /// Takes the reader's updates. `oldest` is the time of the ring's first frame.
    pub(crate) fn publish(
        &self,
        session: &CancellationToken,
        updates: Vec<Update>,
        read_until: Timestamp,
        oldest: Timestamp,
    ) {
        let mut inner = self.inner.lock();
        if session.is_cancelled() {
            return;
        }
        if std::mem::replace(&mut inner.oldest, oldest) != oldest {
            inner.transcript.drop_before(oldest);
        }
        updates.into_iter().for_each(|update| self.apply(&mut inner, update));
        self.read_until.send_modify(|time| *time = read_until.max(*time));
    }

    /// Ends every line, and drops all text, for a pause or a forget.
    pub(crate) fn wipe(&self) {
        let mut inner = self.inner.lock();
        self.reset(&mut inner, Timestamp::now());
        inner.transcript = Transcript::default();
    }

    /// Takes back the text from that time on, for a suspension.
    pub(crate) fn truncate_from(&self, since: Timestamp) {
        self.reset(&mut self.inner.lock(), since);
    }

    fn reset(&self, inner: &mut StreamInner, since: Timestamp) {
        std::mem::take(&mut inner.session).cancel();
        inner.queue.clear();
        inner.queued_bytes = 0;
        inner.is_continuous = false;
        inner.skipped = None;
        let unread = Some(self.read_until()..since).filter(|it| !it.is_empty() && inner.shown.is_some());
        self.apply(inner, Update { unread, ..inner.transcript.retraction(since) });
        self.read_until.send_modify(|time| *time = Timestamp::now().max(*time));
    }

    fn apply(&self, inner: &mut StreamInner, update: Update) {
        inner.transcript.apply(&update);
        inner.shown.clone_from(&update.shown);
        let _ = self.updates.send(update);
    }
}
