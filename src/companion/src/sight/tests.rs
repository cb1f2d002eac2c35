use serde_json::json;

use super::*;

fn window(id: usize, app: &str, title: &str) -> Window {
    let is_file_manager = app == "Thunar";
    Window { id: WindowId(id), process: None, app: app.into(), title: title.into(), is_file_manager }
}

fn scene(windows: &[&Window]) -> Scene {
    let windows: Vec<_> = windows.iter().copied().cloned().collect();
    Scene { foreground: windows.first().cloned(), windows }
}

fn paths(names: &[&str]) -> Selected {
    Ok(names.iter().map(|name| PathBuf::from("/home/ada").join(name)).collect())
}

/// With a file manager in front, in which a.pdf and b.pdf are selected.
fn selecting(now: Instant) -> (Sight, Window, String) {
    let (mut sight, files) = (Sight::default(), window(1, "Thunar", "ada"));
    sight.see_scene(scene(&[&files]), now);
    sight.see_selected(&files, paths(&["b.pdf", "a.pdf"]), now);
    let id = sight.report(now).unwrap().selection.unwrap();
    (sight, files, id)
}

#[test]
fn a_report_has_names_and_no_paths() {
    let now = Instant::now();
    let (sight, _, id) = selecting(now);
    let expected = json!({
        "app": "Thunar", "title": "ada", "windows": [{"app": "Thunar", "title": "ada"}],
        "selected": ["a.pdf", "b.pdf"], "selection": id, "selection_in_front": true, "locked": false,
    });
    assert_eq!(json!(sight.report(now)), expected);
}

#[test]
fn while_any_source_says_locked_nothing_else_is_read_told_or_given() {
    let now = Instant::now();
    let (mut sight, _, id) = selecting(now);
    sight.see_lock("logind", true);
    sight.see_lock("screensaver", false);

    assert_eq!(json!(sight.report(now)), json!({"app": "", "title": "", "locked": true}));
    assert_eq!(sight.offer(&id, now), Err(Refusal::Locked));
    assert_eq!((sight.foreground(), sight.file_manager()), (None, None));
    sight.see_lock("logind", false);
    assert!(sight.offer(&id, now).is_ok());
}

#[test]
fn the_id_changes_with_the_set_of_files_and_never_returns() {
    let now = Instant::now();
    let (mut sight, files, id) = selecting(now);
    sight.see_selected(&files, paths(&["a.pdf", "b.pdf"]), now);
    assert!(sight.offer(&id, now).is_ok());

    for names in [&["a.pdf"][..], &["a.pdf", "b.pdf"]] {
        sight.see_selected(&files, paths(names), now);
        assert_eq!(sight.offer(&id, now), Err(Refusal::Outdated));
        assert_eq!(sight.report(now).unwrap().selected, names);
    }
}

#[test]
fn a_selection_outlasts_the_focus_but_not_its_window() {
    let now = Instant::now();
    let (mut sight, files, id) = selecting(now);
    let (browser, other) = (window(2, "firefox", "Afterimage"), window(3, "Thunar", "never active"));
    sight.see_scene(scene(&[&browser, &other, &files]), now);
    assert_eq!(sight.file_manager().as_ref(), Some(&files));
    assert!(sight.offer(&id, now).is_ok());

    sight.see_scene(scene(&[&browser, &other]), now);
    sight.see_selected(&files, paths(&["late.pdf"]), now);
    assert_eq!((sight.file_manager(), sight.report(now).unwrap().selection), (None, None));
}

#[test]
fn at_the_start_the_topmost_file_manager_counts_as_active_last() {
    let (upper, lower) = (window(2, "Thunar", "upper"), window(3, "Thunar", "lower"));
    let mut sight = Sight::default();
    sight.see_scene(scene(&[&window(1, "XTerm", "bash"), &upper, &lower]), Instant::now());
    assert_eq!(sight.file_manager(), Some(upper));
}

#[test]
fn readings_run_out_one_by_one() {
    let start = Instant::now();
    let (mut sight, files, id) = selecting(start);
    sight.see_text(&files, Some("words".into()), start);
    sight.see_scene(scene(&[&files]), start);
    assert!(sight.report(start).unwrap().focused_text.is_some());
    assert_eq!(sight.report(start + TEXT_LASTS).unwrap().focused_text, None);
    assert_eq!(sight.report(start + SCENE_LASTS), None);

    let later = start + SELECTION_LASTS;
    sight.see_scene(scene(&[&files]), later);
    assert_eq!(sight.report(later).unwrap().selection, None);
    assert_eq!(sight.offer(&id, later), Err(Refusal::Outdated));
    sight.see_selected(&files, paths(&["a.pdf", "b.pdf"]), later);
    assert!(sight.offer(&id, later).is_ok(), "a file manager that was only slow keeps its id");
}

#[test]
fn text_goes_out_only_under_the_title_that_it_was_read_under() {
    let now = Instant::now();
    let (news, bank) = (window(1, "firefox", "News"), window(1, "firefox", "Bank"));
    let mut sight = Sight::default();
    sight.see_scene(scene(&[&news]), now);
    sight.see_text(&news, Some("balance".into()), now);
    assert_eq!(sight.report(now).unwrap().focused_text, None);
    sight.see_scene(scene(&[&bank]), now);
    assert_eq!(sight.report(now).unwrap().focused_text, None);
}

#[test]
fn everything_is_bounded_in_characters() {
    let now = Instant::now();
    let long = window(1, "Thunar", &"é".repeat(501));
    let mut sight = Sight::default();
    sight.see_text(&long, Some("é".repeat(4001)), now);
    sight.see_scene(scene(&[&long; 101]), now);
    sight.see_selected(&long, Ok((0..101).map(|n| n.to_string().into()).collect()), now);

    let report = sight.report(now).unwrap();
    assert_eq!(report.foreground.title, "é".repeat(500));
    assert_eq!(report.focused_text, Some("é".repeat(4000)));
    assert_eq!((report.windows.len(), report.selected.len()), (100, 0));
    assert_eq!(sight.remark(), Some(TOO_MANY));
}
