//! Desktops differ in whom they tell of a lock, so logind and every known screensaver are asked.

use zbus::connection::Builder;

use super::bus::{Bus, Target};
use crate::device::{Fault, LockSource};

/// `auto` is the caller's session, or else the user's graphical one.
const SESSION: Target = Target {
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
    let source = |name, builder, ask: fn(&Bus) -> Result<Option<bool>, Fault>| {
        let bus = Bus::open(builder).ok()?;
        Some(LockSource { name, is_locked: Box::new(move || ask(&bus)) })
    };
    [
        source("logind", Builder::system(), ask_logind),
        source("screensaver", Builder::session(), ask_screensavers),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn ask_logind(bus: &Bus) -> Result<Option<bool>, Fault> {
    bus.answer(bus.property(SESSION, "LockedHint"))
}

fn ask_screensavers(bus: &Bus) -> Result<Option<bool>, Fault> {
    // Calling one that is installed but not running would start it.
    let running: Vec<String> = bus.answer(bus.ask_daemon("ListNames", &()))?.unwrap_or_default();
    let mut is_locked = None;
    for name in SCREENSAVERS.into_iter().filter(|name| running.iter().any(|it| it == name)) {
        let screensaver =
            Target { owner: name, path: &format!("/{}", name.replace('.', "/")), interface: name };
        is_locked = bus.answer(bus.call(screensaver, "GetActive", &()))?.or(is_locked);
        if is_locked == Some(true) {
            break;
        }
    }
    Ok(is_locked)
}
