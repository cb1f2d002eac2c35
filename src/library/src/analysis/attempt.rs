//! One try at one chunk: the model's, and the last resort if that fails.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use base::store::StoreError;
use devices::audio::Rate;
use models::{Capabilities, FailureClass, Terms, Viewing};
use ocr::{Reader, Urgency};
use tokio_util::sync::CancellationToken;

use super::board::{Degraded, Failure, Finding, Lease, Outcome};
use super::material::{self, Recipe};
use super::prompt::{self, Background};
use super::question::{Modality, Question};
use super::sampling::Pick;
use super::{Analyst, reply};
use crate::recording::{Excerpt, Interval, Millis, RecordingError};

/// An outage may leave hundreds of chunks to OCR.
const MOST_READINGS: usize = 8;
/// What a speech host takes at once.
const LONGEST_UTTERANCE: Millis = Millis(30_000);

pub struct Attempt<'a> {
    pub analyst: &'a Analyst,
    pub question: &'a Question,
    pub lease: &'a Lease,
    pub viewer: Option<&'a Capabilities>,
    pub halvings: u32,
    pub is_divisible: bool,
    /// Counts the requests that reach a host.
    pub requests: &'a Arc<AtomicU32>,
}

type Trouble = (FailureClass, String);

impl Attempt<'_> {
    pub async fn make(&self) -> Result<Outcome, StoreError> {
        let Self { analyst, question, viewer, .. } = *self;
        let interval = self.lease.interval;
        // An action just outside the chunk has frames around it that are inside.
        let reach = Millis::from(analyst.config.action_window);
        let near = Interval { start: interval.start - reach, end: interval.end + reach };
        let (mut gaps, deeds) = analyst.recordings.gaps_and_deeds(&question.recording, near).await?;
        gaps.retain(|gap| gap.interval.overlaps(interval));
        let earlier = analyst.board.observations(&question.recording, None, interval).await?;
        let recipe = Recipe {
            config: analyst.config,
            modality: question.modality,
            deeds: deeds.clone(),
            halvings: self.halvings,
            context_tokens: viewer.and_then(|viewer| viewer.context_tokens),
            wants_film: analyst.config.native_video && viewer.is_some_and(|viewer| viewer.video),
        };
        let deeds: Vec<_> = deeds.into_iter().filter(|deed| interval.contains(deed.at)).collect();
        let background = Background { question, interval, deeds: &deeds, gaps: &gaps, earlier: &earlier };
        let (class, message) = match self.view(recipe.clone(), &background).await {
            Ok(outcome) => return Ok(outcome),
            Err(trouble) => trouble,
        };
        let is_split = self.is_divisible && class.calls_for_less();
        let stopgap = if is_split || self.lease.has_stopgap { None } else { self.last_resort(recipe).await };
        Ok(Outcome { failure: Some(Failure { class, message, is_split }), ..stopgap.unwrap_or_default() })
    }

    async fn view(&self, recipe: Recipe, background: &Background<'_>) -> Result<Outcome, Trouble> {
        let no_model = || (FailureClass::Unsupported, "no model is set up; set `url` in [model]".into());
        let models = self.analyst.models.as_ref().ok_or_else(no_model)?;
        let material = self.read(move |excerpt, cancel| recipe.prepare(excerpt, cancel)).await;
        let material = material.map_err(|error| match error {
            RecordingError::Store(_) | RecordingError::WorkerLost(_) => {
                (FailureClass::Outage, error.to_string())
            }
            _ => (FailureClass::Media, error.to_string()),
        })?;
        if self.question.modality == Modality::Audio && material.sound.is_none() {
            return Ok(Outcome { summary: Some("It is silent.".into()), ..Outcome::default() });
        }
        let (renditions, lacks): (_, Vec<_>) = prompt::renditions(background, &material).into_iter().unzip();
        let terms = Terms {
            reply: reply::schema(),
            is_divisible: self.is_divisible,
            attempts: Arc::clone(self.requests),
        };
        let viewed = models.view(&Viewing { instructions: prompt::INSTRUCTIONS, renditions, terms }).await;
        let viewed = viewed.map_err(|error| (error.class(), error.to_string()))?;
        let (summary, findings) = reply::read(&viewed.text, self.lease.interval, &material.frames)
            .ok_or_else(|| (FailureClass::Unknown, "the model's reply was empty".into()))?;
        let (model, degraded) = (Some(viewed.model), lacks[viewed.rendition]);
        Ok(Outcome { summary: Some(summary), findings, model, degraded, failure: None })
    }

    async fn last_resort(&self, recipe: Recipe) -> Option<Outcome> {
        let (findings, degraded) = match self.question.modality {
            Modality::Video => (self.read_text(recipe).await?, Degraded::Ocr),
            Modality::Audio => (self.transcribe().await?, Degraded::Transcript),
        };
        let texts: Vec<_> =
            findings.iter().map(|it| format!("at {}, \"{}\"", it.interval.start, it.summary)).collect();
        let source = if degraded == Degraded::Ocr { "OCR read" } else { "Speech to text heard" };
        let texts = if texts.is_empty() { "nothing".into() } else { texts.join("; ") };
        let summary = reply::storable(&format!("{source} {texts}."));
        Some(Outcome { summary, findings, degraded: Some(degraded), ..Outcome::default() })
    }

    /// Reads what is new in the chosen frames, or the first frame if nothing is.
    async fn read_text(&self, recipe: Recipe) -> Option<Vec<Finding>> {
        let unread = self.read(move |excerpt, cancel| {
            let mut picks = Recipe { context_tokens: None, ..recipe }.affordable(excerpt);
            if picks.iter().any(|(pick, _)| pick.novelty.is_some()) {
                picks.retain(|(pick, _)| pick.novelty.is_some());
                picks.truncate(MOST_READINGS);
            } else {
                picks.truncate(1);
            }
            let prepare = |(pick, area): (Pick, Option<_>)| {
                let picture = excerpt.picture(pick.tick, cancel)?;
                let grey = area
                    .and_then(|area| picture.crop(area))
                    .map_or_else(|| picture.grey(), |crop| crop.grey());
                let during = pick.novelty.map_or(excerpt.interval, |novelty| novelty.during);
                Ok((during, grey, material::reduce(&picture, false)))
            };
            picks.into_iter().map(prepare).collect::<Result<Vec<_>, _>>()
        });
        let mut findings = Vec::new();
        for (interval, grey, evidence) in unread.await.ok()? {
            let (page, _) =
                Reader::new(self.analyst.ocr.clone()).read(grey, Urgency::Background).await.ok()?;
            let text = page.text().replace('\n', " ");
            let finding = |summary| Finding { interval, summary, confidence: None, evidence: Some(evidence) };
            findings.extend(reply::storable(&text).map(finding));
        }
        findings.sort_by_key(|finding| finding.interval);
        findings.dedup_by(|again, first| again.summary == first.summary);
        Some(findings)
    }

    async fn transcribe(&self) -> Option<Vec<Finding>> {
        let (stt, chunk) = (self.analyst.stt.as_ref()?, self.lease.interval);
        let sound = self.read(|excerpt, _| excerpt.sound()).await.ok()?;
        let (mut findings, mut start) = (Vec::new(), chunk.start);
        for utterance in sound.chunks(Rate::SPEECH.samples_in(LONGEST_UTTERANCE.duration())) {
            let interval = Interval { start, end: chunk.end.min(start + LONGEST_UTTERANCE) };
            let words = reply::storable(&stt.transcribe(utterance.to_vec()).await.ok()?);
            findings.extend(words.map(|summary| Finding {
                interval,
                summary,
                confidence: None,
                evidence: None,
            }));
            start = interval.end;
        }
        Some(findings)
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Excerpt, &CancellationToken) -> Result<T, RecordingError> + Send + 'static,
    ) -> Result<T, RecordingError> {
        self.analyst.recordings.read(&self.question.recording, self.lease.interval, work).await
    }
}
