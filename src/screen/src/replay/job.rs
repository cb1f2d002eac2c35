//! Runs the steps of one replay, within the lifetime of its sequence of stages.

use std::sync::Arc;
use std::time::Duration;

use base::blocking::{WorkerLostError, run_low_priority};
use base::evidence::{Audience, Denial, DenyCheck};
use capture::screen_text::ScreenText;
use capture::stream::Transcript;
use capture::{CaptureError, SnapshotPermit};
use futures_util::future::join_all;
use protocol::CitationKind;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::findings::{Finding, ReplayFindings};
use super::moments::{MomentKind, Question};
use super::plan::Framing;
use super::render::{FullFrame, Rendered, Renderer};
use super::snapshot::Coverage;
use super::survey::{Found, Limits};

/// What is unread after this long goes out as pictures, so that the last stage is in time.
const READ_TIMEOUT: Duration = Duration::from_secs(15);

/// One replay in progress. Dropping the job stops its work.
pub struct ReplayJob {
    pub coverage: Coverage,
    pub cancel: CancellationToken,
    /// What has not been read and checked by this time is left out, and the findings say so.
    pub deadline: Option<Instant>,
    renderer: Arc<Renderer>,
    audience: Audience,
    _cancel_on_drop: DropGuard,
    _permit: SnapshotPermit,
}

impl ReplayJob {
    pub fn new(renderer: Renderer, permit: SnapshotPermit, audience: Audience) -> Self {
        Self {
            coverage: renderer.snapshot.coverage.clone(),
            cancel: renderer.cancel.clone(),
            deadline: None,
            audience,
            _cancel_on_drop: renderer.cancel.clone().drop_guard(),
            renderer: Arc::new(renderer),
            _permit: permit,
        }
    }

    /// Renders each screen's last frame. Someone is waiting for these, so they get normal priority.
    pub async fn last_frames(&mut self) -> Result<Vec<FullFrame>, CaptureError> {
        let renderer = Arc::clone(&self.renderer);
        let last_frames = spawn_blocking(move || renderer.last_frames());
        let last_frames = last_frames.await.map_err(|_| WorkerLostError)??;
        start_checks(last_frames.iter().map(|it| &it.deny_check));
        Ok(self.filter_denied(last_frames, |frame| &frame.deny_check).await)
    }

    /// Finds the moments that the audience may have. Each screen's text is read, unless it is `known`.
    pub async fn find(
        &mut self,
        question: Question,
        limits: Limits,
        known: Option<Vec<Transcript>>,
    ) -> Result<ReplayFindings, CaptureError> {
        let (transcripts, ocr_error) = match known {
            Some(transcripts) => (transcripts, None),
            None => self.cancel.run_until_cancelled(self.read()).await.ok_or(CaptureError::Interrupted)??,
        };
        self.coverage.note_unread(&self.renderer.snapshot, &transcripts);
        let renderer = Arc::clone(&self.renderer);
        let find = move || {
            let (mut moments, mut screens) = (Vec::new(), Vec::new());
            for (screen, transcript) in transcripts.iter().enumerate() {
                let (found, shown) = renderer.snapshot.survey(screen, transcript).run(&question, limits);
                moments.extend(found.into_iter().map(|found| finding(&renderer, screen, found)));
                screens.push(finding(&renderer, screen, shown));
            }
            moments.sort_by(|a, b| b.found.score.total_cmp(&a.found.score));
            moments.truncate(limits.moments);
            (moments, screens)
        };
        let (moments, screens) = match self.deadline {
            Some(_) => spawn_blocking(find).await.map_err(|_| WorkerLostError)?,
            None => run_low_priority(find).await?,
        };
        let moments = self.filter_denied(moments, |it| &it.deny_check).await;
        let screens = self.filter_denied(screens, |it| &it.deny_check).await;
        if self.cancel.is_cancelled() {
            return Err(CaptureError::Interrupted);
        }
        Ok(ReplayFindings {
            ocr_error: ocr_error.or_else(|| self.coverage.describe_unread()),
            coverage: self.coverage.clone(),
            moments,
            screens,
            image_cache: Arc::clone(&self.renderer.image_cache),
            epoch: self.renderer.epoch.clone(),
        })
    }

    /// Finds the moments for a caller that needs no pictures now.
    pub async fn find_only(
        mut self,
        question: Question,
        limits: Limits,
        known: Option<Vec<Transcript>>,
    ) -> Result<ReplayFindings, CaptureError> {
        let findings = self.find(question, limits, known).await?;
        let is_empty = findings.moments.is_empty() && findings.screens.is_empty();
        if is_empty { Err(self.all_withheld()) } else { Ok(findings) }
    }

    /// Returns each screen's text, and the error that left some of it unread.
    async fn read(&self) -> Result<(Vec<Transcript>, Option<String>), CaptureError> {
        let Renderer { snapshot, text, epoch, .. } = &*self.renderer;
        let timeout = self.deadline.map_or(READ_TIMEOUT, |deadline| deadline - Instant::now());
        let reads = snapshot.pinned.iter().map(|(name, it)| text.transcript(name, it, timeout, epoch));
        let (mut transcripts, mut ocr_error) = (Vec::new(), None);
        for (screen, read) in join_all(reads).await.into_iter().enumerate() {
            transcripts.push(match read {
                Err(CaptureError::Ocr(error)) => {
                    ocr_error = Some(error.to_string());
                    snapshot.all_unread(screen)
                }
                read => read?,
            });
        }
        Ok((transcripts, ocr_error))
    }

    /// Renders the findings. Returns only when its thread has let go of the frames, cancelled or not.
    pub async fn render(
        &mut self,
        findings: ReplayFindings,
        framing: Framing,
        last_frames: Vec<FullFrame>,
    ) -> Result<Rendered, CaptureError> {
        let renderer = Arc::clone(&self.renderer);
        let rendered = run_low_priority(move || renderer.render(findings, framing, &last_frames)).await?;
        let mut rendered =
            if self.cancel.is_cancelled() { Err(CaptureError::Interrupted) } else { rendered }?;
        let cropped = rendered.crops.keys().map(|&at| &rendered.findings.moments[at].deny_check);
        start_checks(rendered.full_frames.iter().map(|it| &it.deny_check).chain(cropped));
        rendered.full_frames = self.filter_denied(rendered.full_frames, |it| &it.deny_check).await;
        rendered.findings.coverage = self.coverage.clone();
        let is_empty = rendered.full_frames.is_empty() && rendered.findings.moments.is_empty();
        if is_empty { Err(self.all_withheld()) } else { Ok(rendered) }
    }

    fn all_withheld(&self) -> CaptureError {
        self.coverage.withheld.clone().unwrap_or(Denial::Unchecked).into()
    }

    /// Leaves out what is of denied screens, unless the audience may see them.
    async fn filter_denied<T>(&mut self, items: Vec<T>, deny_check: fn(&T) -> &DenyCheck) -> Vec<T> {
        let deny_list = &self.renderer.text.deny_list;
        let mut allowed = Vec::new();
        for item in items {
            let (check, deadline) = (deny_list.may_show(self.audience, deny_check(&item)), self.deadline);
            let verdict = async move {
                let Some(deadline) = deadline else { return check.await };
                timeout_at(deadline, check).await.unwrap_or(Err(Denial::Unchecked))
            };
            match self.cancel.run_until_cancelled(verdict).await {
                Some(Ok(())) => allowed.push(item),
                Some(Err(denial)) => _ = self.coverage.withheld.get_or_insert(denial),
                None => {}
            }
        }
        allowed
    }
}

/// The image cache keeps each image's check, which holds its frame until it has run.
fn start_checks<'a>(checks: impl Iterator<Item = &'a DenyCheck>) {
    checks.collect::<DenyCheck>().start();
}

fn finding(Renderer { snapshot, text, epoch, .. }: &Renderer, screen: usize, found: Found) -> Finding {
    let (name, pinned) = &snapshot.pinned[screen];
    let kind =
        if found.kind == Some(MomentKind::Screen) { CitationKind::Frame } else { CitationKind::Moment };
    let mut citation = snapshot.citation(screen, &found.frames, kind, found.excerpt.region);
    citation.text = found.excerpt.rows.join("\n");
    citation.doubtful.clone_from(&found.excerpt.doubts);
    let frame = pinned.decodable(found.clearest).without_raw();
    let checks = [check_text(text, &citation.text, &found), text.deny_check(name, frame.clone(), epoch)];
    Finding {
        still_showing: found.frames.end > pinned.last_number(),
        deny_check: checks.iter().collect(),
        citation,
        screen,
        frame,
        found,
    }
}

/// A page's lines come from many frames, and the deny list may have changed since they were read.
fn check_text(text: &ScreenText, quoted: &str, found: &Found) -> DenyCheck {
    let (list, quoted, marked) = (text.deny_list.current(), quoted.to_owned(), found.denied_phrase.clone());
    DenyCheck::lazy(async move {
        let marked = marked.as_deref().filter(|marked| list.phrases().any(|it| it == *marked));
        let phrase = marked.or_else(|| list.is_in(&quoted).then(|| list.find_in_title(&quoted)).flatten());
        phrase.map_or(Ok(()), |phrase| Err(Denial::Phrase(phrase.into())))
    })
}
