//! Delivers a search as an [`EvidenceSequence`]: matches, surroundings and frame, or all at once.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use base::evidence::{
    DeliveryMode, EvidenceSequence, LazyOcr, ModelImage, ModelImageKind, Provenance, SequenceError,
    ToolOutput,
};
use base::store::StoreError;
use base::time_phrase;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use models::search::{fuse_rankings, nearest_or_empty};
use protocol::{
    Citation, FrontWindow, SearchedSpan, Seconds, TimelineMatch, TimelineResult, TimelineStage, WallTime,
};

use super::rows::Occurrence;
use super::search::{self, MAX_MATCHES, TextMatch};
use super::{Timeline, query, semantic};
use crate::companion_link::Window;
use crate::replay::frame_citation;

const MATCHES_NOTE: &str = "These lines were read by OCR, and may have slips. The text around them follows. If they already \
    answer the question, say so in one sentence; otherwise reply SKIP.";
const FOLLOW_UP_NOTE: &str = "Add what is new or correct what you said; otherwise reply SKIP.";
const FINAL_NOTE: &str = "These lines were on the screen earlier. They were read by OCR, and may have slips.";
const NO_MATCH_NOTE: &str = "Nothing like that was stored.";

/// Every stage is prepared in advance, so closing the sequence has no work to stop.
struct TimelineStages(VecDeque<ToolOutput>);

impl Timeline {
    /// Returns the matches, best first, or an outline of the span if `words` has no keywords.
    async fn search(&self, words: &str, span: Range<WallTime>) -> Result<Vec<TextMatch>, StoreError> {
        // With a full disk, what is stored can still be searched.
        let _ = self.write().await;
        if query::keywords(words).is_empty() {
            return self.store.transact(move |db| search::by_time(db, &span, WallTime::now())).await;
        }
        let semantic_ids = match &self.embedder {
            Some(embedder) => {
                nearest_or_empty(semantic::nearest(&self.store, embedder, words, span.clone())).await
            }
            None => Vec::new(),
        };
        let words = words.to_owned();
        self.store
            .transact(move |db| {
                let ranked = fuse_rankings([search::by_words(db, &words, &span)?, semantic_ids]);
                let best = ranked.into_iter().take(MAX_MATCHES);
                best.filter_map(|id| search::describe(db, id, &span).transpose()).collect()
            })
            .await
    }

    /// Runs a search. Without a `span`, one is looked for among the words, as in "that error an hour ago".
    pub async fn stages(
        &self,
        words: &str,
        span: Option<Range<WallTime>>,
        delivery: DeliveryMode,
    ) -> Result<Box<dyn EvidenceSequence>, StoreError> {
        let implied =
            span.is_none().then(|| time_phrase::extract(words, &jiff::ZonedDateTime::now())).flatten();
        let mut found = Vec::new();
        if let Some((rest, span)) = &implied {
            found = self.search(rest, span.clone()).await?;
        }
        // What reads like a time may be the very text, as in "Monday meeting".
        let searched = implied.map(|(_, span)| span).filter(|_| !found.is_empty()).or(span);
        if found.is_empty() {
            found = self.search(words, searched.clone().unwrap_or(time_phrase::ALL_TIME)).await?;
        }
        let frame = match found.first() {
            Some(best) => self.match_image(best).await?,
            None => None,
        };
        let stages = match delivery {
            DeliveryMode::Progressive if found.iter().any(|it| !it.surroundings.is_empty()) => {
                [TimelineStage::Matches, TimelineStage::Surroundings]
                    .into_iter()
                    .chain(frame.is_some().then_some(TimelineStage::Frame))
                    .collect()
            }
            _ => vec![TimelineStage::Final],
        };
        let output = |(at, &stage): (usize, &TimelineStage)| {
            let shown = found.iter().take(if stage == TimelineStage::Frame { 1 } else { usize::MAX });
            let result = TimelineResult {
                stage,
                more_follows: at + 1 < stages.len(),
                note: note(stage, &found).into(),
                timeline: self.status().state,
                searched: searched.as_ref().map(|it| SearchedSpan { from: it.start, until: it.end }),
                matches: shown.map(|it| describe(it, stage)).collect(),
            };
            let provenance = Provenance::from_screen(result.matches.iter().map(|it| it.from..=it.until));
            let mut output = ToolOutput::new(result, provenance);
            if matches!(stage, TimelineStage::Frame | TimelineStage::Final) {
                (output.images, output.citations) = frame.clone().into_iter().unzip();
            }
            output
        };
        Ok(Box::new(TimelineStages(stages.iter().enumerate().map(output).collect())))
    }

    /// Returns an image of the match, from a stored frame or else from one that is still in the ring.
    async fn match_image(
        &self,
        TextMatch { occurrence, frame, .. }: &TextMatch,
    ) -> Result<Option<(ModelImage, Citation)>, StoreError> {
        let Occurrence { screen, text, began, place, .. } = occurrence;
        let shown_at = occurrence.middle_of_first(Duration::from_millis(600));
        let picture = match frame {
            Some(id) => self.frame(*id).await?.map(|image| (image, frame_url(*id))),
            None => self.replay.image_at(screen, shown_at).await.ok(),
        };
        Ok(picture.map(|(image, image_url)| {
            let age = Seconds(began.ago());
            let label = format!("Screen '{screen}' with the first match, {}", time_phrase::format_ago(age.0));
            let citation = Citation {
                ago: age,
                age,
                duration: duration(occurrence),
                text: text.clone(),
                ..frame_citation(screen, *place, image_url)
            };
            (ModelImage { label, kind: ModelImageKind::Frame, image, ocr: LazyOcr::ready(None) }, citation)
        }))
    }
}

fn note(stage: TimelineStage, found: &[TextMatch]) -> &'static str {
    match stage {
        TimelineStage::Matches => MATCHES_NOTE,
        TimelineStage::Surroundings | TimelineStage::Frame => FOLLOW_UP_NOTE,
        TimelineStage::Final if found.is_empty() => NO_MATCH_NOTE,
        TimelineStage::Final => FINAL_NOTE,
    }
}

fn describe(found: &TextMatch, stage: TimelineStage) -> TimelineMatch {
    let Occurrence { screen, text, began, lasted, place, .. } = &found.occurrence;
    let shows_surroundings = matches!(stage, TimelineStage::Surroundings | TimelineStage::Final);
    TimelineMatch {
        text: text.clone(),
        screen: screen.clone(),
        from: *began,
        until: lasted.map_or_else(WallTime::now, |lasted| *began + lasted.0),
        when: time_phrase::format_ago(began.ago()),
        duration: duration(&found.occurrence),
        still_showing: lasted.is_none(),
        times: found.times,
        region: *place,
        surroundings: Some(found.surroundings.clone()).filter(|it| shows_surroundings && !it.is_empty()),
        window: found.window.clone().map(|Window { app, title }| FrontWindow { app, title }),
        image_url: found.frame.map(frame_url),
    }
}

fn frame_url(id: i64) -> String {
    format!("/api/eyes/frames/{id}")
}

fn duration(occurrence: &Occurrence) -> Seconds {
    occurrence.lasted.unwrap_or(Seconds(occurrence.began.ago()))
}

impl EvidenceSequence for TimelineStages {
    fn has_next(&self) -> bool {
        !self.0.is_empty()
    }

    fn advance(&mut self) -> BoxFuture<'_, Result<ToolOutput, SequenceError>> {
        let stage = self.0.pop_front().ok_or(SequenceError::Exhausted);
        std::future::ready(stage).boxed()
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, ()> {
        std::future::ready(()).boxed()
    }
}
