//! Answers a question about the screen from OCR alone: what appeared, when, and for how long.

use std::collections::HashSet;

use base::evidence::{Audience, DenyCheck, ProgressReporter, Provenance, ToolOutput};
use base::text::ERROR_WORDS;
use capture::{CaptureError, SignalBreak};
use protocol::status::ScreenState;
use protocol::{Citation, TimelineResult};
use screen::replay::{Coverage, MomentFinding, Replay, ReplayFindings, ReplayWindow};

use super::intent::{Intent, words};

const MAX_MOMENTS: usize = 4;
/// A moment that scores less than this fraction of the best one's score is left out.
const MIN_SCORE_RATIO: f32 = 0.1;
const MAX_QUOTED_LINES: usize = 12;

#[derive(Debug, Clone, Default)]
pub struct OcrAnswer {
    pub text: String,
    pub citations: Vec<Citation>,
    pub deny_check: DenyCheck,
    /// This is `None` if nothing of the screen is quoted.
    pub provenance: Option<Provenance>,
}

/// Answers `question` from the replay. If the screen cannot be seen, the answer says why.
pub async fn read_screen(
    replay: &Replay,
    audience: Audience,
    question: &str,
    progress: &ProgressReporter,
) -> OcrAnswer {
    let mut findings = match replay.findings(&ReplayWindow::default(), audience, progress).await {
        Ok(findings) => findings,
        Err(error) => return capture_failed(&error),
    };
    let has_no_text = findings.moments.iter().all(|moment| moment.citation.text.is_empty());
    if findings.ocr_error.is_none() && (has_no_text || Intent::detect(question) == Intent::Screen) {
        progress.report("Reading the screen");
        findings.ocr_error = findings.read_last_frames().await.err();
    } else if mentions_error(question) {
        progress.report("Reading the screen");
        read_persistent_errors(&mut findings, question).await;
    }
    compose(&findings, &most_relevant(&findings.moments, question))
}

/// A kernel panic ends a flood of lines and stays, so it is in the last frame and may be in no moment.
async fn read_persistent_errors(findings: &mut ReplayFindings, question: &str) {
    findings.ocr_error = findings.read_last_frames().await.err().or(findings.ocr_error.take());
    let quoted = most_relevant(&findings.moments, question);
    let is_new =
        |line: &str| mentions_error(line) && !quoted.iter().any(|it| it.citation.text.contains(line));
    for Citation { text, .. } in findings.full_frames.iter_mut().map(|frame| &mut frame.rendered.citation) {
        if !text.lines().any(is_new) {
            text.clear();
        }
    }
}

/// Returns the latest text that came or went, or else what the screen shows.
pub async fn read_out(replay: &Replay, audience: Audience, progress: &ProgressReporter) -> OcrAnswer {
    let mut findings = match replay.findings(&ReplayWindow::default(), audience, progress).await {
        Ok(findings) => findings,
        Err(error) => return capture_failed(&error),
    };
    let readable = || findings.moments.iter().filter(|moment| !moment.citation.text.is_empty());
    let min_score = readable().next().map_or(0.0, |best| best.score * MIN_SCORE_RATIO);
    let significant = readable().filter(|moment| moment.score >= min_score);
    let latest = significant.min_by_key(|moment| moment.citation.age).cloned();
    if latest.is_none() && findings.ocr_error.is_none() {
        findings.ocr_error = findings.read_last_frames().await.err();
    }
    compose(&findings, latest.as_ref().as_slice())
}

/// Returns `None` unless the timeline search found something in the span that was asked about.
pub fn from_timeline(ToolOutput { json, citations, provenance, .. }: ToolOutput) -> Option<OcrAnswer> {
    let TimelineResult { matches, searched, .. } = serde_json::from_value(json).ok()?;
    searched.filter(|_| !matches.is_empty())?;
    let lines = matches.iter().take(MAX_MOMENTS).map(|it| format!("{}:{}", it.when, quote(&it.text)));
    Some(OcrAnswer {
        text: Vec::from_iter(lines).join("\n"),
        citations,
        deny_check: DenyCheck::default(),
        provenance: Some(provenance),
    })
}

fn capture_failed(error: &CaptureError) -> OcrAnswer {
    OcrAnswer { text: format!("I cannot see the screen, because {error}."), ..OcrAnswer::default() }
}

fn compose(findings: &ReplayFindings, moments: &[&MomentFinding]) -> OcrAnswer {
    let Coverage { screens, .. } = &findings.coverage;
    let on = |screen: &str| if screens.len() > 1 { format!(" on {screen}") } else { String::new() };
    let mut sections = Vec::from_iter(moments.iter().map(|moment| {
        (format!("{}{}", describe_timing(moment), on(&moment.citation.screen)), &moment.citation)
    }));
    let last_frames = findings.full_frames.iter().map(|frame| &frame.rendered.citation);
    for citation in last_frames.filter(|citation| !citation.text.is_empty()) {
        let after_errors =
            sections.iter().rposition(|(_, it)| mentions_error(&it.text)).map_or(0, |at| at + 1);
        let index = if mentions_error(&citation.text) { after_errors } else { sections.len() };
        sections.insert(index, (format!("The last picture{} shows", on(&citation.screen)), citation));
    }
    let mut lines = Vec::new();
    if moments.is_empty() {
        let examined = screens.iter().map(|screen| screen.seconds).max().unwrap_or_default();
        lines.push(format!("No readable text came or went in the last {examined}."));
    }
    lines.extend(sections.iter().map(|(heading, citation)| format!("{heading}:{}", quote(&citation.text))));
    let citations = sections.into_iter().map(|(_, citation)| citation.clone()).collect();
    if let Some(latest) = findings.coverage.signal.last() {
        lines.push(match latest.what {
            SignalBreak::Gap { duration, .. } => {
                format!("The signal{} was lost for {duration}.", on(&latest.screen))
            }
            SignalBreak::ModeChange { from, to, .. } => {
                format!("The picture{} changed from {from} to {to}.", on(&latest.screen))
            }
        });
    }
    for screen in screens.iter().filter(|screen| screen.state != ScreenState::Live) {
        let since =
            screen.last_picture_age.map(|age| format!("; its last picture is {age} old")).unwrap_or_default();
        lines.push(format!("Screen '{}' is {}{since}.", screen.name, screen.state));
    }
    for screen in screens {
        lines.extend(screen.shortened.iter().map(|why| format!("On screen '{}', {why}.", screen.name)));
    }
    lines.extend(
        findings.coverage.withheld.iter().map(|denial| format!("Some is left out, because {denial}.")),
    );
    lines.extend(findings.ocr_error.iter().map(|error| format!("Some text is missing: {error}.")));
    OcrAnswer {
        text: lines.join("\n"),
        citations,
        deny_check: findings.deny_check(),
        provenance: Some(findings.coverage.provenance()),
    }
}

/// Ranks the moments by score, but those that share a word with the question or mention an error go first.
fn most_relevant<'a>(moments: &'a [MomentFinding], question: &str) -> Vec<&'a MomentFinding> {
    let asked: HashSet<_> = words(question).filter(|word| word.chars().count() > 4).collect();
    let is_relevant = |moment: &MomentFinding| {
        mentions_error(&moment.citation.text)
            || words(&moment.citation.text).any(|word| asked.contains(&word))
    };
    let mut texts = HashSet::new();
    let mut read: Vec<_> =
        moments.iter().filter(|it| !it.citation.text.is_empty() && texts.insert(&it.citation.text)).collect();
    let min_score = read.first().map_or(0.0, |best| best.score * MIN_SCORE_RATIO);
    read.retain(|moment| moment.score >= min_score || is_relevant(moment));
    read.sort_by_cached_key(|moment| !is_relevant(moment));
    read.truncate(MAX_MOMENTS);
    read
}

fn mentions_error(text: &str) -> bool {
    words(text).any(|word| ERROR_WORDS.iter().any(|stem| word.starts_with(stem)))
}

fn describe_timing(moment: &MomentFinding) -> String {
    let Citation { age, duration, .. } = &moment.citation;
    match moment.frames {
        _ if moment.still_showing => format!("{age} ago, and still there in the last picture"),
        _ if moment.already_showing => format!("At least {age} ago, for {duration} or more"),
        1 => format!("{age} ago, for 1 frame ({duration})"),
        frames @ ..10 => format!("{age} ago, for {frames} frames ({duration})"),
        _ => format!("{age} ago, for {duration}"),
    }
}

/// Indents the lines, so that screen text cannot pass for ours. A long text keeps its latest error lines,
/// each with the next line since a console may have wrapped it, and then its first and last lines.
fn quote(text: &str) -> String {
    let lines = Vec::from_iter(text.lines());
    let count = lines.len();
    let errors = (0..count).rev().filter(|&at| mentions_error(lines[at])).flat_map(|at| [at, at + 1]);
    let ends = (0..count).flat_map(|at| [at, count - 1 - at]);
    let mut wanted = errors.chain(ends).filter(|&at| at < count);
    let mut kept = HashSet::new();
    while kept.len() < MAX_QUOTED_LINES
        && let Some(at) = wanted.next()
    {
        kept.insert(at);
    }
    let mut shown = Vec::from_iter((0..count).map(|at| kept.contains(&at).then_some(lines[at])));
    shown.dedup_by(|a, b| a.is_none() && b.is_none());
    shown.iter().map(|line| format!("\n    {}", line.unwrap_or("[…]"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_its_error_with_the_rest_of_that_line_and_then_its_ends() {
        let mut lines = Vec::from_iter((0..40).map(|number| number.to_string()));
        lines.splice(20..22, ["Kernel panic on unkno".into(), "wn-block".into()]);
        let quoted = quote(&lines.join("\n")).replace("\n    ", "|");
        assert_eq!(quoted, "|0|1|2|3|4|[…]|Kernel panic on unkno|wn-block|[…]|35|36|37|38|39");
    }
}
