//! Makes one attempt at one chunk: asks the model, and falls back to OCR or speech to text if that fails.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use base::store::StoreError;
use devices::audio::SampleRate;
use models::{Capabilities, VideoOptions, VideoPrompt};
use protocol::{FailureClass, Millis};
use tokio_util::sync::CancellationToken;

use super::chunk_media::{self, MediaSpec};
use super::prompt::{self, ChunkContext};
use super::question::{Modality, Question};
use super::results::{ChunkError, ChunkOutcome, Degradation, Finding, Lease};
use super::sampling::FramePick;
use super::{Analyzer, reply};
use crate::recording::{Interval, RecordingError, RecordingReader};

/// The limit is low because an outage may leave hundreds of chunks to OCR.
const MAX_OCR_FRAMES: usize = 8;
/// The longest audio that a speech host takes in one request.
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

impl ChunkAttempt<'_> {
    pub async fn run(&self) -> Result<ChunkOutcome, StoreError> {
        let Self { analyzer, question, capabilities, .. } = *self;
        let interval = self.lease.interval;
        // An action just outside the chunk has frames around it that are inside.
        let window = Millis::from(analyzer.config.action_window);
        let near = Interval { start: interval.start - window, end: interval.end + window };
        let (mut gaps, actions) = analyzer.recordings.gaps_and_actions(&question.recording, near).await?;
        gaps.retain(|gap| gap.interval.overlaps(interval));
        let earlier = analyzer.results.observations(&question.recording, None, interval).await?;
        let spec = MediaSpec {
            config: analyzer.config,
            modality: question.modality,
            actions: actions.clone(),
            split_depth: self.split_depth,
            context_tokens: capabilities.and_then(|host| host.context_tokens),
            wants_video: analyzer.config.native_video && capabilities.is_some_and(|host| host.video),
        };
        let actions: Vec<_> = actions.into_iter().filter(|action| interval.contains(action.at)).collect();
        let context = ChunkContext { question, interval, actions: &actions, gaps: &gaps, earlier: &earlier };
        let failure = match self.ask_model(spec.clone(), &context).await {
            Ok(outcome) => return Ok(outcome),
            Err(failure) => failure,
        };
        let is_split = self.can_split && failure.class.should_split();
        let fallback = if is_split || self.lease.has_fallback { None } else { self.fallback(spec).await };
        Ok(ChunkOutcome { failure: Some(ChunkError { is_split, ..failure }), ..fallback.unwrap_or_default() })
    }

    async fn ask_model(
        &self,
        spec: MediaSpec,
        context: &ChunkContext<'_>,
    ) -> Result<ChunkOutcome, ChunkError> {
        let models = &self.analyzer.models;
        if !models.is_configured() {
            return Err(ChunkError::new(
                FailureClass::Unsupported,
                "no model is set up; give its address in the setting `model.url`",
            ));
        }
        let media = self.read(move |reader, cancel| spec.prepare(reader, cancel)).await;
        let media = media.map_err(|error| match error {
            RecordingError::Store(_) | RecordingError::WorkerLost(_) => {
                ChunkError::new(FailureClass::Outage, error)
            }
            _ => ChunkError::new(FailureClass::Media, error),
        })?;
        if self.question.modality == Modality::Audio && media.audio.is_none() {
            return Ok(ChunkOutcome { summary: Some("It is silent.".into()), ..ChunkOutcome::default() });
        }
        let (variants, degradations): (_, Vec<_>) = prompt::variants(context, &media).into_iter().unzip();
        let options = VideoOptions {
            reply_schema: reply::schema(),
            can_split: self.can_split,
            attempts: Arc::clone(self.requests),
        };
        let video_prompt = VideoPrompt { instructions: prompt::INSTRUCTIONS, variants, options };
        let response = models.ask_about_video(&video_prompt).await;
        let response = response.map_err(|error| ChunkError::new(error.class(), error))?;
        let (summary, findings) = reply::parse(&response.text, self.lease.interval, &media.frames)
            .ok_or_else(|| ChunkError::new(FailureClass::Unknown, "the model's reply was empty"))?;
        let degraded = degradations[response.variant];
        Ok(ChunkOutcome {
            summary: Some(summary),
            findings,
            model: Some(response.model),
            degraded,
            failure: None,
        })
    }

    async fn fallback(&self, spec: MediaSpec) -> Option<ChunkOutcome> {
        let (findings, degraded) = match self.question.modality {
            Modality::Video => (self.run_ocr(spec).await?, Degradation::Ocr),
            Modality::Audio => (self.transcribe().await?, Degradation::Transcript),
        };
        let texts: Vec<_> =
            findings.iter().map(|it| format!("at {}, \"{}\"", it.interval.start, it.summary)).collect();
        let source = if degraded == Degradation::Ocr { "OCR read" } else { "Speech to text heard" };
        let texts = if texts.is_empty() { "nothing".into() } else { texts.join("; ") };
        let summary = reply::sanitize(&format!("{source} {texts}."));
        Some(ChunkOutcome { summary, findings, degraded: Some(degraded), ..ChunkOutcome::default() })
    }

    /// Reads the new content of the chosen frames, or the first frame if nothing is new.
    async fn run_ocr(&self, spec: MediaSpec) -> Option<Vec<Finding>> {
        let pending_ocr = self.read(move |reader, cancel| {
            let mut picks = MediaSpec { context_tokens: None, ..spec }.picks_within_budget(reader);
            if picks.iter().any(|(pick, _)| pick.new_content.is_some()) {
                picks.retain(|(pick, _)| pick.new_content.is_some());
                picks.truncate(MAX_OCR_FRAMES);
            } else {
                picks.truncate(1);
            }
            let prepare = |(pick, area): (FramePick, Option<_>)| {
                let picture = reader.decode(pick.tick, cancel)?;
                let crop = area.and_then(|area| picture.crop(area));
                let grey = crop.as_ref().unwrap_or(&picture).to_grey();
                let during = pick.new_content.map_or(reader.interval, |new_content| new_content.during);
                Ok((during, grey, chunk_media::downscale(&picture, false)))
            };
            picks.into_iter().map(prepare).collect::<Result<Vec<_>, _>>()
        });
        let mut findings = Vec::new();
        for (interval, grey, evidence) in pending_ocr.await.ok()? {
            let page = self.analyzer.ocr.read(grey).await.ok()?;
            let text = page.text().replace('\n', " ");
            let finding = |summary| Finding { interval, summary, confidence: None, evidence: Some(evidence) };
            findings.extend(reply::sanitize(&text).map(finding));
        }
        findings.sort_by_key(|finding| finding.interval);
        findings.dedup_by(|next, first| next.summary == first.summary);
        Some(findings)
    }

    async fn transcribe(&self) -> Option<Vec<Finding>> {
        let stt = self.analyzer.stt.as_ref()?;
        let chunk = self.lease.interval;
        let audio = self.read(|reader, _| reader.audio()).await.ok()?;
        let mut findings = Vec::new();
        let mut start = chunk.start;
        for utterance in audio.chunks(SampleRate::INPUT.samples_in(MAX_UTTERANCE.duration())) {
            let interval = Interval { start, end: chunk.end.min(start + MAX_UTTERANCE) };
            let text = reply::sanitize(&stt.transcribe(utterance.to_vec()).await.ok()?);
            let finding = |summary| Finding { interval, summary, confidence: None, evidence: None };
            findings.extend(text.map(finding));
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
