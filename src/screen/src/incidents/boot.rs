//! Follows a computer through its boot, so that the many screens of one boot count as one restart.

use std::time::Duration;

use base::clock::Timestamp;
use protocol::Size;

use super::likeness::are_same_line;
use super::page::Page;
use super::signs::{self, BootStage};

/// A server's firmware may be busy for this long between two banners.
const STAGE_TIMEOUT: Duration = Duration::from_secs(180);
/// Firmware and loaders use modes up to this width, and desktops wider ones.
const MAX_FIRMWARE_WIDTH: u32 = 1024;
/// A boot begins with a few rows. A window that comes to the front brings all of its rows at once.
const MAX_OPENING_ROWS: usize = 6;
const MAX_OPENINGS: usize = 16;

/// A run of pages that follow from each other. It ends when the screen goes dark or is replaced whole.
pub struct Scene {
    pub first: Page,
    /// The screen was blank, had no signal or changed its mode just before.
    pub was_dark: bool,
    /// It follows a dark screen or a full one, and not another step of a boot.
    pub may_be_opening: bool,
    /// The mode fell from a desktop's to one of firmware, or rose the other way.
    pub has_mode_fallen: bool,
    pub has_mode_risen: bool,
    /// The boot has taken it into account.
    pub is_placed: bool,
}

#[derive(Default)]
pub struct Boot {
    /// This is `None` once the system runs.
    stage: Option<(BootStage, Timestamp)>,
    /// The rows that opened each scene of this boot.
    openings: Vec<String>,
}

pub fn is_firmware_mode(size: Size) -> bool {
    size.width <= MAX_FIRMWARE_WIDTH && size.height < size.width
}

impl Boot {
    pub fn is_under_way(&self, now: Timestamp) -> bool {
        self.stage.is_some_and(|(_, since)| now - since < STAGE_TIMEOUT)
    }

    /// Takes a page from early in its scene, and returns whether the computer has started over.
    pub fn observe(&mut self, scene: &mut Scene, page: &Page) -> bool {
        let stage = self.stage.map(|(stage, _)| stage).filter(|_| self.is_under_way(page.at));
        let has_fallen = std::mem::take(&mut scene.has_mode_fallen) && stage.is_none();
        let banner = signs::boot_banner(page, scene.was_dark);
        let opening = match banner {
            _ if scene.is_placed => None,
            Some((_, row)) => Some(row.message().to_owned()),
            None => unknown_opening(scene, page),
        };
        // A loader redraws its own screen for each menu.
        let is_loader = banner.is_some_and(|(stage, _)| stage == BootStage::Loader);
        let earlier = &self.openings[..self.openings.len().saturating_sub(is_loader.into())];
        let has_come_round =
            opening.as_ref().is_some_and(|new| earlier.iter().any(|old| are_same_line(old, new)));
        let has_gone_back =
            !scene.is_placed && banner.is_some_and(|(new, _)| stage.is_none_or(|old| new < old));
        let has_restarted = has_fallen || has_come_round || has_gone_back;
        if has_restarted {
            self.start(page.at);
        }
        match banner {
            Some((stage, _)) => self.stage = Some((stage, page.at)),
            None if !has_restarted && (scene.has_mode_risen || signs::shows_system(page)) => self.finish(),
            None => {}
        }
        scene.is_placed |= opening.is_some();
        let is_new = |new: &String| self.openings.len() < MAX_OPENINGS && self.openings.last() != Some(new);
        self.openings.extend(opening.filter(is_new));
        has_restarted
    }

    pub fn start(&mut self, at: Timestamp) {
        *self = Self { stage: Some((BootStage::Firmware, at)), openings: Vec::new() };
    }

    pub fn finish(&mut self) {
        self.stage = None;
    }
}

/// Returns the first two rows of a scene that starts as a boot does.
fn unknown_opening(scene: &Scene, page: &Page) -> Option<String> {
    let [first, second, ..] = &*page.rows else { return None };
    let has_grown = page.rows.len() > scene.first.rows.len();
    let is_opening = scene.may_be_opening
        && scene.first.rows.len() <= MAX_OPENING_ROWS
        && (scene.was_dark || has_grown)
        && signs::may_open_boot(page);
    is_opening.then(|| format!("{} {}", first.message(), second.message()))
}
