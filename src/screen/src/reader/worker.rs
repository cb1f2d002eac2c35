//! Gives the [`Tracker`] a screen's frames and their text, and passes on what it announces.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::{run_blocking, run_low_priority};
use base::clock::Timestamp;
use base::evidence::Audience;
use base::privacy::CaptureEpoch;
use capture::deny_list::{DenyList, DenyMatcher};
use capture::{CaptureError, CaptureState, Screen};
use devices::media::RawFrame;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture};
use ocr::{Effort, OcrPage, ScreenReader};
use parking_lot::Mutex;
use picture::Planes;
use protocol::ReaderRequest;
use speech::Cue;
use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;

use super::announcement::Announcement;
use super::tracker::Tracker;
use super::{Reader, output};

/// While the screen has not settled, the time is checked this often.
const TICK: Duration = Duration::from_millis(10);
/// A frame in which the change index saw nothing is compared this often, since a faint ring may have moved.
const QUIET_INTERVAL: Duration = Duration::from_millis(60);
const RETRY_DELAY: Duration = Duration::from_secs(2);
/// The tracker holds five pictures, and OCR two more without their colour.
const BYTES_PER_PIXEL: usize = 12;

type Reading = BoxFuture<'static, Result<(ScreenReader, OcrPage), CaptureError>>;

/// The state between two pauses or erasures.
struct Session<'a> {
    reader: &'a Reader,
    screen: &'a Screen,
    epoch: &'a CaptureEpoch,
    _stop_reading: DropGuard,
    tracker: Arc<Mutex<Tracker>>,
    /// This is taken while it works.
    ocr: Option<ScreenReader>,
    deny_list: Arc<DenyList>,
    deny_matcher: DenyMatcher,
    is_withheld: bool,
    compared_at: Timestamp,
    announced_at: Timestamp,
    /// "Screen reader on" is not cut off by what the screen shows.
    has_announced: bool,
}

pub async fn run(reader: &Reader, screen: Option<&str>, requests: &mut mpsc::Receiver<ReaderRequest>) {
    let capture = &reader.text.capture;
    let Ok(screen) = capture.named_or_first(screen) else { return std::future::pending().await };
    let mut changes = screen.changes();
    loop {
        let Ok(epoch) = capture.epoch() else {
            reader.announce(&[Announcement::Paused], Cue::Follow);
            while capture.is_paused() {
                tokio::select! {
                    _ = changes.changed() => {}
                    _ = requests.recv() => reader.announce(&[Announcement::Paused], Cue::Interrupt),
                }
            }
            continue;
        };
        *reader.epoch.lock() = epoch.clone();
        let session = Session {
            reader,
            screen,
            epoch: &epoch,
            _stop_reading: (*epoch).clone().drop_guard(),
            tracker: Arc::default(),
            ocr: None,
            deny_list: reader.text.deny_list.current(),
            deny_matcher: DenyMatcher::default(),
            is_withheld: false,
            compared_at: Timestamp::default(),
            announced_at: Timestamp::now(),
            has_announced: false,
        };
        let ended = epoch.run_until_cancelled(session.run(requests)).await;
        *reader.selected.lock() = None;
        reader.silence();
        if let Some(Err(error)) = ended {
            tracing::warn!("the screen reader starts over: {error}");
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }
}

impl Session<'_> {
    async fn run(mut self, requests: &mut mpsc::Receiver<ReaderRequest>) -> Result<Infallible, CaptureError> {
        let mut changes = self.screen.changes();
        changes.mark_changed();
        let mut memory = self.reader.text.capture.budget.charge(0);
        let mut reading = None::<Reading>;
        loop {
            let is_busy = self.tracker.lock().is_busy();
            tokio::select! {
                biased;
                Some(request) = requests.recv() => {
                    self.follow_deny_list();
                    self.answer(request);
                    // A tracker that has started over needs the frame again.
                    changes.mark_changed();
                }
                Some(read) = OptionFuture::from(reading.as_mut()) => {
                    reading = None;
                    let (ocr, page) = read?;
                    self.ocr = Some(ocr);
                    self.on_page(page).await?;
                }
                _ = changes.changed() => {
                    memory.resize(BYTES_PER_PIXEL * self.screen.pixels());
                    self.follow_deny_list();
                    self.on_change().await?;
                }
                () = tokio::time::sleep(TICK), if is_busy => {}
            }
            if self.tracker.lock().is_due(Timestamp::now()) {
                self.step(|tracker, now| Ok(tracker.poll(now))).await?;
            }
            let picture = self.tracker.lock().picture_to_read(Timestamp::now());
            reading = picture.map(|picture| self.read(picture)).or(reading);
        }
    }

    async fn on_change(&mut self) -> Result<(), CaptureError> {
        match self.screen.latest() {
            Ok(Some(frame)) => return self.on_frame(frame).await,
            Ok(None) | Err(CaptureState::Live | CaptureState::Paused) => {}
            Err(CaptureState::Suspended(_)) => self.withhold_all(),
            Err(CaptureState::Off | CaptureState::Fault(_)) => {
                self.tracker.lock().on_no_signal(Timestamp::now())
            }
        }
        Ok(())
    }

    async fn on_frame(&mut self, frame: RawFrame) -> Result<(), CaptureError> {
        let since = self.compared_at + Duration::from_nanos(1);
        let is_due = frame.at - self.compared_at >= QUIET_INTERVAL
            || self
                .reader
                .text
                .capture
                .frames_since(&self.screen.name, since, |it| it.meta.changes.len())
                .iter()
                .any(|&it| it > 0);
        if is_due {
            self.compared_at = frame.at;
            self.step(move |tracker, now| Ok(tracker.on_frame(frame.to_planes()?, now))).await?;
        }
        Ok(())
    }

    fn read(&mut self, picture: Planes) -> Reading {
        let mut ocr =
            self.ocr.take().unwrap_or_else(|| ScreenReader::new(&self.reader.text.ocr, Effort::Exhaustive));
        let cancel = self.epoch.child_token();
        let read = move || ocr.read_picture(&picture, &cancel).map(|(page, _)| (ocr, page));
        async { Ok(run_low_priority(read).await??) }.boxed()
    }

    async fn on_page(&mut self, page: OcrPage) -> Result<(), CaptureError> {
        if !self.tracker.lock().awaits_page() {
            return Ok(());
        }
        let list = self.reader.text.deny_list.current();
        if list.hides_from(Audience::Owner) && self.deny_matcher.check(&list, &page).is_some() {
            self.tracker.lock().on_withheld_page();
            self.say_withheld();
            return Ok(());
        }
        self.is_withheld = false;
        self.step(move |tracker, now| Ok(tracker.on_page(page, now))).await
    }

    /// A new list may deny what has been read, or allow what has been withheld. Then the next frame is read afresh.
    fn follow_deny_list(&mut self) {
        let list = self.reader.text.deny_list.current();
        if Arc::ptr_eq(&std::mem::replace(&mut self.deny_list, Arc::clone(&list)), &list) {
            return;
        }
        let is_denied = list.hides_from(Audience::Owner)
            && self.tracker.lock().pages().any(|it| list.find_on(it).is_some());
        if is_denied || self.is_withheld {
            self.withhold_all();
        }
    }

    fn withhold_all(&mut self) {
        *self.tracker.lock() = Tracker::default();
        self.compared_at = Timestamp::default();
        self.say_withheld();
    }

    fn say_withheld(&mut self) {
        *self.reader.selected.lock() = None;
        if !std::mem::replace(&mut self.is_withheld, true) {
            self.reader.announce(&[Announcement::Withheld], Cue::Interrupt);
        }
    }

    /// Comparing pictures takes milliseconds, which is too long for an async thread.
    async fn step(
        &mut self,
        work: impl FnOnce(&mut Tracker, Timestamp) -> Result<Vec<Announcement>, CaptureError> + Send + 'static,
    ) -> Result<(), CaptureError> {
        let tracker = Arc::clone(&self.tracker);
        let mut announcements = run_blocking(move || work(&mut tracker.lock(), Timestamp::now())).await?;
        *self.reader.selected.lock() = {
            let tracker = self.tracker.lock();
            tracker.selection().cloned().zip(tracker.view().map(|it| Arc::clone(&it.page)))
        };
        let Some(first) = announcements.first_mut() else { return Ok(()) };
        if let Announcement::Flood { count, .. } = first {
            *count = self.rows_shown_since(self.announced_at).max(*count);
        }
        let interrupts = first.interrupts() && self.has_announced;
        if interrupts {
            self.reader.presses.lock().start_over();
        }
        self.reader.announce(&announcements, if interrupts { Cue::Interrupt } else { Cue::Follow });
        self.announced_at = Timestamp::now();
        self.has_announced = true;
        Ok(())
    }

    /// The stream of text also has the rows that scrolled past between two of the reader's views.
    fn rows_shown_since(&self, since: Timestamp) -> usize {
        let transcript = self.screen.text.transcript(&(since..Timestamp::now()));
        transcript.lines().filter(|it| it.began >= since && it.row == it.id).count()
    }

    fn answer(&self, request: ReaderRequest) {
        let tracker = self.tracker.lock();
        let announcements = match request {
            ReaderRequest::Silence => return self.reader.silence(),
            _ if self.is_withheld => vec![Announcement::Withheld],
            ReaderRequest::Repeat => tracker.repeat(),
            _ if self.screen.has_signal() == Some(false) => vec![Announcement::SignalLost],
            ReaderRequest::Spell => tracker.repeat().into_iter().take(1).map(Announcement::spelled).collect(),
            ReaderRequest::ReadAll => {
                self.reader.presses.lock().start_over();
                let lines = Vec::from_iter(tracker.view().into_iter().flat_map(output::lines));
                vec![if lines.is_empty() { Announcement::Blank } else { Announcement::Output(lines) }]
            }
        };
        self.reader.announce(&announcements, Cue::Interrupt);
    }
}
