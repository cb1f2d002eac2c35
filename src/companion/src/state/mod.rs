//! Holds the latest readings of the desktop, and decides what may be reported. No IO happens here.
//!
//! Each kind of reading arrives at its own rate. If one stops arriving because a program hangs, it expires
//! and is left out of the report.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use protocol::companion::{
    self, CompanionReport, ListedWindow, MAX_NAME_CHARS, MAX_SELECTED, MAX_TEXT_CHARS, MAX_WINDOWS,
};
use protocol::text::truncate_chars;

use crate::selection::{FileRequestError, Selection, SelectionError};

const WINDOW_LIST_TTL: Duration = Duration::from_secs(5);
const TEXT_TTL: Duration = Duration::from_secs(2);
const SELECTION_TTL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WindowId(pub usize);

#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub id: WindowId,
    pub pid: Option<u32>,
    pub app: String,
    pub title: String,
    pub is_file_manager: bool,
}

#[derive(Clone, Debug, Default)]
pub struct WindowList {
    pub foreground: Option<Window>,
    /// The windows in stacking order, topmost first.
    pub windows: Vec<Window>,
}

pub type SelectedPaths = Result<Vec<PathBuf>, SelectionError>;

#[derive(Default)]
pub struct DesktopState {
    window_list: WindowList,
    window_list_at: Option<Instant>,
    /// The sources that say that the session is locked.
    locked_by: BTreeSet<&'static str>,
    text: Option<FocusedText>,
    /// New text waits for the next window list, so that it is never sent under the previous tab's title.
    pending_text: Option<FocusedText>,
    file_manager: Option<WindowId>,
    selection: Option<(Selection, Instant)>,
    /// The reason why no files are reported, if the user may expect some.
    pub selection_problem: Option<SelectionError>,
}

struct FocusedText {
    window: Window,
    content: String,
    read_at: Instant,
}

impl DesktopState {
    pub fn update_windows(&mut self, list: WindowList, now: Instant) {
        let active = list.foreground.iter().find(|it| it.is_file_manager);
        let earlier = match self.window_list_at {
            None => list.windows.iter().find(|it| it.is_file_manager),
            Some(_) => list.windows.iter().find(|it| Some(it.id) == self.file_manager),
        };
        let file_manager = active.or(earlier).map(|it| it.id);
        if file_manager != self.file_manager {
            self.file_manager = file_manager;
            self.selection = None;
            self.selection_problem = None;
        }
        let newest = self.pending_text.take().or(self.text.take());
        self.text = newest.filter(|text| list.foreground.as_ref() == Some(&text.window));
        self.window_list = list;
        self.window_list_at = Some(now);
    }

    pub fn update_lock(&mut self, source: &'static str, is_locked: bool) {
        if is_locked {
            self.locked_by.insert(source);
        } else {
            self.locked_by.remove(source);
        }
    }

    pub fn update_text(&mut self, window: &Window, content: Option<String>, now: Instant) {
        let content = content.filter(|content| !content.trim().is_empty());
        self.pending_text = content.map(|content| FocusedText {
            window: window.clone(),
            content: truncate_chars(&content, MAX_TEXT_CHARS),
            read_at: now,
        });
        if self.pending_text.is_none() {
            self.text = None;
        }
    }

    pub fn update_selection(&mut self, window: &Window, selected: SelectedPaths, now: Instant) {
        if Some(window.id) != self.file_manager {
            return;
        }
        let selected = selected.and_then(|paths| match paths.len() {
            ..=MAX_SELECTED => Ok(paths),
            _ => Err(SelectionError::TooMany),
        });
        self.selection_problem = selected.as_ref().err().copied();
        let mut paths = selected.unwrap_or_default();
        // The paths are sorted so that reordering the view changes neither the id nor a file's index.
        paths.sort();
        paths.dedup();
        self.selection = match self.selection.take() {
            _ if paths.is_empty() => None,
            Some((same, _)) if same.paths == paths => Some((same, now)),
            _ => Some((Selection::new(paths), now)),
        };
    }

    /// Returns the window whose focused text should be read.
    pub fn foreground(&self) -> Option<Window> {
        self.window_list.foreground.clone().filter(|_| !self.is_locked())
    }

    /// Returns the window whose selection should be read, which is the last active file manager.
    pub fn file_manager(&self) -> Option<Window> {
        let window = self.window_list.windows.iter().find(|it| Some(it.id) == self.file_manager);
        window.filter(|_| !self.is_locked()).cloned()
    }

    /// Returns `None` while the windows are unknown, so that the box stops relying on the last report.
    pub fn report(&self, now: Instant) -> Option<CompanionReport> {
        if self.is_locked() {
            return Some(CompanionReport { locked: Some(true), ..CompanionReport::default() });
        }
        self.window_list_at.filter(|&at| now - at < WINDOW_LIST_TTL)?;
        let info = |window: &Window| companion::Window {
            app: truncate_chars(&window.app, MAX_NAME_CHARS),
            title: truncate_chars(&window.title, MAX_NAME_CHARS),
        };
        let foreground = self.window_list.foreground.as_ref();
        let companion::Window { app, title } = foreground.map(info).unwrap_or_default();
        let windows = self.window_list.windows.iter().take(MAX_WINDOWS).map(info).map(ListedWindow::Whole);
        let text = self.text.as_ref().filter(|it| now - it.read_at < TEXT_TTL);
        let selection = self.current_selection(now);
        Some(CompanionReport {
            app,
            title,
            windows: Some(Vec::from_iter(windows)).filter(|windows| !windows.is_empty()),
            focused_text: text.map(|it| it.content.clone()),
            selected: selection.map(Selection::names).filter(|names| !names.is_empty()),
            selection: selection.map(|it| it.id.clone()),
            selection_in_front: selection.map(|_| foreground.map(|it| it.id) == self.file_manager),
            locked: Some(false),
        })
    }

    /// Returns the selection with that id, if the box may have its files now.
    pub fn available_selection(&self, id: &str, now: Instant) -> Result<Selection, FileRequestError> {
        if self.is_locked() {
            return Err(FileRequestError::Locked);
        }
        self.current_selection(now).filter(|it| it.id == id).cloned().ok_or(FileRequestError::Outdated)
    }

    fn current_selection(&self, now: Instant) -> Option<&Selection> {
        self.selection.as_ref().filter(|(_, at)| now - *at < SELECTION_TTL).map(|(selection, _)| selection)
    }

    fn is_locked(&self) -> bool {
        !self.locked_by.is_empty()
    }
}
