//! Pins the ring for a person who is stepping through it.
//!
//! A scrub session, which the API calls a reel, is a pinned window with an id. The ring moves on, so in time
//! each session costs as much memory as a ring. So there are few, and they end when idle, at a pause,
//! or when memory runs short.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use base::budget::MemoryBudget;
use base::evidence::Audience;
use base::privacy::CaptureEpoch;
use capture::screen_text::{ClipUse, Mp4Clip};
use capture::stream::Transcript;
use capture::{CaptureError, PinnedFrames, Screen, SignalBreak};
use parking_lot::Mutex;
use picture::{EncodedImage, ImageFormat};
use protocol::{Rect, Seconds};
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::timeout;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::replay::job::ReplayJob;
use crate::replay::snapshot::Snapshot;
use crate::replay::{LIST_LIMITS, Question, Replay, ReplayFindings, run_permitted, run_pinned};

const MAX_SESSIONS: usize = 2;
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);

/// A person who reaches for the slider waits this long for the newest frames to be read.
const STREAM_TIMEOUT: Duration = Duration::from_secs(1);

/// Where the moments of a window are.
#[derive(Serialize, ToSchema)]
pub struct MomentMap {
    /// The last frame's time on a clock that stands still without a signal. It relates two charts.
    end: Seconds,
    /// From the first frame to the last.
    seconds: Seconds,
    /// Oldest first.
    marks: Vec<MomentMarker>,
    signal: Vec<SignalBreak>,
}

#[derive(Serialize, ToSchema)]
struct MomentMarker {
    ago: Seconds,
    duration: Seconds,
    frames: usize,
    /// The `ago` of the frame that shows it best.
    clearest: Seconds,
    region: Rect,
}

#[derive(Serialize, ToSchema)]
pub struct ScrubResponse {
    id: Uuid,
    /// The `ago` of each frame, oldest first.
    frames: Vec<Seconds>,
    #[serde(flatten)]
    map: MomentMap,
}

#[derive(Clone)]
pub struct ScrubSession {
    /// The snapshot has exactly one screen.
    snapshot: Arc<Snapshot>,
    /// The stream drops its text as the ring moves on, so the session has its own.
    transcript: Arc<Transcript>,
    epoch: CaptureEpoch,
    used: Arc<Notify>,
}

#[derive(Default)]
pub struct ScrubSessions(Mutex<VecDeque<ScrubSession>>);

impl MomentMap {
    fn new(snapshot: &Snapshot, transcript: &Transcript) -> Self {
        let pinned = &snapshot.pinned[0].1;
        let (mut moments, _) = snapshot.survey(0, transcript).run(&Question::default(), LIST_LIMITS);
        moments.sort_by_key(|moment| moment.frames.start);
        let marks = moments.into_iter().map(|moment| MomentMarker {
            ago: Seconds(pinned.ago(moment.frames.start)),
            duration: Seconds(pinned.duration(moment.frames.start, moment.frames.end)),
            frames: moment.frames.len(),
            clearest: Seconds(pinned.ago(moment.clearest)),
            region: moment.excerpt.region,
        });
        Self {
            end: Seconds(pinned.frame(pinned.last_number()).media_time),
            seconds: Seconds(pinned.ago(0)),
            marks: marks.collect(),
            signal: pinned.breaks(),
        }
    }
}

impl ScrubSession {
    fn id(&self) -> Uuid {
        self.snapshot.coverage.snapshot_id
    }

    fn screen(&self) -> &str {
        &self.snapshot.pinned[0].0
    }

    fn pinned(&self) -> &PinnedFrames {
        &self.snapshot.pinned[0].1
    }

    pub fn has_frame(&self, number: u32) -> bool {
        number <= self.pinned().last_number()
    }
}

impl ScrubSessions {
    fn add(self: &Arc<Self>, session: ScrubSession, budget: MemoryBudget) {
        let sessions = Arc::clone(self);
        let id = session.id();
        let epoch = session.epoch.clone();
        let used = session.used.clone();
        let mut held = self.0.lock();
        held.push_front(session);
        held.truncate(MAX_SESSIONS);
        tokio::spawn(async move {
            let until_idle = async { while timeout(IDLE_TIMEOUT, used.notified()).await.is_ok() {} };
            tokio::select! {
                () = until_idle => {}
                () = epoch.cancelled() => {}
                () = budget.shortage() => {}
            }
            sessions.0.lock().retain(|session| session.id() != id);
        });
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Replay {
    /// Maps the moments of the named screen, or else of the first.
    pub async fn moment_map(&self, screen: Option<&str>) -> Result<MomentMap, CaptureError> {
        let screen = self.capture.named_or_first(screen)?;
        let (epoch, permit) = (self.capture.epoch()?, self.capture.acquire_permit().await?);
        let snapshot = Snapshot::pin([screen].into_iter(), self.capture.span())?;
        let transcript = streamed_text(screen, &snapshot);
        run_permitted(&epoch, permit, move |_| Ok(MomentMap::new(&snapshot, &transcript))).await
    }

    /// Starts a session on the named screen, or else the first. It may evict the oldest session.
    pub async fn start_scrub(&self, screen: Option<&str>) -> Result<ScrubResponse, CaptureError> {
        let screen = self.capture.named_or_first(screen)?;
        let epoch = self.capture.epoch()?;
        let snapshot = Arc::new(Snapshot::pin([screen].into_iter(), self.capture.span())?);
        let pinned = &snapshot.pinned[0].1;
        let _ =
            timeout(STREAM_TIMEOUT, screen.text.until_read(pinned.frame(pinned.last_number()).meta.at)).await;
        let transcript = Arc::new(streamed_text(screen, &snapshot));
        let session = ScrubSession { snapshot, transcript, epoch, used: Arc::default() };
        let (id, ScrubSession { snapshot, transcript, .. }) = (session.id(), session.clone());
        let permit = self.capture.acquire_permit().await?;
        let response = run_pinned(Arc::clone(&session.snapshot), &session.epoch, permit, move |pinned, _| {
            let frames = (0..=pinned.last_number()).map(|number| Seconds(pinned.ago(number)));
            Ok(ScrubResponse { id, frames: frames.collect(), map: MomentMap::new(&snapshot, &transcript) })
        });
        response.await.inspect(|_| self.scrub_sessions.add(session, self.capture.budget.clone()))
    }

    pub fn scrub_session(&self, id: Uuid) -> Option<ScrubSession> {
        let session = self.scrub_sessions.0.lock().iter().find(|session| session.id() == id)?.clone();
        session.used.notify_one();
        Some(session)
    }

    /// Encodes one frame, which the session must have.
    pub async fn scrub_frame(
        &self,
        session: &ScrubSession,
        number: u32,
        format: ImageFormat,
        audience: Audience,
    ) -> Result<EncodedImage, CaptureError> {
        self.text
            .check_denied(session.screen(), session.pinned().decodable(number), audience, &session.epoch)
            .await?;
        let permit = self.capture.acquire_permit().await?;
        let encode =
            move |pinned: &PinnedFrames, cancel: &_| Ok(pinned.picture(number, cancel)?.encode(format));
        run_pinned(Arc::clone(&session.snapshot), &session.epoch, permit, encode).await
    }

    pub async fn scrub_clip(
        &self,
        session: &ScrubSession,
        audience: Audience,
    ) -> Result<Mp4Clip, CaptureError> {
        let _permit = self.capture.acquire_permit().await?;
        let pinned = session.pinned().clone();
        self.text.make_clip(session.screen(), pinned, ClipUse::Serve(audience), &session.epoch).await
    }

    /// Returns the moments of the session's map, with their text. With the stream off, that is read now.
    pub async fn scrub_findings(
        &self,
        session: &ScrubSession,
        audience: Audience,
    ) -> Result<ReplayFindings, CaptureError> {
        let permit = self.capture.acquire_permit().await?;
        let renderer = self.renderer(Snapshot::clone(&session.snapshot), &session.epoch);
        let is_streamed = self.capture.screen(session.screen())?.text.is_on();
        let known = is_streamed.then(|| vec![Transcript::clone(&session.transcript)]);
        ReplayJob::new(renderer, permit, audience).find_only(Question::default(), LIST_LIMITS, known).await
    }
}

/// Returns what the stream has read so far. With the stream off, the marks come from the change index alone.
fn streamed_text(screen: &Screen, snapshot: &Snapshot) -> Transcript {
    if screen.text.is_on() {
        screen.text.transcript(&snapshot.pinned[0].1.span())
    } else {
        snapshot.all_unread(0)
    }
}
