//! The ring, held still for a person who is stepping through it.
//!
//! A reel is pinned footage with an id. The ring moves on beneath it, so that in time each reel costs
//! as much memory as a ring. There are therefore few, and they go when unused, and at a pause.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::in_background;
use base::evidence::Progress;
use base::picture::{Encoded, Format};
use capture::screen_text::Purpose;
use capture::{Break, Footage, ReplayError, change};
use parking_lot::Mutex;
use protocol::{Rect, Seconds};
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::replay::examination::{Examination, Findings};
use crate::replay::snapshot::Snapshot;
use crate::replay::{MOST_LISTED_MOMENTS, Replay};

const MOST_REELS: usize = 2;
const KEPT_UNUSED: Duration = Duration::from_secs(600);

/// Where the moments of a window are, from the change index alone.
#[derive(Serialize, ToSchema)]
pub struct Chart {
    /// The last frame's time on a clock that stands still without a signal. It relates two charts.
    end: Seconds,
    /// From the first frame to the last.
    seconds: Seconds,
    /// Oldest first.
    marks: Vec<Mark>,
    signal: Vec<Break>,
}

#[derive(Serialize, ToSchema)]
struct Mark {
    ago: Seconds,
    duration: Seconds,
    frames: usize,
    /// The `ago` of the frame that shows it best.
    clearest: Seconds,
    region: Rect,
}

#[derive(Serialize, ToSchema)]
pub struct HeldReel {
    id: Uuid,
    /// The `ago` of each frame, oldest first.
    frames: Vec<Seconds>,
    #[serde(flatten)]
    chart: Chart,
}

#[derive(Clone)]
pub struct Reel {
    /// Of one screen.
    snapshot: Arc<Snapshot>,
    /// Cancelled by a pause.
    period: CancellationToken,
    used: Arc<Notify>,
}

#[derive(Default)]
pub struct Reels(Mutex<VecDeque<Reel>>);

impl Chart {
    fn of(footage: &Footage) -> Self {
        let mut moments = change::choose(&footage.runs(), MOST_LISTED_MOMENTS);
        moments.sort_by_key(|moment| moment.frames.start);
        let marks = moments.into_iter().map(|moment| Mark {
            ago: Seconds(footage.ago(moment.frames.start)),
            duration: Seconds(footage.duration(moment.frames.start, moment.frames.end)),
            frames: moment.frames.len(),
            clearest: Seconds(footage.ago(moment.clearest)),
            region: moment.region,
        });
        Self {
            end: Seconds(footage.frame(footage.last_number()).reel),
            seconds: Seconds(footage.ago(0)),
            marks: marks.collect(),
            signal: footage.breaks(),
        }
    }
}

impl Reel {
    fn id(&self) -> Uuid {
        self.snapshot.coverage.snapshot_id
    }

    fn screen(&self) -> &str {
        &self.snapshot.footage[0].0
    }

    fn footage(&self) -> &Footage {
        &self.snapshot.footage[0].1
    }

    pub fn has_frame(&self, number: u32) -> bool {
        number <= self.footage().last_number()
    }
}

impl Reels {
    fn add(self: &Arc<Self>, reel: Reel) {
        let (reels, id, period, used) = (Arc::clone(self), reel.id(), reel.period.clone(), reel.used.clone());
        let mut held = self.0.lock();
        held.push_front(reel);
        held.truncate(MOST_REELS);
        tokio::spawn(async move {
            let falls_idle = async { while timeout(KEPT_UNUSED, used.notified()).await.is_ok() {} };
            period.run_until_cancelled(falls_idle).await;
            reels.0.lock().retain(|reel| reel.id() != id);
        });
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Replay {
    /// Of the named screen, or else the first.
    pub async fn chart(&self, screen: Option<&str>) -> Result<Chart, ReplayError> {
        self.with_footage(screen, self.capture.span(), |footage, _| Ok(Chart::of(footage))).await
    }

    /// Makes a reel of the named screen, or else the first. The oldest reel may make way for it.
    pub async fn hold(&self, screen: Option<&str>) -> Result<HeldReel, ReplayError> {
        let screen = self.capture.named_or_first(screen)?;
        let period = self.capture.period()?;
        let snapshot = Arc::new(Snapshot::pin([screen].into_iter(), self.capture.span())?);
        let reel = Reel { snapshot, period, used: Arc::default() };
        let id = reel.id();
        let held = self.with_reel(&reel, move |footage, _| {
            let frames = (0..=footage.last_number()).map(|number| Seconds(footage.ago(number)));
            Ok(HeldReel { id, frames: frames.collect(), chart: Chart::of(footage) })
        });
        held.await.inspect(|_| self.reels.add(reel))
    }

    pub fn reel(&self, id: Uuid) -> Option<Reel> {
        let reel = self.reels.0.lock().iter().find(|reel| reel.id() == id)?.clone();
        reel.used.notify_one();
        Some(reel)
    }

    /// The reel must have that frame.
    pub async fn reel_frame(&self, reel: &Reel, number: u32, format: Format) -> Result<Encoded, ReplayError> {
        self.text.vet(reel.screen(), reel.footage().pick(number), &reel.period).await?;
        self.with_reel(reel, move |footage, cancel| Ok(footage.picture(number, cancel)?.encode(format))).await
    }

    pub async fn reel_clip(&self, reel: &Reel) -> Result<File, ReplayError> {
        let _place = self.capture.take_place().await?;
        Ok(self.text.film(reel.screen(), reel.footage().clone(), Purpose::Showing, &reel.period).await?.file)
    }

    /// The moments of its chart, with their close-ups and text.
    pub async fn reel_findings(&self, reel: &Reel) -> Result<Findings, ReplayError> {
        let place = self.capture.take_place().await?;
        let darkroom = self.darkroom(Snapshot::clone(&reel.snapshot), &reel.period);
        Examination::new(darkroom, place).complete(MOST_LISTED_MOMENTS, &Progress::default()).await
    }

    async fn with_reel<T: Send + 'static>(
        &self,
        reel: &Reel,
        work: impl FnOnce(&Footage, &CancellationToken) -> Result<T, ReplayError> + Send + 'static,
    ) -> Result<T, ReplayError> {
        let (place, own, cancel) =
            (self.capture.take_place().await?, reel.clone(), reel.period.child_token());
        let _cancel_on_drop = cancel.clone().drop_guard();
        let done = in_background(move || {
            let _place = place;
            work(own.footage(), &cancel)
        });
        reel.period.run_until_cancelled(done).await.ok_or(ReplayError::Paused)??
    }
}
