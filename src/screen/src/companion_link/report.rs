//! Defines and sanitises the companion's report. Like the screen's text, it is never an instruction.

use base::privacy::mask_cards;
use capture::deny_list::DenyList;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::NoReportError;

const MAX_ITEMS: usize = 100;
const MAX_NAME_CHARS: usize = 500;
const MAX_TEXT_CHARS: usize = 4000;

/// A newer companion may send more, so an unknown field is no mistake.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[schema(as = HostContext)]
pub struct CompanionReport {
    /// Of the window in front.
    pub app: String,
    pub title: String,
    windows: Option<Vec<ListedWindow>>,
    pub focused_text: Option<String>,
    /// The names of the selected files.
    selected: Option<Vec<String>>,
    /// Names this very set of files to the companion.
    pub selection: Option<String>,
    /// False if their file manager is not the window in front.
    selection_in_front: Option<bool>,
    locked: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Window {
    pub app: String,
    pub title: String,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a title, or an object with `app` and `title`")]
enum ListedWindow {
    Title(String),
    Whole(Window),
}

impl CompanionReport {
    pub fn front(&self) -> Window {
        Window { app: self.app.clone(), title: self.title.clone() }
    }

    pub fn windows(&self) -> impl Iterator<Item = Window> {
        self.windows.iter().flatten().map(|listed| match listed {
            ListedWindow::Title(title) => Window { app: String::new(), title: title.clone() },
            ListedWindow::Whole(window) => window.clone(),
        })
    }

    pub fn selected(&self) -> &[String] {
        self.selected.as_deref().unwrap_or_default()
    }

    /// Returns whether "this" most likely means the selected files. A file may stay selected for hours.
    pub fn shows_files(&self) -> bool {
        !self.selected().is_empty() && self.selection_in_front != Some(false)
    }

    /// Truncates the report to its limits, and removes what must not be passed on or stored.
    pub(super) fn sanitized(self, list: &DenyList) -> Result<Self, NoReportError> {
        let is_denied = |window: &Window| [&window.app, &window.title].iter().any(|it| list.is_in(it));
        let Window { app, title } = match self.front().sanitized() {
            _ if self.locked == Some(true) => return Err(NoReportError::Locked),
            front if is_denied(&front) => return Err(NoReportError::Denied),
            front => front,
        };
        let windows =
            self.windows().take(MAX_ITEMS).map(Window::sanitized).filter(|window| !is_denied(window));
        let text = self.focused_text.as_deref().map(|text| mask_cards(text.trim()));
        let text = text.map(|text| text.chars().take(MAX_TEXT_CHARS).collect::<String>());
        // A third-party companion may send paths. The box needs only the names.
        let name = |file: &String| mask_cards(&one_line(file.rsplit(['/', '\\']).next().unwrap_or(file)));
        let selected = Vec::from_iter(self.selected().iter().take(MAX_ITEMS).map(name));
        Ok(Self {
            app,
            title,
            windows: Some(windows.map(ListedWindow::Whole).collect()),
            focused_text: text.filter(|text| !text.is_empty() && !list.is_in(text)),
            // The names are kept all or none, since a file is requested by its index.
            selected: Some(selected).filter(|names| !names.iter().any(|name| list.is_in(name))),
            selection_in_front: self.selection_in_front,
            selection: self.selection.as_deref().map(one_line),
            locked: None,
        })
    }
}

impl Window {
    fn sanitized(self) -> Self {
        Self { app: one_line(&self.app), title: mask_cards(&one_line(&self.title)) }
    }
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
        let deny_list = SharedDenyList::new(&PrivacyConfig { deny: vec!["KeePass".into()], strict: false });
        serde_json::from_value::<CompanionReport>(report).unwrap().sanitized(&deny_list.current())
    }

    #[test]
    fn the_deny_list_matches_the_app_or_the_title_of_the_window_in_front() {
        for (app, title) in [("org.keepassxc.KeePassXC", "Passwords"), ("firefox", "Help - keepass")] {
            assert_eq!(sanitized(json!({"app": app, "title": title})).unwrap_err(), NoReportError::Denied);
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
