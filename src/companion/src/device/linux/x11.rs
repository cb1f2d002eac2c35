//! The windows, as the window manager publishes them (EWMH). Only the X server is asked.

use anyhow::Context;
use x11rb::connection::Connection;
use x11rb::errors::{ConnectionError, ReplyError};
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    Atom, AtomEnum, ChangeWindowAttributesAux, ConnectionExt, EventMask, GetPropertyReply,
};
use x11rb::rust_connection::RustConnection;

use super::compound_text;
use super::file_managers::Kind;
use crate::sight::{Scene, Window, WindowId};

/// In units of four bytes.
const LONGEST_PROPERTY: u32 = 1024;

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
    /// Kept until an event says that it has changed.
    scene: Option<Scene>,
}

impl Display {
    pub fn open() -> anyhow::Result<Self> {
        let (connection, screen) = x11rb::connect(None)
            .context("cannot reach the X server; start this from a terminal on the desktop")?;
        let root = connection.setup().roots[screen].root;
        let atoms = Atoms::new(&connection)?.reply()?;
        Ok(Self { connection, root, atoms, scene: None })
    }

    pub fn watch(self) -> anyhow::Result<Self> {
        self.subscribe(self.root)?;
        Ok(self)
    }

    pub fn look(&mut self) -> anyhow::Result<Scene> {
        self.refresh().context("the X server has gone")
    }

    /// The bus name and object path by which a GTK program knows that window.
    pub fn gtk_address(&self, window: WindowId) -> Option<(String, String)> {
        let names = [self.atoms._GTK_UNIQUE_BUS_NAME, self.atoms._GTK_WINDOW_OBJECT_PATH];
        let [owner, path] = self.properties(window.0.try_into().ok()?, names).ok()?;
        Some((text(&owner?), text(&path?)))
    }

    fn refresh(&mut self) -> Result<Scene, ConnectionError> {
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
                self.scene = None;
            }
        }
        let scene = self.scene.take().map_or_else(|| self.read_scene(), Ok)?;
        Ok(self.scene.insert(scene).clone())
    }

    fn read_scene(&self) -> Result<Scene, ConnectionError> {
        let names = [self.atoms._NET_ACTIVE_WINDOW, self.atoms._NET_CLIENT_LIST_STACKING];
        let [active, stack] = self.properties(self.root, names)?;
        let mut windows = Vec::new();
        for id in numbers(stack).into_iter().rev() {
            windows.extend(self.read_window(id)?);
        }
        let active = numbers(active).first().map(|&id| WindowId(id as usize));
        Ok(Scene { foreground: windows.iter().find(|it| Some(it.id) == active).cloned(), windows })
    }

    /// Nothing for a panel, the desktop, or a window that has just closed.
    fn read_window(&self, id: u32) -> Result<Option<Window>, ConnectionError> {
        let atoms = self.atoms;
        self.subscribe(id)?;
        let (old_title, class) = (AtomEnum::WM_NAME.into(), AtomEnum::WM_CLASS.into());
        let names = [atoms._NET_WM_NAME, old_title, class, atoms._NET_WM_PID, atoms._NET_WM_WINDOW_TYPE];
        let [title, old_title, class, process, kinds] = self.properties(id, names)?;

        let title = title.or(old_title).map(|it| match it.type_ == atoms.COMPOUND_TEXT {
            true => compound_text::decode(&it.value),
            false => text(&it),
        });
        // The instance's name comes first, then the program's.
        let app = class.as_ref().and_then(|it| text(it).split_terminator('\0').next_back().map(String::from));
        let kind = numbers(kinds).first().copied().unwrap_or(atoms._NET_WM_WINDOW_TYPE_NORMAL);
        let is_furniture =
            [atoms._NET_WM_WINDOW_TYPE_DESKTOP, atoms._NET_WM_WINDOW_TYPE_DOCK].contains(&kind);
        if is_furniture || (title.is_none() && app.is_none()) {
            return Ok(None);
        }
        let app = app.unwrap_or_default();
        Ok(Some(Window {
            id: WindowId(id as usize),
            process: numbers(process).first().copied(),
            is_file_manager: kind == atoms._NET_WM_WINDOW_TYPE_NORMAL && Kind::of(&app).is_some(),
            title: title.unwrap_or_default(),
            app,
        }))
    }

    fn subscribe(&self, window: u32) -> Result<(), ConnectionError> {
        let changes = ChangeWindowAttributesAux::new().event_mask(EventMask::PROPERTY_CHANGE);
        self.connection.change_window_attributes(window, &changes)?.ignore_error();
        Ok(())
    }

    /// In one round trip.
    fn properties<const N: usize>(
        &self,
        window: u32,
        names: [Atom; N],
    ) -> Result<[Option<GetPropertyReply>; N], ConnectionError> {
        let asked = names
            .map(|it| self.connection.get_property(false, window, it, AtomEnum::ANY, 0, LONGEST_PROPERTY));
        let mut values = [const { None }; N];
        for (value, cookie) in values.iter_mut().zip(asked) {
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
