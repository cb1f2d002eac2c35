//! Judges the sections of a live recording, and stores them in order.
//!
//! A segment is normally judged from the text that was read of the ring. If part of it left the ring
//! unread, it joins the backlog, and so does every section after it until the backlog is empty. The
//! backlog's video waits on disk, encrypted, and is judged by decoding it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use base::blocking::run_low_priority;
use base::budget::MIB;
use base::disk::blocking_io;
use capture::screen_text::VideoReader;
use parking_lot::Mutex;
use protocol::{GapReason, Millis, ScreenName};
use tokio::sync::mpsc;

use super::catalog::{Gap, LoggedAction};
use super::interval::Interval;
use super::recordings::ActiveRecording;
use super::segment::Segment;
use super::segment_store::WhenFull;
use super::segmenter::{self, Section};
use super::waiting::{self, WaitingKey};
use super::{RecordingError, Recordings};

/// A shutdown waits this long for the last frames to be read. The service has five seconds to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(4);
/// Judging from the disk holds a segment, a decoder and the frames that are read.
const JUDGING_BYTES: usize = 48 * MIB;
/// The video is safe on disk meanwhile, and giving up loses it, so the wait for memory is long.
const MEMORY_WAIT: Duration = Duration::from_secs(600);

pub struct Sealer {
    recordings: Arc<Recordings>,
    active: Arc<ActiveRecording>,
    screen: ScreenName,
    /// The actions that are not stored yet, oldest first.
    actions: Mutex<Vec<LoggedAction>>,
    key: Arc<WaitingKey>,
    /// The length of the backlog, which includes the section that is being judged.
    backlog_length: AtomicUsize,
}

/// A section of the backlog, with the spans of it that are known to be left out.
enum Waiting {
    Gap(Gap, Vec<Gap>),
    Judged(Interval, Vec<Gap>),
    Unread(Interval, Vec<Gap>),
}

impl Sealer {
    pub fn new(
        recordings: Arc<Recordings>,
        active: Arc<ActiveRecording>,
        screen: ScreenName,
    ) -> Result<Self, RecordingError> {
        let key = Arc::new(WaitingKey::generate()?);
        Ok(Self { recordings, active, screen, actions: Mutex::default(), key, backlog_length: 0.into() })
    }

    pub fn log_action(&self, action: LoggedAction) {
        self.actions.lock().push(action);
    }

    /// Returns once `sections` has closed and all of them are stored.
    pub async fn run(&self, sections: mpsc::Receiver<Section>) -> Result<(), RecordingError> {
        // The quota bounds the backlog, since each of its segments is a file.
        let (backlog, waiting) = mpsc::unbounded_channel();
        tokio::try_join!(self.admit(sections, backlog), self.work_off(waiting)).map(drop)
    }

    async fn admit(
        &self,
        mut sections: mpsc::Receiver<Section>,
        backlog: mpsc::UnboundedSender<Waiting>,
    ) -> Result<(), RecordingError> {
        while let Some(section) = sections.recv().await {
            let mut spans = match &section {
                Section::Segment(segment) => self.judge_in_ring(segment).await,
                Section::Gap(_) => Vec::new(),
            };
            let suspensions = self.recordings.screen_text.capture.suspensions(&self.screen).into_iter();
            spans.extend(suspensions.map(|span| Gap::new(self.active.interval_of(span), GapReason::Denied)));
            spans.retain(|span| span.interval.overlaps(section.interval()));
            let is_unread = spans.extract_if(.., |span| span.cause.reason == GapReason::Unread).count() > 0;
            if !is_unread && self.backlog_length.load(Ordering::Relaxed) == 0 {
                self.store(section, spans).await?;
                continue;
            }
            let interval = section.interval();
            let waiting = match section {
                Section::Gap(gap) => Waiting::Gap(gap, spans),
                Section::Segment(segment) => match self.put_on_disk(segment).await {
                    Ok(()) if is_unread => Waiting::Unread(interval, spans),
                    Ok(()) => Waiting::Judged(interval, spans),
                    Err(RecordingError::OverQuota | RecordingError::DiskFull) => {
                        Waiting::Gap(Gap::new(interval, GapReason::Unread), spans)
                    }
                    Err(error) => return Err(error),
                },
            };
            self.backlog_length.fetch_add(1, Ordering::Relaxed);
            // The receiver goes only with an error, which ends this future too.
            let _ = backlog.send(waiting);
        }
        Ok(())
    }

    async fn judge_in_ring(&self, segment: &Segment) -> Vec<Gap> {
        let last = segment.frames.last().expect("a segment has frames").at;
        // A recording's times are rounded, so the span has a millisecond to spare at each end.
        let span = self.active.capture_time(segment.interval.start - Millis(1))
            ..self.active.capture_time(last + Millis(1));
        let deadline = async {
            self.active.abort.cancelled().await;
            tokio::time::sleep(SHUTDOWN_GRACE).await;
        };
        tokio::select! {
            verdicts = self.recordings.screen_text.denied_spans(&self.screen, span) => verdicts
                .into_iter()
                .filter_map(|(span, verdict)| Some(Gap::new(self.active.interval_of(span), verdict.gap_cause()?)))
                .collect(),
            () = deadline => vec![Gap::new(segment.interval, GapReason::Unread)],
        }
    }

    async fn put_on_disk(&self, segment: Segment) -> Result<(), RecordingError> {
        let (key, end) = (Arc::clone(&self.key), segment.interval.end);
        let bytes = blocking_io(move || Ok(key.encrypt(&segment))).await?;
        self.recordings.segments.lock().await.put_waiting(&self.active.id, end, bytes).await
    }

    async fn work_off(&self, mut backlog: mpsc::UnboundedReceiver<Waiting>) -> Result<(), RecordingError> {
        let mut reader = None;
        while let Some(waiting) = backlog.recv().await {
            let (section, spans) = match waiting {
                Waiting::Gap(gap, spans) => (Section::Gap(gap), spans),
                Waiting::Judged(interval, spans) => (self.read_back(interval).await, spans),
                Waiting::Unread(interval, mut spans) => {
                    let judged = self.judge_from_disk(interval, &mut reader, &mut spans);
                    let section = self.active.abort.run_until_cancelled(judged).await.flatten();
                    (section.unwrap_or(Section::Gap(Gap::new(interval, GapReason::Unread))), spans)
                }
            };
            self.store(section, spans).await?;
            self.backlog_length.fetch_sub(1, Ordering::Relaxed);
        }
        Ok(())
    }

    async fn read_back(&self, interval: Interval) -> Section {
        let key = Arc::clone(&self.key);
        let path = self.recordings.folder.waiting_path(&self.active.id, interval.end);
        match blocking_io(move || key.decrypt(interval, std::fs::read(path)?)).await {
            Ok(segment) => Section::Segment(segment),
            Err(error) => {
                tracing::warn!(recording = self.active.id.as_str(), "waiting video is lost: {error}");
                Section::Gap(Gap::new(interval, GapReason::Lost))
            }
        }
    }

    /// Adds what must be left out to `spans`. Returns `None` if the segment cannot be read.
    async fn judge_from_disk(
        &self,
        interval: Interval,
        cached_reader: &mut Option<VideoReader>,
        spans: &mut Vec<Gap>,
    ) -> Option<Section> {
        let _memory =
            self.recordings.screen_text.capture.budget.reserve(JUDGING_BYTES, MEMORY_WAIT).await.ok()?;
        let segment = match self.read_back(interval).await {
            Section::Segment(segment) => segment,
            gap => return Some(gap),
        };
        let mut reader = cached_reader.take().unwrap_or_else(|| self.recordings.screen_text.video_reader());
        let cancel = self.active.abort.clone();
        let judge =
            move || waiting::judge(&segment, &mut reader, &cancel).map(|gaps| (segment, reader, gaps));
        let (segment, reader, gaps) = run_low_priority(judge)
            .await
            .ok()?
            .inspect_err(|error| tracing::warn!(recording = self.active.id.as_str(), "cannot read: {error}"))
            .ok()?;
        *cached_reader = Some(reader);
        spans.extend(gaps);
        Some(Section::Segment(segment))
    }

    async fn store(&self, section: Section, mut spans: Vec<Gap>) -> Result<(), RecordingError> {
        let mut segments = self.recordings.segments.lock().await;
        segments.remove_waiting(&self.active.id, section.interval().end).await?;
        // The withheld spans are read under the lock, so that nothing can be forgotten before this is stored.
        spans.splice(..0, self.withheld_from(section.interval().start));
        for mut section in segmenter::withhold(section, &spans) {
            let interval = section.interval();
            let mut actions = Vec::from_iter(self.actions.lock().extract_if(.., |it| it.at < interval.end));
            if let Section::Gap(Gap { cause, .. }) = &mut section {
                // A suspended screen sends no frames, like one without a signal.
                let is_suspended =
                    |span: &Gap| span.cause.reason == GapReason::Denied && span.interval.overlaps(interval);
                if cause.reason == GapReason::NoSignal && spans.iter().any(is_suspended) {
                    cause.reason = GapReason::Denied;
                }
                actions.retain(|_| cause.reason == GapReason::NoSignal);
            }
            actions.retain(|action| !spans.iter().any(|span| span.interval.contains(action.at)));
            let time = self.active.wall_time(interval.start);
            segments.append(&self.active.id, section, time, actions, WhenFull::EvictOwnOldest).await?;
        }
        Ok(())
    }

    fn withheld_from(&self, start: Millis) -> Vec<Gap> {
        let mut withheld = self.active.withheld.lock();
        withheld.retain(|span| span.interval.end > start);
        withheld.clone()
    }
}
