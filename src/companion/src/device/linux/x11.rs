//! Lists the windows that the window manager publishes (EWMH). Only the X server is asked.

use anyhow::Context;
use x11rb::connection::Connection;
use x11rb::errors::{ConnectionError, ReplyError};
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    Atom, AtomEnum, ChangeWindowAttributesAux, ConnectionExt, EventMask, GetPropertyReply,
};
use x11rb::rust_connection::RustConnection;

use super::compound_text;
use super::file_manager_kind::FileManagerKind;
use crate::state::{Window, WindowId, WindowList};

/// The most that is read of a property, in 32-bit words.
const MAX_PROPERTY_WORDS: u32 = 1024;

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        COMPOUND_TEXT,
        _GTK_UNIQUE_BUS_NAME,
        _GTK_WINDOW_OBJECT_PATH,
        _NET_ACTIVE_WINDOW,
        _NET_CLIENT_LIST_STACKING,
        _NET_WM_NAME,
        _NET_WM_PID,
        _NET_WM_WINDOW_TYPE,
        _NET_WM_WINDOW_TYPE_DESKTOP,
        _NET_WM_WINDOW_TYPE_DOCK,
        _NET_WM_WINDOW_TYPE_NORMAL,
    }
}

pub struct Display {
    connection: RustConnection,
    root: u32,
    atoms: Atoms,
    /// The last list, which is kept until an event says that it has changed.
    cached: Option<WindowList>,
}

impl Display {
    pub fn open() -> anyhow::Result<Self> {
        let (connection, screen) = x11rb::connect(None)
            .context("cannot reach the X server; start this from a terminal on the desktop")?;
        let root = connection.setup().roots[screen].root;
        let atoms = Atoms::new(&connection)?.reply()?;
        Ok(Self { connection, root, atoms, cached: None })
    }

    pub fn watch(self) -> anyhow::Result<Self> {
        self.subscribe(self.root)?;
        Ok(self)
    }

    pub fn windows(&mut self) -> anyhow::Result<WindowList> {
        self.refresh().context("the X server has gone")
    }

    /// Returns the bus name and object path by which a GTK program knows the window.
    pub fn gtk_address(&self, window: WindowId) -> Option<(String, String)> {
        let names = [self.atoms._GTK_UNIQUE_BUS_NAME, self.atoms._GTK_WINDOW_OBJECT_PATH];
        let [owner, path] = self.properties(window.0.try_into().ok()?, names).ok()?;
        Some((text(&owner?), text(&path?)))
    }

    fn refresh(&mut self) -> Result<WindowList, ConnectionError> {
        let atoms = self.atoms;
        let relevant = [
            atoms._NET_ACTIVE_WINDOW,
            atoms._NET_CLIENT_LIST_STACKING,
            atoms._NET_WM_NAME,
            AtomEnum::WM_NAME.into(),
            AtomEnum::WM_CLASS.into(),
        ];
        while let Some(event) = self.connection.poll_for_event()? {
            if matches!(event, Event::PropertyNotify(change) if relevant.contains(&change.atom)) {
                self.cached = None;
            }
        }
        let list = self.cached.take().map_or_else(|| self.read_windows(), Ok)?;
        Ok(self.cached.insert(list).clone())
    }

    fn read_windows(&self) -> Result<WindowList, ConnectionError> {
        let names = [self.atoms._NET_ACTIVE_WINDOW, self.atoms._NET_CLIENT_LIST_STACKING];
        let [active, stack] = self.properties(self.root, names)?;
        let mut windows = Vec::new();
        for id in numbers(stack).into_iter().rev() {
            windows.extend(self.read_window(id)?);
        }
        let active = numbers(active).first().map(|&id| WindowId(id as usize));
        Ok(WindowList { foreground: windows.iter().find(|it| Some(it.id) == active).cloned(), windows })
    }

    /// Returns `None` for a panel, the desktop, or a window that has just closed.
    fn read_window(&self, id: u32) -> Result<Option<Window>, ConnectionError> {
        let atoms = self.atoms;
        self.subscribe(id)?;
        let (legacy_title, class) = (AtomEnum::WM_NAME.into(), AtomEnum::WM_CLASS.into());
        let names = [atoms._NET_WM_NAME, legacy_title, class, atoms._NET_WM_PID, atoms._NET_WM_WINDOW_TYPE];
        let [title, legacy_title, class, pid, kinds] = self.properties(id, names)?;

        let title = title.or(legacy_title).map(|it| match it.type_ == atoms.COMPOUND_TEXT {
            true => compound_text::decode(&it.value),
            false => text(&it),
        });
        // `WM_CLASS` holds the instance's name and then the program's.
        let app = class.as_ref().and_then(|it| text(it).split_terminator('\0').next_back().map(String::from));
        let kind = numbers(kinds).first().copied().unwrap_or(atoms._NET_WM_WINDOW_TYPE_NORMAL);
        let is_desktop_or_dock =
            [atoms._NET_WM_WINDOW_TYPE_DESKTOP, atoms._NET_WM_WINDOW_TYPE_DOCK].contains(&kind);
        if is_desktop_or_dock || (title.is_none() && app.is_none()) {
            return Ok(None);
        }
        let app = app.unwrap_or_default();
        Ok(Some(Window {
            id: WindowId(id as usize),
            pid: numbers(pid).first().copied(),
            is_file_manager: kind == atoms._NET_WM_WINDOW_TYPE_NORMAL
                && FileManagerKind::from_app(&app).is_some(),
            title: title.unwrap_or_default(),
            app,
        }))
    }

    fn subscribe(&self, window: u32) -> Result<(), ConnectionError> {
        let changes = ChangeWindowAttributesAux::new().event_mask(EventMask::PROPERTY_CHANGE);
        self.connection.change_window_attributes(window, &changes)?.ignore_error();
        Ok(())
    }

    /// Reads several properties in one round trip.
    fn properties<const N: usize>(
        &self,
        window: u32,
        names: [Atom; N],
    ) -> Result<[Option<GetPropertyReply>; N], ConnectionError> {
        let cookies = names
            .map(|it| self.connection.get_property(false, window, it, AtomEnum::ANY, 0, MAX_PROPERTY_WORDS));
        let mut values = [const { None }; N];
        for (value, cookie) in values.iter_mut().zip(cookies) {
            *value = match cookie?.reply() {
                Ok(reply) => Some(reply).filter(|it| it.type_ != x11rb::NONE),
                Err(ReplyError::X11Error(_)) => None,
                Err(ReplyError::ConnectionError(error)) => return Err(error),
            };
        }
        Ok(values)
    }
}

fn numbers(property: Option<GetPropertyReply>) -> Vec<u32> {
    property.and_then(|it| Some(it.value32()?.collect())).unwrap_or_default()
}

/// `STRING` means Latin-1, though many programs put UTF-8 in it.
fn text(property: &GetPropertyReply) -> String {
    match str::from_utf8(&property.value) {
        Err(_) if property.type_ == Atom::from(AtomEnum::STRING) => {
            property.value.iter().copied().map(char::from).collect()
        }
        _ => String::from_utf8_lossy(&property.value).into(),
    }
}
