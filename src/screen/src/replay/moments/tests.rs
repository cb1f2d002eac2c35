//! Tests grouping, ranking and excerpts together, on lines as the stream gives them.

use capture::stream::Arrival;
use protocol::Doubt;

use super::*;

const WIDTH: u32 = 800;

fn time(seconds: f64) -> Timestamp {
    Timestamp::default() + Duration::from_secs_f64(seconds)
}

/// The lines of a minute. Each letter is ten pixels wide, and each row twenty high.
#[derive(Default)]
struct Minute(Vec<Line>);

impl Minute {
    fn show(&mut self, text: &str, [column, row]: [u32; 2], span: Range<f64>) -> &mut Line {
        let mut line = Line::typeset(self.0.len() as u64, text, time(span.start), Some(time(span.end)));
        (line.area.x, line.area.y) = (10 * column, 20 * row);
        self.0.push(line);
        self.0.last_mut().unwrap()
    }

    fn page(&mut self, topic: &str, span: Range<f64>) {
        for row in 0..20 {
            self.show(&format!("{topic} has entry {row}"), [0, row], span.clone());
        }
    }

    /// Scrolls ten lines a second past, and clears the screen at the end of `span`.
    fn log(&mut self, span: Range<f64>, special: (u32, &str)) {
        for number in 0..((span.end - span.start) * 10.0) as u32 {
            let began = span.start + f64::from(number) / 10.0;
            let text = if number == special.0 { special.1.into() } else { format!("probing slot {number}") };
            self.show(&text, [0, 24], began..span.end.min(began + 2.0)).has_scrolled = true;
        }
    }

    fn ranked(&self, question: &str) -> Vec<(RankedMoment, Excerpt)> {
        let window =
            Window { span: time(0.0)..time(60.0), breaks: Vec::new(), widths: vec![(time(0.0), WIDTH)] };
        let question = Question::new(question);
        let at = time(59.99).earlier_by(question.time.map_or(Duration::ZERO, |it| it.ago));
        let asked = question.time.map(|it| at.earlier_by(it.slack)..at + it.slack);
        let lines = Vec::from_iter(self.0.iter().cloned().map(Arc::new));
        let ranked = rank(find(&lines, &window, at), &question, asked.as_ref(), &window);
        let moments = ranked.into_iter().filter(|it| it.moment.kind != MomentKind::Screen);
        moments.map(|it| (it.clone(), Excerpt::new(&it, &window, 200))).collect()
    }

    fn texts(&self, question: &str) -> Vec<String> {
        self.ranked(question).into_iter().map(|(_, excerpt)| excerpt.rows.join("|")).collect()
    }

    fn focus(&self, question: &str) -> String {
        let (_, excerpt) = self.ranked(question).remove(0);
        excerpt.rows[excerpt.focus].clone()
    }
}

/// Three pages in turn, a scroll and some typing, with three messages on top.
fn busy() -> Minute {
    let mut minute = Minute::default();
    minute.page("The invoice list", 0.0..15.0);
    minute.page("The printer manual", 15.0..30.0);
    minute.log(30.0..45.0, (40, "fan speed raised"));
    minute.page("The calendar", 45.0..60.0);
    minute.show("see you at the station", [50, 2], 50.0..55.0).arrival = Arrival::Typed;
    minute.show("Try once more later", [50, 31], 5.0..6.5);
    minute.show("Upload failed", [50, 30], 5.1..6.5);
    minute.show("The printer is out of paper", [50, 30], 36.0..36.07);
    minute.show("Meeting moved to Friday", [50, 30], 48.0..50.0);
    minute
}

#[test]
fn messages_outrank_pages_scrolling_and_typing() {
    let mut best = busy().texts("what just flashed?")[..3].to_vec();
    best.sort();
    assert_eq!(
        best,
        ["Meeting moved to Friday", "The printer is out of paper", "Upload failed|Try once more later"]
    );
}

#[test]
fn the_question_decides_by_its_words_its_time_or_an_error() {
    for (question, wanted) in [
        ("what did it say about the printer?", "The printer is out of paper"),
        ("anything about meetings?", "Meeting moved to Friday"),
        ("when is the meetimg?", "Meeting moved to Friday"),
        ("what went wrong?", "Upload failed"),
        ("Was war das für ein Fehler?", "Upload failed"),
        ("what was the fan doing?", "fan speed raised"),
        ("what appeared about 23.9 seconds ago?", "The printer is out of paper"),
    ] {
        assert_eq!(busy().focus(question), wanted, "{question}");
    }
}

#[test]
fn a_log_is_cut_to_the_line_that_is_asked_for_and_dated_by_it() {
    let (ranked, excerpt) = busy().ranked("fan").remove(0);
    assert!(excerpt.rows.join("|").contains("slot 39|fan speed raised|probing slot 41"), "{excerpt:?}");
    assert!(excerpt.rows.concat().len() <= 200);
    assert_eq!((ranked.span().start, excerpt.shown_at), (time(34.0), time(34.0)));
}

#[test]
fn the_failure_before_a_reset_comes_first_and_is_unwrapped() {
    let mut minute = Minute::default();
    minute.log(10.0..20.0, (5, "ACPI error: table is missing"));
    let panic = "[ 9.1] Kernel panic - not syncing: the root file system could not be found on disk sda1";
    minute.show(&panic[..80], [0, 25], 19.8..20.0);
    minute.show(&panic[80..], [0, 26], 19.8..20.0);
    minute.show("Press F2 for setup", [0, 0], 21.0..23.0);
    for question in ["why does it keep restarting?", "what was that error?", "¿Por qué se reinicia?", ""] {
        assert_eq!(minute.focus(question), panic, "{question}");
    }
}

#[test]
fn copies_are_one_moment_with_their_whole_duration() {
    let mut minute = Minute::default();
    let doubt = Doubt { word: "Updale".into(), index: 4, or: None };
    minute.show("Updale installed", [5, 5], 10.0..10.07).doubts = vec![doubt];
    minute.show("Update installed", [5, 5], 10.07..12.0).arrival = Arrival::Changed;
    minute.show("Update installed", [5, 5], 12.1..13.0);
    minute.show("Update installed", [5, 5], 2.0..3.0);
    let [(ranked, excerpt)] = &minute.ranked("")[..] else { panic!("{:?}", minute.texts("")) };
    assert_eq!((ranked.span(), ranked.times), (time(10.0)..time(13.0), 2));
    assert_eq!(excerpt.rows, ["Update installed"]);
}

#[test]
fn a_clock_a_counter_a_scrap_and_covered_text_are_no_moments_unless_asked_for() {
    let mut minute = Minute::default();
    for second in 0..60 {
        let span = f64::from(second)..f64::from(second + 1);
        minute.show(&format!("10:15:{second:02}"), [70, 0], span.clone());
        minute.show(&format!("Copied {} files", 100 + second), [0, 30], span);
    }
    minute.show("Inbox", [0, 0], 0.0..60.0);
    minute.show("x", [30, 9], 7.0..8.0);
    minute.show("Dear customer", [0, 15], 0.0..20.0);
    minute.show("Dear customer", [0, 15], 25.0..60.0);
    minute.show("Every order was shipped before the end of May", [0, 20], 0.0..9.0).arrival =
        Arrival::AtStart;
    minute.show("Every order was shipped before the eno of May", [0, 20], 9.0..60.0).arrival =
        Arrival::Changed;
    assert_eq!(minute.texts("did anything go wrong?"), [""; 0]);
    assert_eq!(minute.focus("did it reach 142?"), "Copied 142 files");
}

#[test]
fn a_message_that_runs_into_the_line_beneath_it_is_no_misreading() {
    let mut minute = Minute::default();
    minute.show("the report lists every order that was shipped", [0, 5], 0.0..60.0);
    let covered = minute.show("the report lists every ord Could not save", [0, 5], 8.0..8.3);
    covered.arrival = Arrival::Changed;
    covered.doubts = vec![Doubt { word: "ord".into(), index: 2, or: None }];
    assert!(minute.focus("what was that error?").ends_with("Could not save"));
}

#[test]
fn a_count_of_no_errors_is_no_error() {
    let severity = |text| severity::of(&base::text::terms(text));
    assert!(
        ["Finished with 0 errors", "No errors found", "A terror film"]
            .map(severity)
            .iter()
            .all(|it| *it == 0.0)
    );
    assert!(["10 errors", "Échec de la connexion", "保存失败"].map(severity).iter().all(|it| *it > 0.0));
    assert!(severity("Warning") < severity("Error") && severity("Error") < severity("Fatal error"));
}

#[test]
fn a_failure_that_the_question_names_comes_before_a_graver_one() {
    let mut minute = Minute::default();
    minute.log(1.0..9.0, (20, "mv: cannot stat 'notes.txt'"));
    minute.log(11.0..19.0, (20, "mount: permission denied"));
    minute.show("main.c:1: fatal error: zlib.h is not there", [0, 3], 40.0..40.3);
    assert!(minute.focus("why did mv fail?").starts_with("mv:"));
    assert!(minute.focus("why wasn't permission given for the failed step?").starts_with("mount:"));
    assert!(minute.focus("what was that error?").contains("fatal"));
}

#[test]
fn a_panic_outranks_the_failures_that_follow_it_but_not_one_that_comes_much_later() {
    let mut minute = Minute::default();
    minute.show("Kernel panic - not syncing", [0, 3], 12.0..15.0);
    minute.show("Boot0001 failed to load", [0, 5], 19.0..20.0);
    assert!(minute.focus("what was that error?").starts_with("Kernel panic"));
    minute.show("cat: can't open notes.txt", [0, 7], 50.0..50.5);
    assert!(minute.focus("what was that error?").starts_with("cat:"));
    assert!(minute.focus("what did the kernel say?").starts_with("Kernel panic"));
}

#[test]
fn a_warning_that_flashes_all_minute_is_a_moment_and_a_steady_line_is_none() {
    let mut minute = Minute::default();
    minute.show("Quarterly report", [0, 0], 0.0..60.0);
    minute.show("Disk full", [20, 10], 0.0..60.0).blinked_at = Some(time(59.5));
    assert_eq!(minute.texts(""), ["Disk full"]);
}
