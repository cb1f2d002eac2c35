//! Runs the steps of one replay, within the lifetime of its sequence of stages.

use std::sync::Arc;
use std::time::Duration;

use base::blocking::{WorkerLostError, run_low_priority};
use base::evidence::{Audience, Denial, DenyCheck, ModelImage, ProgressReporter};
use base::privacy::Redactor;
use capture::deny_list::SharedDenyList;
use capture::{CaptureError, SnapshotPermit};
use ocr::{Ocr, OcrError};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::render::{self, FullFrame, MomentFinding, PendingOcr, Rendered, Renderer};
use super::snapshot::Coverage;

/// Crops that are unread this long after pinning go out without text, so that their stage is in time.
const OCR_TIMEOUT: Duration = Duration::from_secs(22);

/// The reason why some text is missing from the findings.
#[derive(Debug, Clone, thiserror::Error)]
pub enum FindingsError {
    #[error("there was no time to read every picture")]
    TimedOut,
    #[error("OCR could not read the screen")]
    Unreadable,
    #[error(transparent)]
    Ocr(#[from] OcrError),
}

/// Everything that was found in a snapshot.
#[derive(Debug, Clone)]
pub struct ReplayFindings {
    pub coverage: Coverage,
    /// The frames are sorted by screen and then by time.
    pub full_frames: Vec<FullFrame>,
    /// The moments are sorted best first. Still screens have none.
    pub moments: Vec<MomentFinding>,
    pub ocr_error: Option<FindingsError>,
}

/// One replay in progress. Dropping the job stops its work.
pub struct ReplayJob {
    pub coverage: Coverage,
    pub cancel: CancellationToken,
    /// The renderer keeps the frames pinned until the images are made.
    renderer: Option<Arc<Renderer>>,
    ocr: Ocr,
    deny_list: SharedDenyList,
    audience: Audience,
    ocr_deadline: Instant,
    _cancel_on_drop: DropGuard,
    _permit: SnapshotPermit,
}

impl ReplayJob {
    pub fn new(renderer: Renderer, permit: SnapshotPermit, audience: Audience) -> Self {
        Self {
            coverage: renderer.snapshot.coverage.clone(),
            cancel: renderer.cancel.clone(),
            ocr: renderer.text.ocr.clone(),
            deny_list: renderer.text.deny_list.clone(),
            audience,
            ocr_deadline: Instant::now() + OCR_TIMEOUT,
            _cancel_on_drop: renderer.cancel.clone().drop_guard(),
            renderer: Some(Arc::new(renderer)),
            _permit: permit,
        }
    }

    /// Renders each screen's last frame. Someone is waiting for these, so they get normal priority.
    pub async fn last_frames(&mut self) -> Result<Vec<FullFrame>, CaptureError> {
        let renderer = self.renderer.clone().expect("the last frames come before rendering");
        let last_frames = tokio::task::spawn_blocking(move || renderer.last_frames());
        let last_frames = last_frames.await.map_err(|_| WorkerLostError)??;
        Ok(self.filter_denied(last_frames, |frame| &frame.deny_check).await)
    }

    /// Renders the moments. Returns only when its thread has released the pinned frames, cancelled or not.
    pub async fn render(
        &mut self,
        last_frames: Vec<FullFrame>,
        max_moments: usize,
    ) -> Result<Rendered, CaptureError> {
        let renderer = self.renderer.take().expect("a snapshot is rendered once");
        let Rendered { full_frames, findings } =
            run_low_priority(move || renderer.render(&last_frames, max_moments)).await??;
        let full_frames = self.filter_denied(full_frames, |full_frame| &full_frame.deny_check).await;
        let findings = self.filter_denied(findings, |(finding, _)| &finding.deny_check).await;
        if full_frames.is_empty() && findings.is_empty() {
            Err(self.coverage.withheld.clone().unwrap_or(Denial::Unchecked).into())
        } else {
            Ok(Rendered { full_frames, findings })
        }
    }

    /// Leaves out the images of denied screens, unless the audience may see them.
    async fn filter_denied<T>(&mut self, items: Vec<T>, deny_check: fn(&T) -> &DenyCheck) -> Vec<T> {
        // The image cache keeps each check, which holds its frame until it has run.
        DenyCheck::from_iter(items.iter().map(deny_check)).start();
        let mut allowed = Vec::new();
        for item in items {
            let verdict = self.deny_list.may_show(self.audience, deny_check(&item));
            match self.cancel.run_until_cancelled(verdict).await {
                Some(Ok(())) => allowed.push(item),
                Some(Err(denial)) => _ = self.coverage.withheld.get_or_insert(denial),
                None => {}
            }
        }
        allowed
    }

    pub async fn mosaic(&self, full_frames: Vec<FullFrame>) -> Result<ModelImage, CaptureError> {
        Ok(run_low_priority(move || render::mosaic(&full_frames)).await?)
    }

    /// Runs OCR on the crops, best first, or on the last frames if nothing changed.
    pub async fn read(
        &self,
        rendered: Rendered,
        progress: &ProgressReporter,
    ) -> Result<ReplayFindings, CaptureError> {
        let Rendered { full_frames, findings } = rendered;
        let (moments, pending): (Vec<_>, Vec<_>) = findings.into_iter().unzip();
        let mut findings =
            ReplayFindings { coverage: self.coverage.clone(), full_frames, moments, ocr_error: None };
        let reading = timeout_at(self.ocr_deadline, self.fill_in_text(&mut findings, pending, progress));
        let read = self.cancel.run_until_cancelled(reading).await.ok_or(CaptureError::Interrupted)?;
        findings.ocr_error = read.unwrap_or(Err(FindingsError::TimedOut)).err();
        Ok(findings)
    }

    async fn fill_in_text(
        &self,
        findings: &mut ReplayFindings,
        pending: Vec<PendingOcr>,
        progress: &ProgressReporter,
    ) -> Result<(), FindingsError> {
        if findings.moments.is_empty() {
            progress.report("Reading the screen");
            return findings.read_last_frames().await;
        }
        let moments = findings.moments.iter_mut().zip(pending);
        let crops: Vec<_> = moments.filter_map(|(moment, crop)| Some((moment, crop?))).collect();
        let count = crops.len();
        for (number, (moment, (pixels, region))) in (1..).zip(crops) {
            progress.report(format!("Reading close-up {number} of {count}"));
            let page = self.ocr.read(pixels).await?;
            moment.citation.text = page.text_at(region);
            moment.citation.doubtful = page.doubts_at(region, Redactor::fragment);
        }
        Ok(())
    }

    /// Runs all the steps, for a caller that wants one result.
    pub async fn complete(
        mut self,
        max_moments: usize,
        progress: &ProgressReporter,
    ) -> Result<ReplayFindings, CaptureError> {
        progress.report("Looking through the recording");
        let rendered = self.render(Vec::new(), max_moments).await;
        let rendered = if self.cancel.is_cancelled() { Err(CaptureError::Interrupted) } else { rendered }?;
        self.read(rendered, progress).await
    }
}

impl ReplayFindings {
    pub fn deny_check(&self) -> DenyCheck {
        let full_frames = self.full_frames.iter().map(|full_frame| &full_frame.deny_check);
        full_frames.chain(self.moments.iter().map(|moment| &moment.deny_check)).collect()
    }

    pub fn chronological(&self) -> Vec<&MomentFinding> {
        let mut moments: Vec<_> = self.moments.iter().collect();
        moments.sort_by_key(|moment| std::cmp::Reverse(moment.citation.age));
        moments
    }

    /// Fills in the text of each screen's last frame.
    pub async fn read_last_frames(&mut self) -> Result<(), FindingsError> {
        let images = self.full_frames.iter_mut().map(|frame| &mut frame.rendered);
        for rendered in images.filter(|rendered| rendered.is_last_frame()) {
            rendered.citation.text = rendered.image.ocr.read().await.ok_or(FindingsError::Unreadable)?;
        }
        Ok(())
    }
}
