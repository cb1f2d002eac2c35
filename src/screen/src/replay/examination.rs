//! The work on one snapshot, step by step, within the evidence lifetime.

use std::sync::Arc;
use std::time::Duration;

use base::blocking::{WorkerLost, in_background};
use base::evidence::{Clearance, Exhibit, Progress};
use base::privacy::mask_cards;
use capture::ReplayError;
use capture::deny_list::Censor;
use ocr::Ocr;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::darkroom::{self, Darkroom, Developed, Finding, Still, Unread};
use super::snapshot::Coverage;

/// Later than this after pinning, crops go out unread, so that their stage is still in time.
const READING_TIME: Duration = Duration::from_secs(22);

const WITHHELD: &str = "Some pictures are left out, because the deny list names their screen.";

/// Everything that was found in a snapshot.
#[derive(Debug, Clone)]
pub struct Findings {
    pub coverage: Coverage,
    /// Whole frames, by screen and then by time.
    pub stills: Vec<Still>,
    /// Best first; none if the screens were still.
    pub moments: Vec<Finding>,
    /// Why some text is missing, if it is.
    pub ocr_error: Option<String>,
}

/// Dropping it stops its work.
pub struct Examination {
    pub coverage: Coverage,
    pub cancel: CancellationToken,
    /// Holds the pin, until the pictures are made.
    darkroom: Option<Arc<Darkroom>>,
    ocr: Ocr,
    censor: Censor,
    reading_ends: Instant,
    _cancel_on_drop: DropGuard,
    _place: OwnedSemaphorePermit,
}

impl Examination {
    pub fn new(darkroom: Darkroom, place: OwnedSemaphorePermit) -> Self {
        Self {
            coverage: darkroom.snapshot.coverage.clone(),
            cancel: darkroom.cancel.clone(),
            ocr: darkroom.text.ocr.clone(),
            censor: darkroom.text.censor.clone(),
            reading_ends: Instant::now() + READING_TIME,
            _cancel_on_drop: darkroom.cancel.clone().drop_guard(),
            darkroom: Some(Arc::new(darkroom)),
            _place: place,
        }
    }

    /// Someone is waiting for these, so they are made at normal priority.
    pub async fn endpoints(&mut self) -> Result<Vec<Still>, ReplayError> {
        let darkroom = self.darkroom.clone().expect("endpoints come before development");
        let endpoints = tokio::task::spawn_blocking(move || darkroom.endpoints());
        Ok(self.showable(endpoints.await.map_err(|_| WorkerLost)??, |still| &still.clearance).await)
    }

    /// Returns only when its thread has let go of the pin, cancelled or not.
    pub async fn develop(
        &mut self,
        endpoints: Vec<Still>,
        most_moments: usize,
    ) -> Result<Developed, ReplayError> {
        let darkroom = self.darkroom.take().expect("a snapshot is developed once");
        let Developed { stills, findings } =
            in_background(move || darkroom.develop(&endpoints, most_moments)).await??;
        let stills = self.showable(stills, |still| &still.clearance).await;
        let findings = self.showable(findings, |(finding, _)| &finding.clearance).await;
        if stills.is_empty() && findings.is_empty() {
            Err(ReplayError::Denied)
        } else {
            Ok(Developed { stills, findings })
        }
    }

    /// Under `strict`, leaves out the pictures of denied screens.
    async fn showable<T>(&mut self, pictures: Vec<T>, clearance: fn(&T) -> &Clearance) -> Vec<T> {
        let mut showable = Vec::new();
        for picture in pictures {
            match self.cancel.run_until_cancelled(self.censor.may_show(clearance(&picture))).await {
                Some(true) => showable.push(picture),
                Some(false) => self.coverage.withheld = Some(WITHHELD),
                None => {}
            }
        }
        showable
    }

    pub async fn mosaic(&self, stills: Vec<Still>) -> Result<Exhibit, ReplayError> {
        Ok(in_background(move || darkroom::mosaic(&stills)).await?)
    }

    /// Reads the crops, best first, or the last pictures if nothing changed.
    pub async fn read(&self, developed: Developed, progress: &Progress) -> Result<Findings, ReplayError> {
        let Developed { stills, findings } = developed;
        let (moments, unread): (Vec<_>, Vec<_>) = findings.into_iter().unzip();
        let mut findings = Findings { coverage: self.coverage.clone(), stills, moments, ocr_error: None };
        let reading = timeout_at(self.reading_ends, self.fill_in_text(&mut findings, unread, progress));
        let read = self.cancel.run_until_cancelled(reading).await.ok_or(ReplayError::Interrupted)?;
        findings.ocr_error =
            read.unwrap_or_else(|_| Err("there was no time to read every picture".into())).err();
        Ok(findings)
    }

    async fn fill_in_text(
        &self,
        findings: &mut Findings,
        unread: Vec<Unread>,
        progress: &Progress,
    ) -> Result<(), String> {
        if findings.moments.is_empty() {
            progress.report("Reading the screen");
            return findings.read_endpoints().await;
        }
        let crops: Vec<_> = findings
            .moments
            .iter_mut()
            .zip(unread)
            .filter_map(|(moment, crop)| Some((moment, crop?)))
            .collect();
        let count = crops.len();
        for (number, (moment, (pixels, region))) in (1..).zip(crops) {
            progress.report(format!("Reading close-up {number} of {count}"));
            let page = self.ocr.read(pixels).await.map_err(|error| error.to_string())?;
            moment.entry.text = page.text_at(region);
            moment.entry.doubtful = page.doubts_at(region, mask_cards);
        }
        Ok(())
    }

    /// All the steps, for a caller that wants one result.
    pub async fn complete(
        mut self,
        most_moments: usize,
        progress: &Progress,
    ) -> Result<Findings, ReplayError> {
        progress.report("Looking through the recording");
        let developed = self.develop(Vec::new(), most_moments).await;
        let developed = if self.cancel.is_cancelled() { Err(ReplayError::Interrupted) } else { developed }?;
        self.read(developed, progress).await
    }
}

impl Findings {
    pub fn clearance(&self) -> Clearance {
        let stills = self.stills.iter().map(|still| &still.clearance);
        stills.chain(self.moments.iter().map(|moment| &moment.clearance)).collect()
    }

    pub fn in_order_of_time(&self) -> Vec<&Finding> {
        let mut moments: Vec<_> = self.moments.iter().collect();
        moments.sort_by_key(|moment| std::cmp::Reverse(moment.entry.age));
        moments
    }

    /// Gives each screen's last picture its text.
    pub async fn read_endpoints(&mut self) -> Result<(), String> {
        for print in self.stills.iter_mut().map(|still| &mut still.print).filter(|print| print.is_endpoint())
        {
            print.entry.text = print.exhibit.wording.read().await.ok_or("OCR could not read the screen")?;
        }
        Ok(())
    }
}
