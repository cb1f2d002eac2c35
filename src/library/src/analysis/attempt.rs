//! One try at one chunk: the model's, and the last resort if that fails.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use base::store::StoreError;
use devices::audio::SampleRate;
use models::{Capabilities, FailureClass, VideoOptions, VideoPrompt};
use ocr::{IncrementalReader, OcrPriority};
use tokio_util::sync::CancellationToken;

use super::chunk_media::{self, MediaSpec};
use super::prompt::{self, ChunkContext};
use super::question::{Modality, Question};
use super::results::{ChunkFailure, ChunkOutcome, Degraded, Finding, Lease};
use super::sampling::FramePick;
use super::{Analyzer, reply};
use crate::recording::{Interval, Millis, RecordingError, RecordingReader};

/// An outage may leave hundreds of chunks to OCR.
const MAX_OCR_FRAMES: usize = 8;
/// What a speech host takes at once.
const MAX_UTTERANCE: Millis = Millis(30_000);

pub struct ChunkAttempt<'a> {
    pub analyzer: &'a Analyzer,
    pub question: &'a Question,
    pub lease: &'a Lease,
    pub capabilities: Option<&'a Capabilities>,
    pub split_depth: u32,
    pub can_split: bool,
    /// Counts the requests that reach a host.
    pub requests: &'a Arc<AtomicU32>,
}

type AttemptError = (FailureClass, String);

impl ChunkAttempt<'_> {
    pub async fn run(&self) -> Result<ChunkOutcome, StoreError> {
        let Self { analyzer, question, capabilities: viewer, .. } = *self;
        let interval = self.lease.interval;
        // An action just outside the chunk has frames around it that are inside.
        let reach = Millis::from(analyzer.config.action_window);
        let near = Interval { start: interval.start - reach, end: interval.end + reach };
        let (mut gaps, actions) = analyzer.recordings.gaps_and_actions(&question.recording, near).await?;
        gaps.retain(|gap| gap.interval.overlaps(interval));
        let earlier = analyzer.results.observations(&question.recording, None, interval).await?;
        let recipe = MediaSpec {
            config: analyzer.config,
            modality: question.modality,
            actions: actions.clone(),
            split_depth: self.split_depth,
            context_tokens: viewer.and_then(|viewer| viewer.context_tokens),
            wants_video: analyzer.config.native_video && viewer.is_some_and(|viewer| viewer.video),
        };
        let actions: Vec<_> = actions.into_iter().filter(|action| interval.contains(action.at)).collect();
        let background =
            ChunkContext { question, interval, actions: &actions, gaps: &gaps, earlier: &earlier };
        let (class, message) = match self.ask_model(recipe.clone(), &background).await {
            Ok(outcome) => return Ok(outcome),
            Err(trouble) => trouble,
        };
        let is_split = self.can_split && class.should_split();
        let stopgap = if is_split || self.lease.has_fallback { None } else { self.fallback(recipe).await };
        Ok(ChunkOutcome {
            failure: Some(ChunkFailure { class, message, is_split }),
            ..stopgap.unwrap_or_default()
        })
    }

    async fn ask_model(
        &self,
        recipe: MediaSpec,
        background: &ChunkContext<'_>,
    ) -> Result<ChunkOutcome, AttemptError> {
        let no_model = || (FailureClass::Unsupported, "no model is set up; set `url` in [model]".into());
        let models = self.analyzer.models.as_ref().ok_or_else(no_model)?;
        let material = self.read(move |reader, cancel| recipe.prepare(reader, cancel)).await;
        let material = material.map_err(|error| match error {
            RecordingError::Store(_) | RecordingError::WorkerLost(_) => {
                (FailureClass::Outage, error.to_string())
            }
            _ => (FailureClass::Media, error.to_string()),
        })?;
        if self.question.modality == Modality::Audio && material.audio.is_none() {
            return Ok(ChunkOutcome { summary: Some("It is silent.".into()), ..ChunkOutcome::default() });
        }
        let (variants, lacks): (_, Vec<_>) = prompt::variants(background, &material).into_iter().unzip();
        let terms = VideoOptions {
            reply_schema: reply::schema(),
            can_split: self.can_split,
            attempts: Arc::clone(self.requests),
        };
        let viewed = models
            .ask_about_video(&VideoPrompt { instructions: prompt::INSTRUCTIONS, variants, options: terms })
            .await;
        let viewed = viewed.map_err(|error| (error.class(), error.to_string()))?;
        let (summary, findings) = reply::parse(&viewed.text, self.lease.interval, &material.frames)
            .ok_or_else(|| (FailureClass::Unknown, "the model's reply was empty".into()))?;
        let (model, degraded) = (Some(viewed.model), lacks[viewed.variant]);
        Ok(ChunkOutcome { summary: Some(summary), findings, model, degraded, failure: None })
    }

    async fn fallback(&self, recipe: MediaSpec) -> Option<ChunkOutcome> {
        let (findings, degraded) = match self.question.modality {
            Modality::Video => (self.run_ocr(recipe).await?, Degraded::Ocr),
            Modality::Audio => (self.transcribe().await?, Degraded::Transcript),
        };
        let texts: Vec<_> =
            findings.iter().map(|it| format!("at {}, \"{}\"", it.interval.start, it.summary)).collect();
        let source = if degraded == Degraded::Ocr { "OCR read" } else { "Speech to text heard" };
        let texts = if texts.is_empty() { "nothing".into() } else { texts.join("; ") };
        let summary = reply::sanitize(&format!("{source} {texts}."));
        Some(ChunkOutcome { summary, findings, degraded: Some(degraded), ..ChunkOutcome::default() })
    }

    /// Reads what is new in the chosen frames, or the first frame if nothing is.
    async fn run_ocr(&self, recipe: MediaSpec) -> Option<Vec<Finding>> {
        let unread = self.read(move |reader, cancel| {
            let mut picks = MediaSpec { context_tokens: None, ..recipe }.picks_within_budget(reader);
            if picks.iter().any(|(pick, _)| pick.new_content.is_some()) {
                picks.retain(|(pick, _)| pick.new_content.is_some());
                picks.truncate(MAX_OCR_FRAMES);
            } else {
                picks.truncate(1);
            }
            let prepare = |(pick, area): (FramePick, Option<_>)| {
                let picture = reader.decode(pick.tick, cancel)?;
                let grey = area
                    .and_then(|area| picture.crop(area))
                    .map_or_else(|| picture.to_grey(), |crop| crop.to_grey());
                let during = pick.new_content.map_or(reader.interval, |new_content| new_content.during);
                Ok((during, grey, chunk_media::downscale(&picture, false)))
            };
            picks.into_iter().map(prepare).collect::<Result<Vec<_>, _>>()
        });
        let mut findings = Vec::new();
        for (interval, grey, evidence) in unread.await.ok()? {
            let (page, _) = IncrementalReader::new(self.analyzer.ocr.clone())
                .read(grey, OcrPriority::Background)
                .await
                .ok()?;
            let text = page.text().replace('\n', " ");
            let finding = |summary| Finding { interval, summary, confidence: None, evidence: Some(evidence) };
            findings.extend(reply::sanitize(&text).map(finding));
        }
        findings.sort_by_key(|finding| finding.interval);
        findings.dedup_by(|again, first| again.summary == first.summary);
        Some(findings)
    }

    async fn transcribe(&self) -> Option<Vec<Finding>> {
        let (stt, chunk) = (self.analyzer.stt.as_ref()?, self.lease.interval);
        let audio = self.read(|reader, _| reader.audio()).await.ok()?;
        let (mut findings, mut start) = (Vec::new(), chunk.start);
        for utterance in audio.chunks(SampleRate::SPEECH.samples_in(MAX_UTTERANCE.duration())) {
            let interval = Interval { start, end: chunk.end.min(start + MAX_UTTERANCE) };
            let words = reply::sanitize(&stt.transcribe(utterance.to_vec()).await.ok()?);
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
        work: impl FnOnce(&RecordingReader, &CancellationToken) -> Result<T, RecordingError> + Send + 'static,
    ) -> Result<T, RecordingError> {
        self.analyzer.recordings.read(&self.question.recording, self.lease.interval, work).await
    }
}
