//! The operating system's side. Each back end gives the same names:
//!
//! | Name | Job |
//! |---|---|
//! | `Desktop` | The windows. It never waits for the programs that own them |
//! | `Focus`, `FileManagers` | A [`Reader`] of focused text, and one of selected files |
//! | `lock_sources` | Whatever can tell that the session is locked |
//! | `limits` | What the user should know cannot be seen here |
//! | `config_folder`, `create_private`, `open_selected` | Files |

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
    /// The last reading stands until it runs out.
    NoReply,
    /// The reader must be opened again.
    Disconnected,
}

/// Asks the program that owns a window, and so may be slow. It lives on one thread.
pub trait Reader: Sized {
    const NAME: &'static str;
    type Reading;

    fn open() -> anyhow::Result<Self>;
    fn read(&mut self, window: &Window) -> Result<Self::Reading, ReadError>;
}

pub struct LockSource {
    pub name: &'static str,
    /// Nothing if this computer lacks the source.
    pub is_locked: Box<dyn FnMut() -> Result<Option<bool>, ReadError> + Send>,
}
