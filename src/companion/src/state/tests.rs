use serde_json::json;

use super::*;

fn window(id: usize, app: &str, title: &str) -> Window {
    let is_file_manager = app == "Thunar";
    Window { id: WindowId(id), pid: None, app: app.into(), title: title.into(), is_file_manager }
}

fn window_list(windows: &[&Window]) -> WindowList {
    let windows: Vec<_> = windows.iter().copied().cloned().collect();
    WindowList { foreground: windows.first().cloned(), windows }
}

fn paths(names: &[&str]) -> SelectedPaths {
    Ok(names.iter().map(|name| PathBuf::from("/home/ada").join(name)).collect())
}

/// Returns a state in which the foreground file manager has a.pdf and b.pdf selected.
fn with_selection(now: Instant) -> (DesktopState, Window, String) {
    let mut state = DesktopState::default();
    let files = window(1, "Thunar", "ada");
    state.update_windows(window_list(&[&files]), now);
    state.update_selection(&files, paths(&["b.pdf", "a.pdf"]), now);
    let id = state.report(now).unwrap().selection.unwrap();
    (state, files, id)
}

#[test]
fn a_report_has_names_and_no_paths() {
    let now = Instant::now();
    let (state, _, id) = with_selection(now);
    let expected = json!({
        "app": "Thunar", "title": "ada", "windows": [{"app": "Thunar", "title": "ada"}],
        "selected": ["a.pdf", "b.pdf"], "selection": id, "selection_in_front": true, "locked": false,
    });
    assert_eq!(json!(state.report(now)), expected);
}

#[test]
fn while_any_source_says_locked_nothing_else_is_read_reported_or_uploaded() {
    let now = Instant::now();
    let (mut state, _, id) = with_selection(now);
    state.update_lock("logind", true);
    state.update_lock("screensaver", false);

    assert_eq!(json!(state.report(now)), json!({"app": "", "title": "", "locked": true}));
    assert_eq!(state.available_selection(&id, now), Err(FileRequestError::Locked));
    assert_eq!((state.foreground(), state.file_manager()), (None, None));
    state.update_lock("logind", false);
    assert!(state.available_selection(&id, now).is_ok());
}

#[test]
fn the_id_changes_with_the_set_of_files_and_never_returns() {
    let now = Instant::now();
    let (mut state, files, id) = with_selection(now);
    state.update_selection(&files, paths(&["a.pdf", "b.pdf"]), now);
    assert!(state.available_selection(&id, now).is_ok());

    for names in [&["a.pdf"][..], &["a.pdf", "b.pdf"]] {
        state.update_selection(&files, paths(names), now);
        assert_eq!(state.available_selection(&id, now), Err(FileRequestError::Outdated));
        assert_eq!(state.report(now).unwrap().selected(), names);
    }
}

#[test]
fn a_selection_outlasts_the_focus_but_not_its_window() {
    let now = Instant::now();
    let (mut state, files, id) = with_selection(now);
    let browser = window(2, "firefox", "Afterimage");
    let other = window(3, "Thunar", "never active");
    state.update_windows(window_list(&[&browser, &other, &files]), now);
    assert_eq!(state.file_manager().as_ref(), Some(&files));
    assert!(state.available_selection(&id, now).is_ok());

    state.update_windows(window_list(&[&browser, &other]), now);
    state.update_selection(&files, paths(&["late.pdf"]), now);
    assert_eq!((state.file_manager(), state.report(now).unwrap().selection), (None, None));
}

#[test]
fn at_the_start_the_topmost_file_manager_counts_as_active_last() {
    let (upper, lower) = (window(2, "Thunar", "upper"), window(3, "Thunar", "lower"));
    let mut state = DesktopState::default();
    state.update_windows(window_list(&[&window(1, "XTerm", "bash"), &upper, &lower]), Instant::now());
    assert_eq!(state.file_manager(), Some(upper));
}

#[test]
fn each_reading_expires_separately() {
    let start = Instant::now();
    let (mut state, files, id) = with_selection(start);
    state.update_text(&files, Some("words".into()), start);
    state.update_windows(window_list(&[&files]), start);
    assert!(state.report(start).unwrap().focused_text.is_some());
    assert_eq!(state.report(start + TEXT_TTL).unwrap().focused_text, None);
    assert_eq!(state.report(start + WINDOW_LIST_TTL), None);

    let later = start + SELECTION_TTL;
    state.update_windows(window_list(&[&files]), later);
    assert_eq!(state.report(later).unwrap().selection, None);
    assert_eq!(state.available_selection(&id, later), Err(FileRequestError::Outdated));
    state.update_selection(&files, paths(&["a.pdf", "b.pdf"]), later);
    assert!(state.available_selection(&id, later).is_ok(), "a file manager that was only slow keeps its id");
}

#[test]
fn text_goes_out_only_under_the_title_that_it_was_read_under() {
    let now = Instant::now();
    let (news, bank) = (window(1, "firefox", "News"), window(1, "firefox", "Bank"));
    let mut state = DesktopState::default();
    state.update_windows(window_list(&[&news]), now);
    state.update_text(&news, Some("balance".into()), now);
    assert_eq!(state.report(now).unwrap().focused_text, None);
    state.update_windows(window_list(&[&bank]), now);
    assert_eq!(state.report(now).unwrap().focused_text, None);
}

#[test]
fn everything_is_bounded_in_characters() {
    let now = Instant::now();
    let long = window(1, "Thunar", &"é".repeat(501));
    let mut state = DesktopState::default();
    state.update_text(&long, Some("é".repeat(4001)), now);
    state.update_windows(window_list(&[&long; 101]), now);
    state.update_selection(&long, Ok((0..101).map(|n| n.to_string().into()).collect()), now);

    let report = state.report(now).unwrap();
    assert_eq!(report.title, "é".repeat(500));
    assert_eq!(report.focused_text, Some("é".repeat(4000)));
    assert_eq!((report.windows().count(), report.selected().len()), (100, 0));
    assert_eq!(state.selection_problem, Some(SelectionError::TooMany));
}
