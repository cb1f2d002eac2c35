//! A search as an [`EvidenceSequence`]: the matches, their surroundings, the frame; or all at once.

use std::collections::VecDeque;
use std::ops::Range;

use base::clock::{Timestamp, wall_time};
use base::evidence::{
    AUTHORIZED, Delivery, Evidence, EvidenceSequence, Exhibit, ExhibitKind, SequenceEnded, Wording,
};
use base::store::StoreError;
use base::time_phrase;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use models::search;
use protocol::{Entry, EntryKind, Seconds};
use serde_json::{Value, json};
use uuid::Uuid;

use super::find::{self, MOST_MATCHES, Match};
use super::rows::Sighting;
use super::{Timeline, meaning, query};
use crate::companion_link::Window;

const MATCHES: &str = "These lines were read by OCR, and may have slips. The text around them follows. If they already \
    answer the question, say so in one sentence; otherwise reply SKIP.";
const ADDITION: &str = "Add what is new or correct what you said; otherwise reply SKIP.";
const WHOLE: &str = "These lines were on the screen earlier. They were read by OCR, and may have slips.";
const NOTHING: &str = "Nothing like that was stored.";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Matches,
    Surroundings,
    Frame,
    Final,
}

/// It holds all that it will tell, so it has no work to stop.
struct Stages(VecDeque<Evidence>);

impl Timeline {
    /// Best first. Without words to look for, it gives an outline of the span.
    async fn search(&self, words: &str, span: Range<i64>) -> Result<Vec<Match>, StoreError> {
        // With a full disk, what is stored can still be searched.
        let _ = self.write().await;
        if query::telling_terms(words).is_empty() {
            return self.store.transact(move |db| find::by_time(db, &span, Timestamp::now().wall())).await;
        }
        let by_meaning = match &self.embedder {
            Some(embedder) => {
                search::or_none(meaning::nearest(&self.store, embedder, words, span.clone())).await
            }
            None => Vec::new(),
        };
        let words = words.to_owned();
        self.store
            .transact(move |db| {
                let best = search::fuse([find::by_words(db, &words, &span)?, by_meaning])
                    .into_iter()
                    .take(MOST_MATCHES);
                best.filter_map(|id| find::describe(db, id, &span).transpose()).collect()
            })
            .await
    }

    /// Without a `span`, one is looked for among the words, as in "that error an hour ago".
    pub async fn stages(
        &self,
        words: &str,
        span: Option<Range<i64>>,
        delivery: Delivery,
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
            Some(best) => self.picture_of(best).await?,
            None => None,
        };
        let stages = match delivery {
            Delivery::Progressive if found.iter().any(|it| !it.surroundings.is_empty()) => {
                [Stage::Matches, Stage::Surroundings]
                    .into_iter()
                    .chain(frame.is_some().then_some(Stage::Frame))
                    .collect()
            }
            _ => vec![Stage::Final],
        };
        let evidence = |(at, &stage): (usize, &Stage)| {
            let mut evidence = Evidence::of_facts(facts(stage, &found));
            evidence.facts["more_follows"] = (at + 1 < stages.len()).into();
            evidence.facts["timeline"] = self.status().state.into();
            if let Some(span) = &searched {
                evidence.facts["searched"] =
                    json!({"from": wall_time(span.start), "until": wall_time(span.end)});
            }
            if matches!(stage, Stage::Frame | Stage::Final) {
                (evidence.exhibits, evidence.entries) = frame.clone().into_iter().unzip();
            }
            evidence
        };
        Ok(Box::new(Stages(stages.iter().enumerate().map(evidence).collect())))
    }

    /// A stored frame, or else one that is still in the ring.
    async fn picture_of(
        &self,
        Match { sighting, frame, .. }: &Match,
    ) -> Result<Option<(Exhibit, Entry)>, StoreError> {
        let Sighting { screen, text, began, lasted, place, .. } = sighting;
        let picture = match frame {
            Some(id) => self.frame(*id).await?.map(|image| (image, frame_url(*id))),
            None => {
                self.replay.exhibit_at(screen, began + lasted.unwrap_or(i64::MAX).min(600) / 2).await.ok()
            }
        };
        Ok(picture.map(|(image, image_url)| {
            let age = since(*began);
            let label = format!("Screen '{screen}' with the first match, {}", time_phrase::ago(age.0));
            let entry = Entry {
                snapshot_id: Uuid::new_v4(),
                screen: screen.clone(),
                kind: EntryKind::Frame,
                ago: age,
                age,
                duration: duration(sighting),
                region: *place,
                text: text.clone(),
                doubtful: Vec::new(),
                image_url,
            };
            (Exhibit { label, kind: ExhibitKind::Frame, image, wording: Wording::known(None) }, entry)
        }))
    }
}

fn facts(stage: Stage, found: &[Match]) -> Value {
    let (name, note) = match stage {
        Stage::Matches => ("matches", MATCHES),
        Stage::Surroundings => ("surroundings", ADDITION),
        Stage::Frame => ("frame", ADDITION),
        Stage::Final => ("final", if found.is_empty() { NOTHING } else { WHOLE }),
    };
    let describe = |Match { sighting, times, surroundings, frame, window }: &Match| {
        let Sighting { screen, text, began, lasted, place, .. } = sighting;
        let until = lasted.map_or(Timestamp::now().wall(), |lasted| began + lasted);
        let mut facts = json!({
            "text": text, "screen": screen, "from": wall_time(*began), "until": wall_time(until),
            "when": time_phrase::ago(since(*began).0), "duration": duration(sighting), "still_showing": lasted.is_none(),
            "times": times, "region": place,
        });
        if matches!(stage, Stage::Surroundings | Stage::Final) && !surroundings.is_empty() {
            facts["surroundings"] = surroundings.as_str().into();
        }
        if let Some(Window { app, title }) = window {
            (facts["app"], facts["title"]) = (json!(app), json!(title));
        }
        if let Some(id) = frame {
            facts["image_url"] = frame_url(*id).into();
        }
        facts
    };
    let shown = found.iter().take(if stage == Stage::Frame { 1 } else { usize::MAX });
    json!({"stage": name, "note": note, AUTHORIZED: false, "matches": shown.map(describe).collect::<Value>()})
}

fn frame_url(id: i64) -> String {
    format!("/api/eyes/frames/{id}")
}

fn since(time: i64) -> Seconds {
    Seconds::from_milliseconds(Timestamp::now().wall() - time)
}

fn duration(sighting: &Sighting) -> Seconds {
    sighting.lasted.map_or(since(sighting.began), Seconds::from_milliseconds)
}

impl EvidenceSequence for Stages {
    fn has_next(&self) -> bool {
        !self.0.is_empty()
    }

    fn advance(&mut self) -> BoxFuture<'_, Result<Evidence, SequenceEnded>> {
        std::future::ready(
            self.0.pop_front().ok_or_else(|| SequenceEnded("there is no further stage".into())),
        )
        .boxed()
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, ()> {
        std::future::ready(()).boxed()
    }
}
