//! Detects a screen lock. Desktops announce it differently, so logind and all known screensavers are asked.

use zbus::connection::Builder;

use super::bus::{Bus, CallTarget};
use crate::device::{LockSource, ReadError};

/// `auto` is the caller's session, or else the user's graphical one.
const SESSION: CallTarget = CallTarget {
    owner: "org.freedesktop.login1",
    path: "/org/freedesktop/login1/session/auto",
    interface: "org.freedesktop.login1.Session",
};
const SCREENSAVERS: [&str; 5] = [
    "org.freedesktop.ScreenSaver",
    "org.gnome.ScreenSaver",
    "org.cinnamon.ScreenSaver",
    "org.mate.ScreenSaver",
    "org.xfce.ScreenSaver",
];

pub fn lock_sources() -> Vec<LockSource> {
    let source = |name, builder, query: fn(&Bus) -> Result<Option<bool>, ReadError>| {
        let bus = Bus::open(builder).ok()?;
        Some(LockSource { name, is_locked: Box::new(move || query(&bus)) })
    };
    let logind = source("logind", Builder::system(), query_logind);
    let screensaver = source("screensaver", Builder::session(), query_screensavers);
    logind.into_iter().chain(screensaver).collect()
}

fn query_logind(bus: &Bus) -> Result<Option<bool>, ReadError> {
    bus.optional(bus.property(SESSION, "LockedHint"))
}

fn query_screensavers(bus: &Bus) -> Result<Option<bool>, ReadError> {
    // Calling a screensaver that is installed but not running would start it.
    let running: Vec<String> = bus.optional(bus.call_daemon("ListNames", &()))?.unwrap_or_default();
    let mut is_locked = None;
    for name in SCREENSAVERS.into_iter().filter(|name| running.iter().any(|it| it == name)) {
        let screensaver =
            CallTarget { owner: name, path: &format!("/{}", name.replace('.', "/")), interface: name };
        is_locked = bus.optional(bus.call(screensaver, "GetActive", &()))?.or(is_locked);
        if is_locked == Some(true) {
            break;
        }
    }
    Ok(is_locked)
}
