//! Answering a question about the screen with no model: what appeared, when, and for how long.

use std::collections::HashSet;

use base::evidence::{Clearance, Evidence, Progress};
use base::text::TROUBLE;
use capture::{Break, ReplayError};
use protocol::Entry;
use screen::replay::{Coverage, Finding, Findings, Replay, Window};
use serde_json::Value;

use super::topic::{Topic, words};

const MOST_MOMENTS: usize = 4;
/// Beside the best moment, one that scores less than this share is clutter.
const LEAST_SHARE: f32 = 0.1;
const MOST_LINES: usize = 12;

#[derive(Debug, Clone, Default)]
pub struct OcrAnswer {
    pub text: String,
    pub entries: Vec<Entry>,
    pub clearance: Clearance,
}

/// Always answers, if only by saying why it cannot see.
pub async fn read_screen(replay: &Replay, question: &str, progress: &Progress) -> OcrAnswer {
    let mut findings = match replay.findings(&Window::default(), progress).await {
        Ok(findings) => findings,
        Err(error) => return blind(&error),
    };
    let nothing_to_tell = findings.moments.iter().all(|moment| moment.entry.text.is_empty());
    if findings.ocr_error.is_none() && (nothing_to_tell || Topic::of(question) == Topic::Screen) {
        progress.report("Reading the screen");
        findings.ocr_error = findings.read_endpoints().await.err();
    } else if speaks_of_trouble(question) {
        progress.report("Reading the screen");
        read_lasting_trouble(&mut findings, question).await;
    }
    compose(&findings, &most_telling(&findings.moments, question))
}

/// A panic ends a flood of lines and stays, so it is in the last picture and may be in no moment.
async fn read_lasting_trouble(findings: &mut Findings, question: &str) {
    findings.ocr_error = findings.read_endpoints().await.err().or(findings.ocr_error.take());
    let told = most_telling(&findings.moments, question);
    let is_news = |line: &str| speaks_of_trouble(line) && !told.iter().any(|it| it.entry.text.contains(line));
    for Entry { text, .. } in findings.stills.iter_mut().map(|still| &mut still.print.entry) {
        if !text.lines().any(is_news) {
            text.clear();
        }
    }
}

/// The latest text that came or went, or else what the screen shows.
pub async fn read_out(replay: &Replay, progress: &Progress) -> OcrAnswer {
    let mut findings = match replay.findings(&Window::default(), progress).await {
        Ok(findings) => findings,
        Err(error) => return blind(&error),
    };
    let readable = || findings.moments.iter().filter(|moment| !moment.entry.text.is_empty());
    let least = readable().next().map_or(0.0, |best| best.score * LEAST_SHARE);
    let latest =
        readable().filter(|moment| moment.score >= least).min_by_key(|moment| moment.entry.age).cloned();
    if latest.is_none() && findings.ocr_error.is_none() {
        findings.ocr_error = findings.read_endpoints().await.err();
    }
    compose(&findings, latest.as_ref().as_slice())
}

/// `None` unless the search found something in the span that was asked about.
pub fn of_timeline(Evidence { facts, entries, clearance, .. }: Evidence) -> Option<OcrAnswer> {
    let tell = |it: &Value| Some(format!("{}:{}", it["when"].as_str()?, quote(it["text"].as_str()?)));
    let lines = Vec::from_iter(facts["matches"].as_array()?.iter().take(MOST_MOMENTS).filter_map(tell));
    facts.get("searched").filter(|_| !lines.is_empty())?;
    Some(OcrAnswer { text: lines.join("\n"), entries, clearance })
}

fn blind(error: &ReplayError) -> OcrAnswer {
    OcrAnswer { text: format!("I cannot see the screen, because {error}."), ..OcrAnswer::default() }
}

fn compose(findings: &Findings, moments: &[&Finding]) -> OcrAnswer {
    let Coverage { screens, .. } = &findings.coverage;
    let on = |screen: &str| if screens.len() > 1 { format!(" on {screen}") } else { String::new() };
    let mut told = Vec::from_iter(
        moments.iter().map(|moment| (format!("{}{}", when(moment), on(&moment.entry.screen)), &moment.entry)),
    );
    let last = findings.stills.iter().map(|still| &still.print.entry).filter(|entry| !entry.text.is_empty());
    for entry in last {
        let after_trouble =
            told.iter().rposition(|(_, it)| speaks_of_trouble(&it.text)).map_or(0, |at| at + 1);
        let place = if speaks_of_trouble(&entry.text) { after_trouble } else { told.len() };
        told.insert(place, (format!("The last picture{} shows", on(&entry.screen)), entry));
    }
    let mut lines = Vec::new();
    if moments.is_empty() {
        let examined = screens.iter().map(|screen| screen.seconds).max().unwrap_or_default();
        lines.push(format!("No readable text came or went in the last {examined}."));
    }
    lines.extend(told.iter().map(|(heading, entry)| format!("{heading}:{}", quote(&entry.text))));
    let entries = told.into_iter().map(|(_, entry)| entry.clone()).collect();
    if let Some(latest) = findings.coverage.signal.last() {
        lines.push(match latest.what {
            Break::Gap { duration, .. } => {
                format!("The signal{} was lost for {duration}.", on(&latest.screen))
            }
            Break::ModeChange { from, to, .. } => {
                format!("The picture{} changed from {from} to {to}.", on(&latest.screen))
            }
        });
    }
    for screen in screens.iter().filter(|screen| screen.state != "live") {
        let since =
            screen.last_picture_age.map(|age| format!("; its last picture is {age} old")).unwrap_or_default();
        lines.push(format!("Screen '{}' is {}{since}.", screen.name, screen.state));
    }
    lines.extend(findings.ocr_error.iter().map(|error| format!("Some text is missing: {error}.")));
    OcrAnswer { text: lines.join("\n"), entries, clearance: findings.clearance() }
}

/// Those that share a word with the question or speak of trouble come first, then by score.
fn most_telling<'a>(moments: &'a [Finding], question: &str) -> Vec<&'a Finding> {
    let asked: HashSet<_> = words(question).filter(|word| word.chars().count() > 4).collect();
    let is_apt = |moment: &Finding| {
        speaks_of_trouble(&moment.entry.text) || words(&moment.entry.text).any(|word| asked.contains(&word))
    };
    let mut texts = HashSet::new();
    let mut read: Vec<_> =
        moments.iter().filter(|it| !it.entry.text.is_empty() && texts.insert(&it.entry.text)).collect();
    let least = read.first().map_or(0.0, |best| best.score * LEAST_SHARE);
    read.retain(|moment| moment.score >= least || is_apt(moment));
    read.sort_by_cached_key(|moment| !is_apt(moment));
    read.truncate(MOST_MOMENTS);
    read
}

fn speaks_of_trouble(text: &str) -> bool {
    words(text).any(|word| TROUBLE.iter().any(|stem| word.starts_with(stem)))
}

fn when(moment: &Finding) -> String {
    let Entry { age, duration, .. } = &moment.entry;
    match moment.frames {
        _ if moment.still_showing => format!("{age} ago, and still there in the last picture"),
        _ if moment.already_showing => format!("At least {age} ago, for {duration} or more"),
        1 => format!("{age} ago, for 1 frame ({duration})"),
        frames @ ..10 => format!("{age} ago, for {frames} frames ({duration})"),
        _ => format!("{age} ago, for {duration}"),
    }
}

/// Indented lines, so that screen text cannot pass for ours. A long text keeps its latest lines about
/// trouble, each with the next since a console may have broken it, and then its ends.
fn quote(text: &str) -> String {
    let lines = Vec::from_iter(text.lines());
    let count = lines.len();
    let trouble = (0..count).rev().filter(|&at| speaks_of_trouble(lines[at])).flat_map(|at| [at, at + 1]);
    let ends = (0..count).flat_map(|at| [at, count - 1 - at]);
    let mut wanted = trouble.chain(ends).filter(|&at| at < count);
    let mut kept = HashSet::new();
    while kept.len() < MOST_LINES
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
    fn a_long_text_keeps_its_trouble_with_the_rest_of_that_line_and_then_its_ends() {
        let mut lines = Vec::from_iter((0..40).map(|number| number.to_string()));
        lines.splice(20..22, ["Kernel panic on unkno".into(), "wn-block".into()]);
        let quoted = quote(&lines.join("\n")).replace("\n    ", "|");
        assert_eq!(quoted, "|0|1|2|3|4|[…]|Kernel panic on unkno|wn-block|[…]|35|36|37|38|39");
    }
}
