//! Answers a question from the screen's text alone: the line that matters, when it came, and for how long.

use base::evidence::{Audience, DenyCheck, Provenance, ToolOutput};
use base::messages::Messages;
use base::time_phrase;
use capture::{CaptureError, SignalBreak};
use protocol::{Citation, TimelineResult, WallTime};
use screen::incidents::IncidentSummary;
use screen::reader::{Reader, SelectionAnswer};
use screen::replay::{Finding, Question, Replay, ReplayFindings};

use super::incident_answer::{self, Bearing};
use super::intent::Intent;
use super::quote::{count_words, quote};
use super::standpoint::Standpoint;

/// With the sentence that says why no model answered, an answer has at most 60 words.
const MAX_WORDS: usize = 49;
const MAX_QUOTES: usize = 3;
/// A quotation has an incident's headline if it has this much of its start. The rest may be on another row.
const HEADLINE_KEY_CHARS: usize = 40;
/// A further moment is quoted only if it scores this share of the first.
const MIN_SCORE_RATIO: f32 = 0.6;

#[derive(Debug, Clone, Default)]
pub struct OcrAnswer {
    pub text: String,
    pub citations: Vec<Citation>,
    pub deny_check: DenyCheck,
    /// This is `None` if nothing of the screen is quoted.
    pub provenance: Option<Provenance>,
}

/// Answers from the last minute. `history` searches the timeline, and is awaited only if that may know more.
pub async fn read_screen(
    replay: &Replay,
    audience: Audience,
    message: &str,
    standpoint: Standpoint,
    messages: &Messages,
    history: impl Future<Output = Option<ToolOutput>>,
) -> OcrAnswer {
    let question = replay.question(message, standpoint.frame);
    let kept = replay.capture.span();
    let is_older = question.time.map_or_else(
        || {
            let asked = time_phrase::extract(message, &standpoint.zone.now());
            asked.is_some_and(|(_, span)| span.end < WallTime::now() - kept / 2)
        },
        |time| time.ago.saturating_sub(time.slack) > kept,
    );
    let incident = replay.incidents.summary(&[], audience);
    let bearing = incident.as_ref().and_then(|it| incident_answer::bearing(it, message, &question));
    let incident = incident.filter(|_| bearing.is_some());
    let is_incident_asked = bearing == Some(Bearing::Asked);
    if is_older {
        return from_timeline(history.await, &question, "", messages)
            .or_else(|| {
                incident.filter(|_| is_incident_asked).map(|it| OcrAnswer::from_incident(&it, messages))
            })
            .unwrap_or_else(|| OcrAnswer::saying(messages.get("answer-too-old")));
    }
    let mut findings = match replay.search(question.clone(), audience).await {
        Ok(findings) => findings,
        Err(error) => return capture_failed(&error, messages),
    };
    let mut all = Vec::from_iter(findings.moments.iter().chain(&findings.screens));
    all.retain(|it| !it.citation.text.is_empty());
    all.sort_by(|a, b| b.found.score.total_cmp(&a.found.score));
    let has_words = all.iter().any(|it| it.found.bearing.has_words);
    let has_error = all.iter().any(|it| it.found.bearing.has_error);

    let examined = findings.coverage.screens.iter().map(|screen| screen.seconds).max().unwrap_or_default();
    let when = match question.time {
        Some(_) => messages.get("answer-when-then"),
        None => messages.with("answer-when-lately", &[("duration", messages.seconds(examined).into())]),
    };
    let lacks_error = question.is_about_error && !has_error && !has_words;
    let lacks_words = question.has_keywords() && !has_words && !has_error;
    let opening = match (lacks_error, all.is_empty()) {
        (true, _) => messages.with("answer-no-error", &[("when", when.into())]),
        (false, true) => messages.with("answer-no-text", &[("when", when.into())]),
        (false, false) => String::new(),
    };
    if (lacks_error || lacks_words)
        && question.time.is_none()
        && !is_incident_asked
        && let Some(answer) = from_timeline(history.await, &question, &opening, messages)
    {
        return answer;
    }
    let is_about_frame = question.time.is_some() || Intent::detect(message) == Intent::Screen;
    let quoted = choose(all, &question, is_about_frame);
    let closing =
        (lacks_words && !lacks_error && opening.is_empty()).then(|| messages.get("answer-words-unseen"));
    let Some(incident) = incident.filter(|_| question.time.is_none()) else {
        return compose(&findings, opening, &quoted, closing, messages);
    };
    let start = String::from_iter(incident.headline.chars().take(HEADLINE_KEY_CHARS));
    let has_headline = |it: &&Finding| !start.is_empty() && it.citation.text.contains(&start);
    let is_quoted = quoted.first().is_some_and(has_headline);
    let has_no_better =
        is_incident_asked || !has_words && !has_error && (lacks_error || lacks_words || !is_about_frame);
    if !is_quoted && has_no_better && (!has_error || incident.age > kept || incident.cause.is_stop()) {
        return OcrAnswer::from_incident(&incident, messages);
    }
    let sequel = match is_quoted {
        true => Some(incident.after_headline(messages)),
        false => (is_incident_asked || incident.age < kept).then(|| incident.without_headline(messages)),
    };
    // A restart changes the mode, which is no news beside it.
    findings.coverage.signal.retain(|it| sequel.is_none() || matches!(it.what, SignalBreak::Gap { .. }));
    // "This" must be the only quotation.
    let quoted = &quoted[..if is_quoted { 1 } else { quoted.len() }];
    compose(&findings, opening, quoted, sequel.or(closing), messages)
}

/// Takes the findings best first, and returns those to quote.
fn choose<'a>(mut all: Vec<&'a Finding>, question: &Question, is_about_frame: bool) -> Vec<&'a Finding> {
    let has_words = all.iter().any(|it| it.found.bearing.has_words);
    let answers = |it: &Finding| if has_words { it.found.bearing.has_words } else { it.answers(question) };
    // A page of text may have any word by chance, so a failure that outranks it stays ahead of it.
    if let Some(first) = all.iter().find(|it| answers(it)).map(|it| it.found.score) {
        all.retain(|it| answers(it) || it.found.score > first && it.found.bearing.has_error);
    } else if is_about_frame {
        let is_in_frame = |it: &Finding| question.time.is_some() || it.still_showing;
        let message =
            all.iter().position(|it| it.found.is_salient && is_in_frame(it)).map(|at| all.remove(at));
        let (screens, moments): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.is_whole_screen());
        let passed = moments.into_iter().filter(|it| it.found.is_salient).take(1);
        return message.into_iter().chain(screens).chain(passed).collect();
    } else if all.iter().any(|it| !it.is_whole_screen()) {
        all.retain(|it| !it.is_whole_screen() || it.found.bearing.has_error);
    }
    let min_score = all.first().map_or(0.0, |best| best.found.score * MIN_SCORE_RATIO);
    all.retain(|it| it.found.score >= min_score);
    all
}

/// Returns the selected item, if that is clear.
pub async fn selection(reader: &Reader, audience: Audience) -> Option<OcrAnswer> {
    let SelectionAnswer { text, deny_check, provenance } = reader.selection(audience).await.ok()??;
    Some(OcrAnswer { deny_check, provenance: Some(provenance), ..OcrAnswer::saying(text) })
}

/// Returns the latest message that came or went, or else what the screen shows.
pub async fn read_out(replay: &Replay, audience: Audience, messages: &Messages) -> OcrAnswer {
    let findings = match replay.search(Question::default(), audience).await {
        Ok(findings) => findings,
        Err(error) => return capture_failed(&error, messages),
    };
    let latest = findings.moments.iter().min_by_key(|it| (!it.found.is_salient, it.citation.age));
    let screens = || findings.screens.iter().filter(|it| !it.citation.text.is_empty()).collect();
    let quoted: Vec<_> = latest.map_or_else(screens, |latest| vec![latest]);
    let opening = if quoted.is_empty() { messages.get("answer-no-text-now") } else { String::new() };
    compose(&findings, opening, &quoted, None, messages)
}

impl OcrAnswer {
    pub fn saying(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    fn from_incident(incident: &IncidentSummary, messages: &Messages) -> Self {
        let deny_check = DenyCheck::lazy(std::future::ready(incident.denial.clone().map_or(Ok(()), Err)));
        Self {
            deny_check,
            provenance: Some(incident.provenance.clone()),
            ..Self::saying(incident.text(messages))
        }
    }
}

fn capture_failed(error: &CaptureError, messages: &Messages) -> OcrAnswer {
    let cause = match error {
        CaptureError::Paused => messages.get("answer-cause-paused"),
        CaptureError::NoFrames(why) => messages.with("answer-cause-no-pictures", &[("cause", why.into())]),
        CaptureError::NotKept(span) => {
            messages.with("answer-cause-not-kept", &[("duration", messages.seconds(*span).into())])
        }
        CaptureError::Denied(denial) => denial.describe(messages),
        other => other.to_string(),
    };
    OcrAnswer::saying(messages.with("answer-blind", &[("cause", cause.into())]))
}

/// Returns `None` unless the search of the timeline found something.
fn from_timeline(
    output: Option<ToolOutput>,
    question: &Question,
    opening: &str,
    messages: &Messages,
) -> Option<OcrAnswer> {
    let ToolOutput { json, citations, provenance, .. } = output?;
    let TimelineResult { matches, .. } = serde_json::from_value(json).ok()?;
    let mut text = Draft::new(opening.into(), Vec::new());
    for it in &matches {
        let rows = Vec::from_iter(it.text.lines().map(String::from));
        let shown = messages.with("answer-shown-earlier", &[("ago", messages.ago(it.from.ago()).into())]);
        text.add(&rows, Some(question.focus(&rows)), &shown);
    }
    let (has_quotes, text) = (!text.quoted.is_empty(), text.finish());
    has_quotes.then(|| OcrAnswer {
        text,
        citations,
        deny_check: DenyCheck::default(),
        provenance: Some(provenance),
    })
}

fn compose(
    findings: &ReplayFindings,
    opening: String,
    quoted: &[&Finding],
    closing: Option<String>,
    messages: &Messages,
) -> OcrAnswer {
    let mut text = Draft::new(opening, closing.into_iter().chain(findings.caveats(messages)).collect());
    let mut cited = quoted.to_vec();
    cited.retain(|it| {
        let place = findings.on_screen(&it.citation.screen, messages);
        let bears = it.found.bearing.has_words || it.found.bearing.has_error;
        let focus = (bears || it.found.is_salient).then_some(it.found.excerpt.focus);
        text.add(&it.found.excerpt.rows, focus, &format!("{}{place}.", it.timing(messages)))
    });
    OcrAnswer {
        text: text.finish(),
        citations: cited.iter().map(|it| findings.cite(it)).collect(),
        deny_check: cited.iter().map(|it| &it.deny_check).collect(),
        provenance: Some(findings.coverage.provenance()),
    }
}

/// An answer that takes quotes for as long as it has words to spare.
struct Draft {
    lines: Vec<String>,
    closing: Vec<String>,
    /// The row that matters of each quote.
    quoted: Vec<String>,
}

impl Draft {
    fn new(opening: String, closing: Vec<String>) -> Self {
        Self { lines: Vec::from_iter(Some(opening).filter(|it| !it.is_empty())), closing, quoted: Vec::new() }
    }

    /// Returns whether the quote was added. The first always is.
    fn add(&mut self, rows: &[String], focus: Option<usize>, timing: &str) -> bool {
        let Some(row) = rows.get(focus.unwrap_or(0)) else { return false };
        let used: usize = self.lines.iter().chain(&self.closing).map(|line| count_words(line)).sum();
        let spare = MAX_WORDS.saturating_sub(used + count_words(timing));
        let is_welcome =
            self.quoted.len() < MAX_QUOTES && count_words(row) <= spare && !self.quoted.contains(row);
        if !self.quoted.is_empty() && !is_welcome {
            return false;
        }
        self.lines.extend([quote(rows, focus, spare), timing.into()]);
        self.quoted.push(row.clone());
        true
    }

    fn finish(self) -> String {
        [self.lines, self.closing].concat().join("\n")
    }
}
