//! Sanitises the companion's report. Like the screen's text, it is never an instruction.

use base::privacy::Redactor;
use base::text::truncate_chars;
use capture::deny_list::DenyList;
use protocol::companion::{
    CompanionReport, ListedWindow, MAX_NAME_CHARS, MAX_SELECTED, MAX_TEXT_CHARS, MAX_WINDOWS, Window,
};

use super::NoReportError;

/// Truncates the report to its limits, and removes what must not be passed on or stored.
pub(super) fn sanitize(report: CompanionReport, list: &DenyList) -> Result<CompanionReport, NoReportError> {
    let find =
        |window: &Window| list.find_in_title(&window.app).or_else(|| list.find_in_title(&window.title));
    if report.locked == Some(true) {
        return Err(NoReportError::Locked);
    }
    let front = sanitize_window(report.front());
    if let Some(phrase) = find(&front) {
        return Err(NoReportError::Denied(phrase.into()));
    }
    let Window { app, title } = front;
    let windows =
        report.windows().take(MAX_WINDOWS).map(sanitize_window).filter(|window| find(window).is_none());
    let text = report.focused_text.as_deref().map(|text| Redactor::text(text.trim()));
    let text = text.map(|text| truncate_chars(&text, MAX_TEXT_CHARS));
    // A third-party companion may send paths. The box needs only the names.
    let name = |file: &String| Redactor::text(&one_line(file.rsplit(['/', '\\']).next().unwrap_or(file)));
    let selected = Vec::from_iter(report.selected().iter().take(MAX_SELECTED).map(name));
    Ok(CompanionReport {
        app,
        title,
        windows: Some(windows.map(ListedWindow::Whole).collect()),
        focused_text: text.filter(|text| !text.is_empty() && !list.is_in(text)),
        // The names are kept all or none, since a file is requested by its index.
        selected: Some(selected).filter(|names| !names.iter().any(|name| list.is_in(name))),
        selection_in_front: report.selection_in_front,
        selection: report.selection.as_deref().map(one_line),
        locked: None,
    })
}

fn sanitize_window(window: Window) -> Window {
    Window { app: one_line(&window.app), title: Redactor::text(&one_line(&window.title)) }
}

fn one_line(text: &str) -> String {
    text.trim().chars().take(MAX_NAME_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

#[cfg(test)]
mod tests {
    use base::config::PrivacyConfig;
    use capture::deny_list::SharedDenyList;
    use serde_json::{Value, json};

    use super::*;

    fn sanitized(report: Value) -> Result<CompanionReport, NoReportError> {
        let deny_list =
            SharedDenyList::new(&PrivacyConfig { deny: vec!["KeePass".into()], ..Default::default() });
        sanitize(serde_json::from_value(report).unwrap(), &deny_list.current())
    }

    #[test]
    fn the_deny_list_matches_the_app_or_the_title_of_the_window_in_front() {
        for (app, title) in [("org.keepassxc.KeePassXC", "Passwords"), ("firefox", "Help - keepass")] {
            assert_eq!(
                sanitized(json!({"app": app, "title": title})).unwrap_err(),
                NoReportError::Denied("KeePass".into())
            );
        }
        let locked = json!({"app": "", "title": "", "locked": true});
        assert_eq!(sanitized(locked).unwrap_err(), NoReportError::Locked);
    }

    #[test]
    fn a_sanitized_report_has_no_denied_window_card_number_path_or_line_break() {
        let report = sanitized(json!({
            "app": "mail", "title": "Card\n4111 1111 1111 1111", "focused_text": "my KeePass key",
            "windows": ["Notes", {"app": "keepassxc", "title": "Mine"}, {"title": "Inbox"}],
            "selected": ["/home/a b/lease.pdf", "C:\\Docs\\Größe.pdf"], "added_later": 1,
        }))
        .unwrap();
        assert_eq!((report.title.as_str(), &report.focused_text), ("Card •••• •••• •••• 1111", &None));
        assert_eq!(Vec::from_iter(report.windows().map(|window| window.title)), ["Notes", "Inbox"]);
        assert_eq!(report.selected(), ["lease.pdf", "Größe.pdf"]);
        let exports = json!({"app": "", "title": "", "selected": ["a.pdf", "KeePass export.csv"]});
        assert!(sanitized(exports).unwrap().selected().is_empty());
    }
}
