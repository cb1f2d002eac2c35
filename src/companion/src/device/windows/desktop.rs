//! Lists the windows that the task switcher would show. None of these calls waits for a window's program.

use std::path::Path;

use windows::Win32::Foundation::{HWND, LPARAM};
use windows::Win32::Graphics::Dwm::{DWMWA_CLOAKED, DwmGetWindowAttribute};
use windows::Win32::System::Threading::{
    OpenProcess, PROCESS_NAME_WIN32, PROCESS_QUERY_LIMITED_INFORMATION, QueryFullProcessImageNameW,
};
use windows::Win32::UI::WindowsAndMessaging::{
    EnumWindows, GWL_EXSTYLE, GetClassNameW, GetForegroundWindow, GetWindowLongW, GetWindowTextW,
    GetWindowThreadProcessId, IsWindowVisible, WS_EX_TOOLWINDOW,
};
use windows::core::{BOOL, Owned, PWSTR};

use crate::state::{Window, WindowId, WindowList};

const EXPLORER_CLASS: &str = "CabinetWClass";

pub struct Desktop;

impl Desktop {
    pub fn open() -> anyhow::Result<Self> {
        Ok(Self)
    }

    pub fn windows(&mut self) -> anyhow::Result<WindowList> {
        // SAFETY: the call takes no arguments.
        let foreground = Some(unsafe { GetForegroundWindow() }).filter(|it| !it.is_invalid());
        let windows = top_level().into_iter().filter(|&it| is_listed(it)).map(describe);
        Ok(WindowList {
            foreground: foreground.map(describe),
            windows: windows.filter(|it| !it.title.is_empty()).collect(),
        })
    }
}

/// Returns the top-level windows, topmost first.
fn top_level() -> Vec<HWND> {
    unsafe extern "system" fn add(window: HWND, list: LPARAM) -> BOOL {
        // SAFETY: this is the vector below, which nothing else uses until `EnumWindows` returns.
        unsafe { &mut *(list.0 as *mut Vec<HWND>) }.push(window);
        true.into()
    }
    let mut windows = Vec::<HWND>::new();
    // SAFETY: `add` gets the pointer that it expects. A failure leaves the list short until the next poll.
    let _ = unsafe { EnumWindows(Some(add), LPARAM(&raw mut windows as isize)) };
    windows
}

/// A suspended app, or one on another virtual desktop, is visible but cloaked.
fn is_listed(window: HWND) -> bool {
    let mut cloaked = 0_u32;
    // SAFETY: a stale handle only makes these fail, and `cloaked` has the size that is given.
    unsafe {
        IsWindowVisible(window).as_bool()
            && GetWindowLongW(window, GWL_EXSTYLE).cast_unsigned() & WS_EX_TOOLWINDOW.0 == 0
            && (DwmGetWindowAttribute(window, DWMWA_CLOAKED, (&raw mut cloaked).cast(), 4).is_err()
                || cloaked == 0)
    }
}

fn describe(window: HWND) -> Window {
    let mut process = 0;
    // SAFETY: a stale handle only makes it fail, and `process` outlives the call.
    unsafe { GetWindowThreadProcessId(window, Some(&raw mut process)) };
    // SAFETY: the buffer is passed with its length. For another process's window, no message is sent.
    let title = text(|buffer| unsafe { GetWindowTextW(window, buffer) });
    // SAFETY: the buffer is passed with its length.
    let class = text(|buffer| unsafe { GetClassNameW(window, buffer) });
    Window {
        id: WindowId(window.0 as usize),
        pid: Some(process),
        app: program_of(process).unwrap_or_default(),
        title,
        is_file_manager: class == EXPLORER_CLASS,
    }
}

/// Returns the name of the process's executable without its extension, such as `firefox`.
fn program_of(process: u32) -> Option<String> {
    // SAFETY: the handle is new, so `Owned` alone closes it.
    let process = unsafe { Owned::new(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, false, process).ok()?) };
    let path = text(|buffer| {
        let mut length = buffer.len() as u32;
        // SAFETY: `length` is the buffer's, and both outlive the call.
        let result = unsafe {
            QueryFullProcessImageNameW(
                *process,
                PROCESS_NAME_WIN32,
                PWSTR(buffer.as_mut_ptr()),
                &raw mut length,
            )
        };
        result.map_or(0, |()| length.cast_signed())
    });
    Some(Path::new(&path).file_stem()?.to_string_lossy().into())
}

/// `fill` returns how much of the buffer it has used.
fn text(fill: impl FnOnce(&mut [u16]) -> i32) -> String {
    let mut buffer = [0; 1024];
    let length = usize::try_from(fill(&mut buffer)).unwrap_or(0);
    String::from_utf16_lossy(&buffer[..length.min(buffer.len())])
}
