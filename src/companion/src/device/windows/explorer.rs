//! Reads which files are selected in Explorer, using the paths that the shell itself gives for them.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::Context;
use protocol::companion::MAX_SELECTED;
use windows::Win32::Foundation::HWND;
use windows::Win32::System::Com::{CoTaskMemFree, IDispatch, IServiceProvider};
use windows::Win32::System::Variant::VARIANT;
use windows::Win32::UI::Shell::{
    IFolderView, IShellBrowser, IShellItem, IShellItemArray, IShellWindows, SID_STopLevelBrowser,
    SIGDN_FILESYSPATH, SVGIO_SELECTION, ShellWindows,
};
use windows::Win32::UI::WindowsAndMessaging::FindWindowExW;
use windows::core::{Interface, Result, w};

use super::{create, handle};
use crate::device::{ReadError, Reader};
use crate::selection::{SelectionError, is_regular};
use crate::state::{SelectedPaths, Window};

pub struct FileManagers(IShellWindows);

impl Reader for FileManagers {
    const NAME: &'static str = "selected files";
    type Reading = SelectedPaths;

    fn open() -> anyhow::Result<Self> {
        create(&ShellWindows).map(Self).context("Explorer does not answer")
    }

    fn read(&mut self, window: &Window) -> std::result::Result<SelectedPaths, ReadError> {
        match self.browser_of(handle(window.id))? {
            Some(browser) => Ok(selected_in(&browser)?),
            None => Ok(Err(SelectionError::NoBrowser)),
        }
    }
}

impl FileManagers {
    /// Finds the active tab's browser, which owns the frame's first child of the tab class.
    fn browser_of(&self, frame: HWND) -> Result<Option<IShellBrowser>> {
        // SAFETY: calls on live interfaces. A stale handle only makes them fail.
        unsafe {
            let tab = FindWindowExW(Some(frame), None, w!("ShellTabWindowClass"), None).unwrap_or(frame);
            let entries = (0..self.0.Count()?).filter_map(|index| self.0.Item(&VARIANT::from(index)).ok());
            let mut browsers = entries.filter_map(|entry| browser(&entry).ok());
            Ok(browsers.find(|it| it.GetWindow().is_ok_and(|it| it == tab || it == frame)))
        }
    }
}

fn browser(entry: &IDispatch) -> Result<IShellBrowser> {
    // SAFETY: a call on a live interface, with a constant's address.
    unsafe { entry.cast::<IServiceProvider>()?.QueryService(&SID_STopLevelBrowser) }
}

fn selected_in(browser: &IShellBrowser) -> Result<SelectedPaths> {
    // SAFETY: calls on live interfaces, with no pointers of ours.
    unsafe {
        let view: IFolderView = browser.QueryActiveShellView()?.cast()?;
        match view.ItemCount(SVGIO_SELECTION)? {
            ..=0 => return Ok(Ok(Vec::new())),
            count if count as usize > MAX_SELECTED => return Ok(Err(SelectionError::TooMany)),
            _ => {}
        }
        let items: IShellItemArray = view.Items(SVGIO_SELECTION)?;
        let paths: Result<Vec<_>> =
            (0..items.GetCount()?).map(|index| path_of(&items.GetItemAt(index)?)).collect();
        // An item in an archive or on a phone has no path.
        let paths = paths.map_err(|_| SelectionError::NotOnDisk);
        Ok(paths.map(|paths| paths.into_iter().filter(|path| is_regular(path)).collect()))
    }
}

fn path_of(item: &IShellItem) -> Result<PathBuf> {
    // SAFETY: on success the string is terminated and ours to free, and it is copied first.
    unsafe {
        let name = item.GetDisplayName(SIGDN_FILESYSPATH)?;
        let path = OsString::from_wide(name.as_wide());
        CoTaskMemFree(Some(name.0.cast()));
        Ok(path.into())
    }
}
