//! Asks the session manager whether this session is locked.

use windows::Win32::System::RemoteDesktop::{
    WTS_CURRENT_SESSION, WTS_SESSIONSTATE_LOCK, WTSFreeMemory, WTSINFOEXW, WTSQuerySessionInformationW,
    WTSSessionInfoEx,
};
use windows::core::PWSTR;

use crate::device::{LockSource, ReadError};

pub fn lock_sources() -> Vec<LockSource> {
    vec![LockSource { name: "session", is_locked: Box::new(is_locked) }]
}

fn is_locked() -> Result<Option<bool>, ReadError> {
    let (mut buffer, mut length) = (PWSTR::null(), 0);
    // SAFETY: on success the buffer holds `length` bytes, which are read only if they are enough, and is
    // ours to free. Level 1 is the union's only member.
    unsafe {
        WTSQuerySessionInformationW(
            None,
            WTS_CURRENT_SESSION,
            WTSSessionInfoEx,
            &raw mut buffer,
            &raw mut length,
        )?;
        let session = (length as usize >= size_of::<WTSINFOEXW>())
            .then(|| buffer.0.cast::<WTSINFOEXW>().read_unaligned());
        WTSFreeMemory(buffer.0.cast());
        Ok(session.map(|it| it.Data.WTSInfoExLevel1.SessionFlags.cast_unsigned() == WTS_SESSIONSTATE_LOCK))
    }
}
