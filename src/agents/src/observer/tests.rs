use proptest::prelude::*;

use super::*;
use crate::tests::seeded;

const SCREEN: Size = Size { width: 1920, height: 1080 };

fn phrase(text: &str, at: [u32; 2]) -> ScreenPhrase {
    ScreenPhrase { text: text.into(), at, highlighted: false, doubtful: Vec::new(), layout: None }
}

fn rows(count: u32) -> Vec<ScreenPhrase> {
    (0..count).map(|row| phrase(&format!("Invoice {row} is overdue"), [400, 3 * row])).collect()
}

fn observer() -> Observer {
    let mut observer = Observer::default();
    observer.set_model(PointingSpace::Thousandths, true);
    observer
}

fn look(observer: &mut Observer, phrases: Vec<ScreenPhrase>) -> Excerpt {
    observer.excerpt(SCREEN, phrases, "", PictureNeed::None, 0)
}

fn texts(excerpt: &Excerpt) -> Vec<&str> {
    excerpt.phrases.iter().map(|phrase| phrase.text.as_str()).collect()
}

#[test]
fn a_screen_that_fits_is_given_whole_each_time_in_the_models_coordinates() {
    let mut observer = observer();
    for _ in 0..2 {
        let excerpt = look(&mut observer, vec![phrase("Close", [1900, 20]), phrase("OK", [960, 1079])]);
        assert_eq!(Vec::from_iter(excerpt.phrases.iter().map(|it| it.at)), [[989, 18], [500, 999]]);
        assert_eq!(excerpt.note, None);
    }
}

#[test]
fn looking_again_reads_a_full_screen_to_its_end_with_no_phrase_twice() {
    let mut observer = observer();
    let mut read = Vec::new();
    for _ in 0..10 {
        read.extend(look(&mut observer, rows(300)).phrases.into_iter().map(|it| it.text));
    }
    assert_eq!(read, Vec::from_iter(rows(300).into_iter().map(|it| it.text)));
    assert_eq!(
        look(&mut observer, rows(300)).note.unwrap(),
        "300 phrases that you were shown are still there."
    );

    observer.forget_shown();
    assert_eq!(texts(&look(&mut observer, rows(300)))[0], "Invoice 0 is overdue");
}

#[test]
fn the_selection_what_is_asked_for_and_a_new_dialog_go_before_the_rest() {
    let mut observer = observer();
    look(&mut observer, rows(300));
    let mut screen = rows(300);
    screen[3].highlighted = true;
    screen.push(phrase("Discard your changes?", [960, 1000]));
    let excerpt = observer.excerpt(SCREEN, screen, "where is 287", PictureNeed::Always, 0);
    for text in ["Invoice 3 is overdue", "Invoice 287 is overdue", "Discard your changes?"] {
        assert!(texts(&excerpt).contains(&text), "{text}");
    }
    assert!(excerpt.has_picture && excerpt.note.unwrap().contains("more did not fit"));
}

#[test]
fn after_keys_the_text_goes_first_and_after_the_pointer_the_picture() {
    use PictureNeed::{AfterText, BeforeText};
    for (need, has_vision, count, has_picture, is_whole) in [
        (AfterText, true, 10, true, true),
        (AfterText, true, 35, false, true),
        (BeforeText, true, 35, true, false),
        (BeforeText, false, 35, false, true),
    ] {
        let mut observer = observer();
        observer.set_model(PointingSpace::Thousandths, has_vision);
        observer.note_action(100, need);
        let excerpt = look(&mut observer, rows(count));
        assert_eq!(
            (excerpt.has_picture, excerpt.note.is_none()),
            (has_picture, is_whole),
            "{need:?} {count}"
        );
    }
}

#[test]
fn only_a_model_whose_space_is_known_may_name_a_place_of_its_own() {
    use PointingSpace::{Thousandths, Unknown};
    for (space, is_that_model, may) in
        [(Thousandths, true, true), (Thousandths, false, false), (Unknown, true, false)]
    {
        let mut observer = Observer::default();
        observer.set_model(space, true);
        observer.begin_reply(1, is_that_model);
        observer.note_listed(vec![[70, 80]]);
        let trusted = [[10.0, 20.0], [70.0, 80.0], [11.0, 20.0]]
            .map(|at| observer.can_trust(at, [[10, 20]].into_iter()));
        assert_eq!(trusted, [true, true, may]);
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn no_observation_takes_more_than_its_step_has_left(
        screens in prop::collection::vec(prop::collection::vec("[a-zA-Z0-9 /é]{1,90}", 0..120), 1..4),
        spent in 0..400usize,
        need in prop::sample::select(vec![PictureNeed::AfterText, PictureNeed::BeforeText, PictureNeed::Always]),
    ) {
        let mut observer = observer();
        for screen in screens {
            observer.note_action(spent, need);
            let excerpt = look(&mut observer, screen.iter().map(|text| phrase(text, [900, 700])).collect());
            let picture = usize::from(excerpt.has_picture) * tokens::of_picture(observer.coordinates(SCREEN).picture);
            prop_assert!(spent + picture + tokens::of_json(&excerpt.phrases) <= RESULT_TOKENS + 1);
        }
    }
}
