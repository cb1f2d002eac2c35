//! Wraps the operating system. Each back end exports the same names:
//!
//! | Name | Purpose |
//! |---|---|
//! | `Desktop` | Lists the windows, and never waits for the programs that own them |
//! | `Focus`, `FileManagers` | Implement [`Reader`] for the focused text and for the selected files |
//! | `lock_sources` | Returns the services that can tell whether the session is locked |
//! | `limitations` | Tells the user what cannot be read on this system |
//! | `config_folder`, `create_private`, `open_selected` | Locate, create and open files |

#[cfg(target_os = "linux")]
mod linux;
#[cfg(windows)]
mod windows;
#[cfg(not(any(target_os = "linux", windows)))]
compile_error!("the companion runs on Linux and Windows");

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(windows)]
pub use self::windows::*;
use crate::state::Window;

#[derive(Debug)]
pub enum ReadError {
    /// The program did not answer in time. The last reading stays valid until it expires.
    NoReply,
    /// The reader must be opened again.
    Disconnected,
}

/// Queries the program that owns a window, and so may be slow. A reader stays on one thread.
pub trait Reader: Sized {
    const NAME: &'static str;
    type Reading;

    fn open() -> anyhow::Result<Self>;
    fn read(&mut self, window: &Window) -> Result<Self::Reading, ReadError>;
}

pub struct LockSource {
    pub name: &'static str,
    /// The query, which returns `None` if this computer lacks the source.
    pub is_locked: Box<dyn FnMut() -> Result<Option<bool>, ReadError> + Send>,
}
