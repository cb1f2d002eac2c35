//! Parses a model's reply about a chunk. Calls are expensive, so any non-empty reply is accepted.

use base::privacy::Redactor;
use base::text::shorten;
use protocol::Millis;
use serde_json::{Value, json};

use super::chunk_media::ChunkFrame;
use super::results::Finding;
use crate::recording::Interval;

const MAX_OBSERVATIONS: usize = 8;
const MAX_TEXT_BYTES: usize = 2000;

/// Returns the reply's JSON schema. Its bounds keep a verbose model within the usual token limit.
pub fn schema() -> Value {
    let object = |properties: Value| {
        let required: Vec<_> = properties.as_object().into_iter().flatten().map(|(name, _)| name).collect();
        json!({"type": "object", "required": required, "properties": properties, "additionalProperties": false})
    };
    let number = json!({"type": "number"});
    let text = |max: u32| json!({"type": "string", "maxLength": max});
    let observation =
        object(json!({"start": number, "end": number, "summary": text(200), "confidence": number}));
    let observations = json!({"type": "array", "maxItems": MAX_OBSERVATIONS, "items": observation});
    object(json!({"observations": observations, "summary": text(600)}))
}

/// Returns a summary and at least one finding, or `None` if the reply is empty.
pub fn parse(reply: &str, chunk: Interval, frames: &[ChunkFrame]) -> Option<(String, Vec<Finding>)> {
    // Models put code fences and remarks around the JSON.
    let object = reply.find('{').zip(reply.rfind('}')).and_then(|(start, end)| reply.get(start..=end));
    let object: Value = object.and_then(|object| serde_json::from_str(object).ok()).unwrap_or_default();
    let listed = object["observations"].as_array().into_iter().flatten();
    let mut findings: Vec<_> =
        listed.filter_map(|item| parse_finding(item, chunk, frames)).take(MAX_OBSERVATIONS).collect();
    let summary = match object["summary"].as_str() {
        Some(summary) if !summary.trim().is_empty() => sanitize(summary),
        _ if findings.is_empty() => sanitize(reply),
        _ => sanitize(&findings.iter().map(|it| it.summary.as_str()).collect::<Vec<_>>().join(" ")),
    }?;
    if findings.is_empty() {
        let best = frames.iter().find(|frame| frame.new_content.is_some()).or(frames.last());
        let evidence = best.map(|frame| frame.image.clone());
        findings.push(Finding { interval: chunk, summary: summary.clone(), confidence: None, evidence });
    }
    Some((summary, findings))
}

/// Shortens text and redacts it for storage. Returns `None` for blank text.
pub fn sanitize(text: &str) -> Option<String> {
    let mut text = Redactor::text(text.trim());
    shorten(&mut text, MAX_TEXT_BYTES);
    Some(text).filter(|text| !text.is_empty())
}

fn parse_finding(item: &Value, chunk: Interval, frames: &[ChunkFrame]) -> Option<Finding> {
    let summary = sanitize(item["summary"].as_str().or(item.as_str())?)?;
    let [start, end] = ["start", "end"].map(|edge| parse_number(&item[edge]).map(Millis::from_seconds));
    let first = start.unwrap_or(chunk.start).clamp(chunk.start, chunk.end - Millis(1));
    let interval = Interval {
        start: first,
        end: end.or(start).unwrap_or(chunk.end).clamp(first + Millis(1), chunk.end),
    };
    // Prefer a frame that was picked for this very content, and otherwise the nearest one.
    let distance = |frame: &&ChunkFrame| {
        let outside = (interval.start - frame.at).max(frame.at - interval.end).max(Millis::ZERO);
        let appeared = frame.new_content.map_or(frame.at, |shown| shown.start);
        (appeared != interval.start, outside, (frame.at - interval.start).0.abs())
    };
    let evidence = frames.iter().min_by_key(distance).map(|frame| frame.image.clone());
    // Some models answer in percent.
    let confidence =
        parse_number(&item["confidence"]).map(|it| if it > 1.0 { it / 100.0 } else { it }.clamp(0.0, 1.0));
    Some(Finding { interval, summary, confidence, evidence })
}

fn parse_number(value: &Value) -> Option<f64> {
    let quoted = || value.as_str()?.trim_end_matches(['s', '%', ' ']).parse().ok();
    value.as_f64().or_else(quoted).filter(|number| number.is_finite())
}

#[cfg(test)]
mod tests {
    use picture::{EncodedImage, ImageFormat};

    use super::*;
    use crate::recording::interval::tests::ms;

    fn frames() -> [ChunkFrame; 3] {
        [60_000, 70_000, 90_000].map(|at| {
            let image = EncodedImage { format: ImageFormat::Jpeg, bytes: at.to_string().into() };
            ChunkFrame { at: Millis(at), image, new_content: None, close_up: None }
        })
    }

    #[test]
    fn loose_json_is_understood_and_its_times_are_kept_within_the_chunk() {
        let reply = r#"Sure! ```json
            {"observations": [{"start": "69.5 s", "end": 75, "summary": "A toast", "confidence": 80},
                {"start": 500, "end": -1, "summary": "Late"}, {"summary": " "}, 7]}```"#;
        let (summary, findings) = parse(reply, ms(60_000, 120_000), &frames()).unwrap();
        assert_eq!(summary, "A toast Late");
        let shown = |it: &Finding| (it.interval, it.confidence, it.evidence.clone().unwrap().bytes);
        assert_eq!(
            findings.iter().map(shown).collect::<Vec<_>>(),
            [(ms(69_500, 75_000), Some(0.8), "70000".into()), (ms(119_999, 120_000), None, "90000".into())]
        );
    }

    #[test]
    fn anything_else_is_a_plain_summary_of_the_whole_chunk() {
        for reply in ["An editor is open.", r#"{"verdict": "no"}"#, "} and {", r#"{"summary": "cut"#] {
            let (summary, findings) = parse(reply, ms(0, 5000), &frames()).unwrap();
            assert_eq!((&*summary, &*findings[0].summary, findings[0].interval), (reply, reply, ms(0, 5000)));
        }
        assert!(parse(" \n", ms(0, 5000), &frames()).is_none());
    }
}
