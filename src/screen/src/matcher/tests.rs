use ocr::Phrase;

use super::*;

fn page(phrases: &[(&str, u32, u32)]) -> OcrPage {
    OcrPage::from_phrases(phrases.iter().map(|&(text, x, y)| Phrase::typeset(text, x, y)).collect())
}

fn count(text: &str, phrases: &[(&str, u32, u32)]) -> usize {
    TextMatcher::literal(text).unwrap().targets(&page(phrases)).len()
}

#[test]
fn case_spacing_and_confusable_letters_do_not_matter() {
    for (text, shown) in [
        ("build done", "[ok] Builddone."),
        ("100%", "Copied 100 %"),
        ("code 127", "exit C0DE l27."),
        ("Install failed", "lnstall FAlLED"),
        ("kernel", "Kemel panic"),
        ("Größe", "GROßE: 4"),
        ("error disk full", "Error: disk full"),
        ("OK Started", "[ OK ] Started cron"),
        ("don’t save…", "Don't Save..."),
        ("~ $", "user@host:~$"),
        ("login", "login_"),
        ("保存", "无法保存文件"),
    ] {
        assert_eq!(count(text, &[(shown, 0, 0)]), 1, "{text} in {shown}");
    }
}

#[test]
fn a_part_of_a_word_or_of_a_number_is_no_match() {
    for (text, shown) in [
        ("50%", "7 of 50 items (14%)"),
        ("0%", "Progress 100%"),
        ("OK", "0 K free"),
        ("10", "device lo"),
        ("release 31", "release 3.1"),
        ("release 3", "release 3.1"),
        ("1", "release 3.1"),
        ("12", "1 2"),
        ("status 1", "status -1"),
        ("0 failed", "errors: 0, failed: 3"),
        ("mounted", "Unmounted"),
        ("error", "no errors"),
        ("can", "can't connect"),
        ("fail", "fall"),
        ("build failed", "the build. Failed"),
        ("$", "root@host:~#"),
    ] {
        assert_eq!(count(text, &[(shown, 0, 0)]), 0, "{text} in {shown}");
    }
}

#[test]
fn a_text_runs_on_to_its_value_or_its_next_line_but_not_into_a_neighbour() {
    assert_eq!(count("tests passed", &[("Unit tests", 0, 0), ("Passed checks", 400, 0)]), 0);
    assert_eq!(count("tests passed", &[("Unit tests", 0, 0), ("Passed checks", 0, 20)]), 0);
    assert_eq!(count("tests passed", &[("All of the unit tests", 0, 0), ("passed today", 0, 200)]), 0);
    assert_eq!(count("tests passed", &[("All of the unit tests", 0, 0), ("passed today", 0, 20)]), 1);
    assert_eq!(count("secure boot enabled", &[("Secure Boot", 0, 0), ("[Enabled]", 400, 0)]), 1);
}

#[test]
fn a_button_is_preferred_to_a_sentence() {
    let dialog = page(&[("Save the file?", 0, 0), ("< Save >", 0, 100)]);
    assert_eq!(TextMatcher::literal("save").unwrap().targets(&dialog), [Rect::from_edges(20, 100, 60, 116)]);
}

#[test]
fn a_regex_sees_only_its_region_and_is_bounded() {
    let row = [Piece::estimate("Score 4711 points", Rect::from_edges(0, 0, 170, 16))];
    let number = TextMatcher::regex(r"^\d+$").unwrap();
    assert_eq!(number.find(&row, None), []);
    assert_eq!(
        number.find(&row, Some(Rect::from_edges(55, 0, 105, 20)))[0].area,
        Rect::from_edges(60, 0, 100, 16)
    );
    assert!(
        ["(", "x*", r"(\w{900}){900}", &"a".repeat(201)].iter().all(|it| TextMatcher::regex(it).is_err())
    );
}

#[test]
fn only_a_doubtful_word_may_be_a_misreading() {
    let may_be =
        |shown| TextMatcher::literal("step 12").unwrap().may_be_misread_on(&page(&[(shown, 0, 0)]), None);
    assert_eq!(["At st#p 12", "At step 13", "A# step 13"].map(may_be), [true, false, false]);
}
