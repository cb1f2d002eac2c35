//! Follows the ring for a reference image. Only a frame that the change index says is new is searched.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use base::blocking::run_low_priority;
use base::clock::Timestamp;
use base::evidence::Audience;
use capture::screen_text::ScreenText;
use capture::{CaptureError, FrameMeta, MAX_FRAME_GAP, PinnedFrames, Screen};
use picture::{Reference, Search};
use protocol::{Rect, Sighting};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::finding::Finding;

/// One round searches this many pictures for each second that it covers, up to the limit.
const SEARCHES_PER_SECOND: usize = 4;
const MAX_SEARCHES: usize = 64;

/// All probes take turns, and rest for as long as one has worked. So they use at most half of a core.
static RESTED_AT: LazyLock<Mutex<Timestamp>> = LazyLock::new(Mutex::default);

pub struct ImageProbe<'a> {
    pub text: &'a ScreenText,
    pub screen: &'a Screen,
    pub audience: Audience,
    pub file: &'a Arc<[u8]>,
    pub region: Option<Rect>,
    /// The frames from this time on have yet to be looked at.
    pub next_frame: Timestamp,
    /// What is known of the frame before them.
    pub last: Option<Finding>,
}

impl ImageProbe<'_> {
    pub async fn next(&mut self, interval: Duration) -> Vec<Finding> {
        tokio::time::sleep(interval).await;
        let frames = self
            .text
            .capture
            .frames_since(&self.screen.name, self.next_frame, |it| (it.meta.at, self.is_new(&it.meta)));
        let Some(&(newest, _)) = frames.last() else { return Vec::new() };
        if let Some(last) = self.last.as_mut().filter(|_| !frames.iter().any(|(_, is_new)| *is_new)) {
            last.until = newest;
            self.next_frame = newest + Duration::from_nanos(1);
            return vec![last.clone()];
        }
        let mut rested_at = RESTED_AT.lock().await;
        tokio::time::sleep(*rested_at - Timestamp::now()).await;
        let began = Timestamp::now();
        // After a pause or a lack of memory, the next round tries again with what the ring then has.
        let findings = self.search().await.unwrap_or_default();
        *rested_at = Timestamp::now() + began.elapsed();
        findings
    }

    fn is_new(&self, frame: &FrameMeta) -> bool {
        let mut areas = frame.changes.iter().map(|change| change.mask.area(change.tile, frame.mode.size));
        areas.any(|area| self.region.is_none_or(|region| region.intersects(area)))
    }

    async fn search(&mut self) -> Result<Vec<Finding>, CaptureError> {
        let epoch = self.text.capture.epoch()?;
        let _permit = self.text.capture.acquire_permit().await?;
        let Some(pinned) = self.screen.pin(self.next_frame.elapsed() + MAX_FRAME_GAP).1 else {
            return Ok(Vec::new());
        };
        let runs = self.runs(&pinned);
        let cancel = epoch.child_token();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let (file, region, frames) = (Arc::clone(self.file), self.region, pinned.clone());
        let numbers = Vec::from_iter(runs.iter().map(|run| run.end - 1));
        let results =
            run_low_priority(move || search_frames(&file, region, &frames, &numbers, &cancel)).await??;
        let mut findings = Vec::new();
        for (run, result) in runs.into_iter().zip(results) {
            let check = self.text.check_denied(
                &self.screen.name,
                pinned.decodable(run.end - 1),
                self.audience,
                &epoch,
            );
            let is_known = result != Search::Abandoned && check.await.is_ok();
            let region = if let Search::Found(area) = result { Some(area) } else { None };
            let [at, until] = [run.start, run.end - 1].map(|number| pinned.frame(number).meta.at);
            let sighting = Sighting { text: None, region };
            self.last = is_known.then(|| Finding { is_present: region.is_some(), at, until, sighting });
            findings.extend(self.last.clone());
        }
        self.next_frame = pinned.span().end;
        Ok(findings)
    }

    /// Splits the new frames into runs that show one picture. Of too many, it keeps the last and the longest.
    fn runs(&self, pinned: &PinnedFrames) -> Vec<Range<u32>> {
        let frames = Vec::from_iter(pinned.frames_before(self.next_frame)..=pinned.last_number());
        let runs = frames.chunk_by(|_, &next| !self.is_new(&pinned.frame(next).meta));
        let mut runs = Vec::from_iter(runs.map(|run| run[0]..run[0] + run.len() as u32));
        let seconds = frames.first().map_or(0, |&first| pinned.ago(first).as_secs() as usize);
        runs.sort_by_key(|run| Reverse((run.end > pinned.last_number(), run.len())));
        runs.truncate(((seconds + 1) * SEARCHES_PER_SECOND).min(MAX_SEARCHES));
        runs.sort_by_key(|run| run.start);
        runs
    }
}

fn search_frames(
    file: &[u8],
    region: Option<Rect>,
    pinned: &PinnedFrames,
    numbers: &[u32],
    cancel: &CancellationToken,
) -> Result<Vec<Search>, CaptureError> {
    let reference = Reference::decode(file).expect("it was decoded when the condition was made");
    let mut results = Vec::new();
    for gop in numbers.chunk_by(|&earlier, &later| pinned.in_same_gop(earlier, later)) {
        let mut decode = pinned.decoder_through(gop[gop.len() - 1], cancel);
        for &number in gop {
            results.push(reference.find(&decode(number)?, region));
        }
    }
    Ok(results)
}
