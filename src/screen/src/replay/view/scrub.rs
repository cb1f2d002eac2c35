//! Pins the ring for a person who is stepping through it.
//!
//! A scrub session, which the API calls a reel, is a pinned window with an id. The ring moves on, so in time
//! each session costs as much memory as a ring. So there are few, and they end when idle, at a pause,
//! or when memory runs short.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use base::budget::MemoryBudget;
use base::evidence::{Audience, ProgressReporter};
use base::privacy::CaptureEpoch;
use capture::screen_text::{ClipUse, Mp4Clip};
use capture::{CaptureError, PinnedFrames, SignalBreak, change};
use parking_lot::Mutex;
use picture::{EncodedImage, ImageFormat};
use protocol::{Rect, Seconds};
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::timeout;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::replay::job::{ReplayFindings, ReplayJob};
use crate::replay::snapshot::Snapshot;
use crate::replay::{MAX_LISTED_MOMENTS, Replay, run_pinned};

const MAX_SESSIONS: usize = 2;
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);

/// Where the moments of a window are, from the change index alone.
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
    epoch: CaptureEpoch,
    used: Arc<Notify>,
}

#[derive(Default)]
pub struct ScrubSessions(Mutex<VecDeque<ScrubSession>>);

impl MomentMap {
    fn new(pinned: &PinnedFrames) -> Self {
        let mut moments = change::select_moments(&pinned.mode_spans(), MAX_LISTED_MOMENTS);
        moments.sort_by_key(|moment| moment.frames.start);
        let marks = moments.into_iter().map(|moment| MomentMarker {
            ago: Seconds(pinned.ago(moment.frames.start)),
            duration: Seconds(pinned.duration(moment.frames.start, moment.frames.end)),
            frames: moment.frames.len(),
            clearest: Seconds(pinned.ago(moment.clearest)),
            region: moment.region,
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
        self.with_pinned(screen, self.capture.span(), |pinned, _| Ok(MomentMap::new(pinned))).await
    }

    /// Starts a session on the named screen, or else the first. It may evict the oldest session.
    pub async fn start_scrub(&self, screen: Option<&str>) -> Result<ScrubResponse, CaptureError> {
        let screen = self.capture.named_or_first(screen)?;
        let epoch = self.capture.epoch()?;
        let snapshot = Arc::new(Snapshot::pin([screen].into_iter(), self.capture.span())?);
        let session = ScrubSession { snapshot, epoch, used: Arc::default() };
        let id = session.id();
        let permit = self.capture.acquire_permit().await?;
        let response = run_pinned(Arc::clone(&session.snapshot), &session.epoch, permit, move |pinned, _| {
            let frames = (0..=pinned.last_number()).map(|number| Seconds(pinned.ago(number)));
            Ok(ScrubResponse { id, frames: frames.collect(), map: MomentMap::new(pinned) })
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

    /// Returns the moments of the session's map, with their crops and text.
    pub async fn scrub_findings(
        &self,
        session: &ScrubSession,
        audience: Audience,
    ) -> Result<ReplayFindings, CaptureError> {
        let permit = self.capture.acquire_permit().await?;
        let renderer = self.renderer(Snapshot::clone(&session.snapshot), &session.epoch);
        ReplayJob::new(renderer, permit, audience)
            .complete(MAX_LISTED_MOMENTS, &ProgressReporter::default())
            .await
    }
}
