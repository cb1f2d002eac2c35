//! Reads which files are selected in a file manager.
//!
//! AT-SPI gives only the names that are shown. The folder comes from elsewhere, as each program allows:
//!
//! | Program | Source of the folder |
//! |---|---|
//! | Caja, Thunar | The location bar, if the title agrees. Caja keeps it current even while it is hidden |
//! | Nemo | The same, or the row of buttons that leads from the root |
//! | Nautilus | The URI that it publishes for each window on the session bus |

mod layout;
mod view;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use zbus::connection::Builder;

use self::layout::Layout;
use super::atspi::{self, Node, NodeAddress, NodeState};
use super::bus::{Bus, CallTarget};
use super::file_manager_kind::FileManagerKind;
use super::{paths, x11};
use crate::device::{ReadError, Reader};
use crate::selection::SelectionError;
use crate::state::{SelectedPaths, Window};

/// Reading a selection takes hundreds of calls, so the result is reused until an event or for this long.
const CACHE_TTL: Duration = Duration::from_secs(3);

pub struct FileManagers {
    bus: Bus,
    session: Option<Bus>,
    display: x11::Display,
    /// The top node of the window that was last read. An event from its program clears `is_current`.
    tracked: Arc<Mutex<Option<TrackedFrame>>>,
    cached: Option<(Window, SelectedPaths, Instant)>,
}

struct TrackedFrame {
    frame: NodeAddress,
    is_current: bool,
}

impl Reader for FileManagers {
    const NAME: &'static str = "selected files";
    type Reading = SelectedPaths;

    fn open() -> anyhow::Result<Self> {
        let display = x11::Display::open()?;
        let tracked = Arc::new(Mutex::new(None::<TrackedFrame>));
        let tracked_by_listener = tracked.clone();
        let bus =
            atspi::connect(&["object:selection-changed", "object:state-changed:focused"], move |event| {
                let header = event.header();
                // Other events arrive without a subscription, and reading itself causes some.
                let is_relevant = header
                    .member()
                    .is_some_and(|it| matches!(it.as_str(), "SelectionChanged" | "StateChanged"));
                if is_relevant && let Some(tracked) = &mut *tracked_by_listener.lock() {
                    tracked.is_current &= header.sender().is_none_or(|it| it.as_str() != tracked.frame.0);
                }
            })?;
        Ok(Self { bus, session: Bus::open(Builder::session()).ok(), display, tracked, cached: None })
    }

    fn read(&mut self, window: &Window) -> Result<SelectedPaths, ReadError> {
        let is_current = self.tracked.lock().as_ref().is_none_or(|it| it.is_current);
        if let Some((cached_window, selected, at)) = &self.cached
            && (is_current && cached_window == window && at.elapsed() < CACHE_TTL)
        {
            return Ok(selected.clone());
        }
        self.cached = None;
        let selected =
            self.bus.optional(self.selected_in(window))?.unwrap_or(Err(SelectionError::Inaccessible));
        self.cached = Some((window.clone(), selected.clone(), Instant::now()));
        Ok(selected)
    }
}

impl FileManagers {
    fn selected_in(&self, window: &Window) -> zbus::Result<SelectedPaths> {
        let kind =
            FileManagerKind::from_app(&window.app).filter(|&kind| kind != FileManagerKind::Unsupported);
        let frame = self.frame_of(window)?;
        *self.tracked.lock() =
            frame.as_ref().map(|it| TrackedFrame { frame: it.address.clone(), is_current: true });
        let (Some(kind), Some(frame)) = (kind, frame) else { return Ok(Err(SelectionError::Inaccessible)) };

        let layout = Layout::scan(&frame, kind)?;
        let names = match &layout.views[..] {
            [view] => view::selected_names(view, kind)?,
            [] if kind == FileManagerKind::Nautilus => Err(SelectionError::NeedsGridView),
            [] => Err(SelectionError::Inaccessible),
            _ => Err(SelectionError::SeveralFolders),
        };
        Ok(match names {
            Ok(names) if names.is_empty() => Ok(Vec::new()),
            Ok(names) => {
                let folder = match kind {
                    FileManagerKind::Nautilus => self.published_folder(window),
                    _ => layout.folder(&window.title)?,
                };
                folder
                    .and_then(|folder| paths::resolve_files(&folder, &names))
                    .ok_or(SelectionError::UncertainFolder)
            }
            Err(reason) => Err(reason),
        })
    }

    /// Matches by title, since AT-SPI knows no X window ids. Among equal titles, the last active one wins.
    fn frame_of(&self, window: &Window) -> zbus::Result<Option<Node<'_>>> {
        let Some(application) = Node::application(&self.bus, window)? else { return Ok(None) };
        let mut same_title = Vec::new();
        for frame in application.children()? {
            if frame.name()? == window.title {
                if frame.has_state(NodeState::Active)? {
                    return Ok(Some(frame));
                }
                same_title.push(frame);
            }
        }
        if same_title.len() > 1 {
            let tracked = self.tracked.lock();
            same_title.retain(|frame| tracked.as_ref().is_some_and(|it| it.frame == frame.address));
        }
        Ok(same_title.pop())
    }

    fn published_folder(&self, window: &Window) -> Option<PathBuf> {
        let (owner, path) = self.display.gtk_address(window.id)?;
        let files = CallTarget {
            owner: &owner,
            path: "/org/freedesktop/FileManager1",
            interface: "org.freedesktop.FileManager1",
        };
        let tabs: HashMap<String, Vec<String>> =
            self.session.as_ref()?.property(files, "OpenWindowsWithLocations").ok()?;
        let [location] = &tabs.get(&path)?[..] else { return None };
        paths::folder_at(location)
    }
}
