use ocr::Track;
use proptest::prelude::*;

use super::*;

fn second(number: usize) -> Timestamp {
    Timestamp::default() + Duration::from_secs(number as u64)
}

/// Shows each page for a second, and returns each line with its span. The reader follows no line.
fn track(pages: &[&str]) -> Vec<(String, u64, u64)> {
    let mut tracker = LineTracker::default();
    let mut kept = BTreeMap::new();
    let mut last_track = 0;
    for (number, text) in pages.iter().map(Some).chain([None]).enumerate() {
        let at = second(number);
        let phrase = |(row, text): (u32, &str)| {
            let mut phrase = Phrase::typeset(text, 0, 20 * row);
            last_track += 1;
            phrase
                .words
                .iter_mut()
                .for_each(|it| it.track = Track { line: last_track, since: at, has_scrolled: false });
            phrase
        };
        match text {
            Some(text) => {
                let rows = (0..).zip(text.split('\n')).filter(|(_, row)| !row.is_empty());
                let context = PageContext {
                    at,
                    first_frame: at,
                    redactor: Redactor::for_context(text),
                    denied_phrase: None,
                };
                tracker.observe(&OcrPage::from_phrases(rows.map(phrase).collect()), &[], &context);
            }
            None => tracker.end_all(at),
        }
        let (changed, retracted) = tracker.take_changes(at);
        kept.extend(changed.into_iter().map(|line| (line.id, line)));
        kept.retain(|id, _| !retracted.contains(id));
    }
    let seconds = |time: Timestamp| time.seconds().0.as_secs();
    kept.values().map(|line| (line.text.clone(), seconds(line.began), seconds(line.ended.unwrap()))).collect()
}

fn spans(expected: &[(&str, u64, u64)]) -> Vec<(String, u64, u64)> {
    expected.iter().map(|&(text, began, ended)| (text.into(), began, ended)).collect()
}

#[test]
fn a_line_that_moves_blinks_or_is_half_covered_is_one_entry() {
    let pages = [
        "\nfirst line here",
        "first line here\nsecond",
        "",
        "first line here",
        "first li",
        "first line here",
        "",
        "",
        "",
        "second",
    ];
    assert_eq!(track(&pages), spans(&[("first line here", 0, 6), ("second", 1, 2), ("second", 9, 10)]));
}

#[test]
fn typing_leaves_its_last_form_but_a_changed_number_is_another_line() {
    let pages = ["make te_", "make test al", "make test all\nError 4127", "make test all\nError 4128"];
    assert_eq!(track(&pages), spans(&[("make test all", 2, 4), ("Error 4127", 2, 3), ("Error 4128", 3, 4)]));
    assert_eq!(track(&["No 4539", "No 4539148803", "No 453914880343"]), spans(&[("No 453914880343", 2, 3)]));
}

#[test]
fn a_misreading_or_a_spinner_does_not_end_a_line_and_the_best_reading_stays() {
    assert_eq!(
        track(&["all is we#l", "all is well", "all is,well", "aIl is-we1l"]),
        spans(&[("all is well", 0, 4)])
    );
    assert_eq!(
        track(&["Saving order", "C Saving order", "Saving order /"]),
        spans(&[("Saving order", 0, 3)])
    );
}

#[test]
fn a_sign_that_means_something_makes_another_line() {
    for (before, after) in [
        ("volts +12", "volts -12"),
        ("took 1.25 s", "took 12.5 s"),
        ("[ ] Fast boot", "[*] Fast boot"),
        ("Erase disk sdb", "Erase disk sda"),
        ("1 file failed", "2 file failed"),
        ("Format drive C", "Format drive D"),
    ] {
        assert_eq!(track(&[before, after]), spans(&[(before, 0, 1), (after, 1, 2)]));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn whatever_was_shown_lies_in_an_entry(rows in prop::collection::vec([0..5u8, 0..5u8, 0..5u8], 1..20)) {
        let text = |number: &u8| if *number == 0 { String::new() } else { format!("code 1{number}") };
        let pages = Vec::from_iter(rows.iter().map(|page| page.each_ref().map(text).join("\n")));
        let kept = track(&Vec::from_iter(pages.iter().map(String::as_str)));
        for (second, page) in (0..).zip(&pages) {
            for shown in page.lines().filter(|it| !it.is_empty()) {
                let covering = kept.iter().filter(|(text, began, ended)| text == shown && (*began..*ended).contains(&second));
                prop_assert!(covering.count() >= page.lines().filter(|it| *it == shown).count());
            }
        }
    }
}
