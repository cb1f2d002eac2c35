//! Runs the thread that reads one screen's stream, at low priority.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use base::blocking::WorkerLostError;
use base::budget::{DOCUMENT_BYTES, MIB, MemoryBudget};
use base::clock::{Heartbeat, Timestamp};
use ocr::{Effort, Ocr};
use tokio_util::sync::CancellationToken;

use super::transcriber::Transcriber;
use crate::CaptureError;
use crate::deny_list::SharedDenyList;
use crate::ring::MAX_FRAME_GAP;
use crate::screen::Screen;
use crate::stream::QueuedFrame;

/// Without a frame for this long, the last one is read.
const POLL_INTERVAL: Duration = Duration::from_millis(120);
/// A reader that is this far behind gives up the frames between, so that watches and answers stay timely.
const MAX_LAG: Duration = Duration::from_secs(20);
const LAG_AFTER_SKIP: Duration = Duration::from_secs(2);
const RETRY_DELAY: Duration = Duration::from_secs(5);
/// The watchdog's limit for one step, which allows for low priority on a busy board.
const STEP_TIMEOUT: Duration = Duration::from_secs(300);
/// A decoder with its frames takes this much at 1080p.
const DECODER_BYTES: usize = 24 * MIB;

pub struct Worker {
    pub screen: Arc<Screen>,
    pub is_first_screen: bool,
    pub budget: MemoryBudget,
    pub ocr: Ocr,
    pub deny_list: SharedDenyList,
    pub heartbeat: Heartbeat,
    pub shutdown: CancellationToken,
}

/// The reading between two resets of the stream.
struct Session {
    token: CancellationToken,
    transcriber: Transcriber,
}

impl Worker {
    pub fn run(self) {
        base::blocking::lower_priority();
        let mut current = None::<Session>;
        while !self.shutdown.is_cancelled() {
            let (token, next) = self.screen.text.pop(POLL_INTERVAL);
            if current.take_if(|session| session.token.is_cancelled()).is_some() {
                // Its last step may have cached lines after the pause or the forget that ended it.
                self.ocr.clear_cache();
            }
            // A new reader must not begin with a patch of the session that has just ended.
            if token.is_cancelled() {
                continue;
            }
            let session = current.get_or_insert_with(|| Session {
                transcriber: Transcriber::new(&self.ocr, &self.deny_list, Effort::Live, token.clone()),
                token,
            });
            let step = AssertUnwindSafe(|| self.step(session, next));
            let stepped = self.heartbeat.during(STEP_TIMEOUT, || catch_unwind(step));
            match stepped.unwrap_or(Err(WorkerLostError.into())) {
                Ok(()) => self.publish(&session.token, &mut session.transcriber),
                Err(_) if session.token.is_cancelled() => {}
                Err(error) => {
                    tracing::warn!(
                        screen = self.screen.name.as_str(),
                        "the screen could not be read: {error}"
                    );
                    self.screen.text.fail_for(RETRY_DELAY);
                }
            }
        }
    }

    fn step(&self, session: &mut Session, next: Option<QueuedFrame>) -> Result<(), CaptureError> {
        let stream = &self.screen.text;
        match next {
            Some(QueuedFrame { frame, patch, follows_skip }) => {
                let at = frame.meta.at;
                if follows_skip {
                    self.catch_up(session, at)?;
                }
                if session.transcriber.last_frame().is_none_or(|last| last < at) {
                    session.transcriber.push_frame(frame, patch)?;
                }
                if stream.take_awaited(at) {
                    session.transcriber.flush()?;
                }
            }
            None => {
                let is_awaited = stream.take_awaited(Timestamp::now());
                if let Some(newest) = stream.newest_skipped() {
                    self.catch_up(session, newest + Duration::from_nanos(1))?;
                }
                let transcriber = &mut session.transcriber;
                let has_stopped = transcriber.last_frame().is_some_and(|last| last.elapsed() > MAX_FRAME_GAP);
                if has_stopped && self.screen.has_signal() != Some(true) {
                    transcriber.interrupt(None)?;
                } else if is_awaited || has_stopped {
                    transcriber.flush()?;
                } else {
                    transcriber.read()?;
                }
            }
        }
        Ok(())
    }

    /// Reads from the ring the frames before `end` that were not queued.
    fn catch_up(
        &self,
        Session { token, transcriber }: &mut Session,
        end: Timestamp,
    ) -> Result<(), CaptureError> {
        let Some(last) = transcriber.last_frame() else { return Ok(()) };
        let start = last + Duration::from_nanos(1);
        if let Some(pinned) = self.screen.pin(start.elapsed() + MAX_FRAME_GAP).1.filter(|_| start < end) {
            let _decoder = self.budget.charge(DECODER_BYTES);
            // Further screens leave room for reading a document.
            let has_memory = || self.is_first_screen || self.budget.free() >= DOCUMENT_BYTES;
            if !has_memory() {
                return Ok(transcriber.interrupt(Some(start..end))?);
            }
            let wanted = if end - start > MAX_LAG { end.earlier_by(LAG_AFTER_SKIP) } else { start };
            let frames = pinned.frames_before(wanted)..pinned.frames_before(end);
            let first = if frames.is_empty() { end } else { pinned.frame(frames.start).meta.at };
            if wanted > start || frames.start == 0 && first - start > MAX_FRAME_GAP {
                transcriber.interrupt(Some(start..first))?;
            }
            let mut gives_up = false;
            transcriber.push_decoded(&pinned, frames, |transcriber| {
                self.publish(token, transcriber);
                gives_up =
                    !has_memory() || transcriber.last_frame().is_some_and(|last| last.elapsed() > MAX_LAG);
                gives_up || self.shutdown.is_cancelled()
            })?;
            if let Some(last) = transcriber.last_frame().filter(|_| gives_up) {
                transcriber.interrupt(Some(last + Duration::from_nanos(1)..end))?;
            }
        }
        Ok(())
    }

    fn publish(&self, session: &CancellationToken, transcriber: &mut Transcriber) {
        let updates = std::mem::take(&mut transcriber.updates);
        let oldest = self.screen.times().map(|(first, _)| first).unwrap_or_default();
        self.screen.text.publish(session, updates, transcriber.read_until, oldest);
        self.screen.orientation.follow(&self.screen.text);
    }
}
