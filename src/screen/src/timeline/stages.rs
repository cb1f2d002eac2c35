//! Delivers a search as an [`EvidenceSequence`]: matches, surroundings and frame, or all at once.

use std::collections::VecDeque;
use std::ops::Range;

use base::clock::{Timestamp, format_unix_millis};
use base::evidence::{
    AUTHORIZED_FIELD, DeliveryMode, EvidenceSequence, LazyOcr, ModelImage, ModelImageKind, SequenceError,
    ToolOutput,
};
use base::store::StoreError;
use base::time_phrase;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use models::search::{fuse_rankings, nearest_or_empty};
use protocol::{Citation, CitationKind, Seconds};
use serde_json::{Value, json};
use uuid::Uuid;

use super::rows::Occurrence;
use super::search::{self, MAX_MATCHES, TextMatch};
use super::{Timeline, query, semantic};
use crate::companion_link::Window;

const MATCHES_NOTE: &str = "These lines were read by OCR, and may have slips. The text around them follows. If they already \
    answer the question, say so in one sentence; otherwise reply SKIP.";
const FOLLOW_UP_NOTE: &str = "Add what is new or correct what you said; otherwise reply SKIP.";
const FINAL_NOTE: &str = "These lines were on the screen earlier. They were read by OCR, and may have slips.";
const NO_MATCH_NOTE: &str = "Nothing like that was stored.";

#[derive(Clone, Copy, PartialEq, Eq)]
enum TimelineStage {
    Matches,
    Surroundings,
    Frame,
    Final,
}

/// Every stage is prepared in advance, so closing the sequence has no work to stop.
struct TimelineStages(VecDeque<ToolOutput>);

impl Timeline {
    /// Returns the matches, best first, or an outline of the span if `words` has no keywords.
    async fn search(&self, words: &str, span: Range<i64>) -> Result<Vec<TextMatch>, StoreError> {
        // With a full disk, what is stored can still be searched.
        let _ = self.write().await;
        if query::keywords(words).is_empty() {
            let outline =
                self.store.transact(move |db| search::by_time(db, &span, Timestamp::now().to_unix_millis()));
            return outline.await;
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
        span: Option<Range<i64>>,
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
            let mut output = ToolOutput::from_json(stage_json(stage, &found));
            output.json["more_follows"] = (at + 1 < stages.len()).into();
            output.json["timeline"] = self.status().state.into();
            if let Some(span) = &searched {
                output.json["searched"] =
                    json!({"from": format_unix_millis(span.start), "until": format_unix_millis(span.end)});
            }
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
        let Occurrence { screen, text, began, lasted, place, .. } = occurrence;
        let picture = match frame {
            Some(id) => self.frame(*id).await?.map(|image| (image, frame_url(*id))),
            None => self.replay.image_at(screen, began + lasted.unwrap_or(i64::MAX).min(600) / 2).await.ok(),
        };
        Ok(picture.map(|(image, image_url)| {
            let age = since(*began);
            let label = format!("Screen '{screen}' with the first match, {}", time_phrase::format_ago(age.0));
            let citation = Citation {
                snapshot_id: Uuid::new_v4(),
                screen: screen.clone(),
                kind: CitationKind::Frame,
                ago: age,
                age,
                duration: duration(occurrence),
                region: *place,
                text: text.clone(),
                doubtful: Vec::new(),
                image_url,
            };
            (ModelImage { label, kind: ModelImageKind::Frame, image, ocr: LazyOcr::ready(None) }, citation)
        }))
    }
}

fn stage_json(stage: TimelineStage, found: &[TextMatch]) -> Value {
    let (name, note) = match stage {
        TimelineStage::Matches => ("matches", MATCHES_NOTE),
        TimelineStage::Surroundings => ("surroundings", FOLLOW_UP_NOTE),
        TimelineStage::Frame => ("frame", FOLLOW_UP_NOTE),
        TimelineStage::Final => ("final", if found.is_empty() { NO_MATCH_NOTE } else { FINAL_NOTE }),
    };
    let describe = |TextMatch { occurrence, times, surroundings, frame, window }: &TextMatch| {
        let Occurrence { screen, text, began, lasted, place, .. } = occurrence;
        let until = lasted.map_or(Timestamp::now().to_unix_millis(), |lasted| began + lasted);
        let mut fields = json!({
            "text": text, "screen": screen, "from": format_unix_millis(*began), "until": format_unix_millis(until),
            "when": time_phrase::format_ago(since(*began).0), "duration": duration(occurrence), "still_showing": lasted.is_none(),
            "times": times, "region": place,
        });
        if matches!(stage, TimelineStage::Surroundings | TimelineStage::Final) && !surroundings.is_empty() {
            fields["surroundings"] = surroundings.as_str().into();
        }
        if let Some(Window { app, title }) = window {
            fields["app"] = json!(app);
            fields["title"] = json!(title);
        }
        if let Some(id) = frame {
            fields["image_url"] = frame_url(*id).into();
        }
        fields
    };
    let shown = found.iter().take(if stage == TimelineStage::Frame { 1 } else { usize::MAX });
    json!({"stage": name, "note": note, AUTHORIZED_FIELD: false, "matches": shown.map(describe).collect::<Value>()})
}

fn frame_url(id: i64) -> String {
    format!("/api/eyes/frames/{id}")
}

fn since(time: i64) -> Seconds {
    Seconds::from_milliseconds(Timestamp::now().to_unix_millis() - time)
}

fn duration(occurrence: &Occurrence) -> Seconds {
    occurrence.lasted.map_or(since(occurrence.began), Seconds::from_milliseconds)
}

impl EvidenceSequence for TimelineStages {
    fn has_next(&self) -> bool {
        !self.0.is_empty()
    }

    fn advance(&mut self) -> BoxFuture<'_, Result<ToolOutput, SequenceError>> {
        let stage = self.0.pop_front().ok_or_else(|| SequenceError("there is no further stage".into()));
        std::future::ready(stage).boxed()
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, ()> {
        std::future::ready(()).boxed()
    }
}
