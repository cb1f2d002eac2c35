//! The fuzz target for time phrases.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{TimePurpose, extract, parse};

/// These times fall just after the clocks went back, just after they went forward, and on New Year's night.
const NOWS: [&str; 3] = ["2026-10-25T01:30:00Z", "2026-03-29T01:10:00Z", "2026-12-31T23:00:30Z"];

pub fn when(input: &[u8]) {
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").expect("a zone");
    let now = NOWS[input.len() % NOWS.len()].parse::<Timestamp>().expect("a time").to_zoned_datetime(zone);
    let text = String::from_utf8_lossy(input);
    let [searched, forgotten] =
        [TimePurpose::Search, TimePurpose::Forget].map(|it| parse(&text, &now, it).ok());
    assert_eq!(parse(&text.to_ascii_uppercase(), &now, TimePurpose::Search).ok(), searched, "in capitals");
    assert!(searched.is_some() || forgotten.is_none(), "what can be forgotten can be searched");
    for span in [searched, forgotten].into_iter().flatten() {
        assert!(span.start < span.end, "{span:?}");
    }

    // Every run of words is parsed, which is too slow for long inputs.
    let question = Vec::from_iter(text.split_whitespace().take(4));
    if let Some((rest, _)) = extract(&question.join(" "), &now) {
        let mut asked = question.iter();
        assert!(rest.split_whitespace().count() < question.len());
        assert!(rest.split_whitespace().all(|word| asked.any(|it| *it == word)), "{rest:?}");
    }
}
