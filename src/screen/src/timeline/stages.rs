//! Delivers a search as an [`EvidenceSequence`]: matches, surroundings and frame, or all at once.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use base::clock::Zone;
use base::evidence::{
    DeliveryMode, EvidenceSequence, LazyOcr, ModelImage, ModelImageKind, Provenance, SequenceError,
    ToolOutput,
};
use base::messages::Messages;
use base::store::StoreError;
use base::time_phrase;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use models::search::{RankedPage, page_after};
use protocol::status::TimelineState;
use protocol::{
    Citation, FrontWindow, SearchedSpan, Seconds, TimelineMatch, TimelineResult, TimelineStage, WallTime,
};

use super::history::History;
use super::listing::{self, PageRequest};
use super::rows::Occurrence;
use super::search::{MAX_MATCHES, TextMatch};
use super::summary::summarize;
use super::{Timeline, query};
use crate::companion_link::Window;
use crate::replay::frame_citation;

const MATCHES_NOTE: &str = "These lines were read by OCR, and may have slips. The text around them follows. If they already \
    answer the question, say so in one sentence; otherwise reply SKIP.";
const FOLLOW_UP_NOTE: &str = "Add what is new or correct what you said; otherwise reply SKIP.";
const FINAL_NOTE: &str = "These lines were on the screen earlier. They were read by OCR, and may have slips.";
const SUMMARY_NOTE: &str =
    "These are the pages or windows that were in front, each with its total time and its visits.";
const NO_MATCH_NOTE: &str = "Nothing like that was found.";
const MORE_NOTE: &str = "For more, call again with `next` as `after`.";
const UNREAD_NOTE: &str = "Some of the last minute has not been read.";
const OFF_NOTE: &str = "The timeline is off, so only the last minute is added to what it has stored.";
/// A page of a listing has this many phrases.
const ROWS_PAGE_SIZE: usize = 500;
const PASSAGES_PAGE_SIZE: usize = 100;

/// Every stage is prepared in advance, so closing the sequence has no work to stop.
struct TimelineStages(VecDeque<ToolOutput>);

pub struct SearchRequest {
    /// With no words, the span is listed. With no keywords, as in "what did I do?", it is summed up.
    pub words: String,
    /// Without one, a span is looked for among the words, as in "that error an hour ago".
    pub span: Option<Range<WallTime>>,
    /// The zone in which such a span is meant.
    pub zone: Zone,
    /// The `next` of the page before.
    pub after: Option<i64>,
    pub form: ListingForm,
}

#[derive(Clone, Copy)]
pub enum ListingForm {
    /// Each row is a match.
    Rows,
    /// The rows of a minute are one match, and a page is short. This suits a model.
    Passages,
}

struct Found {
    kind: FoundKind,
    matches: Vec<TextMatch>,
    next: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FoundKind {
    Matches,
    Listing,
    Summary,
}

impl Timeline {
    async fn find(
        &self,
        history: &History,
        words: &str,
        span: Option<Range<WallTime>>,
        request: &SearchRequest,
    ) -> Result<Found, StoreError> {
        let is_listing = span.is_some() && !words.contains(char::is_alphanumeric);
        let span = span.unwrap_or(time_phrase::ALL_TIME);
        if is_listing {
            let (size, join): (_, fn(_) -> _) = match request.form {
                ListingForm::Rows => (ROWS_PAGE_SIZE, std::convert::identity),
                ListingForm::Passages => (PASSAGES_PAGE_SIZE, listing::into_passages),
            };
            let page = PageRequest { screen: None, span, after: request.after, size };
            let (rows, next) = listing::page(history, page).await?;
            return Ok(Found { kind: FoundKind::Listing, matches: join(rows), next });
        }
        if query::keywords(words).is_empty() {
            let matches = history.query(move |db| summarize(db, &span, WallTime::now())).await?;
            return Ok(Found { kind: FoundKind::Summary, matches, next: None });
        }
        let after = request.after.and_then(|after| after.try_into().ok()).unwrap_or(0);
        let page = match (page_after(after, MAX_MATCHES), request.form) {
            (page, ListingForm::Rows) => page,
            (page, ListingForm::Passages) => page.start..page.end.min(page.start + MAX_MATCHES),
        };
        let RankedPage { matches, next } = self.search(history, words, span, page).await?;
        Ok(Found { kind: FoundKind::Matches, matches, next: next.map(|next| next as i64) })
    }

    pub async fn stages(
        &self,
        request: SearchRequest,
        delivery: DeliveryMode,
    ) -> Result<Box<dyn EvidenceSequence>, StoreError> {
        let history = self.history().await?;
        let SearchRequest { words, span, zone, .. } = &request;
        let implied = span.is_none().then(|| time_phrase::extract(words, &zone.now())).flatten();
        let mut in_implied = None;
        if let Some((rest, span)) = implied {
            let found = self.find(&history, &rest, Some(span.clone()), &request).await?;
            // What reads like a time may be the very text, as in "Monday meeting".
            in_implied = (!found.matches.is_empty()).then_some((found, Some(span)));
        }
        let (Found { kind, matches: found, next }, searched) = match in_implied {
            Some(found) => found,
            None => (self.find(&history, words, span.clone(), &request).await?, span.clone()),
        };
        let has_unread =
            history.unread_within(searched.as_ref().unwrap_or(&time_phrase::ALL_TIME)).next().is_some();
        let timeline = self.status().state;
        let remarks = [
            // Nearly every search has worse matches too, and a model should not be sent after them.
            (next.is_some() && kind == FoundKind::Listing, MORE_NOTE),
            (has_unread, UNREAD_NOTE),
            (timeline == TimelineState::Off, OFF_NOTE),
        ];
        let remarks =
            String::from_iter(remarks.iter().filter(|(applies, _)| *applies).map(|(_, it)| format!(" {it}")));
        let frame = match found.first().filter(|_| kind == FoundKind::Matches) {
            Some(best) => self.match_image(best).await?,
            None => None,
        };
        let stages = match delivery {
            DeliveryMode::Progressive
                if kind == FoundKind::Matches && found.iter().any(|it| !it.surroundings.is_empty()) =>
            {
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
                note: note(stage, kind, &found).to_owned() + &remarks,
                timeline,
                searched: searched.as_ref().map(|it| SearchedSpan { from: it.start, until: it.end }),
                matches: shown.map(|it| describe(it, stage)).collect(),
                next,
            };
            // A summary's page may have been visited again at any later time of the span.
            let end = searched.as_ref().map_or(WallTime::now(), |span| span.end.min(WallTime::now()));
            let until = |it: &TimelineMatch| if kind == FoundKind::Summary { end } else { it.until };
            let provenance = Provenance::from_screen(result.matches.iter().map(|it| it.from..=until(it)));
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
            let label = format!("Screen '{screen}' with the first match, {}", Messages::default().ago(age.0));
            let citation = Citation {
                ago: age,
                age,
                duration: occurrence.duration(),
                text: text.clone(),
                ..frame_citation(screen, *place, image_url)
            };
            (
                ModelImage {
                    label,
                    kind: ModelImageKind::Frame,
                    image,
                    area: None,
                    ocr: LazyOcr::ready(None),
                },
                citation,
            )
        }))
    }
}

fn note(stage: TimelineStage, kind: FoundKind, found: &[TextMatch]) -> &'static str {
    match stage {
        TimelineStage::Matches => MATCHES_NOTE,
        TimelineStage::Surroundings | TimelineStage::Frame => FOLLOW_UP_NOTE,
        TimelineStage::Final if found.is_empty() => NO_MATCH_NOTE,
        TimelineStage::Final if kind == FoundKind::Summary => SUMMARY_NOTE,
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
        until: found.occurrence.until().unwrap_or_else(WallTime::now),
        when: Messages::default().ago(began.ago()),
        duration: found.occurrence.duration(),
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
