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
fn everyday_ways_to_name_an_amount_a_day_and_an_hour_are_forgotten_as_meant() {
    for (phrase, expected) in [
        ("last .5 hours", "25 15:30 - 25 16:00"),
        ("last 1,5 hours", "25 14:30 - 25 16:00"),
        ("last 1/2 hour", "25 15:30 - 25 16:00"),
        ("last 1h30m", "25 14:30 - 25 16:00"),
        ("the last two and a half hours", "25 13:30 - 25 16:00"),
        ("last quarter of an hour", "25 15:45 - 25 16:00"),
        ("a couple of minutes ago", "25 15:58 - 25 16:00"),
        ("last night at 9:30", "24 21:10 - 24 21:50"),
        ("last night at 8", "24 19:40 - 24 20:20"),
        ("last night at 1am", "25 00:40 - 25 01:20"),
        ("last night at 12", "24 23:40 - 25 00:20"),
        ("yesterday evening at 8:00", "24 19:40 - 24 20:20"),
        ("Monday night at 2", "22 01:40 - 22 02:20"),
        ("at two in the morning", "25 01:40 - 25 02:20"),
        ("nine thirty this morning", "25 09:10 - 25 09:50"),
        ("half past nine last night", "24 21:10 - 24 21:50"),
        ("quarter to 3pm", "25 14:25 - 25 15:05"),
        ("9.30pm yesterday", "24 21:10 - 24 21:50"),
        ("at 3 o'clock", "25 14:40 - 25 15:20"),
        ("2 days ago", "23 00:00 - 24 00:00"),
        ("everything from yesterday", "24 00:00 - 25 00:00"),
        ("everything from 2pm", "25 14:00 - 25 16:00"),
        ("older than 7 days", "01 01:00 - 18 16:00"),
        ("since 9", "25 09:00 - 25 16:00"),
        ("since noon", "25 12:00 - 25 16:00"),
        ("since midnight", "25 00:00 - 25 16:00"),
        ("tonight", "25 18:00 - 26 06:00"),
        ("this evening", "25 17:00 - 26 00:00"),
        ("Dec 20th at 5pm", "20 16:40 - 20 17:20"),
        ("Sunday, 20 December 2026", "20 00:00 - 21 00:00"),
        ("on the 3rd", "03 00:00 - 04 00:00"),
        ("20.12.2026", "20 00:00 - 21 00:00"),
        ("12/20/2026 14:00", "20 13:40 - 20 14:20"),
        ("last Tue afternoon", "22 12:00 - 22 18:00"),
        ("the day before yesterday at 5pm", "23 16:40 - 23 17:20"),
        ("two days ago at 3pm", "23 14:40 - 23 15:20"),
        ("this month", "01 00:00 - 25 16:00"),
        ("9:00-9:30", "25 09:00 - 25 09:30"),
        ("yesterday 9:00 - 9:30pm", "24 21:00 - 24 21:30"),
        ("last night between 9:00 and 11:00", "24 21:00 - 24 23:00"),
        ("last night from 11pm to 1am", "24 23:00 - 25 01:00"),
        ("yesterday from 10pm to midnight", "24 22:00 - 25 00:00"),
        ("from 2026-12-25T08:00:00.125Z to 2026-12-25T09:30:00Z", "25 09:00 - 25 10:30"),
        ("from 9 to 5", "25 09:00 - 25 17:00"),
        ("from 8pm to 11", "24 20:00 - 24 23:00"),
        ("yesterday from nine to five", "24 09:00 - 24 17:00"),
        ("Monday between 2 and 4", "21 14:00 - 21 16:00"),
        ("last weekend", "19 00:00 - 21 00:00"),
        ("since the weekend", "19 00:00 - 25 16:00"),
        ("yesterday and today", "24 00:00 - 26 00:00"),
        ("Tuesday and Monday", "21 00:00 - 23 00:00"),
        ("between 10 and 20 minutes ago", "25 15:40 - 25 15:50"),
        ("from 2 hours to 30 minutes ago", "25 14:00 - 25 15:30"),
        ("between 2 and 3 days ago", "22 00:00 - 24 00:00"),
        ("from Monday to Wednesday", "21 00:00 - 24 00:00"),
    ] {
        let span = parse(phrase, &now(), TimePurpose::Forget).map(shown);
        assert_eq!(span.ok().as_deref(), Some(expected), "{phrase}");
    }
}

#[test]
fn a_phrase_that_is_only_partly_understood_or_may_mean_two_times_is_refused() {
    let too_long = format!("{}hour but not this one", "last ".repeat(MAX_WORDS));
    for phrase in [
        "last 10 15 minutes",
        "last 2 or 3 minutes",
        "last 2-3 minutes",
        "last -5 minutes",
        "last 1,500 seconds",
        "last 5 minutes 2 hours",
        "last twenty 5 minutes",
        "in 10 minutes",
        "> 2 days",
        "Monday Tuesday",
        "3pm 5pm",
        "Monday and Wednesday",
        "2pm and 3pm",
        "yesterday morning at 9pm",
        "yesterday at eight",
        "Monday 20 December",
        "01/02/2026",
        "30 February",
        "13am",
        "last 10 minutes of yesterday",
        &too_long,
    ] {
        let span = parse(phrase, &now(), TimePurpose::Forget).map(shown);
        assert!(span.is_err(), "{phrase}: {span:?}");
    }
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
    assert_eq!(taken("upgrade from 9 to 10 failed"), None);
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
