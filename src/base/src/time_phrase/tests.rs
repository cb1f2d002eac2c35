use proptest::prelude::*;

use super::*;

/// Returns a time on a Friday.
fn now() -> ZonedDateTime {
    "2026-12-25T16:00:00+01:00[+01:00]".parse().unwrap()
}

fn shown(span: Range<WallTime>) -> String {
    let show = |WallTime(time)| {
        jiff::Timestamp::from_millisecond(time)
            .unwrap()
            .to_zoned_datetime(now().time_zone().clone())
            .strftime("%d %H:%M")
            .to_string()
    };
    format!("{} - {}", show(span.start), show(span.end))
}

#[test]
fn times_are_understood_as_people_say_them() {
    for (phrase, expected) in [
        ("10 minutes ago", "25 15:45 - 25 15:55"),
        ("About an hour ago.", "25 14:30 - 25 15:30"),
        ("half an hour ago", "25 15:15 - 25 15:45"),
        ("in the last twenty five minutes", "25 15:35 - 25 16:00"),
        ("last forty-five minutes", "25 15:15 - 25 16:00"),
        ("past nineteen minutes", "25 15:41 - 25 16:00"),
        ("ninety minutes ago", "25 13:45 - 25 15:15"),
        ("2 hours and 10 minutes ago", "25 12:45 - 25 14:55"),
        ("an hour and a half ago", "25 13:45 - 25 15:15"),
        ("between 11 and 1pm", "25 11:00 - 25 13:00"),
        ("last Friday", "18 00:00 - 19 00:00"),
        ("this week", "21 00:00 - 25 16:00"),
        ("2h", "25 14:00 - 25 16:00"),
        ("past week", "18 16:00 - 25 16:00"),
        ("3 days ago", "22 00:00 - 23 00:00"),
        ("this morning", "25 04:00 - 25 12:00"),
        ("Yesterday afternoon", "24 12:00 - 24 18:00"),
        ("last night", "24 18:00 - 25 06:00"),
        ("in the evening", "24 17:00 - 25 00:00"),
        ("on Monday", "21 00:00 - 22 00:00"),
        ("at 3 p.m.", "25 14:40 - 25 15:20"),
        ("3:30", "25 15:10 - 25 15:50"),
        ("17:00", "24 16:40 - 24 17:20"),
        ("since 9am", "25 09:00 - 25 16:00"),
        ("yesterday between 2 and 3pm", "24 14:00 - 24 15:00"),
        ("2026-12-20 from 9:00 to 9:30", "20 09:00 - 20 09:30"),
        ("2026-12-20T09:00..2026-12-20T10:00:00Z", "20 09:00 - 20 11:00"),
    ] {
        assert_eq!(
            parse(phrase, &now(), TimePurpose::Search).map(shown).ok().as_deref(),
            Some(expected),
            "{phrase}"
        );
    }
    assert_eq!(shown(parse("10 minutes ago", &now(), TimePurpose::Forget).unwrap()), "25 15:50 - 25 16:00");
    assert_eq!(shown(parse("24 hours ago", &now(), TimePurpose::Forget).unwrap()), "24 16:00 - 25 16:00");
    assert_eq!(shown(parse("yesterday 15:30", &now(), TimePurpose::Forget).unwrap()), "24 15:10 - 24 15:50");
    assert!(parse("recently", &now(), TimePurpose::Forget).is_err());
    assert_eq!(parse("all", &now(), TimePurpose::Forget).unwrap(), ALL_TIME);
}

#[test]
fn invalid_times_are_rejected() {
    for phrase in
        ["", "the", "last", "soon", "7", "25:00", "ago", "1e99 days ago", "3pm to 2pm", "2026-13-01"]
    {
        assert!(parse(phrase, &now(), TimePurpose::Search).is_err(), "{phrase}");
    }
}

#[test]
fn a_time_is_taken_out_of_a_question() {
    let taken = |text| extract(text, &now()).map(|(rest, span)| (rest, shown(span)));
    assert_eq!(
        taken("What was that error I saw an hour ago?"),
        Some(("What was that error I saw".into(), "25 14:30 - 25 15:30".into()))
    );
    assert_eq!(taken("timed out after 30 seconds waiting"), None);
    assert_eq!(taken("error fifty minutes ago"), Some(("error".into(), "25 14:45 - 25 15:35".into())));
    assert_eq!(taken("error 4127"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_words_give_a_span_that_runs_forwards_or_none(
        text in "((last|ago|to|since|before|night|yesterday|months|pm|half|é|[0-9]{1,7}|[0-9]{1,2}:[0-9]{2}|9999-12-31) ?){0,6}"
    ) {
        prop_assert!(parse(&text, &now(), TimePurpose::Search).ok().is_none_or(|span| span.start < span.end));
    }
}
