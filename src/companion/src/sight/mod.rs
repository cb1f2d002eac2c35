//! What is known of the desktop, and what of that may be told. No IO happens here.
//!
//! Each kind of reading arrives at its own pace. One that stops arriving, because a program hangs,
//! runs out and is left out of the report.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::report::{Caption, LONGEST_TEXT, MOST_SELECTED, MOST_WINDOWS, Report, clip};
use crate::selection::{Refusal, Selection};

const SCENE_LASTS: Duration = Duration::from_secs(5);
const TEXT_LASTS: Duration = Duration::from_secs(2);
const SELECTION_LASTS: Duration = Duration::from_secs(10);

/// A part of them would pass for all of them, so none is reported.
pub const TOO_MANY: &str = "more than 100 files are selected";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WindowId(pub usize);

#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub id: WindowId,
    pub process: Option<u32>,
    pub app: String,
    pub title: String,
    pub is_file_manager: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub foreground: Option<Window>,
    /// The topmost comes first.
    pub windows: Vec<Window>,
}

/// What a file manager has selected, or a few words on why that cannot be told.
pub type Selected = Result<Vec<PathBuf>, &'static str>;

#[derive(Default)]
pub struct Sight {
    scene: Scene,
    scene_at: Option<Instant>,
    /// The sources that say that the session is locked.
    locks: BTreeSet<&'static str>,
    text: Option<Text>,
    /// Waits for the next scene, lest a new tab's text go out under the old tab's title.
    next_text: Option<Text>,
    file_manager: Option<WindowId>,
    selection: Option<(Selection, Instant)>,
    remark: Option<&'static str>,
}

struct Text {
    of: Window,
    words: String,
    at: Instant,
}

impl Sight {
    pub fn see_scene(&mut self, scene: Scene, now: Instant) {
        let active = scene.foreground.iter().find(|it| it.is_file_manager);
        let earlier = match self.scene_at {
            None => scene.windows.iter().find(|it| it.is_file_manager),
            Some(_) => scene.windows.iter().find(|it| Some(it.id) == self.file_manager),
        };
        let file_manager = active.or(earlier).map(|it| it.id);
        if file_manager != self.file_manager {
            (self.file_manager, self.selection, self.remark) = (file_manager, None, None);
        }
        let newest = self.next_text.take().or(self.text.take());
        self.text = newest.filter(|text| scene.foreground.as_ref() == Some(&text.of));
        (self.scene, self.scene_at) = (scene, Some(now));
    }

    pub fn see_lock(&mut self, source: &'static str, is_locked: bool) {
        if is_locked {
            self.locks.insert(source);
        } else {
            self.locks.remove(source);
        }
    }

    pub fn see_text(&mut self, of: &Window, words: Option<String>, now: Instant) {
        let words = words.filter(|words| !words.trim().is_empty());
        self.next_text =
            words.map(|words| Text { of: of.clone(), words: clip(&words, LONGEST_TEXT), at: now });
        if self.next_text.is_none() {
            self.text = None;
        }
    }

    pub fn see_selected(&mut self, of: &Window, selected: Selected, now: Instant) {
        if Some(of.id) != self.file_manager {
            return;
        }
        let selected = selected.and_then(|paths| match paths.len() {
            ..=MOST_SELECTED => Ok(paths),
            _ => Err(TOO_MANY),
        });
        self.remark = selected.as_ref().err().copied();
        let mut paths = selected.unwrap_or_default();
        // So that sorting the view another way changes neither the id nor a file's index.
        paths.sort();
        paths.dedup();
        self.selection = match self.selection.take() {
            _ if paths.is_empty() => None,
            Some((same, _)) if same.paths == paths => Some((same, now)),
            _ => Some((Selection::new(paths), now)),
        };
    }

    /// The window whose focused text is to be read.
    pub fn foreground(&self) -> Option<Window> {
        self.scene.foreground.clone().filter(|_| !self.is_locked())
    }

    /// The window whose selection is to be read: the file manager that was active last.
    pub fn file_manager(&self) -> Option<Window> {
        self.scene.windows.iter().find(|it| Some(it.id) == self.file_manager && !self.is_locked()).cloned()
    }

    /// Why no files are reported, if the user may expect some.
    pub fn remark(&self) -> Option<&'static str> {
        self.remark
    }

    /// Nothing while the windows are unknown, so that the box stops relying on the last report.
    pub fn report(&self, now: Instant) -> Option<Report> {
        if self.is_locked() {
            return Some(Report { locked: true, ..Report::default() });
        }
        self.scene_at.filter(|&at| now - at < SCENE_LASTS)?;
        let caption = |window: &Window| Caption::new(&window.app, &window.title);
        let selection = self.present_selection(now);
        Some(Report {
            foreground: self.scene.foreground.as_ref().map(caption).unwrap_or_default(),
            windows: self.scene.windows.iter().take(MOST_WINDOWS).map(caption).collect(),
            focused_text: self.text.as_ref().filter(|it| now - it.at < TEXT_LASTS).map(|it| it.words.clone()),
            selected: selection.map(Selection::names).unwrap_or_default(),
            selection: selection.map(|it| it.id.clone()),
            selection_in_front: selection
                .map(|_| self.scene.foreground.as_ref().map(|it| it.id) == self.file_manager),
            locked: false,
        })
    }

    /// The selection with that id, if the box may have its files now.
    pub fn offer(&self, id: &str, now: Instant) -> Result<Selection, Refusal> {
        if self.is_locked() {
            return Err(Refusal::Locked);
        }
        self.present_selection(now).filter(|it| it.id == id).cloned().ok_or(Refusal::Outdated)
    }

    fn present_selection(&self, now: Instant) -> Option<&Selection> {
        self.selection.as_ref().filter(|(_, at)| now - *at < SELECTION_LASTS).map(|(selection, _)| selection)
    }

    fn is_locked(&self) -> bool {
        !self.locks.is_empty()
    }
}
