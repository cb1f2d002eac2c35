//! The Windows back end. It reads windows from the window manager, text from UI Automation, selections from
//! the shell, and the lock from the session manager.

#![allow(unsafe_code, reason = "every call into Windows is unsafe")]

mod desktop;
mod explorer;
mod focus;
mod lock;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use windows::Win32::Foundation::{HWND, RPC_E_DISCONNECTED, RPC_E_SERVER_DIED};
use windows::Win32::System::Com::{CLSCTX_ALL, COINIT_MULTITHREADED, CoCreateInstance, CoInitializeEx};
use windows::core::{Error, GUID, HRESULT, Interface};

pub use self::desktop::Desktop;
pub use self::explorer::FileManagers;
pub use self::focus::Focus;
pub use self::lock::lock_sources;
use super::ReadError;
use crate::state::WindowId;

const RPC_S_SERVER_UNAVAILABLE: HRESULT = HRESULT::from_win32(1722);

pub fn limitations() -> Option<&'static str> {
    None
}

pub fn config_folder() -> Option<PathBuf> {
    std::env::var_os("APPDATA").map(PathBuf::from)
}

/// The file inherits the permissions of the user's profile, which other users cannot read.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

pub fn open_selected(path: &Path) -> io::Result<File> {
    File::open(path)
}

fn handle(window: WindowId) -> HWND {
    HWND(window.0 as *mut _)
}

fn create<T: Interface>(class: &GUID) -> windows::core::Result<T> {
    // SAFETY: joining the apartment again is harmless, and this thread never leaves it.
    unsafe {
        CoInitializeEx(None, COINIT_MULTITHREADED).ok()?;
        CoCreateInstance(class, None, CLSCTX_ALL)
    }
}

impl From<Error> for ReadError {
    fn from(error: Error) -> Self {
        match error.code() {
            RPC_E_DISCONNECTED | RPC_E_SERVER_DIED | RPC_S_SERVER_UNAVAILABLE => Self::Disconnected,
            _ => Self::NoReply,
        }
    }
}
