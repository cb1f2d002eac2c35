//! Ranks the moments of one screen for a question.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;

use super::question::{Question, Relevance};
use super::sighting::Sighting;
use super::{INSTANT, Moment, MomentKind, Window, salience, severity};

/// These weights are added to a moment's salience, which is at most 1.
const WORDS_WEIGHT: f32 = 4.0;
const ASKED_ERROR_WEIGHT: f32 = 2.5;
const ERROR_WEIGHT: f32 = 0.6;
const RECENCY_WEIGHT: f32 = 0.5;
/// An error word in a page is as likely to be a table's cell or a manual's sentence.
const PAGE_ERROR_FACTOR: f32 = 0.4;
/// A moment this old has half of the weight for recency.
const HALF_RECENCY: Duration = Duration::from_secs(20);
/// Lesser failures follow a grave one for this long, as the firmware's do after a crash.
const AFTERMATH: Duration = Duration::from_secs(15);
/// A moment with this share of a question's words answers it.
const MIN_MATCH: f32 = 0.32;

/// The way in which a moment bears on a question.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Bearing {
    pub has_words: bool,
    pub has_error: bool,
}

#[derive(Debug, Clone)]
pub struct RankedMoment {
    pub moment: Moment,
    pub score: f32,
    pub bearing: Bearing,
    /// The number of times that the same text came and went. This is the best of them.
    pub times: u32,
    /// How much each line bears on the question.
    pub(super) weights: Vec<f32>,
    /// The line that matters most.
    pub(super) focus: usize,
}

/// Returns the moments that are worth telling, best first. If a span is `asked` for, only it counts.
pub fn rank(
    moments: Vec<Moment>,
    question: &Question,
    asked: Option<&Range<Timestamp>>,
    window: &Window,
) -> Vec<RankedMoment> {
    let lines = moments.iter().flat_map(|moment| &moment.lines);
    let relevance = Relevance::new(question, lines.map(|it| it.line.text.as_str()));
    let is_in_time = |span: &Range<_>| asked.is_none_or(|it| span.start < it.end && it.start < span.end);
    // The gravest failure is the best guess, unless the question names another, or another came well after it.
    let names_failure = question.has_keywords() && relevance.has_failure_with(MIN_MATCH);
    let is_failure = |it: &Sighting| relevance.severity(&it.line.text) >= severity::ERROR;
    let messages =
        moments.iter().filter(|it| it.kind == MomentKind::Message && it.is_salient() && is_in_time(&it.span));
    let latest_failure = messages.filter(|it| it.lines.iter().any(is_failure)).map(|it| it.span.start).max();
    let max_severity = |moment: &Moment| {
        let is_outdated = latest_failure.is_some_and(|latest| latest > moment.span.end + AFTERMATH);
        if names_failure || is_outdated { severity::ERROR } else { severity::GRAVE }
    };
    let mut ranked = Vec::from_iter(moments.iter().filter(|it| is_in_time(&it.span)).filter_map(|moment| {
        let mut ranked = weigh(moment, question, &relevance, max_severity(moment))?;
        let span = ranked.span();
        let (offset, half) = asked.map_or((window.span.end - span.start, HALF_RECENCY), |asked| {
            let slack = (asked.end - asked.start) / 2;
            let middle = asked.start + slack;
            ((span.start - middle).max(middle - span.end), slack.max(INSTANT) / 2)
        });
        ranked.score += RECENCY_WEIGHT / (1.0 + offset.div_duration_f32(half));
        Some(ranked)
    }));
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    merge_repeats(ranked)
}

fn weigh(
    moment: &Moment,
    question: &Question,
    relevance: &Relevance<'_>,
    max_severity: f32,
) -> Option<RankedMoment> {
    let Moment { kind, span, lines, ends_in_reset, .. } = moment;
    let texts = lines.iter().map(|it| it.line.text.as_str());
    let is_at_end = |it: &Sighting| span.end - it.span.end <= INSTANT;
    let error_weight = |it: &Sighting| {
        let stands_out =
            *kind == MomentKind::Message && moment.is_salient() || *ends_in_reset && is_at_end(it);
        relevance.severity(&it.line.text).min(max_severity)
            * if question.is_about_error { ASKED_ERROR_WEIGHT } else { ERROR_WEIGHT }
            * if stands_out { 1.0 } else { PAGE_ERROR_FACTOR }
    };
    let weight = |it: &Sighting| WORDS_WEIGHT * relevance.of([it.line.text.as_str()]) + error_weight(it);
    let weights = Vec::from_iter(lines.iter().map(weight));
    // Of equal lines, a log's last is the one that matters, and a page's first.
    let is_log = *ends_in_reset && *kind != MomentKind::Message;
    let order = |at: usize| (weights[at], is_at_end(&lines[at]), if is_log { at } else { lines.len() - at });
    let focus = (0..lines.len()).fold(0, |best, at| if order(at) > order(best) { at } else { best });

    // The words of a question may be spread over a message, but on a page that would be chance.
    let (words, error) = match kind {
        MomentKind::Message => {
            (relevance.of(texts.clone()), lines.iter().map(error_weight).fold(0.0, f32::max))
        }
        _ => (relevance.of([lines[focus].line.text.as_str()]), error_weight(&lines[focus])),
    };
    let worst = texts.map(|text| relevance.severity(text)).fold(0.0, f32::max);
    let bearing =
        Bearing { has_words: words >= MIN_MATCH && question.has_keywords(), has_error: error > 0.0 };
    let is_worth_telling = moment.salience >= salience::NOTABLE
        || *kind == MomentKind::Screen
        || bearing.has_words
        || bearing.has_error && (question.is_about_error || worst >= severity::GRAVE);
    is_worth_telling.then(|| RankedMoment {
        moment: moment.clone(),
        score: moment.salience + WORDS_WEIGHT * words + error,
        bearing,
        times: 1,
        weights,
        focus,
    })
}

fn merge_repeats(ranked: Vec<RankedMoment>) -> Vec<RankedMoment> {
    let mut places = HashMap::<_, usize>::new();
    let mut merged = Vec::<RankedMoment>::new();
    for next in ranked {
        let Moment { kind, lines, .. } = &next.moment;
        let text = String::from_iter(lines.iter().flat_map(|it| it.line.text.split_whitespace()));
        match places.entry((text, *kind == MomentKind::Screen, next.moment.denied_phrase().is_some())) {
            Entry::Occupied(place) => merged[*place.get()].times += 1,
            Entry::Vacant(place) => {
                place.insert(merged.len());
                merged.push(next);
            }
        }
    }
    merged
}

impl RankedMoment {
    /// Returns when it was shown. A page is dated by the line that bears on the question, if one does.
    pub fn span(&self) -> Range<Timestamp> {
        let has_focus = self.moment.kind == MomentKind::Page && self.weights[self.focus] > 0.0;
        if has_focus { &self.moment.lines[self.focus].span } else { &self.moment.span }.clone()
    }
}
