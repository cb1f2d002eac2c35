use std::ops::Range;
use std::time::Duration;

use base::store::Store;
use base::time_phrase::ALL_TIME;
use protocol::{Rect, Seconds, WallTime};
use rusqlite::{Connection, StatementStatus};

use super::listing::{self, PageRequest};
use super::rows::{self, Occurrence};
use super::{rebuild, search, summary, windows};
use crate::companion_link::Window;

fn at(hour: i64) -> WallTime {
    WallTime(hour * 3_600_000)
}

/// Makes each line appear for a second at its hour. Lines of one hour stand below each other.
fn seen(lines: &[(&str, i64)]) -> Vec<Occurrence> {
    let occurrence = |(id, &(text, hour)): (i64, &(&str, i64))| {
        let place = Rect { x: 40, y: 20 * (id % 50) as u32, width: 300, height: 16 };
        let lasted = Some(Seconds(Duration::from_secs(1)));
        Occurrence { id, screen: "main".into(), text: text.into(), began: at(hour), lasted, place }
    };
    (1..).zip(lines).map(occurrence).collect()
}

async fn with(occurrences: Vec<Occurrence>, test: impl FnOnce(&Connection) + Send + 'static) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    store.transact(move |db| rows::put(db, &occurrences).map(|()| test(db))).await.unwrap();
}

fn found(db: &Connection, words: &str, span: Range<WallTime>) -> Vec<String> {
    let ids = search::by_words(db, words, &span, 0).unwrap();
    ids.into_iter().map(|id| search::describe(db, id, &span).unwrap().unwrap().occurrence.text).collect()
}

#[tokio::test]
async fn a_search_tolerates_ocr_errors_and_any_text_is_a_query() {
    let lines = [
        "Err0r wa1nut 8213",
        "Conection refused",
        "Uploadfailed twice",
        "Die Größe stimmt",
        "保存に失敗しました",
        "Saving the reports",
    ];
    with(seen(&lines.map(|line| (line, 1))), move |db| {
        for (words, which) in [
            ("walnut 8218", 0),
            ("connection", 1),
            ("upload failed", 2),
            ("GRÖSSE stimmt", 3),
            ("失敗", 4),
            ("saved report", 5),
        ] {
            assert_eq!(found(db, words, ALL_TIME)[0], lines[which], "{words}");
        }
        assert_eq!(
            found(db, "what was that error I saw?", ALL_TIME).len(),
            2,
            "with the line that says refused"
        );
        for words in ["\"", "x* NEAR(y, z) ^w", "'; DROP TABLE timeline_texts", "\0", "😀", "giraffe"] {
            assert_eq!(found(db, words, ALL_TIME), [""; 0], "{words}");
        }
    })
    .await;
}

#[tokio::test]
async fn a_common_word_is_found_at_its_time_and_an_old_text_when_it_is_back() {
    let noise: Vec<_> = (0..4000).map(|number| format!("error number {number}")).collect();
    let mut lines = vec![("error in the morning", 1), ("error disk full", 1)];
    lines.extend(noise.iter().map(|text| (text.as_str(), 5)));
    lines.push(("error disk full", 9));
    with(seen(&lines), |db| {
        assert_eq!(found(db, "error", at(1)..at(2)).len(), 2);
        assert_eq!(found(db, "error", ALL_TIME)[0], "error disk full");
        assert_eq!(found(db, "error number 17", ALL_TIME)[0], "error number 17");
        assert_eq!(rows::totals(db).unwrap().texts, 4002, "a text is stored once");
    })
    .await;
}

#[tokio::test]
async fn a_match_has_the_lines_that_stood_around_it() {
    let mut occurrences =
        seen(&[("Window title", 0), ("Could not save", 2), ("Code 4127", 2), ("Later on", 3)]);
    occurrences[0].lasted = None;
    with(occurrences, |db| {
        let id = search::by_words(db, "4127", &ALL_TIME, 0).unwrap()[0];
        assert_eq!(
            search::describe(db, id, &ALL_TIME).unwrap().unwrap().surroundings,
            "Window title\nCould not save\nCode 4127"
        );
    })
    .await;
}

#[tokio::test]
async fn a_span_is_listed_whole_and_in_rows_whatever_the_size_of_a_page() {
    let mut occurrences = seen(&[
        ("all day", 0),
        ("too early", 1),
        ("Boot mode", 3),
        ("UEFI", 3),
        ("next", 3),
        ("later", 4),
        ("too late", 6),
    ]);
    occurrences[0].lasted = None;
    occurrences[2].place.width = 90;
    occurrences[3].place = Rect { x: 160, width: 40, ..occurrences[2].place };
    with(occurrences, |db| {
        for size in 2..7 {
            let mut request = PageRequest { screen: None, span: at(2)..at(5), after: Some(0), size };
            let mut listed = Vec::new();
            while request.after.is_some() {
                let rows;
                (rows, request.after) = listing::into_rows(listing::phrases(db, &request).unwrap(), size);
                listed.extend(rows);
            }
            let texts =
                |rows: &[search::TextMatch]| Vec::from_iter(rows.iter().map(|it| it.occurrence.text.clone()));
            assert_eq!(texts(&listed), ["all day", "Boot mode   UEFI", "next", "later"], "{size}");
            assert_eq!(
                texts(&listing::into_passages(listed)),
                ["all day", "Boot mode   UEFI\nnext", "later"]
            );
        }
    })
    .await;
}

#[tokio::test]
async fn a_span_is_summed_up_by_page_or_else_by_window() {
    let page = |title, hour| [("Menu", hour), (title, hour), ("Some of its text", hour)];
    let lines = [&page("Inbox", 1)[..], &page("Budget 2027", 2), &[("Saved", 3)], &page("Inbox", 4)].concat();
    let mut occurrences = seen(&lines);
    for line in &mut occurrences {
        line.place.height *= if ["Inbox", "Budget 2027"].contains(&&*line.text) { 2 } else { 1 };
        let hours = if line.began == at(2) { 2 } else { 1 };
        line.lasted = Some(Seconds(Duration::from_secs(3600 * hours)));
    }
    with(occurrences, |db| {
        let pages = || {
            let pages = summary::summarize(db, &ALL_TIME, at(9)).unwrap().into_iter();
            Vec::from_iter(
                pages.map(|it| (it.occurrence.duration().0.as_secs() / 3600, it.times, it.occurrence.text)),
            )
        };
        assert_eq!(pages(), [(2, 2, "Inbox".into()), (2, 1, "Budget 2027".into())]);
        let window = Window { app: "browser".into(), title: "Work".into() };
        (1..=10).for_each(|id| windows::put(db, id, &window).unwrap());
        assert_eq!(pages(), [(4, 1, "Inbox".into())]);
    })
    .await;
}

#[tokio::test]
async fn old_lines_expire_frames_go_before_text_and_nothing_is_left_over() {
    with(seen(&[("old line", 1), ("seen twice", 1), ("seen twice", 5), ("new line", 6)]), |db| {
        assert_eq!(rows::expire(db, at(2)).unwrap(), 2);
        assert_eq!(
            (found(db, "line", ALL_TIME), found(db, "twice", ALL_TIME).len()),
            (vec!["new line".into()], 1)
        );

        let text_bytes = rows::totals(db).unwrap().bytes;
        rows::put_frame(db, &"main".into(), at(6), &[0; 5000]).unwrap();
        while rows::trim(db, text_bytes).unwrap() > 0 {}
        assert_eq!((rows::frame(db, 1).unwrap(), rows::totals(db).unwrap().texts), (None, 2));

        while rows::trim(db, 0).unwrap() > 0 {}
        let terms: i64 = db.query_row("SELECT count(*) FROM timeline_terms", [], |row| row.get(0)).unwrap();
        assert_eq!((rows::totals(db).unwrap().bytes, terms), (0, 0));
    })
    .await;
}

#[tokio::test]
async fn a_line_that_is_forgotten_or_retracted_takes_the_frames_that_show_it() {
    with(seen(&[("forgotten", 1), ("taken back", 2), ("kept", 3)]), |db| {
        (1..=3).for_each(|hour| rows::put_frame(db, &"main".into(), at(hour), b"jpeg").unwrap());
        assert_eq!(rows::forget(db, &(WallTime(3_600_500)..WallTime(3_600_600))).unwrap(), 1);
        rows::retract(db, 2).unwrap();
        assert_eq!([1, 2, 3].map(|id| rows::frame(db, id).unwrap().is_some()), [false, false, true]);
    })
    .await;
}

#[tokio::test]
async fn a_window_is_stored_once_for_a_run_of_lines_and_goes_with_the_last_of_them() {
    let lines = [("one", 1), ("two", 2), ("unreported", 3), ("four", 4), ("five", 5)];
    with(seen(&lines), |db| {
        let window = Window { app: "mail".into(), title: "Inbox".into() };
        [1, 2, 4, 5].into_iter().for_each(|id| windows::put(db, id, &window).unwrap());
        let runs =
            || db.query_row("SELECT count(*) FROM timeline_windows", [], |row| row.get::<_, i64>(0)).unwrap();
        let known = || [1, 2, 3, 4, 5].map(|id| windows::get(db, id).unwrap().is_some());
        assert_eq!((known(), runs()), ([true, true, false, true, true], 2));
        for (id, left) in [(1, 2), (2, 1), (5, 1)] {
            rows::remove(db, id).unwrap();
            assert_eq!(runs(), left);
        }
        rows::recover(db).unwrap();
        assert_eq!(known(), [false, false, false, true, false], "the next line will be number 5");
    })
    .await;
}

#[tokio::test]
async fn a_text_that_outlives_its_first_occurrence_is_still_stored_once() {
    let occurrences = seen(&[("seen thrice", 1), ("seen thrice", 3), ("seen thrice", 5)]);
    with(occurrences[..1].into(), move |db| {
        rows::put(db, &occurrences[1..2]).unwrap();
        rows::expire(db, at(2)).unwrap();
        rows::put(db, &occurrences[2..]).unwrap();
        let found = search::describe(db, search::by_words(db, "thrice", &ALL_TIME, 0).unwrap()[0], &ALL_TIME);
        let found = found.unwrap().unwrap();
        assert_eq!((found.times, found.occurrence.began, rows::totals(db).unwrap().texts), (2, at(5), 1));
    })
    .await;
}

#[tokio::test]
async fn a_crash_ends_open_spans_and_a_clock_that_is_set_moves_only_this_runs() {
    let mut occurrences = seen(&[("left open", 1), ("before the crash", 2), ("this run", 0)]);
    occurrences[0].lasted = None;
    with(occurrences, |db| {
        rows::recover(db).unwrap();
        assert_eq!(rows::last_id(db).unwrap(), 3);
        rows::shift(db, 2, 0, at(8).0).unwrap();
        assert_eq!(found(db, "open crash run", at(3)..at(9)), ["this run"]);
        assert_eq!(found(db, "open crash run", at(2)..at(3)).len(), 2);
    })
    .await;
}

#[tokio::test]
async fn what_is_forgotten_leaves_no_byte_however_the_pages_have_been_split() {
    let texts: Vec<_> = (0..3000)
        .map(|number| format!("{} x{number}", if number % 3 == 0 { "zebrasecret" } else { "kept" }))
        .collect();
    let occurrences = seen(&Vec::from_iter(
        (0..).zip(&texts).map(|(number, text)| (text.as_str(), 1 + 4 * i64::from(number % 3 > 0))),
    ));
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    for batch in occurrences.chunks(300).map(<[_]>::to_vec) {
        store.transact(move |db| rows::put(db, &batch)).await.unwrap();
    }
    let holds = |text: &str| {
        let mut files = std::fs::read_dir(folder.path())
            .unwrap()
            .map(|file| std::fs::read(file.unwrap().path()).unwrap());
        files.any(|bytes| bytes.windows(text.len()).any(|window| window == text.as_bytes()))
    };
    assert!(holds("zebra"));
    while store.transact(|db| rows::forget(db, &(at(0)..at(2)))).await.unwrap() > 0 {}
    store.scrub().await.unwrap();
    assert!(!holds("zebra") && holds("kept x2999"));
    assert_eq!(store.transact(|db| Ok(found(db, "kept x2999", ALL_TIME))).await.unwrap()[0], "kept x2999");
}

#[tokio::test]
async fn forgetting_much_at_once_leaves_what_batches_would() {
    let texts = Vec::from_iter((0..300).map(|number| format!("line{} word{}", number % 170, number % 7)));
    let mut lines = Vec::from_iter((0..).zip(&texts).map(|(number, text)| (text.as_str(), number / 50)));
    lines.extend([("line60 word4", 8), ("zebra", 2), ("alone", 9)]);
    with(seen(&lines), |db| {
        (0..6).for_each(|hour| rows::put_frame(db, &"main".into(), at(hour), b"jpeg").unwrap());
        db.execute_batch("CREATE VIRTUAL TABLE temp.words USING fts5vocab (main, timeline_index, instance)").unwrap();
        let after = |forget: fn(&Connection, &Range<WallTime>) -> rusqlite::Result<usize>| {
            db.execute_batch("SAVEPOINT whole").unwrap();
            let deleted = forget(db, &(at(1)..at(4))).unwrap();
            let select = "SELECT id || text FROM timeline_texts UNION ALL SELECT term FROM timeline_terms
                UNION ALL SELECT 'seen ' || id FROM timeline_sightings UNION ALL SELECT 'frame ' || id FROM timeline_frames
                UNION ALL SELECT term || doc FROM words UNION ALL SELECT texts || ' ' || bytes FROM timeline_totals";
            let left = base::store::list(db, select, [], |row| row.get::<_, String>(0)).unwrap();
            let traces = "SELECT 1 FROM timeline_index_data WHERE instr(block, CAST('zebra' AS BLOB))";
            assert!(!db.prepare(traces).unwrap().exists([]).unwrap());
            db.execute_batch("ROLLBACK TO whole").unwrap();
            (deleted, left)
        };
        let at_once = after(rebuild::forget);
        assert_eq!((at_once.0, &at_once), (151, &after(rows::forget)));
        assert_eq!(rebuild::forget(db, &(at(9)..at(10))).unwrap(), 0, "one line is left to a batch");
    })
    .await;
}

#[tokio::test]
async fn what_was_shown_is_found_however_long_it_stayed_and_without_a_scan() {
    let mut lines = seen(&Vec::from_iter((0..2000).map(|hour| ("An earlier page", hour))));
    lines.iter_mut().for_each(|line| line.lasted = Some(Seconds(Duration::from_mins(20))));
    for (id, minutes) in (3000..).zip([Some(5), Some(10), Some(11), Some(360), Some(361), Some(90_000), None])
    {
        let lasted = minutes.map(Duration::from_mins);
        let began = at(2001) - lasted.unwrap_or(Duration::from_hours(1000));
        lines.push(Occurrence { id, began, lasted: lasted.map(Seconds), ..lines[0].clone() });
    }
    with(lines, |db| {
        let mut select = db.prepare(&rows::latest_ids_during()).unwrap();
        let ids = select.query_map((at(2001), at(2001).next(), 10), |row| row.get::<_, i64>(0)).unwrap();
        assert_eq!(Vec::from_iter(ids.map(Result::unwrap)), Vec::from_iter(3000..3007));
        assert!(select.get_status(StatementStatus::VmStep) < 1000);
    })
    .await;
}
