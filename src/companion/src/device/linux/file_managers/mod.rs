//! The files that are selected in a file manager.
//!
//! AT-SPI gives only the names that are shown. The folder comes from elsewhere, as each program allows:
//!
//! | Program | Folder |
//! |---|---|
//! | Caja, Thunar | The location bar, if the title agrees. Caja keeps it current even while it is hidden |
//! | Nemo | The same, or the row of buttons that leads from the root |
//! | Nautilus | It publishes each window's URI on the session bus |

mod layout;
mod view;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use zbus::connection::Builder;

use self::layout::Layout;
use super::atspi::{self, Address, Node, State};
use super::bus::{Bus, Target};
use super::{paths, x11};
use crate::device::{Fault, Reader};
use crate::sight::{Selected, Window};

/// A reading takes hundreds of calls, so it is repeated only after an event, or after this long.
const READ_AGAIN_AFTER: Duration = Duration::from_secs(3);

const INACCESSIBLE: &str = "this file manager does not tell them";
const UNCERTAIN_FOLDER: &str = "their folder is not certain";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Caja,
    Nautilus,
    Nemo,
    Thunar,
    /// Known so that the user is told, and so that an older selection elsewhere is not taken for theirs.
    Unsupported,
}

impl Kind {
    pub fn of(app: &str) -> Option<Self> {
        match app.to_lowercase().as_str() {
            "caja" => Some(Self::Caja),
            "nautilus" | "org.gnome.nautilus" => Some(Self::Nautilus),
            "nemo" => Some(Self::Nemo),
            "thunar" => Some(Self::Thunar),
            "dolphin" | "pcmanfm" | "pcmanfm-qt" => Some(Self::Unsupported),
            _ => None,
        }
    }
}

pub struct FileManagers {
    bus: Bus,
    session: Option<Bus>,
    display: x11::Display,
    /// The top node of the window that was last read. An event from its program takes away `is_current`.
    followed: Arc<Mutex<Option<Followed>>>,
    last: Option<(Window, Selected, Instant)>,
}

struct Followed {
    frame: Address,
    is_current: bool,
}

impl Reader for FileManagers {
    const NAME: &'static str = "selected files";
    type Reading = Selected;

    fn open() -> anyhow::Result<Self> {
        let display = x11::Display::open()?;
        let followed = Arc::new(Mutex::new(None::<Followed>));
        let heard = followed.clone();
        let bus =
            atspi::connect(&["object:selection-changed", "object:state-changed:focused"], move |event| {
                let header = event.header();
                // Others come unasked, and a reading itself causes some.
                let matters = header
                    .member()
                    .is_some_and(|it| matches!(it.as_str(), "SelectionChanged" | "StateChanged"));
                if matters && let Some(followed) = &mut *heard.lock() {
                    followed.is_current &= header.sender().is_none_or(|it| it.as_str() != followed.frame.0);
                }
            })?;
        Ok(Self { bus, session: Bus::open(Builder::session()).ok(), display, followed, last: None })
    }

    fn read(&mut self, window: &Window) -> Result<Selected, Fault> {
        let is_current = self.followed.lock().as_ref().is_none_or(|it| it.is_current);
        if let Some((of, selected, at)) = &self.last
            && (is_current && of == window && at.elapsed() < READ_AGAIN_AFTER)
        {
            return Ok(selected.clone());
        }
        self.last = None;
        let selected = self.bus.answer(self.selected_in(window))?.unwrap_or(Err(INACCESSIBLE));
        self.last = Some((window.clone(), selected.clone(), Instant::now()));
        Ok(selected)
    }
}

impl FileManagers {
    fn selected_in(&self, window: &Window) -> zbus::Result<Selected> {
        let kind = Kind::of(&window.app).filter(|&kind| kind != Kind::Unsupported);
        let frame = self.frame_of(window)?;
        *self.followed.lock() =
            frame.as_ref().map(|it| Followed { frame: it.address.clone(), is_current: true });
        let (Some(kind), Some(frame)) = (kind, frame) else { return Ok(Err(INACCESSIBLE)) };

        let layout = Layout::of(&frame, kind)?;
        let names = match &layout.views[..] {
            [view] => view::selected_names(view, kind)?,
            [] if kind == Kind::Nautilus => Err("switch Files to its grid view"),
            [] => Err(INACCESSIBLE),
            _ => Err("the window shows more than one folder"),
        };
        Ok(match names {
            Ok(names) if names.is_empty() => Ok(Vec::new()),
            Ok(names) => {
                let folder = match kind {
                    Kind::Nautilus => self.published_folder(window),
                    _ => layout.folder(&window.title)?,
                };
                folder.and_then(|folder| paths::files(&folder, &names)).ok_or(UNCERTAIN_FOLDER)
            }
            Err(why) => Err(why),
        })
    }

    /// AT-SPI knows no X windows, so the title must tell. Of several alike, it is the one active last.
    fn frame_of(&self, window: &Window) -> zbus::Result<Option<Node<'_>>> {
        let Some(process) = window.process else { return Ok(None) };
        let Some(application) = Node::application(&self.bus, process)? else { return Ok(None) };
        let mut alike = Vec::new();
        for frame in application.children()? {
            if frame.name()? == window.title {
                if frame.is(State::Active)? {
                    return Ok(Some(frame));
                }
                alike.push(frame);
            }
        }
        if alike.len() > 1 {
            let followed = self.followed.lock();
            alike.retain(|frame| followed.as_ref().is_some_and(|it| it.frame == frame.address));
        }
        Ok(alike.pop())
    }

    fn published_folder(&self, window: &Window) -> Option<PathBuf> {
        let (owner, path) = self.display.gtk_address(window.id)?;
        let files = Target {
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
