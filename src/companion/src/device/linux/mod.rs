//! The Linux back end. It reads windows from X11, text and selections from AT-SPI, and the lock from D-Bus.

mod atspi;
mod bus;
mod compound_text;
mod file_manager_kind;
mod file_managers;
mod focus;
mod lock;
mod paths;
mod x11;

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

pub use self::file_managers::FileManagers;
pub use self::focus::Focus;
pub use self::lock::lock_sources;
use crate::state::WindowList;

/// Under Wayland there may be no X server, and the lock is still worth reporting.
pub struct Desktop(Option<x11::Display>);

impl Desktop {
    pub fn open() -> anyhow::Result<Self> {
        match x11::Display::open().and_then(x11::Display::watch) {
            Err(_) if is_wayland() => Ok(Self(None)),
            display => Ok(Self(Some(display?))),
        }
    }

    pub fn windows(&mut self) -> anyhow::Result<WindowList> {
        self.0.as_mut().map_or_else(|| Ok(WindowList::default()), x11::Display::windows)
    }
}

pub fn limitations() -> Option<&'static str> {
    is_wayland().then_some(
        "This is a Wayland session, which hides its windows from other programs. Titles, text and selected \
         files are seen only in X11 programs, so the box cannot deny the others by app or title. \
         The lock is still reported.",
    )
}

fn is_wayland() -> bool {
    env::var_os("WAYLAND_DISPLAY").is_some_and(|name| !name.is_empty())
        || env::var_os("XDG_SESSION_TYPE").is_some_and(|kind| kind == "wayland")
}

pub fn config_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    chosen.or_else(|| Some(env::home_dir()?.join(".config")))
}

pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// If the file has just been replaced by a symlink or a pipe, this neither follows it nor blocks.
pub fn open_selected(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}
